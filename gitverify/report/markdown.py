"""GitHub-flavoured Markdown, for a step summary or a comment on a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from gitverify.app.gate import Status, commit_status
from gitverify.report.details import LONGEST_CELL, plain_details
from gitverify.report.terminal import abridged, inert
from gitverify.report.wording import conclusion, has_content, outcome, overall, rows, short_id
from gitverify.verdict import CommitReport, Truth, Verdict

_MOST_BYTES = 1_000_000
"""GitHub drops a step summary of more than 1 MiB."""
_MOST_ROWS = 100
_GRAVE = (Verdict.REGRESSION, Truth.FAILS)
_WORST_FIRST = (Status.ERROR, Status.FAILED, Status.UNDECIDED, Status.PASSED)


def write_markdown(reports: Iterable[CommitReport], stream: TextIO) -> None:
    outcomes = []
    sections: list[tuple[int, int, str]] = []
    for report in reports:
        status = commit_status(report)
        outcomes.append(outcome(report))
        if has_content(report):
            sections.append((_WORST_FIRST.index(status), len(sections), "\n".join(_commit(report))))
    kept, room = {}, _MOST_BYTES
    for _, position, section in sorted(sections):
        if (room := room - len(section.encode()) - 2) >= 0:
            kept[position] = section
    blocks = ["## git verify", f"**{overall(outcomes)}**" if sections else "No C function changed."]
    if left_out := len(sections) - len(kept):
        blocks.append(f"{left_out} of them are left out for want of room; `--format json` has all.")
    print("\n\n".join([*blocks, *(kept[position] for position in sorted(kept))]), file=stream)


def _commit(report: CommitReport) -> Iterator[str]:
    yield f"### {short_id(report)} {_text(abridged(report.subject, LONGEST_CELL))}"
    yield from (f"\n({_text(remark)})" for remark in report.remarks)
    if report.stale:
        return
    yield f"\n**{outcome(report).capitalize()}:** {_text(conclusion(report))}\n"
    listed = rows(report)
    if listed:
        yield "| Verdict | Name | Place | |\n|---|---|---|---|"
    for word, name, place, asides, entry in listed[:_MOST_ROWS]:
        verdict = f"**{word}**" if word in _GRAVE else word
        about = "; ".join(filter(None, [entry.reason if entry else None, *asides]))
        yield f"| {verdict} | {_text(name)} | {_text(place)} | {_text(about)} |"
    if listed[_MOST_ROWS:]:
        yield f"| | and {len(listed) - _MOST_ROWS} more | | |"
    for word, name, _, _, entry in listed[:_MOST_ROWS]:
        if entry and (lines := plain_details(entry)) not in ([], [entry.reason]):
            block = "\n".join(lines)
            fence = "```" + max(re.findall("`+", block), default="")
            yield f"\n**{_text(name)}** ({word})\n\n{fence}text\n{block}\n{fence}"


def _text(text: str) -> str:
    """Text that makes no markup, link or mention."""
    escaped = re.sub(r"[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", inert(text))
    return re.sub(r"@|:(?=//)|(?i:www)(?=\.)", r"\g<0>&#8203;", escaped)
