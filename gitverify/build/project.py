"""What a version's build files say about each source. The first system that lists a file counts."""

from __future__ import annotations

from functools import cached_property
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
    choices: Choices = ()
    """The build's options that had to be set for it to compile the file."""
    platform: str = ""
    """The condition under which alone it is built, if that names another system."""


class Project:
    def __init__(self, layout: Layout, toolchain: Toolchain) -> None:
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

    def _work_out(self, path: str, choices: Choices) -> Recipe:
        likely = None
        for system in self._systems:
            command = system.command(path, choices)
            if command and command.is_listed:
                return _recipe(command)
            likely = likely or command
        platform, host = "", self._toolchain.host
        for system in self._systems:
            ways = list(dict.fromkeys(system.ways_to_list(path, choices)))
            alien = {w: f"{n}={v}" for w in ways for n, v in w if v and host.excludes(f"{n} {v}")}
            for way in [way for way in ways if way not in alien][:_MOST_WAYS]:
                command = system.command(path, (*choices, *way))
                if command and command.is_listed:
                    return _recipe(command)._replace(choices=way)
            if ways and len(alien) == len(ways):
                platform = platform or alien[ways[0]]
        return (_recipe(likely) if likely else Recipe())._replace(platform=platform)


def _recipe(command: Command) -> Recipe:
    def locate(path: str) -> str | None:
        found = place(command.folder, path)
        return found if is_inside(found) else None

    options = parse(command.words, locate)
    target = tuple(flag for flag in options.target if flag in _PORTABLE)
    return Recipe(options._replace(target=target, processor=(), unknown=()), command.origin)
