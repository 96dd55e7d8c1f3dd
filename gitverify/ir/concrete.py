"""The concrete reading of each operator, as Python source.

Integers and pointers are Python integers in their sort's range, and floats are Python floats.
Constant folding, the interpreter and the simulation of loops all compile from this one table.
"""

from __future__ import annotations

import ctypes
import math
import struct
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from gitverify.errors import Unsupported
from gitverify.ir.sorts import EXTENDED, F32, F64, Sort, integer
from gitverify.ir.terms import Op, Term


def _quotient(a: int, b: int) -> int:
    return 0 if b == 0 else a // b if (a < 0) == (b < 0) else -(-a // b)


def _remainder(a: int, b: int) -> int:
    return a - _quotient(a, b) * b


def _float_quotient(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _single(value: float) -> float:
    return ctypes.c_float(value).value


def _int_to_single(value: int) -> float:
    # Going through a double would round twice; a sticky bit keeps what the second rounding needs.
    excess = max(0, abs(value).bit_length() - 53)
    kept = abs(value) >> excess | bool(abs(value) & (1 << excess) - 1)
    return _single(math.copysign(math.ldexp(kept, excess), value))


def _truncate(value: float) -> int:
    return int(value) if math.isfinite(value) else 0


def _to_bits(value: float, code: str) -> int:
    return int.from_bytes(struct.pack(code, value if value == value else math.nan), "little")


def _from_bits(bits: int, code: str) -> float:
    value: float = struct.unpack(code, bits.to_bytes(struct.calcsize(code), "little"))[0]
    return value


@cache
def _libm(name: str, result: str, *parameters: str) -> Callable[..., Any]:
    if name == "frexp.mantissa":
        return lambda value: math.frexp(value)[0]
    if name == "frexp.exponent":
        return lambda value: math.frexp(value)[1]
    types: dict[str, Any] = {"f32": ctypes.c_float, "f64": ctypes.c_double, "i32": ctypes.c_int}
    signature = ctypes.CFUNCTYPE(*(types.get(s, ctypes.c_int64) for s in (result, *parameters)))
    return signature((name, ctypes.CDLL(None)))


RUNTIME: dict[str, Any] = {
    function.__name__: function
    for function in (
        *(_quotient, _remainder, _float_quotient, _single, _int_to_single),
        *(_truncate, _to_bits, _from_bits, _libm),
    )
} | {"inf": math.inf, "nan": math.nan}
"""The globals that the generated source needs."""

_INFIX = {
    "and": "and", "lt": "<", "flt": "<", "fle": "<=", "feq": "==",
    "band": "&", "bor": "|", "bxor": "^",
}  # fmt: skip
_STRUCT_CODE = {F32: "<f", F64: "<d"}


def _wrapped(text: str, sort: Sort) -> str:
    if not sort.bits:
        return f"({text})"
    mask = (1 << sort.bits) - 1
    return f"((({text})+{-sort.low}&{mask})-{-sort.low})" if sort.signed else f"(({text})&{mask})"


def _rounded(text: str, sort: Sort) -> str:
    return f"_single({text})" if sort is F32 else f"({text})"


def _source(op: Op, sort: Sort, value: Any, sorts: Sequence[Sort], args: Sequence[str]) -> str:
    if sort is EXTENDED or EXTENDED in sorts:
        raise Unsupported("long double cannot be executed")
    if op in _INFIX:
        return f"({f' {_INFIX[op]} '.join(args)})"
    a, b = (*args, "", "")[:2]
    match op:
        case "const":
            return f"({value!r})"
        case "not":
            return f"(not {a})"
        case "ite":
            return f"({b} if {a} else {args[2]})"
        case "eq" if sorts[0].kind == "float":
            return f"(repr({a})==repr({b}))"
        case "eq":
            return f"({a}=={b})"
        case "fits":
            return f"({sorts[0].low}<={a}{value}{b}<={sorts[0].high})"
        case "sum" | "mul":
            text = "*".join(args)
            if op == "sum":
                constant, coefficients = value
                parts = [
                    x if c == 1 else f"{c}*{x}" for c, x in zip(coefficients, args, strict=True)
                ]
                text = "+".join([*parts, str(constant)] if constant else parts)
            return f"({text})" if sort.signed else _wrapped(text, sort)
        case "div":
            return f"_quotient({a},{b})"
        case "rem":
            return f"_remainder({a},{b})"
        case "shl":
            return _wrapped(f"{a}<<({b}&255)", sort)
        case "shr":
            return f"({a}>>({b}&255))"
        case "cast":
            fits = sort.low <= sorts[0].low and sorts[0].high <= sort.high
            return a if fits else _wrapped(a, sort)
        case "offset":
            return _wrapped(f"{a}+{b}", sort)
        case "address" | "pointer":
            return a
        case "fadd":
            return _rounded(f"{a}+{b}", sort)
        case "fmul":
            return _rounded(f"{a}*{b}", sort)
        case "fdiv":
            return _rounded(f"_float_quotient({a},{b})", sort)
        case "fneg":
            return f"(-{a})"
        case "convert" if sort.kind == "int":
            return _wrapped(f"_truncate({a})", sort)
        case "convert" if sorts[0].kind == "int":
            return f"_int_to_single({a})" if sort is F32 else f"float({a})"
        case "convert":
            return _rounded(a, sort)
        case "reinterpret" if sort.kind == "float":
            return f"_from_bits({a},{_STRUCT_CODE[sort]!r})"
        case "reinterpret":
            assert sort is integer(sorts[0].bits, False)
            return f"_to_bits({a},{_STRUCT_CODE[sorts[0]]!r})"
        case "math":
            signature = ",".join(repr(s.name) for s in (sort, *sorts))
            return f"_libm({value!r},{signature})({','.join(args)})"
    raise Unsupported(f"the operator {op} has no concrete value")


def source(term: Term, args: Sequence[str]) -> str:
    """Python for a scalar operator or constant, given atomic or bracketed Python for its operands.

    Variables, objects, memory and uninterpreted functions are the caller's to spell.
    """
    return _source(term.op, term.sort, term.value, [arg.sort for arg in term.args], args)


@cache
def operator(op: Op, sort: Sort, value: Any, *sorts: Sort) -> Callable[..., Any]:
    """An operator as a Python function of its operands' values."""
    names = [f"x{index}" for index in range(len(sorts))]
    body = _source(op, sort, value, sorts, names)
    function: Callable[..., Any] = eval(f"lambda {','.join(names)}: {body}", RUNTIME)
    return function


def fold(op: Op, sort: Sort, *args: Term, value: Any = None) -> Any:
    """The value of an operator on constants."""
    return operator(op, sort, value, *[arg.sort for arg in args])(*[arg.value for arg in args])
