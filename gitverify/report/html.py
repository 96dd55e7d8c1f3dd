"""One self-contained page: the verdicts at a glance, then each function's two versions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from html import escape
from itertools import zip_longest
from pathlib import Path
from typing import TextIO

from gitverify import __version__
from gitverify.app.gate import commit_status, worst
from gitverify.report.details import plain_details
from gitverify.report.graph import svg
from gitverify.report.terminal import inert
from gitverify.report.wording import Row, conclusion, has_content, outcome, overall, rows, short_id
from gitverify.verdict import CommitReport, Exhibit, Place, Source, Truth, Verdict, Witness, tally

_OPENED = (Verdict.REGRESSION, Verdict.CHANGED, Verdict.UNKNOWN, Truth.FAILS)
_LEGEND = "Edits are amber, blue lines lead back, and no path through a dashed box has an edit."
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
"""


def write_html(reports: Iterable[CommitReport], stream: TextIO) -> None:
    statuses, outcomes = [], []
    glances: list[str] = []
    sections = []
    for report in reports:
        statuses.append(commit_status(report))
        outcomes.append(outcome(report))
        if has_content(report):
            anchor = f"change-{len(glances) + 1}"
            glances.append(_glance(report, anchor))
            sections.append("\n".join(_commit(report, anchor)))
    summary = overall(outcomes) if glances else "No C function changed."
    style = Path(__file__).with_name("page.css").read_text()
    parts = [
        f"{_HEAD}<title>git verify: {summary}</title><style>{style}</style>",
        f'<h1>git verify <span class="{worst(statuses).name.lower()}">{summary}</span></h1>',
        f'<table class="glance">{"".join(glances)}</table>' if glances[1:] else "",
        *sections,
        f"<footer>gitverify {__version__}</footer></html>",
    ]
    # In ASCII, so that the stream's encoding cannot spoil it.
    print("\n".join(parts).encode("ascii", "xmlcharrefreplace").decode(), file=stream)


def _text(text: str) -> str:
    return escape(inert(text))


def _badge(word: str) -> str:
    return f'<span class="badge {word}">{word}</span>'


def _glance(report: CommitReport, anchor: str) -> str:
    marks = "".join(
        f'<i class="{row.word}" title="{_text(row.name)}: {row.word}"></i>' for row in rows(report)
    )
    return (
        f"<tr><td>{_badge(commit_status(report).name.lower())}<td><code>{short_id(report)}</code>"
        f'<td><a href="#{anchor}">{_text(report.subject)}</a><td>{marks}'
        f'<td class="aside">{tally(report.functions, report.properties)}'
    )


def _commit(report: CommitReport, anchor: str) -> Iterator[str]:
    yield f'<section id="{anchor}"><h2><code>{short_id(report)}</code> {_text(report.subject)}</h2>'
    yield from (f'<p class="aside">{_text(remark)}</p>' for remark in report.remarks)
    if not report.stale:
        status = commit_status(report).name.lower()
        word = outcome(report).capitalize()
        yield f'<p><b class="{status}">{word}:</b> {_text(conclusion(report))}</p>'
    for row in rows(report):
        yield from _entry(row, report.exhibits.get((row.entry.file if row.entry else "", row.name)))
    yield "</section>"


def _entry(row: Row, exhibit: Exhibit | None) -> Iterator[str]:
    headline = (
        f"{_badge(row.word)} <b><code>{_text(row.name)}</code></b> "
        f'<span class="aside">{_text(" · ".join([row.place, *row.asides]))}</span>'
    )
    lines = plain_details(row.entry) if row.entry else []
    if not (lines or exhibit):
        yield f'<div class="entry">{headline}</div>'
        return
    yield f'<details class="entry"{" open" * (row.word in _OPENED)}><summary>{headline}</summary>'
    if lines:
        yield "<pre>" + "\n".join(map(escape, lines)) + "</pre>"
    if exhibit:
        yield from _side_by_side(exhibit, row.entry.witness if row.entry else None)
        yield from _graphs(exhibit, is_open=row.word in _OPENED)
    yield "</details>"


def _side_by_side(exhibit: Exhibit, witness: Witness | None) -> Iterator[str]:
    nothing = Source("", 1, [])
    old, new = exhibit.old or nothing, exhibit.new or nothing
    yield '<table class="code"><col class="number"><col><col class="number"><col>'
    yield f'<tr><th colspan="2">old {_text(old.file)}<th colspan="2">new {_text(new.file)}'
    old_path, new_path = (witness.old_path, witness.new_path) if witness else ([], [])
    parting = witness.parts_at if witness else None
    for tag, *span in SequenceMatcher(None, old.lines, new.lines, False).get_opcodes():
        for before, after in zip_longest(range(*span[:2]), range(*span[2:])):
            left = _cells(old, before, "" if tag == "equal" else "deleted", old_path, None)
            right = _cells(new, after, "" if tag == "equal" else "inserted", new_path, parting)
            yield f"<tr>{left}{right}"
    yield "</table>"
    if old_path or new_path:
        yield '<p class="aside">The input runs through the marked lines.</p>'


def _cells(
    source: Source, index: int | None, style: str, path: Sequence[Place], parting: Place | None
) -> str:
    if index is None:
        return '<td class="void" colspan="2">'
    here = source.file, source.first_line + index
    ran = " ran" if any((place.file, place.line) == here for place in path) else ""
    note = (
        " <mark>the runs part here</mark>"
        if parting and here == (parting.file, parting.line)
        else ""
    )
    code = _text(source.lines[index].expandtabs(4))
    return f'<td class="number{ran}">{here[1]}<td class="{style}">{code}{note}'


def _graphs(exhibit: Exhibit, is_open: bool) -> Iterator[str]:
    if not exhibit.drawings:
        return
    is_small = all(len(drawing.arrows) < 40 for drawing in exhibit.drawings)
    yield f"<details{' open' * (is_open and is_small)}><summary>Control flow "
    yield f'<span class="aside">{_LEGEND}</span></summary><div class="pair">'
    for drawing in exhibit.drawings:
        picture = svg(drawing) or '<p class="aside">Too large; see git verify explain --dot.</p>'
        yield f"<figure><figcaption>{_text(drawing.title)}</figcaption>{picture}</figure>"
    yield "</div></details>"
