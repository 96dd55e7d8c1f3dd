"""A function's graph under construction, with a cursor at which actions are appended."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from gitverify.c.lowering.syntax import Coord
from gitverify.ir.ctype import CType
from gitverify.ir.graph import (
    ENTRY,
    HALT,
    Action,
    Allocate,
    Assign,
    Assume,
    Call,
    Check,
    Edge,
    Fault,
    Load,
    Local,
)
from gitverify.ir.memory import LOCAL_PREFIX
from gitverify.ir.sorts import Sort
from gitverify.ir.terms import FALSE, TRUE, Term, address_of, and_, not_, var

SKIP = Assume(TRUE)


class Mention(NamedTuple):
    """What happens to a local's register at a node, before the node's edges are taken."""

    register: Term
    read_if: Term | None
    """When it is read. None: it is declared afresh, and loses its value."""
    at: Coord


class Builder:
    def __init__(self, at: Coord) -> None:
        self.at = at
        self.here = ENTRY
        self.edges: list[list[Edge]] = [[], [], []]
        self.mentions: dict[int, list[Mention]] = {}
        self.locals: dict[Term, Local] = {}
        self.entered: set[int] = set()
        """The nodes that some jump leads to."""
        self._names: Counter[str] = Counter()
        self._temporaries = 0
        self._latest = (-1, -1)

    def node(self) -> int:
        self.edges.append([])
        return len(self.edges) - 1

    def link(self, source: int, action: Action, target: int) -> None:
        self.edges[source].append(Edge(action, target, self.at.file, self.at.line))
        self.entered.add(target)

    def emit(self, action: Action) -> None:
        target = self.node()
        self.edges[self.here].append(Edge(action, target, self.at.file, self.at.line))
        self._latest = self.here, target
        self.here = target

    def move(self, target: int) -> None:
        """Go on at `target`, which the code so far falls into."""
        self.link(self.here, SKIP, target)
        self.here = target

    def jump(self, target: int) -> None:
        """Leave for `target`. What follows is unreachable until it gets a label."""
        self.link(self.here, SKIP, target)
        self.here = self.node()

    def fork(self, source: int, condition: Term, yes: int, no: int) -> None:
        for assumed, target in ((condition, yes), (not_(condition), no)):
            if assumed is not FALSE:
                self.link(source, Assume(assumed), target)

    def check(self, condition: Term, fault: Fault) -> None:
        if condition is not TRUE:
            self.emit(Check(condition, fault))

    def fail(self, fault: Fault, text: str = "", has_effects: bool = False) -> None:
        self.link(self.here, Check(FALSE, fault, text, has_effects), HALT)
        self.here = self.node()

    def assign(self, register: Term, value: Term) -> None:
        """Set a register. A load or call that has just produced the value sets it directly."""
        source, target = self._latest
        if target == self.here and value is var(f".{self._temporaries}", value.sort):
            edge = self.edges[source][0]
            action: Action | None = None
            if isinstance(edge.action, (Load, Allocate)) and edge.action.target is value:
                action = edge.action._replace(target=register)
            elif isinstance(edge.action, Call) and edge.action.targets == (value,):
                action = edge.action._replace(targets=(register,))
            if action and target not in self.mentions:
                self.edges[source][0] = edge._replace(action=action)
                self._temporaries -= 1
                return
        self.emit(Assign(register, value))

    def temporary(self, sort: Sort) -> Term:
        self._temporaries += 1
        return var(f".{self._temporaries}", sort)

    def saved(self, value: Term) -> Term:
        """The value as it is now, whatever is assigned later."""
        if value.op == "const":
            return value
        register = self.temporary(value.sort)
        self.emit(Assign(register, value))
        return register

    def unique(self, name: str) -> str:
        self._names[name] += 1
        return name if self._names[name] == 1 else f"{name}#{self._names[name]}"

    def local(self, name: str, ctype: CType) -> Term:
        """The address of a new local in memory. `name` must be unique."""
        address = address_of(LOCAL_PREFIX + name)
        self.locals[address] = Local(name.partition("#")[0], ctype)
        return address

    def mention(self, register: Term, read_if: Term | None) -> None:
        self.mentions.setdefault(self.here, []).append(Mention(register, read_if, self.at))

    def absorb(self, node: int, condition: Term) -> None:
        """Take over the reads of a branch that turned out to be a pure term."""
        for register, read_if, _ in self.mentions.pop(node, ()):
            self.mention(register, read_if and and_(condition, read_if))

    @contextmanager
    def detached(self) -> Iterator[None]:
        """Lower code that never runs, such as the operand of `sizeof`."""
        before = self.here, self.at, self._temporaries, self._names.copy(), self.locals.copy()
        self.here = self.node()
        try:
            yield
        finally:
            self.here, self.at, self._temporaries, self._names, self.locals = before
