"""One layout for the two versions of a struct, in which members of one name lie at one place.

With it, memory that is equal byte by byte is equal member by member. A member that has no partner
gets room of its own, and `exposure` keeps code from depending on what that room holds.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count

from gitverify.c.lowering.layout import placed
from gitverify.c.lowering.types import (
    RETYPED,
    UNPAIRED,
    Aggregate,
    Member,
    Placing,
    Plan,
    Request,
    Type,
    innermost,
)

Slot = tuple[Request | None, Request | None]
"""A place in the merged layout, with the old and the new member that lie there."""


def pair_anonymous(old: Type, new: Type) -> None:
    """Makes twins of the structs without a tag that two versions of one declaration spell."""
    while old.inner and new.inner and old.kind == new.kind:
        old, new = old.inner, new.inner
    if old.kind == new.kind == "record" and not (old.record.has_tag or new.record.has_tag):
        pair(old.record, new.record)


def pair(old: Aggregate, new: Aggregate) -> None:
    if old.is_union == new.is_union:
        old.merge = old.merge or (lambda: _merged(old, new, side=0))
        new.merge = new.merge or (lambda: _merged(old, new, side=1))


def _merged(old: Aggregate, new: Aggregate, side: int) -> Placing | None:
    """One side's members in the merged layout; None if the real layouts agree already."""
    before, after = old.plan(), new.plan()
    if before is None or after is None or before.is_fixed or after.is_fixed:
        return None
    named = _by_name(before), _by_name(after)
    for name in sorted(named[0].keys() & named[1].keys()):
        pair_anonymous(named[0][name].type, named[1][name].type)
    real = placed(before, old.is_union), placed(after, new.is_union)
    if old.is_union:
        size, align = max(each.size for each in real), max(each.align for each in real)
        size += -size % align
        return None if real[0].size == real[1].size else Placing(real[side].members, size, align)
    slots = list(_slots(*named))
    if all(map(all, slots)) and _lie_alike(slots, named, *real):
        return None
    firsts = [next(iter(members.values()), None) for members in named]
    old.keeps_head = new.keeps_head = slots[0][0] is firsts[0] and slots[0][1] is firsts[1]
    packing = before.packing if before.packing == after.packing else None
    plan = Plan([_room(slot) for slot in slots], max(before.aligned, after.aligned), packing)
    merged = placed(plan, is_union=False)
    mark = _mark(slots, side)
    members = {
        id(own): Member(own.name, own.type.qualified(() if all(slot) else [mark]), *room[2:])
        for slot, room in zip(slots, merged.members, strict=True)
        if (own := slot[side])
    }
    return merged._replace(members=tuple(members[id(own)] for own in named[side].values()))


def _by_name(plan: Plan) -> dict[str, Request]:
    """Anonymous members go by their number. Unnamed bit-fields are mere padding."""
    numbers = map(str, count())
    return {r.name or next(numbers): r for r in plan.requests if r.name or r.width is None}


def _slots(old: dict[str, Request], new: dict[str, Request]) -> Iterator[Slot]:
    """In an order that agrees with both versions', unless members changed places."""
    partners = {name: name for name in old if name in new and _is_alike(old[name], new[name])}
    gone, come = _strangers(old, new), _strangers(new, old)
    for place in filter(come.__contains__, gone):
        if _is_alike(old[gone[place]], new[come[place]]):  # It was renamed.
            partners[gone[place]] = come[place]
    taken, order = set(partners.values()), list(new)
    done = 0
    for name, request in old.items():
        if name not in partners:
            yield request, None
            continue
        position = order.index(partners[name])
        yield from ((None, new[each]) for each in order[done:position] if each not in taken)
        done = max(done, position)
        yield request, new[partners[name]]
    yield from ((None, new[each]) for each in order[done:] if each not in taken)


def _strangers(own: dict[str, Request], other: dict[str, Request]) -> dict[tuple[str, int], str]:
    """The names that `other` lacks, by the shared name that they follow, and how far behind."""
    found, anchor, start = {}, "", -1
    for position, name in enumerate(own):
        if name in other:
            anchor, start = name, position
        else:
            found[anchor, position - start] = name
    return found


def _is_alike(old: Request, new: Request) -> bool:
    return old.width == new.width and _shape(old.type) == _shape(new.type)


def _shape(own: Type) -> object:
    if own.kind == "array":
        return own.length, _shape(own.target)
    if own.kind == "record" and not own.record.merge:
        return [(m.offset, m.bits, _shape(m.type)) for m in own.record.members], own.size
    return own.kind, own.size, own.record.name if own.kind == "record" else ""


def _lie_alike(
    slots: Sequence[Slot], named: Sequence[dict[str, Request]], old: Placing, new: Placing
) -> bool:
    in_order = all(slot[1] is own for slot, own in zip(slots, named[1].values(), strict=True))
    places = [[member[2:] for member in placing.members] for placing in (old, new)]
    return in_order and old.size == new.size and places[0] == places[1]


def _room(slot: Slot) -> Request:
    present = [request for request in slot if request]
    packed = all(request.packed for request in present)
    aligned = max(max(r.aligned, 0 if r.packed or r.width else r.type.align) for r in present)
    return present[0]._replace(packed=packed, aligned=aligned)


def _mark(slots: Sequence[Slot], side: int) -> str:
    """A member has no partner only if nothing in the other version could be taken for one."""
    if any(slot[side] is None for slot in slots):
        return RETYPED
    lone = {own.name for slot in slots if not all(slot) and (own := slot[side])}
    others = (other.type for slot in slots if (other := slot[1 - side]))
    return UNPAIRED if lone.isdisjoint(n for each in others for n in _names(each)) else RETYPED


def _names(own: Type) -> Iterator[str]:
    if (own := innermost(own)).kind == "record":
        for member in own.record.members:
            yield member.name
            yield from _names(member.type)
