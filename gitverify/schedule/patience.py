"""How long a commit that claims nothing waits for what is still open.

An `unknown` does not affect the gate there, so waiting has to pay. The times are shares of the
budget, and a larger --budget lengthens them all.
"""

from __future__ import annotations

from time import monotonic

from gitverify.deadline import Deadline
from gitverify.schedule.request import Request

_FUNCTIONS_SHARES = 0.24, 0.24, 0.26, 0.4
"""By how many are open."""
_TESTS_A_FUNCTION = 4
_LEAD_SHARE = 0.15
_TEST_SHARE = 0.026
_CALLERS_SHARE, _HOPEFUL_CALLERS_SHARE = 0.015, 0.08
_GRACE_SECONDS = 0.6
_SECONDS_A_FUNCTION, _SECONDS_A_TEST = 0.5, 0.25


class Patience:
    def __init__(self, request: Request, budget: Deadline) -> None:
        self.horizon = Deadline(budget.left)
        """What work may plan for. It only comes nearer."""
        self.stop = Deadline(budget.left)
        """When work is killed, unless there is news before."""
        self._budget, self._cores = request.budget, request.jobs
        self._started = budget.end - request.budget
        self._news = monotonic()
        self._leads: dict[object, float] = {}

    def note_news(self) -> None:
        self._news = monotonic()

    def note_lead(self, about: object) -> None:
        """A proof or an input is in hand, and is being confirmed."""
        self._leads.setdefault(about, monotonic() + _LEAD_SHARE * self._budget)

    def close_lead(self, about: object) -> None:
        self._leads.pop(about, None)

    def narrow(self, functions: int, tests: int) -> None:
        """The product's functions have had their first tries, and so many are left open."""
        # In a wide commit the first tries use the share up, and each deserves a second.
        second_tries = (functions * _SECONDS_A_FUNCTION + tests * _SECONDS_A_TEST) / self._cores
        share = _FUNCTIONS_SHARES[min(functions + tests // _TESTS_A_FUNCTION, 3)]
        allowed = max(share * self._budget, second_tries)
        self.horizon.shorten(max(self._started + allowed - monotonic(), _GRACE_SECONDS))
        self.stop.end = self.horizon.end

    def glance(self, tests: int, is_hopeful: bool) -> None:
        """Only so many tests are left, and callers of functions that have their verdicts.

        `is_hopeful` says that the callers may soon prove unable to tell.
        """
        seconds = (_HOPEFUL_CALLERS_SHARE if is_hopeful else _CALLERS_SHARE) * self._budget
        if tests:
            # A commit that has been slow so far, or a slow machine, needs longer for tests too.
            each = max(_TEST_SHARE * self._budget, self._news - self._started)
            seconds = max(seconds, each * (tests if tests > self._cores else 1))
        self.stop.end = min(max([self._news + seconds, *self._leads.values()]), self.horizon.end)
