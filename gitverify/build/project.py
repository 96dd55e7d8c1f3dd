"""What a version's build files say about each source. The first system that lists a file counts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from gitverify.build.flags import Options, parse
from gitverify.build.layout import Layout, is_inside
from gitverify.build.systems.make import Make
from gitverify.build.systems.make_variables import place
from gitverify.build.systems.reader import Choices, Command, Evaluations, System
from gitverify.build.toolchain import Toolchain

_MOST_WAYS = 3
_PORTABLE = ("-fwrapv", "-fno-strict-aliasing", "-funsigned-char", "-fsigned-char", "-fshort-enums")
"""A build file may be for another compiler, so its flags for the target are not all taken."""


class Recipe(NamedTuple):
    options: Options = Options()
    origin: str = ""
    """The file that the options come from."""
    is_listed: bool = False
    """False if they are only those of its neighbours."""
    choices: Choices = ()
    """The build's options that had to be set for it to compile the file."""
    platform: str = ""
    """The condition under which alone it is built, if that names another system."""
    program: str = ""
    """The compiler that a database names."""


class Project:
    def __init__(self, layout: Layout, toolchain: Toolchain, cache: Path) -> None:
        self._cache = cache
        self._layout = layout
        self._toolchain = toolchain
        self._recipes: dict[tuple[str, Choices], Recipe] = {}

    @cached_property
    def _systems(self) -> list[System]:
        evaluations = Evaluations(self._layout, self._toolchain.host)
        return [Make(evaluations)]

    def recipe(self, path: str, choices: Choices = ()) -> Recipe:
        if (path, choices) not in self._recipes:
            self._recipes[path, choices] = self._work_out(path, choices)
        return self._recipes[path, choices]

    def has_option(self, name: str, near: Sequence[str]) -> bool:
        """Whether the build of these files has a variable of this name to be set."""
        return any(system.has_option(name, "".join(near[:1]) or ".") for system in self._systems)

    def definitions(self) -> dict[str, str]:
        """The macros of the headers that the build writes."""
        return {}

    def _work_out(self, path: str, choices: Choices) -> Recipe:
        likely = None
        for system in self._systems:
            command = system.command(path, choices)
            if command and command.is_listed:
                return self._recipe(command)
            likely = likely or command
        platform, host = "", self._toolchain.host
        for system in self._systems:
            ways = list(dict.fromkeys(system.ways_to_list(path, choices)))
            alien = {w: f"{n}={v}" for w in ways for n, v in w if v and host.excludes(f"{n} {v}")}
            for way in [way for way in ways if way not in alien][:_MOST_WAYS]:
                command = system.command(path, (*choices, *way))
                if command and command.is_listed:
                    return self._recipe(command)._replace(choices=way)
            if ways and len(alien) == len(ways):
                platform = platform or alien[ways[0]]
        return (self._recipe(likely) if likely else Recipe())._replace(platform=platform)

    def _recipe(self, command: Command) -> Recipe:
        def locate(path: str, is_file: bool) -> str | None:
            found = place(command.folder, path)
            if is_file and "/" not in path and self._layout.read(found) is None:
                return path
            return found if is_inside(found) else None

        options = parse(command.words, locate)
        target = tuple(flag for flag in options.target if flag in _PORTABLE)
        options = options._replace(target=target, processor=(), unknown=())
        return Recipe(options, command.origin, command.is_listed)
