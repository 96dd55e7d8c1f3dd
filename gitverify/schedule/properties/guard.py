"""Which properties to check: all of one version, or those that a change could have broken."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from gitverify.build.build import Build
from gitverify.build.toolchain import Toolchain
from gitverify.deadline import Deadline
from gitverify.effort import Effort, reading_within
from gitverify.impact.properties import affected
from gitverify.program.codebase import Codebase
from gitverify.schedule.containment import Progress, Stopped, contained
from gitverify.schedule.properties.checking import Check
from gitverify.schedule.properties.task import Task
from gitverify.schedule.request import Request
from gitverify.schedule.scheduler import Scheduler
from gitverify.settings import PropertySettings, Settings
from gitverify.tree import Change, FileChange
from gitverify.verdict import Grounds, PropertyVerdict, Truth

_READING_SHARE = 0.2
_SHARE_BEFORE_BASELINES = 0.8


def check_all(
    change: Change,
    declared: Sequence[PropertySettings],
    request: Request,
    deadline: Deadline,
    progress: Progress,
) -> list[PropertyVerdict]:
    """The properties of the change's new version."""
    with tempfile.TemporaryDirectory(prefix="gitverify-") as scratch:
        old, new = _codebases(change, request.settings, request, Path(scratch))
        checks = [Check(Task(each, new, old, request)) for each in declared]
        Scheduler(request, request.effort, deadline, progress).discharge(checks)
    return [_verdict(check, None) for check in checks]


def recheck(
    change: Change,
    before: Settings,
    request: Request,
    effort: float,
    deadline: Deadline,
    progress: Progress,
    in_hindsight: bool = False,
) -> list[PropertyVerdict]:
    """The properties that the change declares anew, drops, or could have broken.

    `in_hindsight`, they were declared later, and one that does not fit the code yet is left out.
    """
    work = partial(_recheck, change, before, request, effort, deadline, in_hindsight)
    try:
        return contained(work, deadline, progress)
    except Stopped as stop:
        declared = {each.name: each for each in (*before.property, *request.settings.property)}
        return [
            PropertyVerdict(
                name=name,
                file=each.file,
                new=Truth.UNKNOWN,
                reason=stop.reason,
                remedy=stop.remedy,
                cause=stop.cause,
            )
            for name, each in declared.items()
            if _is_selected(each, request)
        ]


def _recheck(
    change: Change,
    before: Settings,
    request: Request,
    effort: float,
    deadline: Deadline,
    in_hindsight: bool,
    progress: Progress,
) -> list[PropertyVerdict]:
    scheduler = Scheduler(request._replace(insists=True), effort, deadline, progress)
    earlier, current = (
        {each.name: each for each in settings.property if _is_selected(each, request)}
        for settings in (before, request.settings)
    )
    with tempfile.TemporaryDirectory(prefix="gitverify-") as scratch:
        old, new = _codebases(change, before, request, Path(scratch))
        due = [each for each in current.values() if earlier.get(each.name) == each]
        changed = change.files if _build(before) == _build(request.settings) else None
        if changed is not None:
            with reading_within(reading := effort * _READING_SHARE):
                due = affected(due, old, new, change.files, Effort(reading))
        planned: list[tuple[Check, str | None]] = []
        for name, each in current.items():
            edit = "added" if name not in earlier else "edited" if earlier[name] != each else None
            if edit or each in due:
                task = Task(each, new, old, request, None if edit or in_hindsight else changed)
                planned.append((Check(task, in_hindsight), edit))
        for name, each in earlier.items():
            if current.get(name) != each:
                check = Check(Task(each, new, old, request), is_inherited=True)
                planned.append((check, "replaced" if name in current else "removed"))
        # A property that compares two versions says nothing about the parent alone.
        inherited = request._replace(repro=None)
        baselines = {
            name: Check(Task(earlier[name], old, None, inherited), True)
            for name in dict.fromkeys(check.task.declared.name for check, _ in planned)
            if name in earlier and not earlier[name].mentions_parent()
        }
        conditional = [check for check, _ in planned if _is_conditional(check.task)]
        for check in conditional:
            baselines.pop(check.task.declared.name, None)
        checks = [*(check for check, _ in planned), *baselines.values()]
        scheduler.discharge(checks, _SHARE_BEFORE_BASELINES if conditional else 1)
        # Difference verification needs the parent only to tell a new failure from an old one.
        undone = [FileChange(file.new, file.old) for file in change.files]
        later = {
            task.declared.name: Check(Task(task.declared, old, new, inherited, undone), True)
            for task in (check.task for check in conditional if check.outcome.truth is Truth.FAILS)
        }
        scheduler.discharge(list(later.values()))
        baselines |= later
    return [
        _verdict(check, baselines.get(check.task.declared.name), edit=edit)
        for check, edit in planned
        if check.applies or not in_hindsight
    ]


def _is_conditional(task: Task) -> bool:
    return task.declared.preset == "safe" and task.changed is not None


def _is_selected(declared: PropertySettings, request: Request) -> bool:
    """By the command line alone: a commit cannot hide a property by excluding its file."""
    return Request(paths=request.paths).selects(declared.file)


def _build(settings: Settings) -> object:
    """The settings that change what code means."""
    return settings.include, settings.define, settings.integers, settings.function


def _codebases(
    change: Change, before: Settings, request: Request, scratch: Path
) -> tuple[Codebase, Codebase]:
    toolchain = Toolchain(request.compiler)
    return (
        Codebase(Build(change.old, toolchain, before, change.generated, scratch)),
        Codebase(Build(change.new, toolchain, request.settings, change.generated, scratch)),
    )


def _verdict(check: Check, baseline: Check | None, **details: Any) -> PropertyVerdict:
    declared, outcome = check.task.declared, check.outcome
    return PropertyVerdict(
        name=declared.name,
        file=declared.file,
        old=baseline.outcome.truth if baseline and baseline.applies else None,
        new=outcome.truth,
        **{field.name: getattr(outcome, field.name) for field in fields(Grounds)},
        **details,
    )
