"""A pair of control-flow graphs, and DiffCond's walk over it (Beyer, Jakobs and Lemberger, 2020).

The walk follows edges with equal actions in both graphs, and stops where they deviate. DiffCond
starts it at the entries. Here it also starts at every pair of nodes that a textual diff matches,
the anchors, so that the versions can be seen to meet again after an edit.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from difflib import SequenceMatcher

import networkx as nx

from gitverify.ir.graph import ENTRY, EXIT, HALT, Action, Call, Function, operands, written
from gitverify.ir.liveness import live_registers
from gitverify.ir.rewrite import Substitution, map_action
from gitverify.ir.terms import Term, subterms, var

Anchor = tuple[int, int]
"""A node of the old graph and one of the new, at which registers of one name should be equal."""


def _is_temporary(term: Term) -> bool:
    return term.op == "var" and term.value.startswith(".")


class GraphPair:
    """`differs` says which callees and variables are not the same in both versions."""

    def __init__(self, old: Function, new: Function, differs: Callable[[str], bool]) -> None:
        self.functions = old, new
        self._differs = differs
        self.live = live_registers(old), live_registers(new)
        self.anchors = self._match()
        self._partner = dict(self.anchors)
        self._anchored = set(self._partner.values())
        self.graph = nx.DiGraph()
        """The anchors, each with an edge to those that either version reaches next."""
        self.graph.add_nodes_from(self.anchors)
        for side in (0, 1):
            at = {anchor[side]: anchor for anchor in self.anchors}
            for anchor in self.anchors:
                ends = self.stretch(side, anchor[side], at)[1]
                self.graph.add_edges_from((anchor, at[end]) for end in ends if end in at)
        reachable = nx.descendants(self.graph, (ENTRY, ENTRY)) | {(ENTRY, ENTRY)}
        self.modified = [a for a in self.anchors if a in reachable and self._deviates(a)]
        """The anchors from which the walk deviates before it reaches the next."""

    def stretch(self, side: int, start: int, stops: Collection[int]) -> tuple[list[int], list[int]]:
        """The nodes that a version passes from `start` on, and the `stops` at which it arrives."""
        passed, ends = {start: None}, dict[int, None]()
        pending = [start]
        while pending:
            for edge in self.functions[side].edges[pending.pop()]:
                if edge.target in stops or edge.target == HALT:
                    ends[edge.target] = None
                elif edge.target not in passed:
                    passed[edge.target] = None
                    pending.append(edge.target)
        return list(passed), list(ends)

    def _match(self) -> list[Anchor]:
        nodes, labels = [], []
        for function, live in zip(self.functions, self.live, strict=True):
            own = [n for n in range(HALT + 1, len(live)) if not any(map(_is_temporary, live[n]))]
            own.sort(key=lambda n: [(edge.file, edge.line) for edge in function.edges[n]][:1])
            nodes.append(own)
            labels.append([tuple(_label(edge.action) for edge in function.edges[n]) for n in own])
        blocks = SequenceMatcher(None, labels[0], labels[1], False).get_matching_blocks()
        matched = [(nodes[0][i + k], nodes[1][j + k]) for i, j, size in blocks for k in range(size)]
        return [(ENTRY, ENTRY), (EXIT, EXIT), *matched]

    def _deviates(self, anchor: Anchor) -> bool:
        old, new = self.functions
        temporaries: dict[Term, Term] = {}
        seen, pending = {anchor}, [anchor]
        while pending:
            here, there = pending.pop()
            if len(old.edges[here]) != len(new.edges[there]):
                return True
            for mine, theirs in zip(old.edges[here], new.edges[there], strict=True):
                if not self._alike(mine.action, theirs.action, temporaries):
                    return True
                following = mine.target, theirs.target
                if (
                    HALT in following
                    or mine.target in self._partner
                    or theirs.target in self._anchored
                ):
                    if (
                        self._partner.get(mine.target, HALT if mine.target == HALT else None)
                        != theirs.target
                    ):
                        return True
                elif following not in seen:
                    seen.add(following)
                    pending.append(following)
        return False

    def _alike(self, old: Action, new: Action, temporaries: dict[Term, Term]) -> bool:
        """Temporaries may be renamed, one for one; `temporaries` maps the new to the old."""
        for mine, theirs in zip(written(old), written(new), strict=False):
            if _is_temporary(mine) and _is_temporary(theirs) and mine.sort is theirs.sort:
                if theirs not in temporaries and mine in temporaries.values():
                    return False
                temporaries.setdefault(theirs, mine)
        mentioned = list(subterms(operands(new)))
        if any(_is_temporary(term) and term not in temporaries for term in mentioned):
            return False
        rename = Substitution(temporaries)
        locals_ = self.functions[1].locals
        return _essence(old) == _essence(map_action(new, rename, rename)) and not any(
            term.op == "object" and term not in locals_ and self._differs(term.value)
            for term in mentioned
        )


def _essence(action: Action) -> object:
    """An action without the C types, which belong to one version."""
    access = getattr(action, "access", None)
    rest = [field for field in action if not isinstance(field, tuple)]
    parts = (*written(action), *operands(action)) if isinstance(action, Call) else rest
    return type(action), *parts, access and access[1:]


def _label(action: Action) -> object:
    terms = subterms((*operands(action), *written(action)))
    anonymous = Substitution({t: var(".", t.sort) for t in terms if _is_temporary(t)})
    return _essence(map_action(action, anonymous, anonymous))
