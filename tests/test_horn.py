"""The Horn engine: what it proves, what it must not, and what its checker refuses."""

from pathlib import Path

import pytest
from programs import program

from gitverify.analysis.effects import Effects
from gitverify.effort import Effort
from gitverify.engines.horn import Horn
from gitverify.engines.horn.pairing import Pairing, Plan, basics_of
from gitverify.engines.horn.spacer import Translation
from gitverify.errors import Unsupported
from gitverify.ir.integers import add, eq, le, lt
from gitverify.ir.problem import Problem, Run, equivalence, result
from gitverify.ir.rewrite import substitute
from gitverify.ir.sorts import I32, INTEGER
from gitverify.ir.terms import FALSE, TRUE, and_, const, var
from gitverify.kernel.horn import Certificate
from gitverify.kernel.horn.clauses import Clause, Meaning, Predicate, Query, certify
from gitverify.kernel.horn.procedures import System, is_clean
from gitverify.kernel.product import Unproved
from gitverify.semantics.concrete.case import Case
from gitverify.smt import horn

CASES = sorted((Path(__file__).parents[1] / "benchmarks" / "cases" / "pairing").iterdir())
SUM = "int f(int n) { return n <= 0 ? 0 : n + f(n - 1); }"
ALTERNATING = "int f(int n) { return n <= 0 ? 0 : f(n - 1) + (n % 2 ? n : -n); }"
SUM_UPWARDS = "int f(int n) { int s = 0; for (int i = 1; i <= n; i++) s += i; return s; }"


def compared(old, new, **settings):
    programs = program(old, **settings), program(new, **settings)
    sides = [(each, each.function("f")) for each in programs]
    return equivalence(*sides, lambda key: True), Effects(programs)


def solved(old, new, seconds=60, pairing=True, **settings):
    engine = Horn(*compared(old, new, **settings), pairing)
    return engine.solve(Effort(seconds)), engine.failure


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_restructured_recursion_and_loops_are_proved(case):
    found, _ = solved((case / "old.c").read_text(), (case / "new.c").read_text())
    assert isinstance(found, Certificate)
    assert found.invariants
    assert found.product.can_be_clean()


@pytest.mark.parametrize("integers", ["wrap", "unbounded"])
def test_other_integers(integers):
    loop = "int f(int n) { int s = 0; for (; n > 0; n--) s += n; return s; }"
    assert isinstance(solved(SUM, loop, integers=integers)[0], Certificate)


def test_a_loop_that_runs_the_other_way_is_proved_by_polynomials_and_a_rank():
    assert isinstance(solved(SUM, SUM_UPWARDS)[0], Certificate)


def test_recursion_that_stores():
    old = "void f(int *p, int n) { if (n > 0) { *p = n; f(p, n - 1); } }"
    new = "void f(int *p, int n) { while (n > 0) *p = n--; }"
    assert isinstance(solved(old, new)[0], Certificate)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (SUM, "int f(int n) { return n <= 0 ? 0 : n + f(n - 1) + (n == 5000); }"),
        (SUM, "int f(int n) { return n <= 0 ? 0 : n == 5000 ? f(n) : n + f(n - 1); }"),
        (SUM, "int f(int n) { int s = 0; while (n > 0) if (n != 5000) s += n--; return s; }"),
        (SUM, "int f(int n) { return n <= 0 ? 0 : f(n - 1) + 70000 + n - 70000; }"),
        ("int f(int n) { return 0; }", "int f(int n) { return n == 0 ? 0 : f(n - 2) * 0; }"),
        ("int f(unsigned n) { return 0; }", "int f(unsigned n) { while (n) n -= 2; return 0; }"),
        (
            "int f(int *p, int n) { return n <= 0 ? 0 : f(p, n - 1) | p[n]; }",
            "int f(int *p, int n) { return n <= 0 ? 0 : f(p, n - 1) | p[n] | (p[n + 1] & 0); }",
        ),
        (
            "void f(int *p, int n) { if (n > 0) { *p = n; f(p, n - 1); } }",
            "void f(int *p, int n) { if (n > 0) { f(p, n - 1); *p = n; } }",
        ),
        (
            "void g(int); void f(int n) { for (int i = 0; i < n; i++) g(i); }",
            "void g(int); void f(int n) { for (int i = 0; i < n; i++) g(i == 5000 ? 0 : i); }",
        ),
    ],
    ids=[
        "value", "endless-call", "endless-loop", "overflow", "bottomless", "wraps-past-zero",
        "reads-more", "order-of-stores", "events",
    ],
)  # fmt: skip
def test_a_difference_is_never_proved_away(old, new):
    assert not isinstance(solved(old, new, 1.5)[0], Certificate)


def test_a_sum_in_another_order_is_said_to_risk_overflow():
    old = "int f(int *p, int n) { return n <= 0 ? 0 : p[n] + f(p, n - 1); }"
    new = "int f(int *p, int n) { int s = 0; for (; n > 0; n--) s += p[n]; return s; }"
    found, failure = solved(old, new, 4)
    assert found is None
    assert (
        failure.reason
        == "the values agree, but it was not ruled out that the new version overflows"
    )
    assert isinstance(solved(old, new, integers="wrap")[0], Certificate)


def test_a_counterexample_comes_back_as_a_case():
    new = "int f(int n) { return n <= 0 ? 0 : n == 3 ? 7 : n + f(n - 1); }"
    assert isinstance(solved(SUM, new)[0], Case)


def test_without_pairing_only_what_each_side_has_a_formula_for_is_proved():
    assert isinstance(solved(SUM, SUM_UPWARDS, pairing=False)[0], Certificate)
    assert isinstance(solved(ALTERNATING, ALTERNATING)[0], Certificate)
    assert solved(ALTERNATING, ALTERNATING, 1, pairing=False)[0] is None


@pytest.mark.parametrize(
    "source",
    [
        "void g(int); void f(int n) { if (n > 0) { f(n - 1); g(n); } }",
        "int f(int *p, int n) { int own = n; return n > 0 ? f(&own, n - 1) + own : *p; }",
    ],
)
def test_what_is_not_encoded_is_declined(source):
    found, failure = solved(source, source)
    assert found is None
    assert isinstance(failure, Unsupported)


def test_a_property_of_two_runs_under_an_assumption():
    subject = program("int f(int n) { return n < 2 ? 1 : f(n - 1) + f(n - 2); }")
    function = subject.function("f")
    a, b = var("input:0", I32), var("input:1", I32)
    inputs = tuple(function.parameters[0]._replace(register=each) for each in (a, b))
    runs = Run(subject, function, (a,)), Run(subject, function, (b,))
    ordered = Problem(inputs, runs, le(result(0, 0, I32), result(1, 0, I32)), refinement=False)

    def outcome(problem, seconds):
        return Horn(problem, Effects([subject])).solve(Effort(seconds))

    assert isinstance(outcome(ordered._replace(assumes=le(a, b)), 60), Certificate)
    assert not isinstance(outcome(ordered, 1), Certificate)


def test_spacer_finds_invariants_that_pass_the_check_with_no_guesses():
    system = System(*compared(SUM, SUM.replace("n + f(n - 1)", "f(n - 1) + n")))
    effort = Effort(60)
    pairing = Pairing(system, basics_of(system), Plan(), effort)
    empty = dict.fromkeys(pairing.clauses, Meaning(TRUE, TRUE))
    clauses = list(pairing.clauses.values())
    with pytest.raises(Unproved):
        certify(pairing.query, clauses, empty, effort)
    found = Translation(pairing, empty, effort).solve()
    assert certify(pairing.query, clauses, found, effort).invariants


class TestChecker:
    """The new version never returns, so nothing may get past the checker."""

    @pytest.fixture(autouse=True)
    def _clauses(self):
        self.system = System(
            *compared("int f(int n) { return 0; }", "int f(int n) { return f(n); }")
        )
        self.query = Query(self.system, Effort(60))
        (self.procedure,) = self.system.procedures.values()

    def certified(self, assumed, meaning):
        predicate = Predicate([self.procedure], [assumed], 1)
        clause = Clause(self.system, predicate)
        clause.fold(predicate, clause.unfold(clause.roots[0]))
        self.query.fold(predicate, self.query.roots)
        solution = {predicate: meaning(predicate.calls[0], predicate.slots[0])}
        return certify(self.query, [clause], solution, Effort(60))

    def returns_zero(self, call):
        return and_(is_clean(call), eq(self.procedure.results(call)[0], const(0, I32)))

    @pytest.mark.parametrize("is_ranked", [False, True])
    def test_ending_does_not_follow_from_itself(self, is_ranked):
        with pytest.raises(Unproved, match="could not confirm"):
            self.certified(
                False,
                lambda call, n: Meaning(TRUE, self.returns_zero(call), n if is_ranked else None),
            )

    def test_what_holds_of_clean_calls_does_not_make_a_call_clean(self):
        with pytest.raises(Unproved, match=r"results are equal|ruled out"):
            self.certified(True, lambda call, n: Meaning(TRUE, FALSE))

    def test_a_claim_that_can_overflow_is_refused(self):
        with pytest.raises(Unproved, match="not well formed"):
            self.certified(
                True, lambda call, n: Meaning(TRUE, lt(add(n, n), self.procedure.results(call)[0]))
            )

    def test_a_call_cannot_be_folded_into_itself(self):
        predicate = Predicate([self.procedure], [True], 1)
        clause = Clause(self.system, predicate)
        assert clause.fold(predicate, clause.roots) is None
        assert (
            clause.fold(Predicate([self.procedure], [True], 2), clause.unfold(clause.roots[0]))
            is None
        )


def _counting_rules(limit):
    x, two = var("x", INTEGER), const(2, INTEGER)
    reached = horn.Application("reached", [x])
    return x, [
        horn.Rule(horn.Application("reached", [add(x, two)]), [reached], TRUE),
        horn.Rule(reached, [], eq(x, const(-4, INTEGER))),
        horn.Rule(horn.goal([x]), [reached], eq(x, const(limit, INTEGER))),
    ]


def test_a_derivation_gives_the_goals_arguments():
    assert horn.solve(_counting_rules(-2)[1], 60).derived == [-2]


def test_a_model_comes_back_as_a_term():
    x, rules = _counting_rules(-7)
    reached = horn.solve(rules, 60).model["reached"]
    assert substitute(reached, {x: const(-7, INTEGER)}) is FALSE
    assert substitute(reached, {x: const(10, INTEGER)}) is TRUE
