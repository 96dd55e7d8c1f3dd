"""Satisfy a formula over floats by trying values: special ones, then roots found by bisection.

This is exact, libm included, and far quicker than a solver's circuits. It may miss a solution.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Iterator
from itertools import pairwise
from random import Random
from types import SimpleNamespace

from gitverify.ir.concrete import operator
from gitverify.ir.sorts import F64
from gitverify.ir.terms import Term, conjuncts, subterms
from gitverify.semantics.concrete.translate import compiled

_MAGNITUDES = 0.0, 1.0, 0.5, 2.0, 3.0, 0.1, 10.0, 1e-3, 1e3, 1e-9, 1e9, 1e-38, 1e38, 2e-323, 1e308
_SPECIAL = (*[sign * size for size in (*_MAGNITUDES, math.inf) for sign in (1, -1)], math.nan)
_ROUNDS = 6
_ROUNDING_SAMPLES = 100
_MOST_UNKNOWNS = 8
_MOST_COMPARISONS = 3

Point = list[int | float]


def descend(
    formula: Term, start: dict[Term, int | float], random: Random
) -> dict[Term, int | float] | None:
    """Changes one unknown at a time, each time to satisfy more of the conjuncts, or other ones."""
    unknowns, point = tuple(start), list(start.values())
    parts = conjuncts(formula)
    comparisons = [_comparisons(part) for part in parts]
    sides = [side for found in comparisons for pair in found for side in pair]
    run = compiled((*parts, *sides), unknowns, False)
    machine = SimpleNamespace(saw_null=lambda: True, moderate=lambda number: number)
    places = {side: len(parts) + index for index, side in enumerate(sides)}

    def failing(values: Point) -> frozenset[int]:
        return frozenset(
            n for n, holds in enumerate(run(machine, *values)[: len(parts)]) if not holds
        )

    def moves(wrong: frozenset[int]) -> Iterator[Point]:
        pairs = [pair for n in sorted(wrong) for pair in comparisons[n]][:_MOST_COMPARISONS]
        for index, unknown in enumerate(unknowns[:_MOST_UNKNOWNS]):
            if unknown.sort.kind != "float":
                continue
            rounded = operator("convert", unknown.sort, None, F64)

            def at(value: float, index: int = index, fit: Callable[..., float] = rounded) -> Point:
                return [*point[:index], fit(value), *point[index + 1 :]]

            yield from map(at, _SPECIAL)
            for a, b in pairs:

                def gap(value: float, a: int = places[a], b: int = places[b]) -> float:
                    values = run(machine, *at(value))
                    return float(values[a] - values[b])

                yield from map(at, _roots(gap, point[index]))
            # Rounding shows only with full mantissas, and then on few inputs.
            harmless = [x for x in _SPECIAL if 0.01 < abs(x) < 100 and failing(at(x)) == wrong]
            for near in random.choices(harmless, k=_ROUNDING_SAMPLES) if harmless else ():
                yield at(near * random.uniform(0.5, 2))

    wrong = failing(point)
    visited = {wrong}
    for _ in range(_ROUNDS):
        best: tuple[frozenset[int], Point] | None = None
        for moved in moves(wrong):
            left = failing(moved)
            if not left:
                return dict(zip(unknowns, moved, strict=True))
            is_progress = left not in visited and not wrong <= left
            if is_progress and (best is None or len(left) < len(best[0])):
                best = left, moved
        if best is None:
            break
        wrong, point = best
        visited.add(wrong)
    return None


def _comparisons(formula: Term) -> list[tuple[Term, ...]]:
    return [
        term.args
        for term in subterms((formula,))
        if term.op in ("flt", "fle", "feq", "lt", "eq")
        and term.args[0].sort.kind in ("float", "int")
    ][::-1][:_MOST_COMPARISONS]


def _rank(value: float) -> int:
    """Neighbouring floats have neighbouring ranks."""
    bits: int = struct.unpack("<q", struct.pack("<d", abs(value)))[0]
    return -bits if value < 0 else bits


def _ranked(rank: int) -> float:
    return math.copysign(struct.unpack("<d", struct.pack("<q", abs(rank)))[0], rank)


def _roots(gap: Callable[[float], float], near: float) -> Iterator[float]:
    """The floats on both sides of the two changes of sign that are nearest to `near`."""
    near = near if math.isfinite(near) else 0.0
    samples = [(x, gap(x)) for x in sorted({near, *filter(math.isfinite, _SPECIAL)})]
    brackets = [(x, y, a < 0) for (x, a), (y, b) in pairwise(samples) if a < 0 <= b or b < 0 <= a]
    brackets.sort(key=lambda bracket: min(abs(bracket[0] - near), abs(bracket[1] - near)))
    for start, end, rises in brackets[:2]:
        low, high = _rank(start), _rank(end)
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if (gap(_ranked(middle)) < 0) == rises else (low, middle)
        yield from (start + (end - start) / 2, *map(_ranked, (high, low, high + 1, low - 1)))
