"""The user's C compiler: how to start it, and what it predefines."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO

from gitverify.errors import UsageError
from gitverify.limits import capped

_REMEDY = "Install gcc or clang, or name your compiler with `git config verify.cc COMMAND`."
_LIST_MACROS = "-dM", "-E", "-xc", os.devnull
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


class Toolchain:
    def __init__(self, command: tuple[str, ...]) -> None:
        self.command = command
        self._asked: subprocess.Popen[bytes] | None = None

    def ask_ahead(self) -> None:
        """Lets the compiler work on `macros` meanwhile. Read them before any fork."""
        if "macros" not in vars(self):
            self._asked = self._asked or self.start(_LIST_MACROS, subprocess.PIPE, subprocess.PIPE)

    @cached_property
    def macros(self) -> Mapping[str, str]:
        """The predefined macros: sizes, the signedness of char, byte order."""
        self.ask_ahead()
        process, self._asked = self._asked, None
        assert process
        output, errors = (stream.decode("latin-1") for stream in process.communicate())
        macros = dict(re.findall(r"^#define (\w+) ?(.*)", output, re.MULTILINE))
        if process.returncode or not macros:
            name = " ".join(self.command)
            raise UsageError(f"`{name}` does not preprocess C. {errors.strip()} {_REMEDY}")
        return macros

    @property
    def architecture(self) -> str:
        """The target, as source trees name their folders."""
        if "__riscv_xlen" in self.macros:
            return "riscv" + self.macros["__riscv_xlen"]
        return next((name for macro, name in _ARCHITECTURES.items() if macro in self.macros), "")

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
            capped([os.path.abspath(program), *self.command[1:], *arguments]),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            cwd=folder,
            env={**os.environ, "LC_ALL": "C"},  # Its messages are read.
        )
