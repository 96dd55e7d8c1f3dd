"""Which differences between two runs count, and as what."""

import pytest
from findings import candidates, finding, mend

NODE = "struct node { int value; struct node *next; };"

REGRESSIONS = {
    "divides by zero": (
        "int f(int a, int b) { return b > 0 ? a / b : 0; }",
        "int f(int a, int b) { return b >= 0 ? a / b : 0; }",
    ),
    "indexes out of bounds": (
        "int f(unsigned i) { int t[3] = {1, 2, 0}; return i < 3 ? t[i] : 0; }",
        "int f(unsigned i) { int t[3] = {1, 2, 0}; return i < 4 ? t[i] : 0; }",
    ),
    "dereferences NULL": (
        "int f(struct node *n) { return n && n->next ? n->next->value : 0; }",
        "int f(struct node *n) { return n ? n->next->value : 0; }",
    ),
    "uses freed memory": (
        "int f(struct node *n) { int v = n->value; free(n); return v; }",
        "int f(struct node *n) { free(n); return n->value; }",
    ),
    "frees twice": (
        "void f(int n) { char *p = malloc(4); if (n) free(p); else free(p); }",
        "void f(int n) { char *p = malloc(4); if (n) free(p); free(p); }",
    ),
    "reads an uninitialised local": (
        "int f(int i) { int t[2] = {0}; t[0] = 1; return t[i & 1]; }",
        "int f(int i) { int t[2]; t[0] = 1; return t[i & 1]; }",
    ),
    "fails assert": (
        "void f(int n) { if (n < 9) assert(n != 9); }",
        "void f(int n) { if (n <= 9) assert(n != 9); }",
    ),
    "never ends": (
        "unsigned f(unsigned n) { while (n > 1) n /= 2; return n; }",
        "unsigned f(unsigned n) { while (n > 1) n = n / 2 + (n == 2); return n; }",
    ),
}

CHANGES = {
    "overflows": ("long f(int a) { return a + 1L; }", "long f(int a) { return a + 1; }"),
    "fails assert": ("void f(int n) { }", "void f(int n) { assert(n != 3); }"),
    "leaks 1 heap block": ("void f(void) { free(malloc(1)); }", "void f(void) { malloc(1); }"),
    "only old frees p": ("void f(int *p) { free(p); }", "void f(int *p) { }"),
    "did not need": (
        "int f(int *p) { return p[0]; }",
        "int f(int *p) { int next = p[1]; return p[0]; }",
    ),
    "calls b() where old calls a()": (
        "void a(void), b(void); void f(void) { a(); b(); }",
        "void a(void), b(void); void f(void) { b(); a(); }",
    ),
    "tell() sees": (
        "void tell(int *); void f(int *p) { *p = 1; tell(p); }",
        "void tell(int *); void f(int *p) { tell(p); *p = 1; }",
    ),
    "result->value": (
        "struct node *f(void) { struct node *n = calloc(1, sizeof *n); return n; }",
        "struct node *f(void) { struct node *n = calloc(1, sizeof *n); if (n) n->value = 1;"
        " return n; }",
    ),
    "reads port": (
        "extern volatile int port; void f(void) { }",
        "extern volatile int port; void f(void) { (void)port; }",
    ),
    "-0.0": ("double f(double x) { return x + 0.0; }", "double f(double x) { return x; }"),
    "calls exit(2)": ("void f(int n) { }", "void f(int n) { if (n == 7) exit(2); }"),
}

ALIKE = {
    "blocks allocated in another order": (
        "struct node *f(void) { struct node *a = calloc(1, 16), *b = calloc(1, 16);"
        " assert(a && b); a->next = b; return a; }",
        "struct node *f(void) { struct node *b = calloc(1, 16), *a = calloc(1, 16);"
        " assert(a && b); a->next = b; return a; }",
    ),
    "a field added and fields moved": (
        "struct s { int a; char *b; }; int f(struct s *p) { p->a ^= 1; return *p->b; }",
        "struct s { long extra; char *b; int a; };"
        " int f(struct s *p) { p->a ^= 1; p->extra = 4; return *p->b; }",
    ),
    "a field added to a result on the heap": (
        "struct s { int a; }; struct s *f(int x) { struct s *p = malloc(sizeof *p);"
        " if (p) p->a = x; return p; }",
        "struct s { int z, a; }; struct s *f(int x) { struct s *p = malloc(sizeof *p);"
        " if (p) p->a = x, p->z = 9; return p; }",
    ),
    "a struct that changed behind a handle": (
        "struct s { void *p; int a; }; int f(void *p) { return ((struct s *)p)->a; }",
        "struct s { void *p; int z[2], a; }; int f(void *p) { return ((struct s *)p)->a; }",
    ),
    "padding": (
        "struct s { char a; int b; }; void f(struct s *p) { p->a = 0; p->b = 0; }",
        "struct s { char a; int b; }; void f(struct s *p) { memset(p, 0, sizeof *p); }",
    ),
    "an out-parameter that is initialised first": (
        "void get(int *); int f(void) { int x; get(&x); return x; }",
        "void get(int *); int f(void) { int x = 0; get(&x); return x; }",
    ),
    "a field that old leaves unset": (
        "struct node f(int x) { struct node n; n.next = 0; return n; }",
        "struct node f(int x) { struct node n = {x, 0}; return n; }",
    ),
    "a literal and an array": (
        'const char *f(void) { return "ab"; }',
        'const char *f(void) { static const char text[] = "ab"; return text; }',
    ),
    "addresses of locals": (
        "long f(void) { int a; return (long)&a; }",
        "long f(void) { int b[2], a; b[0] = 0; return (long)&a + b[0]; }",
    ),
    "restrict": (
        "int f(int *restrict a, int *restrict b) { *a = 1; *b = 2; return *a; }",
        "int f(int *restrict a, int *restrict b) { *a = 1; *b = 2; return 1; }",
    ),
    "another member of a struct that old used": (
        "int f(struct node *n) { return n->value; }",
        "int f(struct node *n) { struct node copy = *n; return copy.value; }",
    ),
    "the rest of a sized array": (
        "int f(int a[4]) { return a[0]; }",
        "int f(int a[4]) { int last = a[3]; return a[0]; }",
    ),
    "the rest of a string": (
        "int f(const char *s) { return *s != 0; }",
        "int f(const char *s) { return strlen(s) != 0; }",
    ),
    "NaNs": ("double f(double x) { return x * 2; }", "double f(double x) { return -(-x - x); }"),
    "a loop that is only slow": (
        "int f(unsigned n) { return 0; }",
        "int f(unsigned n) { while (n) n--; return 0; }",
    ),
    "a loop whose progress is in memory": (
        "int f(void) { return 0; }",
        "int f(void) { int n[1] = {0}; while (n[0] < 9000) n[0]++; return 0; }",
    ),
}


@pytest.mark.parametrize("words", REGRESSIONS)
def test_regression(words):
    found = finding(*REGRESSIONS[words], shared=NODE)
    assert found.verdict == "regression"
    assert words in found.reason


@pytest.mark.parametrize("words", CHANGES)
def test_change(words):
    found = finding(*CHANGES[words], shared=NODE)
    assert found.verdict == "changed"
    assert words in found.reason


@pytest.mark.parametrize("name", ALIKE)
def test_no_false_alarm(name):
    assert not candidates(*ALIKE[name], shared=NODE)


def test_a_null_that_old_never_tested_is_only_a_change():
    found = finding(
        "int f(int *a, int *b) { return a ? *a : 0; }",
        "int f(int *a, int *b) { if (a) return *a; return *b & 0; }",
    )
    assert found.verdict == "changed"


def test_a_regression_outranks_a_commoner_change():
    found = finding("int f(int x) { return 1; }", "int f(int x) { return 900 / (x != 77); }")
    assert (found.verdict, found.witness.inputs) == ("regression", {"x": "77"})


def test_a_moved_field_still_shows_a_real_change():
    found = finding(
        "struct s { int a, b; }; void f(struct s *p) { p->a = p->b; }",
        "struct s { int c, b, a; }; void f(struct s *p) { p->a = p->b | 1; }",
    )
    assert found.witness.replayed == "native"
    assert found.witness.observations[0].what == "p->a"


def test_a_new_guard_is_a_mend():
    found = mend("int f(int *p) { return *p; }", "int f(int *p) { return p ? *p : -1; }")
    assert (found.verdict, found.witness.inputs) == ("fixed", {"p": "NULL"})


def test_ignoring_an_argument_is_no_mend():
    assert mend("int f(int *p) { return *p & 0; }", "int f(int *p) { return 0; }") is None
