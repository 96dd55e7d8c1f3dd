"""When an access to the shared memory is no fault.

The size of a variable or an allocation is known. Of any other pointer, all that is known is what
the old version's accesses imply: its object reaches some way before and after it, and may be live.
"""

from __future__ import annotations

from functools import cache

from gitverify.ir import memory
from gitverify.ir.integers import ALLOCATION, add, cast, eq, le, lt, neg, offset, split, sub
from gitverify.ir.sorts import BOOL, I64, POINTER, U8, U64, integer
from gitverify.ir.terms import FALSE, NULL, TRUE, Term, and_, apply, const, ite, not_, or_
from gitverify.semantics.symbolic.steps import Reach, inside

_ADDRESS_BITS = 47
_ZERO = const(0, U64)


def _is_live(heap: Term, block: Term) -> Term:
    return not_(eq(memory.load(heap, block, U8), const(0, U8)))


@cache
def valid(heap: Term, reach: Reach) -> Term:
    root, moved = split(reach.address)
    if memory.names_objects(root):
        arms = [valid(heap, reach._replace(address=offset(a, moved))) for a in root.args[1:]]
        return ite(root.args[0], *arms)
    if reach.frees:
        return _may_be_freed(heap, reach.address)
    if root.op == "object":
        denied = not root.args or (reach.writes and len(root.args) == 2)
        return inside(moved, reach.size, _ZERO if denied else root.args[0])
    if root.op == "apply" and root.value == ALLOCATION:
        there = and_(_is_live(heap, root), inside(moved, reach.size, root.args[1]))
    else:
        there = _within_unknown(heap, root, moved, reach)
    return or_(eq(reach.size, _ZERO), there)


def apart(destination: Term, source: Term, size: Term) -> Term:
    """Whether two ranges of one size coincide or do not overlap."""
    if memory.separate(split(destination)[0], split(source)[0]):
        return TRUE
    gap = sub(cast(destination, U64), cast(source, U64))
    return or_(eq(gap, _ZERO), and_(le(size, gap), le(size, neg(gap))))


def _may_be_freed(heap: Term, pointer: Term) -> Term:
    root, moved = split(pointer)
    if root.op == "object":
        return FALSE
    known = root.op == "apply" and root.value == ALLOCATION
    is_block = eq(moved, _ZERO) if known else apply("is a block", BOOL, pointer)
    return or_(eq(pointer, NULL), and_(is_block, _is_live(heap, pointer)))


def _within_unknown(heap: Term, root: Term, moved: Term, reach: Reach) -> Term:
    size = reach.size
    if reach.within:
        # A struct pointer that is dereferenced at all points to a whole struct.
        moved, size = sub(moved, const(reach.within[0], U64)), const(reach.within[1], U64)
    # A pointer that a loop moves may have stepped before its object's start; no other has.
    wanders = root.op == "var" and not root.value.startswith("input:")
    before = cast(apply("bytes before", integer(_ADDRESS_BITS, True), root), I64)
    after = cast(apply("bytes after", integer(_ADDRESS_BITS, True), root), I64)
    place, limit = cast(moved, I64), const(1 << _ADDRESS_BITS, U64)
    length = cast(cast(size, integer(_ADDRESS_BITS, False)), I64)
    in_user_space = and_(
        lt(cast(root, U64), limit),
        or_(le(const(0, I64), place), lt(add(cast(root, U64), moved), limit)),
    )
    return and_(
        not_(eq(root, NULL)),
        TRUE if root.op in ("const", "pointer") else in_user_space,  # A device may lie anywhere.
        lt(size, limit),
        TRUE if wanders else le(const(0, I64), before),
        TRUE if place.low >= 0 and not wanders else le(neg(before), place),
        le(place, sub(after, length)),
        _is_live(heap, apply("block of", POINTER, root)),
        _is_live(heap, root),
    )
