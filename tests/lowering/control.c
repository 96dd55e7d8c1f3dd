// Each function named `check_...` must give what the compiler's own code gives.
#include <stdarg.h>

#define MIX(h, x) ((h) = (h) * 1000003u + (unsigned long)(x))

long check_switch(int a, int b) {
    long r = 0;
    switch ((unsigned char)a) {
        int late[1];
    case 0: r += 1;
    default: r += 2;
    case 255: late[0] = 4; r += late[0]; break;
    case -1: r = 99; break;
    case 1 ... 7: switch (b) { case 1: r = 5; break; case -1: return 6; } r *= 2;
    }
    switch (b) { default: r++; }
    switch (2) { case 1: r = 0; case 2: r += 100; }
    return r;
}

long check_loops(int a, int b) {
    unsigned long h = 0; int n = (a & 7) + 1, rounds = (n + 2) / 3;
    switch (n % 3) {
    case 0: do { MIX(h, 1);
    case 2:      MIX(h, 2);
    case 1:      MIX(h, 3); } while (--rounds);
    }
    for (int i = 0;; i++) { if (i == 2) continue; if (i > n) break; MIX(h, i); }
    do { if (b & 1) continue; MIX(h, n); } while (n--, n > 2);
    while (n--) switch (n) { case 1: continue; default: MIX(h, 7); }
    return h;
}

long check_goto(int a, int b) {
    static void *const steps[] = {&&first, (void *)&&second};
    long r = 0;
    if (a > 0) goto inside;
    while (r < 20) { r += 3; inside: r += 4; }
    goto *steps[b & 1];
first: r *= 2;
second: return r + ({ int n = 0; again: if (++n < 3) goto again; n; });
}

static unsigned long trail;
static void leave(int *n) { MIX(trail, *n); }

static int cleaned(int a) {
    int outer __attribute__((cleanup(leave))) = 1;
    for (int i = 0; i < 3; i++) {
        if (a == 7) { a++; }
        __attribute__((cleanup(leave))) int inner = 10 + i;
        if (i == a) continue;
        if (a < 0) goto out;
        if (a > 100) return outer++;
    }
out:
    return outer;
}

long check_cleanups(int a, int b) { int r = cleaned(a); return trail + r; }

static long gather(const char *kinds, va_list list) {
    unsigned long h = 0;
    for (; *kinds; kinds++)
        MIX(h, *kinds == 'i' ? va_arg(list, int) : *kinds == 'l' ? va_arg(list, long)
             : *kinds == 'd' ? (long)va_arg(list, double) : *va_arg(list, char *));
    return h;
}

static long twice(const char *kinds, ...) {
    va_list list, copy;
    va_start(list, kinds);
    va_copy(copy, list);
    long first = gather(kinds, list), second = gather(kinds + 3, copy);
    va_end(copy);
    va_end(list);
    return first ^ second;
}

struct mixed { char c; long l; };

static long after_struct(int n, ...) {
    va_list list;
    va_start(list, n);
    struct mixed m = va_arg(list, struct mixed);
    return m.c + m.l + va_arg(list, int);
}

long check_variadics(int a, int b) {
    return twice("idsi", (char)a, (float)b, "x", b) ^ after_struct(0, (struct mixed){a, b}, 3);
}

static long old_style(c, f, n) char c; float f; { register r = n; return c + (long)f + r; }
implicit(a) { return a / 2; }
static int (*pick(int n))() { return n ? implicit : 0; }

long check_old_style(int a, int b) { return old_style(a, b / 2.0, 3) + (**pick(1))(b); }

static int turn;
static int next(void) { return ++turn; }
static int pair(int x, int y) { return 100 * x + y; }
static int (*late_pair(void))(int, int) { turn *= 2; return pair; }

long check_order(int a, int b) {
    unsigned long h = 0; int v[64] = {0}, *p = &turn, r;
    r = pair(next(), next()); MIX(h, r);
    r = next() - 2 * next(); MIX(h, r);
    r = turn + next(); MIX(h, r);
    r = turn - next(); MIX(h, r);
    r = turn < next(); MIX(h, r);
    r = *p + next(); MIX(h, r);
    r = next() * turn; MIX(h, r);
    r = pair(turn, next()); MIX(h, r);
    r = pair(next(), turn); MIX(h, r);
    turn += next(); MIX(h, turn);
    turn = 0; v[turn] = next(); v[next()] = next(); v[next()] = next() + 1; v[next()] += next();
    v[next()] = turn;
    r = late_pair()(next(), 0); MIX(h, r);
    for (int i = 0; i < 12; i++) MIX(h, v[i]);
    return h;
}
