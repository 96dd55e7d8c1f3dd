"""The values and types of numbers, characters and strings, and the keys of string literals."""

from __future__ import annotations

import math
import re

from gitverify.c.lowering.types import Target, Type, array_of, width
from gitverify.errors import Unsupported
from gitverify.ir import floats
from gitverify.ir.program import STRING_PREFIX, Image, Variable
from gitverify.ir.sorts import EXTENDED, F32, F64, Sort
from gitverify.ir.terms import Term, apply, const

_FLOAT = (
    r"(?:0x(?P<hex>[\da-f.]+)p|(?P<decimal>[\d.]+)e?)(?P<power>[-+]?\d+)?(?P<suffix>[fl]?|f32|f64)"
)
_FLOAT_TYPES = {"": "double", "f": "float", "l": "long double", "f32": "float", "f64": "double"}
_PIECE = r"(?s)\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|(.))|([^\\]+)"
_ESCAPES = {"a": 7, "b": 8, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13, "e": 27, "E": 27}
_PREFIXES = ("", "u", "U", "L")


def number(text: str, target: Target) -> tuple[Term, Type]:
    text = text.lower().replace("'", "")
    digits = text.rstrip("ul")
    base = {"0x": 16, "0b": 2}.get(digits[:2], 8 if digits[0] == "0" else 10)
    try:
        value = int(digits, base)
    except ValueError:
        return _float(text, target)
    suffix = text[len(digits) :]
    for name in ("int", "long", "long long")[suffix.count("l") :]:
        if "u" not in suffix and value < 1 << width(target[name]) - 1:
            break
        if ("u" in suffix or base != 10) and value < 1 << width(target[name]):
            name = f"unsigned {name}"
            break
    else:
        name = "unsigned long long" if "__clang__" in target.macros else "__int128"
    return const(value, target[name].sort), target[name]


def _rounded(numerator: int, denominator: int, bits: int, lowest: int) -> tuple[int, int]:
    """The nearest fraction with `bits` significant bits, none below 2**`lowest`; ties to even."""
    power = numerator.bit_length() - denominator.bit_length() - bits
    power += numerator << max(0, -power) >= denominator << max(0, power) + bits
    power = max(power, lowest)
    up, down = 1 << max(0, power), 1 << max(0, -power)
    whole, rest = divmod(numerator * down, denominator * up)
    whole += 2 * rest + (whole & 1) > denominator * up
    return whole * up, down


def _float(text: str, target: Target) -> tuple[Term, Type]:
    if not (match := re.fullmatch(_FLOAT, text)):
        raise Unsupported(f"the constant {text}")
    result = target[_FLOAT_TYPES[match["suffix"]]]
    whole, _, fraction = (match["hex"] or match["decimal"]).partition(".")
    base, radix, step = (16, 2, 4) if match["hex"] else (10, 10, 1)
    power = max(-20000, min(20000, int(match["power"] or 0))) - step * len(fraction)
    ratio = int(whole + fraction, base) * radix ** max(0, power), radix ** max(0, -power)
    if result.sort is F32:
        ratio = _rounded(*ratio, 24, -149)
    elif result.sort is EXTENDED:
        ratio = _rounded(*ratio, int(target.macros["__LDBL_MANT_DIG__"]), -16445)
    try:
        nearest = ratio[0] / ratio[1]
        numerator, denominator = nearest.as_integer_ratio()
        is_exact = numerator * ratio[1] == denominator * ratio[0]
    except OverflowError:
        nearest, is_exact = math.inf, False
    if result.sort is EXTENDED and not is_exact:
        return apply(f"literal:{text}", EXTENDED, floats.number(nearest, F64)), result
    return floats.number(nearest, result.sort), result


def narrowed(term: Term, sort: Sort) -> Term:
    """A `long double` in another sort. Literals fold, since `DBL_MAX` is a cast of one."""
    if term.op == "fneg" and sort.kind == "float":
        return floats.neg(narrowed(term.args[0], sort))
    is_exact = term.op == "convert" and term.args[0].op == "const"
    is_literal = term.op == "apply" and term.value.startswith("literal:") and sort is F64
    return floats.convert(term.args[0] if is_exact or is_literal else term, sort)


def _encoded(body: str, size: int) -> bytes:
    """The code units that the inside of a literal stands for. Source text arrives as Latin-1."""
    encoding = {1: "utf-8", 2: "utf-16-le", 4: "utf-32-le"}[size]
    data = bytearray()
    for octal, hexadecimal, universal, escape, plain in re.findall(_PIECE, body):
        if plain:
            raw = plain.encode("latin-1")
            data += raw if size == 1 else raw.decode("utf-8", "surrogateescape").encode(encoding)
        elif universal:
            data += chr(int(universal[1:], 16)).encode(encoding)
        else:
            unit = _ESCAPES.get(escape, ord(escape)) if escape else None
            unit = int(octal or hexadecimal, 8 if octal else 16) if unit is None else unit
            data += (unit % (1 << 8 * size)).to_bytes(size, "little")
    return bytes(data)


def character(text: str, target: Target) -> tuple[Term, Type]:
    prefix, _, body = text[:-1].partition("'")
    unit = target.character(prefix)
    data = _encoded(body, unit.size)
    if prefix:
        return const(int.from_bytes(data[-unit.size :], "little"), unit.sort), unit
    sort = (unit if len(data) == 1 else target.int).scalar.sort
    return const(sort.wrap(int.from_bytes(data, "big")), target.int.sort), target.int


def string(text: str, target: Target) -> tuple[bytes, Type]:
    """The content, terminator included, and the array type of adjacent string literals."""
    unit = target.character(text.partition('"')[0])
    bodies = re.findall(r'(?s)"((?:[^"\\]|\\.)*)"', text)
    data = b"".join(_encoded(body, unit.size) for body in bodies) + bytes(unit.size)
    return data, array_of(unit, len(data) // unit.size)


def string_key(data: bytes, unit: Type, target: Target) -> str:
    """The key holds the whole literal, so every version can answer for it."""
    prefix = next(prefix for prefix in _PREFIXES if target.character(prefix).name == unit.name)
    content = data[: -unit.size].decode("latin-1").encode("unicode_escape").decode()
    return f'{STRING_PREFIX}{content}"{prefix}'


def string_variable(key: str, target: Target) -> Variable:
    content, _, prefix = key.removeprefix(STRING_PREFIX).rpartition('"')
    unit = target.character(prefix)
    data = content.encode().decode("unicode_escape").encode("latin-1") + bytes(unit.size)
    array = array_of(unit, len(data) // unit.size)
    return Variable(key, array.ir, Image(data), read_only=True, internal=True)
