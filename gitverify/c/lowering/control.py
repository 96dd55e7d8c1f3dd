"""Where the statements of a function can go, and which locals are in scope there."""

from __future__ import annotations

from typing import NamedTuple

from gitverify.c.lowering.syntax import Coord, Node
from gitverify.c.lowering.types import Type
from gitverify.c.lowering.values import Place, Value
from gitverify.ir.graph import Function
from gitverify.ir.sorts import POINTER
from gitverify.ir.terms import Term, const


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
