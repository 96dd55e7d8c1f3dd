"""Edits to files that reach the program without a C compiler reading them as they are."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from gitverify.impact.edits import Gap, file_gap
from gitverify.program.codebase import Codebase
from gitverify.sources import is_assembly, is_submodule, yields_c
from gitverify.tree import FileChange

_BY_HAND = "review it by hand"


def unread_gaps(old: Codebase, new: Codebase, files: Iterable[FileChange]) -> Iterator[Gap]:
    for file in files:
        path = file.new or file.old or ""
        if is_submodule(path):
            yield file_gap(path, "this submodule moved", "verify its own commits in its repository")
        elif is_assembly(path):
            if old.layout.read(file.old or "") != new.layout.read(file.new or ""):
                yield file_gap(path, "assembly is not verified", _BY_HAND)
        elif yields_c(path) and not old.source(file.old).reads_like(new.source(file.new)):
            remedy = "compare the two C files that it gives with --no-index"
            yield file_gap(path, "it has C that is not compiled as it stands", remedy)


def is_wide(content: bytes) -> bool:
    """Whether it is UTF-16 or UTF-32, in which a compiler sees a NUL between any two letters."""
    return (
        content.startswith((b"\xff\xfe", b"\xfe\xff"))
        or content[:400].count(0) * 3 > len(content[:400]) > 0
    )
