"""The first rung, for the many functions that only a changed declaration touches.

Most of them lower to the same graph as before. Such a function is equivalent if the edited
functions that it reaches are; otherwise it is one of their callers, and is not reported itself.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import partial

from gitverify.effort import Effort
from gitverify.errors import Unsupported
from gitverify.schedule.callees import Callees
from gitverify.schedule.ladder import verdict_on
from gitverify.schedule.subjects import Subject
from gitverify.schedule.workers import Finished, Workers
from gitverify.verdict import PROVED, Verdict

_SMALLEST_BATCH = 20


def find_identical(subjects: Iterable[Subject], jobs: int, effort: Effort) -> list[Subject]:
    """Sets `rests_on`, and gives the subjects for which there was no time.

    Each worker takes a run of neighbours, which share what they lower.
    """
    untouched = [each for each in subjects if each.is_paired and not each.edit.text_changed]
    waiting = dict(enumerate(untouched))

    def survey(indices: range) -> Iterator[tuple[int, set[str] | None]]:
        return ((index, _dependencies(untouched[index])) for index in indices)

    with Workers(jobs, effort) as workers:
        size = max(-(-len(untouched) // jobs), _SMALLEST_BATCH)
        for start in range(0, len(untouched), size):
            workers.submit(partial(survey, range(len(untouched))[start : start + size]))
        for _, item in workers.results():
            if not isinstance(item, Finished):
                waiting.pop(item[0]).rests_on = item[1]
    return list(waiting.values())


def _dependencies(subject: Subject) -> set[str] | None:
    """The edited functions on which its equivalence rests; None if its graph changed."""
    versions, edit = subject.versions, subject.edit
    assert edit.old_key and edit.new_key
    keys = edit.old_key, versions.new.key(edit.new_key)
    reached: set[str] = set()

    def note(key: str) -> bool:
        reached.add(key)
        return True

    callees = Callees(versions, note)
    try:
        function = versions.identical(*keys) and versions.old.function(keys[0])
    except Unsupported:
        return None
    if not function:
        return None
    return None if any(map(callees.differs, function.named())) else reached


def settle(subjects: Collection[Subject]) -> None:
    """Give each function with an identical graph its verdict, or take it out of the report."""
    identical = [subject for subject in subjects if subject.rests_on is not None]
    alike = {
        (subject.versions, subject.edit.old_key)
        for subject in subjects
        if subject.rests_on is not None
        or (subject.verdict.verdict in PROVED and not subject.is_limited)
    }
    while fallen := {
        (subject.versions, subject.edit.old_key)
        for subject in identical
        if not alike.issuperset((subject.versions, key) for key in subject.rests_on or ())
    }.intersection(alike):
        alike -= fallen
    for subject in identical:
        if (subject.versions, subject.edit.old_key) in alike:
            subject.verdict = verdict_on(subject.edit, Verdict.EQUIVALENT, method="identical")
        else:
            subject.is_reported = False
