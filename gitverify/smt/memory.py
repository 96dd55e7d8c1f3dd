"""Memory without an array theory.

A load is unfolded over the writes below it until it reaches a memory that nothing is known about,
where it is an uninterpreted function. Two memories are equal if they agree at an arbitrary address.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations, islice
from math import gcd

from gitverify.ir import memory
from gitverify.ir.integers import cast, eq, le, linear, lt, mul, neg, offset, shr, split, sub
from gitverify.ir.sorts import MEMORY, POINTER, U8, U64, WORLD, Sort, unsigned
from gitverify.ir.terms import FALSE, Term, and_, by_age, const, implies, ite, subterms, var

WRITES = ("store", "fill", "copy")
_LARGEST_TABLE = 1100
_MOST_CALL_PAIRS = 80
_MOST_CELLS = 16


def _gap(origin: Term, address: Term) -> Term:
    return sub(cast(address, U64), cast(origin, U64))


@cache
def unfold(load: Term, bytewise: bool) -> Term | None:
    """An equal term that is one step nearer to plain reads, or None if there is no such step.

    Unless `bytewise`, accesses that overlap in part stay uninterpreted.
    """
    below, address = load.args
    sort = load.sort
    if below.op == "table":
        return _look_up(load)
    if below.op in WRITES:
        return _over_write(load, bytewise)
    if sort is not unsigned(sort):
        return memory.from_bits(memory.load(below, address, unsigned(sort)), sort)
    return _by_bytes(load) if bytewise and sort.size > 1 else None


def _by_bytes(load: Term) -> Term:
    below, address = load.args
    parts = [memory.load(below, offset(address, index), U8) for index in range(load.sort.size)]
    return memory.from_bytes(parts, load.sort)


def _look_up(load: Term) -> Term | None:
    table, address = load.args
    place = cast(address, U64)
    first, strides = linear(place)
    stride = gcd(*strides.values()) or 1
    last = int(min(len(table.value[0]) - load.sort.size, place.high))
    places = range(first % stride, last + 1, stride)
    if not strides or not places or len(places) > _LARGEST_TABLE:
        return None
    value = memory.table_entry(table, places[-1], load.sort)
    for at in reversed(places[:-1]):
        value = ite(eq(place, const(at, U64)), memory.table_entry(table, at, load.sort), value)
    return value


def _over_write(load: Term, bytewise: bool) -> Term:
    write, address = load.args
    sort, size = load.sort, const(load.sort.size, U64)
    extent, gap = memory.extent(write), _gap(write.args[1], address)
    before = memory.load(write.args[0], address, sort)
    if write.op == "store" and extent is size:
        inside, value = eq(write.args[1], address), write.args[2]
        value = value if value.sort is sort else memory.from_bits(memory.to_bits(value), sort)
    else:
        inside = and_(le(size, extent), le(gap, sub(extent, size)))
        inside = lt(gap, extent) if sort.size == 1 else inside
        value = _written(write, gap, load)
    constant, strides = linear(gap)
    length, lengths = linear(extent)
    if gcd(constant, length, *strides.values(), *lengths.values()) % sort.size == 0:
        return ite(inside, value, before)
    apart = and_(le(extent, gap), le(size, neg(gap)))
    partial = _by_bytes(load) if bytewise else var(f"overlap#{load.id}", sort)
    return ite(inside, value, ite(apart, before, partial))


def _written(write: Term, gap: Term, load: Term) -> Term:
    if write.op == "fill":
        return memory.repeated(write.args[3], load.sort)
    if write.op == "copy":
        return memory.load(write.args[3], offset(write.args[4], gap), load.sort)
    bits = memory.to_bits(write.args[2])
    return memory.from_bits(shr(bits, mul(gap, const(8, U64))), load.sort)


def _extensionality(a: Term, b: Term) -> Term:
    places = _aligned_differences(a, b) or [(var(f"address#{a.id}#{b.id}", POINTER), U8)]
    agree = [eq(memory.load(a, *place), memory.load(b, *place)) for place in places]
    return implies(and_(*agree), eq(a, b))


def _aligned_differences(a: Term, b: Term) -> list[tuple[Term, Sort]]:
    """All that may differ, if that is a few elements of one array: words are cheaper than bytes."""
    shared = set(subterms((a,), (), memory.layers)).intersection(subterms((b,), (), memory.layers))
    for base in sorted(shared, key=by_age, reverse=True)[:_MOST_CELLS]:
        mine, theirs = (memory.written_cells(each, base) for each in (a, b))
        if mine is not None and theirs is not None:
            places = list(dict.fromkeys(mine + theirs))
            arrays = {(split(address)[0], sort) for address, sort in places}
            return places if len(arrays) == 1 and len(places) <= _MOST_CELLS else []
    return []


def lemmas(terms: Sequence[Term]) -> Iterator[Term]:
    """Extensionality wherever it can matter: for compared memories, and for calls that may match.

    `terms` lists a formula's subterms, each after its arguments.
    """
    pairs = {t.args for t in terms if t.op == "eq" and t.args[0].sort is MEMORY}
    for one, other in islice(_matching_calls(terms), _MOST_CALL_PAIRS):
        arguments = zip(one.args, other.args, strict=True)
        pairs.update((a, b) for a, b in arguments if a.sort is MEMORY and a is not b)
    return (_extensionality(*pair) for pair in sorted(pairs, key=lambda p: (p[0].id, p[1].id)))


def _matching_calls(terms: Sequence[Term]) -> Iterator[tuple[Term, Term]]:
    """Calls of one function that can have had equally many events before them."""
    events: dict[Term, tuple[int, int]] = {}
    alike: dict[tuple[object, ...], list[Term]] = defaultdict(list)
    for term in terms:
        if term.sort is WORLD:
            earlier = [events[arg] for arg in term.args if arg.sort is WORLD] or [(0, 0)]
            step = term.op == "apply"
            events[term] = min(e[0] for e in earlier) + step, max(e[1] for e in earlier) + step
            if step:
                alike[term.value, *[arg.sort for arg in term.args]].append(term)
    for calls in alike.values():
        for one, other in combinations(calls, 2):
            (first, last), (other_first, other_last) = events[one], events[other]
            arguments = list(zip(one.args, other.args, strict=True))
            if (
                first <= other_last
                and other_first <= last
                and any(a.sort is MEMORY and a is not b for a, b in arguments)
                and all(eq(a, b) is not FALSE for a, b in arguments)
            ):
                yield one, other
