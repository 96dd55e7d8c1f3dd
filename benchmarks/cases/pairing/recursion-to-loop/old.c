int f(int n, int step) { return n <= 0 ? 0 : f(n - 1, step) + (step > 0 ? n : 1); }
