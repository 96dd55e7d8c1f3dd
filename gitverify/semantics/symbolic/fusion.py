"""Fuse two loops that follow one another and are independent, so that they can meet a single one.

The fused loop takes an iteration of each in turn. When either ends, the other finishes alone.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable

from gitverify.analysis.liveness import live_registers, registers_in
from gitverify.analysis.loops import Region, nest
from gitverify.ir.graph import (
    Action,
    Assign,
    Assume,
    Check,
    Edge,
    Function,
    Load,
    operands,
    written,
)
from gitverify.ir.rewrite import Substitution, map_action
from gitverify.ir.terms import TRUE, Term, by_age, var


def fuse_first_pair(function: Function) -> bool:
    """Rewrites a flat graph in place, if it has such loops."""
    root = nest(function)
    regions = (root, *root.nested())
    return any(
        _fuse(function, loop, region) for region in regions for loop in region.loops.values()
    )


def _only_exit(function: Function, loop: Region) -> int | None:
    exits = {edge.target for node in loop.nodes for edge in function.edges[node]} - loop.nodes
    return exits.pop() if len(exits) == 1 else None


def _registers(actions: Iterable[Action]) -> tuple[set[Term], set[Term]]:
    """Those that are mentioned, and those that are set."""
    listed = list(actions)
    sets = {register for action in listed for register in written(action)}
    return sets.union(*[registers_in(term) for a in listed for term in operands(a)]), sets


def _is_quiet(action: Action) -> bool:
    if isinstance(action, Load):
        return not action.access.volatile
    return isinstance(action, Assume | Assign | Check)


def _fuse(function: Function, first: Region, parent: Region) -> bool:
    edges, between = function.edges, list[Edge]()
    node = start = _only_exit(function, first)
    if node is None or start is None:
        return False
    while (
        node in parent.nodes and node not in (parent.head, *parent.loops) and len(edges[node]) == 1
    ):
        between.append(edges[node][0])
        node = edges[node][0].target
    second = parent.loops.get(node)
    after = _only_exit(function, second) if second else None
    if second is None or after is None:
        return False
    early = [edge.action for node in first.nodes for edge in edges[node]]
    late = [edge.action for edge in (*between, *[e for n in second.nodes for e in edges[n]])]
    (early_uses, early_sets), late_sets = _registers(early), _registers(late)[1]
    # A counter that both loops use is two counters, if the second starts it afresh.
    fresh = early_uses & _registers(edge.action for edge in between)[1]
    apart = {each: var(f"{each.value}#fused", each.sort) for each in sorted(fresh, key=by_age)}
    rename = Substitution(apart)
    late_uses = _registers(map_action(action, rename, rename) for action in late)[0]
    if (
        not all(map(_is_quiet, early + late))
        or fresh & live_registers(function)[start]
        or early_sets & late_uses
        or (late_sets - fresh) & early_uses
    ):
        return False
    _rebuild(function, first, second, between, after, apart)
    return True


def _rebuild(
    function: Function,
    first: Region,
    second: Region,
    between: list[Edge],
    after: int,
    apart: dict[Term, Term],
) -> None:
    rename, like = Substitution(apart), function.edges[first.head][0]

    def renamed(edge: Edge) -> Edge:
        return edge._replace(action=map_action(edge.action, rename, rename))

    def chain(links: Collection[Edge], target: int) -> int:
        for link in reversed(list(links)):
            function.edges.append([link._replace(target=target)])
            target = len(function.edges) - 1
        return target

    def copy(loop: Region, adapt: Callable[[Edge], Edge], head: int, again: int, out: int) -> None:
        numbers = {node: function.new_node() for node in sorted(loop.nodes - {loop.head})}
        for node, number in (numbers | {loop.head: head}).items():
            for edge in function.edges[node]:
                target = again if edge.target == loop.head else numbers.get(edge.target, out)
                function.edges[number].append(adapt(edge)._replace(target=target))

    end = chain([like._replace(action=Assign(*pair)) for pair in apart.items()], after)
    head, middle, first_alone, second_alone = (function.new_node() for _ in range(4))
    copy(first, lambda edge: edge, head, middle, second_alone)
    copy(second, renamed, middle, head, first_alone)
    copy(first, lambda edge: edge, first_alone, first_alone, end)
    copy(second, renamed, second_alone, second_alone, end)
    entrance = chain([renamed(edge) for edge in between], head)
    function.edges[first.head] = [like._replace(action=Assume(TRUE), target=entrance)]
