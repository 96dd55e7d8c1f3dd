"""The state of lowering one function or initialiser."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from gitverify.c.lowering import asserts
from gitverify.c.lowering.builder import Builder
from gitverify.c.lowering.control import Flow
from gitverify.c.lowering.names import File, Scope
from gitverify.c.lowering.syntax import Coord, Node
from gitverify.c.lowering.types import Type
from gitverify.c.lowering.values import Place, Value
from gitverify.errors import Unsupported
from gitverify.ir.graph import ASSERTS_OFF
from gitverify.ir.sorts import Sort
from gitverify.ir.terms import Term

Effect = tuple[Literal["read", "write", "memory", "ordered", "call"], Any]
"""Use of a register (given), of memory, or of something (named) whose turn matters: an
allocation or a volatile access is `ordered`, and a `call` may also change any memory."""


Site = tuple[Node, str]
"""An operator: its node, or that of a call's first argument, and its spelling."""


class Conflict(NamedTuple):
    """An operator whose unsequenced operands interfere."""

    site: Site
    name: str
    order: tuple[int, ...]
    """The positions of its operands, as they were evaluated."""
    active: tuple[int, ...]
    """Those that make a call, or do something else whose turn matters."""


class Context(Builder, ABC):
    flow: Flow
    """Only inside a function."""

    def __init__(self, file: File, at: Coord, packing: int | None) -> None:
        super().__init__(at)
        self.file = file
        self.target = file.target
        self.scope: Scope = file
        self.packing = packing
        self.key = ""
        """The function or variable being lowered."""
        self.is_constant = False
        """Whether the expression at hand is one that the compiler evaluates."""
        self.in_memory: set[Node] = set()
        """The declarations of scalars whose address has been seen taken."""
        self.extents: list[Term] = []
        """The registers that hold the sizes of variable-length arrays."""
        self.statics: dict[Node, Term] = {}
        self.tested: Node = None
        """The latest condition, which is the text of an assert that fails under it."""
        self.is_asserting = False
        """Whether this is inside an assert that may have side effects."""
        self.effects: list[Effect] = []
        self.side_effects = 0
        self.unsettled: set[Term] = set()
        """The registers written since the latest sequence point."""
        self.conflicts: list[Conflict] = []
        self.turns: dict[Site, tuple[int, ...]] = {}
        """For an operator whose operands go in neither of the two plain orders: their order."""
        self.is_reversed = False
        """Whether unsequenced operands that interfere go in the opposite order to GCC's."""
        self.discarded: Node = None
        """The latest expression whose value is not used."""
        self.harmless_sizes: set[Node] = set()
        """Each `sizeof` that may measure a merged struct."""
        self.is_handling_whole = False
        """Whether the call at hand allocates, frees, clears or copies whole objects."""
        self.casts: set[Sort] = set()
        """For `Function.casts`."""
        self.overlaid: set[int] = set()
        """The sizes of the structs of which a part may be missing, as of a short packet."""
        self.origins: dict[Term, Type] = {}
        """The `origin` of what each pointer in a register was set to."""

    @abstractmethod
    def evaluate(self, node: Node) -> Place | Value:
        """An lvalue stays a place, which has not been read yet."""

    @abstractmethod
    def discard(self, node: Node) -> None:
        """Evaluate for the effects alone."""

    def affect(self, effect: Effect) -> None:
        self.effects.append(effect)
        self.side_effects += 1

    @contextmanager
    def optional_if_an_assert(self, node: Node) -> Iterator[None]:
        """An assert that may have side effects is passed over where the build turns it off."""
        condition = asserts.tested_by(node)
        if not (condition and asserts.has_effects(condition)):
            yield
            return
        on, after = self.node(), self.node()
        self.fork(self.here, ASSERTS_OFF, after, on)
        self.here, outer, self.is_asserting = on, self.is_asserting, True
        yield
        self.is_asserting = outer
        self.move(after)

    @contextmanager
    def unevaluated(self) -> Iterator[None]:
        effects, conflicts = len(self.effects), len(self.conflicts)
        unsettled, tested, extents = self.unsettled.copy(), self.tested, len(self.extents)
        try:
            with self.detached():
                yield
        finally:
            del self.effects[effects:], self.conflicts[conflicts:], self.extents[extents:]
            self.unsettled, self.tested = unsettled, tested

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        try:
            yield
        except Unsupported as error:
            if not error.file:
                error.file, error.line = self.at.file, self.at.line
            raise
