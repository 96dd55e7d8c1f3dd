"""Struct members correspond by name; code that looks at the bytes sees the real layout."""

import pytest
from projects import versions_of

HEADERS = "#include <stddef.h>\n#include <stdlib.h>\n#include <string.h>\n"
PROVED = {"equivalent"}
NOT_PROVED = {"changed", "regression", "unknown"}
NO_ALARM = {"equivalent", "unknown"}


def judged(repo, before, after, functions):
    """Each function is its text, or its old and new text, with the verdicts that are right."""
    for side, types in enumerate((before, after)):
        texts = [each[: len(each) - 1][-side] for each in functions.values()]
        repo.commit({"a.c": "\n".join([HEADERS, types, *texts, ""])})
    found = {f["name"]: f for f in repo.report("HEAD", "--budget=60")[-1]["functions"]}
    wrong = {
        name: (found[name]["verdict"], found[name]["reason"])
        for name, each in functions.items()
        if found[name]["verdict"] not in each[-1]
    }
    assert not wrong
    return found


def test_a_new_member_alone_changes_nothing(repo):
    grown = "struct s { int a; long extra; unsigned hits; int b, c; struct s *next; };"
    found = judged(
        repo,
        "struct s { int a; int b, c; struct s *next; }; struct s all[2] = {{1, 2}, {.c = 3}};",
        grown + "struct s all[2] = {{1, 9, 9, 2}, {.c = 3}};",
        {
            "get": ("int get(struct s *p, int i) { return p[i].next->b; }", PROVED),
            "make": ("struct s *make(int n) { return calloc(n, sizeof(struct s)); }", PROVED),
            "clear": ("void clear(struct s *p) { memset(p, 0, sizeof *p); }", PROVED),
            "copy": ("void copy(struct s *p, struct s *q) { memcpy(p, q, sizeof *p); }", PROVED),
            "by_value": ("struct s by_value(struct s v) { v.b = v.c; return v; }", PROVED),
            "last": ("int last(void) { return all[sizeof all / sizeof *all - 1].c; }", PROVED),
            "handle": ("int handle(void *p) { return ((struct s *)p)->c; }", PROVED),
            "reset": (
                "void reset(struct s *p) { p->b = 0; }",
                "void reset(struct s *p) { p->extra = 1; p->hits++; p->b = 0; }",
                PROVED,
            ),
            "swapped": (
                "int swapped(struct s *p) { struct s v = {1, 2, 3}; return v.c ^ p->b; }",
                "int swapped(struct s *p) { struct s v = {1, 0, 0, 2, 3}; return v.c ^ p->c; }",
                {"changed"},
            ),
            "reader": (
                "long reader(struct s *p) { reset(p); return 0; }",
                "long reader(struct s *p) { p->extra = 0; reset(p); return p->extra; }",
                {"changed"},
            ),
            "size": ("size_t size(void) { return sizeof(struct s); }", {"changed"}),
            "place": ("size_t place(void) { return offsetof(struct s, b); }", {"changed"}),
            "tight": ("void tight(void) { struct s *p = malloc(24); p->next = 0; }", NOT_PROVED),
        },
    )
    assert found["swapped"]["witness"]["replayed"] == "native"


def test_bytes_show_that_members_moved(repo):
    judged(
        repo,
        "typedef struct { short a, b; struct { char x, y; } in; } T; void send(void *);",
        "typedef struct { short b, a; struct { char y, x; } in; } T; void send(void *);",
        {
            "sum": ("int sum(T *p) { return p->a - p->b + p->in.x; }", PROVED),
            "other": (
                "int other(T *p) { return p->a; }",
                "int other(T *p) { return p->b; }",
                {"changed"},
            ),
            "listed": ("int listed(void) { T v = {1, 2}; return v.a; }", {"changed"}),
            "out": ("void out(T *p, char *to) { memcpy(to, p, sizeof *p); }", NOT_PROVED),
            "first": ("int first(T *p) { return *(short *)p; }", NOT_PROVED),
            "round": ("int round(T *p) { void *v = p; short *s = v; return *s; }", NOT_PROVED),
            "beyond": ("int beyond(T *p) { return ((char *)&p->a)[2]; }", NOT_PROVED),
            "span": ("void span(T *p) { memset(&p->a, 0, 2 * sizeof p->a); }", NOT_PROVED),
            "parse": ("int parse(const char *b) { return ((T *)b)->a; }", NOT_PROVED),
            "emit": ("void emit(T *p) { send(p); }", NOT_PROVED),
            "pun": (
                "int pun(int n) { union { T t; int n; } u = {.n = n}; return u.t.a; }",
                NOT_PROVED,
            ),
            "through": (
                "int through(char *b) { T v; memcpy(&v, b, 6); return sum(&v); }",
                NOT_PROVED,
            ),
            "inside": ("int inside(short n) { T v; memset(&v, 1, 6); return v.a + n; }", PROVED),
        },
    )


def test_initial_values_correspond_by_name(tmp_path):
    text = "struct s {{ int {}; }} moved = {{1, 2}}; struct s kept = {{{}}};"
    old, new = ({"a.c": text.format(*parts)} for parts in (("a, b", "1, 2"), ("b, a", "2, 1")))
    assert [each.name for each in versions_of(old, new, tmp_path).impact.data] == ["moved"]


def test_a_retyped_member_is_neither_alike_nor_unrelated(repo):
    judged(
        repo,
        "struct s { int n; int kept; int len; };",
        "struct s { short n; int kept; int length; };",
        {
            "store": ("int store(struct s *p, int n) { p->n = n; return p->n; }", {"changed"}),
            "fetch": ("int fetch(struct s *p) { return p->n == p->n; }", NO_ALARM),
            "kept": ("int kept(struct s *p) { return p->kept; }", PROVED),
            "renamed": (
                "void renamed(struct s *p) { p->len = 1; }",
                "void renamed(struct s *p) { p->length = 2; }",
                {"changed"},
            ),
        },
    )


@pytest.mark.parametrize(
    ("body", "is_same"),
    [
        ("int y = p->b; int u[2] = {y, n};\n\n return u[n & 1];", True),
        ("int y = p->a; int u[2] = {y, n}; return u[n & 1];", False),
        ("int y = p->b; int u[2] = {n, y}; return u[n & 1];", False),
        ("int y = p->b; int u[2] = {y, n}; return u[y & 1];", False),
    ],
)
def test_identical_graphs_may_differ_in_names_and_lines(tmp_path, body, is_same):
    function = "struct s {{ {} }}; int f(struct s *p, int n) {{ {} }}"
    old = function.format("int a, b;", "int x = p->b; int t[2] = {x, n}; return t[n & 1];")
    versions = versions_of({"a.c": old}, {"a.c": function.format("int b, c, a;", body)}, tmp_path)
    assert bool(versions.identical("f", "f")) is is_same
