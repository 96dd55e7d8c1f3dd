"""Accounts for each edit to a file that was read, going by its text and not by what was compiled.

Comparing units gives verdicts on what this configuration makes of an edit. The ledger holds what
is left: edits that are skipped or discarded here, or that only other configurations can see. Each
such doubt says how to bring the edit to life, and is a gap until some configuration has.
"""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from textwrap import shorten

from gitverify.build.directives import Branch
from gitverify.build.switches import is_for_another_platform, switches_for
from gitverify.c.attributes import pragmas_in
from gitverify.c.tokens import WORD
from gitverify.errors import Cause
from gitverify.impact.conditions import Line, is_conditional, only_under, paired_lines
from gitverify.impact.constants import unused_constants
from gitverify.impact.doubts import CONFIGURE, Doubt, asleep, skipped_use, uses_elsewhere
from gitverify.impact.edits import Gap, file_gap
from gitverify.impact.inactive import (
    HiddenEdit,
    Version,
    hidden_edits,
    hidden_lines,
    inactive_gaps,
    missing_header_gaps,
    skipped_around,
)
from gitverify.impact.macros import Dormant, Macros
from gitverify.impact.reach import changed_names
from gitverify.impact.statements import assigned_otherwise, reordered, statements
from gitverify.impact.survey import Survey
from gitverify.impact.templates import template_gaps
from gitverify.program.outline import Item
from gitverify.program.unit import Unit
from gitverify.sources import is_template
from gitverify.tree import FileChange
from gitverify.verdict import FunctionVerdict

_MOST_SWITCHES = 2


class Ledger:
    def __init__(self, survey: Survey, insists: bool) -> None:
        """A claim `insists`: it also doubts what may only bear on code that was not compared."""
        self._survey = survey
        self._insists = insists
        self._entries = [_Entry(survey, file, insists) for file in survey.edited]
        self._doubts: dict[int, list[Doubt]] = {}

    @property
    def doubts(self) -> list[Doubt]:
        """Those that the configurations so far have left."""
        if (count := len(self._survey.variants)) not in self._doubts:
            found = (doubt for entry in self._entries for doubt in entry.doubts())
            self._doubts[count] = [*found, *self._flags_used_elsewhere()]
        return self._doubts[count]

    def switches(self) -> list[tuple[str, ...]]:
        found = (flags for doubt in self.doubts for flags in doubt.switches[:1])
        return list(dict.fromkeys(found))[:_MOST_SWITCHES]

    def gaps(self) -> list[Gap]:
        self._doubts.clear()  # A configuration that was refused has left its reason meanwhile.
        found = [doubt.gap for doubt in self.doubts]
        if self._insists:
            found += (each for each in self._unused if isinstance(each, Gap))
            found += self._survey.rebuilds.linking_gaps()
        return found

    def _flags_used_elsewhere(self) -> Iterator[Doubt]:
        survey, rebuilds = self._survey, self._survey.rebuilds
        pairs = (pair for each in (survey, *survey.variants) for pair in each.pairs.values())
        if names := rebuilds.macros:
            macros = Macros(survey.new, [pair.new for pair in pairs if pair.new])
            for name in names:
                yield from uses_elsewhere(survey, macros, Gap(rebuilds.build_file, 1, name, ""))

    @property
    def verdicts(self) -> list[FunctionVerdict]:
        return [each for each in self._unused if isinstance(each, FunctionVerdict)]

    @cached_property
    def _unused(self) -> list[FunctionVerdict | Gap]:
        headers = (each for each in self._entries if each.path.endswith(".h"))
        index = self._survey.new.index
        return [found for e in headers for found in unused_constants(index, e.path, *e.items)]


class _Entry:
    """One edited file."""

    def __init__(self, survey: Survey, file: FileChange, insists: bool) -> None:
        self._survey = survey
        self._insists = insists
        self._file = file
        self.path = file.new or file.old or ""
        self._codebases = survey.old, survey.new

    @cached_property
    def items(self) -> tuple[list[Item], list[Item]]:
        """Those that went and those that came. An edited one is among both."""
        blocks = self._survey.differing_items(self._file)
        gone, come = ([item for block in blocks for item in block[side]] for side in (0, 1))
        return gone, come

    def doubts(self) -> Iterator[Doubt]:
        survey, (old_path, new_path) = self._survey, self._file
        if is_template(self.path):
            yield from map(Doubt, template_gaps(survey, self._file))
            return
        if old_path and new_path and survey.reads_alike(self._file):
            return
        old, new = self._version(0), self._version(1)
        if not (present := new or old):
            yield from map(Doubt, self._unread_gaps())
        elif old and new:
            yield from self._skipped(old, new)
            yield from map(Doubt, missing_header_gaps(self.path, old, new))
            yield from self._reconditioned(old, new)
            macros = [Macros(self._codebases[side], self._readers(side)) for side in (0, 1)]
            for before, after in self._edited_in_place:
                yield from self._discarded(macros, before, after)
                yield from self._beside_skipped((old, new), before, after)
            yield from self._used_elsewhere(macros)
            yield from map(Doubt, self._pragma_gaps())
        else:
            other_path = old_path if new else new_path
            other = present._replace(file=self._codebases[not new].source(other_path))
            sides = (other, present) if new else (present, other)
            yield from self._skipped(*sides, only=present)

    def _readers(self, side: int, surveys: Iterable[Survey] | None = None) -> list[Unit]:
        surveys = surveys or (self._survey, *self._survey.variants)
        units = ((p.old, p.new)[side] for survey in surveys for p in survey.pairs.values())
        return [unit for unit in units if unit and self._file[side] in unit.files]

    def _version(self, side: int) -> Version | None:
        codebase, path = self._codebases[side], self._file[side]
        if not (path and (readers := self._readers(side))):
            return None
        taken = frozenset[str]().union(*(unit.taken for unit in readers))
        return Version(codebase, path, codebase.source(path), readers[0].path, taken)

    def _unread_gaps(self) -> Iterator[Gap]:
        survey = self._survey
        if all(gap.file != self.path for gap in survey.failures) and survey.is_included(self.path):
            reason = "nothing that is compiled for this target includes the file"
            is_foreign = survey.new.layout.is_foreign(self.path)
            cause = Cause.PLATFORM if is_foreign else Cause.INACTIVE
            yield file_gap(self.path, reason, "choose a compiler or `define` that uses it", cause)

    def _skipped(self, old: Version, new: Version, only: Version | None = None) -> Iterator[Doubt]:
        """Edited lines under an #if that is not taken: one for each item and branch."""
        found = hidden_edits(old, new)
        first: dict[object, HiddenEdit] = {}
        for version in [only] if only else [new, old]:
            edits = [edit for edit in found if edit.version is version]
            items = version.codebase.index.items(version.path) if edits else ()
            owners = {line: item for item in items for line in item.lines}
            for edit in edits:
                # The rest of a file that comes or goes bears on nothing but its own code.
                owner = owners.get(edit.line)
                if not only or (owner and owner.makes_code):
                    first.setdefault((owner, edit.place), edit)
        edits = list(first.values())
        for number, gap in enumerate(inactive_gaps(self.path, edits)):
            yield Doubt(gap, () if number else edits)

    def _reconditioned(self, old: Version, new: Version) -> Iterator[Doubt]:
        """Lines that some configuration compiles in one version only."""
        if not (is_conditional(old.file) or is_conditional(new.file)):
            return
        seen = set()
        for before, after in paired_lines(old.file, new.file, *self.items):
            if (key := (before.condition, after.condition, after.owner)) in seen:
                continue
            seen.add(key)
            for side, (mine, other) in enumerate(((before, after), (after, before))):
                test = only_under(mine.condition, other.condition)
                if test and not self._was_compiled_once(side, (before.number, after.number)):
                    yield self._under(test, (old, new)[side], mine.number, after)

    def _was_compiled_once(self, side: int, lines: tuple[int, int]) -> bool:
        """Whether a configuration compiles this side's line, and not the other's."""

        def is_compiled(survey: Survey, side: int) -> bool:
            file = self._codebases[side].source(self._file[side])
            readers = self._readers(side, [survey])
            return any(not skipped_around(file, lines[side], unit.taken) for unit in readers)

        surveys = self._survey, *self._survey.variants
        return any(is_compiled(each, side) and not is_compiled(each, 1 - side) for each in surveys)

    def _under(self, test: str, version: Version, line: int, shown: Line) -> Doubt:
        file, toolchain = version.file, version.codebase.toolchain
        branch = Branch(-1, -1, f"#if {test}", "")
        around = [branch, *skipped_around(file, line, version.taken)]
        reason = f"its #if changed, and no build with `{shorten(test, 70)}` was compared"
        gap = Gap(self.path, shown.number, shown.owner or self._name, reason, CONFIGURE)
        is_the_compilers = all(w[0] == "_" for w in re.findall(r"\b(?!defined\b)[^\W\d]\w*", test))
        if is_the_compilers or any(is_for_another_platform(file, a, toolchain) for a in around):
            return Doubt(gap._replace(cause=Cause.PLATFORM))
        switches = switches_for(file, branch, (), toolchain.host)
        return Doubt(gap._replace(cause=Cause.INACTIVE), (), switches)

    @cached_property
    def _edited_in_place(self) -> list[tuple[Item, Item]]:
        gone, come = self.items
        found = []
        for new in (item for item in come if item.names):
            olds = [old for old in gone if old.names == new.names and old.kind == new.kind]
            if olds and all(old.tokens != new.tokens for old in olds):
                found.append((min(olds, key=lambda old: old.conditions != new.conditions), new))
        return found

    def _discarded(self, macros: Sequence[Macros], old: Item, new: Item) -> Iterator[Doubt]:
        """Edits to what a macro drops, decides or stands for in this configuration only."""
        before, after = (
            [*each.dormant_in(item), *each.variable_in(item)]
            for each, item in zip(macros, (old, new), strict=True)
        )
        moved = {word for statement in reordered(old, new) for word in WORD.findall(statement)}
        edited = [*_only_in(after, before), *_only_in(before, after)]
        edited += (each for each in after if moved and not each.is_constant and each.macro in moved)
        if edited and (new.kind != "macro" or self._survey.new.index.is_expanded(new.name)):
            gap = Gap(self.path, new.lines[0], new.name, "")
            yield from (doubt for each in edited for doubt in asleep(self._survey, gap, each))

    def _beside_skipped(self, sides: Sequence[Version], old: Item, new: Item) -> Iterator[Doubt]:
        """Skipped code in an edited function, if the edit moves past it or sets what it reads."""
        if new.kind != "function" or "#" not in new.text:
            return
        version, moved = sides[1], reordered(old, new)
        written = assigned_otherwise(old, new) if self._insists else set()
        edits = [
            HiddenEdit(version, line, branch)
            for line, branch in sorted(hidden_lines(version).items())
            if line in new.lines and line != branch.start
            for text in [version.file.lines[line - 1]]
            if not (moved.isdisjoint(statements(text)) and written.isdisjoint(WORD.findall(text)))
        ]
        yield from skipped_use(
            Gap(self.path, new.lines[0], new.name, ""), edits, "the edit bears on"
        )

    def _used_elsewhere(self, macros: Sequence[Macros]) -> Iterator[Doubt]:
        """Macros, tables and types that changed here, and that skipped code uses."""
        for name, item in self._redefined.items():
            if item.kind == "macro" and item in self.items[1] and not macros[1].bodies(name):
                continue
            users = self._edited_users(macros[1].leading_to({name}))
            # Members and enumerators correspond by name, so one user speaks for the others.
            is_a_value = any(each[0] == name and "=" in each for each in item.enumerators)
            if not users or is_a_value or item.kind == "macro" or item.may_define(name):
                gap = Gap(self.path, item.lines[0], name, "", users=users)
                yield from uses_elsewhere(self._survey, macros[1], gap, self._insists or not users)
        # Another header may give a macro another body.
        read = [{path for unit in self._readers(side) for path in unit.files} for side in (0, 1)]
        for name in sorted(macros[0].defined_in(read[0] - read[1])):
            if macros[1].bodies(name) and macros[0].bodies(name) not in (
                [],
                macros[1].bodies(name),
            ):
                yield from uses_elsewhere(self._survey, macros[1], Gap(self.path, 1, name, ""))

    @cached_property
    def _redefined(self) -> dict[str, Item]:
        """The macros, types and data that mean something else to the code that names them."""
        gone, come = ([item for item in side if _is_definition(item)] for side in self.items)
        found = {}
        for name in sorted(changed_names([(gone, come)]) or ()):
            before, after = ([item for item in side if name in item.names] for side in (gone, come))
            if [item.tokens for item in before] == [item.tokens for item in after]:
                continue
            item = (after or before)[0]
            pairs = self._survey.pairs.values()
            spellings = name, *(f"{tag} {name}" for tag in ("struct", "union", "enum"))
            is_edited = before and any(not pair.edited.isdisjoint(spellings) for pair in pairs)
            if item.kind == "macro" or is_edited:
                found[name] = item
        # Where an item stands matters if the file gives one of its macros several meanings.
        macros = [item for item in self._survey.new.index.items(self.path) if item.kind == "macro"]
        undone = {item.head: item for item in macros if re.match(r"#\s*undef", item.text)}
        texts = {item.tokens for item in self.items[0]}
        moved = (item for item in self.items[1] if item.tokens in texts)
        return {
            name: undone[name] for i in moved for name in sorted(i.words & undone.keys())
        } | found

    def _edited_users(self, names: set[str]) -> tuple[str, ...]:
        index, places = self._survey.new.index, self._edited_symbols
        mentions = (each for name in sorted(names) for each in index.mentions(name, places))
        users = {name for path, item in mentions for name in item.names & places[path]}
        return tuple(sorted(users.difference(names)))

    @cached_property
    def _edited_symbols(self) -> dict[str, set[str]]:
        """By file."""
        places = defaultdict(set)
        for pair in self._survey.pairs.values():
            for symbol in filter(None, (new for _, new in pair.edited_symbols())):
                places[symbol.declaration.file].add(symbol.name)
        return places

    def _pragma_gaps(self) -> Iterator[Gap]:
        """A pragma that bears on a declaration is in that one's verdict."""
        gone, come = ({i.text: i for i in side if i.kind == "directive"} for side in self.items)
        for side, (mine, others) in enumerate(((gone, come), (come, gone))):
            for text, item in mine.items():
                for pragma in () if text in others else pragmas_in(text):
                    if self._is_unattached(pragma, side, item.lines[0]):
                        reason = f"`#pragma {pragma}` {('went', 'came')[side]}, and is not modelled"
                        yield Gap(self.path, item.lines[0], self._name, reason, "review it by hand")

    def _is_unattached(self, pragma: str, side: int, line: int) -> bool:
        file = self._codebases[side].source(self._file[side])
        readers = [u for u in self._readers(side) if not skipped_around(file, line, u.taken)]
        if not readers or "pop" in pragma or "push_options" in pragma:
            return False
        definitions = (
            each for unit in readers for each in unit.contents if any(map(each.defines, each.names))
        )
        return not any(pragma in each.pragmas or pragma in each.text for each in definitions)

    @property
    def _name(self) -> str:
        return posixpath.basename(self.path)


def _is_definition(item: Item) -> bool:
    is_plain = item.kind == "declaration" and not (item.is_prototype or item.is_invocation)
    return is_plain or item.kind == "macro"


def _only_in(mine: Sequence[Dormant], others: Sequence[Dormant]) -> list[Dormant]:
    known = [(each.macro, [*each.words]) for each in others]
    found = []
    for each in mine:
        if (each.macro, [*each.words]) in known:
            known.remove((each.macro, [*each.words]))
        elif each.words:
            found.append(each)
    return found
