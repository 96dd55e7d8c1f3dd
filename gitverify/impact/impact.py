"""Which functions a change affects: through their text, macros, types, tables and callees."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property

from gitverify.effort import Effort
from gitverify.errors import Cause, Unsupported
from gitverify.impact.callers import Callers
from gitverify.impact.comparison import UnitPair
from gitverify.impact.data import Data
from gitverify.impact.dependence import Dependence, symbols_used
from gitverify.impact.edits import Edit, Gap, Partners, Symbol, edit_of
from gitverify.impact.inactive import HiddenEdit
from gitverify.impact.ledger import Ledger
from gitverify.impact.linkage import linkage_gaps
from gitverify.impact.matching import partners_of
from gitverify.impact.reach import Place, names_reaching
from gitverify.impact.renaming import differ_in_names
from gitverify.impact.strays import stray_gaps
from gitverify.impact.survey import Survey
from gitverify.program.codebase import Codebase
from gitverify.program.unit import Unit
from gitverify.tree import FileChange
from gitverify.verdict import FunctionVerdict

__all__ = ["Edit", "Gap", "Impact"]


class Impact(Dependence):
    """`paths` (files, folders or globs from the tree's root) narrows only what is listed."""

    def __init__(
        self,
        old: Codebase,
        new: Codebase,
        files: Sequence[FileChange],
        paths: Sequence[str],
        effort: Effort,
        insists: bool = False,
    ) -> None:
        self._settings = new.settings
        self._paths = [path.rstrip("/") for path in paths]
        super().__init__(Survey(old, new, files, self._is_wanted, effort))
        self._partners = partners_of(self._survey)
        self._old_of = {new.key: old for old, new in self._partners if new}
        self._variant_gaps: list[Gap] = []
        self._ledger = Ledger(self._survey, insists)
        self._callers = Callers(self._survey)

    @cached_property
    def edits(self) -> list[Edit]:
        """The functions whose own meaning may have changed, which a callee's body is no part of."""
        return self._listed(each for each in self._partners if self._is_wanted(_file_of(each)))

    @cached_property
    def gaps(self) -> list[Gap]:
        """The edits that no verdict on a function covers, here or in an absorbed variant."""
        own = *self._survey.failures, *self._survey.unread, *self._ledger.gaps()
        found = dict.fromkeys([*own, *self._unverifiable, *self._variant_gaps])
        return sorted(gap for gap in found if self._is_wanted(gap.file))

    @property
    def data(self) -> list[FunctionVerdict]:
        """The verdicts on variables and constants. An undecided one is among the gaps."""
        found = *self._data.verdicts, *self._ledger.verdicts
        return [verdict for verdict in found if self._is_wanted(verdict.file)]

    @cached_property
    def _data(self) -> Data:
        return Data(self._survey, self._partners, self.renames)

    def hidden_edits(self) -> list[HiddenEdit]:
        doubts = (each for each in self._ledger.doubts if self._is_wanted(each.gap.file))
        return [edit for doubt in doubts for edit in doubt.hidden]

    def reads_as_much_as(self, other: Impact) -> bool:
        unread = {gap.file for gap in self._survey.failures if gap.cause != Cause.EFFORT}
        return unread <= {gap.file for gap in other._survey.failures}

    def other_entries(self) -> list[tuple[str, ...]]:
        """Switches for the further ways to build these units: the database's, and the ledger's."""
        return [*self._new.build.other_entries(self._survey.pairs), *self._ledger.switches()]

    def absorb(self, variant: Impact, label: str) -> None:
        """Takes over the gaps of another configuration, and gives up those that it compiles."""
        self._survey.variants.append(variant._survey)
        known = {*self._survey.failures, *self._unverifiable}
        own = (g for g in (*variant._survey.failures, *variant._unverifiable) if g not in known)
        self._variant_gaps += [gap._replace(reason=f"with {label}, {gap.reason}") for gap in own]
        variant.gaps = []
        vars(self).pop("gaps", None)

    def leave_out(self, base: Impact) -> None:
        """Stops listing the functions that another configuration has in the same two forms."""
        theirs = base._forms()
        known = {keys for keys, form in self._forms().items() if theirs.get(keys) == form}
        self.edits = [edit for edit in self.edits if (edit.old_key, edit.new_key) not in known]

    def _forms(self) -> dict[tuple[str | None, ...], object]:
        return {
            tuple(symbol.key if symbol else None for symbol in each): list(map(_expansion, each))
            for each in filter(_is_function, self._partners)
        }

    @cached_property
    def _unverifiable(self) -> list[Gap]:
        strays = (gap for pair in self._survey.pairs.values() for gap in stray_gaps(pair))
        return [
            *self._data.gaps,
            *linkage_gaps(self._survey, self._partners, self.renames),
            *strays,
        ]

    @cached_property
    def renames(self) -> Mapping[str, str]:
        """The old key of each function and variable whose key changed."""
        partners = list(self._partners)
        for pair in self._survey.pairs.values():
            if pair.old and pair.new:
                names = (n for each in pair.new.contents if not each.is_system for n in each.names)
                moved = (n for n in names if pair.old.key(n) != pair.new.key(n))
                partners += map(pair.symbols, moved)
        return {new.key: old.key for old, new in partners if old and new and old.key != new.key}

    @cached_property
    def changes_a_struct(self) -> bool:
        return any(
            not each.has_body and "{" in each.text and {"struct", "union"}.intersection(each.words)
            for pair in self._survey.pairs.values()
            if pair.old and pair.new
            for name in filter(pair.old.declarations, pair.edited)
            for each in pair.new.declarations(name)
        )

    def counterpart(self, unit: Unit, name: str, is_old: bool) -> Unit | None:
        """The unit that has the other version's declaration of a type or variable."""
        with suppress(Unsupported):
            pair = self._survey.pair(unit.path)
            if (other := pair.new if is_old else pair.old) and other.declarations(name):
                return other
        files = {each.file for each in unit.declarations(name)}
        others = (pair.new if is_old else pair.old for pair in self._survey.pairs.values())
        return next(
            (u for u in others if u and any(each.file in files for each in u.declarations(name))),
            None,
        )

    def find(self, name: str) -> list[Edit]:
        """The functions of this name, changed or not. Those in affected files hide any others."""

        def among(pairs: Iterable[UnitPair]) -> list[Partners]:
            found = [self._partners_in(pair, name) for pair in pairs]
            return [
                each for each in found if _is_function(each) and self._is_wanted(_file_of(each))
            ]

        named = [each for each in self._partners if name in (s.name for s in each if s)]
        found = [each for each in named if _is_function(each) and self._is_wanted(_file_of(each))]
        found, index = found or among(self._survey.pairs.values()), self._new.index
        found = found or among(self._survey.add(index.units_of(index.files_defining(name))))
        found = found or among(self._survey.add(index.files_defining(name)))
        return self._listed(found)

    @property
    def is_complete(self) -> bool:
        """Whether every unit that the change can affect was read."""
        return self._survey.is_complete

    @cached_property
    def lists_every_edit(self) -> bool:
        """Whether each edit has a place in the report, if only in a gap."""
        wanted = all(self._is_wanted(_file_of(each)) for each in self._partners)
        return wanted and (self.is_complete or bool(self.gaps))

    def new_key(self, old_key: str) -> str:
        return self._new_keys.get(old_key, old_key)

    @cached_property
    def _new_keys(self) -> dict[str, str]:
        return {old: new for new, old in self.renames.items()}

    def unproved(self, alike: Container[Place]) -> list[Place]:
        """The edited functions but those, and the external names that gained or lost a meaning."""
        functions = [each for each in self._partners if _is_function(each)]
        found = [(_file_of(each), _latest(each).name) for each in functions]
        symbols = {symbol.name for each in self._partners for symbol in each if symbol}
        found += [("", name) for name in sorted(self.rebound - symbols)]
        return [place for place in dict.fromkeys(found) if place not in alike]

    def reaching(
        self, roots: Iterable[Place], stops: Container[Place], effort: Effort
    ) -> set[str] | None:
        """The names that may lead to a root other than through `stops`, or None for all."""
        index = self._new.index
        return (
            names_reaching(index, roots, stops.__contains__, effort) if self.is_complete else None
        )

    def premises_if_renamed(self, edit: Edit) -> list[str] | None:
        """The functions and tables that it names, if nothing of it changed but some names."""
        if not edit.text_changed or not (
            partners := self._by_keys.get((edit.old_key, edit.new_key))
        ):
            return None
        (old, new), pair = partners, self._survey.pairs.get(partners[1].unit.path)
        if not pair or pair.old is not old.unit or not differ_in_names(old, new, self.renames):
            return None
        words = zip(old.declaration.meaning, new.declaration.meaning, strict=True)
        renamed = {after: before for before, after in words if before != after}
        if not pair.keeps_the_meaning_of(new.declaration.uses | {new.name}, renamed):
            return None
        used = {new.unit.key(n): n for n in symbols_used(new.unit, new.declaration, new.name)}
        binds_alike = (
            self.renames.get(key, key) == old.unit.key(renamed.get(name, name))
            for key, name in used.items()
        )
        return sorted(used) if all(binds_alike) else None

    @cached_property
    def _by_keys(self) -> dict[tuple[str | None, str | None], tuple[Symbol, Symbol]]:
        return {(old.key, new.key): (old, new) for old, new in self._partners if old and new}

    def caller_names(self, edit: Edit) -> list[str]:
        return self._callers.names(edit)

    def callers(self, new_key: str) -> list[Edit]:
        """The functions that mention it directly."""
        found = self._callers.of(new_key)
        return self._listed(self._partners_in(self._survey.pair(u.path), name) for u, name in found)

    def has_other_callers(self, new_key: str) -> bool:
        """Whether it can be run other than by its `callers`, in this or another configuration."""
        return self._callers.is_address_taken(new_key) or self._callers.has_dormant(new_key)

    def _is_wanted(self, path: str) -> bool:
        chosen = not self._paths or any(
            each in ("", ".", path) or fnmatchcase(path, each) or path.startswith(f"{each}/")
            for each in self._paths
        )
        return chosen and not self._settings.excludes(path)

    def _partners_in(self, pair: UnitPair, name: str) -> Partners:
        old, new = pair.symbols(name)
        return old or (self._old_of.get(new.key) if new else None), new

    def _listed(self, partners: Iterable[Partners]) -> list[Edit]:
        """One edit for each distinct expansion of each function."""
        groups: dict[tuple[str, str], list[Partners]] = {}
        for each in filter(_is_function, partners):
            groups.setdefault((_file_of(each), _latest(each).name), []).append(each)
        edits = []
        for (file, _), group in groups.items():
            group = [each for each in group if _latest(each).unit.path == file] or group
            if len(group) > 1:
                group = list({tuple(map(_expansion, e)): e for e in reversed(group)}.values())
            edits += [edit_of(*each) for each in group]
        return sorted(edits, key=lambda edit: (edit.file, edit.line, edit.new_key or ""))


def _latest(partners: Partners) -> Symbol:
    return next(symbol for symbol in reversed(partners) if symbol)


def _file_of(partners: Partners) -> str:
    return _latest(partners).declaration.file


def _is_function(partners: Partners) -> bool:
    return any(symbol and symbol.declaration.has_body for symbol in partners)


def _expansion(symbol: Symbol | None) -> object:
    """What can make one unit's copy of a header's function differ from another's."""
    if symbol is None:
        return None
    unit, used = symbol.unit, sorted(symbol.declaration.uses)
    data = [name for name in used if unit.declarations(name) and not unit.is_function(name)]
    return symbol.declaration.meaning, *map(unit.digest, data)
