"""How the files of one version are compiled.

A file's options come from the compilation database, or else from the build files. The settings and
the switches of a configuration are laid over them.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from posixpath import dirname

from gitverify.build import targets
from gitverify.build.compile_commands import NAME, find_compile_commands
from gitverify.build.flags import Options
from gitverify.build.layout import Layout
from gitverify.build.loading import Loading
from gitverify.build.materials import Materials
from gitverify.build.project import Project, Recipe
from gitverify.build.reader import Choices
from gitverify.build.toolchain import Toolchain
from gitverify.errors import Unsupported
from gitverify.settings import Settings
from gitverify.tree import Tree

_ENTRY = f"{NAME} entry "
"""With a number, the switch that picks a later entry for the files that have several."""
_MOST_SAMPLES = 4


class Build:
    def __init__(
        self,
        tree: Tree,
        toolchain: Toolchain,
        settings: Settings,
        generated: Tree | None,
        scratch: Path,
        cache: Path | None = None,
    ) -> None:
        """In `cache` the compiler's answers about the system outlast the run."""
        self.tree = tree
        self.settings = settings
        self.generated = generated
        self.scratch = scratch
        self.switches: tuple[str, ...] = ()
        """`-D`, `-U` and `-I` flags that override the settings."""
        self.refusals: dict[str, Unsupported] = {}
        """Why no configuration compiles a branch, by its probe. Those who try fill this in."""
        self.layout = Layout(tree, toolchain)
        self.project = Project(self.layout, toolchain, cache or scratch)
        self._compiler = toolchain
        self._cache = cache
        self._database = find_compile_commands(self.layout, generated)
        self._materials = Materials(self.layout, generated, toolchain, self.project, scratch)
        self._focus: Sequence[str] = ()
        self._choices: Choices = ()

    def with_tree(self, tree: Tree) -> Build:
        other = Build(
            tree, self._compiler, self.settings, self.generated, self.scratch, self._cache
        )
        other.switches, other._focus, other._choices = self.switches, self._focus, self._choices
        return other

    def focused(self, paths: Sequence[str], choices: Choices) -> Build:
        """With the target of these files, and with these of the build's options set throughout."""
        other = self._copy()
        other._focus, other._choices = paths, choices
        return other

    def switched(self, switches: Iterable[str], include: Iterable[str] = ()) -> Build:
        """The same files in another configuration."""
        other = self._copy()
        other.settings = replace(self.settings, include=[*include, *self.settings.include])
        other.switches = (*self.switches, *switches)
        return other

    def other_entries(self, paths: Iterable[str]) -> list[tuple[str, ...]]:
        """Switches for the further ways in which the database compiles any of these files."""
        numbers = set()
        if database := self._database:
            for path in paths:
                ways = [database.options(entry) for entry in database.entries(path)[0]]
                numbers |= {
                    n for n, way in enumerate(ways, 1) if n > 1 and way not in ways[: n - 1]
                }
        return [(f"{_ENTRY}{number}",) for number in sorted(numbers)]

    @cached_property
    def toolchain(self) -> Toolchain:
        """The compiler, with the flags that give the focused files their meaning."""
        sources = [path for path in self._focus if path.endswith(".c")]
        recipes = [recipe for recipe in map(self.recipe, sources) if recipe.is_listed]
        if not recipes:
            others = [path for path in self.layout.paths if path.endswith(".c")]
            nearest = self.layout.ranked(others, "".join(self._focus[:1]))[:_MOST_SAMPLES]
            listed = (r for path in nearest if (r := self.recipe(path, explores=False)).is_listed)
            recipes = [next(listed, None) or self.recipe("".join([*sources, *nearest][:1]))]
        return targets.common(self._compiler, recipes)

    def recipe(self, path: str, explores: bool = True) -> Recipe:
        """Before the settings and the switches. To look for an option that lists it is dear."""
        entries, is_own = self._database.entries(path) if self._database else ((), False)
        if not (self._database and entries):
            return self.project.recipe(path, self._all_choices, explores)
        picked = [int(each[len(_ENTRY) :]) for each in self.switches if each.startswith(_ENTRY)]
        entry = entries[: max(picked, default=1)][-1]
        return Recipe(self._database.options(entry), NAME, is_own, program=entry.program)

    def start(self, path: str) -> Loading:
        """Sets the preprocessor going on one unit."""
        recipe = self.recipe(path)
        toolchain = targets.for_unit(self._compiler, self.toolchain, recipe, path)
        options = recipe.options
        if recipe.origin and not recipe.is_listed:  # It may be a port, with headers of its own.
            options = options._replace(quote_folders=(dirname(path) or ".", *options.quote_folders))
        recipe = recipe._replace(options=self._overlaid(options))
        choices = (*self._all_choices, *recipe.choices)
        return Loading(path, recipe, toolchain, self._materials, choices, self._macro_switches)

    def _overlaid(self, options: Options) -> Options:
        if self.layout.is_freestanding and not options.folders:
            options = options._replace(folders=("include",), search=("-nostdinc",))
        defined = (f"-D{macro}" for macro in self.settings.define if macro)
        return options._replace(
            folders=(
                *(f[2:] or "." for f in self.switches if f[:2] == "-I"),
                *self.settings.include,
                *options.folders,
            ),
            macros=(*options.macros, *defined, *self._macro_switches),
        )

    @property
    def _macro_switches(self) -> list[str]:
        return [each for each in self.switches if each.startswith(("-D", "-U"))]

    @cached_property
    def _all_choices(self) -> Choices:
        """A macro that is also an option of the build brings along what the option does."""
        flags = (*(f"-D{macro}" for macro in self.settings.define), *self.switches)
        found = filter(None, (re.fullmatch(r"-([DU])(\w+)(?:=(\w+))?", flag) for flag in flags))
        near = "".join(self._focus[:1])
        settings = ((each[2], (each[3] or "1") * (each[1] == "D")) for each in found)
        implied = (self.project.choices_for(*setting, near) for setting in settings)
        return *self._choices, *(choice for choices in implied for choice in choices)

    def _copy(self) -> Build:
        other = copy(self)
        for derived in ("toolchain", "_all_choices"):
            vars(other).pop(derived, None)
        return other
