"""Substitution: rebuild a term on new arguments, through the constructors that normalise it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

from gitverify.ir import floats, integers, memory
from gitverify.ir.graph import Action, Allocate, Assign, Call, Load
from gitverify.ir.terms import Term, and_, apply, ite, not_, subterms

_BUILDERS: dict[str, Callable[[Term, Sequence[Term]], Term]] = {
    "apply": lambda t, a: apply(t.value, t.sort, *a),
    "not": lambda t, a: not_(*a),
    "and": lambda t, a: and_(*a),
    "ite": lambda t, a: ite(*a),
    "eq": lambda t, a: integers.eq(*a),
    "lt": lambda t, a: integers.lt(*a),
    "fits": lambda t, a: integers.fits(t.value, *a),
    "sum": lambda t, a: integers.combine(t.sort, t.value[0], zip(a, t.value[1], strict=True)),
    "mul": lambda t, a: reduce(integers.mul, a),
    "div": lambda t, a: integers.div(*a),
    "rem": lambda t, a: integers.rem(*a),
    **dict.fromkeys(("band", "bor", "bxor"), lambda t, a: integers.bitwise(t.op, *a)),
    "shl": lambda t, a: integers.shl(*a),
    "shr": lambda t, a: integers.shr(*a),
    **dict.fromkeys(("cast", "address", "pointer"), lambda t, a: integers.cast(a[0], t.sort)),
    "offset": lambda t, a: integers.offset(*a),
    "fadd": lambda t, a: floats.add(*a),
    "fmul": lambda t, a: floats.mul(*a),
    "fdiv": lambda t, a: floats.div(*a),
    "fneg": lambda t, a: floats.neg(*a),
    **dict.fromkeys(("flt", "fle", "feq"), lambda t, a: floats.compare(t.op, *a)),
    "convert": lambda t, a: floats.convert(a[0], t.sort),
    "reinterpret": lambda t, a: floats.reinterpret(a[0], t.sort),
    "math": lambda t, a: floats.math(t.value, t.sort, *a),
    "load": lambda t, a: memory.load(a[0], a[1], t.sort),
    "store": lambda t, a: memory.store(*a),
    "fill": lambda t, a: memory.fill(*a),
    "copy": lambda t, a: memory.copy(*a),
    "table": lambda t, a: t,
}


def rebuild(term: Term, args: Sequence[Term]) -> Term:
    return term if tuple(args) == term.args else _BUILDERS[term.op](term, args)


class Substitution:
    """Replaces terms all at once, and remembers its work from one call to the next."""

    def __init__(self, replacements: Mapping[Term, Term]) -> None:
        self._done = dict(replacements)

    def __call__(self, root: Term) -> Term:
        done = self._done
        for term in subterms((root,), done):
            done[term] = rebuild(term, [done[arg] for arg in term.args])
        return done[root]


def substitute(term: Term, replacements: Mapping[Term, Term]) -> Term:
    return Substitution(replacements)(term)


def map_action(
    action: Action,
    operand: Callable[[Term], Term],
    target: Callable[[Term], Term] = lambda register: register,
) -> Action:
    """An action with other operands, and perhaps other registers to set."""
    if isinstance(action, Call):
        return Call(
            tuple(map(target, action.targets)),
            operand(action.callee),
            tuple(map(operand, action.arguments)),
            action.signature,
            action.read_only,
        )
    sets_first = isinstance(action, Assign | Load | Allocate)
    fields: list[Any] = [
        (target if sets_first and not index else operand)(field) if type(field) is Term else field
        for index, field in enumerate(action)
    ]
    return type(action)(*fields)
