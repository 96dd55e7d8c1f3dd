"""From a change to its verdicts."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from gitverify.deadline import Deadline
from gitverify.errors import UsageError
from gitverify.frontend.edits import Gap
from gitverify.pipeline.request import Request
from gitverify.pipeline.schedule import Schedule
from gitverify.pipeline.subjects import PROVED
from gitverify.pipeline.versions import Versions
from gitverify.pipeline.workers import Workers
from gitverify.tree import Change
from gitverify.verdict import FunctionVerdict, Verdict


def compare(
    change: Change,
    request: Request,
    deadline: Deadline,
    progress: Callable[[int, int, str], None],
    if_affected: bool = False,
) -> list[FunctionVerdict]:
    """With `if_affected`, the request's function is passed over unless the change can reach it."""
    with tempfile.TemporaryDirectory(prefix="gitverify-") as scratch:
        versions = Versions(change, request, Path(scratch), deadline)
        impact = versions.impact
        edits = impact.edits if request.function is None else impact.find(request.function)
        gaps = [gap for gap in impact.gaps if request.function in (None, gap.name)]
        if if_affected:
            edits = [
                e for e in edits if not (e.old_key and e.new_key) or impact.is_affected(e.new_key)
            ]
        elif request.function is not None and not edits and not gaps:
            gaps = [gap._replace(name=request.function) for gap in impact.gaps[:1]]
            if not gaps:
                raise UsageError(f"no function `{request.function}` is defined in either version")
        with Workers(request.jobs, deadline) as workers:
            verdicts = Schedule(versions, workers, deadline).run(edits, progress)
    return _with_gaps(verdicts, gaps)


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
