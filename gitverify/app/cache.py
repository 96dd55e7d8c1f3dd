"""Verdicts kept under the git directory, and found again by content.

The key is what is known beforehand: the changed files, the request, the compiler and this tool.
The entry adds what was learnt on the way, its `Basis`, and is used only while that is still true.
"""

from __future__ import annotations

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

from gitverify.app import host
from gitverify.app.judging import Basis, Judgement, Task
from gitverify.app.readings import may_matter, still_true
from gitverify.errors import Cause
from gitverify.schedule.request import VERIFIERS
from gitverify.schedule.verifiers import names_in
from gitverify.schema import brief, from_data
from gitverify.tree import Change
from gitverify.verdict import FunctionVerdict, PropertyVerdict

Commits = list[str | None]
"""The ids of the two sides; the second is None unless it is a commit."""

_MOST_BYTES = 128 << 20
_SHELVES = 64
_BLOCK_BYTES = 4096
_MISHAPS = Cause.CLOCK, Cause.LIMIT
"""Causes that may lie in the machine, such as its load or a full disk, and not in the change."""


def is_reusable(task: Task) -> bool:
    """Reproducers are not kept, and an outside verifier can change unseen."""
    settings = [task.request.settings, *filter(None, [task.before])]
    declared = [t.verifier for s in settings for ts in (s.function, s.property) for t in ts]
    chosen = names_in(",".join([task.request.verifier, *filter(None, declared)]))
    return not task.request.repro and set(chosen) <= set(VERIFIERS)


def key_of(task: Task, compiler: host.Compiler) -> str:
    change, request = task.change, task.request
    files = [
        (
            old,
            new,
            old and host.digest(change.old.read(old)),
            new and host.digest(change.new.read(new)),
        )
        for old, new in change.files
        if (old and may_matter(old)) or (new and may_matter(new))
    ]
    # Whatever else a request comes to hold is part of the key without further ado.
    asked = request._replace(jobs=0)
    scope = task.compares, task.before, change.generated is None
    text = json.dumps([host.tool_digest(), compiler, files, asked, scope], default=vars)
    return host.digest(text.encode())


def holds(basis: Basis, change: Change) -> bool:
    if not still_true(basis.readings, change):
        return False
    return all(host.header_state(path) == state for path, state in basis.headers.items())


class Cache:
    def __init__(self, folder: Path, most_bytes: int = _MOST_BYTES) -> None:
        self._folder = folder
        self._shelf_bytes = most_bytes // _SHELVES

    def find(self, key: str, task: Task, commits: Commits) -> Judgement | None:
        file = self._file(key)
        try:
            seal, _, body = file.read_bytes().partition(b"\n")
        except OSError:
            return None
        if seal != _seal(key, body):
            return None
        entry = json.loads(body)
        readings, headers = entry["basis"]
        if commits[1] and commits == entry["commits"]:
            readings = [reading for reading in readings if reading[0] == "generated"]
        if not holds(Basis(readings, headers), task.change):
            return None
        with suppress(OSError):
            os.utime(file)
        return Judgement(
            from_data(list[FunctionVerdict], entry["functions"]),
            from_data(list[PropertyVerdict], entry["properties"]) if entry["properties"] else [],
        )

    def keep(self, key: str, commits: Commits, judgement: Judgement) -> None:
        """Does nothing in a repository that cannot be written to."""
        functions, properties, _, basis = judgement
        entries: list[FunctionVerdict | PropertyVerdict] = [*functions, *properties]
        if basis is None or any(entry.cause in _MISHAPS for entry in entries):
            return
        entry = {
            "commits": commits,
            "basis": basis,
            "functions": brief(functions),
            "properties": brief(properties),
        }
        body, file = json.dumps(entry).encode(), self._file(key)
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            self._make_room(file.parent, len(body))
            draft = file.with_suffix(f".{os.getpid()}")
            draft.write_bytes(_seal(key, body) + b"\n" + body)
            draft.replace(file)

    def build_folder(self) -> Path:
        """For what this version of the tool learns about the project's build."""
        own = self._folder / "builds" / host.tool_digest()[:12]
        with suppress(OSError):
            for other in set(own.parent.iterdir()) - {own}:
                shutil.rmtree(other)
            self._make_room(own, 0)
        return own

    def _file(self, key: str) -> Path:
        return self._folder / f"{int(key, 16) % _SHELVES:02}" / key

    def _make_room(self, shelf: Path, size: int) -> None:
        """Drops what was used longest ago. Each shelf has its own limit, so this stays cheap."""
        files = [(entry.stat(), entry.path) for entry in os.scandir(shelf)]
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
            size += max(status.st_size, _BLOCK_BYTES)
            if size > self._shelf_bytes:
                os.unlink(path)


def _seal(key: str, body: bytes) -> bytes:
    return host.digest(key.encode() + body).encode()
