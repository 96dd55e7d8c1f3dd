"""What a verdict owes to the machine: this tool, the compiler, and the system's headers."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

ANY_HEADER = "*"
"""Stands for the name in an `#include MACRO`."""

_LIBRARIES = ("z3", "pycparser", "bitwuzla")
_NAMED = re.compile(rb'i(?:nclude(?:_next)?|mport)[\s(]*[<"]([^>"\n\0]+)')
_COMPUTED = re.compile(rb'include(?:_next)?(?:[ \t]*\(\s*|[ \t]+)[^<"\s]')
_DIRECTIVE = re.compile(rb"^\s*#\s*$|__has_$")


def digest(content: bytes | None) -> str:
    """Empty for a file that is not there."""
    return "" if content is None else sha256(content).hexdigest()[:32]


@cache
def tool_digest() -> str:
    """Of the code itself and not just its version, which a checkout does not raise."""
    package = Path(__file__).parent.parent
    whole = sha256()
    for folder, below, names in os.walk(package):
        below[:] = sorted(name for name in below if name != "__pycache__")
        for name in sorted(names):
            with open(f"{folder}/{name}", "rb", buffering=0) as file:
                whole.update(file.readall())
    specs = filter(None, map(find_spec, _LIBRARIES))
    installed = {os.path.dirname(os.path.dirname(spec.origin or "")) for spec in specs}
    versions = (name for folder in installed for name in os.listdir(folder or os.curdir))
    whole.update(ascii(sorted(name for name in versions if name.startswith(_LIBRARIES))).encode())
    return whole.hexdigest()


class Compiler(NamedTuple):
    identity: str
    """Its version, target, real flags, search path and macros, whatever wraps it."""
    folders: list[str]


def ask_compiler(command: Iterable[str]) -> Compiler | None:
    """None if it does not answer as gcc and clang do."""
    try:
        done = subprocess.run(
            [*command, "-E", "-dM", "-v", "-xc", os.devnull],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd="/",  # clang would print the folder.
            env=os.environ | {"LC_ALL": "C"},
        )
    except OSError:
        return None
    listed = re.search(rb"starts here:\n(.*)End of search list", done.stderr, re.DOTALL)
    if done.returncode or not listed:
        return None
    folders = [os.fsdecode(line.strip()) for line in listed[1].splitlines()]
    return Compiler(digest(done.stdout + done.stderr), [f for f in folders if os.path.isabs(f)])


def included_names(content: bytes) -> set[str]:
    """Every header that a file could ask for, whichever way each `#if` goes."""
    names = set(map(os.fsdecode, _NAMED.findall(content)))
    for match in _COMPUTED.finditer(content):
        start = content.rfind(b"\n", 0, match.start()) + 1
        if _DIRECTIVE.search(content[start : match.start()].removeprefix(b"\xef\xbb\xbf")):
            return {ANY_HEADER}
    return names


def header_state(path: str) -> str:
    """A file's content; or, for a path that ends in a slash, the size and age of all below it."""
    if path.endswith("/"):
        return digest(ascii(sorted(_stamps(path, set()))).encode())
    return digest(_content(path))


def system_headers(names: Iterable[str], folders: Sequence[str]) -> dict[str, str]:
    """The state of each place outside the project where the compiler could look for the names."""
    states: dict[str, str] = {}
    pending = [(name, folders) for name in names]
    while pending:
        name, places = pending.pop()
        if name == ANY_HEADER:
            wholes = [os.path.join(folder, "") for folder in folders]
            return states | {path: header_state(path) for path in wholes}
        for path in (os.path.join(place, name) for place in places):
            if path not in states and not path.endswith("/"):
                states[path] = digest(content := _content(path))
                if content:
                    nearby = [os.path.realpath(os.path.dirname(path)), *folders]
                    pending += [(each, nearby) for each in included_names(content)]
    return states


def _content(path: str) -> bytes | None:
    try:
        # Tracked text chose the path, so it may name a device or an endless file of /proc.
        if not os.path.isfile(path):
            return None
        with open(path, "rb", buffering=0) as file:
            return file.read(os.fstat(file.fileno()).st_size)
    except OSError:
        return None


def _stamps(folder: str, seen: set[str]) -> Iterator[tuple[str, int, int]]:
    real = os.path.realpath(folder)
    if real not in seen and os.access(real, os.R_OK | os.X_OK) and os.path.isdir(real):
        seen.add(real)
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.is_dir():
                yield from _stamps(entry.path, seen)
            elif entry.is_file():
                yield entry.path, entry.stat().st_size, entry.stat().st_mtime_ns
