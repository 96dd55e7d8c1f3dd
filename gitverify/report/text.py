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

from collections.abc import Iterable, Iterator
from typing import TextIO

from gitverify.app.gate import Status, commit_status, worst
from gitverify.report import terminal as styles
from gitverify.report.details import LABEL_WIDTH, LONGEST_CELL, details
from gitverify.report.terminal import BOLD, DIM, Terminal, abridged, inert
from gitverify.report.wording import conclusion, has_content, outcome, overall, rows, short_id
from gitverify.verdict import WORST_FIRST, CommitReport, Truth, Verdict, tally

_STYLES: dict[str, str] = {
    Verdict.REGRESSION: styles.RED,
    Verdict.CHANGED: styles.YELLOW,
    Verdict.UNKNOWN: styles.MAGENTA,
    Verdict.FIXED: styles.GREEN,
    Verdict.EQUIVALENT: styles.GREEN,
    Verdict.ADDED: styles.CYAN,
    Verdict.REMOVED: styles.CYAN,
    Truth.FAILS: styles.RED,
    Truth.HOLDS: styles.GREEN,
}


def write_text(reports: Iterable[CommitReport], stream: TextIO) -> None:
    out = Terminal(stream)
    statuses, outcomes = [], []
    shown = 0
    for report in reports:
        statuses.append(commit_status(report))
        outcomes.append(outcome(report))
        if has_content(report):
            if shown:
                out.print()
            shown += 1
            for line in _commit(report, out):
                out.print(line)
    if shown > 1:
        style = BOLD if worst(statuses) is Status.PASSED else styles.RED
        out.print()
        out.print(out.paint(overall(outcomes), style))
    elif not shown and out.interactive:
        out.print(out.paint("No C function changed.", DIM))


def write_suspects(reports: Iterable[CommitReport], finding: str, stream: TextIO) -> None:
    """What a bisection found. The gate has no say in it."""
    out = Terminal(stream)
    for report in reports:
        for line in (_title(report, out), *_entries(report, out)):
            out.print(line)
    out.print(out.paint(finding, BOLD))


def write_log(reports: Iterable[CommitReport], stream: TextIO) -> None:
    """One line a report."""
    out = Terminal(stream)
    for report in reports:
        verdicts = [function.verdict for function in report.functions]
        style = _STYLES[min(verdicts, key=WORST_FIRST.index)] if verdicts else DIM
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
    return f"{out.paint(short_id(report), styles.YELLOW)} {subject}".lstrip()


def _commit(report: CommitReport, out: Terminal) -> Iterator[str]:
    yield _title(report, out)
    yield from (out.paint(f"({remark})", DIM) for remark in report.remarks)
    if not report.stale:
        yield from _entries(report, out)
        status = commit_status(report)
        style = styles.GREEN if status is Status.PASSED else styles.RED
        yield f"{out.paint(f'{outcome(report).capitalize()}:', style)} {inert(conclusion(report))}"


def _entries(report: CommitReport, out: Terminal) -> Iterator[str]:
    listed = rows(report)
    name_width = min(max((len(row.name) for row in listed), default=0), 32)
    apart = True
    for word, name, place, asides, entry in listed:
        lines = list(details(entry, out)) if entry else []
        if apart or lines:
            yield ""
        yield "  " + "  ".join(
            (
                out.paint(word.ljust(LABEL_WIDTH), _STYLES[word]),
                out.paint(name.ljust(name_width), BOLD),
                inert(place),
                out.paint(f"({', '.join(asides)})" if asides else "", DIM),
            )
        )
        yield from lines
        apart = bool(lines)
    yield ""
