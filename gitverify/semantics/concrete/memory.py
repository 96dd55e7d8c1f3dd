"""One run's memory: loads, stores and allocation, with their faults and lazily fetched input."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, NoReturn

from gitverify.ir.ctype import BYTE, VOID, CType, Pointer, Scalar, Signature
from gitverify.ir.graph import Fault, Local
from gitverify.ir.sorts import I64
from gitverify.ir.terms import Term
from gitverify.semantics.concrete.blocks import (
    DEFINED,
    FIRST_SOURCE,
    LARGEST,
    SLOT_BITS,
    UNDEFINED,
    Block,
    Codec,
    Garbage,
    Source,
    codec,
)
from gitverify.semantics.concrete.case import (
    FLAG,
    Abandoned,
    Key,
    Origin,
    Output,
    Ref,
    Target,
    TooLong,
    Value,
)
from gitverify.semantics.concrete.inputs import HEAP, STACK, Inputs
from gitverify.semantics.concrete.layout import leaf_at, pairing
from gitverify.semantics.concrete.oracle import Question

_NEAR_NULL = 1 << 36
UNPAIRED = 1 << 36
"""Added to the offset in the key of a field that the first run's struct lacks."""


class Faulted(Exception):
    def __init__(self, fault: Fault, text: str = "", block: Block | None = None) -> None:
        self.fault = fault
        self.text = text
        self.block = block


class Supplied(NamedTuple):
    """A scalar that came from outside, placed as this run's types place it."""

    origin: Origin
    offset: int
    type: Scalar | Pointer
    data: bytes
    usual: bool


class Memory:
    def __init__(self, inputs: Inputs, limit: int) -> None:
        self.inputs = inputs
        self.blocks: dict[int, Block] = {}
        self.views: dict[Origin, CType] = {}
        """The type that this run gives to each input object and each call's output."""
        self.supplied: list[Supplied] = []
        self.allocations = 0
        self.path: list[int] = []
        inputs.path = self.path
        self.limit = limit
        """How long the path may grow."""
        self._locals = 0
        self._departed: set[int] = set()
        """The slots of the locals of functions that have returned."""

    def named_block(self, target: Target) -> Block:
        """The untouched block for an input object."""
        ctype = self.views.setdefault(target, self.inputs.types[target])
        base = self.inputs.address(target)
        block = Block("function" if isinstance(ctype, Signature) else "input", target, ctype, base)
        block.sources.append(Source(target, base, ctype))
        return block

    def find(self, address: int) -> Block | None:
        slot = address >> SLOT_BITS
        if slot not in self.blocks and (ref := self.inputs.locate(address)):
            self.blocks[slot] = self.named_block(ref.target)
        return self.blocks.get(slot)

    def fail(self, fault: Fault, text: str = "") -> NoReturn:
        raise Faulted(fault, text)

    def undangling(self, address: int) -> Block | None:
        """As `find`, but an object whose life has ended is a fault."""
        block = self.find(address)
        if block and block.freed and block.kind != "local":
            raise Faulted(Fault.USE_AFTER_FREE, block=block)
        if (block and block.freed) or self.has_departed(address):
            raise Faulted(Fault.USE_AFTER_SCOPE, block=block)
        return block

    def has_departed(self, address: int) -> bool:
        return address >> SLOT_BITS in self._departed

    def _block(self, address: int) -> Block:
        block = self.undangling(address)
        if block is None:
            raise Faulted(Fault.NULL if abs(I64.wrap(address)) < _NEAR_NULL else Fault.INVALID)
        return block

    def reach(self, address: int, size: int, writing: bool = False) -> Block:
        """The block that holds a range of bytes."""
        block = self._block(address)
        if block.kind == "function" or (writing and not block.writable):
            raise Faulted(Fault.INVALID, block=block)
        if address < block.start or address + size > block.start + len(block.data):
            if block.kind != "input":
                if not block.type.size and block.kind in ("global", "constant") and not block.data:
                    raise Abandoned("the size of a global is unknown")
                raise Faulted(Fault.BOUNDS, block=block)
            block.grow(address, size)
        return block

    def _reach_member(self, address: int, access: Codec, writing: bool) -> Block:
        block = self.reach(address, access.size, writing)
        if within := access.access.within:
            start = address - within[0]
            block.structs[start] = max(block.structs.get(start, 0), within[1])
        return block

    def load(self, address: int, access: Codec) -> Any:
        block = self.blocks.get(address >> SLOT_BITS)
        if block is not None:
            at = address - block.start
            if at >= 0 and block.state.startswith(access.defined, at):
                return access.unpack(block.data, at)[0]
            is_next = block.kind == "input" and 0 < at == len(block.data) < LARGEST
            if is_next and type(block.type) is Scalar and block.type == access.type:
                return self._read_on(block, address, access)
        block = self._reach_member(address, access, False)
        value = self.peek(block, address, access)
        if value is not None:
            return value
        if not access.access.copying:
            raise Faulted(Fault.UNINITIALISED, block=block)
        at = address - block.start
        if block.state.count(UNDEFINED, at, at + access.size) == access.size:
            return Garbage(self.inputs.garbage & 127)
        return access.unpack(block.data, at)[0]

    def _read_on(self, block: Block, address: int, access: Codec) -> Any:
        """The next element of an input array. Long loops spend most of their time here."""
        key = "memory", block.name, address - block.base
        data = self.inputs.read(Question(key, access.type))
        self.supplied.append(Supplied(block.name, key[2], access.type, data, False))
        block.data += data
        block.state += access.defined
        self.fetched(block, address, key, access.type)
        return access.unpack(data, 0)[0]

    def peek(self, block: Block, address: int, access: Codec) -> Any:
        """A scalar inside a block, or None if any of it is uninitialised."""
        at, size = address - block.start, access.size
        state = block.state[at]
        if state >= FIRST_SOURCE and block.state.count(state, at, at + size) == size:
            self._fetch(block, address, access.type)
        if not block.state.startswith(access.defined, at):
            self._fetch_range(block, address, size)
            if not block.state.startswith(access.defined, at):
                return None
        return access.unpack(block.data, at)[0]

    def store(self, address: int, value: Any, access: Codec) -> None:
        block = self.blocks.get(address >> SLOT_BITS)
        if (
            block is None
            or not 0 <= address - block.start <= len(block.data) - access.size
            or not block.writable
        ):
            block = self._reach_member(address, access, True)
        at = address - block.start
        end = at + access.size
        block.data[at:end] = access.pack(value)
        block.state[at:end] = access.defined
        block.cells[address] = access.type

    def store_copy(self, address: int, value: Any, access: Codec) -> None:
        self.store(address, value, access)
        if type(value) is Garbage:
            block = self.blocks[address >> SLOT_BITS]
            at = address - block.start
            block.state[at : at + access.size] = bytes([UNDEFINED]) * access.size

    def load_unbounded(self, address: int, access: Codec) -> Any:
        value = self.load(address, access)
        return self.blocks[address >> SLOT_BITS].unbounded.get(address, value)

    def store_unbounded(self, address: int, value: int, access: Codec) -> None:
        self.store(address, value, access)
        self.blocks[address >> SLOT_BITS].unbounded[address] = value

    def _fetch_range(self, block: Block, address: int, size: int) -> None:
        """Fetch what is still unread in a range, as the scalars that its type has there."""
        at = address - block.start
        end = at + size
        while at < end:
            state = block.state[at]
            if state >= FIRST_SOURCE:
                source = block.sources[state - FIRST_SOURCE]
                offset = block.start + at - source.address
                leaf = leaf_at(source.type, offset)
                whole = (
                    leaf is not None
                    and leaf.offset == offset
                    and block.state.count(state, at, at + leaf.type.size) == leaf.type.size
                )
                self._fetch(block, block.start + at, leaf.type if leaf and whole else BYTE)
            at += 1

    def _fetch(self, block: Block, address: int, ctype: Scalar | Pointer) -> None:
        at = address - block.start
        source = block.sources[block.state[at] - FIRST_SOURCE]
        origin, offset = source.origin, address - source.address
        usual = self._initial(source.image, address, ctype) if source.image else None
        location = Ref(block.name, address - block.base) if source.call else None
        question = Question(("memory", origin, offset), ctype, usual, source.call, location)
        shared_type = self.inputs.types.setdefault(origin, source.type)
        if shared_type is not source.type and pairing(source.type, shared_type):
            data = self._read_moved(question, source.type, shared_type)
        else:
            data = self.inputs.read(question)
        end = at + ctype.size
        unchanged = source.image is not None and source.image.data[at:end] == data
        self.supplied.append(Supplied(origin, offset, ctype, data, unchanged))
        block.data[at:end] = data
        block.state[at:end] = bytes(ctype.size)
        self.fetched(block, address, question.key, ctype)

    def fetched(self, block: Block, address: int, key: Key, ctype: Scalar | Pointer) -> None:
        """Take note of a scalar that has just come from outside."""
        if isinstance(ctype, Pointer):
            block.cells[address] = ctype
            self.view(codec(ctype).unpack(block.data, address - block.start)[0], ctype)

    def _initial(self, image: Block, address: int, ctype: Scalar | Pointer) -> Value:
        value: int | float = codec(ctype).unpack(image.data, address - image.start)[0]
        return (isinstance(ctype, Pointer) and self.inputs.locate(int(value))) or value

    def _read_moved(self, question: Question, mine: CType, shared: CType) -> bytes:
        """Read from a struct that the first run laid out differently."""
        _, origin, offset = question.key
        leaf, paired = leaf_at(mine, offset), pairing(mine, shared)
        pair = paired.partner(leaf.offset) if leaf and paired else None
        if pair is None:
            return self.inputs.read(question._replace(key=("memory", origin, offset + UNPAIRED)))
        own, other = pair
        if own.type.sort is other.type.sort:
            moved = other.offset + offset - own.offset
            return self.inputs.read(question._replace(key=("memory", origin, moved)))
        data = self.inputs.read(Question(("memory", origin, other.offset), other.type))
        value, sort = codec(other.type).unpack(data, 0)[0], own.type.sort
        if sort.kind != "int" or other.type.sort.kind != "int" or sort.wrap(value) != value:
            raise Abandoned("a field's value does not fit its other type")
        start = offset - own.offset
        if start + question.type.size > own.type.size:
            raise Abandoned("an access spans fields that moved")
        return codec(own.type).pack(value)[start : start + question.type.size]

    def view(self, address: int, ctype: Pointer) -> None:
        """Note the type that a pointer from outside has in this run."""
        ref = self.inputs.locate(address)
        if ref and isinstance(ref.target, int):
            mine = self.views.setdefault(ref.target, ctype.target)
            if ref.offset and pairing(mine, self.inputs.types[ref.target]):
                raise Abandoned("a pointer leads into a struct whose layout changed")

    def _spend(self, size: int) -> None:
        """Count bytes that are handled in bulk against the step limit."""
        self.limit -= size
        if self.limit < 0:
            raise TooLong

    def copy(self, destination: int, source: int, size: int) -> None:
        if not size:
            return
        giver = self.reach(source, size)
        taker = self.reach(destination, size, True)
        at, to = source - giver.start, destination - taker.start
        if giver.sources and max(giver.state[at : at + size]) >= FIRST_SOURCE:
            self._spend(size)
            self._fetch_range(giver, source, size)
        moved = {
            address - source + destination: ctype
            for address, ctype in giver.cells.items()
            if source <= address <= source + size - ctype.size and ctype.sort.kind != "int"
        }
        taker.data[to : to + size] = giver.data[at : at + size]
        taker.state[to : to + size] = giver.state[at : at + size]
        taker.cells.update(moved)
        taker.spans.add((destination, destination + size))

    def fill(self, destination: int, byte: int, size: int) -> None:
        if size:
            block = self.reach(destination, size, True)
            self._spend(size // 16)
            at = destination - block.start
            block.data[at : at + size] = bytes([byte & 255]) * size
            block.state[at : at + size] = bytes(size)
            block.spans.add((destination, destination + size))

    def enter(self, local: tuple[Term, Local]) -> int:
        address, (_, ctype) = local
        self._locals += 1
        block = Block("local", address.value, ctype, self.inputs.base(STACK, self._locals))
        block.reset(ctype.size, self.inputs.garbage, UNDEFINED)
        self.blocks[block.base >> SLOT_BITS] = block
        return block.base

    def declare(self, address: int, size: int) -> None:
        block = self.blocks[address >> SLOT_BITS]
        block.reset(size, self.inputs.garbage, UNDEFINED)
        block.freed = False

    def expire(self, address: int) -> None:
        self.declare(address, 0)
        self.blocks[address >> SLOT_BITS].freed = True

    def leave(self, *addresses: int) -> None:
        for address in addresses:
            del self.blocks[address >> SLOT_BITS]
            self._departed.add(address >> SLOT_BITS)

    def allocate(self, size: int, replaces: int = 0) -> int:
        previous = self._freeable(replaces) if replaces else None
        self.allocations += 1
        if self.inputs.ask(Question(("fails", self.allocations - 1), FLAG, 0)):
            return 0
        block = Block("heap", "", VOID, self.inputs.base(HEAP, self.allocations))
        block.reset(size, self.inputs.garbage, UNDEFINED)
        self._spend(size // 64)
        self.blocks[block.base >> SLOT_BITS] = block
        if previous:
            self._inherit(block, previous, replaces)
            self.free(replaces)
        return block.base

    def _inherit(self, block: Block, previous: Block, address: int) -> None:
        size = len(block.data)
        if previous.kind == "heap":
            self.copy(block.base, address, min(size, len(previous.data)))
            return
        # How large an input object was is unknown, so all of the new block is input.
        shift = block.base - address
        first = previous.sources[0]
        block.refill(block.base, size, first._replace(address=first.address + shift))
        start, end = max(previous.start, address), min(previous.end, address + size)
        if start < end:
            self.copy(start + shift, start, end - start)

    def _freeable(self, address: int) -> Block:
        block = self.find(address)
        if block and block.freed and block.kind != "local":
            raise Faulted(Fault.DOUBLE_FREE, block=block)
        if block and block.kind == "heap" and address == block.base:
            return block
        # A caller may hand over a pointer past a header that the allocation starts with.
        if block and block.kind == "input" and address <= block.base:
            return block
        raise Faulted(Fault.INVALID, block=block)

    def free(self, address: int) -> None:
        if address:
            block = self._freeable(address)
            block.freed = True
            block.last_start, block.last_end = address, block.end
            block.reset(0, 0, DEFINED)

    def reachable(self, addresses: Iterable[int]) -> dict[int, Block]:
        found: dict[int, Block] = {}
        waiting = list(addresses)
        for address in waiting:
            slot = address >> SLOT_BITS
            if slot not in found and (block := self.find(address)):
                found[slot] = block
                waiting += block.pointers()
        return found

    def overwrite(self, block: Block, address: int, size: int, source: Source) -> None:
        """Let a body-less call write a range."""
        assert isinstance(source.origin, Output)
        self.views[source.origin] = source.type
        block.refill(address, size, source)
