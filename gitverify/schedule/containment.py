"""Runs work that reads a project's C in a process of its own, under the budget and a memory cap.

Preprocessing and comparing declarations cannot watch the clock at every step, and the text decides
how long they take. The work may start workers of its own.
"""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator
from typing import TypeVar

from gitverify.deadline import Deadline
from gitverify.errors import Cause, UsageError
from gitverify.schedule.workers import OUT_OF_TIME, Finished, Workers, tell

Progress = Callable[[int, int, str], None]
_Result = TypeVar("_Result")

_LEAST_SECONDS = 1.5
"""A tiny budget is still enough to name the functions."""
_GRACE_SECONDS = 0.5
_GRACE_WITH_VERDICTS_SECONDS = 5.0
"""Once there is progress the work is watching the clock itself, and has verdicts to lose."""
_OBJECTS_BETWEEN_COLLECTIONS = 600_000


class Stopped(UsageError):
    """The work was killed, or died."""

    def __init__(self, cause: str) -> None:
        is_late = cause == OUT_OF_TIME
        self.reason = (
            "the budget ran out while the source was being read"
            if is_late
            else f"the verifier stopped: {cause}"
        )
        self.cause = Cause.CLOCK if is_late else Cause.LIMIT
        self.remedy = "raise --budget, or name fewer files after `--`" if is_late else None
        super().__init__("; ".join(filter(None, [self.reason, self.remedy])))


def contained(
    work: Callable[[Progress], _Result], deadline: Deadline, progress: Progress | None = None
) -> _Result:
    def job() -> Iterator[list[_Result]]:
        # Declarations are many and long-lived, so frequent collections would find nothing.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        yield [work(lambda *state: tell(state))]

    end = Deadline(max(deadline.left, _LEAST_SECONDS) + _GRACE_SECONDS)
    with Workers(1, end) as workers:
        workers.submit(job)
        results = (item for _, item in workers.results())
        while not isinstance(item := next(results), list):
            if isinstance(item, Finished):
                raise Stopped(str(item.reason))
            end.end = max(end.end, deadline.end + _GRACE_WITH_VERDICTS_SECONDS)
            if progress:
                progress(*item)
    result: _Result = item[0]
    return result
