"""A declared property as an obligation for the scheduler."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from math import inf

from gitverify.effort import Effort
from gitverify.errors import Cause, Unsupported, UsageError
from gitverify.schedule.obligation import Finding, Shortfall, applied
from gitverify.schedule.properties.task import Outcome, Task
from gitverify.schedule.strategies import Kind, Lane, Strategy
from gitverify.settings import PropertySettings
from gitverify.verdict import Place, Truth

_HOPELESS = "none"
"""The method of an `unknown` that more effort would not change."""
_MISFIT = "misfit"
"""Likewise, where the property is not about this code."""
_MODULES = {"relational": "relational", "safe": "safety", "temporal": "temporal"}


def _kind(declared: PropertySettings) -> Kind:
    if declared.ctl is not None or declared.preset == "terminates":
        return "temporal"
    return "safe" if declared.preset == "safe" else "relational"


class Check:
    """One task, and what is known of it."""

    most_effort = inf

    def __init__(self, task: Task, is_inherited: bool = False) -> None:
        self.task = task
        self.name = task.declared.name
        self.kind = _kind(task.declared)
        self.is_inherited = is_inherited
        """Whether it is no part of the version under review, so that a mistake is no error."""
        self.outcome = Outcome()
        self.applies = True
        self._checker = import_module(f"{__package__}.{_MODULES[self.kind]}").Checker

    def pursue(self, strategies: Sequence[Strategy], effort: Effort) -> Iterator[Finding]:
        refuting = Lane.PROVING if self.kind == "temporal" else Lane.REFUTING  # It has one lane.
        answers = {Truth.HOLDS: Lane.PROVING, Truth.FAILS: refuting}
        for outcome in self._outcomes(strategies, effort):
            is_final = outcome.method in (_HOPELESS, _MISFIT)
            yield Finding(outcome, answers.get(outcome.truth), is_final)

    def _outcomes(self, strategies: Sequence[Strategy], effort: Effort) -> Iterator[Outcome]:
        task = self.task
        try:
            if task.codebase.tree.read(task.declared.file) is None:
                raise task.mistake(f"`file`: there is no {task.declared.file}")
            yield from applied(self._checker(task, effort), strategies, effort)
        except Unsupported as failure:
            at = Place(file=failure.file, line=failure.line) if failure.line else None
            outcome = Outcome(method=_HOPELESS, reason=failure.reason, cause_at=at)
            yield replace(outcome, remedy=failure.remedy or None, cause=failure.cause)
        except UsageError as mistake:
            if not self.is_inherited:
                raise
            yield Outcome(method=_MISFIT, reason=f"it does not apply to this code: {mistake}")

    def conclude(self, findings: Sequence[Finding], shortfall: Shortfall | None) -> None:
        if findings and findings[0].answer:
            self.outcome = findings[0].outcome
            self.outcome.cause = shortfall and shortfall.cause
            return
        assert shortfall
        if final := next((each.outcome for each in findings if each.is_final), None):
            self.applies = final.method != _MISFIT
            self.outcome = replace(final, method=None, cause=final.cause or Cause.UNSUPPORTED)
            return
        said = {
            key: value for each in findings for key, value in vars(each.outcome).items() if value
        }
        self.outcome = outcome = Outcome(**said)
        outcome.cause, outcome.effort = shortfall.cause, shortfall.account
        if shortfall.cause is not Cause.EFFORT or not outcome.reason:
            outcome.reason = shortfall.reason
        outcome.remedy = outcome.remedy or "a larger --budget"
