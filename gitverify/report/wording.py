"""What every report for people says, whatever it is written in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gitverify.app.gate import Status, commit_status, function_status, property_status
from gitverify.report.details import names, place_text
from gitverify.report.terminal import abridged
from gitverify.verdict import CommitReport, FunctionVerdict, PropertyVerdict, Truth, Verdict, tally

Entry = FunctionVerdict | PropertyVerdict

_MOST_PROOFS = 8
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
    """None for the row that stands for many proved functions."""


def has_content(report: CommitReport) -> bool:
    return bool(report.functions or report.properties or report.remarks)


def rows(report: CommitReport) -> list[Row]:
    """A row for each verdict, except that a long run of plain proofs shares one."""
    proved = [function for function in report.functions if _is_plain_proof(function)]
    collapses = len(proved) > _MOST_PROOFS
    found = []
    for function in report.functions:
        if not (collapses and _is_plain_proof(function)):
            found.append(row(function))
        elif function is proved[0]:
            files = {each.file for each in proved}
            place = function.file if len(files) == 1 else f"{len(files)} files"
            listed = [names([each.name for each in proved])]
            found.append(Row(function.verdict, f"{len(proved)} functions", place, listed, None))
    return [*found, *map(row, report.properties)]


def row(entry: Entry) -> Row:
    accepted = ["accepted"] * entry.accepted
    if isinstance(entry, PropertyVerdict):
        return Row(entry.new, entry.name, entry.file, _of_property(entry) + accepted, entry)
    place = place_text(entry.file, entry.line)
    return Row(entry.verdict, entry.name, place, _of_function(entry) + accepted, entry)


def _is_plain_proof(function: FunctionVerdict) -> bool:
    return function.verdict is Verdict.EQUIVALENT and not (function.reason or function.evidence)


def _of_function(function: FunctionVerdict) -> list[str]:
    asides = []
    if function.old_name and function.old_name != function.name:
        asides.append(f"was {function.old_name}")
    if function.old_file and function.old_file != function.file:
        asides.append(f"from {function.old_file}")
    if function.method and function.verdict in (Verdict.EQUIVALENT, Verdict.FIXED):
        asides.append(f"proof: {function.method}")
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


def conclusion(report: CommitReport) -> str:
    """What follows `Passed:`, `Failed:` or `Undecided:`."""
    counts = tally(report.functions, report.properties)
    status = commit_status(report)
    if status is Status.PASSED:
        return f"{counts}."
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


def overall(statuses: Sequence[Status]) -> str:
    """`12 changes: 1 failed, 2 undecided.`"""
    counts = [(statuses.count(status), status) for status in (Status.FAILED, Status.UNDECIDED)]
    outcome = ", ".join(f"{count} {status.name.lower()}" for count, status in counts if count)
    if len(statuses) == 1:
        return f"1 change: {statuses[0].name.lower()}."
    return f"{len(statuses)} changes: {outcome or 'all passed'}."


def short_id(report: CommitReport) -> str:
    """Empty if the change is no commit."""
    return report.new[:7] if report.committed and report.new else ""
