"""Cuts the user's own preprocessed source down to what a native replay needs.

Every file-scope name gets a prefix, so two versions can share a file with the system's headers,
and a call can reach no real function but those listed as native.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from gitverify.c.declaration import Declaration
from gitverify.c.rewriting import Rewriting
from gitverify.c.tokens import ASM_WORDS, INLINE_WORDS, KEYWORDS, closing, is_name
from gitverify.errors import Unsupported
from gitverify.program.codebase import Codebase
from gitverify.program.unit import Unit

_DROPPED_ATTRIBUTES = frozenset(
    {"constructor", "destructor", "section", "alias", "ifunc", "visibility", "weak", "weakref"}
    | {"always_inline", "gnu_inline", "artificial", "symver", "error", "warning", "const", "pure"}
    | {"copy"}
)
_OPEN = ["[", "["]
_BUILT_IN = ("__builtin_", "__sync_", "__atomic_", "__c11_atomic_", "_Float", "__float128")
_BEFORE_AN_EXPRESSION = ("return", "else", "do", "case", "sizeof", "__extension__")


class Excerpt(NamedTuple):
    text: str
    """Decoded as Latin-1, like all preprocessed text."""
    names: Mapping[str, str]
    """The identifier of each function, variable and static local that the text defines, by key."""
    undefined: Mapping[str, str]
    """Those that it only declares, for the harness to define."""


def excerpt(
    codebase: Codebase,
    functions: Collection[str],
    variables: Collection[str],
    prefix: str,
    native: Collection[str],
    respell: Callable[[Unit, Rewriting], None] = lambda unit, rewriting: None,
) -> Excerpt:
    """Functions and variables are given by key. A variable that they use comes along unasked."""
    return _Cutter(codebase, prefix, native, respell).cut(functions, variables)


class _Symbol(NamedTuple):
    identifier: str
    unit: Unit
    """The one unit that spells it so. The others reach it through an asm label."""
    name: str


class _Cutter:
    def __init__(
        self,
        codebase: Codebase,
        prefix: str,
        native: Collection[str],
        respell: Callable[[Unit, Rewriting], None],
    ) -> None:
        self.respell = respell
        self.codebase = codebase
        self.prefix = prefix
        self.native = native
        self.prefixes: dict[Unit, str] = {}
        self.bodies: set[tuple[Unit, Declaration]] = set()
        self.chosen: dict[Unit, dict[Declaration, Rewriting]] = {}
        self.symbols: dict[str, _Symbol] = {}
        self.links: dict[tuple[Unit, str], _Symbol] = {}
        self.names: dict[str, str] = {}
        self.undefined: dict[str, str] = {}
        self.seen: set[tuple[Unit, str]] = set()
        self.pending: list[tuple[Unit, str]] = []

    def cut(self, functions: Collection[str], variables: Collection[str]) -> Excerpt:
        for key in [*functions, *variables]:
            if found := self.codebase.locate(key):
                unit, definition = found
                name = _defined_name(definition, key.rpartition(":")[2])
                self.names[key] = self._define(unit, definition, name).identifier
            elif key in functions:
                raise Unsupported(f"{key} has no body to run")
        while self.pending:
            self._need(*self.pending.pop())
        text = "\n".join(piece for unit in self.chosen for piece in self._write(unit))
        return Excerpt(text + "\n", self.names, self.undefined)

    def _spell(self, unit: Unit, name: str) -> str:
        number = f"{len(self.prefixes) + 1}_" if self.prefixes else ""
        return self.prefixes.setdefault(unit, self.prefix + number) + name

    def _symbol(self, key: str, unit: Unit, name: str) -> _Symbol:
        own = self._spell(unit, name)
        identifier = self.prefix + name if key == name and self._is_free(name) else own
        return self.symbols.setdefault(key, _Symbol(identifier, unit, name))

    def _is_free(self, name: str) -> bool:
        """Whether the first unit, which has the plain prefix, has no use of its own for a name."""
        return not next(iter(self.prefixes)).declarations(name)

    def _define(self, unit: Unit, definition: Declaration, name: str) -> _Symbol:
        symbol = self._symbol(unit.key(name), unit, name)
        self.names[unit.key(name)] = symbol.identifier
        self.links[unit, name] = symbol
        if definition.has_body:
            self.bodies.add((unit, definition))
        self.pending.append((unit, name))
        return symbol

    def _need(self, unit: Unit, name: str) -> None:
        if (unit, name) in self.seen:
            return
        self.seen.add((unit, name))
        declarations = unit.declarations(name)
        if (unit.is_symbol(name) or not declarations) and " " not in name:
            if self._is_native(unit, name):
                return
            self._link(unit, name)
        has_prototype = any(not each.has_body for each in declarations)
        for each in declarations:
            if not each.has_body or not has_prototype or (unit, each) in self.bodies:
                self._choose(unit, each)

    def _is_native(self, unit: Unit, name: str) -> bool:
        replaced = (unit, name) in self.links or unit.is_internal(name) or name in self.names
        return name.startswith(_BUILT_IN) or (name in self.native and not replaced)

    def _link(self, unit: Unit, name: str) -> None:
        if (unit, name) in self.links:
            return
        # A function that no run has called gets a stub, wherever it is defined.
        is_idle = unit.is_function(name) and not (unit.definition(name) or unit.alias(name))
        is_idle = is_idle and not (self.codebase.has_bound(name) or self._is_alias(name))
        found = None if is_idle else self.codebase.definition(name, unit)
        key = unit.key(name)
        if found:
            home, definition = found
            target = _defined_name(definition, name)
            key = home.key(target)
            comes_along = not definition.has_body or definition.is_system
            if comes_along and key not in self.symbols:
                self._define(home, definition, target)
        if key not in self.symbols:
            self.undefined[key] = self._symbol(key, unit, name).identifier
        self.links[unit, name] = self.symbols[key]

    def _is_alias(self, name: str) -> bool:
        return any(unit.alias(name) for unit in self.prefixes)

    def _choose(self, unit: Unit, declaration: Declaration) -> None:
        chosen = self.chosen.setdefault(unit, {})
        if declaration in chosen:
            return
        chosen[declaration] = rewriting = Rewriting(declaration)
        if declaration.has_body and (unit, declaration) not in self.bodies:
            _reduce_to_prototype(rewriting)
        rewriting.drop_attributes(_DROPPED_ATTRIBUTES)
        rewriting.drop_asm_labels(0, rewriting.body)
        words, kept = rewriting.words, rewriting.output
        _refuse_escapes(rewriting, declaration)
        used = [words[index] for index in rewriting.identifiers if kept[index]]
        tags = [f"{word} {words[index]}" for index, word in rewriting.tags.items() if kept[index]]
        self.pending += [(unit, name) for name in [*used, *tags] if unit.declarations(name)]
        self.pending += [(unit, name) for name in _linked_in_body(rewriting, unit)]

    def _write(self, unit: Unit) -> Iterator[str]:
        known_tags: set[str] = set()
        implicit: set[str] = set()
        for declaration in filter(self.chosen[unit].__contains__, unit.contents):
            rewriting = self.chosen[unit][declaration]
            self._rename(unit, rewriting)
            if not declaration.is_typedef:
                self._relink(unit, declaration, rewriting)
            for index, keyword in rewriting.tags.items():
                tag = f"{keyword} {rewriting.output[index]}"
                if rewriting.output[index] and index < rewriting.body and tag not in known_tags:
                    known_tags.add(tag)
                    # First met among parameters, it would be local to them.
                    if keyword != "enum" and "(" in rewriting.words[:index]:
                        yield f"{tag};"
            for name, declared in _linked_in_body(rewriting, unit).items():
                if not declared and name not in implicit and (unit, name) in self.links:
                    implicit.add(name)
                    yield f"int {self._identifier(unit, name)}(){self._label(unit, name)};"
            has_body = (unit, declaration) in self.bodies
            pieces = list(self._hoist_statics(unit, declaration, rewriting)) if has_body else []
            self.respell(unit, rewriting)
            pieces.append(rewriting.text())
            if declaration.pack:
                pieces = [f"#pragma pack(push, {declaration.pack})", *pieces, "#pragma pack(pop)"]
            yield "\n".join(["", *pieces, ""] if has_body else pieces)

    def _identifier(self, unit: Unit, name: str) -> str:
        symbol = self.links.get((unit, name))
        return (
            symbol.identifier if symbol and symbol[1:] == (unit, name) else self._spell(unit, name)
        )

    def _label(self, unit: Unit, name: str) -> str:
        symbol = self.links.get((unit, name))
        if symbol is None or symbol[1:] == (unit, name):
            return ""
        underscore = self.codebase.toolchain.macros.get("__USER_LABEL_PREFIX__", "")
        return f' __asm__("{underscore}{symbol.identifier}")'

    def _rename(self, unit: Unit, rewriting: Rewriting) -> None:
        for index in filter(rewriting.output.__getitem__, rewriting.identifiers):
            name = rewriting.words[index]
            is_type_or_constant = unit.declarations(name) and not unit.is_symbol(name)
            if is_type_or_constant or (unit, name) in self.links:
                rewriting.output[index] = self._identifier(unit, name)
        for index in filter(rewriting.output.__getitem__, rewriting.tags):
            rewriting.output[index] = self._spell(unit, rewriting.words[index])

    def _relink(self, unit: Unit, declaration: Declaration, rewriting: Rewriting) -> None:
        """Makes functions external, and ties the names of other units to their definitions."""
        words, output = rewriting.words, rewriting.output
        labels = [self._label(unit, each.name) for each in declaration.declarators]
        if not labels:
            return
        end = min(rewriting.body, rewriting.statement_end(0))
        places = list(rewriting.declarators(0, end))
        if all(labels) or any(each.is_function for each in declaration.declarators):
            for index in range(places[0][0]):
                if words[index] in INLINE_WORDS or words[index] == "static":
                    output[index] = ""
        if all(labels) and not declaration.is_extern:
            first = next(i for i, word in enumerate(output) if word and word != "__extension__")
            output[first] = f"extern {output[first]}"
        for name, last in places[: len(labels)]:
            last = max(index for index in range(last + 1) if output[index])
            output[last] += self._label(unit, words[name])
        if declaration.has_body and (unit, declaration) not in self.bodies:
            output[max(index for index, word in enumerate(output) if word)] += ";"
        for start in _statements(rewriting, "extern"):
            stop = rewriting.statement_end(start)
            rewriting.drop_asm_labels(start, stop)
            for name, last in rewriting.declarators(start, stop):
                output[last] += self._label(unit, words[name])

    def _hoist_statics(
        self, unit: Unit, function: Declaration, rewriting: Rewriting
    ) -> Iterator[str]:
        """Moves static locals to file scope, but for those that need a local type or a label."""
        owner = function.declarators[0].name
        words, output = rewriting.words, rewriting.output
        counts: Counter[str] = Counter()
        for start in _statements(rewriting, "static"):
            end = rewriting.statement_end(start)
            declared = {words[index]: index for index, _ in rewriting.declarators(start, end)}
            counts.update(declared.keys())
            used = [
                i for i in rewriting.identifiers if start <= i < end and words[i] not in declared
            ]
            local = [
                i for i in used if output[i] == words[i] and not self._is_native(unit, words[i])
            ]
            local += [i for i in rewriting.tags if start <= i < end and _is_local_tag(rewriting, i)]
            if local or (owner in words[start:end] and len(unit.declarations(owner)) == 1):
                continue
            scope_end = rewriting.block_end(start)
            for name, first in declared.items():
                suffix = f"#{counts[name]}" if counts[name] > 1 else ""
                identifier = f"{self._identifier(unit, owner)}__{name}{suffix.replace('#', '_')}"
                self.names[f"{unit.key(owner)}.{name}{suffix}"] = identifier
                for index in rewriting.identifiers:
                    if first <= index < scope_end and words[index] == name:
                        output[index] = identifier
            yield rewriting.text(start, end + 1)
            rewriting.delete(start, end + 1)


def _refuse_escapes(rewriting: Rewriting, declaration: Declaration) -> None:
    """Even where no run reaches it, assembly can read files and add start-up code."""
    words = [word for word in rewriting.output if word]
    standard = (
        words[i : closing(words, i)] for i in range(len(words)) if words[i : i + 2] == _OPEN
    )
    named = {word.strip("_") for attribute in standard for word in attribute}
    if not (ASM_WORDS.isdisjoint(words) and named.isdisjoint(_DROPPED_ATTRIBUTES)):
        reason = "assembly and linker attributes are not run natively"
        raise Unsupported(reason, declaration.file, declaration.line)


def _defined_name(definition: Declaration, name: str) -> str:
    """The name itself, unless it is an alias of this definition."""
    return name if definition.declarator(name) else definition.declarators[0].name


def _reduce_to_prototype(rewriting: Rewriting) -> None:
    words = rewriting.words
    rewriting.delete(rewriting.body, len(words))
    if ";" in words[: rewriting.body]:  # K&R
        name, _ = next(rewriting.declarators(0, words.index(";")))
        opening = words.index("(", name)
        rewriting.delete(opening + 1, rewriting.body)
        rewriting.output[closing(words, opening)] = ")"


def _statements(rewriting: Rewriting, storage: str) -> Iterator[int]:
    """Where each declaration in a function's body that has this storage class starts."""
    words = rewriting.words
    for index in range(rewriting.body, len(words)):
        if words[index] == storage and rewriting.output[index]:
            start = next(i for i in range(index, -1, -1) if words[i - 1] in (";", "{", "}", ":"))
            if "[" not in words[start:index]:  # Not an array parameter's `[static 4]`.
                yield start


def _is_local_tag(rewriting: Rewriting, index: int) -> bool:
    words = rewriting.words
    earlier = (i for i in rewriting.tags if rewriting.body < i < index and words[i] == words[index])
    return any(words[i + 1] == "{" and rewriting.output[i] for i in earlier)


def _linked_in_body(rewriting: Rewriting, unit: Unit) -> dict[str, bool]:
    """External names unknown at file scope, each with whether the body itself declares it."""
    words = rewriting.words
    found: dict[str, bool] = {}
    locals_ = set()
    for index in filter(rewriting.output.__getitem__, rewriting.identifiers):
        name, before = words[index], words[index - 1]
        if words[index + 1 : index + 2] != ["("]:
            locals_.add(name)
        elif index > rewriting.body and name not in found:
            before = (
                next(word for word in reversed(words[:index]) if word != "*")
                if before == "*"
                else before
            )
            is_type = unit.is_typedef(before) if is_name(before) else before in KEYWORDS
            found[name] = is_type and before not in _BEFORE_AN_EXPRESSION
        elif index < rewriting.body:
            locals_.add(name)
    found = {name: declared for name, declared in found.items() if name not in locals_}
    for start in _statements(rewriting, "extern"):
        for index, _ in rewriting.declarators(start, rewriting.statement_end(start)):
            found[words[index]] = True
    return {name: declared for name, declared in found.items() if not unit.declarations(name)}
