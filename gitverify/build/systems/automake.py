"""Finds the flags with which Automake would compile a file."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress

from gitverify.build.flags import split_command
from gitverify.build.reader import Choices, Command, Overrun, Reader, place
from gitverify.build.systems.make_variables import Variable
from gitverify.build.systems.makefile import Makefile

_SOURCES = re.compile(r"(?:(?:nodist|dist|EXTRA)_)?(\w+)_SOURCES")


class Automakefile(Makefile):
    def __init__(
        self, reader: Reader, path: str, inherited: Mapping[str, Variable], choices: Choices
    ) -> None:
        super().__init__(reader, path, inherited, choices)
        self._flags: dict[str, list[str]] = {}
        self._usual: list[str] = []
        with suppress(Overrun, RecursionError):
            self._usual = self._flags_of("AM")
            for name in list(self.variables.table):
                if (target := _SOURCES.fullmatch(name)) and target[1] != "BUILT":
                    flags = self._flags_of(target[1])
                    for source in self.variables.value(name).split():
                        self._flags.setdefault(place(self.folder, source), flags)

    def command(self, path: str) -> Command:
        flags = self._flags.get(path, self._usual)
        return Command(flags, self.folder, self.path, path in self._flags)

    def _flags_of(self, target: str) -> list[str]:
        def own(kind: str) -> str:
            return f"$({target if f'{target}_{kind}' in self.variables.table else 'AM'}_{kind})"

        layout = f"$(DEFS) -I. $(INCLUDES) {own('CPPFLAGS')} $(CPPFLAGS) {own('CFLAGS')} $(CFLAGS)"
        return split_command(self.variables.expand(layout))

    def _prepared(self, text: str, path: str) -> str:
        relative = posixpath.relpath(f"/{posixpath.dirname(path)}", f"/{self.folder}")
        canonical = re.sub(r"\W", "_", relative)
        text = re.sub(r"%(?:reldir|D)%", lambda _: relative, text)
        return super()._prepared(re.sub(r"%(?:canon_reldir|C)%", canonical, text), path)
