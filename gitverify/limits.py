"""The largest inputs that are accepted, and the caps on a compiler that reads untrusted text."""

from __future__ import annotations

from collections.abc import Sequence

MOST_TREE_ENTRIES = 500_000
MOST_SOURCE_MEGABYTES = 32
"""For one file, and for the preprocessor's output on one unit."""
MOST_LOADED_MEGABYTES = 256
"""A changed C file past this is not even read from git, and the commit is refused."""
COMPILER_MEGABYTES = 2048
COMPILER_SECONDS = 20

_BLOCKS_IN_A_MEGABYTE = 2048
_CAPS = {
    "c": 0,
    "d": COMPILER_MEGABYTES << 10,
    "f": MOST_SOURCE_MEGABYTES * _BLOCKS_IN_A_MEGABYTE,
    "t": COMPILER_SECONDS,
}
# A cap that is lower already cannot be raised, and stays.
_SCRIPT = "".join(f"ulimit -{k} {most} 2>/dev/null; " for k, most in _CAPS.items()) + 'exec "$@"'


def capped(command: Sequence[str]) -> list[str]:
    """The command, with caps on memory, file size and processor time that its children inherit."""
    return ["/bin/sh", "-c", _SCRIPT, "sh", *command]
