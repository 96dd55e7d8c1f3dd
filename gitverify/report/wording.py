"""What every report for people says, whatever it is written in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gitverify.app.gate import Status, commit_status, function_status, property_status
from gitverify.errors import Cause
from gitverify.report.details import names, place_text
from gitverify.report.terminal import abridged
from gitverify.verdict import CommitReport, FunctionVerdict, PropertyVerdict, Truth, Verdict, tally

Entry = FunctionVerdict | PropertyVerdict

_MOST_PROOFS, _MOST_UNKNOWNS = 8, 5
_NOT_BLOCKED = "not blocked"
_EDITS = {
    "added": "new property",
    "edited": "edited property",
    "replaced": "as the parent declared it",
    "removed": "removed property, as the parent declared it",
}


class Row(NamedTuple):
    """One headline of a report."""

    word: Verdict | Truth
    name: str
    place: str
    asides: list[str]
    entry: Entry | None
    """None for a row that stands for many functions with no details."""


def has_content(report: CommitReport) -> bool:
    return bool(report.functions or report.properties or report.remarks)


def rows(report: CommitReport) -> list[Row]:
    """A row for each verdict, except that many with nothing to tell them apart share one."""
    groups: dict[object, list[FunctionVerdict]] = {}
    for function in report.functions:
        groups.setdefault(_common_ground(function) or id(function), []).append(function)
    shared = {id(each) for group in groups.values() if _is_long(group) for each in group}
    firsts = {id(group[0]): group for group in groups.values()}
    found = []
    for function in report.functions:
        if id(function) not in shared:
            found.append(row(function))
        elif id(function) in firsts:
            found.append(_shared_row(firsts[id(function)]))
    return [*found, *map(row, report.properties)]


def _common_ground(function: FunctionVerdict) -> object:
    if function.verdict is Verdict.UNKNOWN and not function.accepted:
        return function.cause, None if function.cause is Cause.EFFORT else function.reason
    assumes = any(each.text for each in function.assumptions)
    is_plain = not (function.reason or function.evidence or function.witness or assumes)
    return function.verdict if is_plain else None


def _is_long(group: Sequence[FunctionVerdict]) -> bool:
    return len(group) > (_MOST_UNKNOWNS if group[0].verdict is Verdict.UNKNOWN else _MOST_PROOFS)


def _shared_row(group: Sequence[FunctionVerdict]) -> Row:
    first, files = group[0], {each.file for each in group}
    place = first.file if len(files) == 1 else f"{len(files)} files"
    name, entry = f"{len(group)} functions", None
    if first.verdict is Verdict.UNKNOWN:
        is_alike = all(each.reason == first.reason for each in group)
        reason = first.reason if is_alike else "the effort ran out; --function NAME says how far"
        entry = FunctionVerdict(file=place, name=name, verdict=first.verdict, reason=reason)
        entry.cause, entry.remedy = first.cause, first.remedy
    return Row(first.verdict, name, place, [names([each.name for each in group])], entry)


def row(entry: Entry) -> Row:
    accepted = ["accepted"] * entry.accepted
    if isinstance(entry, PropertyVerdict):
        return Row(entry.new, entry.name, entry.file, _of_property(entry) + accepted, entry)
    place = place_text(entry.file, entry.line)
    return Row(entry.verdict, entry.name, place, _of_function(entry) + accepted, entry)


def _of_function(function: FunctionVerdict) -> list[str]:
    asides = []
    if function.old_name and function.old_name != function.name:
        asides.append(f"was {function.old_name}")
    if function.old_file and function.old_file != function.file:
        asides.append(f"from {function.old_file}")
    if function.method and function.verdict in (Verdict.EQUIVALENT, Verdict.FIXED):
        asides.append(f"proof: {function.method}")
    if function.cause:
        asides.append(f"cause: {function.cause}")
    return asides


def _of_property(verdict: PropertyVerdict) -> list[str]:
    asides = [_EDITS[verdict.edit] if verdict.edit else "property"]
    if verdict.old is Truth.FAILS:
        asides.append("already failed" if verdict.new is Truth.FAILS else "failed before")
    elif verdict.old and verdict.old is not verdict.new:
        asides.append("held before" if verdict.old is Truth.HOLDS else "unknown before")
    if verdict.method and verdict.new is Truth.HOLDS:
        asides.append(f"proof: {verdict.method}")
    return asides


def outcome(report: CommitReport) -> str:
    """The gate's answer. What it lets through with something unknown has not passed."""
    status = commit_status(report)
    is_open = any(each.verdict is Verdict.UNKNOWN for each in report.functions)
    is_open |= any(each.new is Truth.UNKNOWN for each in report.properties)
    return _NOT_BLOCKED if status is Status.PASSED and is_open else status.name.lower()


def conclusion(report: CommitReport) -> str:
    """What follows the outcome."""
    counts = tally(report.functions, report.properties)
    status = commit_status(report)
    if status is Status.PASSED:
        return f"{counts}."
    if status is Status.ERROR:
        return "nothing could be examined."
    culprits = [f for f in report.functions if function_status(f, report.claim) is status]
    regressed = [f.name for f in culprits if f.verdict is Verdict.REGRESSION]
    others = [f.name for f in culprits if f.verdict is not Verdict.REGRESSION]
    causes = [f"{names(regressed)} regressed"] if regressed else []
    if others:
        finding = "changed" if status is Status.FAILED else "could not be proved"
        claim = abridged(report.claim or "", 40)
        causes.append(f'{names(others)} {finding} though "{claim}" claims equivalence')
    broken = list({p.name: None for p in report.properties if property_status(p) is status})
    if broken:
        finding = "failed" if status is Status.FAILED else "could not be decided"
        causes.append(f"{names(broken)} {finding}")
    advice = ""
    if report.committed:
        name, *more = [*(f.name for f in culprits), *broken]
        name = "NAME" if more else name
        advice = f' To accept, add "Verify: accept {name}" to the commit message.'
    return f"{'; '.join(causes)} ({counts}).{advice}"


def overall(outcomes: Sequence[str]) -> str:
    """`12 changes: 1 failed, 2 undecided.`"""
    kinds = [*(status.name.lower() for status in Status if status), _NOT_BLOCKED]
    counts = ", ".join(f"{outcomes.count(kind)} {kind}" for kind in kinds if kind in outcomes)
    if len(outcomes) == 1:
        return f"1 change: {outcomes[0]}."
    return f"{len(outcomes)} changes: {counts or 'all passed'}."


def short_id(report: CommitReport) -> str:
    """Empty if the change is no commit."""
    return report.new[:7] if report.committed and report.new else ""
