// old
long f(long x) { return x; }

// broken
double f(long x) { return x; }
