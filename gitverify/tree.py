"""One version of a project's files, wherever they are kept: a commit, the index, a folder."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, Protocol


class Tree(Protocol):
    """Paths are relative to the project's root, with forward slashes."""

    def paths(self) -> Sequence[str]:
        """Every file. This costs time in a large project, so ask only when it is needed."""

    def read(self, path: str) -> bytes | None:
        """A file's content, or None. Symbolic links are followed while they stay in the tree."""


class Stored(NamedTuple):
    """A file that has not been read yet."""

    path: str
    id: Hashable
    """Equal only for equal contents."""
    read: Callable[[], bytes]


def blobs_of(tree: Tree, is_wanted: Callable[[str], bool], folder: str | None) -> Iterable[Stored]:
    """The files of one folder, or of all, by path. A tree that knows git's ids has `blobs`."""
    if listed := getattr(tree, "blobs", None):
        found: Iterable[Stored] = listed(is_wanted, folder)
        return found
    paths = (path for path in sorted(tree.paths()) if folder in (None, path.rpartition("/")[0]))
    return (held(path, tree.read(path) or b"") for path in paths if is_wanted(path))


def held(path: str, content: bytes) -> Stored:
    return Stored(path, content, lambda: content)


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
