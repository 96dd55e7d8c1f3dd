"""What the C library guarantees of some functions that have no body here."""

from __future__ import annotations

from typing import NamedTuple


class Transfer(NamedTuple):
    """A call that returns how many bytes it moved, or -1. These are positions of arguments."""

    most: int
    into: int | None = None
    """The buffer that it fills, if it reads."""


TRANSFERS = dict.fromkeys(("read", "pread", "pread64"), Transfer(2, 1))
TRANSFERS |= dict.fromkeys(("write", "pwrite", "pwrite64", "send", "sendto"), Transfer(2))
ALWAYS_WRITTEN = dict.fromkeys(("sprintf", "vsprintf", "snprintf", "vsnprintf", "time"), 0)
"""The position of an argument through which a call cannot but write."""


def transfer(callee: object, arguments: int, results: int) -> Transfer | None:
    """Its contract, unless the call does not look like one of the library's function."""
    found = TRANSFERS.get(str(callee))
    return found if found and results == 1 and arguments > found.most else None
