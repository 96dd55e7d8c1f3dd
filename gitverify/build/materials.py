"""What the units of one version share, so that each further unit costs little."""

from __future__ import annotations

from functools import cache, partial
from pathlib import Path

from gitverify.build.flags import Options
from gitverify.build.layout import Layout
from gitverify.build.project import Project
from gitverify.build.search import Folders, IncludePath
from gitverify.build.stage import Stage
from gitverify.build.standins import StandIns
from gitverify.build.toolchain import Toolchain
from gitverify.tree import Tree


class Materials:
    def __init__(
        self,
        layout: Layout,
        generated: Tree | None,
        toolchain: Toolchain,
        project: Project,
        scratch: Path,
    ) -> None:
        self.layout = layout
        self.stand_ins = cache(partial(StandIns, layout, generated, toolchain, project))
        """For each set of the build's options."""
        self.stage = cache(partial(Stage, scratch))
        """For each set of pinned macros."""
        self._paths: dict[Folders, IncludePath] = {}

    def include_path(self, options: Options, toolchain: Toolchain) -> IncludePath:
        system = () if options.search else toolchain.folders
        folders = Folders(options.quote_folders, options.folders, system, options.late_folders)
        if folders not in self._paths:
            self._paths[folders] = IncludePath(self.layout, folders)
        return self._paths[folders]
