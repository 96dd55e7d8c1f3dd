"""Structs and unions, laid out as GCC does for the System V ABIs, when first looked at."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

from gitverify.c.lowering.types import RETYPED, UNPAIRED, Type, innermost
from gitverify.errors import Unsupported
from gitverify.ir.ctype import Field, Record


class Member(NamedTuple):
    name: str
    type: Type
    offset: int
    bits: tuple[int, int] | None = None


class Request(NamedTuple):
    """A member as it is declared."""

    name: str
    type: Type
    width: int | None = None
    packed: bool = False
    aligned: int = 0


class Plan(NamedTuple):
    """A struct or union as it is declared."""

    requests: Iterable[Request]
    aligned: int = 0
    packing: int | None = None
    """The limit on alignment that `#pragma pack` sets."""
    padding_aligns: bool = False
    """Whether unnamed bit-fields count towards the alignment, as they do on ARM."""

    @property
    def is_fixed(self) -> bool:
        """Whether something outside the program dictates the layout, as for a frame or a device."""
        return self.packing is not None or any(
            each.packed
            or ("volatile" in each.type.qualifiers and "_Atomic" not in each.type.qualifiers)
            for each in self.requests
        )


class Placing(NamedTuple):
    members: tuple[Member, ...]
    size: int
    align: int


def _round_up(value: int, step: int) -> int:
    return -(-value // step) * step


def placed(plan: Plan, is_union: bool) -> Placing:
    members = []
    end, strictest = 0, max(1, plan.aligned)
    for name, declared, width, packed, aligned in plan.requests:
        size, natural = declared.size, declared.align
        align = max(1 if packed else natural, aligned)
        align = min(align, plan.packing or align)
        bit = 0 if is_union else end
        if width is None:
            bit = _round_up(bit, 8 * align)
            members.append(Member(name, declared, bit // 8))
        else:
            if aligned:
                bit = _round_up(bit, 8 * min(aligned, plan.packing or aligned))
            straddles = bit % (8 * natural) + width > 8 * size
            if not width or (straddles and not packed and not plan.packing):
                bit = _round_up(bit, 8 * natural)
            if plan.packing:
                align = min(max(natural, aligned), plan.packing)
            if name:
                unit = size if align >= size and bit % (8 * size) + width <= 8 * size else 1
                offset = bit // (8 * unit) * unit
                members.append(Member(name, declared, offset, (bit - 8 * offset, width)))
        if width is None or name or plan.padding_aligns:
            strictest = max(strictest, align)
        end = max(end, bit + (8 * size if width is None else width))
    return Placing(tuple(members), _round_up(end, 8 * strictest) // 8, strictest)


class Aggregate(Record):
    members: tuple[Member, ...]
    """In the order of their declarations. `fields` has only those that both versions have."""
    is_respelt: bool
    """Whether it shares a merged layout with its twin in the other version."""
    is_merged: bool
    """Whether it does, or holds a struct that does."""

    def __init__(self, name: str, is_union: bool, plan: Callable[[], Plan | None]) -> None:
        self.name = name
        self.is_union = is_union
        self.has_tag = " " in name
        self.plan = cache(plan)
        self.merge: Callable[[], Placing | None] | None = None
        self.keeps_head = True
        """Whether its twin starts with the same member."""
        self.is_listed = False
        """Whether some initialiser goes by the order of its members."""
        self._failure: Unsupported | None = None

    def __getattr__(self, name: str) -> Any:
        if name not in (
            "fields",
            "size",
            "align",
            "members",
            "is_respelt",
            "is_merged",
            "is_fixed",
        ):
            raise AttributeError(name)
        self.complete(self.plan)
        return getattr(self, name)

    def complete(self, plan: Callable[[], Plan | None]) -> None:
        """Lay the members out. A failure is kept for the code that needs them."""
        self.fields, self.size, self.align, self.members = None, 0, 1, ()
        self.is_respelt = self.is_merged = self.is_fixed = False
        try:
            if (found := plan()) is not None:
                self.is_fixed = found.is_fixed
                merged = self.merge() if self.merge else None
                self._adopt(merged or placed(found, self.is_union), merged is not None)
        except Unsupported as failure:
            self._failure = failure

    def require_complete(self) -> None:
        if self.fields is None:
            raise self._failure or Unsupported(f"{self.name} is incomplete")

    def _adopt(self, placing: Placing, is_respelt: bool) -> None:
        self.members, self.size, self.align = placing
        shared = (m for m in self.members if m.type.qualifiers.isdisjoint((UNPAIRED, RETYPED)))
        fields = [Field(m.name, m.type.stored, m.offset, m.bits) for m in shared]
        if is_respelt and not self.is_union:
            fields.sort(key=lambda field: (field.offset, field.bits or ()))
        self.fields = tuple(fields)
        parts = (innermost(member.type) for member in self.members)
        self.is_respelt = is_respelt
        self.is_merged = is_respelt or any(t.kind == "record" and t.record.is_merged for t in parts)

    def path(self, name: str) -> list[int]:
        """The positions that lead to a member, through anonymous structs and unions."""
        self.require_complete()
        if not (found := self._search(name)):
            raise Unsupported(f"{self.name} has no member {name}")
        return found

    def _search(self, name: str) -> list[int]:
        for position, member in enumerate(self.members):
            if member.name == name:
                return [position]
            if not member.name and (inner := member.type.record._search(name)):
                return [position, *inner]
        return []

    @property
    def is_open_ended(self) -> bool:
        """Whether objects of this type are commonly allocated with another size than its own."""
        if self.is_union or not self.members:
            return True
        last = self.members[-1].type
        while last.kind == "record" and last.record.members:
            last = last.record.members[-1].type
        return last.kind == "array" and (last.length or 0) <= 1
