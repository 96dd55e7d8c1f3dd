"""What the readers of all build systems have in common."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from gitverify.build.layout import Layout
from gitverify.build.probes import Probes
from gitverify.build.toolchain import Toolchain

Choices = tuple[tuple[str, str], ...]
"""The build's options that are set, each with its value, as on `make`'s command line."""
ROOT = "/.tree"
"""Where the tree is taken to be, when a build file asks for an absolute path."""
_MOST_STEPS = 400_000


class Command(NamedTuple):
    words: Sequence[str]
    folder: str
    """Where it runs."""
    origin: str
    """The build file that gives it."""
    is_listed: bool
    """False if the build has a rule that would do for the file, but does not ask for the file."""


class Overrun(Exception):
    """The build files take too many steps. What was read so far stands."""


def place(folder: str, path: str) -> str:
    """A path that a command in `folder` names, from the tree's root."""
    if path.startswith(ROOT):
        return posixpath.normpath(f".{path.removeprefix(ROOT)}")
    return posixpath.normpath(posixpath.join(folder, path))


class Reader:
    """The tree as one evaluation sees it. It keeps the answers, and counts the steps."""

    def __init__(self, layout: Layout, toolchain: Toolchain, probes: Probes) -> None:
        self.layout = layout
        self.host = toolchain.host
        self.probes = probes
        self.written: dict[str, str] = {}
        """The files that the build makes."""
        self.texts: dict[str, str | None] = {}
        self.globs: dict[str, list[str]] = {}
        self.steps = 0

    def text(self, path: str) -> str | None:
        path = posixpath.normpath(path)
        if path in self.written:
            return self.written[path]
        if path not in self.texts:
            self.texts[path] = self.layout.text(path)
        return self.texts[path]

    def glob(self, pattern: str) -> list[str]:
        if pattern not in self.globs:
            self.globs[pattern] = self.layout.glob(pattern)
        return self.globs[pattern]

    def matches(self, folder: str, pattern: str) -> list[str]:
        """Spelt as the pattern is, for a command in `folder`."""
        found = self.glob(place(folder, pattern))
        if not re.search(r"[*?[]", pattern):
            return [pattern] if found else []
        if pattern.startswith(ROOT):
            return [f"{ROOT}/{path}" for path in found]
        lead = "./" if pattern.startswith("./") else ""
        return [lead + posixpath.relpath(f"/{path}", f"/{folder}") for path in found]

    def step(self, count: int = 1) -> None:
        self.steps += count
        if self.steps > _MOST_STEPS:
            raise Overrun

    def headers(self) -> dict[str, str]:
        return {path: text for path, text in self.written.items() if path.endswith(".h")}
