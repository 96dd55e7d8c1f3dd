"""Types and values as C that needs none of the user's declarations."""

from __future__ import annotations

import math

from gitverify.ir.ctype import Array, CType, Leaf, Pointer, Record, Scalar, Void
from gitverify.replay.naming import quoted

_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long long"}


class Inexpressible(Exception):
    """The harness cannot set up this input, or cannot observe the difference."""


def scalar_type(ctype: Scalar | Pointer) -> str:
    if isinstance(ctype, Pointer):
        return "void *"
    if ctype.sort.kind == "float" and ctype.size <= 8:
        return "float" if ctype.size == 4 else "double"
    if ctype.size not in _INTEGERS or not ctype.sort.bits:
        raise Inexpressible
    if ctype.name in ("_Bool", "char", "long", "unsigned long"):
        return ctype.name
    sign = "unsigned " if not ctype.sort.signed else "signed " if ctype.size == 1 else ""
    return sign + _INTEGERS[ctype.size]


def literal(value: int | float) -> str:
    if isinstance(value, float):
        if math.isnan(value):
            return '__builtin_nan("")'
        return repr(value).replace("inf", "__builtin_inf()")
    if not -(1 << 63) <= value < 1 << 64:
        raise Inexpressible
    if value == -(1 << 63):
        return f"({value + 1} - 1)"
    return f"{value}u" if value >> 63 > 0 else str(value)


def string(text: str) -> str:
    """Names from preprocessed text are in Latin-1, and so is what the harness prints."""
    return quoted(text.encode("latin-1", "replace"))


def at(pointer: str, offset: int, ctype: Scalar | Pointer) -> str:
    return f"AT({scalar_type(ctype)}, {pointer}, {offset})"


def part(variable: str, leaf: Leaf) -> str:
    """A scalar inside a variable."""
    if leaf.bits:
        raise Inexpressible
    return at(f"&{variable}", leaf.offset, leaf.type) if leaf.path else variable


class Mirrors:
    """Structs that are laid out and passed like the user's, whose own names are out of reach."""

    def __init__(self) -> None:
        self.definitions: list[str] = []
        self._names: dict[Record, str] = {}

    def declare(self, ctype: CType, name: str = "") -> str:
        match ctype:
            case Scalar() | Pointer():
                return f"{scalar_type(ctype)} {name}".replace("* ", "*").strip()
            case Void():
                return f"void {name}".strip()
            case Array(element, length):
                return self.declare(element, f"{name}[{length or 0}]")
            case Record():
                return f"{self._mirror(ctype)} {name}".strip()
        raise Inexpressible

    def _mirror(self, record: Record) -> str:
        if record not in self._names:
            fields = record.fields or ()
            if any(field.bits for field in fields):
                raise Inexpressible
            members = [self.declare(f.type, f"field{index}") for index, f in enumerate(fields)]
            name = f"{'union' if record.is_union else 'struct'} mirror{len(self._names)}"
            self._names[record] = name
            self.definitions += [
                f"{name} {{ {' '.join(f'{member};' for member in members)} }}; /* {record.name} */",
                f'_Static_assert(sizeof({name}) == {record.size}, "same layout");',
            ]
        return self._names[record]
