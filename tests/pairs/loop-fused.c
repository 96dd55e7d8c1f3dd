// old
unsigned f(const unsigned *a, int n) {
    unsigned any = 0, all = -1u;
    int i;
    for (i = 0; i < n; i++) any |= a[i];
    for (i = 0; i < n; i++) all &= a[i];
    return any - all;
}

// new
unsigned f(const unsigned *a, int n) {
    unsigned any = 0, all = -1u;
    for (int i = 0; i < n; i++) any |= a[i], all &= a[i];
    return any - all;
}

// broken
unsigned f(const unsigned *a, int n) {
    unsigned any = 0, all = -1u;
    for (int i = 0; i < n; i++) any |= a[i], all &= any;
    return any - all;
}
