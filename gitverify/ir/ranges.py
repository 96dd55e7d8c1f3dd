"""Exact arithmetic on machine integers, for formulas that no check in a program vouches for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce

from gitverify.ir.integers import cast, combine, eq, le, linear, lt, mul, product_span, span
from gitverify.ir.sorts import INTEGER, Sort, integer
from gitverify.ir.terms import TRUE, Term, and_, const

Monomial = tuple[int, Sequence[Term]]
"""A coefficient and its factors."""


def _sort_for(monomials: Sequence[Monomial]) -> Sort:
    if any(factor.sort is INTEGER for _, factors in monomials for factor in factors):
        return INTEGER
    # Sorts' ranges, not the terms' own bounds, so that the width survives substitution.
    largest = sum(abs(c) << sum(factor.sort.bits for factor in factors) for c, factors in monomials)
    return integer(-(-(largest.bit_length() + 1) // 8) * 8, True)


def polynomial(monomials: Iterable[Monomial], wrapping: Sort | None = None) -> Term:
    """A polynomial's value: in a `wrapping` sort, or exactly, in one that is wide enough."""
    listed = list(monomials)
    wide = wrapping or _sort_for(listed)
    one = const(1, wide)
    products = [(reduce(mul, [cast(f, wide) for f in factors], one), c) for c, factors in listed]
    return combine(wide, 0, products)


def is_zero(monomials: Iterable[Monomial]) -> Term:
    value = polynomial(monomials)
    return eq(value, const(0, value.sort))


def at_most(a: Term, b: Term, slack: int = 0) -> Term:
    """`a <= b + slack` as mathematics, whatever their sorts."""
    if a.sort is b.sort and slack in (0, -1):
        return lt(a, b) if slack else le(a, b)
    gap = polynomial([(1, [b]), (-1, [a]), (slack, [])])
    return le(const(0, gap.sort), gap)


def is_defined(term: Term) -> Term:
    """A condition under which an operator has a value, given that its operands do."""
    sort = term.sort
    if term.op in ("div", "rem"):
        return lt(const(0, sort), term.args[1])
    if term.op in ("shl", "shr") and sort.bits:
        return and_(le(const(0, sort), term.args[1]), lt(term.args[1], const(sort.bits, sort)))
    if term.op not in ("sum", "mul") or not sort.signed:
        return TRUE
    constant, atoms = linear(term)
    low, high = span(constant, atoms.items()) if term.op == "sum" else product_span(term.args)
    if sort.low <= low and high <= sort.high:
        return TRUE
    summands: list[Monomial] = [(constant, []), *[(c, [atom]) for atom, c in atoms.items()]]
    exact = polynomial(summands if term.op == "sum" else [(1, term.args)])
    least, most = (const(int(limit), exact.sort) for limit in (sort.low, sort.high))
    return and_(le(least, exact), le(exact, most))
