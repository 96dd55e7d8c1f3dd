"""The residual program: what a condition leaves to verify, less what cannot reach an assert.

Its graphs are the program's own, with some edges cut. A cut edge breaks an assumption, so an
execution that would take it does not count.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cache

from gitverify.analysis.assertions import assertions, is_assert
from gitverify.analysis.condition import Branch, leading_to, objects_in
from gitverify.analysis.reachability import closure
from gitverify.analysis.walk import callee_of
from gitverify.errors import Unsupported
from gitverify.ir.graph import (
    ENTRY,
    EXIT,
    HALT,
    Action,
    Assume,
    Call,
    Check,
    Edge,
    Fault,
    Function,
)
from gitverify.ir.program import NONDET, Program, Variable
from gitverify.ir.rewritten import Rewritten
from gitverify.ir.terms import FALSE, not_, or_

MAIN = "main"
"""An execution from here is the whole program's: globals start at their initial values."""
_ABORT = Fault.ASSERT, "abort"


def abort_as_assumption(function: Function, node: int) -> list[Edge]:
    """SV-COMP's programs call `abort` to drop an execution, and `reach_error` to fail."""
    return [
        edge._replace(action=edge.action._replace(fault=Fault.ASSUMPTION))
        if isinstance(edge.action, Check) and edge.action[1:3] == _ABORT
        else edge
        for edge in function.edges[node]
    ]


def without(program: Program, cut: Collection[Branch]) -> Rewritten:
    def rewrite(function: Function, node: int) -> list[Edge]:
        edges = function.edges[node]
        kept = [edge for n, edge in enumerate(edges) if (function.key, node, n) not in cut]
        if len(kept) == len(edges):
            return edges
        if not kept:
            return [edges[0]._replace(action=Check(FALSE, Fault.ASSUMPTION), target=HALT)]
        # Only a branch has several edges, and exactly one of them is enabled.
        tests = [edge.action.condition for edge in kept if isinstance(edge.action, Assume)]
        stays = kept[0]._replace(action=Check(or_(*tests), Fault.ASSUMPTION))
        if len(kept) == 1:
            return [stays]
        function.edges[choice := function.new_node()] = [
            *kept[:-1],
            kept[-1]._replace(action=Assume(not_(or_(*tests[:-1])))),
        ]
        return [stays._replace(target=choice)]

    return Rewritten(program, rewrite)


def reachable_nodes(function: Function) -> list[int]:
    return closure([ENTRY], lambda node: [edge.target for edge in function.edges[node]])


def _trimmed(program: Program) -> Rewritten:
    """Without the edges that cuts have left unreachable, whose callees need not be read."""

    @cache
    def live(key: str) -> Collection[int]:
        function = program.function(key)
        return set(reachable_nodes(function)) if function else ()

    return Rewritten(program, lambda f, node: f.edges[node] if node in live(f.key) else [])


class Parts:
    """All that an execution from one function can meet.

    Only inputs on which the `premises`, functions of the same parameters, return non-zero count.
    """

    def __init__(
        self, program: Program, entry: Function, premises: Sequence[Function] = ()
    ) -> None:
        self.program, self.entry, self.premises = program, entry, premises
        self.functions = {function.key: function for function in (entry, *premises)}
        self.variables: dict[str, Variable] = {}
        self.pointed_to: dict[str, None] = {}
        """The functions whose addresses are taken."""
        closure(list(self.functions), self._visit)

    def _visit(self, key: str) -> Iterator[str]:
        if function := self.functions.get(key) or self.program.function(key):
            self.functions[key] = function
            yield from filter(None, map(callee_of, function.actions()))
            for other in objects_in(self.program, function, function.actions()):
                if variable := self.program.variable(other):
                    self.variables[other] = variable
                else:
                    self.pointed_to[other] = None
                    yield other

    def edges(self) -> Iterator[tuple[Branch, Edge]]:
        for key, function in self.functions.items():
            for node, edges in enumerate(function.edges):
                yield from (((key, node, n), edge) for n, edge in enumerate(edges))

    @property
    def has_asserts(self) -> bool:
        return any(is_assert(edge.action) for _, edge in self.edges())

    def refuse_callbacks(self) -> None:
        """No engine runs what a function with no body calls back, so an assert there is open."""
        calls = (edge.action for _, edge in self.edges() if isinstance(edge.action, Call))
        outside = (c for c in calls if callee_of(c) and callee_of(c) not in self.functions)
        for key in next(filter(None, map(self.callees, outside)), ()):
            if assertions(function := self.functions[key], self.functions.get):
                reason = (
                    f"a function with no body may call {function.name}, which can fail an assert"
                )
                raise Unsupported(reason, function.file, function.line)

    def callees(self, action: Action) -> list[str]:
        """Those with a body. A function with none may call back whatever it could be handed."""
        if (key := callee_of(action)) in self.functions:
            return [key] if key else []
        is_open = isinstance(action, Call) and not (key or "").startswith(NONDET)
        return [key for key in self.pointed_to if key in self.functions] if is_open else []


def _idle(parts: Parts) -> set[Branch]:
    """The edges after which no assert can be met."""
    edges = [(branch, (branch[0], edge.target), edge.action) for branch, edge in parts.edges()]
    useful = leading_to(
        [branch[:2] for branch, _, action in edges if is_assert(action)],
        [(branch[:2], target) for branch, target, _ in edges],
        [
            (branch[:2], target, (callee, ENTRY), [(callee, EXIT)])
            for branch, target, action in edges
            for callee in parts.callees(action)
        ],
    )
    return {
        branch
        for branch, target, action in edges
        if target not in useful and (isinstance(action, Assume) or branch[:2] not in useful)
    }


def residual(
    program: Program, entry: str, covered: Collection[Branch], premises: Sequence[Function] = ()
) -> Parts:
    def cut(program: Program, branches: Collection[Branch], premises: Sequence[Function]) -> Parts:
        remaining = _trimmed(without(program, branches))
        function = remaining.function(entry)
        assert function
        return Parts(remaining, function, premises)

    modified = cut(program, covered, ())
    return cut(modified.program, _idle(modified), premises)
