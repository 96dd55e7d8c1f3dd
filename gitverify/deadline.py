"""Wall-clock limits. They are advisory here; the worker pool enforces the budget by killing."""

from __future__ import annotations

from time import monotonic

from gitverify.errors import OutOfEffort


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.end = monotonic() + seconds

    @property
    def left(self) -> float:
        return max(0.0, self.end - monotonic())

    @property
    def passed(self) -> bool:
        return monotonic() >= self.end

    def within(self, seconds: float) -> Deadline:
        """A deadline `seconds` from now, or this one if that is sooner."""
        return Deadline(min(seconds, self.left))

    def share(self, fraction: float) -> Deadline:
        return Deadline(self.left * fraction)

    def shorten(self, seconds: float) -> None:
        self.end = self.within(seconds).end

    def check(self) -> None:
        if monotonic() >= self.end:
            raise OutOfEffort

    is_spent = passed
