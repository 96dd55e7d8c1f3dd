"""What a caller could tell apart between two runs: results, memory, events and leaks.

Objects that both runs know must be pointed to alike. Those that a run made for itself (heap blocks,
locals, literals) are matched by following pointers, and compared by content.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

from gitverify.effort import METER
from gitverify.ir.ctype import BYTE, VOID, CType, Pointer, Record, Scalar, Void, leaves
from gitverify.ir.graph import Load, Store
from gitverify.ir.sorts import POINTER
from gitverify.semantics.concrete.blocks import SLOT_BITS, Block, Garbage, codec
from gitverify.semantics.concrete.case import Ref, Target
from gitverify.semantics.concrete.layout import element, is_bytes, leaf_at, pairing
from gitverify.semantics.concrete.machine import Event, Machine

_MOST_DIFFERENCES = 6
_LONGEST_ROUTE = 12
_COST_OF_A_COMPARISON = 3e-5
DANGLING = "a local after its scope"


class Spot(NamedTuple):
    """How to reach a scalar: from a root, through an offset from each pointer on the way."""

    root: Literal["result", "argument", "object"]
    which: Target
    type: Scalar | Pointer
    steps: tuple[tuple[int, CType], ...] = ()
    """Each offset, with the type of what the pointer points to."""


class Sight(NamedTuple):
    """What one run has there."""

    spot: Spot
    value: int | float | Ref | str
    """A string describes a pointer to one of the run's own objects."""
    text: bytes | None = None
    """The whole string, if this is a character in one of the run's own objects."""


class Difference(NamedTuple):
    kind: Literal["value", "event", "halt", "freed", "leak", "lock", "footprint", "ensures"]
    event: int | None = None
    """The index of the event at which it shows; None at the end."""
    sights: tuple[Sight, ...] = ()
    target: Target | None = None
    amounts: tuple[int, ...] = ()
    """For each run: whether it freed the target, the blocks it lost, or the bytes it needed."""


def same_number(a: Any, b: Any) -> bool:
    if isinstance(a, float) and isinstance(b, float):
        return repr(a) == repr(b)
    return bool(a == b)


class _Side(NamedTuple):
    machine: Machine
    event: Event | None

    def block(self, address: int) -> Block | None:
        """The block as it was at the event. None if nothing is known of it."""
        machine, event = self
        if event is None or event.visible is None:
            return machine.find(address)
        slot = address >> SLOT_BITS
        if slot not in event.visible and (ref := machine.inputs.locate(address)):
            if isinstance(ref.target, int):
                return None
            block = machine.untouched_global(ref.target, event.rewritten)
            if block.kind == "global" and not machine.is_exported(block):
                return None
            event.visible[slot] = block
        return event.visible.get(slot)

    def shared(self, address: int) -> Ref | None:
        """The address as a name that means the same in both runs."""
        ref = self.machine.inputs.locate(address)
        if ref is None or isinstance(ref.target, int):
            return ref
        links = self.machine.links
        variable = links.program.variable(ref.target)
        return ref if variable is None or links.sharing(ref.target, variable)[0] else None

    def read(self, block: Block, address: int, ctype: Scalar | Pointer) -> Any:
        if block.kind == "input":
            block.grow(address, ctype.size)
        elif not block.start <= address <= block.end - ctype.size:
            return None
        value = self.machine.peek(block, address, codec(ctype))
        return block.unbounded.get(address, value)


class _Place(NamedTuple):
    block: Block
    address: int
    type: CType
    spot: Spot

    def inner(self, offset: int, ctype: Scalar | Pointer) -> Spot:
        return self.spot._replace(type=ctype, steps=(*self.spot.steps, (offset, self.type)))


class Comparison:
    """Of the two runs at their ends, or at one event of each."""

    def __init__(self, old: Machine, new: Machine, event: int | None = None) -> None:
        METER.running += _COST_OF_A_COMPARISON
        self.found: list[Difference] = []
        self._event = event
        self._sides = [_Side(m, None if event is None else m.events[event]) for m in (old, new)]
        self._visited: set[tuple[int, int]] = set()
        self._given: set[Target] = set()
        """The objects that the event's arguments point into."""
        self._waiting: list[tuple[_Place, _Place]] = []

    def values(self, a: Any, b: Any, spots: tuple[Spot, Spot], follow: bool = True) -> bool:
        """Compare two scalars, and what they point to. Tells whether the scalars are alike."""
        if a is None or b is None or Garbage in (type(a), type(b)):
            return True
        if spots[0].type.sort is POINTER and spots[1].type.sort is POINTER:
            alike = self._pointers(a, b, spots, follow)
        else:
            alike = same_number(a, b)
        if not alike:
            sights = tuple(map(self._sight, self._sides, spots, (a, b)))
            self.found.append(Difference("value", self._event, sights))
        return alike

    def _sight(self, side: _Side, spot: Spot, value: Any) -> Sight:
        if spot.type.sort is not POINTER:
            return Sight(spot, value)
        if ref := side.machine.inputs.locate(value):
            return Sight(spot, ref)
        block = side.block(value)
        if block.kind == "local" and block.freed if block else side.machine.has_departed(value):
            return Sight(spot, f"a pointer to {DANGLING}")
        if block:
            kind = "freed memory" if block.freed else f"a {block.kind} object"
            return Sight(spot, f"a pointer to {kind}")
        return Sight(spot, value)

    def _pointers(self, a: int, b: int, spots: tuple[Spot, Spot], follow: bool) -> bool:
        old, new = self._sides
        mine, theirs = old.shared(a), new.shared(b)
        if mine and theirs and mine.target == theirs.target:
            if follow and spots[0].root == "argument" and not spots[0].steps:
                self._given.add(mine.target)
            if follow:
                self.object(mine.target)
            return mine == theirs if self._is_at_a_device() else self._same_member(mine, theirs)
        if mine or theirs:
            return False
        if not a >> SLOT_BITS or not b >> SLOT_BITS:
            return a == b
        blocks = old.block(a), new.block(b)
        if blocks[0] is None or blocks[1] is None:
            return blocks[0] is None or blocks[0].freed or not new.machine.has_departed(b)
        if blocks[0].freed or blocks[1].freed:
            return blocks[0].freed
        if follow and (a, b) not in self._visited and len(spots[0].steps) < _LONGEST_ROUTE:
            self._visited.add((a, b))
            self._waiting.append((_own(blocks[0], a, spots[0]), _own(blocks[1], b, spots[1])))
        return True

    def _is_at_a_device(self) -> bool:
        action = self._sides[0].event and self._sides[0].event.edge.action
        return isinstance(action, Load | Store) and not action.access.atomic

    def _same_member(self, mine: Ref, theirs: Ref) -> bool:
        if not mine.offset and not theirs.offset:
            return True
        address = self._sides[0].machine.inputs.address(mine.target)
        old, new = (side.machine.find(address) for side in self._sides)
        paired = pairing(old.type, new.type, old.kind != "input") if old and new else None
        if paired is None:
            return mine.offset == theirs.offset
        pair = paired.partner(mine.offset)
        return pair is None or pair[1].offset == theirs.offset

    def object(self, target: Target) -> None:
        """Compare the content of an object that both runs know."""
        address = self._sides[0].machine.inputs.address(target)
        if (address, address) in self._visited or not all(s.shared(address) for s in self._sides):
            return
        self._visited.add((address, address))
        old, new = (side.block(address) for side in self._sides)
        if old and new and old.freed != new.freed:
            freed = int(old.freed), int(new.freed)
            self.found.append(Difference("freed", self._event, target=target, amounts=freed))
        elif old and new and (old.cells or old.spans or new.cells or new.spans):
            spot = Spot("object", target, Pointer(VOID))
            self._waiting.append(
                (_Place(old, address, old.type, spot), _Place(new, address, new.type, spot))
            )

    def finish(self) -> list[Difference]:
        while self._waiting and len(self.found) < _MOST_DIFFERENCES:
            self._contents(*self._waiting.pop(0))
        return self.found

    def _contents(self, mine: _Place, theirs: _Place) -> None:
        own = mine.spot.root != "object" or bool(mine.spot.steps)
        # A function with no body sees the real layout of what it is given, but for a handle.
        is_data = not own and mine.spot.which in self._given and _is_relaid_data(mine, theirs)
        by_name = self._event is None or not (own or is_data)
        old, new = self._sides
        for (at, ctype), (other_at, other_type) in _scalars(mine, theirs, own, by_name):
            a = old.read(mine.block, mine.address + at, ctype)
            b = new.read(theirs.block, theirs.address + other_at, other_type)
            if ctype.sort is not POINTER and same_number(a, b):
                if own and a == 0 and _is_text(mine) and _is_text(theirs):
                    return
                continue
            spots = mine.inner(at, ctype), theirs.inner(other_at, other_type)
            if not self.values(a, b, spots) and own and is_bytes(ctype):
                self._quote(mine, theirs)
                return
            if len(self.found) >= _MOST_DIFFERENCES:
                return

    def _quote(self, *places: _Place) -> None:
        """Add to the latest difference the strings that it is part of."""
        difference = self.found[-1]
        sights = []
        for (block, address, _, _), sight in zip(places, difference.sights, strict=True):
            at = address - block.start
            end = block.data.find(0, at)
            whole = end >= at + sight.spot.steps[-1][0] and not any(block.state[at : end + 1])
            sights.append(sight._replace(text=bytes(block.data[at:end]) if whole else None))
        self.found[-1] = difference._replace(sights=tuple(sights))


def _own(block: Block, address: int, spot: Spot) -> _Place:
    pointee = spot.type.target if isinstance(spot.type, Pointer) else VOID
    declared = address == block.base and not isinstance(block.type, Void)
    return _Place(block, address, block.type if declared else pointee, spot)


def _is_relaid_data(mine: _Place, theirs: _Place) -> bool:
    scalars = leaves(element(mine.type)) if pairing(mine.type, theirs.type) else None
    return scalars is not None and not any(isinstance(leaf.type, Pointer) for leaf in scalars)


def _is_text(place: _Place) -> bool:
    """Whether it is a `char *` into a buffer, whose leftovers past the terminator mean nothing."""
    pointer = place.spot.type
    plain = isinstance(pointer, Pointer) and getattr(pointer.target, "name", "") == "char"
    return plain and place.block.kind == "local"


def _written(place: _Place, own: bool) -> set[int]:
    """The offsets from the pointer at which a scalar worth comparing may start."""
    block, address = place.block, place.address
    if own and block.kind in ("constant", "global"):
        return set(range(block.end - address))
    offsets = {cell - address for cell in block.cells}
    for start, end in block.spans:
        offsets.update(range(start - address, end - address))
    return {offset for offset in offsets if offset >= 0} if own else offsets


_Cell = tuple[int, Scalar | Pointer]


def _scalars(
    mine: _Place, theirs: _Place, own: bool, by_name: bool
) -> Iterator[tuple[_Cell, _Cell]]:
    """The scalars that either run wrote, as each has them."""
    a, b = mine.block, theirs.block
    if by_name and (paired := pairing(mine.type, theirs.type, a.kind == b.kind == "global")):
        back = pairing(theirs.type, mine.type, True)
        assert back
        pairs = {paired.partner(offset) for offset in _written(mine, own)}
        pairs |= {pair[::-1] for at in _written(theirs, own) if (pair := back.partner(at))}
        for x, y in sorted(filter(None, pairs), key=lambda pair: pair[0].offset):
            yield (x.offset, x.type), (y.offset, y.type)
        return
    if isinstance(mine.type, Void | Record) and a.kind == "heap" and len(a.data) != len(b.data):
        return  # It may well hold some other struct, whose layout changed.
    if (a.start - mine.address, a.data, a.state) == (b.start - theirs.address, b.data, b.state):
        origins = [[source.origin for source in block.sources] for block in (a, b)]
        if origins[0] == origins[1]:
            for cell, held in a.cells.items():
                at = cell - mine.address
                if held.sort is POINTER or cell in a.unbounded:
                    ctype = _type_at(mine, theirs, at) or held
                    yield (at, ctype), (at, ctype)
            return
    covered = None
    for at in sorted(_written(mine, own) | _written(theirs, own)):
        if (covered is None or at >= covered) and (found := _type_at(mine, theirs, at)):
            covered = at + found.size
            yield (at, found), (at, _counterpart(found, theirs, at))


def _type_at(mine: _Place, theirs: _Place, at: int) -> Scalar | Pointer | None:
    """How best to read what starts at an offset. None in padding."""
    stored = [t for p in (mine, theirs) if (t := p.block.cells.get(p.address + at)) is not None]
    leaf = leaf_at(mine.type, at)
    declared = leaf.type if leaf and leaf.offset == at else None
    if pointer := next((ctype for ctype in stored if isinstance(ctype, Pointer)), None):
        return declared if isinstance(declared, Pointer) else pointer
    if leaf is None:
        return None
    return max(stored, key=lambda ctype: ctype.size) if stored else declared or BYTE


def _counterpart(ctype: Scalar | Pointer, theirs: _Place, at: int) -> Scalar | Pointer:
    """A pointer's type as the new version declares it, since its target may be laid out anew."""
    if isinstance(ctype, Pointer):
        leaf = leaf_at(theirs.type, at)
        for candidate in (leaf and leaf.type, theirs.block.cells.get(theirs.address + at)):
            if isinstance(candidate, Pointer):
                return candidate
    return ctype


def event_differences(old: Machine, new: Machine) -> list[Difference]:
    """At the first events that differ. If new faulted, or a run was cut, only as far as it got."""
    for index, (a, b) in enumerate(zip_longest(old.events, new.events)):
        if (b is None and (new.failure or new.is_cut)) or (a is None and old.is_cut):
            break
        if a is None or b is None or a.callee != b.callee or len(a.types) != len(b.types):
            return [Difference("event", index)]
        comparison = Comparison(old, new, index)
        for position, (x, y) in enumerate(zip(a.arguments, b.arguments, strict=True)):
            spots = (
                Spot("argument", position, a.types[position]),
                Spot("argument", position, b.types[position]),
            )
            comparison.values(x, y, spots, follow=a.visible is not None)
        for machine, event in ((old, a), (new, b)):
            for block in list((event.visible or {}).values()):
                if machine.is_exported(block):
                    comparison.object(block.name)
        if found := comparison.finish():
            return found if a.visible is not None else [Difference("event", index)]
    return []


def lost_blocks(machine: Machine) -> int:
    """How many heap blocks nothing points to any more."""
    blocks = list(machine.blocks.values())
    heap = [block for block in blocks if block.kind == "heap" and not block.freed]
    if not heap:
        return 0
    roots = [block.base for block in blocks if block.kind != "heap" or block.escaped]
    roots += [value for value in machine.results or () if isinstance(value, int)]
    kept = machine.reachable(roots)
    # A pointer may also be held as an integer, or in the bytes of a union.
    held = b"".join([block.data for block in kept.values()])
    held += bytes([value & 255 for value in machine.results or () if isinstance(value, int)])
    hidden = [b.base for b in heap if (b.base >> SLOT_BITS).to_bytes(3, "little") in held]
    kept |= machine.reachable(hidden)
    return sum(block.base >> SLOT_BITS not in kept for block in heap)
