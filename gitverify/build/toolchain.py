"""The user's C compiler: how to start it, and what it predefines."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO

from gitverify.build.platforms import Host
from gitverify.errors import Cause, Unsupported, UsageError
from gitverify.limits import capped

_REMEDY = "Install gcc or clang, or name your compiler with `git config verify.cc COMMAND`."
_DESCRIBE = "-dM", "-E", "-v", "-xc", os.devnull
_SEARCH_LIST = re.compile(r"search starts here:\n(.*)End of search list", re.DOTALL)
_ERROR = re.compile(r"^(.+?):(\d+):(?:\d+:)? (?:fatal )?error: (.*)", re.MULTILINE)
_ARCHITECTURES = {
    "__x86_64__": "x86_64",
    "__i386__": "i386",
    "__aarch64__": "aarch64",
    "__arm__": "arm",
    "__powerpc64__": "powerpc64",
    "__powerpc__": "powerpc",
    "__mips64": "mips64",
    "__mips__": "mips",
    "__s390x__": "s390x",
    "__loongarch64": "loongarch64",
}


def errors_of(log: str) -> list[Unsupported]:
    return [
        Unsupported(message, os.path.normpath(file), int(line), cause=Cause.SETUP)
        for file, line, message in _ERROR.findall(log)
    ]


class Toolchain:
    def __init__(self, command: tuple[str, ...], dialect: tuple[str, ...] = ()) -> None:
        self.command = command
        self.dialect = dialect
        """Flags such as `-std=c99`, which suit the project's files but not a test harness."""
        self._asked: subprocess.Popen[bytes] | None = None
        self._relatives: dict[tuple[tuple[str, ...], tuple[str, ...]], Toolchain] = {}

    def with_flags(self, target: Sequence[str], dialect: Sequence[str]) -> Toolchain:
        """The same compiler with a unit's flags. Each such is asked about itself only once."""
        key = (*self.command, *target), (*self.dialect, *dialect)
        if not (target or dialect):
            return self
        return self._relatives.setdefault(key, Toolchain(*key))

    def ask_ahead(self) -> None:
        """Lets the compiler work on `macros` meanwhile. Read them before any fork."""
        if "_answer" not in vars(self) and not self._asked:
            self._asked = self.start(_DESCRIBE, subprocess.PIPE, subprocess.PIPE)

    @cached_property
    def _answer(self) -> tuple[dict[str, str], str]:
        self.ask_ahead()
        process, self._asked = self._asked, None
        assert process
        output, log = map(os.fsdecode, process.communicate())
        macros = dict(re.findall(r"^#define (\w+) ?(.*)", output, re.MULTILINE))
        return {} if process.returncode else macros, log

    @property
    def complaint(self) -> str | None:
        """What the compiler says against its flags, if it refuses them."""
        macros, log = self._answer
        errors = (line for line in log.split("\n") if "error: " in line)
        return None if macros else next(errors, log.strip().rpartition("\n")[2])

    @property
    def macros(self) -> Mapping[str, str]:
        """The predefined macros: sizes, the signedness of char, byte order."""
        if self.complaint is not None:
            name = " ".join((*self.command, *self.dialect))
            raise UsageError(f"`{name}` does not preprocess C. {self.complaint} {_REMEDY}")
        return self._answer[0]

    @cached_property
    def folders(self) -> tuple[str, ...]:
        """Where it looks for the system's headers."""
        self.macros  # noqa: B018 - raises if the compiler is at fault
        listed = _SEARCH_LIST.search(self._answer[1])
        lines = (line.strip() for line in listed[1].split("\n")) if listed else ()
        return tuple(os.path.normpath(line) for line in lines if line.startswith("/"))

    @cached_property
    def host(self) -> Host:
        return Host.of(self.macros, self.architecture)

    @property
    def architecture(self) -> str:
        """The target, as source trees name their folders."""
        if "__riscv_xlen" in self.macros:
            return "riscv" + self.macros["__riscv_xlen"]
        return next((name for macro, name in _ARCHITECTURES.items() if macro in self.macros), "")

    def errors_in(self, preprocessed: str) -> list[Unsupported]:
        """What the compiler proper holds against a unit."""
        arguments = "-fsyntax-only", "-Werror=implicit-function-declaration", "unit.i"
        with tempfile.TemporaryDirectory(prefix="gitverify-") as folder:
            Path(folder, "unit.i").write_bytes(preprocessed.encode("latin-1"))
            process = self.start(arguments, subprocess.DEVNULL, subprocess.PIPE, Path(folder))
            return errors_of(process.communicate()[1].decode(errors="replace"))

    def start(
        self,
        arguments: Sequence[str],
        output: int | IO[bytes],
        errors: int | IO[bytes],
        folder: Path | None = None,
    ) -> subprocess.Popen[bytes]:
        program = shutil.which(self.command[0])
        if program is None:
            reason = f"Cannot run the C compiler `{self.command[0]}`: there is no such program."
            raise UsageError(f"{reason} {_REMEDY}")
        return subprocess.Popen(
            # In `folder`, a relative path would name a file of the project under review.
            capped([os.path.abspath(program), *self.command[1:], *self.dialect, *arguments]),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            cwd=folder,
            env={**os.environ, "LC_ALL": "C"},  # Its messages are read.
        )
