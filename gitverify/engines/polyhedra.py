"""Cover a guarded update by convex pieces, in each of which it is linear."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gitverify.effort import Effort
from gitverify.ir.integers import cast, combine, le, linear
from gitverify.ir.sorts import BOOL, INTEGER
from gitverify.ir.terms import Term, and_, const, not_, subterms
from gitverify.smt.models import Model, models

_MOST_PIECES = 24


class Piece(NamedTuple):
    """Its terms are sums of mathematical integers, and what is not linear is an atom in them."""

    rows: tuple[Term, ...]
    """Each is at least zero."""
    values: tuple[Term, ...]


def pieces(guard: Term, values: Sequence[Term], effort: Effort) -> list[Piece] | None:
    """None if there are too many, or the solver gives up."""
    parts = [t for t in subterms((guard, *values)) if t.sort.kind in ("int", "bool")]
    wanted = [part for part in parts if part.op not in ("const", "not")]
    found: list[Piece] = []
    left = guard
    while answer := models(left, effort, wanted=wanted):
        if len(found) == _MOST_PIECES:
            return None
        around = _Neighbourhood(answer[0])
        around.keep(guard)
        numbers = tuple(map(around.number, values))
        found.append(Piece(tuple(row for row in around.rows if row.op != "const"), numbers))
        if not around.cases:
            return found
        left = and_(left, not_(and_(*around.cases)))
    return None if answer is None else found


def _sum(constant: float, *scaled: tuple[Term, int]) -> Term:
    return combine(INTEGER, int(constant), scaled)


class _Neighbourhood:
    """The states that decide every case as one model does."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._numbers: dict[Term, Term] = {}
        self.rows: dict[Term, None] = {}
        self.cases: list[Term] = []

    def _value(self, term: Term) -> int:
        if term.op == "not":
            return not self._value(term.args[0])
        return int(term.value) if term.op == "const" else self._model[term]

    def _case(self, condition: Term) -> bool:
        holds = bool(self._value(condition))
        self.cases.append(condition if holds else not_(condition))
        self.keep(condition)
        return holds

    def _between(self, low: float, number: Term, high: float, is_case: bool = False) -> None:
        for limit, sign in ((low, 1), (high, -1)):
            if abs(limit) != float("inf"):
                row = _sum(-sign * limit, (number, sign))
                self.rows[row] = None
                self.cases += [le(const(0, INTEGER), row)] * is_case

    def keep(self, condition: Term) -> None:
        """Add the rows under which a condition keeps its value."""
        args, holds = condition.args, self._value(condition)
        if condition.op == "not" or (condition.op == "and" and holds):
            for part in args:
                self.keep(part)
        elif condition.op == "and":
            self._case(next(part for part in args if not self._value(part)))
        elif condition.op == "ite":
            self.keep(args[1] if self._case(args[0]) else args[2])
        elif condition.op in ("lt", "eq") and args[0].sort.kind == "int":
            gap = _sum(0, (self.number(args[1]), 1), (self.number(args[0]), -1))
            if condition.op == "eq" and holds:
                self._between(0, gap, 0)
            elif self._value(args[0]) < self._value(args[1]):
                self._between(1, gap, INTEGER.high, condition.op == "eq")
            else:
                self._between(INTEGER.low, gap, -(condition.op == "eq"), condition.op == "eq")

    def number(self, term: Term) -> Term:
        if term not in self._numbers:
            self._numbers[term] = self._linear(term) or self._atom(term)
        return self._numbers[term]

    def _atom(self, term: Term) -> Term:
        number = cast(term, INTEGER)
        self._between(term.low, number, term.high)
        return number

    def _linear(self, term: Term) -> Term | None:
        args = term.args
        if term.op == "ite":
            return self.number(args[1] if self._case(args[0]) else args[2])
        if term.op == "sum" or (term.op == "cast" and args[0].sort.kind == "int"):
            constant, atoms = linear(term) if term.op == "sum" else (0, {args[0]: 1})
            wrapped = self._value(term) - constant
            wrapped -= sum(factor * self._value(atom) for atom, factor in atoms.items())
            if abs(wrapped) > 1 << term.sort.bits:
                return None
            number = _sum(constant + wrapped, *[(self.number(a), c) for a, c in atoms.items()])
            if not term.sort.signed or term.op == "cast":
                self._between(term.sort.low, number, term.sort.high, is_case=True)
            return number
        if term.op in ("div", "shr") and args[1].op == "const" and args[1].value > 0:
            divisor = args[1].value if term.op == "div" else 1 << (args[1].value & 255)
            whole, quotient = self.number(args[0]), self._atom(term)
            rest = _sum(0, (whole, 1), (quotient, -divisor))
            is_negative = self._value(args[0]) < 0
            sign = (INTEGER.low, -1) if is_negative else (0, INTEGER.high)
            self._between(sign[0], whole, sign[1], is_case=True)
            lowest = 1 - divisor if is_negative and term.op == "div" else 0
            self._between(lowest, rest, lowest + divisor - 1)
            return quotient
        return cast(term, INTEGER) if term.op == "const" or term.sort is BOOL else None
