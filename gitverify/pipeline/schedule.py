"""Share a commit's budget among its functions.

Every function gets the first rungs before any gets more. One that is still open then gets two
jobs, one to prove it and one to refute it; the first to succeed ends the other.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from gitverify.deadline import Deadline
from gitverify.errors import Unsupported
from gitverify.frontend.edits import Edit
from gitverify.pipeline.ladder import HOPELESS, Ladder
from gitverify.pipeline.subjects import PROVED, Subject
from gitverify.pipeline.versions import Versions
from gitverify.pipeline.workers import OUT_OF_TIME, Finished, Workers
from gitverify.verdict import FunctionVerdict, Verdict

Rungs = Callable[[Ladder, Deadline], Iterable[FunctionVerdict]]
_FIRST_RUNG_SECONDS = 1.0
_MOST_CALLERS = 24


class _Job(NamedTuple):
    subject: Subject
    rungs: Rungs | None
    """None for the search for its callers."""


class _Callers(NamedTuple):
    edits: list[Edit]
    are_all: bool


class Schedule:
    def __init__(self, versions: Versions, workers: Workers, deadline: Deadline) -> None:
        self._versions = versions
        self._workers = workers
        self._deadline = deadline
        self._subjects: dict[tuple[str | None, str | None], Subject] = {}
        self._jobs: dict[int, _Job] = {}
        self._waiting: list[Subject] = []
        """Those that the first rungs left open."""
        self._deepened: set[Subject] = set()
        self._followed: set[Subject] = set()

    def run(
        self, edits: Iterable[Edit], progress: Callable[[int, int, str], None]
    ) -> list[FunctionVerdict]:
        for edit in sorted(edits, key=lambda edit: not edit.text_changed):
            self._subject(edit, is_reported=True)
        reported = list(self._subjects.values())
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
            progress(sum(not each.is_open for each in reported), len(reported), subject.edit.name)
        return [_explained(subject.final()) for subject in reported]

    def _subject(self, edit: Edit, is_reported: bool) -> Subject:
        key = edit.old_key, edit.new_key
        if key not in self._subjects:
            subject = self._subjects[key] = Subject(edit, is_reported)
            if subject.is_paired:
                self._submit(subject, Ladder.first_rungs)
            elif not is_reported:
                self._close(subject)
        return self._subjects[key]

    def _submit(self, subject: Subject, rungs: Rungs | None) -> None:
        def job() -> Iterator[object]:
            if rungs is None:
                yield self._callers(subject.edit)
            else:
                ladder = Ladder(self._versions, subject.edit, self._deadline)
                yield from ladder.climb(rungs, self._slice(rungs, handle))

        handle = self._workers.submit(job)
        self._jobs[handle] = _Job(subject, rungs)

    def _slice(self, rungs: Rungs, handle: int) -> Deadline:
        """A fair share of the time that is left, worked out as the job starts."""
        cores = self._versions.request.jobs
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
        wanted = subject.is_reported or subject.edit.is_static
        if wanted and self._versions.request.function is None and subject not in self._followed:
            self._followed.add(subject)
            self._submit(subject, None)

    def _callers(self, edit: Edit) -> _Callers:
        impact, key = self._versions.impact, edit.new_key
        assert key
        try:
            callers = impact.callers(key)
            # A header's static function is an interface: code outside the repository calls it.
            is_private = edit.is_static and not edit.file.endswith(".h")
            return _Callers(
                callers, is_private and bool(callers) and not impact.is_address_taken(key)
            )
        except Unsupported:
            return _Callers([], False)

    def _follow(self, subject: Subject, callers: _Callers) -> None:
        keys = {(edit.old_key, edit.new_key) for edit in callers.edits}
        extra = sum(not each.is_reported for each in self._subjects.values())
        affordable = extra + len(keys - self._subjects.keys()) <= _MOST_CALLERS
        subject.is_private = callers.are_all and affordable
        subject.callers = [
            self._subject(edit, is_reported=False)
            if subject.is_private or (edit.old_key, edit.new_key) in self._subjects
            else Subject(edit, is_reported=False)
            for edit in callers.edits
        ]

    def _deepen(self) -> None:
        if any(job.rungs in (None, Ladder.first_rungs) for job in self._jobs.values()):
            return
        needed = {each for subject in self._subjects.values() for each in subject.undecided()}
        for subject in self._waiting:
            if subject in needed and subject not in self._deepened:
                self._deepened.add(subject)
                self._submit(subject, Ladder.prove)
                self._submit(subject, Ladder.refute)
        for handle, job in list(self._jobs.items()):
            if job.subject not in needed:
                self._workers.cancel(handle)
                del self._jobs[handle]


def _explained(verdict: FunctionVerdict) -> FunctionVerdict:
    if verdict.verdict is Verdict.UNKNOWN:
        if verdict.method != HOPELESS and not verdict.remedy:
            verdict.remedy = "a larger --budget, or `[[function]] requires` to narrow the inputs"
        verdict.method, verdict.reason = None, verdict.reason or "the budget ran out"
    return verdict
