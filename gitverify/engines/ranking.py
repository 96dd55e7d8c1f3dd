"""Synthesise ranking functions, linear, lexicographic and phased, by Farkas' lemma.

A result is a suggestion. `check.ranks.falls` is the order in which it falls along each arc.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Generic, NamedTuple, TypeVar

from gitverify.analysis.reachability import components
from gitverify.effort import Effort
from gitverify.engines.polyhedra import pieces
from gitverify.ir.integers import cast, combine, eq, le, linear
from gitverify.ir.sorts import BOOL, INTEGER
from gitverify.ir.terms import Term, and_, const, implies, not_, or_, var
from gitverify.smt.models import models

Node = TypeVar("Node", bound=Hashable)
_MOST_PHASES = 3
_SMALL, _LARGE = 4, 1 << 30
_ZERO, _ONE = const(0, INTEGER), const(1, INTEGER)


class Arc(NamedTuple, Generic[Node]):
    source: Node
    target: Node
    guard: Term
    """It includes whatever is known at the source."""
    following: Mapping[Term, Term]
    """The next value of each variable that the target's rank may use."""


def rank_loop(
    guard: Term, following: Mapping[Term, Term], effort: Effort
) -> tuple[Term, ...] | None:
    """A rank over the keys of `following`, for a loop that goes round again under `guard`."""
    found = rank_graph([Arc(0, 0, guard, following)], effort)
    return found[0] if found else None


def rank_graph(arcs: Sequence[Arc[Node]], effort: Effort) -> dict[Node, tuple[Term, ...]] | None:
    """For each node, a tuple of mathematical integers."""
    return _Synthesis(arcs, effort).ranks()


class _Case(NamedTuple, Generic[Node]):
    """An arc, within one convex piece."""

    source: Node
    target: Node
    rows: tuple[Term, ...]
    following: Mapping[Term, Term]


_Form = dict[Term, list[tuple[Term, int]]]
"""For each atom, and for the constant under `_ONE`, a sum of unknowns that is its coefficient."""


def _add(form: _Form, unknown: Term, number: Term, sign: int) -> None:
    constant, atoms = linear(number)
    for atom, factor in {_ONE: constant, **atoms}.items():
        form.setdefault(atom, []).append((unknown, sign * factor))


def _is_modest(row: Term) -> bool:
    return abs(linear(row)[0]) < _LARGE


def _at_most(unknowns: Iterable[Mapping[Term, Term]], limit: int) -> Term:
    """That no variable has a coefficient of a greater size."""
    low, high = const(-limit, INTEGER), const(limit, INTEGER)
    factors = [factor for own in unknowns for key, factor in own.items() if key is not _ONE]
    return and_(*[and_(le(low, factor), le(factor, high)) for factor in factors])


class _Synthesis(Generic[Node]):
    def __init__(self, arcs: Sequence[Arc[Node]], effort: Effort) -> None:
        self._arcs, self._effort = arcs, effort
        self._ranks: dict[Node, list[Term]] = {n: [] for arc in arcs for n in arc[:2]}
        self._numbers = {node: number for number, node in enumerate(self._ranks)}
        self._variables: dict[Node, list[Term]] = {node: [] for node in self._ranks}
        for arc in arcs:
            self._variables[arc.target] = [v for v in arc.following if v.sort.kind == "int"]
        self._multipliers = count()

    def ranks(self) -> dict[Node, tuple[Term, ...]] | None:
        cases: list[_Case[Node]] = []
        for source, target, guard, following in self._arcs:
            own = self._variables[target]
            found = pieces(guard, [following[v] for v in own], self._effort)
            if found is None:
                return None
            cases += [_Case(source, target, r, dict(zip(own, v, strict=True))) for r, v in found]
        if not self._rank(self._ranks, cases, ()):
            return None
        return {node: tuple(rank) for node, rank in self._ranks.items()}

    def _rank(
        self, nodes: Iterable[Node], cases: list[_Case[Node]], phases: tuple[Term, ...]
    ) -> bool:
        following: dict[Node, list[Node]] = {node: [] for node in nodes}
        for case in cases:
            following[case.source].append(case.target)
        parts = list(components(following, following.__getitem__))
        for level, part in enumerate(parts):
            for node in part if len(parts) > 1 else ():
                self._ranks[node].append(const(level, INTEGER))
            inner = [case for case in cases if case.source in part and case.target in part]
            if inner and not self._rank_cycles(part, inner, phases):
                return False
        return True

    def _rank_cycles(
        self, nodes: list[Node], cases: list[_Case[Node]], phases: tuple[Term, ...]
    ) -> bool:
        # What reads best is tried first: one simple function, that owes nothing to a type's range.
        plain = [c._replace(rows=tuple(filter(_is_modest, c.rows))) for c in cases]
        attempts = [(plain, True)] * (plain != cases) + [(cases, True), (cases, False)]
        for seen, is_shared in attempts:
            if strict := self._extend(nodes, seen, is_shared, None):
                left = [case for case, own in zip(cases, seen, strict=True) if own not in strict]
                return self._rank(nodes, left, phases)
        strict = self._extend(nodes, cases, True, phases) if len(phases) < _MOST_PHASES else []
        if not strict:
            return False
        # A phase falls without a bound, so its cases remain, but only where it is negative.
        phase = self._ranks[nodes[0]][-1]
        below = combine(INTEGER, -1, [(phase, -1)])
        later = [c._replace(rows=(*c.rows, below)) if c in strict else c for c in cases]
        possible = [c for c in later if self._is_possible(c)]
        return self._rank(nodes, possible, (*phases, phase))

    def _is_possible(self, case: _Case[Node]) -> bool:
        return models(and_(*[le(_ZERO, row) for row in case.rows]), self._effort) != []

    def _unknowns(self, node: Node, shared: Collection[Term] | None) -> dict[Term, Term]:
        """The coefficient of each variable in a node's function."""
        own = self._numbers[node]
        if shared is not None:
            return {v: var(f"factor.{v.id}", INTEGER) for v in shared}
        return {v: var(f"factor{own}.{v.id}", INTEGER) for v in (*self._variables[node], _ONE)}

    def _extend(
        self,
        nodes: list[Node],
        cases: list[_Case[Node]],
        is_shared: bool,
        phases: tuple[Term, ...] | None,
    ) -> list[_Case[Node]]:
        """Add a function that never rises, and give the cases in which it falls.

        It is at least zero in those, or else it is a phase other than the given ones.
        """
        shared = None
        if is_shared:
            first, *others = (self._variables[node] for node in nodes)
            shared = [v for v in first if all(v in other for other in others)]
            shared += [_ONE] if phases is None else []
        unknowns = {node: self._unknowns(node, shared) for node in nodes}
        strict = [var(f"strict{index}", BOOL) for index in range(len(cases))]
        demands = [or_(*strict)]
        for case, flag in zip(cases, strict, strict=True):
            demands += self._demands(case, flag, unknowns, is_bounded=phases is None)
        factors = unknowns[nodes[0]]
        demands += [_at_most(unknowns.values(), 1)] * is_shared
        for phase in phases or ():
            used = linear(phase)[1]
            same = [
                eq(f, const(used.get(cast(v, INTEGER), 0), INTEGER)) for v, f in factors.items()
            ]
            demands.append(not_(and_(*same)))
        wanted = [*strict, *dict.fromkeys(f for own in unknowns.values() for f in own.values())]
        answer = models(and_(*demands), self._effort, wanted=wanted)
        if not answer:
            return []
        if not is_shared:
            modest = and_(*demands, _at_most(unknowns.values(), _SMALL))
            answer = models(modest, self._effort.share(0.2), wanted=wanted) or answer
        for node, own in unknowns.items():
            scaled = [(cast(variable, INTEGER), answer[0][f]) for variable, f in own.items()]
            self._ranks[node].append(combine(INTEGER, 0, scaled))
        return [case for case, flag in zip(cases, strict, strict=True) if answer[0][flag]]

    def _demands(
        self,
        case: _Case[Node],
        strict: Term,
        unknowns: Mapping[Node, Mapping[Term, Term]],
        is_bounded: bool,
    ) -> Iterator[Term]:
        before: _Form = {}
        for variable, factor in unknowns[case.source].items():
            _add(before, factor, cast(variable, INTEGER), 1)
        fall = {atom: list(summands) for atom, summands in before.items()}
        for variable, factor in unknowns[case.target].items():
            _add(fall, factor, case.following.get(variable, _ONE), -1)
        _add(fall, cast(strict, INTEGER), _ONE, -1)
        yield self._follows(fall, case.rows)
        if is_bounded:
            yield implies(strict, self._follows(before, case.rows))

    def _follows(self, form: _Form, rows: Sequence[Term]) -> Term:
        """That a form is at least zero because it exceeds some sum of the rows."""
        demands = []
        for row in rows:
            multiplier = var(f"multiplier{next(self._multipliers)}", INTEGER)
            _add(form, multiplier, row, -1)
            demands.append(le(_ZERO, multiplier))
        for atom, summands in form.items():
            demands.append((le if atom is _ONE else eq)(_ZERO, combine(INTEGER, 0, summands)))
        return and_(*demands)
