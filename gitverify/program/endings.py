"""A codebase in which some files have more text at their end, such as a setting's C expression."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from gitverify.c.tokens import LITERAL, closing, words_of
from gitverify.program.codebase import Codebase
from gitverify.tree import Stored, Tree, blobs_of, held


class _Extended:
    def __init__(self, tree: Tree, endings: Mapping[str, str]) -> None:
        self._tree, self._endings = tree, endings

    def paths(self) -> Sequence[str]:
        return self._tree.paths()

    def blobs(self, is_wanted: Callable[[str], bool], folder: str | None) -> Iterator[Stored]:
        for blob in blobs_of(self._tree, is_wanted, folder):
            is_extended = blob.path in self._endings
            yield held(blob.path, self.read(blob.path) or b"") if is_extended else blob

    def read(self, path: str) -> bytes | None:
        content = self._tree.read(path)
        if content is None or path not in self._endings:
            return content
        return content + f"\n\n{self._endings[path]}\n".encode()


def enclosed(text: str) -> str | None:
    """The text in brackets on one line; None if it could end them, or hide what follows."""
    line = f"({' '.join(text.splitlines())})"
    words = words_of(line + ";")
    is_whole = closing(words, 0) == len(words) - 2
    is_plain = not re.search(r"[;{}#\\\"']|/[/*]", re.sub(LITERAL, "", line))
    return line if is_whole and is_plain else None


def with_endings(codebase: Codebase, endings: Mapping[str, str]) -> Codebase:
    return codebase.with_tree(_Extended(codebase.tree, endings))
