"""One version of a project: its translation units, and what a linker would make of them."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress

from gitverify.build.build import Build
from gitverify.build.directives import SourceFile, source_file
from gitverify.build.layout import is_auxiliary
from gitverify.build.loading import Loading
from gitverify.c.declaration import Declaration
from gitverify.effort import METER, may_open_a_file
from gitverify.errors import Cause, OutOfEffort, Unsupported
from gitverify.program.index import Index
from gitverify.program.unit import Unit
from gitverify.tree import Tree

Definition = tuple[Unit, Declaration]

_COST_OF_A_UNIT, _COST_OF_EXPANDING, _COST_OF_A_BYTE = 0.004, 0.015, 3e-8
_EXPANDED: set[int] = set()
"""A unit that both versions have alike is preprocessed once."""
_MOST_CANDIDATES = 8


class Codebase:
    def __init__(self, build: Build) -> None:
        self.build = build
        self.tree, self.settings = build.tree, build.settings
        self.toolchain, self.layout = build.toolchain, build.layout
        self.index = Index(self.tree, self.layout)
        self.changed_files: set[str] = set()
        """The files that differ from the other version's. `Impact` fills this in."""
        self._focus: list[Unit] = []
        self._owners: dict[str, str] = {}
        self._units: dict[str, Unit | Unsupported] = {}
        self._early: dict[str, Loading] = {}
        self._bindings: dict[tuple[str, str], Definition | None] = {}

    def with_tree(self, tree: Tree) -> Codebase:
        return Codebase(self.build.with_tree(tree))

    def switched(self, switches: Iterable[str], include: Iterable[str] = ()) -> Codebase:
        """The same files in another configuration."""
        other = Codebase(self.build.switched(switches, include))
        other.index = self.index
        return other

    def start_early(self, path: str) -> None:
        """Sets the preprocessor going on a unit that is likely to be wanted."""
        self.toolchain.ask_ahead()
        with suppress(Unsupported):
            self._early[path] = self._start(path)

    def finish_early_work(self) -> None:
        """A fork could not wait for it."""
        self.toolchain.macros  # noqa: B018
        while self._early:
            self._early.popitem()[1].abandon()

    def unit(self, path: str) -> Unit:
        if path not in self._units and not may_open_a_file():
            raise OutOfEffort
        load([(self, path)])
        found = self._units[path]
        if isinstance(found, Unsupported):
            raise found.again()
        return found

    def has_bound(self, name: str) -> bool:
        return any((name, path) in self._bindings for path in self._units)

    def source(self, path: str | None) -> SourceFile:
        """A file as it is written. One that is absent is empty."""
        return source_file(self.layout.read(path or "") or b"")

    def has_opened(self, path: str) -> bool:
        return path in self._units

    def focus_on(self, unit: Unit) -> None:
        """Makes the plain keys of what `unit` exports mean its definitions, if they are free."""
        self._focus.append(unit)
        for declaration in unit.contents:
            if not declaration.is_system:
                self._claim(unit, declaration)

    def definition(self, name: str, near: Unit) -> Definition | None:
        """What a linker would bind the name to; None if it has no body in the repository."""
        if (name, near.path) not in self._bindings:
            found = self._within(near, name)
            if found is None and not near.is_internal(name):
                is_the_systems = any(each.is_system for each in near.declarations(name))
                found = self._search(near.alias(name) or name, near.path, True, is_the_systems)
                found = found or self._search_beside_header(name, near)
            elif near.is_weak(name):
                found = self._search(name, near.path, accept_weak=False) or found
            self._bindings[name, near.path] = found
            if found:  # So that `locate` leads back to this very definition.
                self._claim(*found)
        return self._bindings[name, near.path]

    def is_at_hand(self, name: str, near: Unit) -> bool:
        """Whether `definition` needs no unit but `near` and those under comparison."""
        if near.is_weak(name):
            return False
        if near.is_internal(name) or self._within(near, name):
            return True
        name = near.alias(name) or name
        if self.is_compared(name):
            return True
        return next(self._candidates(name, near.path), None) is None and not self._beside(
            name, near
        )

    def is_compared(self, name: str) -> bool:
        """Whether a unit under comparison exports it."""
        return any(self._within(unit, name) and not unit.is_internal(name) for unit in self._focus)

    def locate(self, key: str) -> Definition | None:
        """The definition that `Unit.key` gives this key."""
        path, _, name = key.rpartition(":")
        if path:
            return self._within(self.unit(path), name)
        if name in self._owners:
            return self._within(self.unit(self._owners[name]), name)
        loaded = [unit for unit in self._units.values() if isinstance(unit, Unit)]
        declaring = [unit for unit in [*self._focus, *loaded] if unit.declarations(name)]
        near = next((unit for unit in declaring if not unit.is_internal(name)), None)
        return self.definition(name, near) if near else self._search(name, "")

    def _claim(self, unit: Unit, declaration: Declaration) -> None:
        for name in filter(unit.exports, declaration.names):
            self._owners.setdefault(name, unit.path)

    def _within(self, unit: Unit, name: str) -> Definition | None:
        seen = set()
        while (found := unit.definition(name)) is None and name not in seen:
            seen.add(name)
            name = unit.alias(name) or name
        # A system header's inline function stands in for a library's, unless it is static.
        if found is None or (found.is_system and not unit.is_internal(name)):
            return None
        return unit, found

    def _search(
        self, name: str, near: str, accept_weak: bool = True, is_the_systems: bool = False
    ) -> Definition | None:
        """Raises `Unsupported` if the tree may define it in a file that cannot be linked."""
        weak = obstacle = None
        for number, path in enumerate(dict.fromkeys(self._candidates(name, near))):
            # A test's stand-in for a library function is no part of the product.
            if is_the_systems and near and is_auxiliary(path) > is_auxiliary(near):
                continue
            if number >= _MOST_CANDIDATES:
                obstacle = Unsupported(f"too many files may define {name}", path, 1)
                break
            try:
                found = self._exported_by(path, name, near)
            except Unsupported as failure:
                if path in self.changed_files:
                    raise
                if failure.cause is not Cause.PLATFORM:
                    reason = f"{name} may be defined in {path}, where {failure.reason}"
                    obstacle = obstacle or Unsupported(reason, *failure.details)
                continue
            if found:
                if not found[0].is_weak(name) or (accept_weak and path.endswith(f"/{name}.c")):
                    return found
                weak = weak or found
        if obstacle and accept_weak and not (weak or is_the_systems):
            raise obstacle
        return weak if accept_weak else None

    def _search_beside_header(self, name: str, near: Unit) -> Definition | None:
        for path in self._beside(name, near):
            with suppress(Unsupported):
                if found := self._exported_by(path, name, near.path):
                    return found
        return None

    def _beside(self, name: str, near: Unit) -> list[str]:
        """A name that a macro pastes together is in no file's text; try x.c for a name in x.h."""
        headers = [each.file for each in near.declarations(name) if not each.is_system]
        return [
            path
            for header in headers
            for source in [header.rpartition("/")[2].removesuffix(".h") + ".c"]
            for path in self.layout.ending_in(source, header)[:1]
            if path != near.path
        ]

    def _exported_by(self, path: str, name: str, near: str) -> Definition | None:
        unit = self.unit(path)
        if unit.is_internal(name) or self._is_another_program(unit, near):
            return None
        return self._within(unit, name)

    def _is_another_program(self, unit: Unit, near: str) -> bool:
        if "main" not in unit.functions or not near:
            return False
        asker = self._units.get(near)
        has_its_own = isinstance(asker, Unit) and "main" in asker.functions
        return has_its_own or is_auxiliary(unit.path) > is_auxiliary(near)

    def _candidates(self, name: str, near: str) -> Iterator[str]:
        """The units that may define the name, best first."""
        if name.startswith("__builtin_"):
            return
        if self.layout.is_freestanding:  # A C library names each file after its function.
            yield from (path for path in self.layout.ending_in(f"{name}.c", near) if path != near)
        compared = [unit.path for unit in self._focus if self._within(unit, name)]
        files = self.index.defining(name)
        sources = {*compared, *(path for path in files if path.endswith(".c"))}
        yield from self.layout.ranked(sorted(sources - {near}), near)
        for header in (path for path in files if not path.endswith(".c")):
            units = self.index.units_of([header])
            yield from self.layout.ranked([unit for unit in units if unit != near], header)

    def _start(self, path: str) -> Loading:
        return self._early.pop(path, None) or self.build.start(path)


def load(wanted: Iterable[tuple[Codebase, str]]) -> None:
    """Preprocesses units side by side. A failure is kept, for `Codebase.unit` to raise."""
    running: deque[tuple[Codebase, str, Loading]] = deque()

    def finish_oldest() -> None:
        codebase, path, loading = running.popleft()
        try:
            output, remarks = loading.finish()
            if (digest := hash(output.text)) not in _EXPANDED:
                METER.reading += _COST_OF_EXPANDING + _COST_OF_A_BYTE * len(output.text)
                _EXPANDED.add(digest)
            codebase._units[path] = Unit(path, output, remarks, codebase._owners)
        except Unsupported as error:
            codebase._units[path] = error

    for codebase, path in dict.fromkeys(wanted):
        if path not in codebase._units:
            METER.reading += _COST_OF_A_UNIT
            try:
                running.append((codebase, path, codebase._start(path)))
            except Unsupported as error:
                codebase._units[path] = error
        if len(running) > (os.cpu_count() or 1):
            finish_oldest()
    while running:
        finish_oldest()
