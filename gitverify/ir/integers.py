"""Integer and pointer terms, in normal form.

Sums are flat, with sorted atoms and folded coefficients: `(a + 1) * 2 - a` is `a + 2`. Both
operands of a binary operator have one sort; C's conversions are explicit `cast`s.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from gitverify.ir.concrete import fold
from gitverify.ir.sorts import BOOL, POINTER, U64, Sort, integer, unsigned
from gitverify.ir.terms import (
    FALSE,
    NULL,
    TRUE,
    Op,
    Term,
    and_,
    by_age,
    const,
    ite,
    make,
    not_,
    truth,
)

ALLOCATION = "allocation"
"""The uninterpreted function from an allocation's number and size to its address."""

Linear = tuple[int, dict[Term, int]]
"""A constant, and the coefficient of each atom."""


def linear(term: Term) -> Linear:
    if term.op == "const":
        return term.value, {}
    if term.op == "sum":
        return term.value[0], dict(zip(term.args, term.value[1], strict=True))
    return 0, {term: 1}


def _gather(constant: int, scaled: Iterable[tuple[Term, int]], sort: Sort) -> Linear:
    atoms: dict[Term, int] = {}
    for term, factor in scaled:
        if term.op == "const":
            constant += factor * term.value
        elif term.op == "sum":
            constant += factor * term.value[0]
            for atom, coefficient in zip(term.args, term.value[1], strict=True):
                atoms[atom] = atoms.get(atom, 0) + factor * coefficient
        else:
            atoms[term] = atoms.get(term, 0) + factor
    if sort.signed:
        return constant, {atom: c for atom, c in atoms.items() if c}
    smallest = integer(sort.bits, True).wrap
    return smallest(constant), {atom: s for atom, c in atoms.items() if (s := smallest(c))}


def span(constant: int, scaled: Iterable[tuple[Term, int]]) -> tuple[float, float]:
    """Bounds on a linear combination, read as mathematics."""
    low: float = constant
    high: float = constant
    for term, factor in scaled:
        low += factor * (term.low if factor > 0 else term.high)
        high += factor * (term.high if factor > 0 else term.low)
    return low, high


def combine(sort: Sort, constant: int, scaled: Iterable[tuple[Term, int]]) -> Term:
    """`constant` plus each term times its factor."""
    constant, atoms = _gather(constant, scaled, sort)
    if not atoms:
        return const(constant, sort)
    args = tuple(sorted(atoms, key=by_age))
    coefficients = tuple([atoms[atom] for atom in args])
    if constant == 0 and coefficients == (1,):
        return args[0]
    bounds = _unless_wrapping(span(constant, atoms.items()), sort)
    return make("sum", sort, args, (constant, coefficients), bounds)


def _unless_wrapping(bounds: tuple[float, float], sort: Sort) -> tuple[float, float] | None:
    return bounds if sort.signed or _within(bounds, sort) else None


def _within(bounds: tuple[float, float], sort: Sort) -> bool:
    return sort.low <= bounds[0] and bounds[1] <= sort.high


def add(a: Term, b: Term) -> Term:
    return combine(a.sort, 0, ((a, 1), (b, 1)))


def sub(a: Term, b: Term) -> Term:
    return combine(a.sort, 0, ((a, 1), (b, -1)))


def neg(a: Term) -> Term:
    return combine(a.sort, 0, ((a, -1),))


def bit_not(a: Term) -> Term:
    return combine(a.sort, -1, ((a, -1),))


def product_span(factors: Iterable[Term]) -> tuple[float, float]:
    low: float = 1
    high: float = 1
    for factor in factors:
        corners = [x * y if x and y else 0 for x in (low, high) for y in (factor.low, factor.high)]
        low, high = min(corners), max(corners)
    return low, high


def mul(a: Term, b: Term) -> Term:
    sort = a.sort
    if a.op == "const" or b.op == "const":
        a, b = (a, b) if b.op == "const" else (b, a)
        return combine(sort, 0, ((a, b.value),))
    scale = 1
    factors: list[Term] = []
    for term in (a, b):
        # A negative factor stays inside a signed product: without it the rest might not fit.
        scaled = term.op == "sum" and len(term.args) == 1 and not term.value[0]
        if scaled and (term.value[1][0] > 0 or not sort.signed):
            scale *= term.value[1][0]
            term = term.args[0]
        factors += term.args if term.op == "mul" and len(term.args) < 8 else (term,)
    bounds = _unless_wrapping(product_span(factors), sort)
    product = make("mul", sort, tuple(sorted(factors, key=by_age)), None, bounds)
    return combine(sort, 0, ((product, scale),))


def fits(operator: Literal["+", "-", "*"], a: Term, b: Term) -> Term:
    """Whether the mathematical result lies in the operands' sort."""
    if operator == "*":
        bounds = product_span((a, b))
    else:
        bounds = span(0, ((a, 1), (b, 1 if operator == "+" else -1)))
    if _within(bounds, a.sort):
        return TRUE
    if bounds[0] > a.sort.high or bounds[1] < a.sort.low:
        return FALSE
    if operator != "-" and (a.op == "const" or (b.op != "const" and a.id > b.id)):
        a, b = b, a
    if b.op == "const" and operator != "*":
        step = b.value if operator == "+" else -b.value
        if step > 0:
            return le(a, const(int(a.sort.high) - step, a.sort))
        return le(const(int(a.sort.low) - step, a.sort), a)
    return make("fits", BOOL, (a, b), operator)


def _power_of_two(term: Term) -> int | None:
    if term.op == "const" and term.value > 0 and term.value.bit_count() == 1:
        return int(term.value.bit_length() - 1)
    return None


def div(a: Term, b: Term) -> Term:
    """The quotient, rounded toward zero."""
    if a.op == b.op == "const":
        return const(fold("div", a.sort, a, b), a.sort)
    if b.op == "const" and b.value == 1:
        return a
    if (power := _power_of_two(b)) is not None and a.low >= 0 and a.sort.bits:
        return shr(a, const(power, a.sort))
    bounds = None
    if b.low > 0 and a.sort.bits:
        bounds = min(0, a.low // b.low), max(0, a.high // b.low)
    return make("div", a.sort, (a, b), None, bounds)


def rem(a: Term, b: Term) -> Term:
    if a.op == b.op == "const":
        return const(fold("rem", a.sort, a, b), a.sort)
    if a.low >= 0 and a.high < b.low:
        return a
    if _power_of_two(b) is not None and a.low >= 0:
        return bitwise("band", a, const(b.value - 1, a.sort))
    largest = max(-b.low, b.high) - 1
    bounds = min(0, max(a.low, -largest)), max(0, min(a.high, largest))
    return make("rem", a.sort, (a, b), None, bounds)


def bitwise(op: Op, *terms: Term) -> Term:
    """`band`, `bor` or `bxor`."""
    sort = terms[0].sort
    ones = sort.wrap(-1)
    neutral = constant = ones if op == "band" else 0
    parts: set[Term] = set()
    for term in terms:
        for part in term.args if term.op == op and len(term.args) < 40 else (term,):
            if part.op == "const":
                constant = fold(op, sort, const(constant, sort), part)
            elif op == "bxor" and part in parts:
                parts.remove(part)
            else:
                parts.add(part)
    if not parts or (op != "bxor" and constant == sort.wrap(~neutral)):
        return const(constant, sort)
    args = sorted(parts, key=by_age)
    if op == "bxor" and constant == ones:
        return bit_not(bitwise(op, *args))
    if op == "band" and any(a.low >= 0 and _mask(a) & ~constant == 0 for a in args if sort.bits):
        constant = neutral
    if constant != neutral:
        args.append(const(constant, sort))
    if len(args) == 1:
        return args[0]
    natural = [arg for arg in args if arg.low >= 0]
    bounds: tuple[float, float] | None = None
    if op == "band" and natural:
        bounds = 0, min(arg.high for arg in natural)
    elif len(natural) == len(args) and sort.bits:
        bounds = 0, max(map(_mask, args))
    return make(op, sort, tuple(args), None, bounds)


def _mask(term: Term) -> int:
    return (1 << int(term.high).bit_length()) - 1


def shl(a: Term, count: Term) -> Term:
    """A left shift that wraps in either signedness, as GCC defines it."""
    if a.sort.signed and a.sort.bits:
        wrapping = unsigned(a.sort)
        return cast(shl(cast(a, wrapping), cast(count, wrapping)), a.sort)
    if count.op == "const":
        return combine(a.sort, 0, ((a, 1 << (count.value & 255)),))
    return make("shl", a.sort, (a, cast(count, a.sort)))


def shr(a: Term, count: Term) -> Term:
    count = cast(count, a.sort)
    if count.op != "const" or not a.sort.bits:
        return make("shr", a.sort, (a, count), None, (min(a.low, 0), max(a.high, 0)))
    bounds = int(a.low) >> (count.value & 255), int(a.high) >> (count.value & 255)
    if bounds[0] == bounds[1]:
        return const(bounds[0], a.sort)
    return make("shr", a.sort, (a, count), None, bounds) if count.value else a


def _is_widened(term: Term) -> bool:
    """Whether this is a cast that keeps the value."""
    return term.op == "cast" and _within((term.args[0].low, term.args[0].high), term.sort)


def _is_choice(term: Term) -> bool:
    return term.op == "ite" and term.args[1].op == term.args[2].op == "const"


def cast(term: Term, sort: Sort) -> Term:
    """Convert between integers, pointers and truth values. Narrowing wraps."""
    source = term.sort
    if source is sort:
        return term
    if sort is BOOL:
        return not_(eq(term, const(0, source)))
    if source is BOOL:
        return ite(term, const(1, sort), const(0, sort))
    if term.op == "const":
        return const(term.value, sort)
    if source is POINTER:
        return cast(_address(term), sort)
    if sort is POINTER:
        return _pointer(cast(term, U64))
    if _is_choice(term):
        return ite(term.args[0], cast(term.args[1], sort), cast(term.args[2], sort))
    narrows = 0 < sort.bits <= source.bits
    if term.op == "cast" and (narrows or _is_widened(term)):
        return cast(term.args[0], sort)
    if term.op == "sum":
        constant, atoms = linear(term)
        exact = source.signed or _within(span(constant, atoms.items()), source)
        holds_atoms = all(_within((t.low, t.high), sort) for t in (term, *atoms))
        if (exact and holds_atoms) if sort.signed else (exact or narrows):
            return combine(sort, constant, [(cast(atom, sort), c) for atom, c in atoms.items()])
    bounds = term.low, term.high
    return make("cast", sort, (term,), None, bounds if _within(bounds, sort) else None)


def offset(pointer: Term, distance: Term | int) -> Term:
    """A pointer moved by a number of bytes, within the object that it came from."""
    moved = const(distance, U64) if isinstance(distance, int) else cast(distance, U64)
    if pointer.op == "offset":
        pointer, moved = pointer.args[0], add(pointer.args[1], moved)
    if moved.op == "const" and not moved.value:
        return pointer
    return make("offset", POINTER, (pointer, moved))


def split(pointer: Term) -> tuple[Term, Term]:
    """The pointer that this one was derived from, and the distance from it."""
    return (pointer.args[0], pointer.args[1]) if pointer.op == "offset" else (pointer, _ZERO)


_ZERO = const(0, U64)


def _address(pointer: Term) -> Term:
    root, distance = split(pointer)
    if root.op == "const":
        return add(const(root.value, U64), distance)
    return add(root.args[0] if root.op == "pointer" else make("address", U64, (root,)), distance)


def _pointer(address: Term) -> Term:
    roots = [atom for atom, c in linear(address)[1].items() if atom.op == "address" and c == 1]
    if len(roots) == 1:
        return offset(roots[0].args[0], sub(address, roots[0]))
    return make("pointer", POINTER, (address,))


def is_somewhere(root: Term) -> bool:
    """Whether this is the start of an object: a variable, a function or an allocation."""
    return root.op == "object" or (root.op == "apply" and root.value == ALLOCATION)


def eq(a: Term, b: Term) -> Term:
    """Identity, in any sort. For floats that is not C's `==`: see `floats.compare`."""
    if a is b:
        return TRUE
    if a.op == "const" or (b.op != "const" and a.id > b.id):
        a, b = b, a
    if a.op == "const" or a.high < b.low or b.high < a.low:
        return FALSE
    sort = a.sort
    if b.op == "const":
        if sort is BOOL:
            return a if b.value else not_(a)
        if a.op == "ite" and "const" in (a.args[1].op, a.args[2].op):
            return ite(a.args[0], eq(a.args[1], b), eq(a.args[2], b))
        if _is_widened(a):
            return eq(a.args[0], const(b.value, a.args[0].sort))
    if sort is POINTER:
        (root, distance), (other_root, other_distance) = split(a), split(b)
        if root is other_root:
            return eq(distance, other_distance)
        if b is NULL and is_somewhere(root):
            return FALSE
    elif sort.kind == "int" and (simpler := _simpler_equality(a, b)):
        return simpler
    return make("eq", BOOL, (a, b))


def _simpler_equality(a: Term, b: Term) -> Term | None:
    sort = a.sort
    if _is_widened(a) and _is_widened(b) and a.args[0].sort is b.args[0].sort:
        return eq(a.args[0], b.args[0])
    if b.op == "const" and not b.value and a.op == "bor":
        return and_(*[eq(arg, b) for arg in a.args])
    if a.op != "sum" and b.op != "sum":
        return None
    constant, atoms = _gather(0, ((a, 1), (b, -1)), sort)
    match list(atoms.items()):
        case []:
            return truth(constant == 0)
        case [(atom, 1 | -1 as sign)]:
            value = -constant * sign
            if sort.signed and sort.wrap(value) != value:
                return FALSE
            return eq(atom, const(value, sort))
        case [(first, 1), (second, -1)] | [(first, -1), (second, 1)] if not constant:
            return eq(first, second)
    return None


def lt(a: Term, b: Term) -> Term:
    """`a < b`, by the signedness of their sort."""
    if a.sort is POINTER:
        a, b = cast(a, U64), cast(b, U64)
    if a.high < b.low:
        return TRUE
    if a is b or a.low >= b.high:
        return FALSE
    if a.op == "const":
        return not_(lt(b, const(a.value + 1, b.sort)))
    if b.op == "const":
        if b.value == a.low + 1:
            return eq(a, const(b.value - 1, a.sort))
        if b.value == a.high:
            return not_(eq(a, b))
        if _is_choice(a):
            return ite(a.args[0], lt(a.args[1], b), lt(a.args[2], b))
        if _is_widened(a):
            return lt(a.args[0], const(b.value, a.args[0].sort))
    elif _is_widened(a) and _is_widened(b) and a.args[0].sort is b.args[0].sort:
        return lt(a.args[0], b.args[0])
    if a.sort.signed and "sum" in (a.op, b.op) and (simpler := _simpler_order(a, b)):
        return simpler
    return make("lt", BOOL, (a, b))


def _simpler_order(a: Term, b: Term) -> Term | None:
    constant, atoms = _gather(0, ((a, 1), (b, -1)), a.sort)
    match list(atoms.items()):
        case []:
            return truth(constant < 0)
        case [(atom, 1)]:
            return _below(atom, -constant)
        case [(atom, -1)]:
            return not_(_below(atom, constant + 1))
        case [(less, 1), (more, -1)] | [(more, -1), (less, 1)] if constant in (0, -1):
            return le(less, more) if constant else lt(less, more)
    return None


def _below(term: Term, limit: int) -> Term:
    if limit <= term.low or limit > term.high:
        return truth(limit > term.high)
    return lt(term, const(limit, term.sort))


def le(a: Term, b: Term) -> Term:
    return not_(lt(b, a))
