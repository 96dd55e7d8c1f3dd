"""Finds a problem's symmetries, and the branch conditions on which to break them.

The candidates are the automorphisms of a coloured graph: the syntax trees of the runs, which share
their inputs as leaves, under one vertex for each run. `check.symmetry` decides which are real.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from gitverify.analysis.effects import Effects
from gitverify.effort import Effort
from gitverify.engines.bounded import Unroll
from gitverify.errors import OutOfEffort, Unsupported
from gitverify.ir.problem import Problem
from gitverify.ir.terms import Term, and_, by_age, subterms
from gitverify.kernel.product import Product
from gitverify.kernel.symmetry import Permutation, Symmetries
from gitverify.semantics.symbolic.flow import prepare
from gitverify.semantics.symbolic.inline import Policy

_UNORDERED = frozenset({"and", "eq", "mul", "band", "bor", "bxor", "fadd", "fmul", "feq"})
_MOST_VERTICES = 400
_MOST_AUTOMORPHISMS = 24
_MOST_CONDITIONS = 24


def pruned(problem: Problem, objects: Collection[str], effects: Effects, effort: Effort) -> Problem:
    """The problem, limited for proofs to one of each family of inputs that differ by a symmetry."""
    with suppress(Unsupported, OutOfEffort):
        symmetries = Symmetries(problem, objects, effects)
        if permutations := list(islice(candidates(symmetries), _MOST_AUTOMORPHISMS)):
            found = filter(symmetries.is_about_inputs, _branch_conditions(problem, effects, effort))
            conditions = list(islice(found, _MOST_CONDITIONS))
            breaking = symmetries.breaking(permutations, conditions, effort)
            return problem._replace(assumes=and_(problem.assumes, breaking))
    return problem


def candidates(symmetries: Symmetries) -> Iterator[Permutation]:
    outlines = [sorted(each, key=lambda path: [*map(by_age, path)]) for each in symmetries.outlines]
    paths = [path for outline in outlines for path in outline]
    terms = list(subterms(term for path in paths for term in path))
    symbols = [term for term in terms if term in symmetries.kinds]
    uses = Counter(argument for term in terms for argument in term.args)
    looks = {(symmetries.kinds[symbol], uses[symbol]) for symbol in symbols}
    if len(looks) == len(symbols) or len(terms) > _MOST_VERTICES:
        return
    # It takes longer to import than most properties take to prove.
    import networkx

    graph = networkx.DiGraph()
    for term in terms:
        value = term.value[0] if term.op == "sum" else term.value
        graph.add_node(term, colour=symmetries.kinds.get(term) or (term.op, term.sort, value))
        for place, argument in enumerate(term.args):
            colour = term.value[1][place] if term.op == "sum" else place
            graph.add_edge(term, argument, colour=None if term.op in _UNORDERED else colour)
    for run, outline in enumerate(outlines):
        graph.add_node(run, colour="run")
        for path in outline:
            graph.add_node((run, path), colour="path")
            graph.add_edge(run, (run, path), colour=None)
            graph.add_edges_from(((run, path), t, {"colour": n}) for n, t in enumerate(path))
    seen: list[Permutation] = [{}]
    matcher = networkx.isomorphism.DiGraphMatcher(graph, graph, dict.__eq__, dict.__eq__)
    for mapping in matcher.isomorphisms_iter():
        permutation = {
            symbol: mapping[symbol] for symbol in symbols if mapping[symbol] is not symbol
        }
        if permutation not in seen:
            seen.append(permutation)
            yield permutation


def _branch_conditions(problem: Problem, effects: Effects, effort: Effort) -> list[Term]:
    """The comparisons on which the runs branch up to the second iteration of a loop, in order."""
    problem = problem._replace(requires=())
    policy = Policy(lambda key: not problem.differs(key), lambda key: True)
    product = Product(problem, prepare(problem, [policy] * len(problem.runs), effects), effort)
    product.execute(Unroll(0))
    formulas = product.violation(), *product.abandoned
    return sorted((term for term in subterms(formulas) if term.op in ("eq", "lt")), key=by_age)
