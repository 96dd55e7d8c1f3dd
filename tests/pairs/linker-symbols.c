extern unsigned _sbss, _ebss;

// old
void f(void) { for (unsigned *p = &_sbss; p < &_ebss; p++) *p = 0; }

// new
void f(void) { for (unsigned *p = &_sbss; &_ebss > p; ++p) p[0] = 0; }

// unprovable
void f(void) { for (unsigned *p = &_sbss; p < &_ebss; p++) *p = p - &_sbss > 2; }
