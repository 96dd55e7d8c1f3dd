"""Integer functions as terms: magnitudes, bit counts, byte orders and checked arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from gitverify.c.lowering import access, calls, operators, places
from gitverify.c.lowering.context import Context
from gitverify.c.lowering.models import model, special
from gitverify.c.lowering.syntax import Node
from gitverify.c.lowering.values import Value
from gitverify.errors import Unsupported
from gitverify.ir.graph import Fault
from gitverify.ir.integers import add, bitwise, cast, combine, eq, fits, lt, neg, shl, shr
from gitverify.ir.sorts import BOOL, I32, integer, unsigned
from gitverify.ir.terms import Term, const, ite, not_

_WIDTHS = {"": "int", "l": "long", "ll": "long long"}
_OPERATORS = {"add": "+", "sub": "-", "mul": "*"}


@model("int abs(int)", "long labs(long)", "long long llabs(long long)", "long imaxabs(long)")
def _abs(ctx: Context, x: Term) -> Term:
    zero = const(0, x.sort)
    if ctx.target.wraps:
        return ite(lt(x, zero), operators.wrapping("-", zero, x), x)
    ctx.check(fits("-", zero, x), Fault.OVERFLOW)
    return ite(lt(x, zero), neg(x), x)


def _masked(x: Term, shift: int, mask: int) -> Term:
    return bitwise("band", shr(x, const(shift, x.sort)), const(mask, x.sort))


def _popcount(ctx: Context, x: Term) -> Term:
    return combine(I32, 0, [(cast(_masked(x, bit, 1), I32), 1) for bit in range(x.sort.bits)])


def _parity(ctx: Context, x: Term) -> Term:
    return bitwise("bxor", *[_masked(x, bit, 1) for bit in range(x.sort.bits)])


def _zeros_before(x: Term, positions: Sequence[int]) -> Term:
    """How many of the bits at these positions are clear before the first that is set."""
    result = const(len(positions) - 1, I32)
    for count in reversed(range(len(positions) - 1)):
        result = ite(cast(_masked(x, positions[count], 1), BOOL), const(count, I32), result)
    return result


def _clz(ctx: Context, x: Term) -> Term:
    ctx.check(cast(x, BOOL), Fault.UNREACHABLE)
    return _zeros_before(x, range(x.sort.bits)[::-1])


def _ctz(ctx: Context, x: Term) -> Term:
    ctx.check(cast(x, BOOL), Fault.UNREACHABLE)
    return _zeros_before(x, range(x.sort.bits))


def _ffs(ctx: Context, x: Term) -> Term:
    return ite(
        cast(x, BOOL), add(_zeros_before(x, range(x.sort.bits)), const(1, I32)), const(0, I32)
    )


def _swapped(ctx: Context, x: Term) -> Term:
    last = x.sort.bits - 8
    moved = [shl(_masked(x, bit, 255), const(last - bit, x.sort)) for bit in range(0, last + 8, 8)]
    return bitwise("bor", *moved)


def _builtin(
    result: str, operand: str, lower: Callable[[Context, Term], Term],
    ctx: Context, name: str, operands: Sequence[Node],
) -> Value:  # fmt: skip
    (given,) = calls.arguments(ctx, operands, count=1)
    term = lower(ctx, operators.convert(ctx, given, ctx.target[operand]).term)
    return Value(cast(term, ctx.target[result].sort), ctx.target[result])


def _checked(op: str, ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    a, b, pointer = calls.arguments(ctx, operands, count=3)
    result = places.pointee(pointer)
    if {a.type.kind, b.type.kind, result.type.kind} != {"int"}:
        raise Unsupported(f"{name} on these operands")
    if name.removeprefix("__builtin_").partition("_")[0] not in _OPERATORS:
        a, b = (operators.convert(ctx, each, result.type) for each in (a, b))
    sort = result.type.scalar.sort
    x, y = (cast(each.term, each.type.scalar.sort) for each in (a, b))
    if all(sort.low <= each.low and each.high <= sort.high for each in (x, y)):
        x, y = cast(x, sort), cast(y, sort)
        stored, is_exact = operators.wrapping(op, x, y), fits(op, x, y)  # type: ignore[arg-type]
    else:
        wide = integer(2 * max(x.sort.bits, y.sort.bits, sort.bits) + 8, True)
        exact = operators.RING[op](cast(x, wide), cast(y, wide))
        stored = cast(cast(exact, unsigned(sort)), sort)
        is_exact = eq(cast(stored, wide), exact)
    access.write(ctx, result, Value(cast(stored, result.type.sort), result.type))
    return Value(cast(not_(is_exact), ctx.target["_Bool"].sort), ctx.target["_Bool"])


for _suffix, _type in _WIDTHS.items():
    model(f"int ffs{_suffix}(unsigned {_type})")(_ffs)
    for _count in (_popcount, _parity, _clz, _ctz):
        special(f"__builtin{_count.__name__}{_suffix}")(
            partial(_builtin, "int", f"unsigned {_type}", _count)
        )
for _bits, _type in ((16, "unsigned short"), (32, "unsigned int"), (64, "unsigned long long")):
    special(f"__builtin_bswap{_bits}")(partial(_builtin, _type, _type, _swapped))
for _suffix, _type in (("s", "unsigned short"), ("l", "unsigned int")):
    model(f"{_type} hton{_suffix}({_type})", f"{_type} ntoh{_suffix}({_type})")(_swapped)
for _word, _op in _OPERATORS.items():
    _typed = [f"{sign}{_word}{suffix}" for sign in "su" for suffix in _WIDTHS]
    special(*[f"__builtin_{each}_overflow" for each in (_word, *_typed)])(partial(_checked, _op))
