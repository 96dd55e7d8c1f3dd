"""Where the scalars of a type lie, and how they correspond when a struct's layout changed."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from gitverify.ir.ctype import (
    BYTE,
    Array,
    CType,
    Field,
    Leaf,
    Pointer,
    Record,
    Scalar,
    Void,
    leaves,
)
from gitverify.semantics.concrete.case import Abandoned


def element(ctype: CType) -> CType:
    while isinstance(ctype, Array):
        ctype = ctype.element
    return ctype


def is_bytes(ctype: CType) -> bool:
    """Whether a pointer to this type says nothing about how much it points to."""
    return isinstance(ctype, Void) or (isinstance(ctype, Scalar) and "char" in ctype.name)


def _is_flexible(field: Field) -> bool:
    return isinstance(field.type, Array) and not field.type.length


def _covers(field: Field, offset: int) -> bool:
    if field.bits:
        first, width = field.bits
        return first // 8 <= offset - field.offset <= (first + width - 1) // 8
    return field.offset <= offset and (
        offset < field.offset + field.type.size or _is_flexible(field)
    )


def _leaf_within(ctype: CType, offset: int, path: str, start: int) -> Leaf | None:
    if isinstance(ctype, Scalar | Pointer):
        return Leaf(path, ctype, start)
    if isinstance(ctype, Array) and ctype.element.size:
        index, rest = divmod(offset, ctype.element.size)
        return _leaf_within(ctype.element, rest, f"{path}[{index}]", start + offset - rest)
    if not isinstance(ctype, Record) or not ctype.fields:
        return Leaf(path, BYTE, start + offset)
    fields = [field for field in ctype.fields if _covers(field, offset)]
    # Any bytes make a number, but not a pointer, so a union's pointer member has priority.
    for field in sorted(fields, key=lambda field: not isinstance(field.type, Pointer)):
        inner = f"{path}.{field.name}" if field.name else path
        if field.bits:
            return Leaf(inner, BYTE, start + offset, field.bits)
        if leaf := _leaf_within(field.type, offset - field.offset, inner, start + field.offset):
            return leaf
    return None


def leaf_at(ctype: CType, offset: int) -> Leaf | None:
    """The scalar that holds a byte of a row of `ctype`, with a path like `[2].x`. None in padding.

    A bit-field counts as its bytes.
    """
    if isinstance(ctype, Array):
        ctype = ctype.element
    if not ctype.size or isinstance(ctype, Void):
        return Leaf(f"[{offset}]", BYTE, offset)
    flexible = isinstance(ctype, Record) and ctype.fields and _is_flexible(ctype.fields[-1])
    index, rest = (0, offset) if flexible and offset >= 0 else divmod(offset, ctype.size)
    return _leaf_within(ctype, rest, f"[{index}]", offset - rest)


class Pairing(NamedTuple):
    """Two layouts of one type."""

    sizes: tuple[int, int]
    partners: dict[int, tuple[Leaf, Leaf]]
    """The scalars that both have, by their offset in the first."""

    def partner(self, offset: int) -> tuple[Leaf, Leaf] | None:
        """The scalar that starts at an offset in a row of the first type, and its counterpart."""
        index, rest = divmod(offset, self.sizes[0])
        if rest not in self.partners:
            return None
        mine, other = self.partners[rest]
        moved = index * self.sizes[1] + other.offset
        return mine._replace(offset=offset), other._replace(offset=moved)


def _shape(leaf: Leaf) -> object:
    return leaf.offset, leaf.type.sort, leaf.bits


def _parts(leaf: Leaf) -> list[Leaf]:
    if not leaf.bits:
        return [leaf]
    first, width = leaf.bits
    span = range(first // 8, (first + width + 7) // 8)
    return [Leaf(leaf.path, BYTE, leaf.offset + index) for index in span]


def _named_leaves(ctype: CType) -> dict[str, Leaf]:
    """By path. A union's bytes are numbered in order, so that moving it keeps their names."""
    named: dict[str, Leaf] = {}
    count: dict[str, int] = {}
    for leaf in leaves(ctype):
        path = leaf.path.partition("<")[0]
        count[path] = count.get(path, 0) + 1
        named[f"{path}#{count[path]}"] = leaf
    return named


@cache
def _pair(a: CType, b: CType) -> Pairing | str | None:
    mine, theirs = _named_leaves(a), _named_leaves(b)
    pairs = [(leaf, theirs[path]) for path, leaf in mine.items() if path in theirs]
    renamed = {_shape(leaf): leaf for path, leaf in theirs.items() if path not in mine}
    for path, leaf in mine.items():
        if path not in theirs and _shape(leaf) in renamed:
            pairs.append((leaf, renamed[_shape(leaf)]))
    complete = len(pairs) == len(mine) == len(theirs)
    if complete and a.size == b.size and all(_shape(x) == _shape(y) for x, y in pairs):
        return None
    packed = [(x, y) for x, y in pairs if x.bits or y.bits]
    bit_fields = sum(bool(leaf.bits) for leaf in (*mine.values(), *theirs.values()))
    if bit_fields != 2 * len(packed) or any(x.bits != y.bits for x, y in packed):
        return "its bit-fields changed"
    if isinstance(a, Record) and any(map(_is_flexible, a.fields or ())):
        return "its flexible member moved"
    parts = [pair for x, y in pairs for pair in zip(_parts(x), _parts(y), strict=True)]
    return Pairing((a.size, b.size), {x.offset: (x, y) for x, y in parts})


def pairing(a: CType, b: CType, numbers: bool = False) -> Pairing | None:
    """None if the bytes correspond as they lie. `numbers` pairs scalars of different widths too."""
    if a is b:
        return None
    a, b = element(a), element(b)
    if isinstance(a, Record) and isinstance(b, Record):
        if a.name != b.name or not a.size or not b.size or a.is_fixed or b.is_fixed:
            return None
    elif not (numbers and isinstance(a, Scalar) and isinstance(b, Scalar)):
        return None
    paired = _pair(a, b)
    if isinstance(paired, str):
        raise Abandoned(f"{a} has no counterpart: {paired}")
    return paired
