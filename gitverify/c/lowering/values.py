"""What expressions evaluate to."""

from __future__ import annotations

from typing import Literal, NamedTuple

from gitverify.c.lowering.types import VOID, Type
from gitverify.ir.terms import NULL, Term


class Value(NamedTuple):
    term: Term
    """For a struct, the address at which it lies, unless it is in `parts`."""
    type: Type
    parts: tuple[Term, ...] | None = None
    """The leaves of a struct that a call returned."""


NOTHING = Value(NULL, VOID)


class Place(NamedTuple):
    """An lvalue."""

    term: Term
    """An address, or a register."""
    type: Type
    storage: Literal["register", "memory", "static"] = "memory"
    """`static` is a whole variable of static duration."""
    bits: tuple[int, int] | None = None
    within: tuple[int, int] | None = None
    is_bounded: bool = False
    """Whether an array here really ends where its type says."""
    bounds: tuple[Term, ...] = ()
    """What the indexes on the way here must satisfy, if the place is accessed."""
