"""The report for people.

3f9c2d1 Refactor the statistics

  regression  average  stats.c:12
    The new version divides by zero.
    input     count = 0;
                old  new
    returns     0    divides by zero
    parts at  stats.c:14  return total / count;
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from gitverify.pipeline.gate import Status, commit_status, function_status, property_status, worst
from gitverify.report import terminal as styles
from gitverify.report.details import LABEL_WIDTH, LONGEST_CELL, details, names, place_text
from gitverify.report.terminal import BOLD, DIM, Terminal, abridged, inert
from gitverify.verdict import (
    WORST_FIRST,
    CommitReport,
    FunctionVerdict,
    PropertyVerdict,
    Truth,
    Verdict,
    tally,
)

_VERDICT_STYLES = {
    Verdict.REGRESSION: styles.RED,
    Verdict.CHANGED: styles.YELLOW,
    Verdict.UNKNOWN: styles.MAGENTA,
    Verdict.FIXED: styles.GREEN,
    Verdict.EQUIVALENT: styles.GREEN,
    Verdict.ADDED: styles.CYAN,
    Verdict.REMOVED: styles.CYAN,
}
_TRUTH_STYLES = {Truth.FAILS: styles.RED, Truth.UNKNOWN: styles.MAGENTA, Truth.HOLDS: styles.GREEN}
_EDITS = {
    "added": "new property",
    "edited": "edited property",
    "replaced": "as the parent declared it",
    "removed": "removed property, as the parent declared it",
}


def write_text(reports: Iterable[CommitReport], stream: TextIO) -> None:
    out = Terminal(stream)
    statuses = []
    shown = 0
    for report in reports:
        statuses.append(commit_status(report))
        if report.functions or report.properties or report.remarks:
            if shown:
                out.print()
            shown += 1
            for line in _commit(report, out):
                out.print(line)
    if shown > 1:
        counts = [(statuses.count(status), status) for status in (Status.FAILED, Status.UNDECIDED)]
        outcome = ", ".join(f"{count} {status.name.lower()}" for count, status in counts if count)
        style = BOLD if worst(statuses) is Status.PASSED else styles.RED
        out.print()
        out.print(out.paint(f"{len(statuses)} changes: {outcome or 'all passed'}.", style))
    elif not shown and out.interactive:
        out.print(out.paint("No C function changed.", DIM))


def write_suspects(reports: Iterable[CommitReport], conclusion: str, stream: TextIO) -> None:
    """What a bisection found. The gate has no say in it."""
    out = Terminal(stream)
    for report in reports:
        for line in (_title(report, out), *_entries(report, out)):
            out.print(line)
    out.print(out.paint(conclusion, BOLD))


def write_log(reports: Iterable[CommitReport], stream: TextIO) -> None:
    """One line a report."""
    out = Terminal(stream)
    for report in reports:
        verdicts = [function.verdict for function in report.functions]
        style = _VERDICT_STYLES[min(verdicts, key=WORST_FIRST.index)] if verdicts else DIM
        facts = [
            *([] if report.stale else [tally(report.functions, report.properties)]),
            *report.remarks,
        ]
        if (status := commit_status(report)) is not Status.PASSED:
            facts.insert(0, status.name.lower())
        summary = out.paint(f"[{'; '.join(facts)}]", style)
        out.print(f"{_title(report, out)}  {summary}")


def _title(report: CommitReport, out: Terminal) -> str:
    subject = out.paint(abridged(report.subject, LONGEST_CELL), BOLD)
    if report.committed and report.new:
        return f"{out.paint(report.new[:7], styles.YELLOW)} {subject}"
    return subject


def _commit(report: CommitReport, out: Terminal) -> Iterator[str]:
    yield _title(report, out)
    yield from (out.paint(f"({remark})", DIM) for remark in report.remarks)
    if not report.stale:
        yield from _entries(report, out)
        yield _summary(report, out)


def _entries(report: CommitReport, out: Terminal) -> Iterator[str]:
    entries: list[FunctionVerdict | PropertyVerdict] = [*report.functions, *report.properties]
    name_width = min(max((len(entry.name) for entry in entries), default=0), 32)
    apart = True
    for entry in entries:
        lines = list(details(entry, out))
        if apart or lines:
            yield ""
        if isinstance(entry, FunctionVerdict):
            yield _headline(entry, name_width, out)
        else:
            yield _property_headline(entry, name_width, out)
        yield from lines
        apart = bool(lines)
    yield ""


def _headline(function: FunctionVerdict, name_width: int, out: Terminal) -> str:
    asides = []
    if function.old_name and function.old_name != function.name:
        asides.append(f"was {function.old_name}")
    if function.old_file and function.old_file != function.file:
        asides.append(f"from {function.old_file}")
    if function.method and function.verdict in (Verdict.EQUIVALENT, Verdict.FIXED):
        asides.append(f"proof: {function.method}")
    if function.accepted:
        asides.append("accepted")
    word = out.paint(function.verdict.ljust(LABEL_WIDTH), _VERDICT_STYLES[function.verdict])
    place = place_text(function.file, function.line)
    return _columns(word, function.name.ljust(name_width), place, asides, out)


def _property_headline(verdict: PropertyVerdict, name_width: int, out: Terminal) -> str:
    asides = [_EDITS[verdict.edit] if verdict.edit else "property"]
    if verdict.old is Truth.FAILS:
        asides.append("already failed" if verdict.new is Truth.FAILS else "failed before")
    elif verdict.old and verdict.old is not verdict.new:
        asides.append("held before" if verdict.old is Truth.HOLDS else "unknown before")
    if verdict.method and verdict.new is Truth.HOLDS:
        asides.append(f"proof: {verdict.method}")
    if verdict.accepted:
        asides.append("accepted")
    word = out.paint(verdict.new.ljust(LABEL_WIDTH), _TRUTH_STYLES[verdict.new])
    return _columns(word, verdict.name.ljust(name_width), verdict.file, asides, out)


def _columns(word: str, name: str, place: str, asides: Sequence[str], out: Terminal) -> str:
    aside = out.paint(f"({', '.join(asides)})" if asides else "", DIM)
    return "  " + "  ".join((word, out.paint(name, BOLD), inert(place), aside))


def _summary(report: CommitReport, out: Terminal) -> str:
    counts = tally(report.functions, report.properties)
    status = commit_status(report)
    if status is Status.PASSED:
        return f"{out.paint('Passed:', styles.GREEN)} {counts}."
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
    verdict = out.paint(f"{status.name.capitalize()}:", styles.RED)
    return f"{verdict} {inert('; '.join(causes))} ({counts}).{inert(advice)}"
