"""Compares the two versions of one unit: which names no longer mean what they did."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from gitverify.c.declaration import Declaration, mentions, name_index
from gitverify.c.tokens import (
    CONST_WORDS,
    INLINE_WORDS,
    closing,
    is_name,
    split_at,
    without_attributes,
    words_of,
)
from gitverify.impact.edits import Symbol
from gitverify.program.unit import Unit

_LINKAGE_WORDS = INLINE_WORDS | {"static", "extern", "register", "__extension__"}
_FEW = 24  # Up to this many names, searching the text beats tokenising it.


class UnitPair:
    def __init__(self, old: Unit | None, new: Unit | None) -> None:
        self.old = old
        self.new = new
        self.edited: set[str] = set()
        """Names whose own meaning may have changed."""
        self._visible: set[str] = set()  # Those of them that change their users' meaning too.
        if not (old and new):
            self.edited.update(*(unit.names for unit in (old, new) if unit))
        elif old.contents is not new.contents:
            unshared = set(old.contents).symmetric_difference(new.contents)
            names = frozenset[str]().union(*(each.names for each in unshared))
            differing = [name for name in names if _differs(old, new, name)]
            self.edited.update(n for n in differing if _body(old, n) != _body(new, n))
            self.spread([n for n in differing if _interface(old, n) != _interface(new, n)])

    def spread(self, names: Collection[str]) -> None:
        """Marks names as changed, along with every declaration that depends on one."""
        fresh = set(names) - self._visible
        while fresh and self.new:
            self._visible |= fresh
            self.edited |= fresh
            reached: set[str] = set()
            for declaration in self.new.contents:
                if len(fresh) <= _FEW and not _may_mention(declaration, fresh):
                    continue
                if not fresh.isdisjoint(declaration.uses):
                    self.edited |= declaration.names
                    if not fresh.isdisjoint(_seen_by_users(declaration)):
                        reached |= declaration.names
            fresh = reached - self._visible

    def keeps_the_meaning_of(self, names: Collection[str], renamed: Mapping[str, str]) -> bool:
        """Whether the new version's names are declared as they, or their old names, were."""
        assert self.old and self.new
        for name in self._visible.intersection(names):
            if name not in renamed:
                return False
            before, after = _interface(self.old, renamed[name]), _interface(self.new, name)
            spelt = {tuple([name if w == renamed[name] else w for w in each]) for each in before}
            if spelt != after or any(self._visible & mentions(each) - {name} for each in after):
                return False
        return True

    def symbols(self, name: str) -> tuple[Symbol | None, Symbol | None]:
        return symbol_in(self.old, name), symbol_in(self.new, name)

    def edited_symbols(self) -> Iterator[tuple[Symbol | None, Symbol | None]]:
        for name in sorted(self.edited):
            old, new = self.symbols(name)
            if old and new and old.declaration.has_body != new.declaration.has_body:
                yield from ((old, None), (None, new))
            elif old or new:
                yield old, new


def symbol_in(unit: Unit | None, name: str) -> Symbol | None:
    declaration = unit.definition(name) if unit else None
    return (
        Symbol(unit, name, declaration)
        if unit and declaration and not declaration.is_system
        else None
    )


def _differs(old: Unit, new: Unit, name: str) -> bool:
    before, after = old.declarations(name), new.declarations(name)
    return [d.written for d in before] != [d.written for d in after]


def _may_mention(declaration: Declaration, names: Collection[str]) -> bool:
    return any(name.rpartition(" ")[2] in declaration.text for name in names)


def _body(unit: Unit, name: str) -> tuple[bool, list[tuple[str, ...]]]:
    bodies = [each.meaning for each in unit.declarations(name) if each.has_body]
    return unit.is_internal(name), bodies


def _seen_by_users(declaration: Declaration) -> Collection[str]:
    """What it mentions, but for a function's body and the names of its parameters."""
    if len(declaration.names) == 1 and any(each.is_function for each in declaration.declarators):
        return mentions(_signature(declaration, *declaration.names))
    return declaration.uses


def _interface(unit: Unit, name: str) -> set[tuple[str, ...]]:
    """The declarations of a name, as far as they matter to the code that uses it."""
    declarations = unit.declarations(name)
    if not unit.is_function(name):
        return {each.meaning for each in declarations}
    # Callers go by the prototype of a K&R definition, if it has one.
    prototypes = [each for each in declarations if ";" not in each.head or not each.has_body]
    return {_signature(each, name) for each in prototypes or declarations}


def _signature(declaration: Declaration, name: str) -> tuple[str, ...]:
    words = [word for word in words_of(declaration.head) if word not in _LINKAGE_WORDS]
    if words[-1] == ";":
        words.pop()
    opening = words.index(name) + 1
    while opening < len(words) and words[opening] == ")":
        opening += 1
    if words[opening : opening + 1] != ["("] or ";" in words:
        return tuple(words)
    end = closing(words, opening)
    parameters = [word for each in split_at(words[opening + 1 : end], ",") for word in _type(each)]
    return (*words[:opening], "(", *parameters, *words[end:])


def _type(parameter: Sequence[str]) -> list[str]:
    """A parameter's declaration without its name, and with a comma."""
    words = list(parameter)
    if "*" not in words and "[" not in words:
        words = [word for word in words if word not in CONST_WORDS]
    index = name_index(words) if words == without_attributes(words) else None
    # With only qualifiers before it, the identifier is the type of an unnamed parameter.
    if index and is_name(words[index]) and set(words[:index]) - {*CONST_WORDS, "volatile"}:
        del words[index]
    return [*words, ","]
