"""The bit-vector reading, with IEEE-754 floats."""

from __future__ import annotations

from collections.abc import Sequence

from gitverify.ir.memory import to_bits
from gitverify.ir.sorts import EXTENDED, F32, F64, Sort, integer, unsigned
from gitverify.ir.terms import Term
from gitverify.smt.printer import Printer, object_base

_FORMAT = {F32: "8 24", F64: "11 53"}
_OVERFLOWS = {"+": "addo", "-": "subo", "*": "mulo"}
_PLAIN = {"band": "bvand", "bor": "bvor", "bxor": "bvxor", "shl": "bvshl", "offset": "bvadd"}
_SIGN_AND_ORDER = {
    "fneg": "fp.neg", "fabs": "fp.abs", "flt": "fp.lt", "fle": "fp.leq", "feq": "fp.eq",
}  # fmt: skip
_FLOAT_ARITHMETIC = {
    "fadd": "fp.add RNE", "fmul": "fp.mul RNE", "fdiv": "fp.div RNE", "sqrt": "fp.sqrt RNE",
    "floor": "fp.roundToIntegral RTN", "ceil": "fp.roundToIntegral RTP",
    "trunc": "fp.roundToIntegral RTZ", "round": "fp.roundToIntegral RNA",
}  # fmt: skip


class BitVectors(Printer):
    def number_sort(self, sort: Sort) -> str:
        return f"(_ BitVec {sort.bits})"

    def number(self, value: int, sort: Sort) -> str:
        return f"(_ bv{value % (1 << sort.bits)} {sort.bits})"

    def sort(self, sort: Sort) -> str:
        if self.reading.floats and sort in _FORMAT:
            return f"(_ FloatingPoint {_FORMAT[sort]})"
        return super().sort(sort)

    def operation(self, term: Term, args: Sequence[str]) -> str:
        op, sort = term.op, term.sort
        if op == "object":
            alignment = self.symbol(term, integer(6, False))
            return f"(concat (_ bv{object_base(term) >> 6} 58) {alignment})"
        operand = term.args[0].sort
        sign = "s" if operand.signed else "u"
        joined = " ".join(args)
        if op in _PLAIN:
            return f"({_PLAIN[op]} {joined})"
        if not self.reading.arithmetic and is_hard(term):
            return self.uninterpreted(term, args, "arithmetic")
        match op:
            case "lt" | "div" | "rem":
                return f"(bv{sign}{op} {joined})"
            case "mul":
                return f"(bvmul {joined})"
            case "shr":
                return f"(bv{'a' if sort.signed else 'l'}shr {joined})"
            case "fits":
                return f"(not (bv{sign}{_OVERFLOWS[term.value]} {joined}))"
            case "sum":
                return self._sum(term, args)
            case "cast" if sort.bits <= operand.bits:
                return f"((_ extract {sort.bits - 1} 0) {joined})"
            case "cast":
                extend = "sign_extend" if operand.signed else "zero_extend"
                return f"((_ {extend} {sort.bits - operand.bits}) {joined})"
        raise AssertionError(op)

    def _sum(self, term: Term, args: Sequence[str]) -> str:
        constant, coefficients = term.value
        parts = [self.number(constant, term.sort)] if constant else []
        for coefficient, arg in zip(coefficients, args, strict=True):
            size = abs(coefficient)
            if size.bit_count() > 1:
                arg = f"(bvmul {self.number(size, term.sort)} {arg})"
            elif size > 1:
                arg = f"(bvshl {arg} {self.number(size.bit_length() - 1, term.sort)})"
            parts.append(arg if coefficient > 0 else f"(bvneg {arg})")
        return f"(bvadd {' '.join(parts)})" if len(parts) > 1 else parts[0]

    def float_operation(self, term: Term, args: Sequence[str]) -> str:
        level = self.reading.floats
        if not level or any(t.sort is EXTENDED for t in (term, *term.args)):
            return super().float_operation(term, args)
        op = term.value.removesuffix("f") if term.op == "math" else term.op
        if op == "const":
            bits = self.number(to_bits(term).value, unsigned(term.sort))
            return f"((_ to_fp {_FORMAT[term.sort]}) {bits})"
        if op in _SIGN_AND_ORDER:
            return f"({_SIGN_AND_ORDER[op]} {' '.join(args)})"
        if op == "reinterpret":
            return self._reinterpret(term, args[0])
        if level == 2 and op in _FLOAT_ARITHMETIC:
            return f"({_FLOAT_ARITHMETIC[op]} {' '.join(args)})"
        if op == "convert" and (level == 2 or term.args[0].sort.kind == term.sort.kind):
            return _convert(term.args[0].sort, term.sort, args[0])
        return super().float_operation(term, args)

    def _reinterpret(self, term: Term, arg: str) -> str:
        if term.sort in _FORMAT:
            return f"((_ to_fp {_FORMAT[term.sort]}) {arg})"
        bits = self.uninterpreted(term, [arg])
        self.axioms.append(f"(= {arg} ((_ to_fp {_FORMAT[term.args[0].sort]}) {bits}))")
        return bits


def _convert(source: Sort, sort: Sort, arg: str) -> str:
    if sort.kind == "int":
        return f"((_ fp.to_{'s' if sort.signed else 'u'}bv {sort.bits}) RTZ {arg})"
    natural = source.kind == "int" and not source.signed
    return f"((_ to_fp{'_unsigned' if natural else ''} {_FORMAT[sort]}) RNE {arg})"


def is_hard(term: Term) -> bool:
    """Whether the operator takes a multiplier or divider circuit."""
    return term.op in ("mul", "div", "rem") or (term.op == "fits" and term.value == "*")
