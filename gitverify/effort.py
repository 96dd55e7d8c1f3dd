"""Effort, which is counted and not timed, so that a search ends at the same point on every run.

Whatever does work charges the process's meter for it. One unit is about a second of an idle core.

    effort = Effort(2.0)
    while not effort.is_spent:
        attempt(effort.share(0.5))  # May raise OutOfEffort.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf

from gitverify.errors import OutOfEffort


@dataclass(slots=True)
class Meter:
    """What has been spent on each kind of work."""

    reading: float = 0.0
    """Preprocessing, parsing, lowering and compiling, each of which is done once."""
    terms: float = 0.0
    solving: float = 0.0
    running: float = 0.0

    @property
    def searching(self) -> float:
        return self.terms + self.solving + self.running

    @property
    def total(self) -> float:
        return self.searching + self.reading

    def since(self, earlier: Meter) -> Meter:
        return Meter(*(getattr(self, kind) - getattr(earlier, kind) for kind in self.__slots__))


METER = Meter()
_reading_limits, _ceilings = [inf], [inf]


class Effort:
    """An allowance. Its parts are not charged for reading, which would use a small one up."""

    def __init__(self, amount: float) -> None:
        self._total_end = METER.total + amount
        self._searching_end = inf

    @property
    def left(self) -> float:
        searching = METER.searching
        whole = self._total_end - searching - METER.reading
        return max(0.0, min(whole, self._searching_end - searching))

    @property
    def is_spent(self) -> bool:
        return not self.left

    def within(self, amount: float) -> Effort:
        """A part of it."""
        part = Effort(0)
        part._total_end = self._total_end
        part._searching_end = min(self._searching_end, METER.searching + amount)
        return part

    def share(self, fraction: float) -> Effort:
        return self.within(self.left * fraction)

    def check(self) -> None:
        if self.is_spent:
            raise OutOfEffort


@contextmanager
def reading_within(amount: float) -> Iterator[None]:
    """Meanwhile no further file is opened once this much has been spent."""
    _reading_limits.append(METER.total + amount)
    try:
        yield
    finally:
        _reading_limits.pop()


def may_open_a_file() -> bool:
    return METER.total < _reading_limits[-1]


class Exhausted(BaseException):
    """Work that does not watch its allowance went far beyond it. Only its owner catches this."""


@contextmanager
def ceiling(amount: float) -> Iterator[None]:
    """Meanwhile the work may raise `Exhausted`, at any point, once this much has been spent."""
    _ceilings.append(METER.total + amount)
    try:
        yield
    finally:
        _ceilings.pop()


def enforce_ceiling() -> None:
    if METER.total > _ceilings[-1]:
        raise Exhausted
