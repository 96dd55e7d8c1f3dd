"""The verdicts that deserve a mark on a line of code, for SARIF and for annotations."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from gitverify.app.gate import Status, function_status, property_status
from gitverify.report.details import plain_details
from gitverify.report.terminal import inert
from gitverify.report.wording import Entry, row, short_id
from gitverify.verdict import CommitReport, FunctionVerdict, Place, Truth, Verdict

Level = Literal["error", "warning", "note"]

RULES = {
    "regression": "A function faults on an input on which it did not before",
    "changed": "A function behaves differently on some input",
    "unknown": "A function was neither proved equivalent nor shown to differ",
    "property-fails": "A declared property fails",
    "property-unknown": "A declared property was neither proved nor refuted",
}
_LEVELS: dict[Status, Level] = {
    Status.FAILED: "error",
    Status.UNDECIDED: "warning",
    Status.PASSED: "note",
}


class Alert(NamedTuple):
    rule: str
    level: Level
    place: Place
    title: str
    lines: list[str]
    entry: Entry
    commit: str | None

    @property
    def rank(self) -> int:
        return list(_LEVELS.values()).index(self.level)


def alerts(reports: Iterable[CommitReport]) -> list[Alert]:
    """Those that fail the gate come first, since GitHub shows only so many."""
    return sorted((each for report in reports for each in _alerts(report)), key=lambda a: a.rank)


def _alerts(report: CommitReport) -> Iterator[Alert]:
    for function in report.functions:
        if function.verdict in (Verdict.REGRESSION, Verdict.CHANGED, Verdict.UNKNOWN):
            status = function_status(function, report.claim)
            yield _alert(report, function, function.verdict.value, status)
    for verdict in report.properties:
        if verdict.new is not Truth.HOLDS:
            yield _alert(report, verdict, f"property-{verdict.new}", property_status(verdict))


def _alert(report: CommitReport, entry: Entry, rule: str, status: Status) -> Alert:
    word, name, _, asides, _ = row(entry)
    title = f"{word}: {name}" + (f" ({', '.join(asides)})" if asides else "")
    lines = plain_details(entry)
    if report.claim and status is not Status.PASSED and rule in ("changed", "unknown"):
        lines.append(inert(f'"{report.claim}" claims equivalence.'))
    if commit := short_id(report):
        lines.append(inert(f"In {commit} {report.subject}"))
    commit_id = report.new if commit else None
    return Alert(rule, _LEVELS[status], _place(entry), inert(title), lines, entry, commit_id)


def _place(entry: Entry) -> Place:
    """Where the runs part, which is most often an edited line; else the cause or the function."""
    own = Place(file=entry.file, line=entry.line if isinstance(entry, FunctionVerdict) else 0)
    for place in (entry.witness and entry.witness.parts_at, entry.cause_at, own):
        if place and place.line and place.file == entry.file:
            return place
    return Place(file=entry.file, line=1)
