int f(int n) { return n <= 0 ? 1 : f(n - 1) + n; }
