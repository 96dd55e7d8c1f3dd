"""Choose the predicates that divide each location, and add to them where a proof fell short."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from gitverify.analysis.liveness import registers_in
from gitverify.engines.temporal.comparisons import exact, gaps, negative, tests_in
from gitverify.ir.ctl import Formula, subformulas
from gitverify.ir.integers import linear, neg, sub
from gitverify.ir.rewrite import Substitution
from gitverify.ir.terms import Term, conjuncts, not_, subterms
from gitverify.kernel.temporal import Move, Region
from gitverify.semantics.symbolic.system import CUT, System

_MOST_NEW = 4


class Predicates:
    def __init__(self, system: System, formula: Formula) -> None:
        self._system = system
        self.at: dict[int, list[Term]] = {node: [] for node in system.table}
        atoms = [system.truth(part, CUT) for part in subformulas(formula) if part.text]
        self._shared = tests_in([*atoms, *self._branches()])
        self._add_everywhere(self._shared)
        terms = [term for node in system.table for term in system.terms(node)]
        numbers = [t for t in subterms([*atoms, *terms]) if t.op in ("const", "sum")]
        self.landmarks = sorted({0, *[int(linear(number)[0]) for number in numbers]})
        """The constants that the program and the formula mention."""

    def _branches(self) -> Iterator[Term]:
        """The guards, with an input replaced by the register that receives it."""
        system = self._system
        for own in system.table.values():
            for target, guard, updates in own:
                received = {value: r for r, value in updates.items() if value in system.sources}
                if target >= CUT:
                    yield Substitution(received)(guard)

    def _add(self, node: int, tests: Iterable[Term], most: int | None = None) -> bool:
        live, own = frozenset(self._system.live[node]), self.at[node]
        fresh = [t for t in dict.fromkeys(tests) if t not in own and registers_in(t) <= live]
        own += fresh[:most]
        return bool(fresh)

    def _add_everywhere(self, tests: list[Term]) -> None:
        for node in self.at:
            self._add(node, tests)

    def add_trends(self) -> None:
        """Whether a step takes a tested number up or down, which often decides if a loop ends."""
        changes = [
            sub(exact(Substitution(each.updates)(gap)), gap)
            for test in self._shared
            for gap in gaps(test)
            for own in self._system.table.values()
            for each in own
            if any(r in registers_in(each.updates.get(r, test)) for r in registers_in(test))
        ]
        self._add_everywhere(tests_in(negative(n) for c in changes for n in (c, neg(c))))

    def refine(self, misses: Iterable[tuple[Region, Move]]) -> bool:
        """Split regions by what decides which successor a step takes. False if nothing is new."""
        wanted: dict[int, list[Term]] = {}
        for region, move in dict.fromkeys(misses):
            wanted.setdefault(region.location, []).extend(self._deciding(region.location, move))
        return sum(self._add(node, tests, _MOST_NEW) for node, tests in wanted.items()) > 0

    def _deciding(self, node: int, move: Move) -> list[Term]:
        system = self._system
        now = Substitution(dict(zip(system.inputs[node], move.choices, strict=False)))
        conditions = []
        for target, guard, updates in system.table[node]:
            there = [each.condition for each in move.successors if each.location == target]
            literals = dict.fromkeys(part for each in there for part in conjuncts(each))
            differing = [literal for literal in literals if not_(literal) in literals]
            conditions += [guard, *map(Substitution(updates), differing)]
        return tests_in(map(now, conditions))
