"""Follows a hand-written configure script, for the headers that it writes."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator

from gitverify.build.flags import split_command
from gitverify.build.reader import Choices, Reader, place
from gitverify.build.shell import syntax
from gitverify.build.shell.interpreter import Shell
from gitverify.build.systems.configured import Configured, Skipped

_COMPARISON = re.compile(r"""\$\{?(\w+)\}?"?\s+(!?=)\s+["']?x?([\w.-]*)""")
_SETTING = re.compile(r"(?<!\S)(\w+)=(\w+)")
_SOURCE = re.compile(r"[\w./-]+\.c\b")


def configure(reader: Reader, path: str, choices: Choices) -> Configured:
    # One that lies in a folder of its own, with no sources beside it, is run from above.
    folder = posixpath.dirname(path)
    shell = Shell(
        reader, folder if reader.glob(f"{folder}/[Mm]akefile*") else posixpath.dirname(folder)
    )
    start, shell.fixed = shell.folder, dict(choices)
    shell.follow(reader.text(path) or "")
    flags = split_command(
        " ".join(shell.variables.get(name, "") for name in ("CPPFLAGS", "CFLAGS"))
    )
    makefiles = (text for name, text in reader.written.items() if "akefile" in name)
    sources = (place(start, name) for text in makefiles for name in _SOURCE.findall(text))
    return Configured(
        path,
        reader.headers(),
        dict.fromkeys(sources, tuple(flag for flag in flags if not flag.startswith("-I"))),
        skipped=_traced([*_skipped(shell.skipped, ())]),
    )


def _skipped(arms: Iterable[syntax.Arm], outer: Choices) -> Iterator[Skipped]:
    """Each arm's own statements, with the tests around them."""
    for arm in arms:
        compared = _COMPARISON.findall(arm.test_text)[:1]
        choices = (*outer, *((name, _value(how, value)) for name, how, value in compared))
        own = (node for node in arm.body if isinstance(node, syntax.Simple))
        yield Skipped(" ".join(word for node in own for word in node.words), choices)
        for node in arm.body:
            if isinstance(node, syntax.If):
                yield from _skipped(node.arms, choices)


def _traced(skipped: list[Skipped]) -> list[Skipped]:
    """A variable that some option sets brings that option along, which may set others too."""
    setters: dict[tuple[str, str], Choices] = {}
    for text, choices in skipped:
        for name, value in _SETTING.findall(text) if choices else ():
            setters.setdefault((name, value), choices)
    return [
        Skipped(
            text, tuple(each for choice in choices for each in (*setters.get(choice, ()), choice))
        )
        for text, choices in skipped
    ]


def _value(relation: str, value: str) -> str:
    return value if relation == "=" else {"NO": "YES", "no": "yes"}.get(value, "1")
