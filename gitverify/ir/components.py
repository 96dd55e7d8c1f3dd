"""Strongly connected components, without networkx: importing it takes longer than most proofs."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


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
