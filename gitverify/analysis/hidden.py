"""Differences between two versions of a function that running their graphs would not show."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from gitverify.ir.ctype import CType, Scalar, leaves
from gitverify.ir.graph import Call, Function, Load, Store
from gitverify.ir.integers import split
from gitverify.ir.sorts import Sort, unsigned


def hidden_difference(old: Function, new: Function) -> str | None:
    """One that no proof can make up for."""
    if name := renumbered_name(_exchanged(old), _exchanged(new)):
        return f"it exchanges an enum through memory or a call, and {name} has another number"
    if old.traits and new.traits and (change := old.traits.change_to(new.traits)):
        return change
    if (new.casts - old.casts) & _accessed(new, True) - _accessed(old, False):
        return "it now accesses memory through a cast, which needs its alignment and type to fit"
    return None


def _accessed(function: Function, with_locals: bool) -> set[Sort]:
    return {
        unsigned(sort) if sort.kind == "int" else sort
        for action in function.actions()
        if isinstance(action, Load | Store)
        and (with_locals or split(action.address)[0] not in function.locals)
        for sort in [action.access.type.sort]
    }


def renumbered_name(old: Iterable[CType], new: Iterable[CType]) -> str | None:
    """An enumerator of these types that has another number."""
    before, after = (
        dict(pair for own in types if isinstance(own, Scalar) for pair in own.enumerators)
        for types in (dict.fromkeys(old), dict.fromkeys(new))
    )
    return next((name for name, was in before.items() if after.get(name, was) != was), None)


def _exchanged(function: Function) -> Iterator[CType]:
    """The types of the values that are taken to be equal when their bits are."""
    for action in function.actions():
        if isinstance(action, Load | Store):
            yield action.access.type
        elif isinstance(action, Call):
            passed = action.signature.result, *(action.signature.parameters or ())
            yield from (leaf.type for ctype in passed for leaf in leaves(ctype))
