"""Properties that seem to hold until the outside world, or what a result points to, is counted."""

import pytest

PRELUDE = "#include <assert.h>\n#include <stdlib.h>\n#include <time.h>\n"
ROWS = {
    "the clock moves on": ("long f(char n) { return n + (time(0) & 255); }", "monotone", "fails"),
    "the clock is only read": ("long f(char n) { time(0); return n; }", "monotone", "holds"),
    "an element above itself": (
        "int f(const int *a, const int *b) { return *a != *b ? (*a > *b) - (*a < *b)"
        " : a > b ? -1 : 1; }", "comparator", "fails"),
    "a cache behind the result": (
        "int *f(int n) { static int seen; seen = seen ? seen : n; return &seen; }",
        "deterministic", "fails"),
    "a literal behind the result": (
        'const char *f(int n) { return n ? "on" : "off"; }', "deterministic", "holds"),
    "a global that stalls": (
        "int step = 1; void f(void) { while (!step); }", "terminates", "fails"),
    "a constant that does not": (
        "const int step = 1; void f(void) { while (!step); }", "terminates", "holds"),
    "an assert in a callback": (
        "static void bye(void) { assert(0); } void f(void) { atexit(bye); }", "safe", "unknown"),
}  # fmt: skip


def checked(repo, source, **keys):
    lines = "".join(f'{key} = "{value}"\n' for key, value in keys.items())
    settings = f'[[property]]\nname = "p"\nfile = "a.c"\n{lines}'
    repo.commit({"a.c": PRELUDE + source, ".gitverify.toml": settings})
    return repo.report("check")[0]["properties"][0]["new"]


@pytest.mark.parametrize("row", ROWS)
def test_a_preset(repo, row):
    source, preset, truth = ROWS[row]
    assert checked(repo, source, function="f", preset=preset) == truth


def test_constructors_run_before_the_first_state_in_their_order(repo):
    source = """int g;
        __attribute__((constructor(300))) static void twice(void) { g *= 2; }
        __attribute__((constructor(200))) static void first(void) { g = 3; }
        int main(void) { return 0; }"""
    assert checked(repo, source, function="main", ctl="AG(g == 6)") == "holds"


def test_a_rewritten_source_does_not_lean_on_an_assert(repo):
    source = "int f(int x) { assert(x >= 0); if (x * x == 25) return 1; return 0; }\n"
    repo.commit({"a.c": PRELUDE + source})
    rewritten = repo.verify("linearize", "a.c", "--source").stdout
    assert "x * x" not in rewritten and "-5" in rewritten
