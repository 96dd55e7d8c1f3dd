"""Integer terms as expanded polynomials, over the subterms that are not sums or products.

A polynomial is read in a ring: the integers if `bits` is 0, otherwise the integers modulo 2**bits.
A signed term equals its polynomial wherever it is defined. A term that may wrap is expanded only
in a ring where wrapping makes no difference.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache, reduce

from gitverify.ir.integers import cast, combine, eq, linear, mul, product_span, span
from gitverify.ir.ranges import polynomial
from gitverify.ir.sorts import Sort, integer
from gitverify.ir.terms import Term, const

Monomial = tuple[int, ...]
"""The ids of its factors, the youngest first."""
Polynomial = Mapping[Monomial, int]
"""Each monomial's coefficient, which is never zero."""

ONE: Polynomial = {(): 1}
_MOST_PRODUCTS = 20_000
_ATOMS: dict[int, Term] = {}


class TooLarge(Exception):
    """A product has too many monomials to expand."""


def of_atom(term: Term) -> Polynomial:
    _ATOMS[term.id] = term
    return {(term.id,): 1}


def factors(monomial: Monomial) -> list[Term]:
    return [_ATOMS[number] for number in monomial]


def atoms(p: Polynomial) -> list[Term]:
    return factors(tuple(sorted({number for monomial in p for number in monomial})))


def degree(p: Polynomial) -> int:
    return max(map(len, p), default=0)


def total(scaled: Iterable[tuple[Polynomial, int]]) -> Polynomial:
    result: dict[Monomial, int] = {}
    for p, factor in scaled:
        for monomial, c in p.items():
            result[monomial] = result.get(monomial, 0) + factor * c
    return {monomial: c for monomial, c in result.items() if c}


def product(p: Polynomial, q: Polynomial) -> Polynomial:
    if len(p) * len(q) > _MOST_PRODUCTS:
        raise TooLarge
    return total(
        ({tuple(sorted(m + n, reverse=True)): d for n, d in q.items()}, c) for m, c in p.items()
    )


def _may_wrap(term: Term) -> bool:
    if term.op == "cast":
        low, high = term.args[0].low, term.args[0].high
    elif term.sort.signed:
        return False
    elif term.op == "sum":
        constant, scaled = linear(term)
        low, high = span(constant, scaled.items())
    else:
        low, high = product_span(term.args)
    return low < term.sort.low or high > term.sort.high


def wraps(term: Term) -> bool:
    """Whether this is a sum, product or cast whose value may not be the mathematical one."""
    return term.op in ("sum", "mul", "cast") and _may_wrap(term)


@cache
def expand(term: Term, bits: int) -> Polynomial:
    if term.op == "const":
        return total([(ONE, term.value)])
    if term.op not in ("sum", "mul", "cast") or (wraps(term) and not 0 < bits <= term.sort.bits):
        return of_atom(term)
    parts = [expand(arg, bits) for arg in term.args]
    if term.op == "sum":
        return total([(ONE, term.value[0]), *zip(parts, term.value[1], strict=True)])
    try:
        return reduce(product, parts)
    except TooLarge:
        return of_atom(term)


def difference(comparison: Term, bits: int) -> Polynomial:
    """The left side of an `eq` or `lt` less the right."""
    left, right = comparison.args
    return total([(expand(left, bits), 1), (expand(right, bits), -1)])


def in_sort(p: Polynomial, sort: Sort) -> Term:
    """The polynomial computed in one sort, which must either hold every part of it or wrap."""
    one = const(1, sort)
    products = [(reduce(mul, [cast(f, sort) for f in factors(m)], one), c) for m, c in p.items()]
    return combine(sort, 0, products)


def value(p: Polynomial, bits: int) -> Term:
    """A term that is always defined, and has the polynomial's value in its ring."""
    if bits:
        return in_sort(p, integer(bits, False))
    return polynomial((c, factors(monomial)) for monomial, c in p.items())


def vanishes(p: Polynomial, bits: int) -> Term:
    term = value(p, bits)
    return eq(term, const(0, term.sort))
