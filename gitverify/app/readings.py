"""A record of everything that was asked of a change's trees, by this process and by its forks.

If other trees give the same answers, the same code would reach the same verdicts on them.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from hashlib import sha1
from posixpath import dirname
from typing import IO

from gitverify.app.host import digest, included_names
from gitverify.limits import MOST_SOURCE_MEGABYTES
from gitverify.sources import cannot_be_c, is_build_file, is_c
from gitverify.tree import Change, Stored, Tree, blobs_of

Reading = tuple[str, str | None, str]
"""Which tree of the `Change`; the path, or None for the list of paths; the answer's digest."""

_SOURCES = "\0sources of "
"""Starts the path of a reading of all C files, of one folder or of the tree."""
_HEADER_TEMPLATES = (".sh", ".cmake")


def may_matter(path: str) -> bool:
    """False for the documents, scripts and images that a verdict never looks at."""
    return not cannot_be_c(path) or is_build_file(path) or path.endswith(_HEADER_TEMPLATES)


def still_true(readings: Iterable[Reading], change: Change) -> bool:
    for side, path, answer in readings:
        tree: Tree | None = getattr(change, side)
        if tree is None:
            return False
        if answer != _answer(tree, path):
            return False
    return True


def _answer(tree: Tree, path: str | None) -> str:
    if path is None:
        return _listing(tree.paths())
    if path.startswith(_SOURCES):
        return _sources(blobs_of(tree, is_c, json.loads(path.removeprefix(_SOURCES))))
    return digest(tree.read(path))


def _sources(blobs: Iterable[Stored]) -> str:
    ids = ((path, blob_id(id) if isinstance(id, bytes) else id) for path, id, _ in blobs)
    return digest(ascii([(path, str(id)) for path, id in ids]).encode())


def blob_id(content: bytes) -> str:
    """As git would name it, so that a staged or sent file compares with a committed one."""
    return sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def _listing(paths: Sequence[str]) -> str:
    # The names of folders say which processors a project supports.
    folders = sorted({dirname(path) for path in paths})
    return digest(ascii((folders, sorted(filter(may_matter, paths)))).encode())


class Journal:
    def __init__(self, change: Change, file: IO[bytes]) -> None:
        self._file = file
        self.change = change._replace(
            old=_Watched(change.old, "old", file),
            new=_Watched(change.new, "new", file),
            generated=change.generated and _Watched(change.generated, "generated", file),
        )
        """The same change, with trees that write here."""

    def read_back(self) -> tuple[list[Reading], set[str]]:
        """The readings, and the headers that the files name."""
        self._file.seek(0)
        lines = [json.loads(line) for line in dict.fromkeys(self._file.read().splitlines())]
        names = {name for *_, included in lines for name in included}
        return [(side, path, answer) for side, path, answer, _ in lines], names


@contextmanager
def journal_of(change: Change) -> Iterator[Journal]:
    import tempfile

    with tempfile.TemporaryFile("a+b", buffering=0) as file:
        yield Journal(change, file)


class _Watched:
    def __init__(self, tree: Tree, side: str, file: IO[bytes]) -> None:
        self._tree = tree
        self._side = side
        self._file = file

    def paths(self) -> Sequence[str]:
        return self._paths

    def read(self, path: str) -> bytes | None:
        content = self._tree.read(path)
        is_compiled = content and len(content) <= MOST_SOURCE_MEGABYTES << 20
        self._note(path, digest(content), included_names(content or b"") if is_compiled else ())
        return content

    def blobs(self, is_wanted: Callable[[str], bool], folder: str | None) -> list[Stored]:
        """The index looks at them all, so one reading stands for them."""
        blobs = list(blobs_of(self._tree, is_c, folder))
        self._note(_SOURCES + json.dumps(folder), _sources(blobs), ())
        return [blob for blob in blobs if is_wanted(blob.path)]

    @cached_property
    def _paths(self) -> Sequence[str]:
        self._note(None, _listing(paths := self._tree.paths()), ())
        return paths

    def _note(self, path: str | None, answer: str, included: Iterable[str]) -> None:
        # One append, made before the answer is used, so a worker that is killed loses nothing.
        line = json.dumps([self._side, path, answer, sorted(included)])
        os.write(self._file.fileno(), f"{line}\n".encode())
