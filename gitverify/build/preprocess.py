"""Runs the compiler's preprocessor on a private copy of a unit's files, and reads the result.

A run is named by a hash of its inputs, so a unit that is the same in two versions is run once.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from pathlib import Path
from threading import Timer
from typing import NamedTuple

from gitverify.build.includes import STUBS, Inputs
from gitverify.build.layout import is_inside
from gitverify.build.toolchain import Toolchain
from gitverify.c.tokens import marked_path
from gitverify.errors import Unsupported
from gitverify.limits import COMPILER_MEGABYTES, COMPILER_SECONDS, MOST_SOURCE_MEGABYTES

_TOO_LARGE = f"it expands to more than the limit of {MOST_SOURCE_MEGABYTES} MB"
_EXHAUSTED = re.compile(r"out of memory|memory exhausted|bad_alloc")
_PROBES = "__gitverify_probes"
_OUTSIDE = "it includes a file from outside the project and the include paths"
_DEVICE = re.compile(r"(?:^|\.\.)/+(?:dev|proc)/")
_FIXED = (
    *("-UNDEBUG", "-U_FORTIFY_SOURCE", "-D__NO_CTYPE", "-D__NO_INLINE__"),
    *('-D__FILE__="file"', '-D__BASE_FILE__="file"', '-D__FILE_NAME__="file"'),
    *('-D__DATE__="Jan  1 1970"', '-D__TIME__="00:00:00"'),
    '-D__TIMESTAMP__="Thu Jan  1 00:00:00 1970"',
)
_ENTERED = re.compile(r'\n# 1 "(.*)" 1')
_SEARCH_LIST = re.compile(r"search starts here:\n(.*)End of search list", re.DOTALL)
_ERROR = re.compile(r"^(.+?):(\d+):(?:\d+:)? (?:fatal )?error: (.*)", re.MULTILINE)


class Output(NamedTuple):
    text: str
    files: frozenset[str]
    """The tree's files that were really read."""
    taken: frozenset[str]
    """The probes of the branches that were compiled."""
    errors: Sequence[Unsupported]


class Run:
    """Starts at once, so that several can overlap; `finish` waits."""

    def __init__(
        self, toolchain: Toolchain, scratch: Path, path: str, inputs: Inputs, flags: Sequence[str]
    ) -> None:
        self._toolchain = toolchain
        self._path = path
        self._files = dict(inputs.files)
        self._arguments = ["-E", "-v", "-w", *flags, *_FIXED]
        if not any(file.needs_line_numbers for file in self._files.values()):
            self._arguments.append("-D__LINE__=1")
        self._arguments += [f"-iquote{_spelled(folder)}" for folder in inputs.quote_folders]
        self._arguments += [f"-I{_spelled(folder)}" for folder in [*inputs.folders, STUBS]]
        self._arguments += ["-xc", _spelled(path)]
        contents = sorted((name, file.digest) for name, file in self._files.items())
        identity = ascii((toolchain.command, self._arguments, contents)).encode()
        self._result = scratch.absolute() / blake2b(identity, digest_size=12).hexdigest()
        self._process: subprocess.Popen[bytes] | None = None
        self._refuse_unsafe_reads()
        if not self._result.exists():
            self._start([*inputs.folders, *inputs.quote_folders])

    def finish(self) -> Output:
        if self._process:
            self._wait(self._process)
        if (self._result / "output").stat().st_size >= MOST_SOURCE_MEGABYTES << 20:
            raise Unsupported(_TOO_LARGE, self._path, 1)
        text = (self._result / "output").read_bytes().decode("latin-1")
        log = (self._result / "log").read_bytes().decode(errors="replace")
        listed = _SEARCH_LIST.search(log)
        if not listed:
            self._toolchain.macros  # noqa: B018 - raises if the compiler itself is at fault
        folders = [line.strip() for line in listed[1].split("\n")] if listed else []
        allowed = tuple(os.path.normpath(f) + "/" for f in folders if f.startswith("/"))
        entered = {marked_path(name) for name in _ENTERED.findall(text)}
        errors = [
            Unsupported(message, os.path.normpath(file), int(line))
            for file, line, message in _ERROR.findall(log)
        ]
        for file in entered | {error.file for error in errors}:
            if not is_inside(file) and not file.startswith(allowed):
                remedy = "if that is meant, allow it with `git config verify.cc 'cc -I/its/folder'`"
                raise Unsupported(_OUTSIDE, self._path, 1, remedy)
        text, ended, probes = text.rpartition(_PROBES)
        if not errors and (not ended or (self._result / "failed").exists()):
            raise Unsupported(f"the preprocessor failed: {_last_words(log)}", self._path, 1)
        files = frozenset({self._path, *entered}.intersection(self._files))
        return Output(text, files, frozenset(re.findall(r"taken(\w+)", probes)), errors)

    def abandon(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def _refuse_unsafe_reads(self) -> None:
        """An embedded file leaves no line marker to check, and a device may never end."""
        if os.path.basename(self._path).startswith("@"):
            reason = "compilers take a name that starts with @ for a file of more flags"
            raise Unsupported(reason, self._path, 1, "rename it")
        for path, file in self._files.items():
            if file.embeds:
                raise Unsupported("#embed is not supported", path, 1)
            if any(_DEVICE.search(include.name) for include in file.includes):
                raise Unsupported(_OUTSIDE, path, 1)

    def _start(self, folders: Iterable[str]) -> None:
        self._result.parent.mkdir(parents=True, exist_ok=True)
        self._work = Path(tempfile.mkdtemp(dir=self._result.parent))
        root = self._work / "tree"
        probes = " ".join(branch.probe for file in self._files.values() for branch in file.branches)
        try:
            for folder in {*folders, *map(os.path.dirname, self._files)}:
                if is_inside(folder):
                    (root / folder).mkdir(parents=True, exist_ok=True)
            for path, file in self._files.items():
                trailer = f"#if !__INCLUDE_LEVEL__\n{_PROBES} {probes}\n#endif\n"
                ending = trailer.encode() if path == self._path else b""
                (root / path).write_bytes(file.instrumented + ending)
        except OSError as error:
            raise Unsupported(f"cannot copy its files: {error.strerror}", self._path, 1) from error
        with (self._work / "output").open("wb") as output, (self._work / "log").open("wb") as log:
            self._process = self._toolchain.start(self._arguments, output, log, root)

    def _wait(self, process: subprocess.Popen[bytes]) -> None:
        # Popen.wait(timeout) polls, which would add milliseconds to every run.
        timer = Timer(COMPILER_SECONDS, process.kill)
        timer.start()
        try:
            if process.wait():
                (self._work / "failed").touch()
        finally:
            timer.cancel()
            timer.join()
        # Left to the end of a run, hundreds of copies would take seconds beyond the budget.
        shutil.rmtree(self._work / "tree")
        try:
            self._work.rename(self._result)
        except OSError:  # Another worker has finished the same run.
            shutil.rmtree(self._work)


def _last_words(log: str) -> str:
    said = log.partition("End of search list.")[2].strip()
    if _EXHAUSTED.search(said):
        return f"it needs more than the limit of {COMPILER_MEGABYTES} MB of memory"
    return said.partition("\n")[0] or "it was killed, or the disk is full"


def _spelled(path: str) -> str:
    """The path in a form that the compiler cannot take for an option."""
    return path if path.startswith("/") else f"./{path}"
