"""The sorts of terms. Each exists once, so `is` compares them."""

from __future__ import annotations

from functools import cache
from math import inf
from typing import Literal

Kind = Literal["bool", "int", "float", "pointer", "memory", "world"]


class Sort:
    __slots__ = ("bits", "high", "kind", "low", "name", "signed")

    def __init__(self, name: str, kind: Kind, bits: int = 0, signed: bool = False) -> None:
        self.name = name
        self.kind = kind
        self.bits = bits
        self.signed = signed
        self.low: float = -inf
        self.high: float = inf
        if bits and kind != "float":
            self.low = -(1 << bits - 1) if signed else 0
            self.high = self.low + (1 << bits) - 1

    def __repr__(self) -> str:
        return self.name

    @property
    def size(self) -> int:
        """The bytes that a value takes in memory."""
        return (self.bits + 7) // 8

    def wrap(self, value: int) -> int:
        """The value of this sort that is congruent to `value`."""
        if not self.bits:
            return value
        low = int(self.low)
        return (value - low & (1 << self.bits) - 1) + low


@cache
def integer(bits: int, signed: bool, /) -> Sort:
    return Sort(f"{'i' if signed else 'u'}{bits}", "int", bits, signed)


def unsigned(sort: Sort) -> Sort:
    return integer(sort.bits, False)


BOOL = Sort("bool", "bool")
U8, I8 = integer(8, False), integer(8, True)
U32, I32 = integer(32, False), integer(32, True)
U64, I64 = integer(64, False), integer(64, True)
INTEGER = Sort("integer", "int", signed=True)
"""Mathematical integers, for `integers = "unbounded"`. They cannot be stored in memory."""
F32 = Sort("f32", "float", 32)
F64 = Sort("f64", "float", 64)
EXTENDED = Sort("extended", "float", 128)
"""`long double`. Its operations stay uninterpreted, and it has no constants and no execution."""
POINTER = Sort("pointer", "pointer", 64)
MEMORY = Sort("memory", "memory")
WORLD = Sort("world", "world")
"""The history of events. Equal worlds mean equal sequences of calls and volatile accesses."""
