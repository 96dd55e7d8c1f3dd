"""C types with their layout.

Proofs need only sorts. Types say how to build a well-formed input, how to print it as C, and how
a struct's fields correspond between versions. Qualifiers are the front end's concern.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from gitverify.ir.sorts import POINTER, U8, Sort


class Void(NamedTuple):
    size: int = 1
    align: int = 1


class Scalar(NamedTuple):
    """An integer, enum, `_Bool` or float."""

    name: str
    """The standard spelling, without typedefs: `unsigned long`. For an enum, of its integer."""
    sort: Sort
    size: int
    align: int
    enumerators: tuple[tuple[str, int], ...] = ()


class Pointer(NamedTuple):
    target: CType
    sort: Sort = POINTER
    size: int = 8
    align: int = 8


class Array(NamedTuple):
    element: CType
    length: int | None
    """None if it is flexible, incomplete or variable."""

    @property
    def size(self) -> int:
        return self.element.size * (self.length or 0)

    @property
    def align(self) -> int:
        return self.element.align


class Field(NamedTuple):
    name: str
    """Empty for an anonymous struct or union."""
    type: CType
    offset: int
    bits: tuple[int, int] | None = None
    """For a bit-field: its first bit, counted from the low bit at `offset`, and its width."""


class Record:
    """A struct or union. It is completed in place, since it may point to itself."""

    def __init__(self, name: str, is_union: bool) -> None:
        self.name = name
        """How a reader knows it: `struct node`, or the typedef name if it has no tag."""
        self.is_union = is_union
        self.fields: tuple[Field, ...] | None = None
        self.size = 0
        self.align = 1
        self.is_fixed = False
        """Whether its members correspond to another version's by offset, and not by name."""

    def __repr__(self) -> str:
        return self.name


class Signature(NamedTuple):
    result: CType
    parameters: tuple[CType, ...] | None
    """None if there is no prototype."""
    variadic: bool = False
    size: int = 1
    align: int = 1


CType: TypeAlias = Void | Scalar | Pointer | Array | Record | Signature
VOID = Void()
BYTE = Scalar("unsigned char", U8, 1, 1)


class Leaf(NamedTuple):
    """A scalar part of a value."""

    path: str
    """What follows the value's name in C: `.origin.x`, `[3]`, or nothing for a scalar."""
    type: Scalar | Pointer
    offset: int
    bits: tuple[int, int] | None = None


def leaves(ctype: CType, path: str = "", offset: int = 0) -> Iterator[Leaf]:
    """The scalars that a value is passed and returned as. A union counts as its bytes."""
    match ctype:
        case Scalar() | Pointer():
            yield Leaf(path, ctype, offset)
        case Array(element, length):
            for index in range(length or 0):
                yield from leaves(element, f"{path}[{index}]", offset + index * element.size)
        case Record(is_union=True):
            for index in range(ctype.size):
                yield Leaf(f"{path}.<byte {offset + index}>", BYTE, offset + index)
        case Record():
            for field in ctype.fields or ():
                inner = f"{path}.{field.name}" if field.name else path
                for leaf in leaves(field.type, inner, offset + field.offset):
                    yield leaf._replace(bits=field.bits) if field.bits else leaf
