int f(int n) { return n <= 0 ? 0 : f(n - 1) + 2; }
