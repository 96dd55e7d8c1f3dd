"""The objects of a running program, and the encoding of scalars in their bytes."""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import cache
from typing import Any, Literal, NamedTuple

from gitverify.errors import Unsupported
from gitverify.ir.ctype import CType, Pointer, Scalar
from gitverify.ir.graph import Access
from gitverify.ir.sorts import EXTENDED, POINTER
from gitverify.semantics.concrete.case import Abandoned, Origin, Target

SLOT_BITS = 40
"""An address is a slot, which identifies the object, and an offset from the slot's middle."""
LARGEST = 1 << 21
DEFINED, UNDEFINED, FIRST_SOURCE = 0, 1, 2
"""A byte's state. From `FIRST_SOURCE` on, it is still to be fetched from one of the sources."""

Kind = Literal["input", "global", "constant", "function", "heap", "local"]


class Garbage(int):
    """Uninitialised bits on their way from one place to another."""


class Codec:
    """How one kind of access reads and writes bytes."""

    __slots__ = ("access", "defined", "mask", "pack", "size", "type", "unpack")

    def __init__(self, access: Access) -> None:
        sort, size = access.type.sort, access.type.size
        if sort is EXTENDED:
            raise Unsupported("long double cannot be executed")
        self.access = access
        self.type = access.type
        self.size = size
        self.defined = bytes(size)
        self.mask = (1 << 8 * size) - 1
        self.unpack: Callable[[bytes | bytearray, int], tuple[Any, ...]]
        self.pack: Callable[[Any], bytes]
        if sort.kind == "float":
            layout = struct.Struct("<f" if size == 4 else "<d")
            self.unpack, self.pack = layout.unpack_from, layout.pack
            return
        self.pack = lambda value: (value & self.mask).to_bytes(size, "little")
        if code := {1: "B", 2: "H", 4: "I", 8: "Q"}.get(size):
            self.unpack = struct.Struct("<" + (code.lower() if sort.signed else code)).unpack_from
        else:
            self.unpack = lambda data, at: (
                int.from_bytes(data[at : at + size], "little", signed=sort.signed),
            )


@cache
def codec(ctype: Scalar | Pointer) -> Codec:
    return Codec(Access(ctype))


class Source(NamedTuple):
    """Where a block's unread bytes come from."""

    origin: Origin
    address: int
    """Where the origin's offset 0 lies."""
    type: CType
    call: int = 0
    image: Block | None = None
    """A global's initial content."""


class Block:
    """An input object has no known size: its `data` spans exactly what the run has touched."""

    __slots__ = (
        "base", "cells", "data", "escaped", "freed", "kind", "last_end", "last_start", "name",
        "sources", "spans", "start", "state", "structs", "type", "unbounded", "writable",
    )  # fmt: skip

    def __init__(self, kind: Kind, name: Target, ctype: CType, base: int) -> None:
        self.kind = kind
        self.name = name
        self.type = ctype
        self.base = self.start = base
        self.data = bytearray()
        self.state = bytearray()
        self.sources: list[Source] = []
        self.cells: dict[int, Scalar | Pointer] = {}
        """By address: the scalars that were stored, and the pointers that were fetched."""
        self.spans: set[tuple[int, int]] = set()
        """The addresses that were written in bulk."""
        self.unbounded: dict[int, int] = {}
        self.structs: dict[int, int] = {}
        """By address: the size of the largest struct that a member was taken from."""
        self.writable = True
        self.freed = False
        self.last_start, self.last_end = self.base, 0
        """The pointer by which it was freed, and its end then."""
        self.escaped = False

    @property
    def end(self) -> int:
        return self.start + len(self.data)

    @property
    def extent(self) -> int:
        """Where it must end at the earliest, since a struct comes whole."""
        return max([self.end, self.last_end, *map(sum, self.structs.items())])

    def reset(self, size: int, byte: int, state: int) -> None:
        if not 0 <= size <= LARGEST:
            raise Abandoned("an object is too large")
        self.data = bytearray([byte]) * size
        self.state = bytearray([state]) * size
        self.cells, self.spans, self.unbounded = {}, set(), {}

    def grow(self, address: int, size: int) -> None:
        if not self.data:
            self.start = address
        before, after = self.start - address, address + size - self.end
        if max(before, after) + len(self.data) > LARGEST:
            raise Abandoned("an input object is too large")
        if after > 0:
            self.data += bytes(after)
            self.state += bytes([FIRST_SOURCE]) * after
        if before > 0:
            self.data[:0] = bytes(before)
            self.state[:0] = bytes([FIRST_SOURCE]) * before
            self.start = address

    def refill(self, address: int, size: int, source: Source) -> None:
        """Let a range take its content from `source`."""
        if len(self.sources) + FIRST_SOURCE > 255:
            self._forget_sources()
        at = address - self.start
        self.state[at : at + size] = bytes([FIRST_SOURCE + len(self.sources)]) * size
        self.sources.append(source)

    def _forget_sources(self) -> None:
        used = sorted({FIRST_SOURCE, *self.state} - {DEFINED, UNDEFINED})
        if len(used) > 128:
            raise Abandoned("too many calls wrote to one object")
        numbers = bytes(range(FIRST_SOURCE, FIRST_SOURCE + len(used)))
        self.state = self.state.translate(bytes.maketrans(bytes(used), numbers))
        self.sources = [self.sources[state - FIRST_SOURCE] for state in used]

    def pointers(self) -> list[int]:
        """The pointers that it evidently holds."""
        data, start = self.data, self.start
        return [
            int.from_bytes(data[address - start : address - start + POINTER.size], "little")
            for address, ctype in self.cells.items()
            if ctype.sort is POINTER and self.state[address - start] == DEFINED
        ]

    def snapshot(self) -> Block:
        if not self.writable:
            return self
        twin = Block(self.kind, self.name, self.type, self.base)
        twin.start, twin.freed = self.start, self.freed
        twin.data, twin.state, twin.sources = self.data[:], self.state[:], self.sources[:]
        twin.cells, twin.spans = self.cells.copy(), self.spans.copy()
        twin.unbounded = self.unbounded.copy()
        return twin
