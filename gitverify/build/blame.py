"""Tells a failure that comes from a missing header or macro from one that the code causes."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import lru_cache

from gitverify.build.toolchain import Toolchain
from gitverify.c.declaration import Declaration
from gitverify.errors import Cause, Unsupported

_SIGNS_OF_A_MISSING_HEADER = re.compile("not declared|cannot be parsed|incomplete|no member")
_UNDECLARED = re.compile(r"(?!__)(\w+) is not declared|.* no member")


def blamed(
    error: Unsupported, stubs: Sequence[str], unit: Sequence[Declaration], toolchain: Toolchain
) -> Unsupported:
    """`stubs` are the unit's missing headers."""
    reason, undeclared = error.reason, _UNDECLARED.match(error.reason)
    if stubs and _SIGNS_OF_A_MISSING_HEADER.search(reason):
        reason = f"{reason}; the commit has no {' or '.join(stubs[:3])}"
        remedy = (
            "install the package that has the header; or generate it in the work tree, and add "
            '`include = ["ITS/FOLDER"]` to .gitverify.toml'
        )
        return Unsupported(reason, error.file, error.line, remedy, Cause.SETUP)
    if not undeclared and _SIGNS_OF_A_MISSING_HEADER.search(reason):
        if not (said := complaints(unit, toolchain)):
            return error
        nearest = min(said, key=lambda e: (e.file != error.file, abs(e.line - error.line)))
        reason += f"; the compiler refuses it too: {nearest.file}:{nearest.line}: {nearest.reason}"
    elif not undeclared:
        return error
    macro = (undeclared and undeclared[1]) or "NAME"
    remedy = (
        f'if the build defines a macro, add `define = ["{macro}=VALUE"]` to .gitverify.toml; or '
        "have the build write compile_commands.json"
    )
    return Unsupported(reason, error.file, error.line, remedy, Cause.SETUP)


def complaints(unit: Sequence[Declaration], toolchain: Toolchain) -> list[Unsupported]:
    """The errors that the compiler proper finds in a unit."""
    return _complaints(tuple(unit), toolchain)


@lru_cache(maxsize=8)
def _complaints(unit: tuple[Declaration, ...], toolchain: Toolchain) -> list[Unsupported]:
    marks = (os.fsencode(f'# {each.line} "{each.file}"\n').decode("latin-1") for each in unit)
    return toolchain.errors_in("".join(f"{m}{d.text}\n" for m, d in zip(marks, unit, strict=True)))
