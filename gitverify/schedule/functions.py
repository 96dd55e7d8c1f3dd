"""The verdicts on the functions that a change affects, in every configuration.

The obligations form a graph. An edited function is proved with its callees presumed alike. One
that is not proved brings in its callers, and takes back the proofs that presumed too much.
"""

from __future__ import annotations

from collections.abc import Iterable

from gitverify.effort import Effort
from gitverify.errors import UsageError
from gitverify.impact.edits import Edit, Gap
from gitverify.impact.frontier import Frontier
from gitverify.impact.impact import Impact
from gitverify.schedule.callers import Roster
from gitverify.schedule.induction import unfounded
from gitverify.schedule.normal_forms import settle_by_normal_forms
from gitverify.schedule.scheduler import Scheduler
from gitverify.schedule.subjects import Subject
from gitverify.schedule.versions import Versions
from gitverify.verdict import WORST_FIRST, FunctionVerdict, Verdict

_NORMAL_FORMS_SHARE = 0.7
_SHARE_BEFORE_CALLERS = 0.75
_MOST_FOR_INDUCTION = 0.4


def judge_functions(
    versions: Versions, scheduler: Scheduler, if_affected: bool
) -> tuple[list[FunctionVerdict], list[Gap]]:
    request = versions.request
    configurations = {versions: ""} | {each: label for label, each in versions.variants()}
    subjects = [
        Subject(each, edit, is_reported=True)
        for each in configurations
        for edit in _edits(each.impact, request.function, if_affected)
    ]
    gaps = [gap for gap in versions.impact.gaps if request.function in (None, gap.name)]
    data = [(label, verdict) for v, label in configurations.items() for verdict in v.impact.data]
    data = [each for each in data if request.function in (None, each[1].name)]
    if request.function is not None and not (subjects or gaps or data or if_affected):
        gaps = [gap._replace(name=request.function) for gap in versions.impact.gaps[:1]]
        if not gaps:
            raise UsageError(f"no function `{request.function}` is defined in either version")
    for each in configurations:
        each.impact.frontier = Frontier(frozenset)
    if request.function is None:
        settle_by_normal_forms(subjects, scheduler, _NORMAL_FORMS_SHARE)
    else:
        for subject in subjects:
            subject.prepare()
    _decide(Roster(subjects), configurations, scheduler)
    labelled = [(configurations[s.versions], s.report()) for s in subjects if s.is_reported]
    return _one_each([*labelled, *data]), gaps


def _decide(roster: Roster, configurations: Iterable[Versions], scheduler: Scheduler) -> None:
    while True:
        if due := [subject for subject in roster if subject.is_due]:
            has_callers = any(not subject.is_exposed for subject in due)
            for subject in due[:1]:
                subject.prepare()
            scheduler.discharge(due, _SHARE_BEFORE_CALLERS if has_callers else 1)
        if roster.admit_callers():
            continue
        effort = Effort(_MOST_FOR_INDUCTION)
        fallen = [s for each in configurations for s in unfounded(each, list(roster), effort)]
        open_ones = [s for s in roster if s.is_reported and s.verdict.verdict is Verdict.UNKNOWN]
        if not fallen and scheduler.persist(open_ones):
            continue
        if not fallen:
            roster.fold_harmless_edits()
            roster.name_only_unreported_callers()
            return
        for subject in fallen:
            subject.reopen()


def _edits(impact: Impact, function: str | None, if_affected: bool) -> list[Edit]:
    edits = impact.edits if function is None else impact.find(function)
    if not if_affected:
        return edits
    return [e for e in edits if not (e.old_key and e.new_key) or impact.is_affected(e.new_key)]


def _one_each(labelled: Iterable[tuple[str, FunctionVerdict]]) -> list[FunctionVerdict]:
    """A function that several units or configurations compile gets the worst of its verdicts."""
    worst: dict[tuple[str, str], FunctionVerdict] = {}
    for label, verdict in sorted(labelled, key=lambda each: WORST_FIRST.index(each[1].verdict)):
        if worst.setdefault((verdict.file, verdict.name), verdict) is verdict and label:
            verdict.remarks.append(f"in the configuration {label}")
    return list(worst.values())
