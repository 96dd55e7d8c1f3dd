"""Runs the compiler's preprocessor on a private copy of a unit's files, and reads the result.

A run is named by a hash of its inputs, so a unit that is the same in two versions is run once.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from threading import Timer
from typing import NamedTuple

from gitverify.build.directives import SourceFile
from gitverify.build.includes import Inputs
from gitverify.build.layout import is_inside
from gitverify.build.stage import OVERLAYS, Stage, naming, overlay_of
from gitverify.build.toolchain import Toolchain, errors_of
from gitverify.c import line_numbers
from gitverify.c.tokens import marked_path
from gitverify.errors import Cause, Unsupported
from gitverify.limits import COMPILER_MEGABYTES, COMPILER_SECONDS, MOST_SOURCE_MEGABYTES

_TOO_LARGE = f"it expands to more than the limit of {MOST_SOURCE_MEGABYTES} MB"
_EXHAUSTED = re.compile(r"out of memory|memory exhausted|bad_alloc")
_PROBES = "__gitverify_probes"
_OUTSIDE = "it includes a file from outside the project and the include paths"
_DEVICE = re.compile(r"(?:^|\.\.)/+(?:dev|proc)/")
_FIXED = (
    *("-UNDEBUG", "-D_FORTIFY_SOURCE=0", "-D__NO_CTYPE", "-D__NO_INLINE__"),
    *('-D__FILE__="file"', '-D__BASE_FILE__="file"', '-D__FILE_NAME__="file"'),
    *('-D__DATE__="Jan  1 1970"', '-D__TIME__="00:00:00"'),
    '-D__TIMESTAMP__="Thu Jan  1 00:00:00 1970"',
)
_APPLE_HELPER = re.compile(r"^inline __attribute__ \(\(__always_inline__\)\) \w+ __inline_", re.M)
"""`isnan` and its kin call these. No library has them, so they are as good as static."""
_ENTERED = re.compile(r'\n# 1 "(.*)" 1')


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
        self, toolchain: Toolchain, stage: Stage, inputs: Inputs, flags: Sequence[str]
    ) -> None:
        self._toolchain = toolchain
        self._path = inputs.unit
        self._files = inputs.files | inputs.made
        self._folders = folders = inputs.search.folders
        self._overlay = overlay = overlay_of(inputs, stage.pinned)
        arguments = ["-E", "-w", *flags, *_FIXED]
        is_pasted = any(file.needs_line_numbers for file in self._files.values())
        arguments += line_numbers.MARKING_FLAGS if is_pasted else line_numbers.CONSTANT_FLAGS
        arguments += [f"-iquote{spelled(f)}" for f in (*folders.quote, overlay.quoted)]
        arguments += [f"-I{spelled(f)}" for f in (*folders.plain, overlay.angled)]
        arguments += [f"-idirafter{spelled(f)}" for f in folders.late]
        contents = sorted((name, file.digest) for name, file in self._files.items())
        identity = ascii(
            (toolchain.command, toolchain.dialect, arguments, self._path, stage.pinned, contents)
        )
        name = blake2b(identity.encode(), digest_size=12).hexdigest()
        self._result = stage.scratch / name
        self._process: subprocess.Popen[bytes] | None = None
        if not self._result.exists():
            self._refuse_unsafe_reads()
            self._start(stage, inputs, arguments)

    def finish(self) -> Output:
        if self._process:
            self._wait(self._process)
        if (self._result / "output").stat().st_size >= MOST_SOURCE_MEGABYTES << 20:
            raise Unsupported(_TOO_LARGE, self._path, 1, cause=Cause.LIMIT)
        text = (self._result / "output").read_bytes().decode("latin-1")
        log = (self._result / "log").read_bytes().decode(errors="replace")
        allowed = tuple(f"{f}/" for kind in self._folders for f in kind if f.startswith("/"))
        entered = {marked_path(name) for name in _ENTERED.findall(text)}
        errors = errors_of(log)
        for file in sorted(entered | {error.file for error in errors}):
            if not file.startswith(allowed) and not is_inside(file):
                remedy = "if that is meant, allow it with `git config verify.cc 'cc -I/its/folder'`"
                raise Unsupported(_OUTSIDE, self._path, 1, remedy, Cause.SETUP)
        text, ended, probes = text.rpartition(_PROBES)
        if not errors and (not ended or (self._result / "failed").exists()):
            raise _failure(log, self._path)
        meant = (self._overlay.meanings.get(path, path) for path in entered)
        files = {path for path in meant if not path.startswith(("/", "<", OVERLAYS))}
        taken = frozenset(re.findall(r"taken(\w+)", probes))
        # Units that read alike are indexed once, so the copy's name must not show.
        text = text.replace(f".{self._result.name}.c", ".unit.c")
        if "__APPLE__" in self._toolchain.macros:
            text = _APPLE_HELPER.sub(r"static \g<0>", text)
        return Output(text, frozenset({self._path, *files}), taken, errors)

    def abandon(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def _refuse_unsafe_reads(self) -> None:
        """An embedded file leaves no line marker to check, and a device may never end."""
        for path, file in self._files.items():
            if file.embeds:
                raise Unsupported("#embed is not supported", path, 1)
            if _names_a_device(file):
                raise Unsupported(_OUTSIDE, path, 1, cause=Cause.SETUP)

    def _start(self, stage: Stage, inputs: Inputs, arguments: list[str]) -> None:
        """The unit's own copy ends in the probes. It lies beside the file, to find its headers."""
        copy = os.path.join(os.path.dirname(self._path), f".{self._result.name}.c")
        probes = " ".join(file.probes for file in self._files.values())
        text = self._files[self._path].instrumented + f"{_PROBES} {probes}\n".encode()
        try:
            stage.set_up(inputs, self._overlay)
            stage.write(copy, naming(self._path) + text)
            self._work = Path(tempfile.mkdtemp(dir=stage.scratch))
        except OSError as error:
            reason = f"cannot copy its files: {error.strerror}"
            raise Unsupported(reason, self._path, 1, cause=Cause.LIMIT) from error
        with (self._work / "output").open("wb") as output, (self._work / "log").open("wb") as log:
            arguments = [*arguments, "-xc", spelled(copy)]
            self._process = self._toolchain.start(arguments, output, log, stage.root)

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
        try:
            self._work.rename(self._result)
        except OSError:  # Another worker has finished the same run.
            shutil.rmtree(self._work)


@lru_cache(maxsize=4096)
def _names_a_device(file: SourceFile) -> bool:
    return any(_DEVICE.search(include.name) for include in file.includes)


def _failure(log: str, path: str) -> Unsupported:
    said, cause = log.strip().partition("\n")[0], Cause.SETUP
    if _EXHAUSTED.search(log):
        said, cause = (
            f"it needs more than the limit of {COMPILER_MEGABYTES} MB of memory",
            Cause.LIMIT,
        )
    elif not said or "internal compiler error" in log:
        said, cause = said or "it was killed, or the disk is full", Cause.LIMIT
    return Unsupported(f"the preprocessor failed: {said}", path, 1, cause=cause)


def spelled(path: str) -> str:
    """The path in a form that the compiler cannot take for an option."""
    return path if path.startswith("/") else f"./{path}"
