"""What is reported about helpers, their callers and declarations, through the command."""

import pytest


def entries(repo, old, new, *arguments):
    repo.commit(old if isinstance(old, dict) else {"a.c": old})
    repo.commit(new if isinstance(new, dict) else {"a.c": new})
    return {f["name"]: f for f in repo.report("HEAD", *arguments)[-1]["functions"]}


def verdicts(*arguments):
    return {name: entry["verdict"] for name, entry in entries(*arguments).items()}


def test_a_helper_is_reported_once_with_its_callers(repo):
    source = "int g(int x) {{ return x & {}; }}\nint f(int x) {{ return g(x) | 8; }}"
    found = entries(repo, source.format(1), source.format(3))
    assert list(found) == ["g"]
    assert (found["g"]["verdict"], found["g"]["callers"]) == ("changed", ["f"])


def test_a_static_difference_that_no_caller_can_tell_is_equivalent(repo):
    source = "static int g(int x) {{ return x & {}; }}\nint f(int x) {{ return g(x & 1); }}"
    found = entries(repo, source.format(1), source.format(3))["g"]
    assert (found["verdict"], found["method"]) == ("equivalent", "callers")
    assert repo.verdicts("HEAD", "--function", "g") == {"g": "changed"}


def test_a_static_function_whose_address_is_taken_has_unknown_callers(repo):
    source = """static int g(int x) {{ return x & {}; }}
    int (*hook)(int) = g; int f(int x) {{ return g(x & 1); }}"""
    assert verdicts(repo, source.format(1), source.format(3)) == {"g": "changed"}


@pytest.mark.parametrize(("argument", "verdict"), [("x", "regression"), ("x | 1", "changed")])
def test_a_static_fault_is_a_regression_only_if_a_caller_causes_it(repo, argument, verdict):
    source = (
        "static unsigned g(unsigned x) {{ return {}; }}\nunsigned f(unsigned x) {{ return g({}); }}"
    )
    old, new = source.format("x ? 9 / x : 0", argument), source.format("8 / x", argument)
    assert verdicts(repo, old, new) == {"g": verdict}


def test_a_static_signature_is_judged_through_the_callers(repo):
    old = "static int g(int x) { return x & 3; }\nint f(int x) { return g(x); }"
    new = "static int g(int x, int m) { return x & m; }\nint f(int x) { return g(x, 3); }"
    assert verdicts(repo, old, new) == {"g": "equivalent", "f": "equivalent"}


def test_an_exported_signature_that_no_longer_fits_is_changed(repo):
    found = entries(repo, "int f(int x) { return x; }", "int f(int x, int y) { return x; }")["f"]
    assert found["verdict"] == "changed" and "no longer fit" in found["reason"]


def test_an_edited_function_does_not_take_a_changed_callee_for_granted(repo):
    caller = "int g(int); int h(int x) {{ return g(x); }} int f(int x) {{ return {}; }}"
    old = {"a.c": caller.format("h(x)"), "b.c": "int g(int x) { return x & 1; }"}
    new = {"a.c": caller.format("+h(x)"), "b.c": "int g(int x) { return x & 2; }"}
    assert verdicts(repo, old, new) == {"f": "changed", "g": "changed"}


def test_mutual_recursion_is_assumed_only_while_it_holds(repo):
    source = """int odd(unsigned n); int even(unsigned n) {{ return n ? odd(n - 1) : {}; }}
    int odd(unsigned n) {{ return n {} ? even(n - 1) : 0; }}"""
    found = verdicts(repo, source.format(1, ""), source.format(2, "!= 0"))
    assert found == {"even": "changed", "odd": "changed"}


def test_a_new_field_leaves_its_users_equivalent_unless_they_reach_a_change(repo):
    source = """struct s {{ {} int n; }};
    int get(struct s *p) {{ return p->n; }}
    int odd(struct s *p) {{ return get(p) & {}; }}
    int top(struct s *p) {{ return odd(p); }}"""
    found = entries(repo, source.format("", 1), source.format("long extra;", 3))
    assert {name: f["verdict"] for name, f in found.items()} == {
        "get": "equivalent",
        "odd": "changed",
    }
    assert found["odd"]["callers"] == ["top"]


def test_requires_bounds_the_inputs(repo):
    old, new = "int f(int x) { return x % 4; }", "int f(int x) { return x & 3; }"
    assert verdicts(repo, old, new) == {"f": "changed"}
    repo.write({".gitverify.toml": '[[function]]\nname = "f"\nrequires = "x >= 0"\n'})
    assert repo.verdicts("HEAD") == {"f": "equivalent"}


def test_explain_shows_the_invariant_in_the_source_s_names(repo):
    repo.commit({"a.c": "void t(void); void f(int n) { for (int i = 0; i < n; i++) t(); }"})
    repo.commit({"a.c": "void t(void); void f(int n) { for (int k = n; k > 0; k--) t(); }"})
    shown = repo.verify("explain", "HEAD").stdout
    assert "run in step" in shown and "new.k == n - old.i" in shown


def test_a_change_says_when_it_differs_and_that_no_caller_passes_that(repo):
    source = "int g(int n) {{ return {}; }}\nint f(int n) {{ return g(n | 1); }}"
    found = entries(
        repo, source.format("n == 0 ? 1 : n"), source.format("n"), "--expect=equivalent"
    )["g"]
    assert found["verdict"] == "changed"
    assert found["remarks"] == [
        "differs exactly when `n == 0`",
        "none of its callers in the repository, tests apart, can tell",
    ]


def test_a_fault_in_a_caller_is_found_though_its_helper_merely_changed(repo):
    source = (
        "static int slot(unsigned n) {{ return n % {}; }}\n"
        "int f(unsigned n) {{ int table[4] = {{1, 2, 3, 4}}; return table[slot(n)]; }}"
    )
    assert verdicts(repo, source.format(4), source.format(5)) == {"slot": "regression"}


def test_tests_are_not_listed_among_the_callers(repo):
    others = {
        "b.c": "int g(int); int user(int n) { return g(n); }",
        "tests/t.c": "int g(int); int check(void) { return g(1); }",
    }
    repo.commit({"a.c": "int g(int n) { return n; }", **others})
    repo.commit({"a.c": "int g(int n) { return n | 1; }"})
    assert repo.report("HEAD")[0]["functions"][0]["callers"] == ["user"]


def test_what_cannot_be_run_is_not_blamed_on_the_budget(repo):
    source = 'void f(void) {{ __asm__ volatile("{}"); }}'
    found = entries(repo, source.format("nop"), source.format("nop; nop"))["f"]
    assert (found["verdict"], found["remedy"]) == ("unknown", "review it by hand")
