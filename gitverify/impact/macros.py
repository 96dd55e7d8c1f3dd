"""The macros that some units can see, and the code that they keep from being compiled or run."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from gitverify.build.directives import Branch, SourceFile
from gitverify.c.tokens import WORD, closing, is_name, split_at
from gitverify.effort import METER
from gitverify.impact.inactive import HiddenEdit, Version, hidden_lines, skipped_around
from gitverify.program.codebase import Codebase
from gitverify.program.outline import Item
from gitverify.program.unit import Unit

_DEFINE = re.compile(r"\n[ \t\0]*#[ \t\0]*define[ \t\0]+(\w+)(?:\(([^)\n]*)\))?(.*)")
_NEVER_RUN = re.compile(r"\bif \( (?:0|false) \)|\b0 (?:&&|\?)|\b1 (?:\|\||\?)|\bwhile \( 0 \) \w")
_NOTHING = frozenset({"do", "while", "void", "0", "(", ")", "{", "}", ";"})
_ADORNS = re.compile(r"[\s\0]*(?:__|_[A-Z]|\[\[|(?:inline|static|extern|const|restrict)\b)")
_COST_OF_A_BYTE = 1e-8


class Macro:
    def __init__(self, path: str, file: SourceFile, match: re.Match[str]) -> None:
        self.path, self.file, self.match = path, file, match
        self.name = match[1]

    @cached_property
    def line(self) -> int:
        return sum(self.file.code.count(end, 0, self.match.start(1)) for end in "\n\0")

    @cached_property
    def body(self) -> list[str]:
        return WORD.findall(self.match[3].replace("\0", " "))

    @property
    def parameters(self) -> list[str] | None:
        if self.match[2] is None:
            return None
        listed = (each.strip(" \t\0") for each in self.match[2].split(","))
        return [each.rstrip(". ") or "__VA_ARGS__" for each in listed if each]

    def uses_of(self, position: int) -> list[int]:
        """Where its body has an argument. The last parameter may take several."""
        wanted, body = (self.parameters or [])[: position + 1][-1:], self.body
        return [
            index
            for index, word in enumerate(body)
            if word in wanted and body[max(index - 2, 0) : index] != ["sizeof", "("]
        ]

    def runs(self, position: int) -> bool:
        if self.parameters is None:
            return bool(self.body)
        return bool(self.uses_of(position)) and not _NEVER_RUN.search(" ".join(self.body))

    @property
    def is_default(self) -> bool:
        """Whether it stands under `#ifndef` of its own name, for a build to override."""
        line, test = self.line, rf"#if(?:ndef | ! ?defined[ (]*){self.name}\b"
        around = (each for each in self.file.branches if each.start < line < each.end)
        return any(re.match(test, each.directive) for each in around)

    @cached_property
    def rival_includes(self) -> list[int]:
        """The #include lines in the arms next to those that it stands in."""
        arms, lines = self.file.branches, self.file.lines
        around = [each for each in arms if each.start < self.line < each.end]
        beside = (a for a in arms if any(a.end == b.start or a.start == b.end for b in around))
        numbers = (number for arm in beside for number in range(arm.start + 1, arm.end))
        return [number for number in numbers if re.match(r"\s*#\s*include", lines[number - 1])]


class Dormant(NamedTuple):
    """Code that a macro discards or makes dead, and what would bring it to life."""

    words: Sequence[str]
    macro: str
    rivals: Sequence[HiddenEdit]
    """The macro's definitions for other configurations."""
    switch: str | None = None
    is_constant: bool = False


class Macros:
    def __init__(self, codebase: Codebase, units: Sequence[Unit]) -> None:
        self._codebase = codebase
        self._readers = {path: unit.path for unit in reversed(units) for path in unit.files}
        self._files = {path: codebase.source(path) for path in sorted(self._readers)}
        self._taken = frozenset[str]().union(*(unit.taken for unit in units))
        self._definitions = cache(self._definitions_of)
        self._in_bodies: dict[Macro, list[Dormant]] = {}
        self._skipped = cache(lambda path: hidden_lines(self._version(path)))

    @cached_property
    def _table(self) -> dict[str, list[Macro]]:
        table: dict[str, list[Macro]] = {}
        for macro in (macro for each in self._files.items() for macro in _defined_in(*each)):
            table.setdefault(macro.name, []).append(macro)
        return table

    def leading_to(self, names: Collection[str]) -> set[str]:
        """The names, and the macros whose expansions may have one of them."""
        reached = list(names)
        for name in reached:
            for path, file in self._files_with([name]):
                users = (each for each in _defined_in(path, file) if name in each.match[3])
                reached += {each.name for each in users if name in each.body}.difference(reached)
        return set(reached)

    def skipped_mentions(self, names: Collection[str]) -> Iterator[tuple[Version, int]]:
        """The lines of other configurations that use a name. A macro's own users stand for it."""
        for path, file in self._files_with(names):
            version = self._version(path)
            for line, branch in sorted(self._skipped(path).items()):
                text = file.lines[line - 1]
                words = set(re.findall(r"\b[A-Za-z_]\w*", text))
                if not words.isdisjoint(names) and _is_a_use(file, line, branch, words - {*names}):
                    yield version, line

    def dormant_in(self, item: Item) -> list[Dormant]:
        return list(self._dormant(code_of(item), ()))

    def variable_in(self, item: Item) -> list[Dormant]:
        """Its uses of macros that are a number or nothing here, and something else elsewhere."""
        return [
            each for word in code_of(item) if word in self._table for each in self._varying(word)
        ]

    def _varying(self, name: str, within: Collection[str] = ()) -> list[Dormant]:
        live, rivals = self._definitions(name)
        if len({tuple(each.body) for each in live}) != 1 or name in within or live[0].parameters:
            return []
        body = live[0].body
        if len(named := [word for word in body if word in self._table]) == 1 and not rivals:
            return self._varying(named[0], (*within, name))
        if not (self._is_number(name) or _NOTHING.issuperset(body)):
            return []
        # An attribute is a trait of a declaration, and no code.
        others = [each for each in rivals if each.body != body and not _ADORNS.match(each.match[3])]
        found = Dormant([name], name, self._hidden(others), is_constant=self._is_number(name))
        return [found] if found.rivals else []

    def bodies(self, name: str) -> list[list[str]]:
        return [each.body for each in self._definitions(name)[0]]

    def defined_in(self, paths: Collection[str]) -> set[str]:
        files = (each for each in self._files.items() if each[0] in paths)
        return {macro.name for each in files for macro in _defined_in(*each)}

    def dormant_mentions(self, names: Collection[str]) -> Iterator[tuple[str, Item, Dormant]]:
        """The uses of a name that a macro leaves out, each with its file and item."""
        paths = [path for path, _ in self._files_with(names)]
        found = (
            each for name in sorted(names) for each in self._codebase.index.mentions(name, paths)
        )
        for path, item in dict.fromkeys(found):
            dormant = (
                each for each in self.dormant_in(item) if not set(each.words).isdisjoint(names)
            )
            yield from ((path, item, each) for each in dormant)

    def _dormant(self, words: Sequence[str], parameters: Collection[str]) -> Iterator[Dormant]:
        for index, word in enumerate(words[:-1]):
            if words[index + 1] != "(" or not (word == "if" or word in self._table):
                continue
            end = closing(words, index + 1)
            inside = words[index + 2 : end]
            if word == "if":
                for name in self._constants_in(inside, parameters):
                    yield from self._switched_off(name, inside, _governed(words, end))
            else:
                for position, argument in enumerate(split_at(inside, ",")):
                    found = self._discarding(word, position, ())
                    yield from (each._replace(words=argument) for each in found)

    def _discarding(self, name: str, position: int, aliases: Collection[str]) -> Iterator[Dormant]:
        live, rivals = self._definitions(name)
        running = [each for each in live if each.runs(position)]
        if live and not running:
            hidden = self._hidden([each for each in rivals if each.runs(position)])
            # The arm that does not define it may include a header that does.
            inclusions = [(each.path, line) for each in live for line in each.rival_includes]
            if inclusions and not hidden:
                hidden = self._skipped_among(inclusions)
            if hidden or (not inclusions and any(each.is_default for each in live)):
                yield Dormant((), name, hidden)
        for macro in running[-1:]:
            body = macro.body
            if macro.parameters is not None:
                argument = body[macro.uses_of(position)[0]]
                inner = [each for each in self._in_the_body_of(macro) if argument in each.words]
                # An argument that is also evaluated for real is in its function's verdict.
                if sum(each.words.count(argument) for each in inner) >= body.count(argument):
                    yield from {each.macro: each for each in inner}.values()
            elif len(body) == 1 and body[0] not in aliases:
                yield from self._discarding(body[0], position, (*aliases, name))

    def _in_the_body_of(self, macro: Macro) -> list[Dormant]:
        if macro not in self._in_bodies:
            self._in_bodies[macro] = []  # It may name itself.
            self._in_bodies[macro] = list(self._dormant(macro.body, macro.parameters or ()))
        return self._in_bodies[macro]

    def _constants_in(self, condition: Sequence[str], parameters: Collection[str]) -> list[str]:
        """The macros in those operands of a condition that a compiler would fold."""
        operands = (each for part in split_at(condition, "||") for each in split_at(part, "&&"))
        names = ([w for w in each if is_name(w) and w not in parameters] for each in operands)
        folded = (each for each in names if all(map(self._is_number, each)))
        return [name for each in folded for name in each]

    def _is_number(self, name: str) -> bool:
        live = self._definitions(name)[0]
        return (
            bool(live)
            and re.fullmatch(r"\(?(\d\w*|true|false)\)?", "".join(live[-1].body)) is not None
        )

    def _switched_off(
        self, name: str, condition: Sequence[str], governed: Sequence[str]
    ) -> Iterator[Dormant]:
        live, rivals = self._definitions(name)
        if len({tuple(each.body) for each in live}) > 1:
            return
        if hidden := self._hidden([each for each in rivals if each.body != live[0].body]):
            yield Dormant(governed, name, hidden)
        elif live[0].is_default:
            is_off = "".join(live[0].body).strip("()") in ("0", "false")
            is_flag = {"<", ">", "<=", ">=", "==", "!=", "&"}.isdisjoint(condition)
            yield Dormant(governed, name, (), f"-D{name}={int(is_off)}" if is_flag else None)

    def _definitions_of(self, name: str) -> tuple[list[Macro], list[Macro]]:
        """Those that are compiled, and the others."""
        known = self._table.get(name, [])
        live = [each for each in known if not skipped_around(each.file, each.line, self._taken)]
        return live, [each for each in known if each not in live]

    def _hidden(self, macros: Sequence[Macro]) -> list[HiddenEdit]:
        return self._skipped_among([(macro.path, macro.line) for macro in macros])

    def _skipped_among(self, places: Sequence[tuple[str, int]]) -> list[HiddenEdit]:
        found = ((path, line, self._skipped(path).get(line)) for path, line in places)
        return [HiddenEdit(self._version(path), line, arm) for path, line, arm in found if arm]

    def _version(self, path: str) -> Version:
        return Version(self._codebase, path, self._files[path], self._readers[path], self._taken)

    def _files_with(self, names: Collection[str]) -> list[tuple[str, SourceFile]]:
        files = self._files.items()
        METER.reading += _COST_OF_A_BYTE * len(names) * sum(len(f.code) for _, f in files) / 10
        return [(path, file) for path, file in files if any(name in file.code for name in names)]


def code_of(item: Item) -> Sequence[str]:
    """Its tokens. Those of a macro start after its name."""
    return WORD.findall(item.text)[3:] if item.kind == "macro" else item.tokens


@lru_cache(maxsize=4096)
def _defined_in(path: str, file: SourceFile) -> list[Macro]:
    METER.reading += _COST_OF_A_BYTE * len(file.code)
    return [Macro(path, file, match) for match in _DEFINE.finditer(file.code)]


def _is_a_use(file: SourceFile, line: int, branch: Branch, others: Collection[str]) -> bool:
    text = file.lines[line - 1].lstrip()
    if re.match(r"#\s*(?:el)?if", text):
        # With no other macro in it, a condition that is false here is false everywhere.
        return line != branch.start or bool(
            {*others} - {"if", "elif", "ifdef", "ifndef", "defined"}
        )
    return not re.match(r"#\s*(?:undef|error|warning)|#\s*define\s+\w+\s+[\d\"]", text)


def _governed(words: Sequence[str], end: int) -> Sequence[str]:
    """What may or may not run, given the `if` whose condition ends here."""
    rest = words[end + 1 :]
    is_block = tuple(rest[:1]) == ("{",)
    length = closing(rest, 0) + 1 if is_block else len(split_at(rest, ";")[0]) + 1
    leaves = not {"return", "goto", "break", "continue"}.isdisjoint(rest[:length])
    return rest if leaves or tuple(rest[length : length + 1]) == ("else",) else rest[:length]
