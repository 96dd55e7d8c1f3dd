"""A graph as the loop-free paths between its cut points, with memory and callees left arbitrary."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from copy import copy
from typing import NamedTuple

from gitverify.analysis.loops import Region, nest
from gitverify.effort import Effort
from gitverify.ir.graph import ENTRY, Assign, Assume, Check, Edge, Function, Load, written
from gitverify.ir.sorts import Sort
from gitverify.ir.terms import FALSE, Term, conjuncts, not_, var
from gitverify.semantics.symbolic.walker import evaluate

_MOST_PATHS = 12
"""Where more paths than this meet, the graph is cut."""


class Segment(NamedTuple):
    """Its terms are over the registers at `source`, and a fresh symbol for each input."""

    source: int
    target: int
    conditions: tuple[Term, ...]
    values: dict[Term, Term]
    """The registers that it sets."""
    loaded: dict[tuple[Term, Sort], Term]
    """What was read at each address since memory could last have changed."""

    def after(self, term: Term) -> Term:
        """The value that a term over registers has at the end."""
        return evaluate(term, self.values, {})

    def given(self, condition: Term) -> Iterator[Segment]:
        parts = [part for part in conjuncts(condition) if part not in self.conditions]
        if condition is not FALSE and all(not_(part) not in self.conditions for part in parts):
            yield self._replace(conditions=(*self.conditions, *parts))

    def setting(self, register: Term, value: Term) -> Segment:
        return self._replace(values=self.values | {register: value})


class Segments:
    """Every run that reaches one of `watched` is some `steps` followed by one of its `probes`."""

    def __init__(self, function: Function, watched: Collection[int], effort: Effort) -> None:
        self.steps: list[Segment] = []
        self.probes: dict[int, list[Segment]] = {node: [] for node in watched}
        self.cuts: list[int] = []
        graph = copy(function)
        graph.edges = [list(edges) for edges in function.edges]
        root = nest(graph)
        heads = {ENTRY, *[loop.head for loop in root.nested()]}
        useful = _leading_to(graph, watched)
        arriving: dict[int, list[Segment]] = defaultdict(list)
        for node in filter(useful.__contains__, _in_order(root)):
            effort.check()
            paths = arriving.pop(node, [])
            if node in heads or len(paths) > _MOST_PATHS:
                self.steps += paths
                self.cuts.append(node)
                paths = [Segment(node, node, (), {}, {})]
            if node in watched:
                self.probes[node] = paths
            for edge in graph.edges[node]:
                if edge.target in useful:
                    extended = [longer for path in paths for longer in _extend(path, edge)]
                    (self.steps if edge.target in heads else arriving[edge.target]).extend(extended)
        assert not arriving, "a cycle avoids every loop head"


def _in_order(region: Region) -> Iterator[int]:
    for node in region.order:
        yield from _in_order(region.loops[node]) if node in region.loops else (node,)


def predecessors(function: Function) -> list[list[tuple[int, Edge]]]:
    sources: list[list[tuple[int, Edge]]] = [[] for _ in function.edges]
    for node, edges in enumerate(function.edges):
        for edge in edges:
            sources[edge.target].append((node, edge))
    return sources


def _leading_to(function: Function, nodes: Collection[int]) -> set[int]:
    sources, found, pending = predecessors(function), set(nodes), list(nodes)
    while pending:
        new = {source for source, _ in sources[pending.pop()]} - found
        found |= new
        pending += new
    return found


def _extend(path: Segment, edge: Edge) -> Iterator[Segment]:
    action, node = edge.action, path.target
    path = path._replace(target=edge.target)
    inputs = {r: var(f"{r.value}@input {node}", r.sort) for r in written(action)}
    if isinstance(action, Assume | Check):
        yield from path.given(path.after(action.condition))
    elif isinstance(action, Assign):
        value = path.after(action.value)
        if value.op != "ite":
            yield path.setting(action.target, value)
            return
        test, then, otherwise = value.args
        for condition, arm in ((test, then), (not_(test), otherwise)):
            yield from path.setting(action.target, arm).given(condition)
    elif isinstance(action, Load) and not action.access.volatile:
        place = path.after(action.address), action.target.sort
        value = path.loaded.get(place, inputs[action.target])
        yield path.setting(action.target, value)._replace(loaded=path.loaded | {place: value})
    else:
        yield path._replace(values=path.values | inputs, loaded={})
