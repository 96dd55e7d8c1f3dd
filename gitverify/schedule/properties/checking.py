"""Share a budget among properties, each checked in killable workers.

A kind of property is a list of stages. The checkers of one stage race, the first to decide ends
the others, and a later stage starts only for what the earlier one left open.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from importlib import import_module

from gitverify.effort import Effort
from gitverify.errors import Unsupported, UsageError
from gitverify.schedule.properties.task import Checker, Outcome, Task
from gitverify.schedule.workers import OUT_OF_TIME, Finished, Workers
from gitverify.settings import PropertySettings
from gitverify.verdict import Place, Truth

_HOPELESS = "none"
"""The method of an `unknown` that more time would not change."""
_MISFIT = "misfit"
"""Likewise, where the property is not about this code."""


def _stages(declared: PropertySettings) -> list[Sequence[Checker]]:
    if declared.ctl is not None or declared.preset == "terminates":
        return [[import_module(f"{__package__}.temporal").check]]
    kind = "safety" if declared.preset == "safe" else "relational"
    return list(import_module(f"{__package__}.{kind}").STAGES)


class Check:
    """One task, and what is known of it so far."""

    def __init__(self, task: Task, is_inherited: bool = False) -> None:
        self.task = task
        self.is_inherited = is_inherited
        """Whether it is no part of the version under review, so that a mistake is no error."""
        self.outcome = Outcome()
        self.applies = True
        self.stages = _stages(task.declared)

    @property
    def is_open(self) -> bool:
        return self.outcome.truth is Truth.UNKNOWN and self.outcome.method not in (
            _HOPELESS,
            _MISFIT,
        )

    def update(self, outcome: Outcome) -> None:
        """An `unknown` adds to what is known; any other outcome replaces it."""
        if outcome.truth is Truth.UNKNOWN and outcome.method not in (_HOPELESS, _MISFIT):
            outcome = replace(self.outcome, **{k: v for k, v in vars(outcome).items() if v})
        self.outcome, self.applies = outcome, outcome.method != _MISFIT

    def outcomes(self, checker: Checker, effort: Effort) -> Iterator[Outcome]:
        task = self.task
        try:
            if task.codebase.tree.read(task.declared.file) is None:
                raise task.mistake(f"`file`: there is no {task.declared.file}")
            yield from checker(task, effort)
        except Unsupported as failure:
            at = Place(file=failure.file, line=failure.line) if failure.line else None
            remedy = failure.remedy or None
            yield Outcome(method=_HOPELESS, reason=failure.reason, cause_at=at, remedy=remedy)
        except UsageError as mistake:
            if not self.is_inherited:
                raise
            yield Outcome(method=_MISFIT, reason=f"it does not apply to this code: {mistake}")

    def finish(self) -> None:
        outcome = self.outcome
        if outcome.truth is Truth.UNKNOWN:
            if self.is_open:
                outcome.remedy = outcome.remedy or "a larger --budget"
            outcome.method, outcome.reason = None, outcome.reason or "the budget ran out"


def run_checks(
    checks: Sequence[Check], effort: Effort, progress: Callable[[int, int, str], None]
) -> None:
    """Leaves each check with its final outcome."""
    if not checks:
        return
    cores = checks[0].task.request.jobs
    jobs: dict[int, Check] = {}

    def submit(check: Check, checker: Checker) -> None:
        def job() -> Iterator[Outcome]:
            behind = sum(other > handle for other in jobs)
            share = 0.97 / (1 + behind / cores if behind >= cores else 1)
            return check.outcomes(checker, effort.share(share))

        handle = workers.submit(job)
        jobs[handle] = check

    def next_stage(check: Check) -> None:
        if check.stages and check not in jobs.values():
            for checker in check.stages.pop(0):
                submit(check, checker)

    with Workers(cores, effort) as workers:
        has_room = sum(len(check.stages[-1]) for check in checks) <= cores
        for check in checks:
            # Early stages only keep easy properties from waiting behind hard ones.
            del check.stages[: -1 if has_room else 0]
            next_stage(check)
        for handle, item in workers.results():
            check = jobs[handle]
            if isinstance(item, Finished):
                del jobs[handle]
                if item.reason and item.reason != OUT_OF_TIME:
                    check.outcome.reason = f"the verifier stopped: {item.reason}"
                next_stage(check)
                continue
            check.update(item)
            if not check.is_open:
                for other in [other for other in jobs if jobs[other] is check]:
                    workers.cancel(other)
                    del jobs[other]
            progress(sum(not c.is_open for c in checks), len(checks), check.task.declared.name)
    for check in checks:
        check.finish()
