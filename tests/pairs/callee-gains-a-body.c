void note(void);

// old
void f(void) { note(); }

// broken
void note(void) {}
void f(void) { note(); }
