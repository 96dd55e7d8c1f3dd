"""The order of evaluation that C leaves open.

A full expression whose operands could interfere is lowered twice, in GCC's order and in the
reverse, under a Boolean that nothing assigns. Because a register that one operand writes may not
appear in another, a term can keep naming a register until its operator uses it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise, permutations
from typing import TypeVar

from gitverify.errors import Unsupported
from gitverify.frontend.lowering.builder import SKIP
from gitverify.frontend.lowering.context import Context, Effect
from gitverify.ir.graph import ORDER_PREFIX, Assign, Assume
from gitverify.ir.sorts import BOOL
from gitverify.ir.terms import Term, not_, var

Result = TypeVar("Result")
_CLASHES = {("call", "call"), ("call", "ordered"), ("call", "memory"), ("ordered", "ordered")}


def unsequenced(
    ctx: Context, shape: str, steps: Sequence[Callable[[], Result]], backwards: bool = False
) -> list[Result]:
    """Evaluate operands, given in source order. `backwards` if GCC starts with the last."""
    backwards ^= ctx.is_reversed
    before, effects = ctx.side_effects, ctx.effects
    results, marks = [], [len(effects)]
    for step in reversed(steps) if backwards else steps:
        results.append(step())
        marks.append(len(effects))
    if ctx.side_effects != before:
        spans = [effects[start:end] for start, end in pairwise(marks)]
        _compare(ctx, shape, spans[::-1] if backwards else spans)
    return results[::-1] if backwards else results


def _compare(ctx: Context, shape: str, operands: list[list[Effect]]) -> None:
    summaries = [(set(effects), {kind for kind, _ in effects}) for effects in operands if effects]
    clash = False
    for (one, kinds), (other, other_kinds) in permutations(summaries, 2):
        for kind, subject in one:
            if kind == "write" and {("read", subject), ("write", subject)} & other:
                raise unsequenced_write(subject)
        clash = clash or any(a in kinds and b in other_kinds for a, b in _CLASHES)
    if clash:
        names = [
            " ".join(name for kind, name in effects if kind in ("call", "ordered")) or "_"
            for effects in operands
            if any(kind not in ("read", "write") for kind, _ in effects)
        ]
        ctx.conflicts.append(shape.join(names))


def unsequenced_write(register: Term) -> Unsupported:
    name = register.value.partition("#")[0]
    return Unsupported(f"{name} is changed and used again with no sequence point between")


def full(ctx: Context, run: Callable[[], Term | None]) -> Term | None:
    """Lower a full expression. `run` consumes its value, or returns a term that stands for it."""
    outer = ctx.conflicts, ctx.is_reversed
    ctx.conflicts, ctx.is_reversed = [], False
    ctx.unsettled.clear()
    before, at = ctx.here, ctx.at
    ctx.emit(SKIP)
    result = run()
    if ctx.conflicts:
        order = var(ORDER_PREFIX + ";".join(ctx.conflicts), BOOL)
        joined, after = result and ctx.temporary(result.sort), ctx.node()

        def leave(term: Term | None) -> None:
            if joined and term:
                ctx.emit(Assign(joined, term))
            ctx.move(after)

        leave(result)
        ctx.edges[before][0] = ctx.edges[before][0]._replace(action=Assume(not_(order)))
        ctx.here, ctx.at, ctx.is_reversed = before, at, True
        ctx.unsettled.clear()
        ctx.emit(Assume(order))
        leave(run())
        result = joined
    ctx.conflicts, ctx.is_reversed = outer
    ctx.unsettled.clear()
    return result
