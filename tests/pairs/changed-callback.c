void each(int (*visit)(int));

// old
static int visit(int x) { return x | 1; }
void f(void) { each(visit); }

// new
static int visit(int x) { return x & 1 ? x : x ^ 1; }
void f(void) { each(visit); }

// unprovable
static int visit(int x) { return x | 2; }
void f(void) { each(visit); }
