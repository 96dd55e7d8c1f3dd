"""Derives the configurations that compile the edits which an #if hides."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from posixpath import basename, dirname

from gitverify.build.blame import complaints
from gitverify.build.directives import Branch, SourceFile, source_file
from gitverify.build.platforms import Host
from gitverify.build.stage import holds_options
from gitverify.build.switches import switches_for
from gitverify.effort import Effort
from gitverify.errors import Cause, Unsupported
from gitverify.impact.impact import Impact
from gitverify.impact.inactive import HiddenEdit, Version, skipped_around
from gitverify.program.codebase import Codebase
from gitverify.program.unit import Unit

_MOST_TRIALS = 16
"""Each preprocesses one unit."""
_MOST_TWINS = 2


class Derivation:
    def __init__(self, impact: Impact, effort: Effort) -> None:
        self._impact = impact
        self._effort = effort
        self._spent: set[tuple[str, ...]] = set()
        """Flags that came to nothing."""
        self._offered: set[tuple[str, ...]] = set()
        self._refusals: dict[tuple[str, ...], Unsupported] = {}

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        """Sets of flags. What the impact has absorbed meanwhile needs no other."""
        yield from self._impact.other_entries()
        seen: set[tuple[str, str]] = set()
        while fresh := [edit for edit in self._impact.hidden_edits() if edit.place not in seen]:
            for edit in fresh:
                seen.add(edit.place)
                if not edit.is_for_another_platform and (flags := self._reveal(edit, (), None)):
                    self._offered.add(flags)
                    yield flags
                    break

    def _reveal(
        self, edit: HiddenEdit, flags: tuple[str, ...], opened: Branch | None
    ) -> tuple[str, ...] | None:
        """Opens the branches around an edit one by one. `flags` should have `opened` the last."""
        version, codebase = edit.version, edit.version.codebase
        try:
            unit = codebase.switched(flags).unit(version.reader)
        except Unsupported as error:
            self._refuse(flags, error)
            return None
        skipped = skipped_around(version.file, edit.line, unit.taken)
        if not skipped or (opened and skipped[0] <= opened):
            return (
                None
                if skipped or flags in self._offered or not self._compiles(edit, flags, unit)
                else flags
            )
        for more in _ways_to_open(version, skipped[0], unit):
            trial = (*flags, *more)
            if self._is_worth_trying(trial) and not _invents_a_value(
                codebase, unit, skipped[0], more
            ):
                if found := self._reveal(edit, trial, skipped[0]):
                    return found
                self._spent.update({trial} - self._offered)
            if trial in self._refusals:
                codebase.build.refusals.setdefault(edit.place[1], self._refusals[trial])
        return None

    def _compiles(self, edit: HiddenEdit, flags: tuple[str, ...], unit: Unit) -> bool:
        """Where a header is missing, the errors cost only their functions, and are let pass."""
        codebase, path, _, reader, _ = edit.version
        if unit.stubs:
            return True
        near = range(edit.branch.start, edit.branch.end)
        errors = complaints(unit.contents, codebase.toolchain)
        errors = [error for error in errors if error.file != path or error.line in near]
        usual = complaints(codebase.unit(reader).contents, codebase.toolchain) if errors else []
        known = {(error.file, error.line) for error in usual}
        if fresh := [error for error in errors if (error.file, error.line) not in known]:
            self._refuse(flags, fresh[0])
        return not fresh

    def _refuse(self, flags: tuple[str, ...], error: Unsupported) -> None:
        cause = error.cause if error.cause == Cause.PLATFORM else Cause.INACTIVE
        reason = f"with {' '.join(flags)}, {error.reason.partition('; ')[0]}"
        self._refusals[flags] = Unsupported(reason, remedy=error.remedy, cause=cause)

    def _is_worth_trying(self, flags: tuple[str, ...]) -> bool:
        is_affordable = len(self._spent) < _MOST_TRIALS and not self._effort.is_spent
        return is_affordable and flags not in self._spent


def _ways_to_open(version: Version, branch: Branch, unit: Unit) -> Iterator[tuple[str, ...]]:
    """The likeliest to be a configuration that someone builds come first."""
    layout, host = version.codebase.layout, version.codebase.toolchain.host
    direct = switches_for(version.file, branch, unit.taken, host)
    headers = {path: source_file(layout.read(path) or b"") for path in sorted(unit.files)}
    for name in (flags[0][2:].partition("=")[0] for flags in direct[:1]):
        for path in filter(holds_options, headers):
            twins = (each for each in layout.ending_in(basename(path), unit.path) if each != path)
            fitting = (t for t in twins if name in (layout.text(t) or "") and not host.is_alien(t))
            yield from ((f"-I{dirname(each)}",) for each in islice(fitting, _MOST_TWINS))
        causes = (way for file in headers.values() for way in _causes(name, file, unit, host))
        yield from ((*way, *direct[0][1:]) for way in islice(causes, _MOST_TWINS))
    yield from direct


def _causes(name: str, file: SourceFile, unit: Unit, host: Host) -> Iterator[tuple[str, ...]]:
    """Flags with which a header would define the macro by itself."""
    definition = re.compile(rf"\s*#\s*define\s+{name}(?:\s+1)?\s*$")
    for number, line in enumerate(file.lines, 1) if name in file.code else ():
        if name in line and definition.match(line):
            around = skipped_around(file, number, unit.taken)
            ways = [switches_for(file, each, unit.taken, host) for each in around]
            if ways and all(ways) and not any(name in each.directive for each in around):
                yield tuple(flag for each in ways for flag in each[0])


def _invents_a_value(
    codebase: Codebase, unit: Unit, branch: Branch, flags: tuple[str, ...]
) -> bool:
    """Code may expand a macro of which the branch asks only that it be defined. 1 would not do."""
    asked = re.findall(r"def(?:ined)?\b[ (]*(\w+)", branch.directive)
    asked = [name for name in asked if len(re.findall(rf"\b{name}\b", branch.directive)) == 1]
    files = [codebase.source(path) for path in unit.files]
    return any(file.expands(name) for name in asked if f"-D{name}" in flags for file in files)
