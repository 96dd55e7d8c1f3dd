"""What leads to what in a graph, without networkx: importing it takes longer than most proofs."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def distances(
    starts: Iterable[Node], following: Callable[[Node], Iterable[Node]]
) -> dict[Node, int]:
    """The fewest steps to each node that can be reached, the nearest first."""
    found = list(steps := dict.fromkeys(starts, 0))
    for node in found:
        for other in following(node):
            if other not in steps:
                steps[other] = steps[node] + 1
                found.append(other)
    return steps


def closure(starts: Iterable[Node], following: Callable[[Node], Iterable[Node]]) -> list[Node]:
    return list(distances(starts, following))


def components(
    nodes: Iterable[Node], successors: Callable[[Node], Iterable[Node]]
) -> Iterator[list[Node]]:
    """The strongly connected components, each after those that it leads to (Gabow's algorithm)."""
    place: dict[Node, int | None] = {}
    stack: list[Node] = []
    bounds: list[int] = []
    path: list[tuple[int, Iterator[Node]]] = [(-1, iter(nodes))]
    while path:
        own, pending = path[-1]
        for node in pending:
            if node not in place:
                place[node] = len(stack)
                bounds.append(len(stack))
                path.append((len(stack), iter(successors(node))))
                stack.append(node)
                break
            while (earlier := place[node]) is not None and bounds[-1] > earlier:
                bounds.pop()
        else:
            path.pop()
            if bounds and bounds[-1] == own:
                bounds.pop()
                found, stack[own:] = stack[own:], []
                place.update(dict.fromkeys(found))
                yield found
