"""Guards the reads of registers that may have no value yet, with a Boolean shadow register."""

from __future__ import annotations

from collections import defaultdict

from gitverify.c.lowering.builder import Builder
from gitverify.c.lowering.syntax import Coord
from gitverify.ir import floats
from gitverify.ir.graph import ENTRY, Action, Assign, Check, Fault, written
from gitverify.ir.sorts import BOOL, Sort
from gitverify.ir.terms import FALSE, TRUE, Term, const, implies, var


def zero(sort: Sort) -> Term:
    return floats.number(0.0, sort) if sort.kind == "float" else const(0, sort)


def _shadow(register: Term) -> Term:
    return var(f"{register.value}?", BOOL)


def guard_reads(graph: Builder) -> None:
    """Insert the checks, and the assignments that keep the shadows true."""
    bits: dict[Term, int] = defaultdict(int)
    for mentions in graph.mentions.values():
        for register, read_if, _ in mentions:
            if read_if is None:
                bits.setdefault(register, 1 << len(bits))
    unset, doubtful = _flow(graph, bits)
    for node, state in unset.items() if doubtful else ():
        before: list[Action] = []
        places: list[Coord] = []
        for register, read_if, at in graph.mentions.get(node, ()):
            bit = bits[register] & doubtful
            if read_if is None and bit:
                before += Assign(register, zero(register.sort)), Assign(_shadow(register), FALSE)
                places += at, at
                state |= bit
            elif read_if and read_if is not FALSE and state & bit:
                before.append(Check(implies(read_if, _shadow(register)), Fault.UNINITIALISED))
                places.append(at)
                state &= ~bit if read_if is TRUE else -1
        edges = graph.edges[node]
        for index, edge in enumerate(edges):
            for register in written(edge.action):
                if bits.get(register, 0) & doubtful & state:
                    after = graph.node()
                    update = Assign(_shadow(register), TRUE)
                    graph.edges[after].append(edges[index]._replace(action=update))
                    edges[index] = edge._replace(target=after)
        graph.here, graph.edges[node] = node, []
        for action, at in zip(before, places, strict=True):
            graph.at = at
            graph.emit(action)
        graph.edges[graph.here] = edges


def _flow(graph: Builder, bits: dict[Term, int]) -> tuple[dict[int, int], int]:
    """Bit sets: the registers that may be unset at each node, and those that may be read so."""
    unset = {ENTRY: 0}
    doubtful = 0
    pending = [ENTRY]
    while pending:
        node = pending.pop()
        state = unset[node]
        for register, read_if, _ in graph.mentions.get(node, ()):
            if read_if is None:
                state |= bits[register]
            elif read_if is not FALSE:
                doubtful |= state & bits[register]
                state &= ~bits[register] if read_if is TRUE else -1
        for edge in graph.edges[node]:
            after = state
            for register in written(edge.action):
                after &= ~bits.get(register, 0)
            known = unset.get(edge.target)
            if known is None or after & ~known:
                unset[edge.target] = after | (known or 0)
                pending.append(edge.target)
    return unset, doubtful
