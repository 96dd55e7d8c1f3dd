"""The functions under verification, and what their callers say about the static ones."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from gitverify.build.layout import is_auxiliary
from gitverify.impact.edits import Edit
from gitverify.schedule.ladder import HOPELESS, SIGNATURE, verdict_on
from gitverify.schedule.versions import Versions
from gitverify.verdict import PROVED, FunctionVerdict, Verdict

_SMALL_TOKENS = 400
_MORE_TIME = "`[[function]] requires` to narrow the inputs, or a larger --budget"
_INSIST = " (--function and --expect use all of it)"


class Subject:
    def __init__(self, versions: Versions, edit: Edit, is_reported: bool) -> None:
        self.versions = versions
        self.edit = edit
        self.is_reported = is_reported
        """False for a caller that is verified only for the sake of its helper."""
        alone = Verdict.ADDED if edit.old_key is None else Verdict.REMOVED
        self.is_paired = edit.old_key is not None and edit.new_key is not None
        self.verdict = verdict_on(edit, Verdict.UNKNOWN if self.is_paired else alone)
        self.callers: list[Subject] = []
        # A header's static function is an interface: code outside the repository calls it.
        is_asked_for = versions.request.function is not None
        self.is_exposed = is_asked_for or not edit.is_static or edit.file.endswith(".h")
        """Whether it must stand up to any input, as far as is known."""
        self.is_private = False
        """Whether `callers` are the only way to run it, and are all being verified."""
        self.is_suspect = False
        """Whether an input that shows a difference is being confirmed."""
        self.is_minor = is_auxiliary(edit.file)
        self.rests_on: set[str] | None = None
        """If its graph is unchanged: the edited functions that it reaches."""

    @property
    def is_limited(self) -> bool:
        """Whether its verdict holds only for the inputs that the settings allow."""
        names = self.edit.name, self.edit.old_name
        return any(f.requires and f.name in names for f in self.versions.request.settings.function)

    @property
    def is_open(self) -> bool:
        return self.verdict.verdict is Verdict.UNKNOWN and self.verdict.method != HOPELESS

    @property
    def deserves_second_try(self) -> bool:
        """Whether its callers are next, though its quick proof failed with time to spare."""
        is_static = self.is_reported and not (self.is_exposed or self.is_minor)
        return is_static and self.verdict.reason is not None and not self.is_suspect

    def update(self, verdict: FunctionVerdict) -> None:
        """An `unknown` adds to what is known; any other verdict replaces it."""
        if verdict.verdict is Verdict.UNKNOWN and verdict.method != HOPELESS:
            known = self.verdict
            cause = verdict if verdict.reason else known
            # A search that reports how far it came has nothing left to confirm.
            self.is_suspect &= not verdict.established
            verdict = replace(
                known,
                reason=cause.reason,
                cause_at=cause.cause_at,
                established=verdict.established or known.established,
                remedy=verdict.remedy or known.remedy,
            )
        self.verdict = verdict

    def _outermost(self, seen: set[Subject]) -> Iterator[Subject]:
        """The callers at which a difference stops: it is hidden there, or anyone can see it."""
        for caller in self.callers:
            if caller not in seen:
                seen.add(caller)
                if caller.is_private and caller.verdict.verdict not in PROVED:
                    yield from caller._outermost(seen)
                else:
                    yield caller

    def undecided(self) -> list[Subject]:
        """The open functions that are worth more time for the sake of this one's report."""
        if not self.is_reported or not self.is_paired or self.rests_on is not None:
            return []
        verdict = self._final().verdict
        if verdict in PROVED:
            return []
        callers = list(self._outermost({self})) if self.is_private else []
        # Callers matter while they could still hide the difference, or show its fault.
        can_hide = not any(caller.verdict.witness for caller in callers)
        # Unless equivalence is claimed, `changed` passes the gate whether they hide it or not.
        can_hide &= self.versions.request.insists or not self.verdict.witness
        can_fault = self.verdict.verdict is Verdict.REGRESSION and verdict is Verdict.CHANGED
        wanted = callers if can_hide or can_fault else []
        return [each for each in (self, *wanted) if each.is_open]

    def may_hide(self) -> list[Subject]:
        """The callers whose first try could well show that they cannot tell."""
        callers = list(self._outermost({self})) if self.is_private else self.callers
        size = self.edit.size + sum(caller.edit.size for caller in callers)
        can_tell = any(caller.is_suspect or caller.verdict.witness for caller in callers)
        # For an exported function it would only make a remark.
        is_small = size <= (_SMALL_TOKENS if self.is_private else _SMALL_TOKENS / 2)
        return [*self.callers, *callers] if is_small and not can_tell else []

    def report(self) -> FunctionVerdict:
        verdict = self._final()
        if verdict.verdict is Verdict.UNKNOWN:
            if verdict.method != HOPELESS and not verdict.remedy:
                verdict.remedy = _MORE_TIME + ("" if self.versions.request.insists else _INSIST)
            verdict.method, verdict.reason = None, verdict.reason or "time ran out"
        return verdict

    def _final(self) -> FunctionVerdict:
        own = self.verdict
        if own.verdict in PROVED or not self.is_paired:
            return own
        verdict = replace(own, remarks=list(own.remarks))
        verdict.callers = [c.edit.name for c in self.callers if not c.is_reported]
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
        callers = [c for c in self._outermost({self}) if c.is_paired] if self.is_private else []
        names = ", ".join(caller.edit.name for caller in callers)
        by_verdict = {caller.verdict.verdict: caller for caller in reversed(callers)}
        if callers and all(found in PROVED for found in by_verdict):
            how = "was not decided" if own.verdict is Verdict.UNKNOWN else "differs"
            reason = f"on its own inputs it {how}, but no caller can tell ({names})"
            return verdict_on(self.edit, Verdict.EQUIVALENT, method="callers", reason=reason)
        shown = by_verdict.get(Verdict.REGRESSION) or by_verdict.get(Verdict.CHANGED)
        if shown and shown.verdict.witness and _needs_witness(own, shown):
            return self._through(shown, verdict)
        if own.method == SIGNATURE:
            reason = f"its parameters changed, and its callers were not all decided ({names})"
            return verdict_on(self.edit, Verdict.UNKNOWN, reason=reason, callers=verdict.callers)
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


def _needs_witness(own: FunctionVerdict, caller: Subject) -> bool:
    """Whether a caller's finding says more about a helper than the helper's own verdict."""
    if own.method == SIGNATURE:
        return True
    graver = caller.verdict.verdict is Verdict.REGRESSION and own.verdict is not Verdict.REGRESSION
    return not caller.is_reported and (graver or own.verdict is Verdict.UNKNOWN)
