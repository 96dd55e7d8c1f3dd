// Running off the end is no fault unless the caller uses the result.
int seen;

// old
int f(int x) { if (x) return 1; seen = 1; }

// new
int f(int x) { if (x) return 1; seen = 1; return 0; }

// unprovable
int f(int x) { if (x) return 1; seen = 2; }
