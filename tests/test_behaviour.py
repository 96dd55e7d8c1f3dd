"""What counts as behaviour: stops, endless runs, lifetimes, layouts, attributes and libc.

Each row is shared text with `@` in it, what stands there in each version, and the verdict on `f`.
"""

import pytest

HEADERS = "assert errno fenv math setjmp stdio stdlib string time unistd wctype"
PRELUDE = "".join(f"#include <{name}.h>\n" for name in HEADERS.split()) + (
    "int sense(void); void act(int); void show(const void *); void fail(const char *);\n"
)

STOPS = {
    "abort dropped": ("void f(int n) { @ act(n); }", "if (n == 9) abort();", "", "changed"),
    "abort added": ("int f(int n) { @ return n; }", "", "if (n == 9) abort();", "changed"),
    "call before a trap": (
        "void f(int n) { if (n) { @ __builtin_trap(); } }", "act(1);", "act(2);", "changed"),
    "check that ends in unreachable": (
        "int f(int n) { @ return n; }", 'if (n) { fail("n"); __builtin_unreachable(); }', "",
        "changed"),
    "abort for exit": ("void f(int n) { if (n) @; }", "abort()", "exit(1)", "changed"),
    "abort moved to a helper": (
        "static void need(int ok) { if (!ok) abort(); } int f(int n) { @ return n; }",
        "if (n < 0) abort();", "need(n >= 0);", "equivalent"),
    "assert respelt": ("int f(int n) { assert(@); return n; }", "n < 8", "7 >= n", "equivalent"),
    "assert weakened": ("int f(int n) { assert(@); return n; }", "n < 8", "n < 9", "changed"),
    "checking helper no longer called": (
        "void check(int n) { assert(n != 4); } int f(int n) { @ return n; }",
        "check(n);", "", "changed"),
    "shared assert avoided": (
        "int f(int n) { @ assert(n); return n; }", "", "if (!n) return -1;", "fixed"),
    "shared assert limits the inputs": (
        "int f(int n) { assert(n > 0); return @; }", "n ? 1 : 2", "1", "equivalent"),
    "effect moved into an assert": (
        "int g; void f(void) { @ }", "int ok = (g = sense()); assert(ok);",
        "assert((g = sense()));", "changed"),
    "assert with a call, untouched": (
        "int f(const char *s, int n) { assert(strlen(s) && n > 0); return @; }",
        "n ? 1 : 2", "1", "equivalent"),
    "fatal call dropped": (
        "int t[4]; int f(unsigned i) { @ return t[i]; }",
        'if (i > 3) fail("index");', "", "regression"),
    "trace dropped before a division": (
        "int f(int a, int b) { @ return a / b; }", "if (a) act(a);", "", "changed"),
    "assert dropped before a division": (
        "int f(int a, int b) { @ return a / b; }", "assert(b);", "", "changed"),
    "fault moved ahead of a call": (
        "int f(const int *p) { @ }", 'puts("x"); return *p;',
        'int v = *p; puts("x"); return v;', "changed"),
    "overflow moved ahead of a call": (
        "int f(int n) { @ }", "act(0); return n + 1;", "int m = n + 1; act(0); return m;",
        "equivalent"),
    "test added ahead of a call": (
        "int f(const int *p) { @ act(0); return *p; }", "", "if (!p) return 0;", "fixed"),
    "added error path leaks": (
        "char **f(void) { char **v = malloc(8); if (!v) return 0; *v = malloc(1); @ **v = 0;"
        " return v; }", "", "if (!*v) return 0;", "changed"),
}  # fmt: skip

ENDLESS = {
    "turn differs": (
        "void f(int n) { if (n) return; for (;;) act(sense() @); }", "> 3", "> 4", "changed"),
    "turn respelt": (
        "void f(void) { while (1) act(@); }", "sense() > 3", "4 <= sense()", "equivalent"),
    "loop respelt": (
        "void f(void) { @ }", "for (;;) act(sense());", "again: act(sense()); goto again;",
        "equivalent"),
    "rare turn differs": (
        "void f(void) { for (unsigned n = 0;; n++) act(@); }", "0", "n == 3000000000u", "unknown"),
    "register differs": (
        "void f(volatile int *r) { for (;;) *r = @; }", "1", "2", "changed"),
    "halt dropped": ("int f(int n) { @ return n; }", "if (n == 2) for (;;);", "", "changed"),
    "halt by goto dropped": ("int f(int n) { @ return n; }", "if (n) a: goto a;", "", "changed"),
    "halt added": ("int f(int n) { @ return n; }", "", "if (n == 2) for (;;);", "changed"),
    "halt for abort": ("void f(int n) { if (n) @ }", "abort();", "while (1);", "changed"),
    "halting helper dropped": (
        "void park(void) { for (;;); } int f(int n) { @ return n; }", "if (n == 2) park();", "",
        "changed"),
    "accidental hang mended": (
        "int f(int n) { @ return 0; }", "while (n == 2);", "", "fixed"),
}  # fmt: skip

STATE = {
    "store crosses a volatile one": (
        "int data; volatile int ready; void f(int n) { @ }", "data = n; ready = 1;",
        "ready = 1; data = n;", "unknown"),
    "store crosses an atomic one": (
        "int data; _Atomic int ready; void f(int n) { @ }", "data = n; ready = 1;",
        "ready = 1; data = n;", "unknown"),
    "scope narrowed under a pointer": (
        "int f(int n) { int *p; @ return *p; }", "int v = n; p = &v;", "{ int v = n; p = &v; }",
        "regression"),
    "compound literal outlived": (
        "int f(int n) { int *p; @ return *p; }", "p = &(int){n};", "{ p = &(int){n}; }",
        "regression"),
    "dangling pointer shown": (
        "void f(void) { char *v[1]; @ show(v); }", "char b[2] = {0}; *v = b;",
        "{ char b[2] = {0}; *v = b; }", "changed"),
    "scope narrowed safely": (
        "void f(int n) { @ act(0); }", "int v = n; show(&v);", "{ int v = n; show(&v); }",
        "equivalent"),
    "local counted across setjmp": (
        "jmp_buf b; int f(void) { int n = 0; setjmp(b); if (n++ == @) return 1; return sense(); }",
        "2", "5", "unknown"),
    "parameter widened": ("int f(@ n) { return n > 7; }", "signed char", "int", "changed"),
    "parameter made a float": ("int f(@ n) { return n > 7; }", "int", "double", "changed"),
    "widened and cut again": (
        "@ { return (unsigned char)n; }", "int f(unsigned char n)", "int f(unsigned n)",
        "equivalent"),
    "enum outruns its table": (
        "enum e { @ }; int f(enum e v) { static const int t[] = {5, 6}; return t[v]; }",
        "A, B", "B, A", "changed"),
    "enum renumbered with its uses": (
        "enum e { @ }; enum e f(enum e v) { return v == A ? B : v; }", "A, B, C", "C, A, B",
        "equivalent"),
    "enum in memory outruns its table": (
        "enum e { @ }; int f(enum e *v) { static const int t[] = {5, 6}; return t[*v]; }",
        "A, B", "B, A", "unknown"),
    "renumbered enum only handed on": (
        "enum e { A, @ }; enum e f(enum e *p, enum e v) { if (*p == A) *p = v; return *p; }",
        "B, C", "C, B", "equivalent"),
    "stream outlives its buffer": (
        "void f(FILE *s) { @ fputc(1, s); fclose(s); }", "char b[BUFSIZ]; setbuf(s, b);",
        "{ char b[BUFSIZ]; setbuf(s, b); }", "unknown"),
    "weak hook inlined": (
        "__attribute__((weak)) int hook(int n) { return n; } int f(int n) { return @; }",
        "hook(n)", "n", "unknown"),
}  # fmt: skip

LAYOUTS = {
    "plain members reordered": (
        "struct s { @ }; int f(struct s *p) { return p->a; }", "int a, b;", "int b, a;",
        "equivalent"),
    "packed members reordered": (
        "struct __attribute__((packed)) s { @ }; int f(struct s *p) { return p->a; }",
        "int a, b;", "int b, a;", "changed"),
    "register moved": (
        "struct s { @ volatile int a; }; void f(struct s *p) { p->a = 1; }", "", "int pad;",
        "changed"),
    "local given to a library": (
        "struct s { @ }; void put(struct s *); void f(void) { struct s v = {.a = 1}; put(&v); }",
        "int a, b;", "int b, a;", "changed"),
    "input given to a library": (
        "struct s { @ }; void put(struct s *); void f(struct s *p) { p->a = 1; put(p); }",
        "int a, b;", "int b, a;", "changed"),
    "struct that a library returns": (
        "struct s { @ }; struct s *get(void); int f(void) { return get()->a; }",
        "int a, b;", "int b, a;", "unknown"),
    "struct that a library defines": (
        "struct s { @ }; extern struct s v; int f(void) { return v.a; }",
        "int a, b;", "int b, a;", "unknown"),
    "volatile by the pointer": (
        "struct s { @ }; void f(volatile struct s *p) { p->a = 1; }", "int a, b;", "int b, a;",
        "changed"),
    "typed header read before its length": (
        "struct h { char kind, sum; }; int f(struct h *h, size_t n) { if (h->kind) return 0; @ }",
        "return n < sizeof *h ? 0 : h->sum;", "int s = h->sum; return n < sizeof *h ? 0 : s;",
        "unknown"),
    "header read before its length": (
        "struct h { char kind, body[7], sum; }; int f(void *d, int n) { struct h *h = d;"
        " if (h->kind) return 0; @ }",
        "return n < 9 ? 0 : h->sum;", "int sum = h->sum; return n < 9 ? 0 : sum;", "changed"),
}  # fmt: skip

TRAITS = {
    "harmless attribute": ("@ int f(int n) { return n; }", "", "__attribute__((cold, noinline))",
        "equivalent"),
    "unheard-of attribute": (
        "@ int f(int n) { return n; }", "", "__attribute__((naked))", "unknown"),
    "variable aligned": ("@ int v; int f(void) { return v; }", "", "_Alignas(64)", "equivalent"),
    "section moved": (
        "int v __attribute__((section(@))); int f(void) { return v; }", '"a"', '"b"', "unknown"),
    "attribute behind a typedef": (
        "typedef int @ word; typedef word *at; int f(at p) { return *p; }",
        "__attribute__((may_alias))", "", "unknown"),
    "thread-local dropped": (
        "@ int v; int f(void) { return v++; }", "_Thread_local", "", "unknown"),
    "trait left alone": (
        "static __thread int v; int f(int n) { return v = @; }", "n + 0", "n", "equivalent"),
    "pragma in force": (
        "@\nint f(int n) { return n; }", "", '#pragma GCC optimize("O3")', "unknown"),
    "pragma popped": (
        "@\nint f(int n) { return n; }", "",
        '#pragma GCC push_options\n#pragma GCC optimize("O3")\n#pragma GCC pop_options', None),
    "nonnull earned": (
        "@ int f(int *p) { return *p; }", "", "__attribute__((nonnull(1)))", "equivalent"),
    "nonnull not earned": (
        "@ int f(int *p) { return p != 0; }", "", "__attribute__((nonnull))", "changed"),
    "restrict earned": (
        "int f(int *@ p, int *q) { return *p == *q; }", "", "restrict", "equivalent"),
    "restrict not earned": (
        "int f(int *@ p, int *q) { *p = 1; return *q; }", "", "restrict", "unknown"),
    "pure earned": ("@ int f(int *p) { return *p; }", "", "__attribute__((pure))", "equivalent"),
    "const not earned": ("@ int f(int *p) { return *p; }", "", "__attribute__((const))", "unknown"),
    "mode of an enum": (
        "enum __attribute__((mode(@))) e { A }; int f(void) { return sizeof(enum e); }",
        "QI", "HI", "changed"),
    "copy made a cast": (
        "int f(const char *p) { @ }", "int v; memcpy(&v, p, 4); return v;",
        "return *(const int *)p;", "unknown"),
    "arm for constants": (
        "int f(int n) { return __builtin_constant_p(n) ? @ : n; }", "n", "0", "unknown"),
}  # fmt: skip

LIBC = {
    "realloc to nothing": (
        "void *f(void *p) { if (!p) return 0; @ }", "free(p); return 0;", "return realloc(p, 0);",
        "equivalent"),
    "comparison narrowed": (
        "int f(char *a, char *b) { return 0 != @ strcmp(a, b); }", "", "(short)(char)", "unknown"),
    "comparison by sign": (
        "int f(char *a, char *b) { return @; }", "strcmp(a, b) < 0", "!(strcmp(a, b) >= 0)",
        "equivalent"),
    "lgamma dropped": ("int f(double x) { @ return signgam; }", "lgamma(x);", "", "changed"),
    "div": ("int f(int a, int b) { return @; }", "a % b", "div(a, b).rem", "equivalent"),
    "nan": ("double f(void) { return @; }", "NAN", 'nan("")', "equivalent"),
    "iswdigit": ("int f(unsigned c) { return @; }", "c - 48 < 10", "!!iswdigit(c)", "equivalent"),
    "read gives no more than was asked": (
        "long f(char *b) { long n = read(0, b, 8); return @; }", "n > 8 ? 8 : n", "n",
        "equivalent"),
    "errno after a failed allocation": (
        "void *f(void) { @ }", "errno = 0; return malloc(1);",
        "void *p = malloc(1); errno = 0; return p;", "unknown"),
    "errno set on a rare input": (
        "void f(unsigned n) { errno = @; }", "0", "n * 2654435761u == 77", "changed"),
    "errno after libm": (
        "double f(double x) { errno = 0; x = log(x); return @; }", "errno ? 0 : x", "x", "unknown"),
    "rounding mode": (
        "double f(double x) { @ return x; }", "x /= 3; fesetround(FE_UPWARD);",
        "fesetround(FE_UPWARD); x /= 3;", "unknown"),
}  # fmt: skip

ROWS = STOPS | ENDLESS | STATE | LAYOUTS | TRAITS | LIBC


@pytest.mark.parametrize("row", ROWS)
def test_the_verdict_on(repo, row):
    shared, old, new, verdict = ROWS[row]
    for text in (old, new):
        repo.commit({"a.c": f"{PRELUDE}{shared.replace('@', text)}\n"})
    [commit] = repo.report("HEAD", "--expect=equivalent")
    found = next((each for each in commit["functions"] if each["name"] == "f"), {})
    assert found.get("verdict") == verdict, found
    if verdict == "unknown":
        assert found["reason"] and found["cause"] != "clock", found


def test_state_that_moves_into_a_header_is_no_longer_shared(repo):
    counter = "int next(void) { static int n; return n = !n; }\n"
    user = '#include "a.h"\nint use(void) { return next(); }\n'
    repo.commit({"a.h": "int next(void);\n", "a.c": counter, "b.c": user})
    repo.commit({"a.h": f"static inline {counter}", "a.c": None})
    assert repo.verdicts("HEAD")["next"] == "unknown"


def test_a_renumbered_enum_is_followed_into_a_callee(repo):
    rest = """static int at(enum e v) { static const int t[] = {5, 6}; return t[v]; }
        int f(enum e v) { return at(v); }"""
    for names in ("A, B", "B, A"):
        repo.commit({"a.c": f"enum e {{ {names} }}; {rest}"})
    assert repo.verdicts("HEAD") == {"at": "changed"}
    assert repo.verdicts("HEAD", "--function=f") == {"f": "unknown"}
