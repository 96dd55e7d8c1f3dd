"""Programs whose graphs are another's, with some edges replaced."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from copy import copy

from gitverify.errors import Unsupported
from gitverify.ir.graph import ENTRY, Action, Assume, Check, Edge, Fault, Function
from gitverify.ir.program import Excerpt, Program, Variable
from gitverify.ir.terms import not_

Rewrite = Callable[[Function, int], list[Edge]]
"""Gives the edges that leave a node. It may add nodes to the function."""


def rewritten(function: Function, rewrite: Rewrite) -> Function:
    made = copy(function)
    made.edges = list(function.edges)
    for node in range(len(function.edges)):
        made.edges[node] = rewrite(made, node)
    return made


def opened(function: Function, actions: Sequence[Action]) -> Function:
    """The function with the actions ahead of all that it does."""
    made = rewritten(function, lambda own, node: own.edges[node])
    for action in reversed(actions):
        made.edges[rest := made.new_node()] = made.edges[ENTRY]
        made.edges[ENTRY] = [Edge(action, rest, made.file, made.line)]
    return made


def leaving(way_out: int, faults: Collection[Fault]) -> Rewrite:
    """Puts a branch to `way_out` in place of each check for one of the faults."""

    def rewrite(function: Function, node: int) -> list[Edge]:
        match function.edges[node]:
            case [Edge(Check(condition, fault)) as edge] if fault in faults:
                leaves = edge._replace(action=Assume(not_(condition)), target=way_out)
                return [edge._replace(action=Assume(condition)), leaves]
        return function.edges[node]

    return rewrite


class Rewritten:
    """Each function is rewritten when it is first asked for. With no rewrite, it is the same."""

    def __init__(self, program: Program, rewrite: Rewrite | None = None) -> None:
        self._program, self._rewrite = program, rewrite
        self._functions: dict[str, Function | None] = {}
        self.compiler = program.compiler

    def function(self, key: str) -> Function | None:
        if key not in self._functions:
            found = self._program.function(key)
            self._functions[key] = (
                rewritten(found, self._rewrite) if found and self._rewrite else found
            )
        return self._functions[key]

    def variable(self, key: str) -> Variable | None:
        return self._program.variable(key)

    def excerpt(
        self, functions: Collection[str], variables: Collection[str], prefix: str
    ) -> Excerpt:
        raise Unsupported("a rewritten program has no source")
