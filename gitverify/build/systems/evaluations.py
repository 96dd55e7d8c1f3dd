"""Reads each build file once: for both versions if they agree on it, and for later runs."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from gitverify.build.layout import Layout
from gitverify.build.probes import Answers, Probes, keep, name_on_this_system
from gitverify.build.reader import Choices, Reader
from gitverify.build.systems.configured import Configured, Skipped
from gitverify.build.toolchain import Toolchain
from gitverify.effort import METER

Configure = Callable[[Reader, str, Choices], Configured]
_Result = TypeVar("_Result")
_MOST_KEPT = 256
_COST_OF_A_STEP = 2.5e-6
_COST_OF_A_QUESTION = 1e-3
"""Each is half of the time that it takes, since both versions are charged."""


class _Evaluation(NamedTuple):
    """A result, with all that it was made from."""

    result: Any
    texts: dict[str, str]
    """The digest of each file that was read."""
    globs: dict[str, list[str]]
    answers: Answers
    steps: int


_latest: dict[Hashable, _Evaluation] = {}


class Evaluations:
    def __init__(self, layout: Layout, toolchain: Toolchain, cache: Path) -> None:
        self.layout = layout
        self._toolchain = toolchain
        self._cache = cache
        self._own: dict[Hashable, _Evaluation] = {}

    def of(self, key: Hashable, evaluate: Callable[[Reader], _Result]) -> _Result:
        """For what puts no questions to the compiler."""
        result: _Result = self._shared(key, lambda: _evaluated(self.reader(), evaluate)).result
        return result

    def configured(self, path: str, choices: Choices, configure: Configure) -> Configured:
        result: Configured = self._configured(path, choices, configure).result
        return result

    def reader(self, probes: Probes | None = None) -> Reader:
        return Reader(self.layout, self._toolchain, probes or Probes(self._toolchain, None))

    def above(self, path: str, names: Sequence[str]) -> Iterator[str]:
        """The build file of each folder around a path, the nearest first."""
        while path:
            path = posixpath.dirname(path)
            places = (posixpath.join(path, name) for name in names)
            if found := next((p for p in places if self.layout.read(p) is not None), None):
                yield found

    def _configured(self, path: str, choices: Choices, configure: Configure) -> _Evaluation:
        def once(probes: Probes) -> _Evaluation:
            return _evaluated(self.reader(probes), lambda reader: configure(reader, path, choices))

        def recalled_or_settled() -> _Evaluation:
            question = path, choices, self.layout.architecture
            place = self._cache / name_on_this_system(question, self._toolchain)
            if (found := _recalled(place)) and self._still_holds(found):
                return found
            # Other options mostly ask the same questions.
            answers = deepcopy(self._configured(path, (), configure).answers) if choices else None
            found = Probes(self._toolchain, self._cache, answers).settled(once)
            keep(place, json.dumps(found, default=vars).encode())
            return found

        return self._shared((path, choices), recalled_or_settled)

    def _shared(self, key: Hashable, work: Callable[[], _Evaluation]) -> _Evaluation:
        if key not in self._own:
            shared = key, self._toolchain, self.layout.architecture
            found = _latest.get(shared)
            if found is None or not self._still_holds(found):
                if len(_latest) > _MOST_KEPT:
                    _latest.clear()
                found = _latest[shared] = work()
            self._own[key] = found
            # The same whether or not it was kept, so that no verdict depends on the cache.
            asked = len(found.answers.errors) + len(found.answers.links)
            METER.reading += found.steps * _COST_OF_A_STEP + asked * _COST_OF_A_QUESTION
        return self._own[key]

    def _still_holds(self, found: _Evaluation) -> bool:
        layout, probes = self.layout, Probes(self._toolchain, None)
        return (
            all(_digest(layout.text(path)) == digest for path, digest in found.texts.items())
            and all(layout.glob(pattern) == paths for pattern, paths in found.globs.items())
            and all(probes.has_header(name) == had for name, had in found.answers.headers.items())
        )


def _evaluated(reader: Reader, evaluate: Callable[[Reader], object]) -> _Evaluation:
    result = evaluate(reader)
    texts = {path: _digest(text) for path, text in reader.texts.items()}
    return _Evaluation(result, texts, reader.globs, reader.probes.answers, reader.steps)


def _digest(text: str | None) -> str:
    if text is None:
        return ""
    return blake2b(text.encode(errors="surrogateescape"), digest_size=12).hexdigest()


def _recalled(place: Path) -> _Evaluation | None:
    with suppress(OSError, ValueError, TypeError):
        fields, texts, globs, answers, steps = json.loads(place.read_bytes())
        result = Configured(**fields)
        result.skipped = [
            Skipped(text, (*((n, v) for n, v in way),)) for text, way in result.skipped
        ]
        return _Evaluation(result, texts, globs, Answers(*answers), steps)
    return None
