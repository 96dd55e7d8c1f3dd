"""Polynomial equalities that all rows of a table satisfy, by exact null space."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from math import gcd, prod

Exponents = tuple[int, ...]
"""A monomial, as the sorted indices of its factors."""


def monomials(columns: int, degree: int) -> list[Exponents]:
    return [m for d in range(degree + 1) for m in combinations_with_replacement(range(columns), d)]


def equalities(
    rows: Sequence[Sequence[int]], template: Sequence[Exponents]
) -> Iterator[dict[Exponents, int]]:
    """Each gives a monomial in terms of earlier ones. Multiples of such monomials are skipped."""
    basis: list[tuple[int, list[int], dict[Exponents, int]]] = []
    dependent: list[Exponents] = []
    for monomial in template:
        if any(all(monomial.count(i) >= found.count(i) for i in found) for found in dependent):
            continue
        column = [prod(row[index] for index in monomial) for row in rows]
        recipe = {monomial: 1}
        for pivot, other, other_recipe in basis:
            if mine := column[pivot]:
                theirs = other[pivot]
                column = [a * theirs - b * mine for a, b in zip(column, other, strict=True)]
                recipe = {
                    m: recipe.get(m, 0) * theirs - other_recipe.get(m, 0) * mine
                    for m in recipe | other_recipe
                }
                common = gcd(*column, *recipe.values())
                column = [value // common for value in column]
                recipe = {m: c // common for m, c in recipe.items() if c}
        if any(column):
            basis.append((next(i for i, value in enumerate(column) if value), column, recipe))
        else:
            dependent.append(monomial)
            yield recipe
