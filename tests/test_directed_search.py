"""The search that is aimed at the edits, and the conditions under which versions differ."""

import math
from random import Random

import pytest
from findings import PATIENT, AfterRuns, finding, mend, problem, search

from gitverify.analysis.effects import Effects
from gitverify.effort import Effort
from gitverify.engines import conditions
from gitverify.engines.fuzz import Fuzzer
from gitverify.engines.fuzz.descent import descend
from gitverify.ir import floats
from gitverify.ir.sorts import F64
from gitverify.ir.terms import and_, var
from gitverify.smt.backend import run_bit_vectors
from gitverify.verdict import Verdict

HIDDEN = {
    "behind mixed bits": (
        "int f(unsigned a, unsigned b) { if ((a ^ b << 7) * 5 != 0x51ab3f27) return 0;"
        " if ((b ^ b >> 11) != 0x3c0ffee) return 1; return RESULT; }"
    ),
    "behind a header that is read as bytes": (
        "int f(const unsigned char *p) { unsigned w; memcpy(&w, p, 4);"
        " return (w * 3 ^ 0x1234abcd) == 0x7e57ab1e ? RESULT : 0; }"
    ),
    "behind three pointers that are equal": (
        "struct n { struct n *p[6]; }; int f(struct n *a, struct n *b) {"
        " return a->p[1]->p[2] == b && b->p[3]->p[0] == a->p[4] && a->p[5] == b->p[0]->p[0]"
        " ? RESULT : 0; }"
    ),
    "past asserts in a callee": (
        "struct s { unsigned a, b; struct s *next; }; unsigned get(void);"
        " static void vet(struct s *p) { assert((p->a ^ p->b * 9) == 0xabcdef1); }"
        " int f(struct s *p) { vet(p); vet(p->next); assert(get() * 7 == 0x70007); return RESULT; }"
    ),
    "at the root of a curve": (
        "int f(double x, double y) { return x * x * x == 12167.0 && y - x * x == 0.25"
        " ? RESULT : 0; }"
    ),
    "at a string's limit": "int f(const char *s) { return strlen(s) == 157 ? RESULT : 0; }",
}


@pytest.mark.parametrize("source", HIDDEN.values(), ids=HIDDEN)
def test_an_edit_is_reached(source):
    found = finding(source.replace("RESULT", "2"), source.replace("RESULT", "3"))
    assert found.reason == "new returns 3 where old returns 2"


def test_an_expression_is_made_to_differ_without_any_branch():
    old = "unsigned f(unsigned x) { return 0; }"
    new = "unsigned f(unsigned x) { x = x * 77 ^ 0x1badcafe; return (~x & (x - 1)) >> 31; }"
    assert finding(old, new).reason == "new returns 1 where old returns 0"


def test_the_solver_finds_the_one_input_that_is_mended():
    old = "int f(unsigned x) { return 9 / (x * 13 ^ 0x5eed1234); }"
    new = "int f(unsigned x) { x = x * 13 ^ 0x5eed1234; return x ? 9 / x : 0; }"
    question = problem(old, new)
    fuzzer = Fuzzer(question)
    assert not list(fuzzer.search(AfterRuns(fuzzer, 10)))
    case = fuzzer.mended(AfterRuns(fuzzer, 10))
    assert case.answers["argument", 0].value * 13 % 2**32 == 0x5EED1234
    assert mend(old, new).verdict is Verdict.FIXED


def test_descent_meets_an_equation_exactly_or_gives_up():
    x = var("x", F64)
    square = floats.mul(x, x)
    negative = floats.compare("flt", x, floats.number(0.0, F64))
    found = descend(
        and_(negative, floats.compare("feq", square, floats.number(49.0, F64))), {x: 1.0}, Random(0)
    )
    assert found == {x: -7.0}
    assert (
        descend(floats.compare("flt", square, floats.number(-math.pi, F64)), {x: 1.0}, Random(0))
        is None
    )


def test_code_that_cannot_run_is_named_and_ends_the_search():
    source = "void g(void) { __builtin_apply_args(); } int f(int x) { g(); return x & %d; }"
    fuzzer = Fuzzer(problem(source % 1, source % 2))
    assert not list(fuzzer.search(AfterRuns(fuzzer, 5000)))
    assert fuzzer.runs < 1000
    assert "__builtin_apply_args" in fuzzer.obstacle.reason
    assert fuzzer.obstacle.line == 5


def test_a_volatile_local_is_observable():
    found = finding("int f(int x) { return x; }", "int f(int x) { volatile int v = 7; return x; }")
    assert found.reason == "only new goes on and writes 7 to v"


@pytest.mark.parametrize(
    ("old", "verdict"),
    [
        ("void g(int n) { assert(n != 3); } void f(int n) { g(0); }", Verdict.CHANGED),
        ("void g(int n) { } void f(int n) { if (n != 3) assert(n != 3); }", Verdict.REGRESSION),
    ],
    ids=["elsewhere", "in the same function"],
)
def test_an_assert_is_olds_only_in_its_own_place(old, verdict):
    new = "void g(int n) { assert(n != 3); } void f(int n) { g(0); assert(n != 3); }"
    assert finding(old, new).verdict is verdict


def test_an_assert_that_moved_into_a_helper_is_still_olds():
    old = "void f(int n) { if (n < 3) assert(n != 3); }"
    new = "static void g(int n) { assert(n != 3); } void f(int n) { if (n <= 3) g(n); }"
    assert finding(old, new).verdict is Verdict.REGRESSION


STRUCT = "struct s { int pad, len; }; "
CONDITIONS = {
    "differs exactly when `n == 0`": (
        "int f(int n) { return n > 0; }",
        "int f(int n) { return n >= 0; }",
    ),
    "differs exactly when `p->len == 40`": (
        STRUCT + "int f(struct s *p) { return p->len > 40; }",
        STRUCT + "int f(struct s *p) { return p->len >= 40; }",
    ),
    "differs exactly when `a > 100`": (
        "int f(int a) { return a; }",
        "int f(int a) { if (a > 100) return 100; return a; }",
    ),
    "differs exactly when `out == NULL`": (
        "int f(int *out) { if (!out) return 0; return *out; }",
        "int f(int *out) { if (!out) return -1; return *out; }",
    ),
    "differs exactly when `isnan(x)`": (
        "int f(double x) { return x < 1; }",
        "int f(double x) { return !(x >= 1); }",
    ),
    "differs only when `mode == 2`": (
        "void f(int mode, unsigned *p) { if (mode == 2) *p *= 3; }",
        "void f(int mode, unsigned *p) { if (mode == 2) *p *= 5; }",
    ),
}


def condition(old, new, monkeypatch):
    monkeypatch.setattr(conditions, "EFFORT", PATIENT)
    question = problem(old, new)
    effects = Effects([run.program for run in question.runs])
    return conditions.when_it_differs(question, effects, search(question).case, Effort(PATIENT))


@pytest.mark.parametrize("words", CONDITIONS)
def test_a_short_condition_is_proved(words, monkeypatch):
    assert condition(*CONDITIONS[words], monkeypatch) == words


@pytest.mark.parametrize(
    "source",
    [
        "int f(int n) { return (n & 255) + %d; }",
        "int f(unsigned n) { return n == 0 ? %d : f(n - 1) & 7; }",
    ],
    ids=["always", "through recursion"],
)
def test_nothing_is_said_without_a_proof(source, monkeypatch):
    assert condition(source % 1, source % 2, monkeypatch) is None


def test_a_condition_that_a_rare_input_breaks_is_not_called_exact(monkeypatch):
    old = "int f(int on, unsigned x) { return 0; }"
    new = "int f(int on, unsigned x) { return on && (x * x ^ x) != 0x7a3c0e12; }"
    assert condition(old, new, monkeypatch) == "differs only when `on != 0`"


def test_bitwuzla_answers_in_the_form_that_z3_does():
    pytest.importorskip("bitwuzla")
    script = "(declare-fun w0 () (_ BitVec 4))(declare-fun w1 () Bool)(assert (and w1 (= %s #x9)))"
    assert run_bit_vectors(script % "(bvmul w0 #x3)", ["w0", "w1"], PATIENT).split("\n") == [
        "sat",
        "(w0 #b0011)",
        "(w1 true)",
    ]
    assert run_bit_vectors(script % "(bvmul w0 #x2)", ["w0"], PATIENT) == "unsat"
    assert run_bit_vectors(script % "((_ int2bv 4) 9)", ["w0"], PATIENT) is None


@pytest.mark.parametrize(("qualifier", "differs"), [("const", False), ("", True)])
def test_a_function_without_a_body_writes_only_where_it_may(qualifier, differs):
    shared = f"void look({qualifier} int *);"
    source = "int f(void) { int x = 1; look(&x); return %s; }"
    assert bool(finding(source % "x", source % "1", shared)) is differs
