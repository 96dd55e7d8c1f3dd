"""Divide each location's states into regions, by constants and predicates, as they are reached."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from gitverify.analysis.reachability import components
from gitverify.effort import Effort
from gitverify.engines.temporal.comparisons import skolem_terms, tests_in
from gitverify.ir.rewrite import Substitution
from gitverify.ir.terms import FALSE, TRUE, Term, and_, conjuncts, not_
from gitverify.kernel.temporal import Move, Region, constant, fixed, has_value
from gitverify.semantics.symbolic.system import CUT, System, Transition
from gitverify.smt.models import Model, models

_MOST_VALUATIONS = 24
_QUERY_EFFORT = 0.3


class _Arrival(NamedTuple):
    transition: int
    region: Region
    model: Model | None
    """Of a state and inputs that lead there."""
    reasons: Sequence[Term]
    """The conditions whose values in the model make it so."""


_Ways = tuple[tuple[int, Region], ...]


def _ways(arrivals: Iterable[_Arrival]) -> _Ways:
    return tuple((arrival.transition, arrival.region) for arrival in arrivals)


def _counters(system: System) -> dict[tuple[int, int], set[Term]]:
    """For two locations on a cycle, the registers that could take ever new values around it."""
    table = system.table
    found: dict[tuple[int, int], set[Term]] = {}
    for part in components(table, lambda n: [each.target for each in table[n] if each.target >= 0]):
        inner = [(node, each) for node in part for each in table[node] if each.target in part]
        changed = {
            r for _, each in inner for r, value in each.updates.items() if value.op != "const"
        }
        found |= {(node, each.target): changed.intersection(each.updates) for node, each in inner}
    return found


class Abstraction:
    def __init__(
        self,
        system: System,
        predicates: Mapping[int, Sequence[Term]],
        invariants: Mapping[int, Term],
        multiplies: bool,
        effort: Effort,
    ) -> None:
        self._system, self._predicates, self._invariants = system, predicates, invariants
        self._multiplies, self._effort = multiplies, effort
        self._counters = _counters(system)
        self._valuations: dict[int, set[tuple[int | None, ...]]] = {n: set() for n in system.table}
        self._moves: dict[Region, list[Move]] = {}
        self._models = lru_cache(None)(self._ask)
        self.arrivals: dict[Region, list[_Arrival]] = {}
        self.faults: set[int] = set()
        """Those that some region could not be kept from."""

    def _ask(
        self, formula: Term, distinct: tuple[Term, ...] = (), wanted: tuple[Term, ...] = ()
    ) -> list[Model] | None:
        self._effort.check()
        limit = self._effort.within(_QUERY_EFFORT)
        found = models(formula, limit, distinct, wanted, self._multiplies)
        if found is None and self._multiplies:
            return models(formula, self._effort.within(_QUERY_EFFORT), distinct, wanted)
        return found

    def is_within(self, region: Region, condition: Term) -> bool:
        condition = Substitution(fixed(self._system, region))(condition)
        if condition.op == "const":
            return condition is TRUE
        return self._models(and_(region.condition, not_(condition))) == []

    def cover(self, region: Region) -> tuple[Region, ...] | None:
        """Regions that hold every successor; None if a fault may follow."""
        found = dict.fromkeys(arrival.region for arrival in self._open_arrivals(region))
        if faults := [each.location for each in found if each.location < CUT]:
            self.faults.update(faults)
            return None
        return tuple(each for each in found if each.location != CUT)

    def moves(self, region: Region) -> list[Move]:
        """For each way to each successor, a choice of inputs that aims at it; the surest first."""
        if region not in self._moves:
            found: dict[_Ways, Move] = {}
            for choices, ways in sorted(self._aims(region), key=lambda aim: len(aim[1])):
                if all(successor.location >= 0 for _, successor in ways):
                    successors = tuple(dict.fromkeys(successor for _, successor in ways))
                    found.setdefault(ways, Move(choices, successors))
            self._moves[region] = list(found.values())
        return self._moves[region]

    def _aims(self, region: Region) -> Iterator[tuple[tuple[Term, ...], _Ways]]:
        inputs = self._system.inputs[region.location]
        if not inputs:
            yield (), _ways(self._open_arrivals(region))
            return
        for _, aim, model, reasons in self._open_arrivals(region):
            if aim.location >= 0 and model:
                plain = tuple(constant(model[drawn], drawn) for drawn in inputs)
                yield plain, (ways := _ways(self._arrive(region, plain)))
                if len(ways) > 1:
                    point = {term: value for term, value in model.items() if term.op == "var"}
                    choices = skolem_terms(inputs, tests_in(reasons), point)
                    if choices != plain and all(map(has_value, choices)):
                        yield choices, _ways(self._arrive(region, choices))

    def _open_arrivals(self, region: Region) -> list[_Arrival]:
        if region not in self.arrivals:
            self.arrivals[region] = list(self._arrive(region, ()))
        return self.arrivals[region]

    def _arrive(self, region: Region, choices: tuple[Term, ...]) -> Iterator[_Arrival]:
        system, node = self._system, region.location
        values = fixed(system, region)
        now = Substitution(values | dict(zip(system.inputs[node], choices, strict=False)))
        wanted = () if choices else system.inputs[node]
        wanted += tuple(r for r in system.live[node] if wanted and r not in values)
        for index, (target, guard, updates) in enumerate(system.table[node]):
            if and_(region.condition, now(guard)) is not FALSE:
                following = {r: now(updates.get(r, r)) for r in system.live.get(target, ())}
                step = Transition(target, now(guard), following)
                yield from self._cells(region, index, step, wanted)

    def _cells(
        self, region: Region, index: int, step: Transition, wanted: tuple[Term, ...]
    ) -> Iterator[_Arrival]:
        bare = Region(step.target, self._kept_values(region, step))
        there = Substitution(fixed(self._system, bare) if step.target >= 0 else {})
        then = Substitution(step.updates)
        known = {TRUE, *conjuncts(region.condition)}
        settled = [there(self._invariants.get(step.target, TRUE))]
        doubtful: dict[Term, Term] = {}
        for predicate in map(there, self._predicates.get(step.target, ())):
            before = then(predicate)
            if before in known or not_(before) in known:
                settled.append(predicate if before in known else not_(predicate))
            else:
                doubtful[predicate] = before
        reasons = (step.guard, *doubtful.values())
        found: list[Model] | None = [{}]
        if doubtful or wanted or not known.issuperset(conjuncts(step.guard)):
            found = self._models(and_(region.condition, step.guard), reasons[1:], wanted)
        if found is None:
            yield _Arrival(index, bare._replace(condition=and_(*settled)), None, reasons)
        for model in found or ():
            literals = [p if model[before] else not_(p) for p, before in doubtful.items()]
            yield _Arrival(
                index, bare._replace(condition=and_(*settled, *literals)), model, reasons
            )

    def _kept_values(self, region: Region, step: Transition) -> tuple[int | None, ...]:
        counters = self._counters.get((region.location, step.target), ())
        values = tuple(
            value.value if value.op == "const" and register not in counters else None
            for register, value in step.updates.items()
        )
        seen = self._valuations.get(step.target, set())
        if values not in seen and len(seen) >= _MOST_VALUATIONS:
            return (None,) * len(values)
        seen.add(values)
        return values
