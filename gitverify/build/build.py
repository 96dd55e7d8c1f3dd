"""How the files of one version are compiled."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from pathlib import Path

from gitverify.build.compile_commands import Options, find_compile_commands
from gitverify.build.layout import Layout
from gitverify.build.loading import Loading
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
        known = self._database.options(path, self.tree) if self._database else Options()
        options = Options(
            (*self.settings.include, *known.folders),
            known.forced,
            (
                *known.flags,
                *(f"-D{macro}" for macro in self.settings.define if macro),
                *self.switches,
            ),
        )
        return Loading(path, self.layout, self.generated, options, self.toolchain, self.scratch)
