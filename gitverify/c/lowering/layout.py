"""Lays structs and unions out as GCC does for the System V ABIs."""

from __future__ import annotations

from gitverify.c.lowering.types import Member, Placing, Plan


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
