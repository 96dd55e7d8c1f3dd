int f(int n) { return n > 0 ? f(n - 1) + 3 * n : 0; }
