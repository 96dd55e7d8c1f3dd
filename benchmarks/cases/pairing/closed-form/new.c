int f(int n) { return n <= 0 ? 0 : 2 * n; }
