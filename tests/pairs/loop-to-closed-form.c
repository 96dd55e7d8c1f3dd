// old
long f(int n, int step) {
    long x = 0;
    for (int i = 0; i < n; i++) x += step;
    return x;
}

// new
long f(int n, int step) { return n > 0 ? (long)n * step : 0; }

// broken
long f(int n, int step) { return (long)n * step; }
