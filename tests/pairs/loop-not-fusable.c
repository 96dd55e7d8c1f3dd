// old
unsigned f(const unsigned *a, int n) {
    unsigned top = 0, hits = 0;
    for (int i = 0; i < n; i++) top |= a[i];
    for (int i = 0; i < n; i++) hits += a[i] == top;
    return hits;
}

// broken
unsigned f(const unsigned *a, int n) {
    unsigned top = 0, hits = 0;
    for (int i = 0; i < n; i++) top |= a[i], hits += a[i] == top;
    return hits;
}
