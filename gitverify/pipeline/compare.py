"""From a change to its verdicts."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from gitverify.deadline import Deadline
from gitverify.errors import UsageError
from gitverify.frontend.edits import Edit, Gap
from gitverify.frontend.impact import Impact
from gitverify.pipeline.containment import Progress, Stopped, contained
from gitverify.pipeline.identical import find_identical, settle
from gitverify.pipeline.request import Request
from gitverify.pipeline.schedule import Schedule
from gitverify.pipeline.subjects import PROVED, Subject
from gitverify.pipeline.versions import Versions
from gitverify.sources import cannot_be_c, is_c
from gitverify.tree import Change
from gitverify.verdict import WORST_FIRST, FunctionVerdict, Verdict


def compare(
    change: Change,
    request: Request,
    deadline: Deadline,
    progress: Progress,
    if_affected: bool = False,
) -> list[FunctionVerdict]:
    """With `if_affected`, the request's function is passed over unless the change can reach it."""
    work = partial(_compare, change, request, deadline, if_affected)
    try:
        return contained(work, deadline, progress)
    except Stopped as stop:
        changed = [file.new or file.old or "" for file in change.files]
        paths = [*filter(is_c, changed)] or [path for path in changed if not cannot_be_c(path)]
        paths = [*filter(request.selects, paths)] or paths or [""]
        return _with_gaps(
            [],
            (
                Gap(path, 1, request.function or Path(path).name, stop.reason, stop.remedy or "")
                for path in paths[: 1 if request.function else None]
            ),
        )


def _compare(
    change: Change, request: Request, deadline: Deadline, if_affected: bool, progress: Progress
) -> list[FunctionVerdict]:
    with tempfile.TemporaryDirectory(prefix="gitverify-") as scratch:
        versions = Versions(change, request, Path(scratch), deadline)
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
            find_identical(own, request.jobs, deadline.share(0.6))
            others = [each for each in subjects if each.versions is not versions]
            unread = find_identical(
                others, request.jobs, deadline.share(0.15 + request.insists / 2)
            )
            subjects = [each for each in subjects if each not in unread]
            gaps += _unread_gaps(unread, configurations)
        Schedule(request, deadline).run(subjects, progress)
    settle(subjects)
    labelled = [(configurations[s.versions], s.report()) for s in subjects if s.is_reported]
    return _with_gaps(_one_each(labelled), gaps)


def _unread_gaps(unread: Sequence[Subject], labels: Mapping[Versions, str]) -> Iterator[Gap]:
    """One gap for each further configuration whose many untouched functions were not all read."""
    for versions, label in labels.items():
        if edits := [each.edit for each in unread if each.versions is versions]:
            cause = f"in this configuration, time ran out before {len(edits)} affected functions"
            yield Gap(edits[0].file, edits[0].line, label, cause, "a larger --budget")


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


def _with_gaps(verdicts: list[FunctionVerdict], gaps: Iterable[Gap]) -> list[FunctionVerdict]:
    """An edit that was not seen takes back a proof, and adds a remark to any other verdict."""
    for gap in gaps:
        same = [v for v in verdicts if (v.file, v.name) == (gap.file, gap.name)]
        if same and same[0].verdict not in PROVED:
            same[0].remarks.append(f"line {gap.line}: {gap.cause}")
            continue
        verdicts = [verdict for verdict in verdicts if verdict not in same]
        unseen = FunctionVerdict(
            file=gap.file, name=gap.name, line=gap.line, verdict=Verdict.UNKNOWN
        )
        unseen.reason, unseen.remedy = gap.cause, gap.remedy or None
        unseen.established = "equivalent as this configuration compiles it" if same else None
        verdicts.append(unseen)
    return verdicts
