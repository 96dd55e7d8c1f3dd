"""Find and prove a linear form of each guard, put it in the graph, and slice what is left over."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from copy import copy
from typing import TYPE_CHECKING, NamedTuple

from gitverify.analysis.liveness import Registers, registers_in, solve_liveness
from gitverify.effort import Effort
from gitverify.engines.linearize.dual import DualLoop
from gitverify.engines.linearize.guards import Guard, find_guards, is_written_in_source
from gitverify.engines.linearize.study import Study
from gitverify.errors import OutOfEffort
from gitverify.ir.graph import EXIT, Assign, Assume, Edge, Function, operands, written
from gitverify.ir.rewrite import Substitution, map_action
from gitverify.ir.terms import TRUE, Term, not_
from gitverify.kernel.rewrites import Validator, is_nonlinear
from gitverify.kernel.segments import Segments

if TYPE_CHECKING:
    from gitverify.semantics.symbolic.scalars import ScalarGraph


class Rewrite(NamedTuple):
    guard: Guard
    linear: Term | None
    """None unless it is proved to agree with the original whenever a run gets there."""
    invariants: Sequence[Term] = ()
    """What the proof established at the cut points, such as loop heads, just before the guard."""

    @property
    def file(self) -> str:
        return self.guard.file

    @property
    def line(self) -> int:
        return self.guard.line

    @property
    def original(self) -> Term:
        return self.guard.plain

    @property
    def original_text(self) -> str:
        return self.guard.spell(self.original)

    @property
    def linear_text(self) -> str | None:
        return self.guard.spell(self.linear) if self.linear else None


def linearize(
    graph: ScalarGraph, effort: Effort, keep: Collection[Term] = ()
) -> tuple[ScalarGraph, list[Rewrite]]:
    """As `linearize_function`. The registers in the terms of `keep` keep their value everywhere."""
    function, rewrites = linearize_function(graph.function, effort, keep)
    return graph._replace(function=function), rewrites


def linearize_function(
    function: Function, effort: Effort, keep: Collection[Term] = ()
) -> tuple[Function, list[Rewrite]]:
    """A function with the same nodes, runs and faults, and an entry for each nonlinear guard.

    Parameters, loaded values and the results of calls are taken to be arbitrary. When the effort
    passes, the guards that are left stay as they are.
    """
    rewrites = {index: Rewrite(guard, None) for index, guard in enumerate(find_guards(function))}
    with suppress(OutOfEffort):
        for index, rewrite in prove(function, [r.guard for r in rewrites.values()], effort):
            rewrites[index] = rewrite
    result = copy(function)
    result.edges = list(function.edges)
    for guard, linear, _ in rewrites.values():
        if linear:
            replace = Substitution({guard.term: linear, not_(guard.term): not_(linear)})
            result.edges[guard.node] = [
                edge._replace(action=map_action(edge.action, replace))
                if is_written_in_source(edge.action)
                else edge
                for edge in result.edges[guard.node]
            ]
    result.edges = _sliced(result, frozenset().union(*map(registers_in, keep)))
    return result, list(rewrites.values())


def prove(
    function: Function, guards: Sequence[Guard], effort: Effort
) -> Iterator[tuple[int, Rewrite]]:
    """Each rewrite with its guard's index, as soon as it is proved. Raises `OutOfEffort`."""
    if not guards:
        return
    segments = Segments(function, {guard.node for guard in guards}, effort)
    study = Study(function, guards, segments, effort)
    validator = Validator(segments, effort)
    left = dict(enumerate(guards))
    candidates = {
        index: [c for c in study.candidates(guard) if not is_nonlinear(c.linear)]
        for index, guard in left.items()
    }

    def proved(index: int, linear: Term) -> tuple[int, Rewrite]:
        guard = left.pop(index)
        cuts = dict.fromkeys(probe.source for probe in segments.probes[guard.node])
        return index, Rewrite(guard, linear, [c for cut in cuts for c in validator.invariants[cut]])

    def by_equations() -> Iterator[tuple[int, Rewrite]]:
        for index, guard in list(left.items()):
            for candidate in candidates[index]:
                if validator.agree(guard.node, guard.term, candidate.linear, candidate.lemmas):
                    yield proved(index, candidate.linear)
                    break

    simple = study.simple_claims([(left[i], c) for i in left for c in candidates[i]])
    validator.establish(simple)
    yield from by_equations()
    if left:
        further = study.further_claims(list(left.values()))
        validator.establish({cut: simple[cut] + further[cut] for cut in simple})
        yield from by_equations()
    for position, (index, guard) in reversed(list(enumerate(reversed(left.items()), 1))):
        with suppress(OutOfEffort):
            if linear := DualLoop(guard, study, validator).solve(effort.share(1 / position)):
                yield proved(index, linear)
    effort.check()


def _sliced(function: Function, keep: Registers) -> list[list[Edge]]:
    """The edges, with a skip for each assignment that nothing depends on."""

    def is_idle(edge: Edge, after: Registers) -> bool:
        action = edge.action
        return isinstance(action, Assign) and action.target not in after | keep

    def needs(edge: Edge, after: Registers) -> Registers:
        if is_idle(edge, after):
            return after
        read = map(registers_in, operands(edge.action))
        return after.difference(written(edge.action)).union(*read)

    outputs = [result.register for result in function.results]
    outputs += [function.returned] if function.returned else []
    live = solve_liveness(function.edges, needs, {EXIT: frozenset(outputs)})
    return [
        [e._replace(action=Assume(TRUE)) if is_idle(e, live[e.target]) else e for e in edges]
        for edges in function.edges
    ]
