"""Structs and unions, laid out as GCC does for the System V ABIs, when first looked at."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from gitverify.errors import Unsupported
from gitverify.frontend.lowering.types import Type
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


def _round_up(value: int, step: int) -> int:
    return -(-value // step) * step


class Aggregate(Record):
    members: tuple[Member, ...]

    def __init__(self, name: str, is_union: bool, plan: Callable[[], Plan | None]) -> None:
        self.name = name
        self.is_union = is_union
        self._plan = plan
        self._failure: Unsupported | None = None

    def __getattr__(self, name: str) -> Any:
        if name not in ("fields", "size", "align", "members"):
            raise AttributeError(name)
        self.complete(self._plan)
        return getattr(self, name)

    def complete(self, plan: Callable[[], Plan | None]) -> None:
        """Lay the members out. A failure is kept for the code that needs them."""
        self.fields, self.size, self.align, self.members = None, 0, 1, ()
        try:
            if (found := plan()) is not None:
                self._lay_out(found)
        except Unsupported as failure:
            self._failure = failure

    def require_complete(self) -> None:
        if self.fields is None:
            raise self._failure or Unsupported(f"{self.name} is incomplete")

    def _lay_out(self, plan: Plan) -> None:
        members = []
        end, strictest = 0, max(1, plan.aligned)
        for name, declared, width, packed, aligned in plan.requests:
            size, natural = declared.size, declared.align
            align = max(1 if packed else natural, aligned)
            align = min(align, plan.packing or align)
            bit = 0 if self.is_union else end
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
        self.members = tuple(members)
        self.fields = tuple(Field(m.name, m.type.ir, m.offset, m.bits) for m in members)
        self.size, self.align = _round_up(end, 8 * strictest) // 8, strictest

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
