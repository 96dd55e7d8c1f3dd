"""Find the nonlinear comparisons that a graph decides by."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitverify.check.rewrites import is_comparison, is_nonlinear
from gitverify.check.segments import predecessors
from gitverify.ir.graph import Action, Assign, Check, Edge, Fault, Function, Load, operands, written
from gitverify.ir.liveness import registers_in
from gitverify.ir.rewrite import substitute
from gitverify.ir.spelling import c_expression
from gitverify.ir.terms import Term, not_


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
        Guard(node, edge.file, edge.line, term, *without_temporaries(term, node, sources))
        for node, edge, term in _sites(function)
    ]


def without_temporaries(
    term: Term, node: int, sources: Sequence[Sequence[tuple[int, Edge]]]
) -> tuple[Term, dict[Term, str]]:
    changed: set[Term] = set()
    addresses: dict[Term, Term] = {}
    seen = {node}
    while len(sources[node]) == 1 and sources[node][0][0] not in seen:
        node, (action, *_) = sources[node][0]
        seen.add(node)
        is_last = changed.isdisjoint(written(action))
        changed.update(written(action))
        if isinstance(action, Assign | Load) and is_last and is_temporary(action.target):
            if isinstance(action, Load):
                addresses[action.target] = action.address
            elif changed.isdisjoint(registers_in(action.value)):
                term = substitute(term, {action.target: action.value})
    names: dict[Term, str] = {}
    for register, address in reversed(addresses.items()):
        place = c_expression(address, names.get)
        names[register] = place[1:] if address.op == "object" else f"(*({place}))"
        if address.op == "var":
            names[register] = f"(*{place})"
    return term, names
