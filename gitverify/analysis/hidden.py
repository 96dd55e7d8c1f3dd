"""Differences between two versions of a function that running their graphs would not show."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from gitverify.ir.ctype import CType, Scalar, leaves
from gitverify.ir.graph import Call, Function, Load, Store


def hidden_difference(old: Function, new: Function) -> str | None:
    """One that no proof can make up for."""
    if name := renumbered_name(_exchanged(old), _exchanged(new)):
        return f"it exchanges an enum through memory or a call, and {name} has another number"
    return None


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
