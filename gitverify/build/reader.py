"""What the readers of all build systems have in common."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from gitverify.build.layout import Layout
from gitverify.build.probes import Probes
from gitverify.build.toolchain import Toolchain

Choices = tuple[tuple[str, str], ...]
"""The build's options that are set, each with its value, as on `make`'s command line."""
ROOT = "/.tree"
"""Where the tree is taken to be, when a build file asks for an absolute path."""
_Result = TypeVar("_Result")
_MOST_STEPS = 400_000
_MOST_KEPT = 256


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
        self._texts: dict[str, str | None] = {}
        self._globs: dict[str, list[str]] = {}
        self._steps = 0

    def text(self, path: str) -> str | None:
        path = posixpath.normpath(path)
        if path in self.written:
            return self.written[path]
        if path not in self._texts:
            self._texts[path] = self.layout.text(path)
        return self._texts[path]

    def glob(self, pattern: str) -> list[str]:
        if pattern not in self._globs:
            self._globs[pattern] = self.layout.glob(pattern)
        return self._globs[pattern]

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
        self._steps += count
        if self._steps > _MOST_STEPS:
            raise Overrun

    def headers(self) -> dict[str, str]:
        return {path: text for path, text in self.written.items() if path.endswith(".h")}

    def agrees_with(self, layout: Layout) -> bool:
        return all(layout.text(path) == text for path, text in self._texts.items()) and all(
            layout.glob(pattern) == found for pattern, found in self._globs.items()
        )


_evaluations: dict[Hashable, tuple[Reader, Any]] = {}


class Evaluations:
    """One version's. Another version's result serves when all that it read is the same here."""

    def __init__(self, layout: Layout, toolchain: Toolchain, cache: Path) -> None:
        self.layout = layout
        self._toolchain = toolchain
        self._cache = cache
        self._own: dict[Hashable, tuple[Reader, Any]] = {}

    def of(self, key: Hashable, evaluate: Callable[[Reader], _Result]) -> _Result:
        """For what puts no questions to the compiler."""
        result: _Result = self._shared(key, lambda: _paired(self.reader(), evaluate))[1]
        return result

    def configured(
        self, path: str, choices: Choices, evaluate: Callable[[Reader, str, Choices], _Result]
    ) -> _Result:
        def settle(chosen: Choices) -> tuple[Reader, Any]:
            def once(probes: Probes) -> tuple[Reader, _Result]:
                reader = Reader(self.layout, self._toolchain, probes)
                return reader, evaluate(reader, path, chosen)

            def work() -> tuple[Reader, _Result]:
                if not chosen:
                    return Probes(self._toolchain, self._cache).settled(once)
                return settle(())[0].probes.resumed().settled(once)

            return self._shared((path, chosen), work)

        result: _Result = settle(choices)[1]
        return result

    def reader(self) -> Reader:
        return Reader(self.layout, self._toolchain, Probes(self._toolchain, None))

    def above(self, path: str, names: Sequence[str]) -> Iterator[str]:
        """The build file of each folder around a path, the nearest first."""
        while path:
            path = posixpath.dirname(path)
            places = (posixpath.join(path, name) for name in names)
            if found := next((p for p in places if self.layout.read(p) is not None), None):
                yield found

    def _shared(self, key: Hashable, work: Callable[[], tuple[Reader, Any]]) -> tuple[Reader, Any]:
        if key not in self._own:
            shared = key, self._toolchain, self.layout.architecture
            earlier = _evaluations.get(shared)
            if earlier is None or not earlier[0].agrees_with(self.layout):
                if len(_evaluations) > _MOST_KEPT:
                    _evaluations.clear()
                earlier = _evaluations[shared] = work()
            self._own[key] = earlier
        return self._own[key]


def _paired(reader: Reader, evaluate: Callable[[Reader], _Result]) -> tuple[Reader, _Result]:
    return reader, evaluate(reader)
