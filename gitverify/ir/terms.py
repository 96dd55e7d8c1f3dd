"""Hash-consed terms, and their Boolean connectives.

A term exists once, so `is` compares two, and whatever two versions compute alike cancels before a
solver starts. Build terms with the functions here and in `integers`, `floats` and `memory`, which
keep them in normal form.

A signed operation that overflows, a division by zero and a shift out of range have no defined
value. A check guards each of them in a graph, so the value matters only when it is defined, and
every rewrite and every encoding may rely on that. Unsigned operations wrap.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator
from operator import attrgetter
from typing import Any, Literal

from gitverify.effort import METER, enforce_ceiling
from gitverify.ir.sorts import BOOL, POINTER, Sort

Op = Literal[
    "const", "var", "object", "apply",
    "not", "and", "ite", "eq",
    "lt", "fits", "sum", "mul", "div", "rem", "band", "bor", "bxor", "shl", "shr", "cast",
    "offset", "address", "pointer",
    "fadd", "fmul", "fdiv", "fneg", "flt", "fle", "feq", "convert", "reinterpret", "math",
    "load", "store", "fill", "copy", "table",
]  # fmt: skip


class Term:
    """`low` and `high` bound the value of an integer term."""

    __slots__ = ("args", "high", "id", "low", "op", "sort", "value")

    op: Op
    sort: Sort
    args: tuple[Term, ...]
    value: Any
    id: int
    low: float
    high: float

    def __repr__(self) -> str:
        return self._show(6)

    def _show(self, depth: int) -> str:
        if not self.args:
            return f"&{self.value}" if self.op == "object" else str(self.value)[:60]
        head = f"{self.op}{'' if self.value is None else f'[{self.value}]'}"
        head += f".{self.sort}" if self.op in ("cast", "load", "convert") else ""
        inner = ", ".join(arg._show(depth - 1) for arg in self.args) if depth else f"#{self.id}"
        return f"{head}({inner})"


_TERMS: dict[tuple[Any, ...], Term] = {}
_COST_OF_MAKING, _COST_OF_A_VISIT = 6e-6, 3e-6
by_age = attrgetter("id")


def make(
    op: Op,
    sort: Sort,
    args: tuple[Term, ...] = (),
    value: Any = None,
    bounds: tuple[float, float] | None = None,
) -> Term:
    """The term with exactly this shape, without rewriting."""
    # 0.0 equals -0.0 and a NaN equals nothing, so floats are told apart by their spelling.
    key = (op, sort, args, value.hex() if type(value) is float else value)
    METER.terms += _COST_OF_MAKING
    term = _TERMS.get(key)
    if term is None:
        if not len(_TERMS) % 256:
            enforce_ceiling()
        term = _TERMS[key] = Term()
        term.op, term.sort, term.args, term.value, term.id = op, sort, args, value, len(_TERMS)
        term.low, term.high = sort.low, sort.high
        if bounds and bounds[0] <= sort.high and bounds[1] >= sort.low:
            term.low, term.high = max(bounds[0], sort.low), min(bounds[1], sort.high)
    return term


TRUE = make("const", BOOL, value=True)
FALSE = make("const", BOOL, value=False)


def const(value: int, sort: Sort) -> Term:
    """An integer or pointer constant, wrapped into its sort."""
    value = sort.wrap(value)
    return make("const", sort, (), value, (value, value))


NULL = const(0, POINTER)


def truth(value: object) -> Term:
    return TRUE if value else FALSE


def var(name: str, sort: Sort) -> Term:
    """A register in a graph; an arbitrary value in a formula."""
    return make("var", sort, (), name)


def address_of(key: str) -> Term:
    """The address of a function, a variable in memory or a string literal."""
    return make("object", POINTER, (), key)


def apply(name: str, sort: Sort, *args: Term) -> Term:
    """An uninterpreted function."""
    return make("apply", sort, args, name)


def not_(term: Term) -> Term:
    if term.op == "const":
        return truth(not term.value)
    return term.args[0] if term.op == "not" else make("not", BOOL, (term,))


def conjuncts(term: Term) -> tuple[Term, ...]:
    return term.args if term.op == "and" else () if term is TRUE else (term,)


def and_(*terms: Term) -> Term:
    parts: set[Term] = set()
    for term in terms:
        if term.op == "and":
            parts.update(term.args)
        elif term is FALSE:
            return FALSE
        elif term is not TRUE:
            parts.add(term)
    if len(parts) < 2:
        return parts.pop() if parts else TRUE
    for part in parts:
        if part.op == "not":
            denied = part.args[0]
            if denied in parts or (denied.op == "and" and parts.issuperset(denied.args)):
                return FALSE
    return make("and", BOOL, tuple(sorted(parts, key=by_age)))


def or_(*terms: Term) -> Term:
    return not_(and_(*map(not_, terms)))


def implies(premise: Term, conclusion: Term) -> Term:
    return not_(and_(premise, not_(conclusion)))


def ite(condition: Term, then: Term, otherwise: Term) -> Term:
    if condition.op == "not":
        condition, then, otherwise = condition.args[0], otherwise, then
    if condition.op == "const":
        return then if condition.value else otherwise
    if then.op == "ite" and then.args[0] is condition:
        then = then.args[1]
    if otherwise.op == "ite" and otherwise.args[0] is condition:
        otherwise = otherwise.args[2]
    if then is otherwise:
        return then
    if then.sort is BOOL:
        if then.op == "const":
            return or_(condition, otherwise) if then.value else and_(not_(condition), otherwise)
        if otherwise.op == "const":
            return implies(condition, then) if otherwise.value else and_(condition, then)
    bounds = min(then.low, otherwise.low), max(then.high, otherwise.high)
    return make("ite", then.sort, (condition, then, otherwise), None, bounds)


def subterms(
    roots: Iterable[Term],
    known: Container[Term] = (),
    children: Callable[[Term], Iterable[Term]] = attrgetter("args"),
) -> Iterator[Term]:
    """Each term under `roots` once, after its arguments, without descending into `known`."""
    seen: set[Term] = set()
    stack = [(root, False) for root in roots]
    while stack:
        term, expanded = stack.pop()
        if expanded:
            METER.terms += _COST_OF_A_VISIT
            yield term
        elif term not in seen and term not in known:
            seen.add(term)
            stack.append((term, True))
            stack.extend([(arg, False) for arg in children(term)])


def variables(*roots: Term) -> list[Term]:
    return [term for term in subterms(roots) if term.op == "var"]
