"""How long a commit that claims nothing waits for what is still open.

An `unknown` does not affect the gate there, so waiting has to pay. Each time is a share of the
budget, and a larger --budget lengthens them all.
"""

from __future__ import annotations

from time import monotonic

from gitverify.deadline import Deadline
from gitverify.pipeline.request import Request

_PRESSING_SHARE, _LEAD_SHARE, _TEST_SHARE, _CALLERS_SHARE = 0.25, 0.15, 0.028, 0.015
_SLOWNESS_SHARE = 1.0
_GRACE_SECONDS = 0.6
_SECONDS_EACH = 0.5


class Patience:
    def __init__(self, request: Request, budget: Deadline) -> None:
        self.horizon = Deadline(budget.left)
        """What work may plan for. It only comes nearer."""
        self.stop = Deadline(budget.left)
        """When work is killed, unless there is news before."""
        self._request = request
        self._started = budget.end - request.budget
        self._news = monotonic()
        self._leads: dict[object, float] = {}

    def note_news(self) -> None:
        self._news = monotonic()

    def note_lead(self, about: object) -> None:
        """A proof or an input is in hand, and is being confirmed."""
        self._leads.setdefault(about, monotonic() + _LEAD_SHARE * self._request.budget)

    def close_lead(self, about: object) -> None:
        self._leads.pop(about, None)

    def narrow(self, undecided: int) -> None:
        """Each of the product's functions has had its first try, and so many are left open."""
        # In a wide commit the first tries use the share up, and each deserves a second.
        second_tries = undecided * _SECONDS_EACH / self._request.jobs
        allowed = max(_PRESSING_SHARE * self._request.budget, second_tries)
        self.horizon.shorten(max(self._started + allowed - monotonic(), _GRACE_SECONDS))
        self.stop.end = self.horizon.end

    def glance(self, tests: int) -> None:
        """Only so many tests are left, and callers of functions that have their verdicts."""
        seconds = _CALLERS_SHARE * self._request.budget
        if tests:
            # A commit that was slow to read, or a slow machine, needs longer for its tests too.
            slowness = _SLOWNESS_SHARE * (self._news - self._started)
            seconds = max(_TEST_SHARE * self._request.budget, slowness) * tests
        self.stop.end = min(max([self._news + seconds, *self._leads.values()]), self.horizon.end)
