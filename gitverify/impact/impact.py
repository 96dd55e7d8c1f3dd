"""Which functions a change affects: through their text, macros, types, tables and callees."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import product

from gitverify.build.layout import is_test
from gitverify.c.declaration import Declaration, mentions
from gitverify.c.tokens import split_at, words_of
from gitverify.effort import Effort
from gitverify.errors import Cause, OutOfEffort, Unsupported
from gitverify.impact.comparison import UnitPair, symbol_in
from gitverify.impact.edits import Edit, Gap, Symbol, edit_of
from gitverify.impact.frontier import Frontier
from gitverify.impact.inactive import HiddenEdit
from gitverify.impact.pairing import pair_up
from gitverify.impact.reach import Place, names_reaching
from gitverify.impact.renaming import differ_in_names
from gitverify.impact.strays import stray_gaps
from gitverify.impact.survey import Survey
from gitverify.program.codebase import Codebase
from gitverify.program.unit import Unit
from gitverify.tree import FileChange

__all__ = ["Edit", "Gap", "Impact"]

Partners = tuple[Symbol | None, Symbol | None]
_MOST_CALLERS_FILES = 8
_MOST_SUBSTITUTIONS = 100
_ZERO = frozenset({"0", "{", "}", "(", ")", "void", "*", ","})


class Impact:
    """`paths` (files, folders or globs from the tree's root) narrows only what is listed."""

    def __init__(
        self,
        old: Codebase,
        new: Codebase,
        files: Sequence[FileChange],
        paths: Sequence[str],
        effort: Effort,
    ) -> None:
        self._old = old
        self._new = new
        self._paths = [path.rstrip("/") for path in paths]
        self._survey = Survey(old, new, files, self._is_wanted, effort)
        self._changed_variables: set[str] = set()
        self._follow_exported_variables()
        self._partners = self._match()
        self._old_of = {new.key: old for old, new in self._partners if new}
        self.starts_alike: Callable[[str], bool] | None = None
        """Compares a variable's initial values member by member, where text would mislead."""
        self._variant_gaps: list[Gap] = []
        self.frontier = Frontier()

    @cached_property
    def edits(self) -> list[Edit]:
        """The functions whose own meaning may have changed, which a callee's body is no part of."""
        return self._listed(each for each in self._partners if self._is_wanted(_file_of(each)))

    @cached_property
    def gaps(self) -> list[Gap]:
        """The edits that no verdict on a function covers, here or in an absorbed variant."""
        found = dict.fromkeys([*self._survey.gaps(), *self._unverifiable, *self._variant_gaps])
        return sorted(gap for gap in found if self._is_wanted(gap.file))

    def hidden_edits(self) -> list[HiddenEdit]:
        return [edit for edit in self._survey.hidden_edits() if self._is_wanted(edit.version.path)]

    def reads_as_much_as(self, other: Impact) -> bool:
        unread = {gap.file for gap in self._survey.failures if gap.cause != Cause.EFFORT}
        return unread <= {gap.file for gap in other._survey.failures}

    def other_entries(self) -> list[tuple[str, ...]]:
        """Switches for the further ways in which the compilation database builds these units."""
        return self._new.build.other_entries(self._survey.pairs)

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
        return [*self._data_gaps(), *strays]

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
        found, index = found or among(self._survey.pairs.values()), self._new.search
        found = found or among(self._survey.add(index.units_of(index.files_defining(name))))
        found = found or among(self._survey.add(index.files_defining(name)))
        return self._listed(found)

    def is_edited(self, new_key: str) -> bool:
        """Whether the own meaning of a function or variable may have changed."""
        try:
            path, _, name = new_key.rpartition(":")
            if not path and self.is_complete:
                return new_key in self._rebound
            found = self._new.locate(new_key)
            return new_key in self._rebound or bool(found and self._is_edited_in(found[0], name))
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
        return new_key in self._rebound or (":" in new_key and self.is_edited(new_key))

    def _is_compared(self, name: str) -> bool:
        return any(symbol_in(pair.new, name) for pair in self._survey.pairs.values())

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
        found += [("", name) for name in sorted(self._rebound - symbols)]
        return [place for place in dict.fromkeys(found) if place not in alike]

    def reaching(
        self, roots: Iterable[Place], stops: Container[Place], effort: Effort
    ) -> set[str] | None:
        """The names that may lead to a root other than through `stops`, or None for all."""
        index = self._new.search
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
        used = {new.unit.key(n): n for n in _symbols_used(new.unit, new.declaration, new.name)}
        binds_alike = (
            self.renames.get(key, key) == old.unit.key(renamed.get(name, name))
            for key, name in used.items()
        )
        return sorted(used) if all(binds_alike) else None

    @cached_property
    def _by_keys(self) -> dict[tuple[str | None, str | None], tuple[Symbol, Symbol]]:
        return {(old.key, new.key): (old, new) for old, new in self._partners if old and new}

    def caller_names(self, edit: Edit) -> list[str]:
        """The functions that seem to call one, going by the index."""
        mentions = self._new.search.mentions(edit.name, self._callers_files(edit))
        found = (
            name
            for _, item in mentions
            if item.kind == "function" and edit.name not in item.names
            for name in sorted(item.names, key=lambda each: -item.head.rfind(each))[:1]
        )
        return list(dict.fromkeys(found))

    def _callers_files(self, edit: Edit) -> list[str]:
        paths = self._new.search.having(edit.name)
        paths = [path for path in paths if is_test(edit.file) or not is_test(path)]
        return sorted(paths, key=lambda path: path != edit.file)[:_MOST_CALLERS_FILES]

    def callers(self, new_key: str) -> list[Edit]:
        """The functions that mention it directly. Tests count only as callers of tests."""
        name = new_key.rpartition(":")[2]
        found = [
            self._partners_in(self._survey.pair(unit.path), user.declarators[0].name)
            for unit, user in self._users(new_key, with_tests=False)
            if user.has_body and user.declarators and name not in user.names
        ]
        return self._listed(found)

    def is_address_taken(self, new_key: str) -> bool:
        """Whether it can be run other than by a direct call: it is pointed to, or aliased."""
        name = new_key.rpartition(":")[2]
        for _, user in self._users(new_key):
            words = user.words
            if user.alias == name or (name in user.names and _runs_by_itself(user)):
                return True
            for index in (i for i, word in enumerate(words[:-1]) if word == name):
                declared = name in user.names and index == words.index(name)
                if not declared and words[index + 1] != "(" and words[index - 1] not in (".", "->"):
                    return True
        return False

    def _is_wanted(self, path: str) -> bool:
        chosen = not self._paths or any(
            each in ("", ".", path) or fnmatchcase(path, each) or path.startswith(f"{each}/")
            for each in self._paths
        )
        return chosen and not self._new.settings.excludes(path)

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
            self._survey.add(
                path for name in sorted(fresh) for path in self._new.search.using(name)
            )
            for pair in self._survey.pairs.values():
                self._spread_variables(pair)

    def _spread_variables(self, pair: UnitPair) -> None:
        if unit := pair.new:
            declared = (
                n for n in self._changed_variables if unit.is_symbol(n) or not unit.declarations(n)
            )
            pair.spread([name for name in declared if not unit.is_internal(name)])

    def _match(self) -> list[Partners]:
        """Every edited function and variable, with its partner."""
        found = [each for pair in self._survey.pairs.values() for each in pair.edited_symbols()]
        kept = [(old, new) for old, new in found if old and new]
        removed = [old for old, new in found if old and not new and self._is_gone(old, self._new)]
        added = [new for old, new in found if new and not old and self._is_gone(new, self._old)]
        substitutions = {
            (dropped, taken)
            for old, new in (kept if removed and added else ())
            for dropped, taken in _substitutions(old.declaration, new.declaration)
        }
        paired = pair_up(_once(removed), _once(added), substitutions)
        taken = {(symbol.declaration.file, symbol.name) for each in paired for symbol in each[:1]}
        given = {(symbol.declaration.file, symbol.name) for each in paired for symbol in each[1:]}
        return [
            *kept,
            *paired,
            *((old, None) for old in removed if (old.declaration.file, old.name) not in taken),
            *((None, new) for new in added if (new.declaration.file, new.name) not in given),
        ]

    def _is_gone(self, symbol: Symbol, other: Codebase) -> bool:
        """False for what a unit gains or loses merely by including a file or ceasing to."""
        file = symbol.declaration.file
        if file == symbol.unit.path:
            return True
        units = (p.old if other is self._old else p.new for p in self._survey.pairs.values())
        twins = (symbol_in(unit, symbol.name) for unit in units)
        if any(twin and twin.declaration.file == file for twin in twins):
            return False
        changed = file in self._old.changed_files or file in self._new.changed_files
        return changed or not symbol.unit.is_internal(symbol.name)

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

    @cached_property
    def _rebound(self) -> set[str]:
        """External names that gained, lost or changed a definition or an alias."""
        return {
            name
            for pair in self._survey.pairs.values()
            for unit in (pair.old, pair.new)
            for name in pair.edited
            if unit and (symbol_in(unit, name) or unit.alias(name)) and unit.key(name) == name
        }

    def _is_edited_in(self, unit: Unit, name: str) -> bool:
        if unit.key(name) in self._rebound:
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
                if name not in self._rebound and self.frontier.presumes(name):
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
            pending += [(unit, used) for used in sorted(_symbols_used(unit, own, name))]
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
        if self._rebound or not self._survey.is_complete:
            return True
        return any(pair.edited for pair in self._survey.pairs.values())

    def _users(self, new_key: str, with_tests: bool = True) -> Iterator[tuple[Unit, Declaration]]:
        found = self._new.locate(new_key)
        if found is None:
            return
        (home, definition), name = found, new_key.rpartition(":")[2]
        if not home.is_internal(name):
            paths = self._new.search.using(name)
        elif definition.file != home.path:
            paths = self._new.search.units_of(self._new.search.including(definition.file))
        else:
            paths = []
        if not (with_tests or is_test(home.path)):
            paths = [path for path in paths if not is_test(path)]
        for pair in self._survey.preprocessed([home.path, *paths]):
            unit = pair.new
            own = unit.definition(name) if unit else None
            if unit and (own.file == definition.file if own else not home.is_internal(name)):
                for each in unit.contents:
                    if name in each.text and name in each.uses:
                        yield unit, each

    def _data_gaps(self) -> Iterator[Gap]:
        """A function is compared from equal states, so its verdict says nothing of initial ones."""
        for old, new in self._partners:
            if not (old and new) or new.declaration.has_body or not self._starts_anew(old, new):
                continue
            declarator = new.declaration.declarator(new.name)
            exported = not new.unit.is_internal(new.name)
            with suppress(Unsupported):
                used = self._is_used(new.key)
                if declarator and not declarator.is_const and (used or exported):
                    reason = "the initial value of this variable changed"
                elif exported and not used:
                    reason = "this exported constant changed, and no function in the tree uses it"
                else:
                    continue
                yield Gap(
                    *new.declaration.place_of(new.name), new.name, reason, "review it by hand"
                )

    def _is_used(self, key: str) -> bool:
        name = key.rpartition(":")[2]
        return any(name not in user.names for _, user in self._users(key))

    def _starts_anew(self, old: Symbol, new: Symbol) -> bool:
        before, after = old.unit.initialiser(old.name), new.unit.initialiser(new.name)
        if _ZERO.issuperset(before + after):
            return False
        if self.starts_alike and "{" in after:
            with suppress(Unsupported):
                return not self.starts_alike(old.key)
        renamed = {n.name: o.name for o, n in self._partners if o and n}
        if before != tuple(renamed.get(word, word) for word in after):
            return True
        constants = (word for word in set(after) if not new.unit.is_function(word))
        return any(
            old.unit.digest(word) != new.unit.digest(word)
            for word in constants
            if new.unit.declarations(word) and not new.unit.is_symbol(word)
        )


def _substitutions(old: Declaration, new: Declaration) -> Iterable[tuple[str, str]]:
    """Each name that a user dropped, with those that may have taken its place."""
    dropped, taken = old.uses - new.uses, new.uses - old.uses
    if len(dropped) * len(taken) > _MOST_SUBSTITUTIONS:
        before, after = ([*dict.fromkeys(each.words)] for each in (old, new))
        return zip(
            filter(dropped.__contains__, before), filter(taken.__contains__, after), strict=False
        )
    return product(dropped, taken)


def _latest(partners: Partners) -> Symbol:
    return next(symbol for symbol in reversed(partners) if symbol)


def _file_of(partners: Partners) -> str:
    return _latest(partners).declaration.file


def _is_function(partners: Partners) -> bool:
    return any(symbol and symbol.declaration.has_body for symbol in partners)


def _once(symbols: Sequence[Symbol]) -> list[Symbol]:
    return list({(each.declaration.file, each.name): each for each in reversed(symbols)}.values())


def _expansion(symbol: Symbol | None) -> object:
    """What can make one unit's copy of a header's function differ from another's."""
    if symbol is None:
        return None
    unit, used = symbol.unit, sorted(symbol.declaration.uses)
    data = [name for name in used if unit.declarations(name) and not unit.is_function(name)]
    return symbol.declaration.meaning, *map(unit.digest, data)


def _symbols_used(unit: Unit, definition: Declaration | None, name: str) -> Iterator[str]:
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


def _runs_by_itself(declaration: Declaration) -> bool:
    attributes = {word.strip("_") for word in words_of(declaration.head)}
    return "attribute" in attributes and bool(attributes & {"constructor", "destructor", "used"})
