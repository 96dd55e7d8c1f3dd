"""Jumps, and the lives of the locals that they enter and leave."""

from __future__ import annotations

from typing import NamedTuple

from gitverify.c.lowering import calls
from gitverify.c.lowering.context import Context, Place, Value
from gitverify.c.lowering.syntax import Coord, Node
from gitverify.c.lowering.types import Type, pointer_to
from gitverify.errors import Unsupported
from gitverify.ir.graph import Assume, Declare, Expire, Fault, Function
from gitverify.ir.integers import eq
from gitverify.ir.sorts import POINTER
from gitverify.ir.terms import Term, and_, const, not_


class Life(NamedTuple):
    """A local that is in scope."""

    place: Place
    cleanup: Value | None = None
    is_named: bool = True
    """False for a compound literal, which a jump past it does not bring to life."""


class Point(NamedTuple):
    """A node, with the locals that are in scope there."""

    node: int
    lives: tuple[Life, ...]


class Label:
    def __init__(self, name: str) -> None:
        self.name = name
        self.point: Point | None = None


class Switch(NamedTuple):
    value: Term
    cases: list[tuple[Term | None, Point, Coord]]
    """Each label's condition; None for `default`."""


class Flow:
    """Where the statements of a function can go."""

    def __init__(self, function: Function, result: Type) -> None:
        self.function = function
        self.result = result
        self.lives: tuple[Life, ...] = ()
        self.declarations: dict[Term, Node] = {}
        """The declaration of each local that is a register."""
        self.break_to: Point | None = None
        self.continue_to: Point | None = None
        self.switch: Switch | None = None
        self.labels: dict[str, Label] = {}
        self.addressed: list[Label] = []
        self.gotos: list[tuple[Point, Label | Term, Coord]] = []
        self.bare_returns: list[int] = []
        """The nodes at which the function ends without giving a result."""

    def label(self, name: str) -> Label:
        return self.labels.setdefault(name, Label(name))

    def label_address(self, name: str) -> Term:
        if (label := self.label(name)) not in self.addressed:
            self.addressed.append(label)
        return const(self.addressed.index(label) + 1, POINTER)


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
            calls.invoke(ctx, cleanup, [Value(place.term, pointer_to(place.type))], is_used=False)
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
