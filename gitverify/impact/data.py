"""Verdicts on variables.

A function is compared from equal states, so its verdict says nothing of the initial one. Nor does
it cover a table that only outside code or the linker reads.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice

from gitverify.c.attributes import Trait, traits_in
from gitverify.errors import OutOfEffort, Unsupported
from gitverify.impact.edits import Gap, Partners, Symbol
from gitverify.impact.images import Images
from gitverify.impact.survey import Survey
from gitverify.ir.program import LIBC_PREFIX, STRING_PREFIX
from gitverify.program.source import SourceProgram
from gitverify.verdict import FunctionVerdict, Observation, Verdict, Witness

_MOST_SHOWN = 4
_ZERO = frozenset({"0", "{", "}", "(", ")", "void", "*", ","})
_KEPT_BY_THE_LINKER = ("section", "used", "retain")
_BY_HAND = "review it by hand"


class Data:
    def __init__(
        self, survey: Survey, partners: Iterable[Partners], renames: Mapping[str, str]
    ) -> None:
        self._survey = survey
        self._renames = renames
        self.verdicts: list[FunctionVerdict] = []
        self.gaps: list[Gap] = []
        variables = [p for p in partners if not any(s and s.declaration.has_body for s in p)]
        self._constants = {
            old.key for old, new in variables if old and new and not _is_visible(old, new)
        }
        """The edited ones that can be seen only through what names them."""
        resized = self._compare_sections(variables)
        for old, new in variables:
            if not resized.isdisjoint(_section(each) for each in (old, new) if each):
                continue  # A macro may number the entries, so that their names do not correspond.
            if old and new:
                self._compare(old, new)
            elif old and _is_exported(old):
                self.verdicts.append(_verdict(old, Verdict.REMOVED))
            elif (lone := old or new) and _section(lone):
                self._gap(lone, "it is in a section that the linker collects, in one version only")

    def _compare_sections(self, variables: Sequence[Partners]) -> set[str]:
        """Reports the sections that gain or lose entries, and returns them."""
        entries: dict[str, tuple[dict[object, Symbol], ...]] = defaultdict(lambda: ({}, {}))
        for side, symbol in (each for partners in variables for each in enumerate(partners)):
            if symbol and (section := _section(symbol)):
                entries[section][side][symbol.declaration.file, symbol.name] = symbol
        resized = {name: sides for name, sides in entries.items() if len(sides[0]) != len(sides[1])}
        for section, sides in resized.items():
            fewer, more = sorted(sides, key=len)
            values = {each.unit.initialiser(each.name) for each in fewer.values()}
            entry = min(more.values(), key=lambda each: each.unit.initialiser(each.name) in values)
            old, new = ("an entry" if side is more else "no entry" for side in sides)
            difference = Observation(what=f"in section {section}, {entry.name}", old=old, new=new)
            place = entry.declaration.place_of(entry.name)
            self.verdicts.append(changed(*place, entry.name, [difference]))
        return set(resized)

    def _compare(self, old: Symbol, new: Symbol) -> None:
        if not _is_visible(old, new):
            return
        before, after = _traits(old), _traits(new)
        if traits := [*(before - after), *(t for t in after - before if t.name != "aligned")]:
            trait = min(traits)
            how = "lost" if trait in before else "gained"
            self._gap(new, f"{new.name} {how} `{trait}`, whose effect is not modelled")
        elif self._may_start_anew(old, new) and self._compare_images(old, new):
            return
        elif _is_exported(old) and not _is_exported(new):
            self.verdicts.append(_verdict(new, Verdict.REMOVED, "it is no longer exported"))

    def _may_start_anew(self, old: Symbol, new: Symbol) -> bool:
        values = old.unit.initialiser(old.name) + new.unit.initialiser(new.name)
        is_retyped = "[" in old.declaration.words or not self._is_spelt_alike(old, new)
        is_shared = _is_exported(old) and _is_exported(new)
        return not _ZERO.issuperset(values) or (is_shared and is_retyped)

    def _compare_images(self, old: Symbol, new: Symbol) -> bool:
        """Whether that gave it a verdict or a gap."""
        try:
            found = list(islice(self._images.differences(old.key, new.name), _MOST_SHOWN))
        except (Unsupported, OutOfEffort) as failure:
            if self._is_spelt_alike(old, new):
                return False
            why = f", and {failure.reason}" if isinstance(failure, Unsupported) else ""
            self._gap(new, f"its initial value may have changed{why}")
            return True
        if found:
            self.verdicts.append(changed(*new.declaration.place_of(new.name), new.name, found))
        return bool(found)

    @cached_property
    def _images(self) -> Images:
        old, new = SourceProgram(self._survey.old), SourceProgram(self._survey.new, self._renames)
        return Images(old, new, self._is_part_of_its_users)

    def _is_part_of_its_users(self, key: str) -> bool:
        is_literal = "." in key.rpartition(":")[2]
        is_own = not key.startswith((STRING_PREFIX, LIBC_PREFIX))
        return is_own and (is_literal or key in self._constants)

    def _is_spelt_alike(self, old: Symbol, new: Symbol) -> bool:
        """Whether the same words, with the same meanings, make both versions."""
        if old.declaration.meaning != new.declaration.meaning:
            return False
        unit, used = new.unit, new.declaration.uses - {new.name}
        types = (name for name in used if unit.declarations(name) and not unit.is_symbol(name))
        is_typed_alike = all(old.unit.digest(name) == unit.digest(name) for name in types)
        return is_typed_alike and self._constants.isdisjoint(map(old.unit.key, used))

    def _gap(self, symbol: Symbol, reason: str) -> None:
        self.gaps.append(
            Gap(*symbol.declaration.place_of(symbol.name), symbol.name, reason, _BY_HAND)
        )


def changed(file: str, line: int, name: str, differences: list[Observation]) -> FunctionVerdict:
    """Both values were computed, and need no input."""
    first = differences[0]
    return FunctionVerdict(
        file=file,
        line=line,
        name=name,
        verdict=Verdict.CHANGED,
        method="data",
        reason=f"{first.what} was {first.old} and is now {first.new}",
        witness=Witness(inputs={}, replayed="interpreter", observations=differences),
    )


def _verdict(symbol: Symbol, verdict: Verdict, reason: str | None = None) -> FunctionVerdict:
    file, line = symbol.declaration.place_of(symbol.name)
    return FunctionVerdict(file=file, line=line, name=symbol.name, verdict=verdict, reason=reason)


def _is_visible(*versions: Symbol) -> bool:
    """False if its content counts in the verdicts on its users, or if it has none."""
    for symbol in versions:
        if _is_exported(symbol) or any(t.name in _KEPT_BY_THE_LINKER for t in _traits(symbol)):
            return True
        declarator = symbol.declaration.declarator(symbol.name)
        if declarator and not declarator.is_const and _is_used(symbol):
            return True
    return False


def _is_exported(symbol: Symbol) -> bool:
    return not symbol.unit.is_internal(symbol.name)


def _is_used(symbol: Symbol) -> bool:
    unit, name, _ = symbol
    users = (each for each in unit.contents if name in each.text and name in each.uses)
    return any(each.names != {name} for each in users)


def _section(symbol: Symbol) -> str:
    named = (each.arguments for each in _traits(symbol) if each.name == "section")
    return "".join(min(named, default=())).replace('"', "")


def _traits(symbol: Symbol) -> set[Trait]:
    declarations = symbol.unit.declarations(symbol.name)
    found = {trait for each in declarations for trait in traits_in(each.words)}
    return found | {Trait(f"#pragma {pragma}") for each in declarations for pragma in each.pragmas}
