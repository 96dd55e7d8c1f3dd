"""Finds a changed trait among the declarations that a function rests on. See `attributes`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Protocol

from gitverify.analysis.effects import Effect, Effects
from gitverify.analysis.reachability import closure
from gitverify.analysis.restriction import needs_no_restrict
from gitverify.c import attributes
from gitverify.c.attributes import OF_THE_DEFINITION, PROMISES, Trait
from gitverify.c.declaration import Declaration
from gitverify.c.tokens import CONST_WORDS, words_of
from gitverify.errors import Unsupported
from gitverify.ir.program import Program

_COPIED = Trait("a copy in each file that includes it")
_MOST_EFFECT = {"const": Effect.PURE, "pure": Effect.READS}


class Unit(Protocol):
    path: str

    def __hash__(self) -> int: ...

    @property
    def names(self) -> Iterable[str]: ...

    def declarations(self, name: str) -> Sequence[Declaration]: ...

    def is_function(self, name: str) -> bool: ...

    def is_symbol(self, name: str) -> bool: ...

    def is_internal(self, name: str) -> bool: ...

    def key(self, name: str) -> str: ...


class Traits:
    """Of one function. Nothing is computed until two versions are compared."""

    def __init__(self, unit: Unit, name: str, program: Program) -> None:
        self._unit, self._name, self._program = unit, name, program

    def change_to(self, new: object) -> str | None:
        assert isinstance(new, Traits)
        before, after = _traits_of(self._unit, self._name), _traits_of(new._unit, new._name)
        if change := new._change(new._name, before, after):
            return change
        suspects = _suspects(self._unit, new._unit) - {self._name, new._name}
        if not suspects:
            return None
        old_names, new_names = (suspects.intersection(each._reached()) for each in (self, new))
        for name in sorted(old_names | new_names):
            is_in_both = self._unit.declarations(name) and new._unit.declarations(name)
            if is_in_both and (change := new._change(name, self._seen(name), new._seen(name))):
                return change
        # A variable or type that was renamed must take its traits along.
        gone = [n for n in sorted(old_names) if not new._unit.declarations(n)]
        come = [n for n in new_names if not self._unit.declarations(n)]
        kept = {trait for name in come for trait in new._seen(name)}
        for name in (name for name in gone if not self._unit.is_function(name)):
            lost = [each for each in self._seen(name) if each not in kept]
            if change := new._change(name, Counter(lost), Counter()):
                return change
        return None

    def _reached(self) -> list[str]:
        def used(name: str) -> Iterator[str]:
            return (each for own in self._unit.declarations(name) for each in own.uses)

        return closure([self._name], used)

    def _seen(self, name: str) -> Counter[Trait]:
        """Those that bear on its users. An exported function has a verdict of its own."""
        found = _traits_of(self._unit, name)
        if self._unit.is_function(name) and not self._unit.is_internal(name):
            return Counter({t: n for t, n in found.items() if t.name not in OF_THE_DEFINITION})
        return found

    def _change(self, name: str, before: Counter[Trait], after: Counter[Trait]) -> str | None:
        for trait in after - before:
            if not self._is_earned(name, trait):
                return f"{name} gained `{trait}`, whose effect is not modelled"
        for trait in before - after:
            if trait.name not in PROMISES:
                return f"{name} lost `{trait}`, whose effect is not modelled"
        return None

    def _is_earned(self, name: str, promise: Trait) -> bool:
        if promise.name == "aligned":
            return self._unit.is_symbol(name)  # The compiler places a variable, but trusts a type.
        if promise.name not in ("restrict", *_MOST_EFFECT) or not self._unit.is_function(name):
            return False
        key = self._unit.key(name)
        if promise.name in _MOST_EFFECT:
            return Effects([self._program]).of(key) <= _MOST_EFFECT[promise.name]
        try:
            function = self._program.function(key)
        except Unsupported:
            return False
        return function is not None and needs_no_restrict(function)


@lru_cache(maxsize=64)
def _suspects(old: Unit, new: Unit) -> frozenset[str]:
    """The names whose traits differ. Mostly there are none, and then nothing else is looked at."""

    def written(unit: Unit, name: str) -> object:
        return [
            (each.text, each.pragmas, each.file == unit.path) for each in unit.declarations(name)
        ]

    edited = (name for name in {*old.names, *new.names} if written(old, name) != written(new, name))
    return frozenset(name for name in edited if _traits_of(old, name) != _traits_of(new, name))


def _traits_of(unit: Unit, name: str) -> Counter[Trait]:
    """An attribute counts once however many declarations repeat it."""
    found: Counter[Trait] = Counter()
    for declaration in unit.declarations(name):
        found |= Counter(_written_on(declaration))
        if declaration.file != unit.path and _holds_state(declaration, name):
            found[_COPIED] = 1
    return found


def _written_on(declaration: Declaration) -> Iterator[Trait]:
    text = declaration.text
    if not declaration.is_system:
        pragmas = *declaration.pragmas, *attributes.pragmas_in(text)
        yield from (Trait(f"#pragma {each}") for each in pragmas)
    if attributes.may_have_traits(text):
        yield from attributes.assembler_names(words_of(declaration.head))
        # What the system's headers promise of their own functions, they keep.
        yield from () if declaration.is_system else attributes.traits_in(declaration.words)


def _holds_state(declaration: Declaration, name: str) -> bool:
    """Whether it is static, and is or has a variable that can change."""
    declarator = declaration.declarator(name)
    if not declaration.is_static or declaration.is_system or not declarator:
        return False
    if not declaration.has_body:
        return not (declarator.is_function or declarator.is_const)
    body = declaration.words[declaration.words.index("{") :]
    return any(w == "static" and body[n + 1] not in CONST_WORDS for n, w in enumerate(body))
