"""A variable that gains `const` leaves its users' graphs as they were, but not their writes."""

import pytest

LONG = "".join(f"x = x * 3 + {n}; if (x & {n}) g = x;" for n in range(1, 80))
USERS = {
    "store": ("void f(int x) { *(int *)v = x; }", "changed"),
    "store in a loop": (
        "void f(int x) { int *p = (int *)v; while (x-- > 0) *p++ = x; }",
        "changed",
    ),
    "callee that writes": ("void w(int *p) { *p = 3; } void f(void) { w((int *)v); }", "changed"),
    "large function that is edited too": (
        f"unsigned g; void f(unsigned x) {{ *(int *)v = 5; {LONG} g = @; }}",
        "changed",
    ),
    "load": ("int f(int x) { return v[x & 1]; }", "equivalent"),
    "pointer to const": ("int r(const int *); int f(void) { return r(v); }", "equivalent"),
    "callee that reads": (
        "int r(int *p) { return *p; } int f(void) { return r((int *)v); }",
        "equivalent",
    ),
}


@pytest.mark.parametrize(("user", "expected"), USERS.values(), ids=USERS)
def test_a_table_gains_const(repo, user, expected):
    repo.commit({"a.c": "static int v[2] = {1, 2};\n" + user.replace("@", "x % 8 + x / 8 * 8")})
    repo.commit({"a.c": "static const int v[2] = {1, 2};\n" + user.replace("@", "x")})
    assert repo.verdicts("HEAD", "--expect=equivalent") == {"f": expected}
