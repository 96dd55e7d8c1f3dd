"""One version of a project's files, wherever they are kept: a commit, the index, a folder."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Tree(Protocol):
    """Paths are relative to the project's root, with forward slashes."""

    def paths(self) -> Sequence[str]:
        """Every file. This costs time in a large project, so ask only when it is needed."""

    def read(self, path: str) -> bytes | None:
        """A file's content, or None. Symbolic links are followed while they stay in the tree."""


class FileChange(NamedTuple):
    """One file that differs. The paths differ for a rename; one is None if it came or went."""

    old: str | None
    new: str | None


class Change(NamedTuple):
    old: Tree
    new: Tree
    files: Sequence[FileChange]
    generated: Tree | None = None
    """The work tree with its untracked files: the source of generated headers."""
