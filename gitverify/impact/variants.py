"""Derives the configurations that compile the edits which an #if hides."""

from __future__ import annotations

import re
from collections.abc import Iterator

from gitverify.build.directives import Branch
from gitverify.build.switches import switches_for
from gitverify.effort import Effort
from gitverify.errors import Unsupported
from gitverify.impact.impact import Impact
from gitverify.impact.inactive import HiddenEdit, skipped_around
from gitverify.program.codebase import Codebase

_MOST_TRIALS = 12
"""Each preprocesses one unit."""


class Derivation:
    def __init__(self, impact: Impact, effort: Effort) -> None:
        self._impact = impact
        self._effort = effort
        self._spent: set[tuple[str, ...]] = set()
        """Flags that came to nothing, or were offered already."""
        self._refusals: dict[tuple[str, ...], Unsupported] = {}

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        """Sets of flags. What the impact has absorbed meanwhile needs no other."""
        yield from self._impact.other_entries()
        seen: set[tuple[str, str]] = set()
        while fresh := [edit for edit in self._impact.hidden_edits() if edit.place not in seen]:
            for edit in fresh:
                seen.add(edit.place)
                if not edit.is_for_another_platform and (flags := self._reveal(edit, (), None)):
                    self._spent.add(flags)
                    yield flags
                    break

    def _reveal(
        self, edit: HiddenEdit, flags: tuple[str, ...], opened: Branch | None
    ) -> tuple[str, ...] | None:
        """Opens the branches around an edit one by one. `flags` should have `opened` the last."""
        version, codebase = edit.version, edit.version.codebase
        try:
            taken = codebase.switched(flags).unit(version.reader).taken
        except Unsupported as error:
            refusal = error.again()
            refusal.reason = f"with {' '.join(flags)}, {error.reason}"
            self._refusals[flags] = refusal
            return None
        skipped = skipped_around(version.file, edit.line, taken)
        if not skipped or (opened and skipped[0] <= opened):
            return None if skipped else flags
        for more in switches_for(version.file, skipped[0], taken, codebase.toolchain.host):
            trial = (*flags, *more)
            if self._is_worth_trying(trial) and not _invents_a_value(codebase, skipped[0], more):
                if found := self._reveal(edit, trial, skipped[0]):
                    return found
                self._spent.add(trial)
            if trial in self._refusals:
                codebase.build.refusals.setdefault(edit.place[1], self._refusals[trial])
        return None

    def _is_worth_trying(self, flags: tuple[str, ...]) -> bool:
        is_affordable = len(self._spent) < _MOST_TRIALS and not self._effort.is_spent
        return is_affordable and flags not in self._spent


def _invents_a_value(codebase: Codebase, branch: Branch, flags: tuple[str, ...]) -> bool:
    """Code may expand a macro of which the branch asks only that it be defined. 1 would not do."""
    asked = re.findall(r"def(?:ined)?\b[ (]*(\w+)", branch.directive)
    return any(f"-D{name}" in flags and codebase.search.is_expanded(name) for name in asked)
