"""The formats in which verdicts are written. Format NAME is `write_NAME` in the module NAME."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import TextIO

from gitverify.verdict import CommitReport

Writer = Callable[[Iterable[CommitReport], TextIO], None]


def _on_demand(name: str) -> Writer:
    def write(reports: Iterable[CommitReport], stream: TextIO) -> None:
        getattr(import_module(f"{__name__}.{name}"), f"write_{name}")(reports, stream)

    return write


FORMATS = {
    name: _on_demand(name) for name in ("text", "json", "sarif", "github", "markdown", "html")
}
