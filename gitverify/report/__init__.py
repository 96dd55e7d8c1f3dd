"""The formats in which verdicts are written. A new format needs only a line in `FORMATS`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TextIO

from gitverify.report.json import write_json
from gitverify.report.text import write_text
from gitverify.verdict import CommitReport

Writer = Callable[[Iterable[CommitReport], TextIO], None]

FORMATS: dict[str, Writer] = {"text": write_text, "json": write_json}
