"""<math.h>: the pure functions, and the classifications that its macros expand to."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

from gitverify.c.lowering import access, calls, operators
from gitverify.c.lowering.context import Context
from gitverify.c.lowering.models import model, special
from gitverify.c.lowering.syntax import Node
from gitverify.c.lowering.values import Place, Value
from gitverify.errors import Unsupported
from gitverify.ir import floats
from gitverify.ir.integers import cast, lt
from gitverify.ir.sorts import EXTENDED, F32, F64, I32, Sort, integer, unsigned
from gitverify.ir.terms import Term, and_, const, ite, not_, or_

_FLOATS = {"": "double", "f": "float", "l": "long double"}
_PURE = {
    "T (T)": "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 exp10 expm1 "
    "fabs floor j0 j1 log log10 log1p log2 logb nearbyint rint round sin sinh sqrt tan tanh "
    "tgamma trunc y0 y1",
    "T (T, T)": "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder",
    "T (T, T, T)": "fma",
    "T (T, int)": "ldexp scalbn",
    "int (T)": "ilogb",
    "long (T)": "lrint lround",
    "long long (T)": "llrint llround",
}
_SUFFIXES = {F32: "f", F64: "", EXTENDED: "l"}
_SMALLEST_NORMAL = {F32: 2.0**-126, F64: 2.0**-1022}
_SIGN_BITS = {F32: -(2**31), F64: 1, EXTENDED: 512}
_ORDERS = {"isgreater": ">", "isgreaterequal": ">=", "isless": "<", "islessequal": "<="}


def _pure(name: str, result: str, ctx: Context, *terms: Term) -> Term:
    real = [cast(term, I32) if term.sort.kind == "int" else term for term in terms]
    return floats.math(name, ctx.target[result].scalar.sort, *real)


def _named(name: str, *terms: Term) -> Term:
    return floats.math(name + _SUFFIXES[terms[0].sort], terms[0].sort, *terms)


def _frexp(ctx: Context, x: Term, exponent: Term) -> Term:
    own = ctx.target.int
    power = cast(floats.math("frexp.exponent", I32, x), own.sort)
    access.write(ctx, Place(exponent, own), Value(power, own))
    return floats.math("frexp.mantissa", x.sort, x)


def _modf(spelling: str, ctx: Context, x: Term, whole: Term) -> Term:
    own, integral = ctx.target[spelling], _named("trunc", x)
    access.write(ctx, Place(whole, own), Value(integral, own))
    rest = ite(_is_infinite(x), floats.number(0.0, x.sort), floats.sub(x, integral))
    return _named("copysign", rest, x)


def _nan(spelling: str, ctx: Context, payload: Term) -> Term:
    return floats.number(math.nan, ctx.target[spelling].sort)


def _is_nan(x: Term) -> Term:
    return not_(floats.compare("feq", x, x))


def _is_infinite(x: Term) -> Term:
    return floats.compare("feq", _named("fabs", x), floats.number(math.inf, x.sort))


def _is_finite(x: Term) -> Term:
    return floats.compare("flt", _named("fabs", x), floats.number(math.inf, x.sort))


def _is_normal(x: Term) -> Term:
    if x.sort is EXTENDED:
        raise Unsupported("the class of a long double")
    smallest = floats.number(_SMALLEST_NORMAL[x.sort], x.sort)
    return and_(_is_finite(x), floats.compare("fle", smallest, _named("fabs", x)))


def _is_negative(x: Term) -> Term:
    if x.sort is EXTENDED:
        x = floats.convert(x, F64)
    signed = integer(x.sort.bits, True)
    return lt(cast(floats.reinterpret(x, unsigned(x.sort)), signed), const(0, signed))


def _infinity_sign(x: Term, sort: Sort) -> Term:
    is_below = floats.compare("flt", x, floats.number(0.0, x.sort))
    return ite(_is_infinite(x), ite(is_below, const(-1, sort), const(1, sort)), const(0, sort))


_TESTS = {"isnan": _is_nan, "isinf": _is_infinite, "isfinite": _is_finite, "isnormal": _is_normal}


def _float(ctx: Context, given: Value) -> Term:
    own = given.type if given.type.kind == "float" else ctx.target["double"]
    return operators.convert(ctx, given, own).term


@special(
    *[f"__builtin_{name}" for name in (*_TESTS, "isinf_sign", "signbit", "signbitf", "signbitl")]
)
def _test(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    x = _float(ctx, *calls.arguments(ctx, operands, count=1))
    own = ctx.target.int
    if name == "__builtin_isinf_sign":
        return Value(_infinity_sign(x, own.sort), own)
    if "signbit" in name:
        # GCC on x86 gives the bit where its instruction leaves it.
        in_place = "__x86_64__" in ctx.target.macros and "__clang__" not in ctx.target.macros
        bit = const(_SIGN_BITS[x.sort] if in_place else 1, own.sort)
        return Value(ite(_is_negative(x), bit, const(0, own.sort)), own)
    return operators.from_truth(ctx, _TESTS[name.removeprefix("__builtin_")](x))


@special("__builtin_fpclassify")
def _classify(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    *classes, given = calls.arguments(ctx, operands, count=6)
    nan, infinite, normal, subnormal, zero = (each.term for each in classes)
    x = _float(ctx, given)
    small = ite(operators.truth(given), subnormal, zero)
    finite = ite(_is_normal(x), normal, small)
    return Value(ite(_is_nan(x), nan, ite(_is_infinite(x), infinite, finite)), ctx.target.int)


@special(*[f"__builtin_{name}" for name in (*_ORDERS, "islessgreater", "isunordered")])
def _order(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    a, b = calls.arguments(ctx, operands, count=2)
    name = name.removeprefix("__builtin_")
    if name == "isunordered":
        return operators.from_truth(ctx, or_(_is_nan(_float(ctx, a)), _is_nan(_float(ctx, b))))
    ops = [_ORDERS[name]] if name in _ORDERS else ["<", ">"]
    return operators.from_truth(ctx, or_(*[operators.compare(ctx, op, a, b) for op in ops]))


def _constant(number: float, spelling: str, ctx: Context, name: str, _: Sequence[Node]) -> Value:
    return Value(floats.number(number, ctx.target[spelling].sort), ctx.target[spelling])


for _suffix, _type in _FLOATS.items():
    for _shape, _names in _PURE.items():
        _result, _, _parameters = _shape.replace("T", _type).partition(" (")
        for _name in (name + _suffix for name in _names.split()):
            model(f"{_result} {_name}({_parameters}")(partial(_pure, _name, _result))
    model(f"{_type} frexp{_suffix}({_type}, int *)")(_frexp)
    model(f"{_type} modf{_suffix}({_type}, {_type} *)")(partial(_modf, _type))
    model(f"int isnan{_suffix}({_type})")(lambda ctx, x: _is_nan(x))
    model(f"{_type} nan{_suffix}(const char *)")(partial(_nan, _type))
    model(f"int finite{_suffix}({_type})")(lambda ctx, x: _is_finite(x))
    for _name, _number in (("inf", math.inf), ("huge_val", math.inf), ("nan", math.nan)):
        special(f"__builtin_{_name}{_suffix}")(partial(_constant, _number, _type))
