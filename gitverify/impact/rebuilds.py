"""Which units an edit to the build files can tell on."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from itertools import filterfalse, islice

from gitverify.build.pair import Rebuilt, rebuilt_sources
from gitverify.effort import Effort
from gitverify.impact.edits import Gap, file_gap
from gitverify.impact.reach import units_using
from gitverify.program.codebase import Codebase
from gitverify.sources import is_build_file, is_c
from gitverify.tree import FileChange


class Rebuilds:
    def __init__(self, old: Codebase, new: Codebase, files: Sequence[FileChange]) -> None:
        self._old, self._new, self._files = old, new, files
        found = rebuilt_sources(old.build, new.build, files)
        self._rebuilt = [each for each in found if self._is_built_twice(each.path)]

    @property
    def macros(self) -> list[str]:
        """Those that some source gets otherwise."""
        return sorted({name for each in self._rebuilt for name in each.macros})

    @property
    def build_file(self) -> str:
        paths = (file.new or file.old or "" for file in self._files)
        return next(filter(is_build_file, paths), "")

    def gaps(self) -> Iterator[Gap]:
        """Both versions are lowered for one target, so a flag that changes it has no verdict."""
        flagged = [each for each in self._rebuilt if each.flags]
        for each in flagged[:1]:
            reason = f"{each.path} is built with `{' '.join(each.flags)}` in one version only"
            yield file_gap(self.build_file, reason, "review it by hand")

    def linking_gaps(self) -> Iterator[Gap]:
        """A source that joins or leaves the build may bind its callers to another definition."""
        paths = {*self._old.layout.paths} & {*self._new.layout.paths} if self.build_file else ()
        sources = (path for path in sorted(paths) if path.endswith(".c"))
        for path in islice(filterfalse(self._is_built_twice, sources), 1):
            reason = f"{path} is built in one version only"
            yield file_gap(self.build_file, reason, "review it by hand")

    def units(self, effort: Effort) -> list[str]:
        index, found = self._new.index, []
        by_macros: dict[frozenset[str], list[str]] = {}
        for each in self._rebuilt:
            # The system's headers, which the index lacks, test reserved names.
            if any(name.startswith("_") for name in each.macros) or self._may_read_otherwise(each):
                found.append(each.path)
            elif each.macros:
                by_macros.setdefault(each.macros, []).append(each.path)
        for macros, paths in by_macros.items():
            found += units_using(index, (), macros, paths, (), effort)
        return found

    def _is_built_twice(self, path: str) -> bool:
        """The flags of a source that a build does not list are only a guess."""
        listed = [
            each.build.recipe(path, explores=False).is_listed for each in (self._old, self._new)
        ]
        return listed[0] == listed[1]

    def _may_read_otherwise(self, rebuilt: Rebuilt) -> bool:
        """A folder decides nothing about a header whose name is the only one of its kind."""
        if not rebuilt.reads_otherwise:
            return False
        before, after = (
            each.build.recipe(rebuilt.path, explores=False).options
            for each in (self._old, self._new)
        )
        rest = [(o.search, o.forced, o.macro_files) for o in (before, after)]
        folders = [{*o.quote_folders, *o.folders, *o.late_folders} for o in (before, after)]
        layout = self._new.layout
        headers = (
            path
            for folder in folders[0] ^ folders[1] or folders[1]
            for pattern in ("*", "*/*")
            for path in layout.glob(posixpath.join(folder, pattern))
            if is_c(path) and not path.endswith(".c")
        )
        return rest[0] != rest[1] or any(layout.named(posixpath.basename(p))[1:] for p in headers)
