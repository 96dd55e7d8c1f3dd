"""What a change amounts to: functions to verify, and edits that cannot be seen."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from gitverify.c.declaration import Declaration
from gitverify.errors import Cause
from gitverify.program.unit import Unit


class Symbol(NamedTuple):
    """A function or variable, in the unit that defines it."""

    unit: Unit
    name: str
    declaration: Declaration

    @property
    def key(self) -> str:
        return self.unit.key(self.name)


Partners = tuple[Symbol | None, Symbol | None]


class Edit(NamedTuple):
    """A function in both versions. For one that came or went, the names and files are alike."""

    name: str
    file: str
    line: int
    old_name: str
    old_file: str
    old_key: str | None
    new_key: str | None
    is_static: bool
    text_changed: bool
    """False when only something that it depends on changed."""
    remarks: tuple[str, ...] = ()
    size: int = 0
    """In tokens."""


class Gap(NamedTuple):
    file: str
    line: int
    name: str
    """The enclosing function or macro, or else the file's name."""
    reason: str
    remedy: str = ""
    cause: Cause = Cause.UNSUPPORTED
    users: tuple[str, ...] = ()
    """Functions that the same edit reaches. A finding on one of them reports it already."""


def file_gap(path: str, reason: str, remedy: str, cause: Cause = Cause.UNSUPPORTED) -> Gap:
    return Gap(path, 1, posixpath.basename(path.rstrip("/")), reason, remedy, cause)


def edit_of(old: Symbol | None, new: Symbol | None) -> Edit:
    present = [symbol for symbol in (old, new) if symbol]
    first, last = present[0], present[-1]
    return Edit(
        last.name,
        *last.declaration.place_of(last.name),
        old_name=first.name,
        old_file=first.declaration.file,
        old_key=old.key if old else None,
        new_key=new.key if new else None,
        is_static=all(symbol.unit.is_internal(symbol.name) for symbol in present),
        text_changed=not (old and new and old.declaration.meaning == new.declaration.meaning),
        remarks=tuple(dict.fromkeys(first.unit.remarks + last.unit.remarks)),
        size=len(last.declaration.words),
    )
