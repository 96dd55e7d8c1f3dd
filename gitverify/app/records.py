"""Verdicts as stored in notes: one self-contained JSON record a line."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from gitverify import __version__
from gitverify.app.gate import FINDINGS
from gitverify.git.notes import read_note, update_note
from gitverify.git.repository import Commit, Repository
from gitverify.schedule.request import Request
from gitverify.schema import brief, from_data
from gitverify.verdict import CommitReport, FunctionVerdict, PropertyVerdict, Truth, tally

# Paths are long, and the reproducer is a file on one machine.
_NOT_STORED = "old_path", "new_path", "reproducer"


@dataclass
class _Record:
    note: Literal[1]
    summary: str
    old: str | None
    new: str
    tool: str
    settings: str
    scope: list[str]
    """The options that narrowed the run."""
    claim: str | None
    functions: list[FunctionVerdict]
    properties: tuple[PropertyVerdict, ...] = ()


def to_line(report: CommitReport, request: Request) -> str:
    return json.dumps(
        {
            # `git log` shows the line as it is, so it opens with what a person wants to know.
            "summary": tally(report.functions, report.properties),
            "findings": _findings(report),
            "note": 1,
            "old": report.old,
            "new": report.new,
            "tool": __version__,
            "settings": request.settings.digest(),
            "scope": _scope(request),
            "claim": report.claim,
            "functions": brief(report.functions, _NOT_STORED),
            "properties": brief(report.properties, _NOT_STORED),
        }
    )


def from_line(line: str) -> CommitReport | None:
    record = _parse(line)
    return _report(record, "staged changes", []) if record else None


def store(repository: Repository, report: CommitReport, request: Request) -> None:
    assert report.new is not None
    line, scope = to_line(report, request), _scope(request)
    if report.is_cut_short:
        records = filter(None, map(_parse, read_note(repository, report.new)))
        if any((r.old, r.new) == (report.old, report.new) for r in records):
            return

    def superseded(text: str) -> bool:
        record = _parse(text)
        if record is None:
            return False  # Someone's remark, or a later version's record.
        if record.new != report.new:
            return not scope
        return record.old == report.old and (not scope or record.scope == scope)

    update_note(
        repository,
        report.new,
        lambda lines: [line, *(text for text in lines if text != line and not superseded(text))],
    )


def stored(repository: Repository, commit: Commit) -> Iterator[CommitReport]:
    """What the commit's note says, full runs first. A stale record gives a remark, no verdicts."""
    records = [record for line in read_note(repository, commit.id) if (record := _parse(line))]
    current = [record for record in records if record.new == commit.id]
    for record in sorted(current, key=lambda record: (record.old != commit.parent, record.scope)):
        remarks = [f"only {' '.join(record.scope)}"] if record.scope else []
        if record.old != commit.parent:
            remarks.append(f"compared with {(record.old or 'nothing')[:7]}")
        yield _report(record, commit.subject, remarks)
    if records and not current:
        remark = f"stale: copied from {records[0].new[:7]}; run `git verify {commit.id[:7]}`"
        yield CommitReport(commit.parent, commit.id, commit.subject, remarks=[remark], stale=True)


def _report(record: _Record, subject: str, remarks: list[str]) -> CommitReport:
    return CommitReport(
        record.old,
        record.new,
        subject,
        record.functions,
        record.claim,
        remarks=remarks,
        properties=record.properties,
    )


def _findings(report: CommitReport) -> str:
    found = [
        *((f.name, f.verdict, f.accepted) for f in report.functions if f.verdict in FINDINGS),
        *((p.name, p.new, p.accepted) for p in report.properties if p.new is not Truth.HOLDS),
    ]
    return ", ".join(f"{name}: {word}{' (accepted)' * accepted}" for name, word, accepted in found)


def _scope(request: Request) -> list[str]:
    scope = []
    if request.function:
        scope += ["--function", request.function]
    if request.verifier != "auto":
        scope += ["--verifier", request.verifier]
    if request.paths:
        scope += ["--", *sorted(request.paths)]
    return scope


def _parse(line: str) -> _Record | None:
    try:
        return from_data(_Record, json.loads(line))
    except (ValueError, RecursionError):
        return None
