"""What a version's build files say about each source and each missing header.

A plain makefile that lists a file counts first. After it comes the outermost configure step around
the file: CMake's, Autoconf's with Automake, Meson's, or a hand-written script.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gitverify.build.flags import Options, parse
from gitverify.build.layout import Layout, is_inside
from gitverify.build.reader import Choices, Command, place
from gitverify.build.shell.interpreter import Shell
from gitverify.build.systems.configured import Configured, ways_to_list
from gitverify.build.systems.evaluations import Evaluations
from gitverify.build.systems.make import Make
from gitverify.build.systems.make_variables import Variable
from gitverify.build.systems.makefile import configured_variables
from gitverify.build.toolchain import Toolchain

if TYPE_CHECKING:
    from gitverify.build.systems.automake import Automakefile

_MOST_WAYS = 3
_PORTABLE = ("-fwrapv", "-fno-strict-aliasing", "-funsigned-char", "-fsigned-char", "-fshort-enums")
"""A build file may be for another compiler, so its flags for the target are not all taken."""
_AS_AARCH64 = ("-U__x86_64__", "-D__aarch64__")
_CONFIGURERS = {
    "CMakeLists.txt": "cmake",
    "configure.ac": "autoconf",
    "configure.in": "autoconf",
    "meson.build": "meson",
    "configure": "script",
    "auto/configure": "script",
}
"""The module that follows each. Most runs need one at most, so they are imported on demand."""
_DEFINITION = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+).*", re.MULTILINE)


class Recipe(NamedTuple):
    options: Options = Options()
    origin: str = ""
    """The file that the options come from."""
    is_listed: bool = False
    """False if they are only those of its neighbours."""
    choices: Choices = ()
    """The build's options that had to be set for it to compile the file."""
    platform: str = ""
    """What suggests that it is for another system: the condition on it, or its path."""
    program: str = ""
    """The compiler that a database names."""


class MadeHeader(NamedTuple):
    path: str
    text: str
    origin: str


class _System(NamedTuple):
    command: Callable[[str, Choices], Command | None]
    ways_to_list: Callable[[str, Choices], list[Choices]]


class Project:
    def __init__(self, layout: Layout, toolchain: Toolchain, folder: Path) -> None:
        self._layout = layout
        self._toolchain = toolchain
        self._evaluations = Evaluations(layout, toolchain, folder)
        self._make = Make(self._evaluations, self._substitutions)
        self._recipes = cache(self._work_out)
        self._parsed = cache(self._parse)
        self._systems = (
            _System(self._make.command, self._make.ways_to_list),
            _System(self._configured_command, self._configured_ways),
        )

    def recipe(self, path: str, choices: Choices, explores: bool) -> Recipe:
        """With `explores`, further options are tried for a file that the build leaves out."""
        return self._recipes(path, choices, explores)

    def choices_for(self, macro: str, value: str, near: str) -> Choices:
        """The options with which the build itself would give a macro this value, if any."""
        if self._make.has_option(macro, near or "."):
            return ((macro, value),)
        is_scripted = (self._configurer(near) or "").endswith("configure")
        if value and is_scripted and not self._make.is_the_build_of(near):
            configured = self._configured(near, ())
            mention = re.compile(rf"={macro}\b")
            for text, choices in configured.skipped if configured else ():
                if mention.search(text) and not self._alien_choice(choices):
                    return choices
        return ()

    def header(self, name: str, near: str, choices: Choices) -> MadeHeader | None:
        """One that the build would write."""
        if by_rule := self._make.header(name, near, choices):
            return MadeHeader(*by_rule)
        if self._may_be_configured(name, near) and (configured := self._configured(near, choices)):
            paths = [path for path in configured.headers if f"/{path}".endswith(f"/{name}")]
            for path in self._layout.ranked(paths, near)[:1]:
                return MadeHeader(path, configured.headers[path], configured.origin)
        return None

    def output_of(self, script: str) -> str:
        """What a script prints, or else the header that it writes."""
        shell = Shell(self._evaluations.reader(), "")
        return shell.printed_by(self._layout.text(script) or "") or "".join(
            shell.reader.written.values()
        )

    def definitions(self) -> dict[str, str]:
        """The macros of the headers that the outermost configure step writes."""
        named = (path for name in _CONFIGURERS for path in self._layout.named(name))
        configured = self._configured(min(named, key=lambda p: p.count("/"), default="."), ())
        texts = configured.headers.values() if configured else ()
        return {found[1]: found[0] for text in texts for found in _DEFINITION.finditer(text)}

    def _work_out(self, path: str, choices: Choices, explores: bool) -> Recipe:
        likely, host = None, self._toolchain.host
        for system in self._systems:
            command = system.command(path, choices)
            if command and command.is_listed:
                return self._recipe(command)
            likely = likely or command
            found = system.ways_to_list(path, choices) if explores else ()
            ways = [way for way in dict.fromkeys(found) if way]
            alien = {way: reason for way in ways if (reason := self._alien_choice(way))}
            for way in [way for way in ways if way not in alien][:_MOST_WAYS]:
                command = system.command(path, (*choices, *way))
                if command and command.is_listed:
                    return self._recipe(command)._replace(choices=way)
            if ways and len(alien) == len(ways):
                return self._recipe(likely)._replace(platform=alien[ways[0]])
            if self._make.is_the_build_of(path):
                break
        # The name of a file that nothing lists is a hint, which the compiler has to bear out.
        recipe = self._recipe(likely)
        is_suspect = host.excludes(f"_{path}") and _AS_AARCH64[1] not in recipe.options.macros
        return recipe._replace(platform=path if is_suspect else "")

    def _alien_choice(self, choices: Choices) -> str:
        excludes = self._toolchain.host.excludes
        return next((f"{n}={v}" for n, v in choices if v and excludes(f"{n} {v}")), "")

    def _recipe(self, command: Command | None) -> Recipe:
        return self._parsed(command._replace(words=tuple(command.words))) if command else Recipe()

    def _parse(self, command: Command) -> Recipe:
        def locate(path: str, is_file: bool) -> str | None:
            found = place(command.folder, path)
            if is_file and "/" not in path and self._layout.read(found) is None:
                return path
            return found if is_inside(found) else None

        options, host = parse(command.words, locate), self._toolchain.architecture
        target = tuple(flag for flag in options.target if flag in _PORTABLE)
        # A value that some program would have printed is better missing than empty.
        text = self._layout.text(command.origin) or ""
        macros = tuple(m for m in options.macros if not (m[-1] == "=" and f"{m}$" in text))
        if options.search and (self._layout.architecture, host) == ("aarch64", "x86_64"):
            # With headers of its own, such code can be read as its compiler would: the sizes agree.
            macros, target = (
                (*_AS_AARCH64, *macros),
                (*target, "-funsigned-char"),
            )
        options = options._replace(macros=macros, target=target, processor=(), unknown=())
        return Recipe(options, command.origin, command.is_listed)

    def _configurer(self, near: str) -> str | None:
        return next(reversed([*self._evaluations.above(near or ".", [*_CONFIGURERS])]), None)

    def _may_be_configured(self, name: str, near: str) -> bool:
        """Following a configure step is dear, and a makefile's project seldom needs it."""
        if not self._make.is_the_build_of(near):
            return True
        return posixpath.basename(name) in (self._layout.text(self._configurer(near) or "") or "")

    def _configured(self, near: str, choices: Choices) -> Configured | None:
        path = self._configurer(near)
        if path is None:
            return None
        module = import_module(f"gitverify.build.systems.{_CONFIGURERS[posixpath.basename(path)]}")
        # Automake's conditionals are chosen in the makefile.
        chosen = () if module.__name__.endswith("autoconf") else choices
        return self._evaluations.configured(path, chosen, module.configure)

    def _substitutions(self, template: str) -> dict[str, Variable]:
        configured = self._configured(template, ())
        variables, top = (configured.variables, configured.origin) if configured else ({}, "")
        return configured_variables(variables, *map(posixpath.dirname, (top, template)))

    def _automakefiles(self, path: str, choices: Choices) -> Iterator[Automakefile]:
        from gitverify.build.systems.automake import Automakefile

        is_autoconf = (self._configurer(path) or "").endswith((".ac", ".in"))
        for name in self._evaluations.above(path, ["Makefile.am"]) if is_autoconf else ():
            given = self._substitutions(name)
            read = partial(Automakefile, path=name, inherited=given, choices=choices)
            yield self._evaluations.of((name, choices, *given.items()), read)

    def _configured_command(self, path: str, choices: Choices) -> Command | None:
        commands = [makefile.command(path) for makefile in self._automakefiles(path, choices)]
        if commands:
            return next((command for command in commands if command.is_listed), commands[0])
        configured = self._configured(path, choices)
        return configured.command(path) if configured else None

    def _configured_ways(self, path: str, choices: Choices) -> list[Choices]:
        readers = (*self._automakefiles(path, choices), self._configured(path, choices))
        return [way for each in readers if each for way in ways_to_list(path, each.skipped)]
