"""Prove that a polynomial is zero, given that some others are.

Only sums and multiples of what is given are ever formed, so giving up early loses no soundness.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from functools import reduce
from itertools import combinations
from math import gcd

from gitverify.effort import Effort
from gitverify.ir.polynomials import Monomial, Polynomial, degree, product, total
from gitverify.ir.sorts import integer

_MOST_RELATIONS = 24
_MOST_STEPS = 2000


def _rank(monomial: Monomial) -> tuple[int, Monomial]:
    return len(monomial), monomial


def _leading(p: Polynomial) -> Monomial:
    return max(p, key=_rank)


def _quotient(monomial: Monomial, divisor: Monomial) -> Monomial | None:
    rest = list(monomial)
    for factor in divisor:
        if factor not in rest:
            return None
        rest.remove(factor)
    return tuple(rest)


def _substituted(p: Polynomial, definitions: Mapping[int, Polynomial]) -> Polynomial:
    def monomial_value(monomial: Monomial) -> Polynomial:
        kept: Polynomial = {tuple(atom for atom in monomial if atom not in definitions): 1}
        return reduce(product, [definitions[a] for a in monomial if a in definitions], kept)

    return total((monomial_value(monomial), c) for monomial, c in p.items())


class Equations:
    """Polynomials known to be zero, in the integers or modulo 2**bits."""

    def __init__(self, bits: int, effort: Effort) -> None:
        self._bits = bits
        self._effort = effort
        self._definitions: dict[int, Polynomial] = {}
        self._relations: list[Polynomial] = []

    def normal(self, p: Polynomial) -> Polynomial:
        """An equal polynomial, without the atoms that some equation defines."""
        return _substituted(p, self._definitions)

    def _primitive(self, p: Polynomial) -> Polynomial:
        """A smaller polynomial that is zero exactly when this one is."""
        if self._bits:
            smallest = integer(self._bits, True).wrap
            return {m: small for m, c in p.items() if (small := smallest(c))}
        common = gcd(*p.values())
        return {m: c // common for m, c in p.items()} if common > 1 else p

    def assume(self, p: Polynomial) -> None:
        pending = [p]
        while pending:
            p = self._primitive(self.normal(pending.pop()))
            uses = Counter(atom for monomial in p for atom in monomial)
            lone = [m for m, c in p.items() if len(m) == 1 and abs(c) == 1 and uses[m[0]] == 1]
            if lone:
                solved = max(lone)
                new = {solved[0]: {m: -c * p[solved] for m, c in p.items() if m != solved}}
                old = {atom: _substituted(q, new) for atom, q in self._definitions.items()}
                self._definitions = old | new
                pending, self._relations = [*pending, *self._relations], []
            elif p:
                self._relations.append(p)

    def divides(self, divisor: Polynomial, p: Polynomial) -> bool:
        """Whether `p` is `divisor` times a polynomial with integer coefficients."""
        divisor, p = self.normal(divisor), self.normal(p)
        while p and divisor:
            top, lead = _leading(p), _leading(divisor)
            rest = _quotient(top, lead)
            if rest is None or p[top] % divisor[lead]:
                break
            p = total([(p, 1), (product({rest: 1}, divisor), -p[top] // divisor[lead])])
        return not p

    def implies(self, p: Polynomial) -> bool:
        """Buchberger's algorithm, cut off just above the degree of `p`."""
        p = self._primitive(self.normal(p))
        basis: list[tuple[Monomial, Polynomial]] = []
        pending = sorted(self._relations, key=degree)
        limit, paired = degree(p) + 1, 0
        while p and pending and len(basis) < _MOST_RELATIONS:
            for relation in pending:
                if len(basis) < _MOST_RELATIONS and (rest := self._remainder(relation, basis)):
                    basis.append((_leading(rest), rest))
            p = self._remainder(p, basis)
            pending = [
                self._cancelled(f, g, multiple)
                for (_, (a, f)), (index, (b, g)) in combinations(enumerate(basis), 2)
                if p and index >= paired
                for multiple in [tuple(sorted((Counter(a) | Counter(b)).elements(), reverse=True))]
                if len(multiple) <= min(limit, len(a) + len(b) - 1)
            ]
            paired = len(basis)
        return not p

    def _cancelled(self, f: Polynomial, g: Polynomial, multiple: Monomial) -> Polynomial:
        a, b = _leading(f), _leading(g)
        common = gcd(f[a], g[b])
        return total(
            (product({_quotient(multiple, lead) or (): 1}, p), factor // common)
            for p, lead, factor in ((f, a, g[b]), (g, b, -f[a]))
        )

    def _remainder(self, p: Polynomial, basis: list[tuple[Monomial, Polynomial]]) -> Polynomial:
        """A polynomial that is zero exactly when `p` is, with as low a leading term as can be."""
        p = self._primitive(p)
        for _ in range(_MOST_STEPS):
            self._effort.check()
            top = _leading(p) if p else None
            for lead, relation in basis if top is not None else ():
                assert top is not None
                rest, common = _quotient(top, lead), gcd(p[top], relation[lead])
                scale = relation[lead] // common
                # An even multiple of `p` can be zero modulo 2**bits while `p` is not.
                if rest is not None and (scale % 2 or not self._bits):
                    multiple = product({rest: 1}, relation)
                    p = self._primitive(total([(p, scale), (multiple, -p[top] // common)]))
                    break
            else:
                break
        return p
