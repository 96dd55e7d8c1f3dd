"""Workflow commands, which GitHub Actions shows as annotations on the lines of a pull request."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TextIO

from gitverify.report.alerts import alerts
from gitverify.report.terminal import inert
from gitverify.verdict import CommitReport

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_IN_MESSAGES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTIES = _IN_MESSAGES | str.maketrans({":": "%3A", ",": "%2C"})


def write_github(reports: Iterable[CommitReport], stream: TextIO) -> None:
    for alert in alerts(reports):
        # The log shows the message alone, so it repeats the title.
        print(
            workflow_command(
                _COMMANDS[alert.level],
                "\n".join([alert.title, *alert.lines]),
                file=inert(alert.place.file),
                line=str(alert.place.line),
                title=alert.title,
            ),
            file=stream,
        )


def workflow_command(name: str, message: str, **properties: str) -> str:
    listed = ",".join(f"{key}={text.translate(_IN_PROPERTIES)}" for key, text in properties.items())
    return f"::{name} {listed}".rstrip() + f"::{message.translate(_IN_MESSAGES)}"
