"""Share a commit's budget among its functions.

Every function gets the first rungs before any gets more. One that is still open then gets two
jobs, one to prove it and one to refute it; the first to succeed ends the other.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from gitverify.deadline import Deadline
from gitverify.errors import Unsupported
from gitverify.frontend.edits import Edit
from gitverify.frontend.layout import is_auxiliary
from gitverify.pipeline.ladder import Ladder
from gitverify.pipeline.request import Request
from gitverify.pipeline.subjects import PROVED, Subject
from gitverify.pipeline.versions import Versions
from gitverify.pipeline.workers import OUT_OF_TIME, Finished, Workers
from gitverify.verdict import FunctionVerdict

Rungs = Callable[[Ladder, Deadline], Iterable[FunctionVerdict]]
_FIRST_RUNG_SECONDS = 1.0
_MOST_CALLERS = 24
_FEW_CALLERS = 3
_UNCLAIMED_SHARE = 0.4


class _Job(NamedTuple):
    subject: Subject
    rungs: Rungs | None
    """None for the search for its callers."""


class _Callers(NamedTuple):
    edits: list[Edit]
    are_all: bool


class Schedule:
    def __init__(self, request: Request, workers: Workers, deadline: Deadline) -> None:
        self._request = request
        self._workers = workers
        self._deadline = deadline
        self._subjects: dict[tuple[Versions, str | None, str | None], Subject] = {}
        self._jobs: dict[int, _Job] = {}
        self._waiting: list[Subject] = []
        """Those that the first rungs left open."""
        self._deepened: set[Subject] = set()
        self._followed: set[Subject] = set()

    def run(self, subjects: Sequence[Subject], progress: Callable[[int, int, str], None]) -> None:
        for subject in sorted(subjects, key=lambda each: not each.edit.text_changed):
            self._subjects[subject.versions, subject.edit.old_key, subject.edit.new_key] = subject
            if subject.is_paired and subject.rests_on is None:
                self._submit(subject, Ladder.first_rungs)
        awaited = [job.subject for job in self._jobs.values()]
        for handle, item in self._workers.results():
            subject = self._jobs[handle].subject
            if isinstance(item, Finished):
                self._finished(self._jobs.pop(handle), item.cause)
            elif isinstance(item, _Callers):
                self._follow(subject, item)
            else:
                subject.update(item)
                if not subject.is_open:
                    self._close(subject)
            self._deepen()
            progress(sum(not each.is_open for each in awaited), len(awaited), subject.edit.name)

    def _submit(self, subject: Subject, rungs: Rungs | None) -> None:
        def job() -> Iterator[object]:
            if rungs is None:
                yield _callers(subject)
            else:
                ladder = Ladder(subject.versions, subject.edit, self._deadline)
                yield from ladder.climb(rungs, self._slice(rungs, handle))

        handle = self._workers.submit(job)
        self._jobs[handle] = _Job(subject, rungs)

    def _slice(self, rungs: Rungs, handle: int) -> Deadline:
        """A fair share of the time that is left, worked out as the job starts."""
        cores = self._request.jobs
        behind = sum(other > handle for other in self._jobs)
        share = self._deadline.share(0.97 / (1 + behind / cores if behind >= cores else 1))
        if rungs is not Ladder.first_rungs:
            return share
        return self._deadline.within(min(_FIRST_RUNG_SECONDS, max(0.3, 4 * share.left)))

    def _finished(self, job: _Job, cause: str | None) -> None:
        subject = job.subject
        if job.rungs is None or not subject.is_open:
            return
        if cause and cause != OUT_OF_TIME:
            subject.verdict.reason = f"the verifier stopped: {cause}"
        if job.rungs is Ladder.first_rungs:
            self._waiting.append(subject)
            self._look_for_callers(subject)

    def _close(self, subject: Subject) -> None:
        for handle, job in list(self._jobs.items()):
            if job.subject is subject and job.rungs is not None:
                self._workers.cancel(handle)
                del self._jobs[handle]
        if subject.verdict.verdict not in PROVED:
            self._look_for_callers(subject)

    def _look_for_callers(self, subject: Subject) -> None:
        is_asked = any(subject in s.callers and s.is_private for s in self._subjects.values())
        wanted = subject.is_reported or (subject.edit.is_static and is_asked)
        if wanted and self._request.function is None and subject not in self._followed:
            self._followed.add(subject)
            self._submit(subject, None)

    def _follow(self, subject: Subject, callers: _Callers) -> None:
        keys = [(subject.versions, edit.old_key, edit.new_key) for edit in callers.edits]
        subject.callers = [
            self._subjects.get(key) or Subject(subject.versions, edit, is_reported=False)
            for key, edit in zip(keys, callers.edits, strict=True)
        ]
        fresh = {
            key: caller
            for key, caller in zip(keys, subject.callers, strict=True)
            if key not in self._subjects or caller.rests_on is not None
        }
        extra = sum(not each.is_reported for each in self._subjects.values())
        subject.is_private = callers.are_all and extra + len(fresh) <= _MOST_CALLERS
        # A few callers of an exported function are tried too, to say if none of them can tell.
        is_tried = subject.is_private or (subject.is_reported and len(fresh) <= _FEW_CALLERS)
        for key, caller in fresh.items() if is_tried else ():
            self._subjects[key], caller.rests_on, caller.is_reported = caller, None, False
            if caller.is_paired:
                self._submit(caller, Ladder.first_rungs)
        for caller in subject.callers if subject.is_private else ():
            if not caller.is_paired:
                self._look_for_callers(caller)

    def _deepen(self) -> None:
        if any(job.rungs in (None, Ladder.first_rungs) for job in self._jobs.values()):
            return
        if self._waiting and not self._deepened and not self._request.insists:
            # Nobody claimed equivalence, so what is still open is not worth a long wait.
            spent = self._request.budget - self._deadline.left
            self._deadline.shorten(max(_UNCLAIMED_SHARE * self._request.budget - spent, 1))
        needed = {each for subject in self._subjects.values() for each in subject.undecided()}
        for subject in self._waiting:
            if subject in needed and subject not in self._deepened:
                self._deepened.add(subject)
                if self._request.insists or not is_auxiliary(subject.edit.file):
                    self._submit(subject, Ladder.prove)
                    self._submit(subject, Ladder.refute)
                elif subject.is_reported:
                    self._submit(subject, Ladder.glance)
        for handle, job in list(self._jobs.items()):
            if job.subject not in needed:
                self._workers.cancel(handle)
                del self._jobs[handle]


def _callers(subject: Subject) -> _Callers:
    impact, edit = subject.versions.impact, subject.edit
    assert edit.new_key
    try:
        callers = impact.callers(edit.new_key)
        # A header's static function is an interface: code outside the repository calls it.
        is_private = edit.is_static and not edit.file.endswith(".h") and bool(callers)
        return _Callers(callers, is_private and not impact.is_address_taken(edit.new_key))
    except Unsupported:
        return _Callers([], False)
