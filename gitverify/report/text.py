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

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import TextIO

from gitverify.pipeline.gate import Status, commit_status, function_status, worst
from gitverify.report import terminal as styles
from gitverify.report.terminal import BOLD, DIM, Terminal, abridged, inert
from gitverify.verdict import (
    WORST_FIRST,
    CommitReport,
    FunctionVerdict,
    Observation,
    Verdict,
    Witness,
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
_REPLAYS = {"native": "compiled and run", "interpreter": "run in the interpreter"}
_INDENT = " " * 4
_LABEL_WIDTH = 10
_MOST_ROWS = 12
_MOST_NAMES = 5
_LONGEST_VALUE = 240
_LONGEST_CELL = 100


def write_text(reports: Iterable[CommitReport], stream: TextIO) -> None:
    out = Terminal(stream)
    statuses = []
    shown = 0
    for report in reports:
        statuses.append(commit_status(report))
        if report.functions or report.remarks:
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


def write_log(reports: Iterable[CommitReport], stream: TextIO) -> None:
    """One line a report."""
    out = Terminal(stream)
    for report in reports:
        verdicts = [function.verdict for function in report.functions]
        style = _VERDICT_STYLES[min(verdicts, key=WORST_FIRST.index)] if verdicts else DIM
        facts = [*([] if report.stale else [tally(report.functions)]), *report.remarks]
        if (status := commit_status(report)) is not Status.PASSED:
            facts.insert(0, status.name.lower())
        summary = out.paint(f"[{'; '.join(facts)}]", style)
        out.print(f"{_title(report, out)}  {summary}")


def _title(report: CommitReport, out: Terminal) -> str:
    subject = out.paint(abridged(report.subject, _LONGEST_CELL), BOLD)
    if report.committed and report.new:
        return f"{out.paint(report.new[:7], styles.YELLOW)} {subject}"
    return subject


def _commit(report: CommitReport, out: Terminal) -> Iterator[str]:
    yield _title(report, out)
    yield from (out.paint(f"({remark})", DIM) for remark in report.remarks)
    if report.stale:
        return
    name_width = min(max((len(function.name) for function in report.functions), default=0), 32)
    apart = True
    for function in report.functions:
        details = list(_details(function, out))
        if apart or details:
            yield ""
        yield _headline(function, name_width, out)
        yield from details
        apart = bool(details)
    yield ""
    yield _summary(report, out)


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
    columns = (
        out.paint(function.verdict.ljust(_LABEL_WIDTH), _VERDICT_STYLES[function.verdict]),
        out.paint(function.name.ljust(name_width), BOLD),
        inert(_place(function.file, function.line)),
        out.paint(f"({', '.join(asides)})" if asides else "", DIM),
    )
    return "  " + "  ".join(columns)


def _details(function: FunctionVerdict, out: Terminal) -> Iterator[str]:
    for sentence in filter(None, (function.reason, *function.remarks)):
        yield from (_INDENT + line for line in _wrap(sentence, out.width - len(_INDENT)))
    if function.witness:
        yield from _witness(function.witness, out)
    cause = function.cause_at
    facts = {
        "at": cause and _place(cause.file, cause.line),
        "so far": function.established,
        "try": function.remedy,
        "reaches": _names(function.callers),
    }
    for label, fact in facts.items():
        if fact:
            yield from _labelled(label, [fact], out)


def _witness(witness: Witness, out: Terminal) -> Iterator[str]:
    inputs = [
        f"{name} = {abridged(value, _LONGEST_VALUE)};" for name, value in _grouped(witness.inputs)
    ]
    if len(inputs) > _MOST_ROWS:
        inputs[_MOST_ROWS - 1 :] = [_more(len(inputs) - _MOST_ROWS + 1)]
    yield from _labelled("input", inputs or ["any"], out)
    if witness.observations:
        yield from _side_by_side(witness.observations, out)
    if place := witness.parts_at:
        quote = abridged(place.text or "", _LONGEST_CELL)
        yield from _labelled("parts at", [f"{_place(place.file, place.line)}  {quote}"], out)
    kept = f"; kept as {witness.reproducer}" if witness.reproducer else ""
    yield from _labelled("replay", [_REPLAYS[witness.replayed] + kept], out)


def _grouped(inputs: Mapping[str, str]) -> list[tuple[str, str]]:
    """The inputs, with each run of `a[0]`, `a[1]`, ... as one initialiser."""
    runs: list[tuple[str, list[str]]] = []
    for name, value in inputs.items():
        if runs and name == re.sub(r"\[0\]$", f"[{len(runs[-1][1])}]", runs[-1][0]):
            runs[-1][1].append(value)
        else:
            runs.append((name, [value]))
    return [
        (f"{name.removesuffix('[0]')}[{len(values)}]", f"{{{', '.join(values)}}}")
        if values[1:]
        else (name, values[0])
        for name, values in runs
    ]


def _side_by_side(observations: Sequence[Observation], out: Terminal) -> Iterator[str]:
    # If some rows must go, those that agree go first.
    ranked = sorted(enumerate(observations), key=lambda row: row[1].old == row[1].new)
    kept = [observation for _, observation in sorted(ranked[:_MOST_ROWS], key=lambda row: row[0])]
    rows = [("", "old", "new"), *((row.what, *_contrast(row.old, row.new)) for row in kept)]
    room = out.width - len(_INDENT) - 4
    what_width = max(_LABEL_WIDTH - 2, min(max(len(inert(row[0])) for row in rows), room // 3))
    old_width = min(max(len(inert(row[1])) for row in rows), (room - what_width) // 2)
    widths = (what_width, old_width, room - what_width - old_width)
    for number, row in enumerate(rows):
        differs = number > 0 and row[1] != row[2]
        cells = [_wrap(cell, width) for cell, width in zip(row, widths, strict=True)]
        for what, old, new in zip_longest(*cells, fillvalue=""):
            yield _INDENT + "  ".join(
                (
                    out.paint(what.ljust(what_width), DIM),
                    out.paint(old.ljust(old_width), styles.CYAN if differs else DIM),
                    out.paint(new, styles.YELLOW if differs else DIM),
                )
            )
    if len(observations) > _MOST_ROWS:
        yield _INDENT + _more(len(observations) - _MOST_ROWS)


def _contrast(old: str, new: str) -> tuple[str, str]:
    """Two values, abridged so that their first difference is still in view."""
    differences = (at for at, (a, b) in enumerate(zip_longest(old, new)) if a != b)
    start = next(differences, 0) - _LONGEST_CELL // 2
    if start > 3 and max(len(old), len(new)) > _LONGEST_CELL:
        old, new = f"...{old[start:]}", f"...{new[start:]}"
    return abridged(old, _LONGEST_CELL), abridged(new, _LONGEST_CELL)


def _summary(report: CommitReport, out: Terminal) -> str:
    counts = f"{tally(report.functions)}."
    status = commit_status(report)
    if status is Status.PASSED:
        return f"{out.paint('Passed:', styles.GREEN)} {counts}"
    culprits = [f for f in report.functions if function_status(f, report.claim) is status]
    regressed = [f.name for f in culprits if f.verdict is Verdict.REGRESSION]
    others = [f.name for f in culprits if f.verdict is not Verdict.REGRESSION]
    causes = [f"{_names(regressed)} regressed"] if regressed else []
    if others:
        finding = "changed" if status is Status.FAILED else "could not be proved"
        claim = abridged(report.claim or "", 40)
        causes.append(f'{_names(others)} {finding} though "{claim}" claims equivalence')
    advice = ""
    if report.committed:
        name = culprits[0].name if len(culprits) == 1 else "NAME"
        advice = f' To accept, add "Verify: accept {name}" to the commit message.'
    verdict = out.paint(f"{status.name.capitalize()}:", styles.RED)
    return f"{verdict} {inert('; '.join(causes))} ({tally(report.functions)}).{inert(advice)}"


def _labelled(label: str, texts: Iterable[str], out: Terminal) -> Iterator[str]:
    for text in texts:
        for line in _wrap(text, out.width - len(_INDENT) - _LABEL_WIDTH):
            yield f"{_INDENT}{out.paint(label.ljust(_LABEL_WIDTH), DIM)}{line}"
            label = ""


def _wrap(text: str, width: int) -> list[str]:
    return textwrap.wrap(inert(text), width, break_on_hyphens=False)


def _place(file: str, line: int) -> str:
    return f"{file}:{line}" if line else file


def _names(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + rest


def _more(count: int) -> str:
    return f"/* and {count} more, which --format json lists */"
