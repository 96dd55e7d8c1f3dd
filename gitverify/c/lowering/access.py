"""Reads and writes of places: registers, memory, bit-fields and whole structs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gitverify.c.lowering import exposure, operators, types
from gitverify.c.lowering.context import Context
from gitverify.c.lowering.types import Type
from gitverify.c.lowering.values import NOTHING, Place, Value
from gitverify.errors import Unsupported
from gitverify.ir import integers
from gitverify.ir.ctype import BYTE, Pointer, Scalar, leaves
from gitverify.ir.graph import Access, Copy, Declare, Fault, Load, Store
from gitverify.ir.integers import bitwise, cast, offset, shl, shr
from gitverify.ir.sorts import Sort, integer, unsigned
from gitverify.ir.terms import TRUE, Term, const

Bits = tuple[int, int]


def _has_volatile_part(declared: Type) -> bool:
    if declared.kind == "record" and any(
        _has_volatile_part(m.type) for m in declared.record.members
    ):
        return True
    return (
        _has_volatile_part(declared.target) if declared.kind == "array" else is_volatile(declared)
    )


def is_volatile(declared: Type) -> bool:
    return "volatile" in declared.qualifiers


def touch(ctx: Context, place: Place) -> None:
    """Note an access to memory, and check the indexes that led to it."""
    for condition in place.bounds:
        ctx.check(condition, Fault.BOUNDS)
    if is_volatile(place.type):
        ctx.affect(("ordered", "volatile"))
    if "const" not in place.type.qualifiers or integers.split(place.term)[0].op != "object":
        ctx.effects.append(("memory", None))


def _access(place: Place) -> Access:
    own = place.type
    held = own.passed if place.storage == "static" else own.scalar
    assert isinstance(held, (Scalar, Pointer))
    return Access(held, is_volatile(own), False, place.within, "_Atomic" in own.qualifiers)


def read(ctx: Context, place: Place) -> Value:
    own = place.type
    if place.storage == "register":
        ctx.effects.append(("read", place.term))
        ctx.mention(place.term, TRUE)
        if origin := ctx.origins.get(place.term):
            own = own._replace(origin=origin)
        return Value(place.term, own.unqualified)
    exposure.use(own)
    if own.kind in ("array", "function"):
        return Value(place.term, types.decayed(own))
    if own.kind == "void":
        return NOTHING
    touch(ctx, place)
    if own.kind == "record":
        whole = Value(place.term, own)
        return whole._replace(parts=parts(ctx, whole)) if _has_volatile_part(own) else whole
    return _held(ctx, place, load(ctx, place.term, _access(place), place.bits))


def _held(ctx: Context, place: Place, term: Term) -> Value:
    own = place.type.unqualified
    if place.bits and own.name != "_Bool":
        own = ctx.target.bit_field(own, place.bits[1])
    return Value(cast(term, own.sort), own)


def write(ctx: Context, place: Place, value: Value) -> Value:
    """Assign, with conversion. The result is the value of the assignment."""
    value = operators.convert(ctx, value, place.type)
    if place.storage == "register":
        ctx.affect(("write", place.term))
        ctx.unsettled.add(place.term)
        ctx.assign(place.term, value.term)
        if value.type.origin:
            ctx.origins[place.term] = value.type.origin
        return value if value.term.op == "const" else Value(place.term, value.type)
    touch(ctx, place)
    if exposure.is_dropped(ctx, place, value):
        # The memory has to be there all the same.
        load(ctx, place.term, Access(BYTE, copying=True, within=place.within))
        if not place.type.is_scalar:
            return value
        return _held(ctx, place, _narrowed(place, value.term))
    if place.type.kind == "record":
        if value.parts is None and not _has_volatile_part(place.type):
            ctx.emit(Copy(place.term, value.term, place.type.size_term, apart=True))
        else:
            value = value._replace(parts=parts(ctx, value))
            scatter(ctx, place, value.parts or ())
        return value if value.parts is not None else Value(place.term, place.type)
    access = _access(place)
    term = cast(value.term, access.type.sort)
    store(ctx, place.term, term, access, place.bits)
    return _held(ctx, place, _narrowed(place, term))


def _narrowed(place: Place, term: Term) -> Term:
    return _extended(term, place.bits[1], term.sort) if place.bits else term


def parts(ctx: Context, value: Value) -> tuple[Term, ...]:
    """The scalars as which a value is passed or returned."""
    if value.type.kind != "record":
        if not value.type.is_scalar:
            raise Unsupported(value.type.reason or "a value of type void")
        return (value.term,)
    if value.parts is not None:
        return value.parts
    volatile = _has_volatile_part(value.type)
    return tuple(
        load(ctx, offset(value.term, leaf.offset), Access(leaf.type, volatile, True), leaf.bits)
        for leaf in leaves(value.type.passed)
    )


def scatter(ctx: Context, place: Place, terms: Sequence[Term]) -> None:
    volatile = _has_volatile_part(place.type)
    for leaf, term in zip(leaves(place.type.passed), terms, strict=True):
        access = Access(leaf.type, volatile, True)
        store(ctx, offset(place.term, leaf.offset), term, access, leaf.bits)


def scratch(ctx: Context, own: Type, name: str = ".value") -> Place:
    """A new local in memory, which starts its life here."""
    place = Place(ctx.local(ctx.unique(name), own.ir), own, is_bounded=True)
    ctx.emit(Declare(place.term, own.size_term))
    return place


def in_memory(ctx: Context, value: Value) -> Place:
    """Where a struct's value lies."""
    if value.parts is None:
        return Place(value.term, value.type, is_bounded=True)
    place = scratch(ctx, value.type.unqualified)
    scatter(ctx, place, value.parts)
    return place


def _extended(term: Term, width: int, sort: Sort) -> Term:
    """The low `width` bits of a term, as a value of `sort`."""
    if not sort.signed:
        return bitwise("band", cast(term, sort), const((1 << width) - 1, sort))
    spare = const(sort.bits - width, sort)
    return shr(shl(cast(term, sort), spare), spare)


def _chunks(ctx: Context, access: Access, bits: Bits) -> Iterator[tuple[int, Access]]:
    """The aligned-size pieces of the bytes that a bit-field covers, each with its offset."""
    start, end = bits[0] // 8, (sum(bits) + 7) // 8
    while start < end:
        size = 1 << min(3, (end - start).bit_length() - 1)
        within = access.within and (access.within[0] + start, access.within[1])
        yield start, access._replace(type=ctx.target.sized(size, False).scalar, within=within)
        start += size


def _require_room(ctx: Context, access: Access) -> None:
    if ctx.target.word < 8 and isinstance(access.type, Pointer):
        remedy = "use a compiler for a 64-bit target, with --cc"
        raise Unsupported("a pointer that is kept in memory, on a 32-bit target", remedy=remedy)


def load(ctx: Context, address: Term, access: Access, bits: Bits | None = None) -> Term:
    sort = access.type.sort
    _require_room(ctx, access)
    if bits is None:
        register = ctx.temporary(sort)
        ctx.emit(Load(register, address, access))
        return register
    word = unsigned(sort)
    pieces = []
    for start, chunk in _chunks(ctx, access, bits):
        piece = cast(load(ctx, offset(address, start), chunk), word)
        pieces.append(_moved(piece, 8 * start - bits[0]))
    return _extended(bitwise("bor", *pieces), bits[1], sort)


def _moved(term: Term, left: int) -> Term:
    return (shl if left > 0 else shr)(term, const(abs(left), term.sort))


def store(
    ctx: Context, address: Term, term: Term, access: Access, bits: Bits | None = None
) -> None:
    _require_room(ctx, access)
    if bits is None:
        ctx.emit(Store(address, term, access))
        return
    for start, chunk in _chunks(ctx, access, bits):
        sort, at = chunk.type.sort, offset(address, start)
        mask = sort.wrap((1 << bits[1]) - 1 << bits[0] >> 8 * start)
        word = integer(max(sort.bits, term.sort.bits), False)
        piece = cast(_moved(cast(term, word), bits[0] - 8 * start), sort)
        if mask != sort.high:
            others = bitwise(
                "band", load(ctx, at, chunk._replace(copying=True)), const(~mask, sort)
            )
            piece = bitwise("bor", others, bitwise("band", piece, const(mask, sort)))
        ctx.emit(Store(at, piece, chunk))
