int f(int n) { return n <= 0 ? 1 : n == 1 ? 2 : f(n - 1) + n; }
