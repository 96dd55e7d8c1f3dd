"""Gives a graph its final form: no skips, no dead code, and nodes in reverse postorder."""

from __future__ import annotations

from gitverify.c.lowering.builder import SKIP
from gitverify.ir.graph import (
    ENTRY,
    EXIT,
    HALT,
    Assign,
    Assume,
    Call,
    Check,
    Declare,
    Edge,
    Expire,
    Fault,
    Store,
    operands,
)
from gitverify.ir.terms import FALSE, Term, not_, or_, subterms

Edges = list[list[Edge]]


def postorder(edges: Edges, start: int) -> list[int]:
    order = []
    seen = {start}
    stack = [(start, reversed(edges[start]))]
    while stack:
        for edge in stack[-1][1]:
            if edge.target not in seen:
                seen.add(edge.target)
                stack.append((edge.target, reversed(edges[edge.target])))
                break
        else:
            order.append(stack.pop()[0])
    return order


def drop_idle_expiries(edges: Edges, start: int) -> None:
    """The end of a local's life matters only if it began, and its address was handed on."""
    if not any(type(edge.action) is Expire for own in edges for edge in own):
        return
    declared: set[Term] = set()
    handed: list[Term] = []
    for action in (edge.action for node in postorder(edges, start) for edge in edges[node]):
        if isinstance(action, Declare):
            declared.add(action.local)
        elif isinstance(action, Assign | Store | Call):
            handed += operands(action)[not isinstance(action, Assign) :]
    kept = declared.intersection(subterms(handed))
    for own in edges:
        if own and isinstance(own[0].action, Expire) and own[0].action.local not in kept:
            own[0] = own[0]._replace(action=SKIP)


def tidied(edges: Edges, start: int) -> Edges:
    """The graph that is reachable from `start`, which becomes `ENTRY` and is never a target."""
    forward: dict[int, int] = {}

    def resolved(node: int) -> int:
        while node in forward:
            node = forward[node]
        return node

    for node in postorder(edges, start):
        own = edges[node] = [_to(edge, resolved(edge.target)) for edge in edges[node]]
        if len(own) == 1 and _never_returns(own[0], edges):
            own[0] = own[0]._replace(target=HALT)
        if len(own) > 1:
            own = edges[node] = _simplified(own, edges)
        if len(own) == 1 and own[0].action == SKIP and node not in (start, own[0].target):
            forward[node] = own[0].target
    for own in edges:
        own[:] = [_to(edge, resolved(edge.target)) for edge in own]
    order = postorder(edges, start)[::-1]
    first = edges[start][0]
    is_shared = sum(edge.target == first.target for node in order for edge in edges[node]) > 1
    if first.action == SKIP and edges[first.target] and not is_shared:
        del order[0]
    inner = [node for node in order[1:] if node not in (EXIT, HALT)]
    kept = [order[ENTRY], EXIT, HALT, *inner]
    numbers = {node: number for number, node in enumerate(kept)}
    return [[_to(edge, numbers[edge.target]) for edge in edges[node]] for node in kept]


def _never_returns(edge: Edge, edges: Edges) -> bool:
    """A call before `__builtin_unreachable()` is as good as declared `noreturn`."""
    following = [each.action for each in edges[edge.target]]
    return isinstance(edge.action, Call) and following == [Check(FALSE, Fault.UNREACHABLE)]


def _to(edge: Edge, target: int) -> Edge:
    return edge if edge.target == target else Edge(edge.action, target, edge.file, edge.line)


def _simplified(branches: list[Edge], edges: Edges) -> list[Edge]:
    """Join the branches that have one target; a branch around a failure becomes a check."""
    by_target: dict[int, list[Edge]] = {}
    for edge in branches:
        by_target.setdefault(edge.target, []).append(edge)
    if len(by_target) == 1:
        return [branches[0]._replace(action=SKIP)]
    conditions = [
        or_(*[edge.action.condition for edge in group if isinstance(edge.action, Assume)])
        for group in by_target.values()
    ]
    joined = [group[0] for group in by_target.values()]
    if len(joined) == 2:
        conditions[1] = not_(conditions[0])
        for side, edge in enumerate(joined):
            match edges[edge.target]:
                case [Edge(Check() as check) as failure] if check.condition is FALSE:
                    check = check._replace(condition=conditions[1 - side])
                    return [failure._replace(action=check, target=joined[1 - side].target)]
    return [Edge(Assume(c), *edge[1:]) for c, edge in zip(conditions, joined, strict=True)]
