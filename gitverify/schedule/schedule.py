"""Share a commit's budget among its functions.

Every function gets the first rungs before any gets more. One that is still open then gets two
jobs, one to prove it and one to refute it; the first to succeed ends the other. With cores to
spare, the search for a witness starts at once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from gitverify.effort import Effort
from gitverify.schedule.callers import Callers, Roster, callers_of
from gitverify.schedule.ladder import Ladder
from gitverify.schedule.patience import Patience
from gitverify.schedule.request import Request
from gitverify.schedule.subjects import Subject
from gitverify.schedule.workers import OUT_OF_TIME, Finished, Workers, tell
from gitverify.smt.backend import load_solver
from gitverify.verdict import PROVED, FunctionVerdict, Verdict

Rungs = Callable[[Ladder, Effort], Iterable[FunctionVerdict]]
_FIRST_TRIES: tuple[Rungs, ...] = Ladder.first_rungs, Ladder.quick_proof, Ladder.second_try
_LARGEST_BATCH = 8
_LARGE_TOKENS = 250
_SHORTEST_TRY_EFFORT, _TRY_EFFORT, _LONE_TRY_EFFORT = 0.3, 1.0, 1.4


class _Job(NamedTuple):
    subjects: list[Subject]
    """Those still to be done. For each the job yields leads and verdicts, and then None."""
    rungs: Rungs | None
    """None for the search for its callers."""
    is_extra: bool
    """Whether it shares a core with another."""


class Schedule:
    def __init__(self, subjects: Iterable[Subject], request: Request, budget: Effort) -> None:
        self._request = request
        self._patience = Patience(request, budget)
        self._effort = self._patience.horizon
        self._workers = Workers(request.jobs, self._patience.stop)
        self._roster = Roster(sorted(subjects, key=_urgency))
        self._jobs: dict[int, _Job] = {}
        self._queues: dict[Rungs | None, list[Subject]] = {
            Ladder.first_rungs: [],
            Ladder.second_try: [],
            None: [],
        }
        self._waiting: list[Subject] = []
        """Those that the first rungs left open."""
        self._deepened: set[Subject] = set()
        self._searched: set[Subject] = set()
        """Those for which the long search for a witness was started."""

    def run(self, progress: Callable[[int, int, str], None]) -> None:
        awaited = [each for each in self._roster if each.is_paired and each.rests_on is None]
        self._queues[Ladder.first_rungs] += awaited
        with self._workers:
            if 2 * len(awaited) <= self._request.jobs:
                self._race()
            self._dispatch()
            for handle, item in self._workers.results():
                self._receive(handle, item)
                self._dispatch()
                undecided = [each.edit.name for each in awaited if each.is_open]
                progress(len(awaited) - len(undecided), len(awaited), next(iter(undecided), ""))

    def _race(self) -> None:
        queue = self._queues[Ladder.first_rungs]
        while queue:
            self._refute(subject := queue.pop(0))
            self._submit([subject], Ladder.quick_proof)

    def _receive(
        self, handle: int, item: Finished | Callers | Verdict | FunctionVerdict | None
    ) -> None:
        job = self._jobs[handle]
        if isinstance(item, Finished):
            self._ended(self._jobs.pop(handle), item.reason)
        elif item is None:
            self._done(job.subjects.pop(0), job.rungs)
        elif isinstance(item, Callers):
            self._follow(job.subjects[0], item)
        elif isinstance(item, Verdict):
            self._expect(job.subjects[0], item)
        else:
            self._update(job.subjects[0], item)

    def _expect(self, subject: Subject, lead: Verdict) -> None:
        """A job has a verdict in hand, and is confirming it."""
        if subject.is_reported or lead is not Verdict.CHANGED:
            self._patience.note_lead(subject)
        if lead not in PROVED and not subject.is_suspect:
            subject.is_suspect = True
            subject.versions.unproved.add(str(subject.edit.old_key))
            self._look_for_callers(subject)
            # Should the input not replay, the thorough proof starts with the quick one.
            proving = Ladder.quick_proof, Ladder.second_try
            if self._cancel(lambda job: job.subjects == [subject] and job.rungs in proving):
                self._waiting.append(subject)

    def _cancel(self, is_needless: Callable[[_Job], bool]) -> bool:
        handles = [handle for handle, job in self._jobs.items() if is_needless(job)]
        for handle in handles:
            self._workers.cancel(handle)
            del self._jobs[handle]
        return bool(handles)

    def _dispatch(self) -> None:
        """Short work goes out in batches, since one process lowers a shared callee only once."""
        cores = self._request.jobs
        for rungs, queue in self._queues.items():
            while queue and self._short_jobs() < cores and not self._patience.stop.is_spent:
                size = min(-(-len(queue) // cores), _LARGEST_BATCH)
                self._submit(queue[:size], rungs)
                del queue[:size]
        if not self._request.insists:
            self._limit_patience()
        if not self._short_jobs() and not self._patience.stop.is_spent:
            self._deepen()

    def _limit_patience(self) -> None:
        major = {s for s in self._roster if s.is_reported and not s.is_minor}
        if len(major.intersection(self._pending(Ladder.first_rungs))) > self._request.jobs:
            return
        left = [s for s in self._roster if s.is_reported and s.is_open]
        kinds = [subject.is_minor for subject in left if subject.rests_on is None]
        self._patience.narrow(kinds.count(False), kinds.count(True))
        is_pressing = any(subject.undecided() for subject in major)
        if not is_pressing and major.isdisjoint(self._pending(None)):
            tests = sum(bool(subject.undecided()) for subject in self._roster)
            trying = set(self._pending(*_FIRST_TRIES))
            self._patience.glance(tests, any(trying.intersection(s.may_hide()) for s in major))

    def _pending(self, *kinds: Rungs | None) -> Iterator[Subject]:
        for rungs in kinds:
            yield from self._queues.get(rungs, ())
        yield from (s for job in self._jobs.values() if job.rungs in kinds for s in job.subjects)

    def _short_jobs(self) -> int:
        return sum(job.rungs in (*_FIRST_TRIES, None) for job in self._jobs.values())

    def _submit(self, subjects: list[Subject], rungs: Rungs | None, is_extra: bool = False) -> None:
        def job() -> Iterator[object]:
            for subject in subjects:
                if rungs is None:
                    yield callers_of(subject)
                else:
                    edit, is_reported = subject.edit, subject.is_reported
                    ladder = Ladder(subject.versions, edit, self._effort, is_reported, tell)
                    yield from ladder.climb(rungs, self._slice(rungs, handle))
                yield None

        handle = self._workers.submit(job, is_extra)
        if handle == self._request.jobs + 1:
            load_solver()  # Each further fork would load it anew.
        self._jobs[handle] = _Job(subjects, rungs, is_extra)

    def _slice(self, rungs: Rungs, handle: int) -> Effort:
        """A fair share of the time that is left, worked out as the work starts."""
        cores = self._request.jobs
        if rungs in _FIRST_TRIES:
            queued = len(self._queues[Ladder.first_rungs])
            rounds = 1 + queued / cores + len(self._jobs[handle].subjects)
            longest = _LONE_TRY_EFFORT if rungs is Ladder.quick_proof else _TRY_EFFORT
            fair = max(_SHORTEST_TRY_EFFORT, 2 * self._effort.left / rounds)
            return self._effort.within(min(fair, longest))
        if self._jobs[handle].is_extra:
            return self._effort
        behind = sum(other > handle for other in self._jobs)
        return self._effort.share(0.97 / (1 + behind / cores if behind >= cores else 1))

    def _update(self, subject: Subject, verdict: FunctionVerdict) -> None:
        if subject.is_open:
            subject.update(verdict)
            if not subject.is_open:
                self._patience.close_lead(subject)
                is_one_of_many = subject.is_minor and any(map(Subject.undecided, self._roster))
                if is_one_of_many or (subject.verdict.verdict in PROVED and not subject.is_minor):
                    self._patience.note_news()
        is_due = subject.edit.size > _LARGE_TOKENS or not verdict.established
        if subject.is_open and subject.is_reported and len(self._jobs) < self._request.jobs:
            self._refute(subject)  # An idle core need not wait for the quick proof to fail.
        elif is_due and self._would_starve(subject):
            self._refute(subject, is_extra=True)  # A small function's quick proof goes first.
        if not subject.is_open:
            self._cancel(lambda job: job.subjects == [subject] and job.rungs is not None)
        if not subject.is_open and subject.verdict.verdict not in PROVED:
            self._look_for_callers(subject)

    def _would_starve(self, subject: Subject) -> bool:
        """Whether tries at a proof could use up the patience before a long search has begun."""
        if self._request.insists or not subject.is_open or subject in self._searched:
            return False
        left = [s for s in self._roster if s.is_reported and not s.is_minor and s.undecided()]
        return subject in left and len(left) <= self._request.jobs

    def _done(self, subject: Subject, rungs: Rungs | None) -> None:
        if rungs not in _FIRST_TRIES or not subject.is_open:
            return
        if subject.deserves_second_try and rungs is not Ladder.second_try:
            self._queues[Ladder.second_try].append(subject)
        else:
            self._waiting.append(subject)
            self._look_for_callers(subject)

    def _ended(self, job: _Job, cause: str | None) -> None:
        """If a worker died, the function in hand bears that, and the rest are taken up again."""
        if job.subjects and cause != OUT_OF_TIME:
            culprit, *rest = job.subjects
            if job.rungs and culprit.is_open:
                culprit.verdict.reason = f"the verifier stopped: {cause}"
                culprit.is_suspect = False
                if culprit not in self._deepened:
                    self._searched.discard(culprit)
            self._done(culprit, job.rungs)
            self._queues.get(job.rungs, []).extend(rest)

    def _look_for_callers(self, subject: Subject) -> None:
        if self._roster.starts_following(subject):
            self._queues[None].append(subject)

    def _follow(self, subject: Subject, callers: Callers) -> None:
        fresh = self._roster.admit(subject, callers)
        self._queues[Ladder.first_rungs] += fresh
        if fresh and subject.is_reported and not subject.is_minor:
            self._patience.note_news()
        for caller in subject.callers if subject.is_private else ():
            if not caller.is_paired:
                self._look_for_callers(caller)

    def _deepen(self) -> None:
        needed = {each for subject in self._roster for each in subject.undecided()}
        self._cancel(lambda job: needed.isdisjoint(job.subjects))
        fresh = [each for each in self._waiting if each in needed and each not in self._deepened]
        fresh = [each for each in fresh if not each.is_suspect]
        self._deepened.update(fresh)
        minor = [s for s in fresh if s.is_minor and not self._request.insists]
        if glanced := [s for s in minor if s.is_reported and s not in self._searched]:
            self._submit(glanced, Ladder.glance)
        for subject in fresh:
            if subject not in minor:
                self._submit([subject], Ladder.prove if self._request.insists else Ladder.hedge)
                self._refute(subject)

    def _refute(self, subject: Subject, is_extra: bool = False) -> None:
        if subject not in self._searched:
            self._searched.add(subject)
            self._submit([subject], Ladder.refute, is_extra)


def _urgency(subject: Subject) -> tuple[bool, bool]:
    return subject.is_minor, not subject.edit.text_changed
