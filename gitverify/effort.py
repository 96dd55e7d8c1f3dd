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
from typing import TypeAlias

from gitverify.deadline import Deadline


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
_reading_limits = [inf]


Effort: TypeAlias = Deadline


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
