"""From a change to its verdicts, in a process of its own."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable
from pathlib import Path

from gitverify.build.pair import builds_of
from gitverify.build.toolchain import Toolchain
from gitverify.deadline import Deadline
from gitverify.effort import Effort
from gitverify.impact.edits import Gap
from gitverify.program.codebase import Codebase
from gitverify.schedule.containment import Progress, Stopped, contained
from gitverify.schedule.request import Request
from gitverify.sources import cannot_be_c, is_c
from gitverify.tree import Change
from gitverify.verdict import PROVED, FunctionVerdict, Verdict

_FINDINGS = (Verdict.REGRESSION, Verdict.CHANGED, Verdict.UNKNOWN)
_EARLY_FILES = 2
_READING_SHARE = 0.25
"""For the files that a change reaches. It keeps both cores busy, so it counts twice."""


def compare(
    change: Change,
    request: Request,
    effort: float,
    deadline: Deadline,
    progress: Progress,
    if_affected: bool = False,
) -> list[FunctionVerdict]:
    """With `if_affected`, the request's function is passed over unless the change can reach it.

    Raises `Stopped` if nothing could be examined.
    """

    def work(progress: Progress) -> list[FunctionVerdict]:
        with tempfile.TemporaryDirectory(prefix="gitverify-") as scratch:
            codebases = codebases_of(change, request, Path(scratch))
            # The compiler is at work while the engines are imported.
            from gitverify.schedule.functions import judge_functions
            from gitverify.schedule.scheduler import Scheduler
            from gitverify.schedule.versions import Versions

            scheduler = Scheduler(request, effort, deadline, progress)
            versions = Versions(codebases, change.files, request, Effort(effort * _READING_SHARE))
            return _with_gaps(*judge_functions(versions, scheduler, if_affected))

    return contained(work, deadline, progress)


def unexamined(change: Change, request: Request, stop: Stopped) -> list[FunctionVerdict]:
    """What stands in for the verdicts of a comparison that was stopped."""
    changed = [file.new or file.old or "" for file in change.files]
    paths = [*filter(is_c, changed)] or [path for path in changed if not cannot_be_c(path)]
    paths = [*filter(request.selects, paths)] or paths or [""]
    why = stop.reason, stop.remedy or "", stop.cause
    gaps = (Gap(path, 1, request.function or Path(path).name, *why) for path in paths)
    return _with_gaps([], list(gaps)[: 1 if request.function else None])


def codebases_of(change: Change, request: Request, scratch: Path) -> list[Codebase]:
    """Old and new, with the compiler started on what will be asked first."""
    toolchain = Toolchain(request.compiler)
    builds = builds_of(change, toolchain, request.settings, scratch, request.build_cache)
    codebases = [*map(Codebase, builds)]
    sources = [file for file in change.files if (file.new or "").endswith(".c")]
    for side, codebase in enumerate(codebases):
        for path in filter(None, (file[side] for file in sources[:_EARLY_FILES])):
            codebase.start_early(path)
    return codebases


def _with_gaps(verdicts: list[FunctionVerdict], gaps: Iterable[Gap]) -> list[FunctionVerdict]:
    """An edit that was not seen takes back a proof, and adds a remark to any other verdict."""
    for gap in gaps:
        same = [v for v in verdicts if (v.file, v.name) == (gap.file, gap.name)]
        if same and same[0].verdict not in PROVED:
            same[0].remarks.append(f"line {gap.line}: {gap.reason}")
            continue
        if holders := [v for v in verdicts if v.name in gap.users and v.verdict in _FINDINGS]:
            holders[0].remarks.append(f"{gap.file}:{gap.line}: {gap.reason}")
            continue
        verdicts = [verdict for verdict in verdicts if verdict not in same]
        unseen = FunctionVerdict(
            file=gap.file, name=gap.name, line=gap.line, verdict=Verdict.UNKNOWN
        )
        unseen.reason, unseen.remedy = gap.reason, gap.remedy or None
        unseen.cause = gap.cause
        unseen.established = "equivalent as this configuration compiles it" if same else None
        verdicts.append(unseen)
    return verdicts
