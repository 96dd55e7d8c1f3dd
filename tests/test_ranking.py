"""Ranking functions, each confirmed by the solver against the checker's order."""

import pytest

from gitverify.analysis.reachability import components
from gitverify.effort import Effort
from gitverify.engines.ranking import Arc, rank_graph, rank_loop
from gitverify.ir.integers import add, eq, lt, shr, sub
from gitverify.ir.rewrite import Substitution
from gitverify.ir.sorts import INTEGER, U32
from gitverify.ir.terms import TRUE, and_, const, ite, not_, var
from gitverify.kernel.ranks import falls
from gitverify.smt.solver import solve

X, Y, Z, FRESH = (var(name, INTEGER) for name in ("x", "y", "z", "fresh"))
U, V = var("u", U32), var("v", U32)
ZERO, ONE, UNIT = const(0, INTEGER), const(1, INTEGER), const(1, U32)


def is_descent(guard, before, after, following):
    later = list(map(Substitution(following), after))
    return solve(and_(guard, not_(falls(before, later))), Effort(30)).status == "unsat"


@pytest.mark.parametrize(
    ("guard", "following", "length"),
    [
        (lt(X, Y), {X: add(X, ONE), Y: Y}, 1),
        (
            lt(ZERO, X),
            {X: ite(lt(ZERO, Y), X, sub(X, ONE)), Y: ite(lt(ZERO, Y), sub(Y, ONE), FRESH)},
            2,
        ),
        (lt(ZERO, X), {X: add(X, Y), Y: add(Y, Z), Z: sub(Z, ONE)}, 3),
        (lt(U, V), {U: add(U, UNIT), V: V}, 1),
        (not_(eq(U, const(0, U32))), {U: shr(U, UNIT)}, 1),
    ],
    ids=["linear", "lexicographic", "phased", "unsigned", "shift"],
)
def test_loops_that_end(guard, following, length):
    rank = rank_loop(guard, following, Effort(30))
    assert len(rank) >= length
    assert is_descent(guard, rank, rank, following)


@pytest.mark.parametrize(
    ("guard", "following"),
    [
        (lt(ZERO, X), {X: add(X, Y), Y: Y}),
        (TRUE, {X: sub(X, ONE)}),
        (not_(lt(V, U)), {U: add(U, UNIT), V: V}),
    ],
    ids=["conditional", "unbounded", "wrapping"],
)
def test_loops_that_may_not_end(guard, following):
    assert rank_loop(guard, following, Effort(30)) is None


def test_each_node_may_have_a_function_of_its_own():
    arcs = [
        Arc("test", "back", lt(ZERO, X), {X: add(X, ONE)}),
        Arc("back", "test", TRUE, {X: sub(X, const(2, INTEGER))}),
    ]
    ranks = rank_graph(arcs, Effort(30))
    assert all(is_descent(a.guard, ranks[a.source], ranks[a.target], a.following) for a in arcs)


def test_components_come_after_those_that_they_lead_to():
    graph = {0: [1], 1: [2, 4], 2: [3], 3: [2], 4: [0, 3], 5: [4]}
    assert [sorted(part) for part in components(graph, graph.get)] == [[2, 3], [0, 1, 4], [5]]
