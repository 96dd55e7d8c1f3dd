"""Bounds on linear forms that hold at each location: guessed from walks, weakened to a fixpoint."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations

from gitverify.effort import Effort
from gitverify.engines import nullspace
from gitverify.engines.temporal.comparisons import gaps
from gitverify.engines.temporal.walks import compiled
from gitverify.ir.graph import ENTRY
from gitverify.ir.integers import cast, combine, le, linear, neg
from gitverify.ir.rewrite import Substitution
from gitverify.ir.sorts import INTEGER
from gitverify.ir.terms import FALSE, Term, and_, const, not_
from gitverify.kernel.temporal import Region, fixed
from gitverify.semantics.symbolic.system import System
from gitverify.smt.models import models

_MOST_PAIRED = 8
_MOST_SAMPLES = 150
_MOST_WEAKENINGS = 3
_LARGEST_COEFFICIENT = 64


def _forms(live: Sequence[Term], tests: Iterable[Term], samples: Sequence[Region]) -> list[Term]:
    columns = [index for index, register in enumerate(live) if register.sort.kind == "int"]
    numbers = [cast(live[index], INTEGER) for index in columns]
    sums = [{number: 1} for number in numbers]
    sums += [{a: 1, b: s} for a, b in combinations(numbers[:_MOST_PAIRED], 2) for s in (1, -1)]
    sums += [linear(gap)[1] for test in tests for gap in gaps(test)]
    rows = [[sample.values[index] or 0 for index in columns] for sample in samples]
    for equality in nullspace.equalities(rows, nullspace.monomials(len(columns), 1)):
        factors = {numbers[monomial[0]]: c for monomial, c in equality.items() if monomial}
        if all(abs(factor) <= _LARGEST_COEFFICIENT for factor in factors.values()):
            sums.append(factors)
    forms = [combine(INTEGER, 0, factors.items()) for factors in sums if factors]
    return list(dict.fromkeys(signed for form in forms for signed in (form, neg(form))))


class Invariants:
    def __init__(
        self,
        system: System,
        states: Iterable[Region],
        tests: dict[int, list[Term]],
        landmarks: Sequence[int],
    ) -> None:
        """A bound is kept only near one of the `landmarks`."""
        self._system = system
        self._limits = sorted({s * n + d for n in landmarks for s in (1, -1) for d in (-1, 0, 1)})
        self._weakenings: Counter[tuple[int, Term]] = Counter()
        self._bounds: dict[int, dict[Term, int]] = {}
        """No entry for a location that has not been reached."""
        samples: dict[int, list[Region]] = {node: [] for node in system.table}
        for state in states:
            samples[state.location].append(state)
        self._forms: dict[int, tuple[Term, ...]] = {}
        for node, own in samples.items():
            own = own[:: len(own) // _MOST_SAMPLES + 1]
            forms = self._forms[node] = tuple(_forms(system.live[node], tests[node], own))
            if own:
                measure = compiled(system.live[node], forms)
                rows = [measure(*state.values) for state in own]
                self._admit(node, dict(zip(forms, map(max, zip(*rows, strict=True)), strict=True)))

    def _admit(self, node: int, values: dict[Term, int]) -> None:
        """Loosen a location's bounds until they allow these values."""
        is_first = node not in self._bounds
        bounds = self._bounds.setdefault(node, {})
        for form, value in values.items():
            if is_first or value > bounds.get(form, value):
                self._weakenings[node, form] += 1
                limit = next((limit for limit in self._limits if limit >= value), None)
                if limit is None or self._weakenings[node, form] > _MOST_WEAKENINGS:
                    bounds.pop(form, None)
                else:
                    bounds[form] = limit

    def _condition(self, node: int) -> Term:
        if node not in self._bounds:
            return FALSE
        bounds = self._bounds[node]
        parts = []
        for form, limit in bounds.items():
            singles = [combine(INTEGER, 0, [summand]) for summand in linear(form)[1].items()]
            is_implied = len(singles) > 1 and all(single in bounds for single in singles)
            if not is_implied or sum(bounds[single] for single in singles) > limit:
                parts.append(le(form, const(limit, INTEGER)))
        return and_(*parts)

    def inductive(self, effort: Effort) -> dict[int, Term]:
        """Raises `OutOfEffort`."""
        system = self._system
        starts = [Region(ENTRY, start) for start in system.starts]
        pending = dict.fromkeys(system.table)
        while pending:
            del pending[node := next(iter(pending))]
            known = [fixed(system, start) for start in starts] if node == ENTRY else [{}]
            for now in map(Substitution, known):
                for target, guard, updates in system.table[node]:
                    following = {r: now(updates.get(r, r)) for r in system.live.get(target, ())}
                    while target >= 0 and self._weaken(node, now(guard), target, following, effort):
                        pending[target] = None
        return {node: self._condition(node) for node in system.table if node != ENTRY}

    def _weaken(
        self, node: int, guard: Term, target: int, following: dict[Term, Term], effort: Effort
    ) -> bool:
        effort.check()
        then = Substitution(following)
        forms = list(self._bounds.get(target, self._forms[target]))
        before = [] if node == ENTRY else [self._condition(node)]
        broken = and_(*before, guard, not_(then(self._condition(target))))
        found = models(broken, effort, wanted=[then(form) for form in forms])
        if found is None:
            self._bounds[target] = {}
            return bool(forms)
        for model in found:
            self._admit(target, {form: model[then(form)] for form in forms})
        return bool(found)
