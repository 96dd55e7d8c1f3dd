"""Chooses the units that a change can reach, and has both versions of them preprocessed."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from gitverify.build.layout import SOURCE_SUFFIXES, TOO_LARGE, is_auxiliary
from gitverify.effort import Effort, may_open_a_file
from gitverify.errors import Cause, OutOfEffort, Unsupported
from gitverify.impact.comparison import UnitPair
from gitverify.impact.edits import Gap, file_gap
from gitverify.impact.inclusion import with_includes_opened
from gitverify.impact.reach import Block, changed_names, differing_items, units_using
from gitverify.impact.rebuilds import Rebuilds
from gitverify.impact.unread import is_wide, unread_gaps
from gitverify.program.codebase import Codebase, load
from gitverify.program.index import Mention
from gitverify.program.outline import Item
from gitverify.program.unit import Unit
from gitverify.sources import cannot_be_c, is_build_file, is_submodule, is_template
from gitverify.tree import FileChange

_MANY_UNITS = 4
_UNITS_AT_ONCE = 4
_NARROWING_EFFORT = 0.6
_MOST_STRANGERS = 2
_CPLUSPLUS = re.compile(r"^(?:class|namespace|template)\b", re.MULTILINE)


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
        self.unread = list(unread_gaps(old, new, files))
        self._blocks: dict[FileChange, list[Block]] = {}
        self._users: dict[str, bool] = {}
        """Whether a unit that is read for a header's sake uses anything of it that changed."""
        self.edited = [f for f in files if self._is_readable(f) and self._is_code_edit(f)]
        old.changed_files = set(self._new_paths)
        new.changed_files = set(self._old_paths)
        self._cover_changed_files()
        self.rebuilds = rebuilds = Rebuilds(old, new, files)
        self.unread += rebuilds.gaps()
        self.add(rebuilds.units(Effort(_NARROWING_EFFORT)))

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
            self.failures.append(file_gap(late[0], reason, "raise --budget", Cause.EFFORT))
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

    def differing_items(self, file: FileChange) -> list[Block]:
        if file not in self._blocks:
            items = self.old.index.items(file.old), self.new.index.items(file.new)
            self._blocks[file] = differing_items(*items)
        return self._blocks[file]

    def reads_alike(self, file: FileChange) -> bool:
        return self.old.source(file.old).reads_like(self.new.source(file.new))

    def is_unedited(self, path: str, text: str) -> bool:
        """Whether the old version of a file has this code too."""
        if path not in self._old_paths:
            return True
        return text.replace("\0", "\n") in self.old.source(self._old_paths[path]).code.replace(
            "\0", "\n"
        )

    def is_included(self, path: str) -> bool:
        """False for a file of another kind that C only seemed to name."""
        codebase, name = self._codebase(path), posixpath.basename(path)
        includers = () if _is_source(path) else codebase.index.including(path)
        includes = (each for includer in includers for each in codebase.source(includer).includes)
        return _is_source(path) or any(each.name.endswith(name) for each in includes)

    def _cover_changed_files(self) -> None:
        paths = [file.new or file.old or "" for file in self.edited]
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
            # Its functions are judged here. What else it declares can tell on an includer's.
            if all(item.kind == "function" for item in self._edited_items(path)):
                return [path]
            search = self._codebase(path).index
            return [path, *search.units_of(search.including_a_source(path, is_near=False))]
        includers = self._includers(path)
        is_built = path.endswith(".c") and self._codebase(path).build.recipe(path).is_listed
        return [path, *includers] if is_built else includers or [path] * path.endswith(".c")

    def _is_compiled_alone(self, path: str) -> bool:
        """A test that includes the file under test does not make that file a mere fragment."""
        if not path.endswith(".c"):
            return False
        includers = self._codebase(path).index.including_a_source(path, is_near=True)
        return all(is_auxiliary(each) > is_auxiliary(path) for each in includers)

    def _blocks_of(self, path: str) -> list[Block]:
        old_path = self._old_paths.get(path, path)
        return self.differing_items(FileChange(old_path, self._new_paths.get(path, path)))

    def _edited_items(self, path: str) -> list[Item]:
        return [item for gone, come in self._blocks_of(path) for item in (*gone, *come)]

    def _includers(self, path: str) -> list[str]:
        search = self._codebase(path).index
        units = search.units_of(search.including(path))
        if self._new_paths.get(path) == path:
            if self._has_unlisted_includers(path, units):
                units = [each for each in self.new.layout.paths if each.endswith(".c")]
            units = self._units_using_changes(path, units)
        wanted = [unit for unit in units if self._is_wanted(unit)]
        self.is_complete &= wanted == units
        return wanted or (units if self._is_wanted(path) else [])

    def _has_unlisted_includers(self, header: str, units: list[str]) -> bool:
        """A flag, a macro or a generated header can include it where the index sees nothing.

        So a few units that use what changed, and seem not to include it, are put to the test.
        """
        index, known = self.new.index, {header, *units}
        items = self._edited_items(header)
        effort, suspects = Effort(_NARROWING_EFFORT), []
        for name in sorted({name for item in items for name in item.names}):
            for path in () if effort.is_spent else index.having(name):
                strangers = [] if path in known else index.units_of([path])
                if strangers := [unit for unit in strangers if unit not in known]:
                    users = [item for _, item in index.mentions(name, [path])]
                    is_its_own = any(name in i.names and not i.conditions for i in users)
                    suspects += strangers[:1] if users and not is_its_own else []
                if len(set(suspects)) >= _MOST_STRANGERS:
                    break
        if not units:
            sources = [path for path in self.new.layout.paths if path.endswith(".c")]
            nearest = self.new.layout.ranked(sources, header)[:_MANY_UNITS]
            suspects += [path for path in nearest if self.new.build.recipe(path).options.forced]
        for path in list(dict.fromkeys(suspects))[:_MOST_STRANGERS]:
            with suppress(Unsupported, OutOfEffort):
                if header in self.new.unit(path).files:
                    return True
        return False

    def _units_using_changes(self, header: str, units: list[str]) -> list[str]:
        blocks = with_includes_opened(self.old, self.new, header, self._blocks_of(header))
        names = None if is_template(header) else changed_names(blocks)
        if names is None:
            return units
        index, effort = self.new.index, Effort(_NARROWING_EFFORT)
        changed = list(filter(self._is_changed, units))
        if len(units) > _MANY_UNITS:
            edits = [Mention(header, item) for item in self._edited_items(header)]
            return units_using(index, edits, names, units, changed, effort)
        users = units_using(index, (), names, units, changed, effort)
        self._users |= {unit: unit in users or self._users.get(unit, False) for unit in units}
        return units

    def _is_empty(self, path: str) -> bool:
        try:
            pair = self.pair(path)
        except Unsupported:
            return True
        units = [unit for unit in (pair.old, pair.new) if unit]
        return not any(each.file == unit.path for unit in units for each in unit.contents)

    def _note_failure(self, path: str, error: Unsupported) -> None:
        # An example that needs some other library would else be a gap at every header edit.
        if self._users.get(path, True) or self._is_changed(path):
            self.is_complete = False
            place = f"{error.file}:{error.line}: " if error.file != path else ""
            gap = file_gap(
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

    def _is_readable(self, file: FileChange) -> bool:
        """Refuses a source file before any time is spent on its text."""
        for codebase, path in zip((self.old, self.new), file, strict=True):
            if not (path and path.endswith(SOURCE_SUFFIXES)):
                continue
            if codebase.layout.is_too_large(path):
                gap = file_gap(file.new or path, TOO_LARGE, "split it", Cause.LIMIT)
            elif is_wide(codebase.layout.read(path) or b""):
                reason = "a version of it is in UTF-16 or UTF-32, which the compiler cannot read"
                gap = file_gap(file.new or path, reason, "save it as UTF-8")
            else:
                continue
            self.is_complete = False
            self.failures.append(gap)
            return False
        return True

    def _is_code_edit(self, file: FileChange) -> bool:
        path = file.new or file.old or ""
        codebase = self._codebase(path)
        if not any(each and _is_source(each) for each in file):
            is_other = cannot_be_c(path) or is_build_file(path) or is_submodule(path)
            return not is_other and bool(codebase.index.including(path))
        if file.old == file.new and self.reads_alike(file):
            return False
        if path.endswith(".c"):
            return True
        for_others = not path.endswith(".h") or _CPLUSPLUS.search(codebase.source(path).code)
        return not for_others or bool(self._includers(path))


def _is_source(path: str) -> bool:
    return path.endswith(SOURCE_SUFFIXES) or is_template(path)
