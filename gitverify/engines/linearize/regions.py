"""Learn a small union of convex regions that holds some points and none of some others."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from functools import reduce
from itertools import accumulate, combinations
from operator import or_

Point = tuple[int, ...]
Direction = tuple[tuple[int, int], ...]
"""A linear form: some coordinates, each with its coefficient."""
Region = dict[Direction, int]
"""The points at which each direction is at most its bound."""

_MOST_REGIONS = 4
_MOST_BOUNDS = 9
_FEW_COORDINATES = 3


def opposite(direction: Direction) -> Direction:
    return tuple([(index, -c) for index, c in direction])


def directions(coordinates: Sequence[int], further: Sequence[Direction]) -> list[Direction]:
    """Octagons, and for a few coordinates steeper slopes too. The simplest come first."""

    def forms() -> Iterator[Direction]:
        yield from (((index, 1),) for index in coordinates)
        slopes = [(1, 1)] + [(1, 2), (2, 1)] * (len(coordinates) <= _FEW_COORDINATES)
        for a, b in slopes:
            for i, j in combinations(coordinates, 2):
                yield from (((i, a), (j, -b)), ((i, a), (j, b)))
        yield from further

    return list(dict.fromkeys(d for form in forms() for d in (form, opposite(form))))


def _heights(point: Point, along: Sequence[Direction]) -> list[int]:
    return [sum([c * point[index] for index, c in direction]) for direction in along]


class _Outsiders:
    """Which of the points to be left out a bound excludes, as a set of bits."""

    def __init__(self, points: Collection[Point], along: Sequence[Direction]) -> None:
        self.all = (1 << len(points)) - 1
        table = [_heights(point, along) for point in points]
        self._heights, self._above = [], []
        for index in range(len(along)):
            ranked = sorted((heights[index], 1 << bit) for bit, heights in enumerate(table))
            self._heights.append([height for height, _ in ranked])
            self._above.append([*accumulate((b for _, b in ranked[::-1]), or_, initial=0)][::-1])

    def beyond(self, hull: Sequence[int]) -> list[int]:
        return [
            above[bisect_right(heights, bound)]
            for bound, heights, above in zip(hull, self._heights, self._above, strict=True)
        ]

    def excluded_by(self, hull: Sequence[int]) -> bool:
        return reduce(or_, self.beyond(hull), 0) == self.all

    def core(self, hull: Sequence[int]) -> list[int]:
        """A minimal choice of a hull's bounds that still excludes every point."""
        beyond, left, chosen = self.beyond(hull), self.all, []
        while left:
            chosen.append(max(range(len(hull)), key=lambda i: (beyond[i] & left).bit_count()))
            left &= ~beyond[chosen[-1]]
        for index in list(chosen):
            if reduce(or_, [beyond[other] for other in chosen if other != index], 0) == self.all:
                chosen.remove(index)
        return chosen


def separate(
    inside: Collection[Point], outside: Collection[Point], along: Sequence[Direction]
) -> list[Region] | None:
    """None if that takes too many regions or bounds.

    A region expands to the convex hull of further points while it can, and is then cut down to the
    bounds that matter. A point that it cannot take in starts another.
    """
    outsiders = _Outsiders(outside, along)
    left = sorted(_heights(point, along) for point in inside)
    regions: list[Region] = []
    while left:
        seed = hull = left[0]
        if len(regions) == _MOST_REGIONS or not outsiders.excluded_by(seed):
            return None
        whole = [max(heights) for heights in zip(*left, strict=True)]
        if outsiders.excluded_by(whole):
            hull = whole
        for point in sorted(left, key=lambda p: sum(map(abs, map(int.__sub__, p, seed)))):
            wider = list(map(max, hull, point))
            if wider != hull and outsiders.excluded_by(wider):
                hull = wider
        core = outsiders.core(hull)
        regions.append({along[index]: hull[index] for index in core})
        if sum(map(len, regions)) > _MOST_BOUNDS:
            return None
        left = [point for point in left if any(point[index] > hull[index] for index in core)]
    return regions
