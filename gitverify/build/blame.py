"""Tells a failure that comes from a missing header or macro from one that the code causes."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gitverify.errors import Cause, Unsupported

_SIGNS_OF_A_MISSING_HEADER = re.compile("not declared|cannot be parsed|is incomplete|no member")
_UNDECLARED = re.compile(r"(?!__)(\w+) is not declared|.* no member")


def blamed(error: Unsupported, stubs: Sequence[str]) -> Unsupported:
    """`stubs` are the unit's missing headers."""
    reason = error.reason
    if stubs and _SIGNS_OF_A_MISSING_HEADER.search(reason):
        reason = f"{reason}; the commit has no {' or '.join(stubs[:3])}"
        remedy = (
            "install the package that has the header; or generate it in the work tree, and add "
            '`include = ["ITS/FOLDER"]` to .gitverify.toml'
        )
    elif undeclared := _UNDECLARED.match(reason):
        remedy = (
            f'if the build defines a macro, add `define = ["{undeclared[1] or "NAME"}=VALUE"]` to '
            ".gitverify.toml; or have the build write compile_commands.json"
        )
    else:
        return error
    return Unsupported(reason, error.file, error.line, remedy, Cause.SETUP)
