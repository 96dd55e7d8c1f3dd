static int onto(int n, int total) { return n > 0 ? onto(n - 1, total + 3 * n) : total; }

int f(int n) { return onto(n, 0); }
