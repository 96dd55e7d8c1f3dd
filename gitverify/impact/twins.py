"""The two versions as programs whose changed structs share merged layouts."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from gitverify.c.lowering.scope import FileScope, Twin
from gitverify.errors import Unsupported
from gitverify.impact.impact import Impact
from gitverify.program.codebase import Codebase
from gitverify.program.source import SourceProgram
from gitverify.program.unit import Unit

if TYPE_CHECKING:
    from gitverify.c.rewriting import Rewriting


class MergedProgram(SourceProgram):
    """What could tell a merged layout from the real one raises `Unsupported`."""

    other: MergedProgram

    def __init__(
        self, codebase: Codebase, impact: Impact, renames: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(codebase, renames)
        self._impact = impact
        self._is_old = renames is None

    def merges_any(self, names: Collection[str], real: SourceProgram) -> bool:
        """Whether it merges a struct of one of these names, in a unit that `real` has looked at."""
        for scope in map(self._scope, list(real._scopes)):
            for name in names if scope.twin else ():
                with suppress(Unsupported):
                    scope.find_tag(name) if " " in name else scope.find(name)
            for record in list(scope.records):
                if record.name in names and (
                    record.is_merged or (record.merge and not record.size)
                ):
                    return True
        return False

    def _scope(self, unit: Unit) -> FileScope:
        if unit not in self._scopes:
            twin = Twin(self._is_old, partial(self._scope_of, unit))
            is_touched = not self.codebase.changed_files.isdisjoint(unit.files)
            self._scopes[unit] = FileScope(unit, self._target, self, twin if is_touched else None)
        return self._scopes[unit]

    def _scope_of(self, unit: Unit, name: str) -> FileScope | None:
        if all(each.is_system for each in unit.declarations(name)):
            return None
        other = self._impact.counterpart(unit, name, self._is_old)
        is_changed = other and other.digest(name) != unit.digest(name)
        return self.other._scope(other) if other and is_changed else None

    def _respell(self, unit: Unit, rewriting: Rewriting) -> None:
        from gitverify.c.padding import pad

        if "{" in rewriting.words[: rewriting.body]:
            pad(rewriting, [each for each in list(self._scope(unit).records) if each.is_respelt])


def merged_programs(old: Codebase, new: Codebase, impact: Impact) -> tuple[MergedProgram, ...]:
    before, after = MergedProgram(old, impact), MergedProgram(new, impact, impact.renames)
    before.other, after.other = after, before
    return before, after
