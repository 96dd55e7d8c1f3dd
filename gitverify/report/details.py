"""The lines under a verdict in the text report: its reason, its witness and what would help."""

from __future__ import annotations

import io
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest

from gitverify.report import terminal as styles
from gitverify.report.terminal import DIM, Terminal, abridged, inert
from gitverify.verdict import FunctionVerdict, Observation, PropertyVerdict, Witness

_REPLAYS = {"native": "compiled and run", "interpreter": "run in the interpreter"}
_INDENT = " " * 4
LABEL_WIDTH = 10
_MOST_ROWS = 12
_MOST_NAMES = 5
_LONGEST_VALUE = 240
LONGEST_CELL = 100


def details(entry: FunctionVerdict | PropertyVerdict, out: Terminal) -> Iterator[str]:
    for sentence in filter(None, (entry.reason, *entry.remarks)):
        yield from (_INDENT + line for line in _wrap(sentence, out.width - len(_INDENT)))
    if entry.witness:
        yield from _witness(entry.witness, entry.evidence, out)
    else:
        yield from _labelled("evidence", entry.evidence, out)
    yield from _labelled("assumes", filter(None, (a.text for a in entry.assumptions)), out)
    cause = entry.cause_at
    facts = {
        "at": cause and place_text(cause.file, cause.line),
        "so far": entry.established,
        "effort": entry.effort,
        "try": entry.remedy,
        "reaches": names(entry.callers) if isinstance(entry, FunctionVerdict) else None,
    }
    for label, fact in facts.items():
        if fact:
            yield from _labelled(label, [fact], out)


def plain_details(entry: FunctionVerdict | PropertyVerdict) -> list[str]:
    """With no colour and no indent, for the formats that quote them."""
    return [line[len(_INDENT) :].rstrip() for line in details(entry, Terminal(io.StringIO()))]


def _witness(witness: Witness, evidence: Sequence[str], out: Terminal) -> Iterator[str]:
    inputs = [
        f"{name} = {abridged(value, _LONGEST_VALUE)};" for name, value in _grouped(witness.inputs)
    ]
    if len(inputs) > _MOST_ROWS:
        inputs[_MOST_ROWS - 1 :] = [_more(len(inputs) - _MOST_ROWS + 1)]
    yield from _labelled("input", inputs or ["any"], out)
    yield from _labelled("gives", evidence, out)
    if witness.observations:
        yield from _side_by_side(witness.observations, out)
    if place := witness.parts_at:
        quote = abridged(place.text or "", LONGEST_CELL)
        yield from _labelled("parts at", [f"{place_text(place.file, place.line)}  {quote}"], out)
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
    what_width = max(LABEL_WIDTH - 2, min(max(len(inert(row[0])) for row in rows), room // 3))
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
    start = next(differences, 0) - LONGEST_CELL // 2
    if start > 3 and max(len(old), len(new)) > LONGEST_CELL:
        old, new = f"...{old[start:]}", f"...{new[start:]}"
    return abridged(old, LONGEST_CELL), abridged(new, LONGEST_CELL)


def _labelled(label: str, texts: Iterable[str], out: Terminal) -> Iterator[str]:
    for text in texts:
        for line in _wrap(text, out.width - len(_INDENT) - LABEL_WIDTH):
            yield f"{_INDENT}{out.paint(label.ljust(LABEL_WIDTH), DIM)}{line}"
            label = ""


def _wrap(text: str, width: int) -> list[str]:
    return textwrap.wrap(inert(text), width, break_on_hyphens=False)


def place_text(file: str, line: int) -> str:
    return f"{file}:{line}" if line else file


def names(listed: Sequence[str]) -> str:
    rest = f" and {len(listed) - _MOST_NAMES} more" if len(listed) > _MOST_NAMES else ""
    return ", ".join(listed[:_MOST_NAMES]) + rest


def _more(count: int) -> str:
    return f"/* and {count} more, which --format json lists */"
