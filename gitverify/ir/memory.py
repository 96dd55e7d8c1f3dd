"""Memory terms: byte-addressed and little-endian, with what is evident resolved as they are built.

Two pointers are evidently apart when they come from different objects, or from one root at
constant offsets. Loads skip such stores, and such stores are kept in one order, so that reordered
assignments give the same term. The solver's encoding (`smt.memory`) settles the rest.
"""

from __future__ import annotations

from functools import cache

from gitverify.ir import floats
from gitverify.ir.integers import (
    ALLOCATION,
    bitwise,
    cast,
    combine,
    is_somewhere,
    offset,
    shl,
    shr,
    split,
    sub,
)
from gitverify.ir.sorts import I64, MEMORY, POINTER, U8, U64, Sort, integer, unsigned
from gitverify.ir.terms import NULL, Term, const, ite, make, subterms, var

INITIAL = var("memory", MEMORY)
RESTRICTED = "restrict"
"""The uninterpreted function that marks an input as the only way to its object."""
LOCAL_PREFIX = "%"
"""Starts the key of a local in memory."""
_SORTED_DEPTH = 80


def _is_own(root: Term) -> bool:
    """Whether this is an object that the run itself created."""
    if root.op == "object":
        return bool(root.value.startswith(LOCAL_PREFIX))
    return root.op == "apply" and root.value == ALLOCATION


def _is_input(root: Term) -> bool:
    if root.op == "load":
        return root.args[0] is INITIAL
    return root.op == "var" and bool(root.value.startswith("input:"))


def _is_restricted(root: Term) -> bool:
    return root.op == "apply" and root.value == RESTRICTED


@cache
def separate(a: Term, b: Term) -> bool:
    """Whether accesses through two roots cannot meet."""
    if a is b:
        return False
    for one, other in ((a, b), (b, a)):
        if one.op == "ite":
            return all(arm is NULL or separate(split(arm)[0], other) for arm in one.args[1:])
    if a.op == b.op == "apply" and a.value == b.value == ALLOCATION:
        count = sub(a.args[0], b.args[0])
        return count.op == "const" and count.value != 0
    named = [r.op == "object" or _is_own(r) or _is_restricted(r) for r in (a, b)]
    if all(named):
        return True
    one, other = (a, b) if named[0] else (b, a)
    return (_is_own(one) or _is_restricted(one)) and _is_input(other)


def distance(origin: Term, pointer: Term) -> int | None:
    """How many bytes `pointer` lies after `origin`, if that is a constant."""
    (root, start), (other_root, end) = split(origin), split(pointer)
    if root is not other_root:
        return None
    if start.op == end.op == "const":
        return I64.wrap(end.value - start.value)
    gap = sub(end, start)
    return I64.wrap(gap.value) if gap.op == "const" else None


def extent(write: Term) -> Term:
    """The number of bytes that a store, fill or copy writes."""
    return const(write.args[2].sort.size, U64) if write.op == "store" else write.args[2]


def _misses(write: Term, address: Term, size: int) -> bool:
    gap = distance(write.args[1], address)
    if gap is None:
        return separate(split(write.args[1])[0], split(address)[0])
    return gap + size <= 0 or gap >= extent(write).high


def to_bits(value: Term) -> Term:
    if value.sort.kind == "float":
        return floats.reinterpret(value, unsigned(value.sort))
    return cast(value, unsigned(value.sort))


def from_bits(bits: Term, sort: Sort) -> Term:
    bits = cast(bits, unsigned(sort))
    return floats.reinterpret(bits, sort) if sort.kind == "float" else cast(bits, sort)


def from_bytes(parts: list[Term], sort: Sort) -> Term:
    word = unsigned(sort)
    placed = [shl(cast(part, word), const(8 * index, word)) for index, part in enumerate(parts)]
    return from_bits(bitwise("bor", *placed), sort)


def repeated(byte: Term, sort: Sort) -> Term:
    """What a load sees in memory that was filled with `byte`."""
    word = unsigned(sort)
    return from_bits(combine(word, 0, [(cast(byte, word), int(word.high) // 255)]), sort)


def placed(key: str, size: Term, contents: Term | None = None) -> Term:
    """The address of an object whose size is known, and whose `contents` are if it is constant.

    They are part of its identity: a table that changed is another object.
    """
    return make("object", POINTER, (size, contents) if contents else (size,), key)


def table(data: bytes, pointers: tuple[tuple[int, Term], ...]) -> Term:
    """Memory that holds `data` from address zero on."""
    contents = data, tuple(place for place, _ in pointers)
    return make("table", MEMORY, tuple(target for _, target in pointers), contents)


def source_of(memory: Term, address: Term) -> tuple[Term, Term]:
    """Where to read: a constant object is read from its own table, whatever the memory."""
    root, moved = split(address)
    if root.op == "object" and len(root.args) == 2:
        return root.args[1], offset(NULL, moved)
    return memory, address


@cache
def names_objects(root: Term) -> bool:
    """Whether this is a choice between pointers, of which some are to known objects."""
    arms = [split(arm)[0] for arm in root.args[1:]] if root.op == "ite" else []
    return any(is_somewhere(arm) or names_objects(arm) for arm in arms)


def table_entry(memory: Term, place: int, sort: Sort) -> Term:
    data, places = memory.value
    for start, target in zip(places, memory.args, strict=True):
        if start == place and sort.size == POINTER.size:
            return target if sort is POINTER else from_bits(to_bits(target), sort)
        if start - sort.size < place < start + POINTER.size:
            return make("load", sort, (memory, offset(NULL, place)))
    word = int.from_bytes(data[place : place + sort.size] if place >= 0 else b"", "little")
    return from_bits(const(word, unsigned(sort)), sort)


def load(memory: Term, address: Term, sort: Sort) -> Term:
    # Signedness is a reading of the bits, so it stays outside: both versions then load one term.
    if sort.kind == "int" and sort.signed:
        return cast(_load(memory, address, unsigned(sort)), sort)
    return _load(memory, address, sort)


@cache
def _load(memory: Term, address: Term, sort: Sort) -> Term:
    root, moved = split(address)
    if names_objects(root):
        arms = [_load(memory, offset(arm, moved), sort) for arm in root.args[1:]]
        return ite(root.args[0], *arms)
    memory, address = source_of(memory, address)
    while memory.op in ("store", "fill", "copy") and _misses(memory, address, sort.size):
        memory = memory.args[0]
    if memory.op == "ite":
        condition, then, otherwise = memory.args
        return ite(condition, _load(then, address, sort), _load(otherwise, address, sort))
    if memory.op == "table":
        if (place := distance(NULL, address)) is not None:
            return table_entry(memory, place, sort)
    elif memory.op in ("store", "fill", "copy"):
        gap = distance(memory.args[1], address)
        written = extent(memory)
        if gap is not None and gap >= 0 and gap + sort.size <= written.low:
            return _load_within(memory, gap, sort)
        if gap is not None and written.op == "const":
            parts = [_load(memory, offset(address, index), U8) for index in range(sort.size)]
            return from_bytes(parts, sort)
    return make("load", sort, (memory, address))


def _load_within(write: Term, gap: int, sort: Sort) -> Term:
    if write.op == "fill":
        return repeated(write.args[3], sort)
    if write.op == "copy":
        return _load(write.args[3], offset(write.args[4], gap), sort)
    value = write.args[2]
    if value.sort is sort:
        return value
    bits = to_bits(value)
    return from_bits(shr(bits, const(8 * gap, bits.sort)), sort)


def _rank(address: Term) -> tuple[int, int, int]:
    root, moved = split(address)
    return root.id, moved.op != "const", moved.value if moved.op == "const" else moved.id


def store(memory: Term, address: Term, value: Term) -> Term:
    if value.sort.kind == "int":
        value = cast(value, integer(value.sort.bits, False))
    size, rank = value.sort.size, _rank(address)
    later: list[Term] = []
    below = memory
    while below.op == "store" and len(later) < _SORTED_DEPTH:
        if below.args[1] is address and below.args[2].sort.size == size:
            below = below.args[0]
        elif _rank(below.args[1]) > rank and _misses(below, address, size):
            later.append(below)
            below = below.args[0]
        else:
            break
    if value.op != "load" or value is not _load(below, address, value.sort):
        below = make("store", MEMORY, (below, address, value))
    for write in reversed(later):
        below = make("store", MEMORY, (below, *write.args[1:]))
    return below


def fill(memory: Term, address: Term, size: Term, byte: Term) -> Term:
    return make("fill", MEMORY, (memory, address, size, byte)) if size.high else memory


def copy(memory: Term, address: Term, size: Term, source: Term, start: Term) -> Term:
    """Write `size` bytes at `address`, taken from `start` in the memory `source`."""
    source, start = source_of(source, start)
    return make("copy", MEMORY, (memory, address, size, source, start)) if size.high else memory


def layers(term: Term) -> tuple[Term, ...]:
    """The memories that a store or a choice is made on."""
    return term.args[1:] if term.op == "ite" else term.args[:1] if term.op == "store" else ()


def written_cells(after: Term, before: Term) -> list[tuple[Term, Sort]] | None:
    """Where `after` differs from `before`, if it does only by stores."""
    cells: dict[tuple[Term, Sort], None] = {}
    for layer in subterms((after,), (before,), layers):
        if layer.op == "store":
            cells[layer.args[1], layer.args[2].sort] = None
        elif layer.op != "ite":
            return None
    return list(cells)
