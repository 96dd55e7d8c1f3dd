"""The order of evaluation that C leaves open.

A full expression whose operands could interfere is lowered in GCC's order, in the reverse, and in
every other order of its calls, under Booleans that nothing assigns. Because a register that one
operand writes may not appear in another, a term can keep naming a register until it is used.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Sequence
from itertools import permutations, product
from math import factorial, prod
from typing import TypeVar

from gitverify.c.lowering import invocation
from gitverify.c.lowering.builder import SKIP
from gitverify.c.lowering.context import Conflict, Context, Effect, Site
from gitverify.c.lowering.syntax import Node
from gitverify.errors import Unsupported
from gitverify.ir.graph import ORDER_PREFIX, Assign, Assume
from gitverify.ir.sorts import BOOL
from gitverify.ir.terms import Term, not_, var

Result = TypeVar("Result")
_ACTIVE = ("call", "ordered")
_MOST_ORDERS = 8
_CLASHES = {("call", "call"), ("call", "ordered"), ("call", "memory"), ("ordered", "ordered")}


def unsequenced(
    ctx: Context,
    site: Node,
    shape: str,
    steps: Sequence[Callable[[], Result]],
    backwards: bool = False,
) -> list[Result]:
    """Evaluate operands, given in source order. `backwards` if GCC starts with the last."""
    order: Sequence[int] = range(len(steps))[:: -1 if backwards ^ ctx.is_reversed else 1]
    if ctx.turns and steps:
        order = ctx.turns.get((site, shape), order)
    before, effects = ctx.side_effects, ctx.effects
    results, spans = {}, {}
    for position in order:
        start = len(effects)
        results[position] = steps[position]()
        spans[position] = slice(start, len(effects))
    if ctx.side_effects != before:
        operands = [effects[spans[position]] for position in range(len(steps))]
        if names := _interfering(operands):
            active = [n for n in order if any(kind in _ACTIVE for kind, _ in operands[n])]
            ctx.conflicts.append(Conflict((site, shape), shape.join(names), (*order,), (*active,)))
    return [results[position] for position in range(len(steps))]


def _interfering(operands: list[list[Effect]]) -> list[str]:
    """A name for each operand that has to do with memory; none unless some interfere."""
    summaries = [(set(effects), {kind for kind, _ in effects}) for effects in operands if effects]
    clash = False
    for (one, kinds), (other, other_kinds) in permutations(summaries, 2):
        for kind, subject in sorted(one, key=str):
            if kind == "write" and {("read", subject), ("write", subject)} & other:
                raise unsequenced_write(subject)
        clash = clash or any(a in kinds and b in other_kinds for a, b in _CLASHES)
    return [
        " ".join(name for kind, name in effects if kind in _ACTIVE) or "_"
        for effects in operands
        if clash and any(kind not in ("read", "write") for kind, _ in effects)
    ]


def unsequenced_write(register: Term) -> Unsupported:
    name = register.value.partition("#")[0]
    return Unsupported(f"{name} is changed and used again with no sequence point between")


def full(ctx: Context, run: Callable[[], Term | None]) -> Term | None:
    """Lower a full expression. `run` consumes its value, or returns a term that stands for it."""
    outer = ctx.conflicts, ctx.is_reversed, ctx.turns
    ctx.conflicts, ctx.is_reversed, ctx.turns = [], False, {}
    ctx.unsettled.clear()
    before, at = ctx.here, ctx.at
    ctx.emit(SKIP)
    result = run()
    if ctx.conflicts:
        name = ORDER_PREFIX + ";".join(conflict.name for conflict in ctx.conflicts)
        joined, after = result and ctx.temporary(result.sort), ctx.node()

        def leave(term: Term | None) -> None:
            if joined and term:
                ctx.emit(Assign(joined, term))
            ctx.move(after)

        leave(result)
        # Each further order branches off the one before.
        for number, turns in enumerate([{}, *_mixed_orders(ctx.conflicts)]):
            order = var(name + "'" * number, BOOL)
            ctx.edges[before][0] = ctx.edges[before][0]._replace(action=Assume(not_(order)))
            ctx.here, ctx.at, ctx.is_reversed, ctx.turns = before, at, not number, turns or {}
            ctx.unsettled.clear()
            ctx.emit(Assume(order))
            before = ctx.here
            ctx.emit(SKIP)
            if turns is None:
                invocation.opaque_call(ctx, name, [], [])
            leave(run())
        result = joined
    ctx.conflicts, ctx.is_reversed, ctx.turns = outer
    ctx.unsettled.clear()
    return result


def _mixed_orders(conflicts: Sequence[Conflict]) -> Sequence[dict[Site, tuple[int, ...]] | None]:
    """The orders of three or more active operands, besides the two plain ones.

    Where they are too many, None stands for them all: an event that only the same operands match.
    """
    rivals = [conflict for conflict in conflicts if len(conflict.active) > 1]
    if prod(factorial(len(conflict.active)) for conflict in rivals) > _MOST_ORDERS:
        return [None]
    choices = [
        [
            {each.site: tuple(next(turn) if n in each.active else n for n in each.order)}
            for turn in map(iter, permutations(each.active))
        ]
        for each in rivals
    ]
    # The first has every operator in GCC's order, and the last has every one reversed.
    return [dict(ChainMap(*chosen)) for chosen in product(*choices)][1:-1]
