"""Chooses the units that a change can reach, and has both versions of them preprocessed."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from gitverify.build import templates
from gitverify.build.directives import SourceFile, source_file
from gitverify.build.layout import SOURCE_SUFFIXES, TOO_LARGE, is_auxiliary
from gitverify.effort import Effort, may_open_a_file
from gitverify.errors import Cause, OutOfEffort, Unsupported
from gitverify.impact.comparison import UnitPair
from gitverify.impact.edits import Gap
from gitverify.impact.inactive import (
    HiddenEdit,
    Version,
    hidden_edits,
    inactive_gaps,
    missing_header_gaps,
)
from gitverify.impact.reach import changed_names, units_using
from gitverify.program.codebase import Codebase, load
from gitverify.program.unit import Unit
from gitverify.sources import is_assembly
from gitverify.tree import FileChange

_MANY_UNITS = 4
_UNITS_AT_ONCE = 4
_NARROWING_EFFORT = 0.6
_NEVER_INCLUDED = re.compile(
    r"(?:^|/)(?:[^/.]*|\.[^/]*|CMakeLists\.txt|[Mm]akefile[^/]*)$|\.(?:md|rst|html?|xml|json|toml"
    r"|ya?ml|ini|cfg|py|sh|pl|js|ts|rs|go|java|cc|cpp|hpp|cmake|mak|mk|am|ac|m4|build|png|svg|pdf|\d)$"
)
_CPLUSPLUS = re.compile(r"^(?:class|namespace|template)\b", re.MULTILINE)
_TEMPLATES = tuple(f".h{suffix}" for suffix in templates.SUFFIXES)


class Survey:
    def __init__(
        self,
        old: Codebase,
        new: Codebase,
        files: Sequence[FileChange],
        is_wanted: Callable[[str], bool],
        effort: Effort,
    ) -> None:
        self.old = old
        self.new = new
        self.pairs: dict[str, UnitPair] = {}
        """The units under comparison by their latest path, the product's own before its tests."""
        self.is_complete = True
        """False if a unit that the change may reach was left out or did not preprocess."""
        self._is_wanted = is_wanted
        self._effort = effort
        self._old_paths = {file.new: file.old for file in files if file.new}
        self._new_paths = {file.old: file.new for file in files if file.old}
        self._compared: dict[str, UnitPair | Unsupported] = {}
        self.failures: list[Gap] = []
        self.variants: list[Survey] = []
        """The same change in other configurations. What they compile is no gap."""
        readable = [file for file in files if not self._is_too_large(file)]
        self._edited = [file for file in readable if self._is_code_edit(file)]
        self._assembly_gaps = [
            _file_gap(path, "assembly is not verified", "review it by hand")
            for file in files
            if is_assembly(path := file.new or file.old or "")
            and old.layout.read(file.old or "") != new.layout.read(file.new or "")
        ]
        old.changed_files = set(self._new_paths)
        new.changed_files = set(self._old_paths)
        self._cover_changed_files()

    def pair(self, path: str) -> UnitPair:
        """Both versions of any unit. Raises Unsupported if either does not preprocess."""
        if path not in self._compared:
            sides = self._sides(path)
            if not may_open_a_file() and not self.new.has_opened(path):
                raise OutOfEffort
            load((codebase, name) for codebase, name in sides if name)
            try:
                old, new = (codebase.unit(name) if name else None for codebase, name in sides)
                self._compared[path] = UnitPair(old, new)
            except Unsupported as error:
                self._compared[path] = error
        found = self._compared[path]
        if isinstance(found, Unsupported):
            raise found
        return found

    def preprocessed(self, paths: Sequence[str]) -> Iterator[UnitPair]:
        """The pairs of those units that preprocess."""
        for path in dict.fromkeys(paths):
            with suppress(Unsupported):
                yield self.pair(path)

    def is_touched(self, unit: Unit) -> bool:
        """Whether a unit of the new version may differ from the old one."""
        return unit.path in self.pairs or not self.new.changed_files.isdisjoint(unit.files)

    def add(self, paths: Iterable[str]) -> list[UnitPair]:
        """Brings units under comparison, in order, and returns those that preprocess."""
        ordered = list(dict.fromkeys(paths))
        fresh = [path for path in ordered if path not in self.pairs]
        late = []
        for start in range(0, len(fresh), _UNITS_AT_ONCE):
            batch = fresh[start : start + _UNITS_AT_ONCE]
            if self._effort.is_spent:
                late += [path for path in batch if not self._is_changed(path)]
                batch = list(filter(self._is_changed, batch))
            self._load(batch)
            for path in batch:
                self._add(path)
        if late:
            self.is_complete = False
            reason = f"the effort ran out before {len(late)} affected files were read"
            self.failures.append(_file_gap(late[0], reason, "raise --budget", Cause.EFFORT))
        return [self.pairs[path] for path in ordered if path in self.pairs]

    def _add(self, path: str) -> None:
        try:
            self.pairs[path] = pair = self.pair(path)
        except Unsupported as error:
            self._note_failure(path, error)
            return
        for codebase, unit in ((self.old, pair.old), (self.new, pair.new)):
            if unit:
                codebase.focus_on(unit)

    def _is_changed(self, path: str) -> bool:
        return path in self._old_paths or path in self._new_paths

    def gaps(self) -> Iterator[Gap]:
        yield from self.failures
        yield from self._assembly_gaps
        for path, old, new in self._edited_versions():
            if old and new:
                yield from inactive_gaps(path, hidden_edits(old, new))
                yield from missing_header_gaps(path, old, new)
            elif not (old or new) and all(gap.file != path for gap in self.failures):
                reason = "nothing that is compiled for this target includes the file"
                yield _file_gap(
                    path, reason, "choose a compiler or `define` that uses it", Cause.INACTIVE
                )

    def hidden_edits(self) -> list[HiddenEdit]:
        both = ((old, new) for _, old, new in self._edited_versions() if old and new)
        return [edit for old, new in both for edit in hidden_edits(old, new)]

    def _edited_versions(self) -> Iterator[tuple[str, Version | None, Version | None]]:
        for file in self._edited:
            is_template = file.new and file.new.endswith(_TEMPLATES)
            if file.old and file.new and not is_template and not self._reads_alike(file):
                yield file.new, self._version(self.old, file.old), self._version(self.new, file.new)

    def _cover_changed_files(self) -> None:
        paths = [file.new or file.old or "" for file in self._edited]
        paths = [path for path in paths if not self._codebase(path).layout.is_foreign(path)]
        alone = [path for path in paths if self._is_compiled_alone(path)]
        self._load(alone)
        reached = [unit for path in paths for unit in self._units_showing(path)]
        self.add(sorted(reached, key=lambda unit: (is_auxiliary(unit), unit not in alone)))
        units = (unit for pair in self.pairs.values() for unit in (pair.old, pair.new) if unit)
        read = frozenset().union(*(unit.files for unit in units))
        # What nothing includes is read on its own, as a header-only library would be.
        self.add(path for path in paths if path not in read and path.endswith((".c", ".h")))

    def _units_showing(self, path: str) -> list[str]:
        if self._is_compiled_alone(path) and not self._is_empty(path):
            return [path]
        includers = self._includers(path)
        return includers or [path] * path.endswith(".c")

    def _is_compiled_alone(self, path: str) -> bool:
        """A test that includes the file under test does not make that file a mere fragment."""
        if not path.endswith(".c"):
            return False
        includers = self._codebase(path).search.neighbours_including(path)
        return all(is_auxiliary(each) > is_auxiliary(path) for each in includers)

    def _includers(self, path: str) -> list[str]:
        header = path[: path.rindex(".h") + 2] if path.endswith(_TEMPLATES) else path
        search = self._codebase(path).search
        direct = search.including(header)
        if header != path and self.new.layout.is_freestanding:
            direct = search.including(f"bits/{posixpath.basename(header)}")
        units = search.units_of(direct)
        if len(units) > _MANY_UNITS and self._new_paths.get(path) == path == header:
            units = self._units_using_changes(path, units)
        wanted = [unit for unit in units if self._is_wanted(unit)]
        self.is_complete &= wanted == units
        return wanted or (units if self._is_wanted(path) else [])

    def _units_using_changes(self, header: str, units: list[str]) -> list[str]:
        index = self.new.search
        names = changed_names(self.old.search.items(header), index.items(header))
        if names is None:
            return units
        changed = list(filter(self._is_changed, units))
        return units_using(index, header, names, units, changed, Effort(_NARROWING_EFFORT))

    def _is_empty(self, path: str) -> bool:
        try:
            pair = self.pair(path)
        except Unsupported:
            return True
        units = [unit for unit in (pair.old, pair.new) if unit]
        return not any(each.file == unit.path for unit in units for each in unit.contents)

    def _note_failure(self, path: str, error: Unsupported) -> None:
        self.is_complete = False
        # An untouched example that needs some other library would be a gap at every header edit.
        touched = path in self.new.changed_files or path in self.old.changed_files
        if touched or not is_auxiliary(path):
            place = f"{error.file}:{error.line}: " if error.file != path else ""
            gap = _file_gap(
                path, f"it does not preprocess: {place}{error.reason}", error.remedy, error.cause
            )
            self.failures.append(gap if place else gap._replace(line=error.line))

    def _load(self, paths: Iterable[str]) -> None:
        sides = (side for path in paths for side in self._sides(path))
        load(((codebase, name) for codebase, name in sides if name))

    def _sides(self, path: str) -> list[tuple[Codebase, str | None]]:
        if path in self._old_paths:
            return [(self.old, self._old_paths[path]), (self.new, path)]
        return [(self.old, path), (self.new, self._new_paths.get(path, path))]

    def _codebase(self, path: str) -> Codebase:
        return self.new if path in self._old_paths else self.old

    def _version(self, codebase: Codebase, path: str) -> Version | None:
        pairs = (pair for survey in (self, *self.variants) for pair in survey.pairs.values())
        units = (pair.new if codebase is self.new else pair.old for pair in pairs)
        readers = [unit for unit in units if unit and path in unit.files]
        taken = frozenset().union(*(unit.taken for unit in readers))
        source = _source(codebase, path)
        return Version(codebase, path, source, readers[0].path, taken) if readers else None

    def _is_too_large(self, file: FileChange) -> bool:
        """Refuses a source file before any time is spent on its text."""
        for codebase, path in zip((self.old, self.new), file, strict=True):
            if path and path.endswith(SOURCE_SUFFIXES) and codebase.layout.is_too_large(path):
                self.is_complete = False
                self.failures.append(
                    _file_gap(file.new or path, TOO_LARGE, "split it", Cause.LIMIT)
                )
                return True
        return False

    def _is_code_edit(self, file: FileChange) -> bool:
        path = file.new or file.old or ""
        if not any(each and each.endswith((*SOURCE_SUFFIXES, *_TEMPLATES)) for each in file):
            return not _NEVER_INCLUDED.search(path) and bool(
                self._codebase(path).search.including(path)
            )
        if file.old == file.new and self._reads_alike(file):
            return False
        if path.endswith(".c"):
            return True
        codebase = self._codebase(path)
        for_others = not path.endswith(".h") or _CPLUSPLUS.search(_source(codebase, path).code)
        return not for_others or bool(self._includers(path))

    def _reads_alike(self, file: FileChange) -> bool:
        return _source(self.old, file.old or "").reads_like(_source(self.new, file.new or ""))


def _source(codebase: Codebase, path: str) -> SourceFile:
    return source_file(codebase.layout.read(path) or b"")


def _file_gap(path: str, reason: str, remedy: str, cause: Cause = Cause.UNSUPPORTED) -> Gap:
    return Gap(path, 1, posixpath.basename(path), reason, remedy, cause)
