"""What the readers of all build systems have in common."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from gitverify.build.layout import Layout
from gitverify.build.platforms import Host

Choices = tuple[tuple[str, str], ...]
"""The build's options that are set, each with its value, as on `make`'s command line."""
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


class System(Protocol):
    def command(self, path: str, choices: Choices) -> Command | None: ...

    def ways_to_list(self, path: str, choices: Choices) -> list[Choices]:
        """Further choices that may bring a file into the build."""

    def has_option(self, name: str, near: str) -> bool: ...


class Overrun(Exception):
    """The build files take too many steps. What was read so far stands."""


class Reader:
    """The tree as one evaluation sees it. It keeps the answers, and counts the steps."""

    def __init__(self, layout: Layout, host: Host) -> None:
        self.layout = layout
        self.host = host
        self.texts: dict[str, str | None] = {}
        self._globs: dict[str, list[str]] = {}
        self._steps = 0

    def text(self, path: str) -> str | None:
        path = posixpath.normpath(path)
        return self.texts.setdefault(path, self.layout.text(path))

    def glob(self, pattern: str) -> list[str]:
        if pattern not in self._globs:
            self._globs[pattern] = self.layout.glob(pattern)
        return self._globs[pattern]

    def step(self, count: int = 1) -> None:
        self._steps += count
        if self._steps > _MOST_STEPS:
            raise Overrun

    def agrees_with(self, layout: Layout) -> bool:
        return all(layout.text(path) == text for path, text in self.texts.items()) and all(
            layout.glob(pattern) == found for pattern, found in self._globs.items()
        )


_evaluations: dict[Hashable, tuple[Reader, Any]] = {}


class Evaluations:
    """One version's. Another version's result serves when all that it read is the same here."""

    def __init__(self, layout: Layout, host: Host) -> None:
        self.layout = layout
        self.host = host
        self._own: dict[Hashable, Any] = {}

    def of(self, key: Hashable, evaluate: Callable[[Reader], _Result]) -> _Result:
        if key not in self._own:
            shared = key, self.host, self.layout.architecture
            earlier = _evaluations.get(shared)
            if earlier is None or not earlier[0].agrees_with(self.layout):
                if len(_evaluations) > _MOST_KEPT:
                    _evaluations.clear()
                reader = self.reader()
                earlier = _evaluations[shared] = reader, evaluate(reader)
            self._own[key] = earlier[1]
        result: _Result = self._own[key]
        return result

    def reader(self) -> Reader:
        return Reader(self.layout, self.host)

    def above(self, path: str, names: Sequence[str]) -> Iterator[str]:
        """The build file of each folder around a path, the nearest first."""
        while path:
            path = posixpath.dirname(path)
            places = (posixpath.join(path, name) for name in names)
            if found := next((p for p in places if self.layout.read(p) is not None), None):
                yield found
