"""Change a few answers of a traced input so that one more condition holds."""

from __future__ import annotations

from collections.abc import Iterator, KeysView, Sequence
from functools import cache
from random import Random

from gitverify.effort import Effort
from gitverify.engines.fuzz.descent import descend
from gitverify.ir.ctype import Pointer
from gitverify.ir.integers import eq, le
from gitverify.ir.rewrite import Substitution
from gitverify.ir.sorts import BOOL
from gitverify.ir.terms import FALSE, TRUE, Term, and_, const, or_, variables
from gitverify.semantics.concrete.case import Case, Key, Ref, Value
from gitverify.semantics.concrete.tracing import Decision, key_of, literal
from gitverify.smt.solver import Care, solve

_QUERY_EFFORT = 0.15
_MOST_CONDITIONS = 80
_SMALL = 16, 1 << 12
_QUERY_COST = 1000
_DESCENT_COST = 1500

Values = dict[Term, int | float]


@cache
def _unknowns(term: Term) -> KeysView[Term]:
    """A set in a fixed order."""
    return dict.fromkeys(variables(term)).keys()


class Flipper:
    def __init__(self) -> None:
        self._random = Random(0)
        self.steps_spent = 0
        """In the interpreter's steps."""

    def flip(self, case: Case, goal: Term, kept: Sequence[Decision], effort: Effort) -> Case | None:
        """An input that satisfies `goal`, and as far as it can the `kept` decisions."""
        for free, conditions in _slices(goal, kept):
            found = self._solve(case, goal, free, conditions, effort)
            if found is not None:
                return _changed(case, found)
        return None

    def _solve(
        self, case: Case, goal: Term, free: set[Term], conditions: list[Term], effort: Effort
    ) -> Values | None:
        current = {
            unknown: _value(case, unknown) for c in (goal, *conditions) for unknown in _unknowns(c)
        }
        fix = Substitution({u: literal(v, u.sort) for u, v in current.items() if u not in free})
        wanted = sorted(free & current.keys(), key=lambda unknown: unknown.id)
        formula = and_(goal, *map(fix, conditions), *[_domain(case, u) for u in wanted])
        self.steps_spent += 10 * len(conditions)
        if formula is FALSE or effort.is_spent:
            return None
        if formula.op == "var" or (formula.op == "not" and formula.args[0].op == "var"):
            return dict.fromkeys(_unknowns(formula), formula.op == "var")
        if any(unknown.sort.kind == "float" for unknown in wanted):
            self.steps_spent += _DESCENT_COST
            return descend(formula, {unknown: current[unknown] for unknown in wanted}, self._random)
        found = self._ask(formula, wanted, effort)
        # A solver likes huge numbers, which make objects too large and loops too long to run.
        for most in _SMALL if found else ():
            limits = {u: max(most, abs(int(current[u]))) for u in wanted if u.sort.bits > 8}
            if not found or all(abs(found.get(u, 0)) <= limit for u, limit in limits.items()):
                break
            bounds = [_within(unknown, limit) for unknown, limit in limits.items()]
            if small := self._ask(and_(formula, *bounds), wanted, effort):
                return small
        return found

    def _ask(self, formula: Term, wanted: list[Term], effort: Effort) -> Values | None:
        answer = solve(formula, effort.within(_QUERY_EFFORT), Care.INTEGERS, wanted)
        self.steps_spent += _QUERY_COST * (30 if answer.status == "unknown" else 1)
        return answer.values if answer.status == "sat" else None


def _slices(goal: Term, kept: Sequence[Decision]) -> Iterator[tuple[set[Term], list[Term]]]:
    """Which answers may change, and under which conditions: few at first, then more freely."""

    def about(free: set[Term], decisions: Sequence[Decision]) -> list[Term]:
        found = [d.holds for d in decisions if not free.isdisjoint(_unknowns(d.holds))]
        return found[-_MOST_CONDITIONS:]

    own = set(_unknowns(goal))
    near = about(own, kept)
    yield own, near
    unpinned = [decision for decision in kept if decision.kind != "pin"]
    wider = own.union(*map(_unknowns, near))
    if wider != own or len(about(own, unpinned)) < len(near):
        yield wider, about(wider, unpinned)


def _value(case: Case, unknown: Term) -> int | float:
    value = case.answers[key_of(unknown)].value
    return bool(value) if unknown.sort is BOOL or isinstance(value, Ref) else value


def _within(unknown: Term, limit: int) -> Term:
    sort = unknown.sort
    low, high = int(max(-limit, sort.low)), int(min(limit, sort.high))
    return and_(le(const(low, sort), unknown), le(unknown, const(high, sort)))


def _domain(case: Case, unknown: Term) -> Term:
    ctype = case.answers[key_of(unknown)].type
    if isinstance(ctype, Pointer):
        return TRUE
    allowed = (0, 1) if ctype.name == "_Bool" else [number for _, number in ctype.enumerators]
    return or_(*[eq(unknown, const(n, unknown.sort)) for n in allowed]) if allowed else TRUE


def _changed(case: Case, found: Values) -> Case:
    changes: dict[Key, Value] = {}
    unused = case.unused_object()
    for unknown, value in found.items():
        if unknown.sort is not BOOL:
            changes[key_of(unknown)] = value
        elif value != _value(case, unknown):
            changes[key_of(unknown)] = Ref(unused + len(changes)) if value else 0
    return case.changing(changes)
