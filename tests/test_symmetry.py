"""Symmetries are found where they are, refused where they are not, and never change a verdict."""

import random

import pytest
from programs import program
from projects import codebase_of

from gitverify.analysis.effects import Effects
from gitverify.effort import Effort
from gitverify.engines.bounded import Unroll
from gitverify.engines.symmetry import candidates, pruned
from gitverify.ir.problem import equivalence
from gitverify.ir.terms import TRUE
from gitverify.kernel.product import Product
from gitverify.kernel.symmetry import Symmetries
from gitverify.program.properties.clauses import claims
from gitverify.semantics.symbolic.flow import prepare
from gitverify.semantics.symbolic.inline import Policy
from gitverify.settings import PropertySettings
from gitverify.smt.solver import solve

SOURCE = """
struct item { int key, tie; };
int before(const struct item *a, const struct item *b) { return a->key < b->key; }
int f(int a, int b) { return a < b; }
int g(int a, int b) { return a > b; }
"""
ITEMS = "struct item a, struct item b"


def claim_of(scratch, source, forall, ensures, requires=None):
    keys = {"forall": forall, "requires": requires, "ensures": ensures}
    declared = PropertySettings(name="p", file="a.c", **keys)
    return claims(declared, codebase_of({"a.c": source}, scratch), None)[0]


def is_true(problem, effects):
    policies = [Policy(lambda key: False)] * (len(problem.requires) + len(problem.runs))
    product = Product(problem, prepare(problem, policies, effects), Effort(30))
    product.execute(Unroll(1))
    return {"unsat": True, "sat": False}[solve(product.violation(), Effort(30)).status]


@pytest.mark.parametrize(
    ("forall", "requires", "ensures", "count"),
    [
        ("int a, int b", None, "f(a, b) == f(b, a)", 1),
        ("int a, int b", "a != b", "sign(f(a, b)) == -sign(f(b, a))", 1),
        (ITEMS, "a.key > 0 && b.key > 0", "before(&a, &b) != before(&b, &a)", 1),
        ("int a, int b, int c", None, "(f(a, b) & f(b, c) & f(c, a)) == 0", 2),
        ("int a, int b", "a < b", "f(a, b) == f(b, a)", 0),
        (ITEMS, "a.key > 0", "before(&a, &b) != before(&b, &a)", 0),
        ("int a, int b", None, "f(a, b) <= f(b, a)", 0),
        ("int a, int b", None, "f(a, b) == g(b, a)", 0),
        ("int a, short b", None, "f(a, b) == f(b, a)", 0),
    ],
)
def test_how_many_symmetries_there_are(tmp_path, forall, requires, ensures, count):
    claim = claim_of(tmp_path, SOURCE, forall, ensures, requires)
    symmetries = Symmetries(claim.clauses[0].problem, claim.objects, claim.effects)
    assert sum(symmetries.holds(each, Effort(30)) for each in candidates(symmetries)) == count


def test_the_check_refuses_what_the_graph_would_not_suggest(tmp_path):
    claim = claim_of(tmp_path, SOURCE, "int a, int b", "f(a, b) == g(b, a)")
    problem = claim.clauses[0].problem
    a, b = (each.register for each in problem.inputs)
    symmetries = Symmetries(problem, [], claim.effects)
    assert not symmetries.holds({a: b, b: a}, Effort(30))
    assert not symmetries.holds({a: b}, Effort(30))


@pytest.mark.parametrize(("other", "is_pruned"), [("(a & 3) & b", True), ("a & 3", False)])
def test_an_equivalence_is_pruned_only_if_both_versions_are_symmetric(other, is_pruned):
    bodies = "(a < 5) ^ (b < 5)", other
    versions = [program(f"int f(int a, int b) {{ return {body}; }}") for body in bodies]
    problem = equivalence(*[(each, each.function("f")) for each in versions], lambda key: True)
    assert (pruned(problem, [], Effects(versions), Effort(30)).assumes is not TRUE) == is_pruned


def random_comparator(choose):
    def test():
        field = choose(["key", "tie"])
        return f"a->{field} {choose(['<', '>', '<=', '!='])} {choose([f'b->{field}'] * 4 + ['2'])}"

    branches = "".join(
        f"if ({test()}) return {choose([-1, 0, 1])};" for _ in range(choose([1, 2, 3]))
    )
    return (
        f"{SOURCE} int c(struct item *a, struct item *b) {{ {branches} return {choose([0, 1])}; }}"
    )


def test_pruning_never_changes_a_verdict(tmp_path):
    choose = random.Random(5).choice
    seen = set()
    for _ in range(60):
        requires = choose([None, "a.key != b.key", "a.key < b.key", "a.tie == b.tie", "a.tie > 2"])
        forall, ensures = choose(
            [
                (ITEMS, "c(&a, &b) == -c(&b, &a)"),
                (ITEMS, "c(&a, &b) + c(&b, &a) < 2"),
                (ITEMS, "c(&a, &b) >= c(&b, &a)"),
                (f"{ITEMS}, struct item d", "c(&a, &b) + c(&b, &d) + c(&d, &a) < 3"),
            ]
        )
        source = random_comparator(choose)
        claim = claim_of(tmp_path, source, forall, ensures, requires)
        [(problem, _)] = claim.clauses
        smaller = pruned(problem, claim.objects, claim.effects, Effort(30))
        truth = is_true(problem, claim.effects)
        assert is_true(smaller, claim.effects) == truth, (source, requires, ensures)
        seen.add((truth, smaller.assumes is not TRUE))
    assert len(seen) == 4
