// old
int f(const int *a, int n) { return n > 3 ? a[3] : 0; }

// new
int f(const int *a, int n) {
    if (n < 4) return 0;
    return a[3];
}

// broken
int f(const int *a, int n) {
    int x = a[3];
    return n > 3 ? x : 0;
}
