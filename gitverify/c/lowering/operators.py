"""C's conversions and arithmetic on values, with the checks that guard them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from gitverify.c.lowering import exposure, literals, types
from gitverify.c.lowering.context import Context
from gitverify.c.lowering.types import Type, width
from gitverify.c.lowering.values import NOTHING, Value
from gitverify.errors import Unsupported
from gitverify.ir import floats, integers
from gitverify.ir.graph import Fault
from gitverify.ir.integers import cast, eq, le, lt
from gitverify.ir.sorts import (
    BOOL,
    EXTENDED,
    F32,
    I32,
    I64,
    INTEGER,
    POINTER,
    U32,
    U64,
    Sort,
    unsigned,
)
from gitverify.ir.terms import Op, Term, and_, const, ite, not_

COMPARISONS = frozenset({"==", "!=", "<", ">", "<=", ">="})
_Binary = Callable[[Term, Term], Term]
_FLOAT: dict[str, _Binary] = {"+": floats.add, "-": floats.sub, "*": floats.mul, "/": floats.div}
RING: dict[str, _Binary] = {"+": integers.add, "-": integers.sub, "*": integers.mul}
_BITWISE: dict[str, Op] = {"&": "band", "|": "bor", "^": "bxor"}
_FLOAT_ORDER: dict[str, Op] = {"==": "feq", "<": "flt", "<=": "fle"}
_INTEGER_ORDER: dict[str, _Binary] = {"==": eq, "<": lt, "<=": le}


def truth(value: Value) -> Term:
    if value.type.kind == "float":
        return not_(floats.compare("feq", value.term, floats.number(0.0, value.term.sort)))
    return cast(_scalar(value), BOOL)


def from_truth(ctx: Context, condition: Term) -> Value:
    return Value(cast(condition, ctx.target.int.sort), ctx.target.int)


def size(ctx: Context, term: Term) -> Value:
    return Value(cast(term, ctx.target.size_t.sort), ctx.target.size_t)


def _scalar(value: Value) -> Term:
    if not value.type.is_scalar:
        raise Unsupported(value.type.reason or "a number or pointer is needed here")
    return value.term


def _is_overlay(before: Type, after: Type) -> bool:
    """A struct that holds pointers is no image of outside data."""
    is_raw = before.kind == "void" or (before.kind == "int" and before.size == 1)
    return is_raw and after.kind == "record" and not types.has_pointers(after)


def convert(ctx: Context, value: Value, to: Type) -> Value:
    source = value.type
    if source is to:
        return value
    if not to.is_scalar:
        if to.kind == "void":
            return NOTHING
        if to.kind != "record" or source.ir is not to.ir:
            raise Unsupported(to.reason or "a conversion to a struct, union or array")
        return value
    term = _scalar(value)
    if source.kind == to.kind == "pointer" and _is_overlay(source.target, to.target):
        ctx.overlaid.add(to.target.ir.size)
    to = exposure.converted(ctx, value, to)
    if to.name == "_Bool":
        return Value(term if source.name == "_Bool" else cast(truth(value), to.sort), to)
    if source.name == "_Bool":
        # An input's byte may hold anything, but a valid _Bool is 0 or 1.
        term = cast(truth(value), term.sort)
    if source.kind == "float" and to.kind != "float":
        ctx.check(_truncates_into(term, to.scalar.sort), Fault.CONVERSION)
        return Value(cast(_from_float(term, to.scalar.sort), to.sort), to)
    if to.kind == "float":
        return Value(_from_float(term, to.sort), to)
    if ctx.target.word < 8 and (source.kind == "pointer") != (to.kind == "pointer"):
        if source.kind == "pointer" and term.op != "const":
            raise Unsupported("a pointer that is converted to a number, on a 32-bit target")
        term = cast(term, U32)
    if to.sort is INTEGER and term.sort is not INTEGER:
        term = cast(term, to.scalar.sort)
    return Value(cast(term, to.sort), to)


def _from_float(term: Term, sort: Sort) -> Term:
    is_narrowed = term.sort is EXTENDED and sort is not EXTENDED
    return literals.narrowed(term, sort) if is_narrowed else floats.convert(term, sort)


def _truncates_into(term: Term, sort: Sort) -> Term:
    below = floats.compare("flt", term, floats.number(sort.high + 1, term.sort))
    limit = floats.number(sort.low - 1, term.sort)
    # Where one less than the minimum rounds to the minimum, no float lies between the two.
    is_exact = not sort.signed or sort.bits <= (24 if term.sort is F32 else 53)
    return and_(below, floats.compare("flt" if is_exact else "fle", limit, term))


def promote(ctx: Context, value: Value) -> Value:
    return convert(ctx, value, ctx.target.promoted(value.type))


def argument_type(ctx: Context, given: Type) -> Type:
    """The default argument promotions."""
    if given.name == "float":
        return ctx.target["double"]
    return ctx.target[ctx.target.promoted(given).name] if given.kind == "int" else given


def compare(ctx: Context, op: str, a: Value, b: Value) -> Term:
    if op == "!=":
        return not_(compare(ctx, "==", a, b))
    if op[0] == ">":
        return compare(ctx, op.replace(">", "<"), b, a)
    if "pointer" in (a.type.kind, b.type.kind):
        return _INTEGER_ORDER[op](cast(_scalar(a), POINTER), cast(_scalar(b), POINTER))
    common = ctx.target.common(a.type, b.type)
    x, y = convert(ctx, a, common).term, convert(ctx, b, common).term
    if common.kind == "float":
        return floats.compare(_FLOAT_ORDER[op], x, y)
    return _INTEGER_ORDER[op](x, y)


def binary(ctx: Context, op: str, a: Value, b: Value) -> Value:
    if op in COMPARISONS:
        return from_truth(ctx, compare(ctx, op, a, b))
    if op in ("<<", ">>"):
        return _shift(ctx, op, promote(ctx, a), promote(ctx, b))
    if "pointer" in (a.type.kind, b.type.kind) and op in ("+", "-"):
        return _pointer_arithmetic(ctx, op, a, b)
    common = ctx.target.common(a.type, b.type)
    x, y = convert(ctx, a, common).term, convert(ctx, b, common).term
    if common.kind == "float" and op in _FLOAT:
        return Value(_FLOAT[op](x, y), common)
    if common.kind == "float" or op == "...":
        raise Unsupported(f"the operator {op} on these operands")
    if op in _BITWISE:
        return Value(integers.bitwise(_BITWISE[op], x, y), common)
    if op in ("+", "-", "*"):
        return Value(ring(ctx, op, x, y), common)  # type: ignore[arg-type]
    return Value(_divide(ctx, op, x, y), common)


def wrapping(op: str, x: Term, y: Term) -> Term:
    word = unsigned(x.sort)
    return cast(RING[op](cast(x, word), cast(y, word)), x.sort)


def ring(ctx: Context, op: Literal["+", "-", "*"], x: Term, y: Term) -> Term:
    if x.sort.signed and x.sort.bits:
        if ctx.target.wraps or ctx.is_constant:
            return wrapping(op, x, y)
        ctx.check(integers.fits(op, x, y), Fault.OVERFLOW)
    return RING[op](x, y)


def _divide(ctx: Context, op: str, x: Term, y: Term) -> Term:
    sort = x.sort
    zero = const(0, sort)
    ctx.check(not_(eq(y, zero)), Fault.DIVISION)
    result = (integers.div if op == "/" else integers.rem)(x, y)
    if sort.signed and sort.bits:
        negates = eq(y, const(-1, sort))
        if ctx.target.wraps:
            return ite(negates, wrapping("-", zero, x) if op == "/" else zero, result)
        ctx.check(not_(and_(negates, eq(x, const(int(sort.low), sort)))), Fault.OVERFLOW)
    return result


def in_range(index: Term, limit: int) -> Term:
    """Whether `0 <= index < limit`."""
    natural = le(const(0, index.sort), index)
    return (
        natural if limit > index.sort.high else and_(natural, lt(index, const(limit, index.sort)))
    )


def _shift(ctx: Context, op: str, a: Value, count: Value) -> Value:
    if a.type.kind != "int" or count.type.kind != "int":
        raise Unsupported(a.type.reason or "a shift of something other than integers")
    ctx.check(in_range(count.term, width(a.type)), Fault.SHIFT)
    return Value((integers.shl if op == "<<" else integers.shr)(a.term, count.term), a.type)


def _pointer_arithmetic(ctx: Context, op: str, a: Value, b: Value) -> Value:
    if a.type.kind != "pointer":
        a, b = b, a
    stride = a.type.target.size_term
    if b.type.kind == "pointer":
        gap = cast(integers.sub(cast(a.term, U64), cast(b.term, U64)), I64)
        if stride.op == "const" and stride.value.bit_count() == 1:
            count = integers.shr(gap, const(stride.value.bit_length() - 1, I64))
        else:
            count = integers.div(gap, cast(stride, I64))
        return Value(cast(count, ctx.target["long"].sort), ctx.target["long"])
    count = convert(ctx, b, ctx.target.size_t).term
    if ctx.target.word < 8:  # Addresses wrap at 32 bits, so a huge index is a step back.
        count = cast(cast(count, I32), U64)
    distance = integers.mul(count, stride)
    return Value(integers.offset(a.term, integers.neg(distance) if op == "-" else distance), a.type)


def unary(ctx: Context, op: str, operand: Value) -> Value:
    term, result, _ = promote(ctx, operand)
    if result.kind != "int" and (result.kind != "float" or op == "~"):
        raise Unsupported(result.reason or f"the operator {op} on this operand")
    if op == "+":
        return Value(term, result)
    if result.kind == "float":
        return Value(floats.neg(term), result)
    if op == "~":
        return Value(integers.bit_not(term), result)
    return Value(ring(ctx, "-", const(0, term.sort), term), result)
