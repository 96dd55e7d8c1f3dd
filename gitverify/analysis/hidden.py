"""Differences between two versions of a function that running their graphs would not show."""

from __future__ import annotations

from collections.abc import Sequence

from gitverify.analysis.numbering import ignores_numbers
from gitverify.ir.enums import exchanged_enums, moved_enumerators
from gitverify.ir.graph import Function, Load, Store
from gitverify.ir.integers import split
from gitverify.ir.sorts import Sort, unsigned


def hidden_difference(old: Function, new: Function, entries: Sequence[Function] = ()) -> str | None:
    """One that no proof can make up for. For flat graphs, `entries` are their functions."""
    by_number = moved_enumerators(*map(exchanged_enums, (old, new)))
    by_number |= moved_enumerators(*map(exchanged_enums, entries)) if entries else {}
    if by_number and not all(ignores_numbers(each, by_number) for each in (old, new)):
        return f"it computes with a stored or passed enum, and {min(by_number)} was renumbered"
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
