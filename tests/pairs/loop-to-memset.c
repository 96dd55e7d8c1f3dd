// old
void f(short *a, unsigned n) {
    for (unsigned i = 0; i < n; i++) a[i] = -1;
}

// new
void f(short *a, unsigned n) { memset(a, 255, (size_t)n * 2); }

// broken
void f(short *a, unsigned n) { memset(a, 255, n); }
