#define CONTROL (*(volatile int *)0xffff800000001000ul)

// old
void f(int on) { if (on) CONTROL = 1; }

// new
void f(int on) { if (!on) return; CONTROL = 1; }

// unprovable
void f(int on) { if (on) CONTROL = 2; }
