void leave_if(int now) { if (now) exit(1); }
int first(const char *s, int now) { leave_if(now); return *s; }

// old
int f(const char *s, int now) { return first(s, now); }

// new
int f(const char *s, int now) { return s || now ? first(s, now) : 0; }

// broken
int f(const char *s, int now) { return s ? first(s, now) : 0; }
