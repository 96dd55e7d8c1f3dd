"""The nest of loops in a graph. A loop that can be entered at several nodes is given one head."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gitverify.analysis.reachability import components
from gitverify.ir.graph import ENTRY, MAY_BE_ENDLESS, Assign, Assume, Edge, Function
from gitverify.ir.integers import eq
from gitverify.ir.sorts import U32
from gitverify.ir.terms import TRUE, and_, const, not_, var


class Region:
    """A loop's body, or a whole graph: acyclic once the loops in it are taken as single items."""

    def __init__(self, head: int, nodes: set[int]) -> None:
        self.head = head
        self.nodes = nodes
        """All of them, those of inner loops too."""
        self.order: list[int] = []
        """Its own nodes and its inner loops' heads, each after those that lead to it."""
        self.loops: dict[int, Region] = {}

    def nested(self) -> Iterator[Region]:
        for loop in self.loops.values():
            yield loop
            yield from loop.nested()


def nest(function: Function) -> Region:
    """The structure of a graph, which gains a dispatching node for each irreducible loop."""
    reachable = components([ENTRY], lambda node: _successors(function, node))
    return _structure(function, Region(ENTRY, {node for each in reachable for node in each}))


def _successors(function: Function, node: int) -> list[int]:
    return [edge.target for edge in function.edges[node]]


def _structure(function: Function, region: Region) -> Region:
    forward = {
        node: [t for t in _successors(function, node) if t in region.nodes and t != region.head]
        for node in region.nodes
    }
    entered: set[int] = set()
    for members in reversed(list(components([region.head], lambda node: forward[node][::-1]))):
        head = members[0]
        if len(members) > 1 or head in forward[head]:
            if len(entries := sorted(entered.intersection(members))) > 1:
                _join_entries(function, region, entries)
                return _structure(function, Region(region.head, region.nodes))
            head = entries[0]
            region.loops[head] = _structure(function, Region(head, set(members)))
            region.nodes |= region.loops[head].nodes
        region.order.append(head)
        entered.update(target for node in members for target in forward[node])
    return region


def _join_entries(function: Function, region: Region, entries: Sequence[int]) -> None:
    known = len(function.edges)
    head = function.new_node()
    selector = var(f".entry{head}", U32)
    for node in sorted(region.nodes):
        for index, edge in enumerate(function.edges[node]):
            if edge.target in entries:
                choose = Assign(selector, const(entries.index(edge.target), U32))
                function.edges[node][index] = edge._replace(target=function.new_node())
                function.edges[-1].append(edge._replace(action=choose, target=head))
    others = TRUE
    for index, entry in enumerate(entries):
        chosen = others if entry == entries[-1] else eq(selector, const(index, U32))
        others = and_(others, not_(chosen))
        like = function.edges[entry][0]
        function.edges[head].append(Edge(Assume(chosen), entry, like.file, like.line))
    region.nodes.update(range(known, len(function.edges)))


def has_constant_condition(function: Function, loop: Region) -> bool:
    """Or no way out at all, as a loop of `goto`s may have."""
    own = [edge for n in loop.order if n not in loop.loops for edge in function.edges[n]]
    is_closed = all(loop.nodes.issuperset(_successors(function, node)) for node in loop.nodes)
    return is_closed or any(edge.action == MAY_BE_ENDLESS for edge in own)
