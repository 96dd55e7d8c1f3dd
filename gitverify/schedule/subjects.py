"""The functions under verification, and what their callers say about the static ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf
from typing import NamedTuple

from gitverify.effort import Effort, reading_within
from gitverify.errors import Cause, OutOfEffort, Unsupported
from gitverify.impact.edits import Edit
from gitverify.schedule.ladder import HOPELESS, SIGNATURE, Ladder, verdict_on
from gitverify.schedule.obligation import Finding, Shortfall, applied
from gitverify.schedule.strategies import Kind, Lane, Strategy
from gitverify.schedule.versions import Misfit, Versions
from gitverify.verdict import PROVED, Assumption, FunctionVerdict, Topic, Verdict, merged

_MORE_EFFORT = "`[[function]] requires` to narrow the inputs, or a larger --budget"
_INSIST = " (--function and --expect use all of it)"
_SECOND_OPINION = 0.3
"""The effort for a lane that cannot add a verdict, but only make one graver or milder."""
_MOST_PREPARING = 1.0
_MOST_REOPENINGS = 2


class _Judged(NamedTuple):
    verdict: FunctionVerdict
    premises: Sequence[str]


class Subject:
    kind: Kind = "function"

    def __init__(self, versions: Versions, edit: Edit, is_reported: bool) -> None:
        self.versions = versions
        self.edit = edit
        self.name = edit.name
        self.is_reported = is_reported
        """False for a caller that is verified only for the sake of its helper."""
        alone = Verdict.ADDED if edit.old_key is None else Verdict.REMOVED
        self.is_paired = edit.old_key is not None and edit.new_key is not None
        self.verdict = verdict_on(edit, Verdict.UNKNOWN if self.is_paired else alone)
        self.is_due = self.is_paired and is_reported
        self.was_tried = False
        self._was_scheduled = False
        self.premises: Sequence[str] = ()
        """The functions that its proof takes to be alike."""
        self.was_proved_alone = False
        """Whether its own edit changes nothing, though it may reach one that is not proved."""
        self.harmless: list[str] = []
        """Such functions that are reported with this one."""
        self.most_effort = inf
        self.callers: list[Subject] = []
        """Those that are verified."""
        self.caller_names: list[str] = []
        # A header's static function is an interface: code outside the repository calls it.
        is_named = versions.request.function is not None
        self.is_exposed = is_named or not edit.is_static or edit.file.endswith(".h")
        """Whether it must stand up to any input, as far as is known."""
        self.is_private = False
        """Whether `callers` are the only way to run it."""
        self.is_asked_for = False
        """Whether it calls a private function that is not proved."""
        self._reopenings = 0

    @property
    def is_alike(self) -> bool:
        """Whether it is proved for every input, and not only for those that the settings allow."""
        names, declared = (
            (self.edit.name, self.edit.old_name),
            self.versions.request.settings.function,
        )
        is_limited = any(each.requires and each.name in names for each in declared)
        return self.verdict.verdict in PROVED and not is_limited

    @property
    def is_aside(self) -> bool:
        """Whether it is verified only for a second opinion on a function that it calls."""
        return not self.is_reported and self.most_effort < inf

    def prepare(self) -> None:
        """Does here what each of its lanes would start with."""
        versions, edit = self.versions, self.edit
        if edit.old_key and edit.new_key:
            with suppress(Unsupported, Misfit, OutOfEffort), reading_within(_MOST_PREPARING):
                versions.prepare(edit.old_key, versions.new.key(edit.new_key))

    def pursue(self, strategies: Sequence[Strategy], effort: Effort) -> Iterator[Finding]:
        impact = self.versions.impact
        impact.frontier = impact.frontier.afresh()
        ladder = Ladder(self.versions, self.edit, effort, self.is_reported)
        for verdict in ladder.climb(lambda *_: applied(ladder, strategies, effort), effort):
            is_decided = verdict.verdict is not Verdict.UNKNOWN
            answer = Lane.PROVING if verdict.verdict in PROVED else Lane.REFUTING
            premises = list(impact.frontier.presumed) if verdict.verdict in PROVED else []
            judged = _Judged(verdict, premises)
            yield Finding(judged, answer if is_decided else None, verdict.method == HOPELESS)

    def conclude(self, findings: Sequence[Finding], shortfall: Shortfall | None) -> None:
        self.is_due, self.was_tried = False, bool(findings or (shortfall and shortfall.spent))
        self._was_scheduled = True
        if findings and findings[0].answer:
            self.verdict, self.premises = findings[0].outcome
            if shortfall:
                _note_the_clock(self.verdict)
        else:
            assert shortfall
            self.verdict = self._unknown([each.outcome.verdict for each in findings], shortfall)

    def _unknown(self, said: Sequence[FunctionVerdict], shortfall: Shortfall) -> FunctionVerdict:
        """Later findings say more than earlier ones, and an obstacle more than either."""
        verdict = verdict_on(self.edit, Verdict.UNKNOWN, effort=shortfall.account)
        for each in sorted(said, key=lambda each: each.method == HOPELESS):
            if each.reason:
                verdict.reason, verdict.cause_at = each.reason, each.cause_at
            verdict.established = each.established or verdict.established
            verdict.remedy = each.remedy or verdict.remedy
            verdict.cause = each.cause or verdict.cause
        if shortfall.cause is not Cause.EFFORT or not verdict.reason:
            verdict.reason, verdict.cause_at = shortfall.reason, None
        if shortfall.cause is not Cause.EFFORT or not verdict.cause:
            verdict.cause = shortfall.cause
        if verdict.cause in (Cause.EFFORT, Cause.CLOCK):
            insists = self.versions.request.insists
            verdict.remedy = verdict.remedy or _MORE_EFFORT + ("" if insists else _INSIST)
        return verdict

    def settle_as_identical(self, premises: Sequence[str], assumptions: list[Assumption]) -> None:
        self.verdict = verdict_on(self.edit, Verdict.EQUIVALENT, method="identical")
        self.verdict.assumptions = assumptions
        self.premises, self.is_due = premises, False

    def reopen(self) -> None:
        """Its proof took a callee to be alike that may not be."""
        request, is_identical = self.versions.request, self.verdict.method == "identical"
        reason = "its own code is proved alike, but it may reach an edit that is not"
        self.verdict = verdict_on(self.edit, Verdict.UNKNOWN, reason=reason, cause=Cause.EFFORT)
        self.premises, self.was_proved_alone = (), True
        self._reopenings += 1
        if is_identical and not self.edit.text_changed and self.versions.reports_every_edit:
            self.is_reported = False
        self.is_due = self.is_reported and self._reopenings <= _MOST_REOPENINGS
        self.was_tried = self._was_scheduled = self._reopenings > _MOST_REOPENINGS
        if not request.insists:
            self.most_effort = _SECOND_OPINION

    def ask_for(self, helper: Subject) -> None:
        """Unless equivalence is claimed, `changed` passes whether or not a caller can tell."""
        is_settled = helper.verdict.verdict is Verdict.CHANGED or helper.most_effort < inf
        is_minor = is_settled and not (self.versions.request.insists or self.is_reported)
        if not self.is_reported and (not self.is_asked_for or not is_minor):
            self.most_effort = _SECOND_OPINION if is_minor or not helper.is_private else inf
        self.is_asked_for |= helper.is_private

    def _outermost(self, seen: set[Subject]) -> Iterator[Subject]:
        """The callers at which a difference stops: it is hidden there, or anyone can see it."""
        for caller in self.callers:
            if caller not in seen:
                seen.add(caller)
                if caller.is_private and caller.verdict.verdict not in PROVED:
                    yield from caller._outermost(seen)
                else:
                    yield caller

    def callers_to_verify(self) -> list[Subject]:
        """Those that could still hide this one's difference, or show its fault."""
        if not self.is_reported or self._final().verdict in PROVED:
            return []
        callers = list(self._outermost({self})) if self.is_private else self.callers
        is_shown = any(caller.verdict.witness for caller in callers)
        is_grave = self.verdict.verdict is Verdict.REGRESSION
        if is_shown and not is_grave and self.verdict.witness and not self._has_new_callers():
            return []
        return [c for c in callers if c.is_paired and not (c._was_scheduled or c.is_alike)]

    def _has_new_callers(self) -> bool:
        return any(not (caller._was_scheduled or caller.is_reported) for caller in self.callers)

    def report(self) -> FunctionVerdict:
        verdict = self._final()
        if self.harmless:
            names = ", ".join(self.harmless)
            verdict.remarks.append(
                f"edited harmlessly, but able to reach an unproved edit: {names}"
            )
        is_late = any(each.verdict.cause is Cause.CLOCK for each in self._outermost({self}))
        if is_late and verdict.verdict not in PROVED and verdict.cause is not Cause.CLOCK:
            _note_the_clock(verdict)
        return verdict

    def _final(self) -> FunctionVerdict:
        own = self.verdict
        if own.verdict in PROVED or not self.is_paired:
            return own
        verdict = replace(own, remarks=list(own.remarks))
        verdict.callers = self.caller_names
        if self.is_exposed:
            if (
                own.witness
                and self.callers
                and all(c.verdict.verdict in PROVED for c in self.callers)
            ):
                verdict.remarks.append(
                    "none of its callers in the repository, tests apart, can tell"
                )
            return verdict
        outermost = list(self._outermost({self})) if self.is_private else []
        callers = [caller for caller in outermost if caller.is_paired]
        # An added caller may pass what no old one did. If the interface changed, it has no past.
        added = [c.name for c in outermost if not c.is_paired and own.method != SIGNATURE]
        if added:
            verdict.remarks.append(f"it has a new caller: {', '.join(added)}")
        names = ", ".join(caller.edit.name for caller in callers)
        by_verdict = {caller.verdict.verdict: caller for caller in reversed(callers)}
        if callers and not added and all(found in PROVED for found in by_verdict):
            how = "was not decided" if own.verdict is Verdict.UNKNOWN else "differs"
            reason = f"on its own inputs it {how}, but no caller can tell ({names})"
            verdict = verdict_on(self.edit, Verdict.EQUIVALENT, method="callers", reason=reason)
            verdict.assumptions = _assumed_through(callers)
            return verdict
        shown = by_verdict.get(Verdict.REGRESSION) or by_verdict.get(Verdict.CHANGED)
        if shown and shown.verdict.witness and _needs_witness(own, shown):
            return self._through(shown, verdict)
        if own.method == SIGNATURE:
            reason = f"its parameters changed, and its callers were not all decided ({names})"
            cause = next(filter(None, (each.verdict.cause for each in callers)), Cause.EFFORT)
            details = {"reason": reason, "cause": cause, "callers": verdict.callers}
            return verdict_on(self.edit, Verdict.UNKNOWN, **details)
        if own.verdict is Verdict.REGRESSION and Verdict.REGRESSION not in by_verdict:
            verdict.verdict = Verdict.CHANGED
            verdict.remarks.append("it is static, and no caller was shown to cause this fault")
        return verdict

    def _through(self, caller: Subject, verdict: FunctionVerdict) -> FunctionVerdict:
        seen = caller.verdict
        # A caller that was edited too has its own report, and may owe its fault to its own edit.
        severity = Verdict.CHANGED if caller.is_reported else seen.verdict
        reason = f"through {caller.edit.name}: {seen.reason}"
        details = {"method": "callers", "reason": reason, "witness": seen.witness}
        return verdict_on(self.edit, severity, callers=verdict.callers, **details)


def _assumed_through(callers: Sequence[Subject]) -> list[Assumption]:
    only = Assumption(Topic.CALLERS, tuple(caller.name for caller in callers))
    inherited = [each for caller in callers for each in caller.verdict.assumptions]
    return merged([Assumption(Topic.UNCHECKED, ("callers",)), only, *inherited])


def _needs_witness(own: FunctionVerdict, caller: Subject) -> bool:
    """Whether a caller's finding says more about a helper than the helper's own verdict."""
    if own.method == SIGNATURE:
        return True
    graver = caller.verdict.verdict is Verdict.REGRESSION and own.verdict is not Verdict.REGRESSION
    return not caller.is_reported and (graver or own.verdict is Verdict.UNKNOWN)


def _note_the_clock(verdict: FunctionVerdict) -> None:
    verdict.cause = Cause.CLOCK
    verdict.remarks.append("the budget's seconds cut this short; another run may say more")
