"""What large applications are full of, and must not stop a search or look like an edit."""

import pytest
from programs import program, run

PRELUDE = "#include <stdarg.h>\n#include <stdio.h>\n#include <string.h>\n"
LIST = """struct link { struct link *next, *prev; };
struct owner { int count; struct link items; };
struct item { long value, more[8]; struct link link; };
#define ITEM(p) ((struct item *)((char *)(p) - __builtin_offsetof(struct item, link)))
#define EACH(at, head) \\
    for (struct item *at = ITEM((head)->next); &at->link != (head); at = ITEM(at->link.next))
"""
ROWS = {
    "past an atomic count": (
        "int n; int f(int x) { __atomic_fetch_add(&n, 1, __ATOMIC_RELAXED); return n > x + @; }",
        "changed",
    ),
    "past assembly": (
        'int f(int x) { int t; __asm__ volatile("" : "=r"(t)); return (t & 1) + @; }',
        "changed",
    ),
    "in assembly": ('void f(void) { __asm__ volatile("nop @"); }', "unknown"),
    "in a memory order": ("int n; int f(void) { return __atomic_load_n(&n, @); }", "unknown"),
    "through a va_list": (
        """static void say(const char *s, ...) { va_list l; va_start(l, s); vprintf(s, l); }
        void f(void) { say("%d", @); }""",
        "changed",
    ),
    "after a circular list": (
        LIST + "int f(struct owner *o) { EACH(at, &o->items) at->value = 0; return @; }",
        "changed",
    ),
    "in a circular list whose items are freed": (
        LIST
        + """void free(void *); int total;
        void f(struct owner *o) { while (o->items.next != &o->items) {
            struct link *first = o->items.next;
            o->items.next = first->next; total += @; free(ITEM(first)); } }""",
        "changed",
    ),
    "before a call that an endless loop reads from": (
        """void get(char **), put(int);
        void f(void) { for (;;) { char *p; put(@); get(&p); put(*p); } }""",
        "changed",
    ),
    "behind a keyword": (
        """int f(char **v) { int n = 0;
            for (; *v; v++) if (!strcmp(*v, "fallback-resolver-timeout")) n = @; return n; }""",
        "changed",
    ),
}


@pytest.mark.parametrize("row", ROWS)
def test_a_difference(repo, row):
    source, verdict = ROWS[row]
    for value in "12":
        repo.commit({"a.c": PRELUDE + source.replace("@", value)})
    assert repo.verdicts("HEAD", "--budget=15", "--function=f") == {"f": verdict}


@pytest.mark.parametrize(
    ("call", "result", "after"),
    [
        ("__atomic_fetch_add(&n, 3, 5)", 5, 8),
        ("__atomic_sub_fetch(&n, 7, 5)", -2, -2),
        ("__sync_fetch_and_or(&n, 2)", 5, 7),
        ("__sync_xor_and_fetch(&n, 1)", 4, 4),
        ("__atomic_exchange_n(&n, 9, 5)", 5, 9),
        ("__sync_val_compare_and_swap(&n, 5, 6)", 5, 6),
        ("__sync_bool_compare_and_swap(&n, 4, 6)", 0, 5),
        ("__atomic_compare_exchange_n(&n, &e, 6, 0, 5, 5) + e", 5, 5),
    ],
)
def test_an_atomic_has_its_one_thread_meaning(call, result, after):
    source = f"int f(int last) {{ int n = 5, e = 4, r = {call}; return last ? n : r; }}"
    assert [run(program(source), "f", last) for last in (0, 1)] == [result, after]


@pytest.mark.parametrize("padding", [0, 64, 700])
def test_lines_that_move_change_no_pasted_name(repo, padding):
    source = "\n" * padding
    source += """#define CAT2(a, b) a##b
#define CAT(a, b) CAT2(a, b)
#define COUNT() { static int CAT(hits, __LINE__); CAT(hits, __LINE__)++; note(__LINE__); }
void note(int);
int edited(int x) { @ }
static int CAT(entry, __LINE__) __attribute__((used)) = 1;
void below(void) { COUNT();
    COUNT(); }
static int CAT(entry, __LINE__) __attribute__((used)) = 2;
"""
    repo.commit({"a.c": source.replace("@", "return x;")})
    repo.commit({"a.c": source.replace("@", "x ^= 1;\n\nreturn x;")})
    assert repo.verdicts("HEAD") == {"edited": "changed"}
