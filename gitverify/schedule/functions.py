"""The verdicts on the functions that a change affects, in every configuration."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from gitverify.effort import Effort
from gitverify.errors import UsageError
from gitverify.impact.edits import Edit, Gap
from gitverify.impact.impact import Impact
from gitverify.schedule.containment import Progress
from gitverify.schedule.identical import find_identical, settle
from gitverify.schedule.schedule import Schedule
from gitverify.schedule.subjects import Subject
from gitverify.schedule.versions import Versions
from gitverify.verdict import WORST_FIRST, FunctionVerdict


def judge_functions(
    versions: Versions, effort: Effort, progress: Progress, if_affected: bool
) -> tuple[list[FunctionVerdict], list[Gap]]:
    request = versions.request
    configurations = {versions: ""} | {each: label for label, each in versions.variants()}
    subjects = [
        Subject(each, edit, is_reported=True)
        for each in configurations
        for edit in _edits(each.impact, request.function, if_affected)
    ]
    gaps = [gap for gap in versions.impact.gaps if request.function in (None, gap.name)]
    if request.function is not None and not (subjects or gaps or if_affected):
        gaps = [gap._replace(name=request.function) for gap in versions.impact.gaps[:1]]
        if not gaps:
            raise UsageError(f"no function `{request.function}` is defined in either version")
    if request.function is None:
        own = [each for each in subjects if each.versions is versions]
        find_identical(own, request.jobs, effort.share(0.6))
        others = [each for each in subjects if each.versions is not versions]
        unread = find_identical(others, request.jobs, effort.share(0.15 + request.insists / 2))
        subjects = [each for each in subjects if each not in unread]
        gaps += _unread_gaps(unread, configurations)
    Schedule(subjects, request, effort).run(progress)
    settle(subjects)
    labelled = [(configurations[s.versions], s.report()) for s in subjects if s.is_reported]
    return _one_each(labelled), gaps


def _unread_gaps(unread: Sequence[Subject], labels: Mapping[Versions, str]) -> Iterator[Gap]:
    """One gap for each further configuration whose many untouched functions were not all read."""
    for versions, label in labels.items():
        if edits := [each.edit for each in unread if each.versions is versions]:
            reason = f"in this configuration, time ran out before {len(edits)} affected functions"
            yield Gap(edits[0].file, edits[0].line, label, reason, "a larger --budget")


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
