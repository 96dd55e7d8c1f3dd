"""Which registers may still be read, at each node of a graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Protocol, TypeVar

from gitverify.ir.graph import EXIT, Edge, Function, operands, written
from gitverify.ir.terms import Term

Registers = frozenset[Term]


class _Arrow(Protocol):
    @property
    def target(self) -> int: ...


Arrow = TypeVar("Arrow", bound=_Arrow)


@cache
def registers_in(term: Term) -> Registers:
    if term.op == "var":
        return frozenset((term,))
    return frozenset().union(*map(registers_in, term.args))


def solve_liveness(
    arrows: Sequence[Sequence[Arrow]],
    needs: Callable[[Arrow, Registers], Registers],
    at_ends: Mapping[int, Registers],
) -> list[Registers]:
    """`needs` gives what is live before an arrow from what is live after it."""
    live = [at_ends.get(node, frozenset()) for node in range(len(arrows))]
    sources: list[list[int]] = [[] for _ in arrows]
    for node, outgoing in enumerate(arrows):
        for arrow in outgoing:
            sources[arrow.target].append(node)
    pending = dict.fromkeys(node for node, outgoing in enumerate(arrows) if outgoing)
    while pending:
        node = pending.popitem()[0]
        needed = frozenset().union(*[needs(arrow, live[arrow.target]) for arrow in arrows[node]])
        if needed != live[node]:
            live[node] = needed
            pending.update(dict.fromkeys(sources[node]))
    return live


def live_registers(function: Function) -> list[Registers]:
    def needs(edge: Edge, after: Registers) -> Registers:
        read = map(registers_in, operands(edge.action))
        return after.difference(written(edge.action)).union(*read)

    outputs = [result.register for result in function.results]
    outputs += [function.returned] if function.returned else []
    return solve_liveness(function.edges, needs, {EXIT: frozenset(outputs)})
