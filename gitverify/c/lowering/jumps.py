"""Jumps, and the lives of the locals that they enter and leave."""

from __future__ import annotations

from gitverify.c.lowering import invocation
from gitverify.c.lowering.context import Context
from gitverify.c.lowering.control import Label, Life, Point
from gitverify.c.lowering.types import pointer_to
from gitverify.c.lowering.values import Place, Value
from gitverify.errors import Unsupported
from gitverify.ir.graph import Assume, Declare, Expire, Fault
from gitverify.ir.integers import eq
from gitverify.ir.sorts import POINTER
from gitverify.ir.terms import Term, and_, const, not_


def begin(ctx: Context, place: Place) -> None:
    """A local starts its life, with no value."""
    if place.storage == "register":
        ctx.mention(place.term, None)
    else:
        ctx.emit(Declare(place.term, place.type.size_term))


def cross(
    ctx: Context, old: tuple[Life, ...], new: tuple[Life, ...], returns: bool = False
) -> None:
    """Run the cleanups of the locals that go out of scope, and begin those that come into it."""
    shared = min(len(old), len(new))
    while shared and old[shared - 1] is not new[shared - 1]:
        shared -= 1
    for place, cleanup, _ in reversed(old[shared:]):
        if cleanup:
            invocation.invoke(
                ctx, cleanup, [Value(place.term, pointer_to(place.type))], is_used=False
            )
        if place.storage != "register" and not returns:
            ctx.emit(Expire(place.term))
    for life in new[shared:]:
        if life.is_named:
            begin(ctx, life.place)


def leave(ctx: Context, target: Point | None, source: tuple[Life, ...] | None = None) -> None:
    if target is None:
        raise Unsupported("a jump that has no destination")
    cross(ctx, ctx.flow.lives if source is None else source, target.lives)
    ctx.jump(target.node)


def goto(ctx: Context, destination: Label | Term) -> None:
    ctx.flow.gotos.append((Point(ctx.here, ctx.flow.lives), destination, ctx.at))
    ctx.here = ctx.node()


def dispatch(ctx: Context, source: Point, condition: Term, target: Point | None) -> None:
    """Add one of the ways out of a node that has many."""
    if condition.op != "const" or condition.value:
        ctx.here = source.node
        ctx.emit(Assume(condition))
        if target:
            leave(ctx, target, source.lives)
        else:
            ctx.fail(Fault.INVALID)


def resolve_gotos(ctx: Context) -> None:
    for source, destination, at in ctx.flow.gotos:
        ctx.here, ctx.at = source.node, at
        if isinstance(destination, Label):
            leave(ctx, destination.point, source.lives)
            continue
        misses = []
        for number, label in enumerate(ctx.flow.addressed, 1):
            misses.append(not_(eq(destination, const(number, POINTER))))
            dispatch(ctx, source, not_(misses[-1]), label.point)
        dispatch(ctx, source, and_(*misses), None)
