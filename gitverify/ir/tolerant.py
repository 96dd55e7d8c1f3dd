"""The question whether a run can fault, put as a comparison with a version that cannot.

The tolerant version halts cleanly wherever the real one fails a check. Both still fault on a bad
pointer, so those inputs, which no caller would pass, do not count.
"""

from __future__ import annotations

from collections.abc import Collection
from copy import copy

from gitverify.errors import Unsupported
from gitverify.ir.graph import HALT, Assume, Check, Edge, Fault, Function
from gitverify.ir.problem import Problem
from gitverify.ir.program import Excerpt, Program, Variable
from gitverify.ir.terms import TRUE, not_

_NOT_THE_CALLEES = (Fault.ASSUMPTION, Fault.NULL, Fault.INVALID)


class _Tolerant:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._functions: dict[str, Function | None] = {}
        self.compiler = program.compiler

    def function(self, key: str) -> Function | None:
        if key not in self._functions:
            function = self._functions[key] = copy(self._program.function(key))
            if function:
                function.edges = [_halting(edges) for edges in function.edges]
        return self._functions[key]

    def variable(self, key: str) -> Variable | None:
        return self._program.variable(key)

    def excerpt(
        self, functions: Collection[str], variables: Collection[str], prefix: str
    ) -> Excerpt:
        raise Unsupported("the tolerant version has no source")


def _halting(edges: list[Edge]) -> list[Edge]:
    for edge in edges:
        check = edge.action
        if isinstance(check, Check) and check.fault not in _NOT_THE_CALLEES:
            halts = edge._replace(action=Assume(not_(check.condition)), target=HALT)
            return [edge._replace(action=Assume(check.condition)), halts]
    return edges


def faultless(problem: Problem) -> Problem:
    """That the problem's last run fails no check on the inputs that it requires."""
    run = problem.runs[-1]
    program = _Tolerant(run.program)
    tolerant = run._replace(program=program, function=program.function(run.function.key))  # type: ignore[arg-type]
    return problem._replace(
        runs=(tolerant, run), ensures=TRUE, refinement=True, differs=lambda key: True
    )
