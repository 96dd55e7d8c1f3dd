// old
unsigned f(const unsigned *a, int n) {
    unsigned x = 0;
    for (int i = 0; i < n; i++) x = (x << 1) ^ a[i];
    return x;
}

// new
unsigned f(const unsigned *a, int n) {
    if (n < 1) return 0;
    unsigned x = a[0];
    for (int i = 1; i < n; i++) x = (x << 1) ^ a[i];
    return x;
}

// broken
unsigned f(const unsigned *a, int n) {
    if (n < 1) return 0;
    unsigned x = a[0];
    for (int i = 2; i < n; i++) x = (x << 1) ^ a[i];
    return x;
}
