"""Terms as C expressions: plain ones for readers, exact ones for compilers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from math import isinf, isnan
from typing import NamedTuple

from gitverify.errors import Unsupported
from gitverify.ir.integers import linear
from gitverify.ir.sorts import BOOL, F32, F64, I32, I64, INTEGER, POINTER, Sort, integer, unsigned
from gitverify.ir.terms import Term, by_age, not_

Namer = Callable[[Term], str | None]

_LEVELS = ("?", "||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_BINDING = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}
_UNARY, _PRIMARY = len(_LEVELS), len(_LEVELS) + 1
_SIGNS = {
    "band": "&", "bor": "|", "bxor": "^", "div": "/", "rem": "%", "shl": "<<", "shr": ">>",
    "mul": "*", "fadd": "+", "fmul": "*", "fdiv": "/", "flt": "<", "fle": "<=", "feq": "==",
}  # fmt: skip
_INTEGER_TYPES = {8: "char", 16: "short", 32: "int", 64: "long long", 128: "__int128"}
_SUFFIXES = r"@.*|#\d+|~\d+\.\d+"


class _Text(NamedTuple):
    text: str
    binding: int = _PRIMARY

    def at(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def source_name(register: Term) -> str:
    """A register's name, without what tells its copies apart."""
    return re.sub(_SUFFIXES, "", register.value)


def c_type(sort: Sort) -> str:
    """The narrowest C type that holds every value of a scalar sort."""
    if sort.kind == "float":
        return "float" if sort is F32 else "double" if sort is F64 else "long double"
    if sort.kind != "int":
        return "_Bool" if sort is BOOL else "void *"
    name = _INTEGER_TYPES.get(_carrier(sort).bits or 64)
    if name is None:
        raise Unsupported(f"C has no integer type of {sort.bits} bits")
    return f"unsigned {name}" if not sort.signed else "signed char" if name == "char" else name


def c_expression(term: Term, name: Namer = lambda term: None, exact: bool = False) -> str:
    """C for a term. `name` may spell any subterm, as an operand that needs no brackets.

    With `exact`, it compiles, has no undefined behaviour, and has the term's value wherever that is
    defined, given that whatever `name` spells has the `c_type` of its sort. Mathematical integers
    keep C's plain operators.
    """
    return (_Exact if exact else _Plain)(name).spell(term).text


def _carrier(sort: Sort, least: int = 8) -> Sort:
    if sort is INTEGER:
        return sort
    return integer(max(least, 1 << (sort.bits - 1).bit_length()), sort.signed)


def _infix(sign: str, first: _Text, *others: _Text) -> _Text:
    level = _BINDING[sign]
    left, right = level, level + 1
    # Where C's precedence surprises people, compilers ask for brackets too.
    if sign in ("&", "|", "^", "<<", ">>"):
        left = right = _UNARY
    elif sign in ("||", "==", "!="):
        left = right = level + 2
    return _Text(f" {sign} ".join([first.at(left), *[o.at(right) for o in others]]), level)


def _prefix(sign: str, operand: _Text) -> _Text:
    merges = sign == "-" and operand.text.startswith("-")
    return _Text(sign + operand.at(_PRIMARY if merges else _UNARY), _UNARY)


def _choice(test: _Text, then: _Text, otherwise: _Text) -> _Text:
    return _Text(f"{test.at(1)} ? {then.at(1)} : {otherwise.text}", 0)


def _as(sort: Sort, operand: _Text) -> _Text:
    return _prefix(f"({c_type(sort)})", operand)


def _call(function: str, arguments: Iterable[_Text]) -> _Text:
    return _Text(f"{function}({', '.join(argument.text for argument in arguments)})")


def _number(value: object) -> _Text:
    return _Text(text := str(value), _UNARY if text.startswith("-") else _PRIMARY)


def _sum(constant: int, scaled: Iterable[tuple[_Text, int]]) -> _Text:
    products = _BINDING["*"]
    parts = [
        (c < 0, text if abs(c) == 1 else _Text(f"{abs(c)}*{text.at(products)}", products))
        for text, c in scaled
    ]
    if constant or not parts:
        parts.append((constant < 0, _number(abs(constant))))
    (negative, total), *others = sorted(parts, key=lambda part: part[0])
    if negative:
        total = _prefix("-", total)
    for negative, part in others:
        total = _infix("-" if negative else "+", total, part)
    return total


def _keeps_value(cast: Term) -> bool:
    return cast.sort.low <= cast.args[0].low and cast.args[0].high <= cast.sort.high


def _roundness(value: int) -> tuple[bool, ...]:
    return value == 0, value % 10 == 0, value >= 16 and value.bit_count() == 1


class _Plain:
    """Reads as mathematics, which a signed term is wherever it is defined."""

    def __init__(self, name: Namer) -> None:
        self._name = name
        self._done: dict[Term, _Text] = {}

    def spell(self, term: Term) -> _Text:
        if term not in self._done:
            given = self._name(term)
            self._done[term] = _Text(given) if given else self._compose(term)
        return self._done[term]

    def _compose(self, term: Term) -> _Text:
        args, spell = term.args, self.spell
        match term.op:
            case "const" if term.sort.kind == "float":
                return self._float(term.value, term.sort)
            case "const":
                return self._integer(int(term.value), term.sort)
            case "var":
                return _Text(source_name(term))
            case "object":
                return _prefix("&", _Text(source_name(term).lstrip("%").rpartition(":")[2]))
            case "not":
                return self._denial(args[0])
            case "and":
                return _infix("&&", *map(spell, args))
            case "eq" | "lt":
                return self._comparison(term, True)
            case "ite":
                return _choice(*map(spell, args))
            case "fneg":
                return _prefix("-", spell(args[0]))
            case "fadd" if args[1].op == "fneg":
                return _infix("-", spell(args[0]), spell(args[1].args[0]))
            case "fadd" | "fmul" | "fdiv" | "flt" | "fle" | "feq" | "band" | "bor" | "bxor":
                return _infix(_SIGNS[term.op], *map(spell, args))
            case "convert" | "address" | "pointer":
                return _as(term.sort, spell(args[0]))
            case "reinterpret":
                members = f"{c_type(args[0].sort)} from; {c_type(term.sort)} to;"
                return _Text(f"(union {{ {members} }}){{{spell(args[0]).text}}}.to")
            case "math" if "." not in term.value:
                return _call(term.value, map(spell, args))
        return self._operation(term)

    def _operation(self, term: Term) -> _Text:
        args, spell = term.args, self.spell
        match term.op:
            case "sum":
                constant, atoms = linear(term)
                return _sum(constant, [(spell(atom), c) for atom, c in atoms.items()])
            case "mul":
                return _Text("*".join(spell(arg).at(_UNARY) for arg in args), _BINDING["*"])
            case "div" | "rem" | "shl" | "shr":
                return _infix(_SIGNS[term.op], *map(spell, args))
            case "cast":
                operand = spell(args[0])
                return operand if _keeps_value(term) else self._converted(term.sort, operand)
            case "fits":
                result = _infix(term.value, *map(spell, args))
                return _Text(f"{result.text} fits in {args[0].sort.bits} bits", 0)
            case "offset" if args[1].op == "const":
                return _sum(I64.wrap(args[1].value), [(_prefix("(char *)", spell(args[0])), 1)])
            case "offset":
                return _infix("+", _prefix("(char *)", spell(args[0])), spell(args[1]))
            case "load":
                return _prefix(f"*({c_type(term.sort)} *)", spell(args[1]))
        return _call(term.value if isinstance(term.value, str) else term.op, map(spell, args))

    def _converted(self, sort: Sort, operand: _Text) -> _Text:
        if sort.bits in _INTEGER_TYPES:
            return _as(sort, operand)
        return _prefix(f"({'' if sort.signed else 'u'}int{sort.bits}_t)", operand)

    def _integer(self, value: int, sort: Sort) -> _Text:
        return _Text("NULL") if sort is POINTER and not value else _number(value)

    def _float(self, value: float, sort: Sort) -> _Text:
        if isnan(value) or isinf(value):
            return _number(str(value).upper().replace("INF", "INFINITY"))
        return _number(f"{value!r}{'f' * (sort is F32)}")

    def _denial(self, term: Term) -> _Text:
        if not self._name(term):
            if term.op == "and":
                return _infix("||", *[self.spell(not_(part)) for part in term.args])
            if term.op in ("eq", "lt"):
                return self._comparison(term, False)
        return _prefix("!", self.spell(term))

    def _comparison(self, term: Term, holds: bool) -> _Text:
        a, b = term.args
        if not a.sort.signed or self._name(a) or self._name(b):
            return self._unmoved(term, holds)
        (start, atoms), (end, taken) = linear(a), linear(b)
        for atom, c in taken.items():
            atoms[atom] = atoms.get(atom, 0) - c
        ordered = sorted(atoms, key=by_age)
        left = [(self.spell(atom), atoms[atom]) for atom in ordered if atoms[atom] > 0]
        right = [(self.spell(atom), -atoms[atom]) for atom in ordered if atoms[atom] < 0]
        limit, signs = end - start, ("<", "<=") if holds else (">=", ">")
        if not left or (right and not holds and term.op == "lt"):
            left, right, limit = right, left, -limit
            signs = (">", ">=") if holds else ("<=", "<")
            other = limit + 1
        else:
            other = limit - 1
        sign = ("==" if holds else "!=") if term.op == "eq" else signs[0]
        if term.op == "lt":
            # `x < 1` is `x <= 0`: take the rounder limit, and else the strict sign.
            choices = (signs[0], limit), (signs[1], other)
            sign, limit = max(choices, key=lambda pair: (_roundness(pair[1]), len(pair[0]) == 1))
        moved = -limit if right and limit < 0 else 0
        return _infix(sign, _sum(moved, left), _sum(limit + moved, right))

    def _unmoved(self, term: Term, holds: bool) -> _Text:
        a, b = map(self.spell, term.args)
        if term.op == "eq":
            return _infix("==" if holds else "!=", a, b)
        if holds or term.args[1].op == "const":
            return _infix("<" if holds else ">=", a, b)
        return _infix("<=", b, a)


class _Exact(_Plain):
    """Each operand has the C type of its sort, or what that is promoted to."""

    def _operation(self, term: Term) -> _Text:
        args, spell, sort = term.args, self.spell, term.sort
        if term.op == "fits":
            builtin = {"+": "add", "-": "sub", "*": "mul"}[term.value]
            result = _Text(f"&({c_type(args[0].sort)}){{0}}")
            operands = [_as(args[0].sort, spell(arg)) for arg in args]
            return _prefix("!", _call(f"__builtin_{builtin}_overflow", [*operands, result]))
        if term.op == "offset":
            return _as(POINTER, _infix("+", _as(args[1].sort, spell(args[0])), spell(args[1])))
        if term.op not in ("sum", "mul", "div", "rem", "shl", "shr", "cast"):
            raise Unsupported(f"the operator {term.op} has no spelling in C")
        if sort is INTEGER:
            return super()._operation(term)
        if term.op == "cast":
            return (_as if _keeps_value(term) else self._converted)(sort, spell(args[0]))
        if term.op == "sum" and sort.signed:
            scaled = [abs(c) * max(-atom.low, atom.high) for atom, c in linear(term)[1].items()]
            if abs(term.value[0]) + sum(scaled) <= _carrier(sort, 32).high:
                return super()._operation(term)
        # The normal form reorders sums and products, and only unsigned arithmetic allows that.
        ring = unsigned(_carrier(sort, 32))
        first, *others = [spell(a) if a.sort is ring else _as(ring, spell(a)) for a in args]
        if term.op == "sum":
            return self._converted(sort, self._wrapping_sum(term, [first, *others], ring), ring)
        if term.op == "mul":
            return self._converted(sort, _infix("*", first, *others), ring)
        right, operand = args[1], spell(args[1])
        if term.op in ("shl", "shr"):
            if right.low < 0 or right.high >= ring.bits:
                operand = _infix("&", operand, _number(ring.bits - 1))
            if term.op == "shr":
                return _infix(">>", spell(args[0]), operand)
            return self._converted(sort, _infix("<<", first, operand), ring)
        divisor = _choice(operand, operand, _Text("1")) if right.low <= 0 <= right.high else operand
        quotient = _infix(_SIGNS[term.op], spell(args[0]), divisor)
        if right.low <= -1 <= right.high:
            negated = _as(sort, _prefix("-", first)) if term.op == "div" else _Text("0")
            return _choice(_infix("==", operand, _number(-1)), negated, quotient)
        return quotient

    def _wrapping_sum(self, term: Term, atoms: list[_Text], ring: Sort) -> _Text:
        constant, factors = term.value
        total = None
        for atom, factor in [*zip(atoms, factors, strict=True), (None, constant)]:
            size = self._integer(ring.wrap(abs(factor)), ring)
            part = size if atom is None else atom if abs(factor) == 1 else _infix("*", size, atom)
            if total is None:
                total = _prefix("-", part) if factor < 0 else part
            elif factor:
                total = _infix("-" if factor < 0 else "+", total, part)
        assert total
        return total

    def _converted(self, sort: Sort, operand: _Text, source: Sort | None = None) -> _Text:
        if sort.bits not in _INTEGER_TYPES:
            carrier = _carrier(sort, 32)
            spare = _number(carrier.bits - sort.bits)
            raised = _as(carrier, _infix("<<", _as(unsigned(carrier), operand), spare))
            operand = _infix(">>", raised, spare)
        return operand if sort is source else _as(sort, operand)

    def _integer(self, value: int, sort: Sort) -> _Text:
        if sort is POINTER:
            return _as(sort, _Text(f"{value}ull"))
        if sort is BOOL or sort is INTEGER:
            return _number(value)
        carrier = _carrier(sort)
        if carrier.bits > 64:
            high = _as(unsigned(carrier), _Text(f"{value >> 64 & (1 << 64) - 1}ull"))
            low = _Text(f"{value & (1 << 64) - 1}ull")
            return _as(sort, _infix("|", _infix("<<", high, _number(64)), low))
        carrier = carrier if carrier.bits >= 32 else I32
        suffix = "u" * (not carrier.signed) + "ll" * (carrier.bits == 64)
        if value == carrier.low < 0:
            return _infix("-", _number(f"{value + 1}{suffix}"), _number(1))
        return _number(f"{value}{suffix}")

    def _float(self, value: float, sort: Sort) -> _Text:
        if isnan(value) or isinf(value):
            builtin = '__builtin_nan("")' if isnan(value) else "__builtin_inf()"
            return _as(sort, _number("-" * (value < 0) + builtin))
        return super()._float(value, sort)

    def _comparison(self, term: Term, holds: bool) -> _Text:
        if term.args[0].sort.kind == "float":
            raise Unsupported("the identity of two floats has no spelling in C")
        return (super()._comparison if term.args[0].sort is INTEGER else self._unmoved)(term, holds)
