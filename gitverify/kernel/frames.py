"""What a loop leaves alone: the object that a pointer walks in, and memory outside some cells."""

from __future__ import annotations

from collections.abc import Collection

from gitverify.ir.integers import offset, split
from gitverify.ir.memory import layers
from gitverify.ir.sorts import MEMORY
from gitverify.ir.terms import Term, ite, make, subterms


def roots(pointer: Term) -> set[Term]:
    root = split(pointer)[0]
    return roots(root.args[1]) | roots(root.args[2]) if root.op == "ite" else {root}


def distance(pointer: Term, root: Term) -> Term | None:
    """How far a pointer is from the root that it was derived from, if it was."""
    own, moved = split(pointer)
    if own is root:
        return moved
    if own.op != "ite":
        return None
    then, otherwise = (distance(offset(arm, moved), root) for arm in own.args[1:])
    return ite(own.args[0], then, otherwise) if then and otherwise else None


def differs_only_at(after: Term, before: Term, cells: Collection[tuple[Term | None, int]]) -> bool:
    """Stores are kept sorted, so those to the cells may lie anywhere among the earlier ones."""

    def without_cells(term: Term) -> Term:
        bare: dict[Term, Term] = {}
        for layer in subterms((term,), (), layers):
            bare[layer] = layer
            if layer.op == "ite":
                bare[layer] = ite(layer.args[0], bare[layer.args[1]], bare[layer.args[2]])
            elif layer.op == "store":
                below, address, value = layer.args
                is_cell = (address, value.sort.size) in cells
                bare[layer] = (
                    bare[below] if is_cell else make("store", MEMORY, (bare[below], address, value))
                )
        return bare[term]

    return without_cells(after) is without_cells(before)
