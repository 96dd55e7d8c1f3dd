"""Enumerators correspond by name, so a value of an enum that was renumbered has two numbers."""

from __future__ import annotations

from gitverify.ir.ctype import CType, Scalar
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
