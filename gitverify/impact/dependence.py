"""Whether a function is edited, or can run into an edit, going by the units that are read."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property

from gitverify.c.declaration import Declaration, mentions
from gitverify.c.tokens import split_at
from gitverify.errors import OutOfEffort, Unsupported
from gitverify.impact.comparison import UnitPair, symbol_in
from gitverify.impact.frontier import Frontier
from gitverify.impact.survey import Survey
from gitverify.program.unit import Unit


class Dependence:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._new = survey.new
        self._changed_variables: set[str] = set()
        self._follow_exported_variables()
        self.frontier = Frontier()

    def _follow_exported_variables(self) -> None:
        """Brings in the users, in any file, of variables whose definitions changed."""
        while fresh := {
            symbol.name
            for pair in self._survey.pairs.values()
            for old, new in pair.edited_symbols()
            if (symbol := new or old) and not symbol.declaration.has_body
            if not symbol.unit.is_internal(symbol.name)
        }.difference(self._changed_variables):
            self._changed_variables |= fresh
            self._survey.add(path for name in sorted(fresh) for path in self._new.index.using(name))
            for pair in self._survey.pairs.values():
                self._spread_variables(pair)

    def _spread_variables(self, pair: UnitPair) -> None:
        if unit := pair.new:
            declared = (
                n for n in self._changed_variables if unit.is_symbol(n) or not unit.declarations(n)
            )
            pair.spread([name for name in declared if not unit.is_internal(name)])

    def is_edited(self, new_key: str) -> bool:
        """Whether the own meaning of a function or variable may have changed."""
        try:
            path, _, name = new_key.rpartition(":")
            if not path and self._survey.is_complete:
                return new_key in self.rebound
            found = self._new.locate(new_key)
            return new_key in self.rebound or bool(found and self._is_edited_in(found[0], name))
        except Unsupported:
            return True

    def is_affected(
        self, new_key: str, harmless: Callable[[str], bool] = lambda key: False
    ) -> bool:
        """False only if it, and everything it can reach in any file, is the same in both.

        An edited function that is `harmless`, with all that it reaches, counts as the same.
        """
        if self.is_known_to_be_edited(new_key):
            return not harmless(new_key)
        is_elsewhere = ":" not in new_key and not self._is_compared(new_key)
        if is_elsewhere and (not self._can_leave_its_unit or self.frontier.presumes(new_key)):
            return False
        try:
            if self.is_edited(new_key):
                return not harmless(new_key)
            found = self._new.locate(new_key)
            return found is not None and self._reaches_an_edit(*found, harmless)
        except (Unsupported, OutOfEffort):
            return True

    def is_known_to_be_edited(self, new_key: str) -> bool:
        """Like `is_edited`, as far as the files that are open show."""
        return new_key in self.rebound or (":" in new_key and self.is_edited(new_key))

    def _is_compared(self, name: str) -> bool:
        return any(symbol_in(pair.new, name) for pair in self._survey.pairs.values())

    @cached_property
    def rebound(self) -> set[str]:
        """External names that gained, lost or changed a definition or an alias."""
        return {
            name
            for pair in self._survey.pairs.values()
            for unit in (pair.old, pair.new)
            for name in pair.edited
            if unit and (symbol_in(unit, name) or unit.alias(name)) and unit.key(name) == name
        }

    def _is_edited_in(self, unit: Unit, name: str) -> bool:
        if unit.key(name) in self.rebound:
            return True
        uses_changed_variable = any(map(unit.declarations, self._changed_variables))
        if not (uses_changed_variable or self._survey.is_touched(unit)):
            return False
        pair = self._survey.pair(unit.path)
        self._spread_variables(pair)
        return name in pair.edited

    def _reaches_an_edit(
        self, start: Unit, definition: Declaration, harmless: Callable[[str], bool]
    ) -> bool:
        met_an_edit = False
        seen: set[tuple[str, str]] = set()
        pending = [(start, name) for name in sorted(definition.names)]
        elsewhere: list[tuple[Unit, str]] = []  # Other files are read last: they may not be needed.
        while pending or elsewhere:
            if not pending:
                near, name = elsewhere.pop()
                if name not in self.rebound and self.frontier.presumes(name):
                    continue
                if found := self._new.definition(name, near):
                    pending += [(found[0], each) for each in sorted({name, *found[1].names})]
                continue
            unit, name = pending.pop()
            if (unit.path, name) in seen or (unit.path, name) in self.frontier.unaffected:
                continue
            seen.add((unit.path, name))
            if self._is_edited_in(unit, name):
                if not harmless(unit.key(name)):
                    return True
                met_an_edit = True
                continue
            own = unit.definition(name)
            pending += [(unit, used) for used in sorted(symbols_used(unit, own, name))]
            external = not unit.is_internal(name)
            replaceable = external and (unit.is_weak(name) or not unit.exports(name))
            if replaceable and self._can_leave_its_unit:
                elsewhere.append((unit, name))
        if not met_an_edit:
            self.frontier.unaffected |= seen
        return False

    @cached_property
    def _can_leave_its_unit(self) -> bool:
        """Whether code in one file could run into an edit in another."""
        if self.rebound or not self._survey.is_complete:
            return True
        return any(pair.edited for pair in self._survey.pairs.values())


def symbols_used(unit: Unit, definition: Declaration | None, name: str) -> Iterator[str]:
    """The functions and variables that a definition or an alias leads to, declared or not."""
    if target := unit.alias(name):
        yield target
    if definition:
        yield from filter(unit.is_symbol, definition.uses)
        words = definition.words
        linked = {words[i - 1] for i, word in enumerate(words) if word == "("} & definition.uses
        for start in (i for i, word in enumerate(words) if word == "extern" and i):
            linked |= mentions(split_at(words[start:], ";")[0])
        yield from (each for each in linked if not unit.declarations(each))
