int first(const char *s) { return strlen(s) ? *s : 0; }
int first_or_none(const char *s) { return s ? *s : -1; }

// old
int f(const char *a, const char *b) { return first(a) + first_or_none(b); }

// new
int f(const char *a, const char *b) { return a ? first(a) + first_or_none(b) : 0; }

// broken
int f(const char *a, const char *b) { return b ? first(a) + first_or_none(b) : 0; }
