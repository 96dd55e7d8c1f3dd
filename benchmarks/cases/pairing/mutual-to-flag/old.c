int odd(int n);
int f(int n) { return n <= 0 ? 0 : odd(n - 1) + n; }
int odd(int n) { return n <= 0 ? 1 : f(n - 1) + 1; }
