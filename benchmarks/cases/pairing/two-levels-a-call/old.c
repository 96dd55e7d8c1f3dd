unsigned f(unsigned n) { return n == 0 ? 7 : 3 * f(n - 1) + n; }
