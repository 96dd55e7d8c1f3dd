"""Enumerators correspond by name, so a value of an enum that was renumbered has two numbers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from gitverify.ir.ctype import CType, Scalar, leaves
from gitverify.ir.graph import Action, Call, Function, Load, Store
from gitverify.ir.integers import eq
from gitverify.ir.terms import Term, const, ite


def renumbering(old: CType, new: CType) -> dict[int, int]:
    """The new number for each old one that has another.

    The numbers that had no name trade places with those that were left, so that each is reached.
    """
    if not (isinstance(old, Scalar) and isinstance(new, Scalar)):
        return {}
    numbers = dict(new.enumerators)
    moves = {was: numbers[name] for name, was in reversed(old.enumerators) if name in numbers}
    taken, left = set(moves.values()) - set(moves), set(moves) - set(moves.values())
    moves |= zip(sorted(taken), sorted(left), strict=False)
    return {was: now for was, now in moves.items() if was != now}


def renumbered(value: Term, old: CType, new: CType) -> Term:
    """What stands in the new version for a value of the old."""
    result = value
    for was, now in renumbering(old, new).items():
        result = ite(eq(value, const(was, value.sort)), const(now, value.sort), result)
    return result


def moved_enumerators(old: Iterable[CType], new: Iterable[CType]) -> dict[str, tuple[int, int]]:
    """Those of these types that have another number, with both numbers."""
    before, after = (
        dict(pair for own in types if isinstance(own, Scalar) for pair in own.enumerators)
        for types in (old, new)
    )
    return {name: (was, after[name]) for name, was in before.items() if after.get(name, was) != was}


def typed_values(action: Action) -> Iterator[tuple[Term, CType]]:
    """The values that an action moves to or from memory or a callee."""
    if isinstance(action, Load | Store):
        yield action.target if isinstance(action, Load) else action.value, action.access.type
    elif isinstance(action, Call):
        given = (leaf.type for each in action.signature.parameters or () for leaf in leaves(each))
        yield from zip(action.arguments, given, strict=False)
        if action.targets:
            taken = (leaf.type for leaf in leaves(action.signature.result))
            yield from zip(action.targets, taken, strict=False)


def exchanged_enums(function: Function) -> list[CType]:
    """Memory and callees carry these by number."""
    types = (ctype for action in function.actions() for _, ctype in typed_values(action))
    found = {id(own.enumerators): own for own in types if isinstance(own, Scalar)}
    return [own for own in found.values() if own.enumerators]


def go_by_name(old: Function, new: Function) -> bool:
    """Whether their parameters and results are renumbered, which a number in memory never is."""
    return not moved_enumerators(exchanged_enums(old), exchanged_enums(new))
