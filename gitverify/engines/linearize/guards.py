"""Find the nonlinear comparisons that a graph decides by."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitverify.analysis.liveness import registers_in
from gitverify.ir.ctype import CType, Pointer, Record, leaves
from gitverify.ir.graph import Action, Assign, Check, Edge, Fault, Function, Load, operands, written
from gitverify.ir.integers import combine, linear, split
from gitverify.ir.rewrite import substitute
from gitverify.ir.sorts import I64, U64
from gitverify.ir.spelling import c_expression, c_type
from gitverify.ir.terms import Term, not_
from gitverify.kernel.rewrites import is_comparison, is_nonlinear
from gitverify.kernel.segments import predecessors


class Guard(NamedTuple):
    node: int
    file: str
    line: int
    term: Term
    """A comparison or its negation, as the node's first edge has it."""
    plain: Term
    """The same, with each temporary replaced by what it holds, where that is possible."""
    names: dict[Term, str]
    """For the temporaries that are left: the memory that they were loaded from."""

    def spell(self, term: Term, exact: bool = False) -> str:
        return c_expression(term, self.names.get, exact)


def is_temporary(register: Term) -> bool:
    return bool(
        register.value.startswith((".", "return.", "return@")) or register.value == "return"
    )


def is_written_in_source(action: Action) -> bool:
    """The checks for undefined behaviour are not guards: they stay as they are."""
    return not isinstance(action, Check) or action.fault in (Fault.ASSERT, Fault.ASSUMPTION)


def _comparisons(roots: Sequence[Term]) -> Iterator[Term]:
    pending, seen = [(root, True) for root in reversed(roots)], set()
    while pending:
        term, holds = pending.pop()
        if term not in seen and is_nonlinear(term):
            seen.add(term)
            if is_comparison(term):
                yield term if holds else not_(term)
            else:
                inner = holds != (term.op == "not") if term.op in ("not", "and") else True
                pending += [(arg, inner) for arg in reversed(term.args)]


def _sites(function: Function) -> Iterator[tuple[int, Edge, Term]]:
    for node, edges in enumerate(function.edges):
        roots = [t for e in edges if is_written_in_source(e.action) for t in operands(e.action)]
        for term in _comparisons(roots):
            yield node, edges[0], term


def has_nonlinear_guard(function: Function) -> bool:
    return any(_sites(function))


def find_guards(function: Function) -> list[Guard]:
    sources = predecessors(function)
    return [
        Guard(node, edge.file, edge.line, term, *without_temporaries(function, sources, node, term))
        for node, edge, term in _sites(function)
    ]


def without_temporaries(
    function: Function, sources: Sequence[Sequence[tuple[int, Edge]]], node: int, term: Term
) -> tuple[Term, dict[Term, str]]:
    """A term at a node as the source has it, and C for the loaded values in it."""
    changed: set[Term] = set()
    loads: list[Load] = []
    seen = {node}
    while len(sources[node]) == 1 and sources[node][0][0] not in seen:
        node, edge = sources[node][0]
        seen.add(node)
        action = edge.action
        is_last = changed.isdisjoint(written(action))
        changed.update(written(action))
        if isinstance(action, Assign | Load) and is_last and is_temporary(action.target):
            if isinstance(action, Load):
                loads.append(action)
            elif changed.isdisjoint(registers_in(action.value)):
                term = substitute(term, {action.target: action.value})
    types: dict[Term, CType] = {p.register: p.type for p in function.parameters}
    names: dict[Term, str] = {}
    for load in reversed(loads):
        names[load.target] = _place(load, names, types)
        types[load.target] = load.access.type
    return term, names


def _place(load: Load, names: dict[Term, str], types: dict[Term, CType]) -> str:
    (root, moved), own = split(load.address), load.access.type
    base, pointer = c_expression(root, names.get), types.get(root)
    if load.address.op == "object":
        return base.removeprefix("&")
    if isinstance(pointer, Pointer) and isinstance(pointer.target, Record) and moved.op == "const":
        for path, ctype, offset, bits in leaves(pointer.target):
            if (offset, ctype.sort, bits) == (moved.value, own.sort, None) and "<" not in path:
                return f"{base}->{path[1:]}"
    elif isinstance(pointer, Pointer) and pointer.target == own:
        constant, scaled = linear(moved)
        if all(number % own.size == 0 for number in (constant, *scaled.values())):
            steps = [(atom, c // own.size) for atom, c in scaled.items()]
            index = combine(moved.sort, I64.wrap(constant) // own.size, steps)
            return f"{base}[{c_expression(index, lambda t: _index_name(t, names))}]"
    return f"(*({c_type(own.sort)} *)({c_expression(load.address, names.get)}))"


def _index_name(term: Term, names: dict[Term, str]) -> str | None:
    """A subscript needs no cast to the width of an address."""
    is_widened = term.op == "cast" and term.sort is U64 and term.args[0].op == "var"
    return c_expression(term.args[0], names.get) if is_widened else names.get(term)
