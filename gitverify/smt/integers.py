"""The integer reading: mathematical integers, with C's ranges and wrap-around made explicit."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from gitverify.ir.integers import product_span
from gitverify.ir.sorts import Sort, integer
from gitverify.ir.terms import Term
from gitverify.smt.printer import Printer, object_base

_MOST_MASK_RUNS = 4


def _literal(value: float) -> str:
    return str(int(value)) if value >= 0 else f"(- {-int(value)})"


def _wrapped(text: str, bounds: tuple[float, float], sort: Sort) -> str:
    low, high = bounds
    if sort.low <= low and high <= sort.high:
        return text
    modulus = 1 << sort.bits
    if low < sort.low - modulus or high > sort.high + modulus:
        shift = _literal(-sort.low)
        return f"(- (mod (+ {text} {shift}) {modulus}) {shift})"
    # One correction suffices, and a case split is far easier for a solver than `mod`.
    value = "w"
    if high > sort.high:
        value = f"(ite (> w {_literal(sort.high)}) (- w {modulus}) {value})"
    if low < sort.low:
        value = f"(ite (< w {_literal(sort.low)}) (+ w {modulus}) {value})"
    return f"(let ((w {text})) {value})"


def _is_natural(term: Term) -> bool:
    """Whether a term is known not to wrap, so that nothing is gained by looking inside it."""
    return term.op != "object" and (term.low > term.sort.low or term.high < term.sort.high)


def _linear(constant: int, scaled: Iterable[tuple[int, str]]) -> str:
    parts = [text if c == 1 else f"(* {_literal(c)} {text})" for c, text in scaled]
    return f"(+ {_literal(constant)} {' '.join(parts)})"


def _masked(text: str, mask: int) -> str | None:
    """`text & mask`, if the mask has few runs of ones."""
    if mask < 0:
        cleared = _masked(text, ~mask)
        return cleared and f"(- {text} {cleared})"
    runs = [(run.start(), len(run[0])) for run in re.finditer("1+", f"{mask:b}"[::-1])]
    if len(runs) > _MOST_MASK_RUNS:
        return None
    parts = [f"(* {1 << low} (mod (div {text} {1 << low}) {1 << width}))" for low, width in runs]
    return f"(+ 0 0 {' '.join(parts)})"


class Integers(Printer):
    def number_sort(self, sort: Sort) -> str:
        return "Int"

    def number(self, value: int, sort: Sort) -> str:
        return _literal(value)

    def constrain(self, term: Term, text: str) -> None:
        if term.sort.kind in ("int", "pointer") and term.sort.bits:
            self.axioms.append(f"(<= {_literal(term.low)} {text} {_literal(term.high)})")

    def operation(self, term: Term, args: Sequence[str]) -> str:
        sort, joined = term.sort, " ".join(args)
        match term.op:
            case "object":
                alignment = self.symbol(term, integer(6, False))
                self.axioms.append(f"(<= 0 {alignment} 63)")
                return f"(+ {object_base(term)} {alignment})"
            case "lt":
                return f"(< {joined})"
            case "fits":
                operand = term.args[0].sort
                return (
                    f"(<= {_literal(operand.low)} ({term.value} {joined}) {_literal(operand.high)})"
                )
            case "sum" if sort.signed:
                return _linear(term.value[0], zip(term.value[1], args, strict=True))
            case "sum" | "offset" | "cast":
                return _wrapped(*self._congruent(term, sort.bits), sort)
            case "mul" if self.reading.arithmetic:
                text = f"(* {joined})"
                return text if sort.signed else _wrapped(text, product_span(term.args), sort)
            case "div" | "rem" if self.reading.arithmetic or term.args[1].op == "const":
                name, (a, b) = "div" if term.op == "div" else "mod", args
                if term.args[0].low >= 0:
                    return f"({name} {a} {b})"
                return f"(ite (>= {a} 0) ({name} {a} {b}) (- ({name} (- {a}) {b})))"
            case "mul" | "div" | "rem":
                return self.uninterpreted(term, args, "arithmetic")
        return self._bitwise(term, args) or self.uninterpreted(term, args, "bitwise")

    def _congruent(self, term: Term, bits: int, depth: int = 3) -> tuple[str, tuple[float, float]]:
        """A value equal to the term's modulo 2**bits, and its bounds.

        Wrapping once, at the end, spares the solver a `mod` for each step of an address.
        """
        if term.op == "sum" and not term.sort.signed:
            constant, factors = term.value
        elif term.op in ("offset", "address", "cast"):
            constant, factors = 0, [1] * len(term.args)
        elif term.op == "object":
            return self.name(term), (object_base(term), object_base(term) + 63)
        else:
            return self.name(term), (term.low, term.high)
        parts = [
            self._congruent(arg, bits, depth - 1)
            if depth and 0 < bits <= arg.sort.bits and not _is_natural(arg)
            else (self.name(arg), (arg.low, arg.high))
            for arg in term.args
        ]
        low = high = constant
        for factor, (_, bounds) in zip(factors, parts, strict=True):
            low += min(factor * bound for bound in bounds)
            high += max(factor * bound for bound in bounds)
        return _linear(constant, zip(factors, [text for text, _ in parts], strict=True)), (
            low,
            high,
        )

    def _bitwise(self, term: Term, args: Sequence[str]) -> str | None:
        if len(args) != 2 or term.args[1].op != "const" or term.op == "shl":
            return None
        constant = term.args[1].value
        if term.op == "shr":
            return f"(div {args[0]} {1 << (constant & 255)})"
        both = _masked(args[0], constant)
        if both is None or term.op == "band":
            return both
        return f"(- (+ {args[0]} {args[1]}) (* {1 if term.op == 'bor' else 2} {both}))"
