"""Many changes at once, given back in order.

Each is verified in a fork of its own, which starts with everything imported and takes its memory
with it. A result is cached as soon as it arrives, so an interrupted range resumes.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from itertools import chain, islice
from typing import TYPE_CHECKING

from gitverify.app.judging import Progress
from gitverify.app.pool import Outcome, Pool, caught, next_outcome, quietly, warm_up
from gitverify.app.steps import Step
from gitverify.deadline import Deadline
from gitverify.errors import UsageError

if TYPE_CHECKING:
    from gitverify.schedule.workers import Workers


_SHORT_RANGE = 8
_MOST_AHEAD = 256
"""How many changes for each core may be finished and waiting behind a slow one."""


def finish(
    steps: Iterator[Step],
    progress: Progress,
    warn: Callable[[str], None],
    spent: float,
    total: int,
    cluster: str | None,
) -> Iterator[Step]:
    """The steps, each with nothing left to do. An error is raised in its turn."""
    planned = _with_errors(steps)
    first = list(islice(planned, _SHORT_RANGE + 1))
    is_short = len(first) <= _SHORT_RANGE
    due = [step for step in first if isinstance(step, Step) and step.task]
    pool: AbstractContextManager[Pool]
    if cluster is not None:
        from gitverify.app.cluster import connected

        pool = connected(cluster, warn)
    elif is_short and len(due) <= 1:
        for step in first:
            if isinstance(step, Exception):
                raise step
            if step.task:
                step.settle(step.verify(step.request.jobs, progress, spent))
            yield step
        return
    else:
        assert isinstance(first[0], Step)
        cores = first[0].request.jobs
        pool = _forks(min(cores, len(due)) if is_short else cores, cores)
    with pool as opened:
        for done, step in enumerate(_in_order(chain(first, planned), opened), 1):
            yield step
            progress(done, total, step.revision.subject)


def _with_errors(steps: Iterator[Step]) -> Iterator[Step | UsageError]:
    try:
        yield from steps
    except UsageError as error:
        yield error


def _in_order(planned: Iterator[Step | UsageError], pool: Pool) -> Iterator[Step]:
    window: deque[Step | UsageError] = deque()
    errors: dict[Step, Exception] = {}
    unfinished = 0
    while True:
        while window and (isinstance(head := window[0], Exception) or not head.task):
            window.popleft()
            if isinstance(head, Exception):
                raise head
            yield head
        if window and isinstance(head := window[0], Step) and head in errors:
            raise errors[head]
        has_room = unfinished < 2 * pool.width and len(window) < _MOST_AHEAD * pool.width
        if has_room and (step := next(planned, None)):
            window.append(step)
            if isinstance(step, Step) and step.task:
                pool.submit(step)
                unfinished += 1
        elif unfinished:
            finished, outcome = pool.next_finished()
            unfinished -= 1
            if isinstance(outcome, Exception):
                errors[finished] = outcome
            else:
                finished.settle(outcome)
        else:
            return


@contextmanager
def _forks(width: int, cores: int) -> Iterator[Pool]:
    from gitverify.schedule.workers import Workers

    with Workers(width, Deadline(math.inf)) as workers:
        yield _Forks(workers, width, cores // width)


class _Forks:
    def __init__(self, workers: Workers, width: int, cores_each: int) -> None:
        self.width = width
        self._workers = workers
        self._cores_each = cores_each
        self._steps: dict[int, Step] = {}

    def submit(self, step: Step) -> None:
        handle = self._workers.submit(caught(lambda: step.verify(self._cores_each, quietly)))
        self._steps[handle] = step
        # Importing everything pays only once several changes share the cost.
        if handle == 0:
            import_module("gitverify.schedule.functions")
        elif handle == _SHORT_RANGE:
            warm_up()

    def next_finished(self) -> tuple[Step, Outcome]:
        handle, outcome = next_outcome(self._workers)
        return self._steps.pop(handle), outcome
