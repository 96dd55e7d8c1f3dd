"""How the files of one version are compiled."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from pathlib import Path

from gitverify.build.compile_commands import find_compile_commands
from gitverify.build.flags import parse
from gitverify.build.layout import Layout
from gitverify.build.loading import Loading
from gitverify.build.materials import Materials
from gitverify.build.project import Project, Recipe
from gitverify.build.toolchain import Toolchain
from gitverify.settings import Settings
from gitverify.tree import Tree


class Build:
    def __init__(
        self,
        tree: Tree,
        toolchain: Toolchain,
        settings: Settings,
        generated: Tree | None,
        scratch: Path,
        switches: tuple[str, ...] = (),
    ) -> None:
        self.tree = tree
        self.settings = settings
        self.generated = generated
        self.scratch = scratch
        self.switches = switches
        """`-D` and `-U` flags that override the settings."""
        self._database = find_compile_commands(generated, tree)
        flags = self._database.semantic_flags if self._database else ()
        flags = tuple(flag for flag in flags if flag not in toolchain.command)
        self.toolchain = Toolchain((*toolchain.command, *flags)) if flags else toolchain
        self.layout = Layout(tree, self.toolchain)
        self._project = Project(self.layout, self.toolchain)
        self._materials = Materials(self.layout, generated, self.toolchain, scratch)

    def with_tree(self, tree: Tree) -> Build:
        return Build(
            tree, self.toolchain, self.settings, self.generated, self.scratch, self.switches
        )

    def switched(self, switches: Iterable[str], include: Iterable[str] = ()) -> Build:
        """The same files in another configuration."""
        other = copy(self)
        other.settings = replace(self.settings, include=[*include, *self.settings.include])
        other.switches = (*self.switches, *switches)
        return other

    def start(self, path: str) -> Loading:
        """Sets the preprocessor going on one unit."""
        recipe = self._project.recipe(path)
        if self._database:
            folders, forced, flags = self._database.options(path, self.tree)
            recipe = Recipe(parse(flags, str)._replace(folders=folders, forced=forced))
        options = recipe.options
        if self.layout.is_freestanding and not options.folders:
            options = options._replace(folders=("include",), dialect=("-nostdinc",))
        defined = (f"-D{macro}" for macro in self.settings.define if macro)
        options = options._replace(
            folders=(*self.settings.include, *options.folders),
            macros=(*options.macros, *options.dialect, *defined, *self.switches),
        )
        return Loading(path, recipe._replace(options=options), self.toolchain, self._materials)
