"""The outcome of a configure step, whichever build system takes it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gitverify.build.layout import closeness
from gitverify.build.reader import Choices, Command

BUILD_FOLDER = ".build"
"""Where an out-of-tree build is taken to be."""


class Skipped(NamedTuple):
    text: str
    """A part of a build file that was left out."""
    choices: Choices
    """What might bring it in."""


@dataclass
class Configured:
    origin: str
    headers: dict[str, str] = field(default_factory=dict)
    """Those that it writes, by their paths."""
    commands: dict[str, Sequence[str]] = field(default_factory=dict)
    """The flags of each source that it lists. Paths in them start from the tree's root."""
    variables: dict[str, str] = field(default_factory=dict)
    """What it hands on to makefiles."""
    skipped: list[Skipped] = field(default_factory=list)

    def command(self, path: str) -> Command | None:
        """A source that is not listed takes the flags of the nearest that is."""
        if path in self.commands:
            return Command(self.commands[path], "", self.origin, True)
        nearest = max(self.commands, key=lambda other: closeness(other, path), default=None)
        return Command(self.commands[nearest], "", self.origin, False) if nearest else None


def ways_to_list(path: str, skipped: Sequence[Skipped]) -> Iterator[Choices]:
    """The conditions around the skipped parts that name a source or its object."""
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    mention = re.compile(rf"(?<![^\s=(){{}}\"'])([\w./-]*/|){re.escape(name)}\.(?:l?o|c)\b")
    for text, choices in skipped:
        for found in mention.finditer(text) if name in text else ():
            if f"/{folder}/".endswith(found[1].lstrip("./")):
                yield choices
                break
