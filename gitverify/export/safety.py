"""That a residual program fails no assert, as a problem that the engines answer."""

from __future__ import annotations

from collections.abc import Sequence

from gitverify.analysis.assertions import is_assert
from gitverify.errors import Unsupported
from gitverify.export.residual import MAIN, Parts
from gitverify.ir.ctype import BYTE
from gitverify.ir.graph import (
    ENTRY,
    EXIT,
    HALT,
    Assign,
    Assume,
    Check,
    Copy,
    Edge,
    Fault,
    Function,
    Parameter,
    written,
)
from gitverify.ir.integers import cast, eq
from gitverify.ir.problem import Problem, equivalence, result
from gitverify.ir.program import Program, Variable
from gitverify.ir.rewritten import Rewritten, leaving, opened, rewritten
from gitverify.ir.sorts import BOOL, U64
from gitverify.ir.terms import TRUE, Term, address_of, const, var
from gitverify.semantics.symbolic.scalars import scalar_graph

Entry = tuple[Program, Function]
_FAILED = Parameter("", "", 0, var("an assert failed", BYTE.sort), BYTE)
_INITIAL = "first value of "
_halting = leaving(HALT, [Fault.ASSERT])


def as_refinement(entry: Entry, whole: Program, premises: Sequence[Function]) -> Problem:
    """The program against a version of it that halts cleanly where an assert would fail.

    Both have the other faults, so executions that meet one of those first do not count.
    """
    tolerant = Rewritten(entry[0], _halting), rewritten(entry[1], _halting)
    problem = equivalence(tolerant, entry, lambda key: True)
    requires = [problem.runs[1]._replace(program=whole, function=each) for each in premises]
    return problem._replace(ensures=TRUE, requires=tuple(requires))


class _Closed(Rewritten):
    """A whole program: no function without a body names its variables."""

    def variable(self, key: str) -> Variable | None:
        found = super().variable(key.removeprefix(_INITIAL))
        if found is None or found.image is None:
            return found
        return found._replace(internal=True, read_only=found.read_only or key.startswith(_INITIAL))


def started(parts: Parts) -> Entry:
    """Engines take globals to be inputs, so `main` starts by giving them their initial values."""
    if parts.entry.key != MAIN:
        return parts.program, parts.entry
    start = opened(
        parts.entry,
        [
            Copy(address_of(key), address_of(_INITIAL + key), const(variable.type.size, U64))
            for key, variable in parts.variables.items()
            if variable.image and not variable.read_only
        ],
    )
    start.key = f"start of {MAIN}"
    return _Closed(parts.program), start


def over_registers(parts: Parts) -> Function:
    """All the parts as one graph with no memory. Raises `Unsupported` if there is none."""
    entry = parts.entry
    if entry.key != MAIN and not all(each.read_only for each in parts.variables.values()):
        raise Unsupported("globals are among the inputs", entry.file, entry.line)
    graph = scalar_graph(parts.program, entry).function
    for premise in parts.premises:
        graph = _requiring(graph, premise)
    return graph


def _requiring(graph: Function, premise: Function) -> Function:
    inputs = {parameter.register for parameter in graph.parameters}
    for action in premise.actions():
        if not isinstance(action, Assume | Assign | Check) or inputs.intersection(written(action)):
            raise Unsupported("`requires` has a call or an effect, or reads memory")
    graph = opened(graph, [Check(cast(premise.results[0].register, BOOL), Fault.ASSUMPTION)])
    graph.edges[holds := graph.new_node()] = graph.edges[ENTRY]
    nodes = [ENTRY, holds, HALT, *[graph.new_node() for _ in premise.edges[HALT + 1 :]]]
    for node, edges in zip(nodes, premise.edges, strict=True):
        if edges:
            graph.edges[node] = [edge._replace(target=nodes[edge.target]) for edge in edges]
    return graph


def as_single_run(program: Program, graph: Function) -> Problem:
    """For a graph over registers: one run, which returns whether an assert failed.

    A run that breaks an assumption returns too, since engines learn from the runs that end.
    """
    function = rewritten(graph, lambda function, node: function.edges[node])
    function.key, function.results, function.returned = f"asserts of {graph.key}", [_FAILED], None
    function.signature = graph.signature._replace(result=BYTE)
    passed, failed = function.new_node(), function.new_node()
    for node, edges in enumerate(graph.edges):
        function.edges[node] = [e._replace(target=passed) if e.target == EXIT else e for e in edges]
        fails = any(is_assert(edge.action) for edge in edges)
        way_out, fault = (failed, Fault.ASSERT) if fails else (passed, Fault.ASSUMPTION)
        function.edges[node] = leaving(way_out, [fault])(function, node)
    for node in (passed, failed):
        answer = Assign(_FAILED.register, _flag(node == failed))
        function.edges[node] = [Edge(answer, EXIT, graph.file, graph.line)]
    both = equivalence((program, function), (program, function), lambda key: True)
    ensures = eq(result(0, 0, BYTE.sort), _flag(False))
    return both._replace(runs=both.runs[:1], ensures=ensures, refinement=False)


def _flag(value: bool) -> Term:
    return const(value, BYTE.sort)
