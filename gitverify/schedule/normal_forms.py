"""Settles the functions whose two versions have one normal form, with no solver.

The forms are tokens up to renaming, and then graphs. Either leaves the question whether what the
function calls is alike, which `induction` answers for all of them together.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from gitverify.effort import METER, Effort, reading_within
from gitverify.errors import Cause, OutOfEffort, Unsupported
from gitverify.kernel.assumptions import alike
from gitverify.schedule.callees import Callees
from gitverify.schedule.obligation import Shortfall
from gitverify.schedule.scheduler import Scheduler
from gitverify.schedule.subjects import Subject
from gitverify.schedule.workers import Finished, Workers
from gitverify.verdict import Assumption, Topic, merged

_FEW = 12
"""So many are lowered in this process, where every later worker inherits their graphs."""
_BATCH, _BATCHES_A_ROUND = 40, 4
"""Neighbours share what they lower. The sizes are fixed, or the effort would vary with --jobs."""
_MOST_FOR_A_BATCH = 2.0

_Sameness = tuple[list[str], list[Assumption]]
"""The premises for `induction`, and what the verdict is to list."""
_Result = tuple[int, _Sameness | None, float]


def settle_by_normal_forms(subjects: Sequence[Subject], scheduler: Scheduler, share: float) -> None:
    """Gives each that has one form its `premises`. Those that the effort does not reach end."""
    reserve = scheduler.left * (1 - share)
    waiting = []
    # A verifier that was asked for by name gets each function whose text was edited.
    is_free = scheduler.request.verifier == "auto"
    for subject in (s for s in subjects if s.is_paired and (is_free or not s.edit.text_changed)):
        if (premises := subject.versions.impact.premises_if_renamed(subject.edit)) is None:
            waiting.append(subject)
        else:
            renaming = Assumption(Topic.UNCHECKED, ("renaming",))
            others = alike(key for key in premises if key != subject.edit.new_key)
            subject.settle_as_identical(premises, merged([renaming, *others]))
    waiting.sort(key=lambda subject: not subject.edit.text_changed)
    for number, sameness, _ in _compare(waiting[:_FEW], scheduler.left):
        if sameness:
            waiting[number].settle_as_identical(*sameness)
    del waiting[:_FEW]
    while waiting and scheduler.left > reserve:
        _compare_in_workers(waiting[: _BATCH * _BATCHES_A_ROUND], scheduler)
        del waiting[: _BATCH * _BATCHES_A_ROUND]
    for subject in (each for each in waiting if not each.edit.text_changed):
        subject.conclude([], Shortfall(Cause.EFFORT, {}))


def _compare_in_workers(subjects: Sequence[Subject], scheduler: Scheduler) -> None:
    """One whose worker dies or runs out of effort is left to the scheduler."""
    with Workers(scheduler.request.jobs, scheduler.deadline) as workers:
        batches = [subjects[start : start + _BATCH] for start in range(0, len(subjects), _BATCH)]
        jobs = {workers.submit(partial(_compare, b, _MOST_FOR_A_BATCH)): b for b in batches}
        spent = dict.fromkeys(jobs, 0.0)
        for handle, item in workers.results():
            if not isinstance(item, Finished):
                number, sameness, spent[handle] = item
                if sameness:
                    jobs[handle][number].settle_as_identical(*sameness)
    scheduler.charge(sum(spent.values()))


def _compare(subjects: Sequence[Subject], allowance: float) -> Iterator[_Result]:
    start, effort = METER.total, Effort(allowance)
    with reading_within(allowance):
        for number, subject in enumerate(subjects):
            if number and effort.is_spent:
                return
            yield number, _sameness(subject), METER.total - start


def _sameness(subject: Subject) -> _Sameness | None:
    """None unless its graph is unchanged. It rests on what it names, itself or in tables."""
    versions, edit = subject.versions, subject.edit
    assert edit.old_key and edit.new_key
    keys = edit.old_key, versions.new.key(edit.new_key)
    try:
        theorem = versions.identical(*keys)
        function = theorem and versions.old.function(keys[0])
        premises = Callees(versions).premises(function) if function else None
        return (premises, theorem.assumptions) if theorem and premises is not None else None
    except (Unsupported, OutOfEffort):
        return None
