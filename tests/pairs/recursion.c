// old
unsigned f(unsigned n) {
    if (n < 2) return n;
    return f(n - 1) ^ f(n / 2) << 1;
}

// new
unsigned f(unsigned n) { return n > 1 ? f(n >> 1) * 2 ^ f(n - 1) : n; }

// broken
unsigned f(unsigned n) { return f(n); }
