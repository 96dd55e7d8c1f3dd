unsigned f(int n) { return n < 3 ? 1 : f(n - 1) + 2 * f(n - 3); }
