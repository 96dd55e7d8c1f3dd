// old
double f(double x, double y) { return x / 4 - y * y; }

// new
double f(double x, double y) { return -(fabs(y) * fabs(y)) + 0.25 * x; }

// broken
double f(double x, double y) { return x / 4 + (0.0 - y * y); }
