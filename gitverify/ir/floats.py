"""Floating-point terms. Only identities that are exact in IEEE-754 are applied; NaNs are alike."""

from __future__ import annotations

from math import copysign, frexp, isfinite, isnan, nan

from gitverify.ir import integers
from gitverify.ir.concrete import fold, operator
from gitverify.ir.sorts import BOOL, EXTENDED, F32, F64, I64, Sort
from gitverify.ir.terms import Op, Term, by_age, const, make, truth

_EXACT_MATH = {"fabs", "sqrt", "floor", "ceil", "trunc", "round", "copysign"}
"""Functions that every libm computes alike, so that constants can be folded."""


def number(value: float, sort: Sort) -> Term:
    """A constant, rounded to its sort."""
    if sort is EXTENDED:
        return make("convert", EXTENDED, (number(value, F64),))
    rounded = operator("convert", sort, None, F64)(float(value))
    return make("const", sort, (), nan if isnan(rounded) else rounded)


def _build(op: Op, sort: Sort, *args: Term, value: str | None = None) -> Term:
    if sort is EXTENDED or any(arg.op != "const" for arg in args):
        return make(op, sort, args, value)
    result = fold(op, sort, *args, value=value)
    if sort.kind == "float":
        return number(result, sort)
    return truth(result) if sort is BOOL else const(result, sort)


def _is(term: Term, value: float) -> bool:
    return term.op == "const" and term.value.hex() == value.hex()


def _signed(term: Term) -> tuple[bool, Term]:
    """Whether the term is written as a negation, and what is negated."""
    if term.op == "fneg" or (term.op == "const" and copysign(1, term.value) < 0):
        return True, neg(term)
    return False, term


def neg(a: Term) -> Term:
    return a.args[0] if a.op == "fneg" else _build("fneg", a.sort, a)


def add(a: Term, b: Term) -> Term:
    if _is(a, -0.0) or _is(b, -0.0):
        return b if _is(a, -0.0) else a
    if a is b and a.sort is not EXTENDED:
        return mul(a, number(2.0, a.sort))
    return _build("fadd", a.sort, *sorted((a, b), key=by_age))


def sub(a: Term, b: Term) -> Term:
    return add(a, neg(b))


def mul(a: Term, b: Term) -> Term:
    (a_negated, a), (b_negated, b) = _signed(a), _signed(b)
    if a is b and _is_magnitude(a):
        a = b = a.args[0]
    if _is(a, 1.0) or _is(b, 1.0):
        product = b if _is(a, 1.0) else a
    else:
        product = _build("fmul", a.sort, *sorted((a, b), key=by_age))
    return neg(product) if a_negated != b_negated else product


def div(a: Term, b: Term) -> Term:
    if b.op == "const" and isfinite(b.value):
        mantissa, exponent = frexp(b.value)
        if abs(mantissa) == 0.5 and abs(exponent) < 100:
            return mul(a, number(1 / b.value, a.sort))
    (a_negated, a), (b_negated, b) = _signed(a), _signed(b)
    quotient = _build("fdiv", a.sort, a, b)
    return neg(quotient) if a_negated != b_negated else quotient


def compare(op: Op, a: Term, b: Term) -> Term:
    """C's `<`, `<=` or `==`: `flt`, `fle` or `feq`."""
    if "fneg" in (a.op, b.op) and {a.op, b.op} <= {"fneg", "const"}:
        a, b = neg(b), neg(a)
    if exact := _as_integers(op, a, b):
        return exact
    if op == "feq":
        if a.op == "const" or (b.op != "const" and a.id > b.id):
            a, b = b, a
        if b.op == "const" and b.value == 0:
            a, b = a.args[0] if _is_magnitude(a) else a, number(0.0, a.sort)
    return _build(op, BOOL, a, b)


def _whole(term: Term) -> Term | None:
    """The integer that a float is known to equal."""
    precision = {F32: 24, F64: 53}.get(term.sort, 64)
    if term.op == "const" and abs(term.value) < 1 << 53 and term.value.is_integer():
        return const(int(term.value), I64)
    source = term.args[0] if term.op == "convert" else term
    if source.sort.kind == "int" and max(-source.low, source.high) <= 1 << min(precision, 53):
        return integers.cast(source, I64)
    return None


def _as_integers(op: Op, a: Term, b: Term) -> Term | None:
    left, right = _whole(a), _whole(b)
    if left and right:
        return {"flt": integers.lt, "fle": integers.le, "feq": integers.eq}[op](left, right)
    return None


def convert(term: Term, sort: Sort) -> Term:
    """Convert a value to or from a float. To an integer it truncates, and must be in range."""
    if term.sort is sort:
        return term
    if term.op == "convert" and term.args[0].sort is F32 and term.sort is F64:
        return convert(term.args[0], sort)
    if term.op == "fneg" and sort.kind == "float":
        return neg(convert(term.args[0], sort))
    return _build("convert", sort, term)


def reinterpret(term: Term, sort: Sort) -> Term:
    """A float's bits as the unsigned integer of its width, or the reverse."""
    return term.args[0] if term.op == "reinterpret" else _build("reinterpret", sort, term)


def _is_magnitude(term: Term) -> bool:
    return term.op == "math" and term.value in ("fabs", "fabsf", "fabsl")


def math(name: str, sort: Sort, *args: Term) -> Term:
    """A pure libm function by its C name, or `frexp.mantissa` or `frexp.exponent`."""
    if name in ("fabs", "fabsf", "fabsl"):
        args = (_signed(args[0])[1],)
        if _is_magnitude(args[0]):
            return args[0]
    if name.removesuffix("f") in _EXACT_MATH:
        return _build("math", sort, *args, value=name)
    return make("math", sort, args, name)
