int (*hook)(void);
static int answer(void);
int run(void) { return hook(); }

// old
static int answer(void) { return 1; }
void install(void) { hook = answer; }
int f(void) { install(); return run(); }

// broken
static int answer(void) { return 2; }
void install(void) { hook = &answer; }
int f(void) { install(); return run(); }
