"""The report for programs."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import TextIO

from gitverify.app.gate import commit_status
from gitverify.report.assumptions import with_worded_assumptions
from gitverify.verdict import CommitReport

SCHEMA = 1


def write_json(reports: Iterable[CommitReport], stream: TextIO) -> None:
    commits = [
        {
            "old": report.old,
            "new": report.new,
            "subject": report.subject,
            "claim": report.claim,
            "gate": commit_status(report).name.lower(),
            "stale": report.stale,
            "remarks": list(report.remarks),
            "functions": [asdict(function) for function in report.functions],
            "properties": [asdict(verdict) for verdict in report.properties],
        }
        for report in map(with_worded_assumptions, reports)
    ]
    print(json.dumps({"schema": SCHEMA, "commits": commits}, indent=2), file=stream)
