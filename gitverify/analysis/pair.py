"""A pair of control-flow graphs, with the places at which they differ.

DiffCond starts its walk at the entries. Here it also starts at every pair of nodes that a textual
diff matches, the anchors, so that the versions can be seen to meet again after an edit.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from difflib import SequenceMatcher

from gitverify.analysis.liveness import live_registers
from gitverify.analysis.reachability import distances
from gitverify.analysis.walk import Position, Walk, is_temporary, label
from gitverify.ir.graph import ENTRY, EXIT, HALT, Function

Anchor = Position
"""One at which registers of one name should be equal."""


class GraphPair:
    """`differs` says which callees and variables are not the same in both versions."""

    def __init__(self, old: Function, new: Function, differs: Callable[[str], bool]) -> None:
        self.functions = old, new
        self._differs = differs
        self.live = live_registers(old), live_registers(new)
        self.anchors = self._match()
        self._partner = dict(self.anchors)
        self._anchored = set(self._partner.values())
        self.after: dict[Anchor, list[Anchor]] = {anchor: [] for anchor in self.anchors}
        """For each anchor, those that either version reaches next."""
        self.before: dict[Anchor, list[Anchor]] = {anchor: [] for anchor in self.anchors}
        for side in (0, 1):
            at = {anchor[side]: anchor for anchor in self.anchors}
            for anchor in self.anchors:
                for end in filter(at.__contains__, self.stretch(side, anchor[side], at)[1]):
                    self.after[anchor].append(at[end])
                    self.before[at[end]].append(anchor)
        reachable = distances([(ENTRY, ENTRY)], self.after.__getitem__)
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
            own = [n for n in range(HALT + 1, len(live)) if not any(map(is_temporary, live[n]))]
            own.sort(key=lambda n: [(edge.file, edge.line) for edge in function.edges[n]][:1])
            nodes.append(own)
            labels.append([tuple(label(edge.action) for edge in function.edges[n]) for n in own])
        blocks = SequenceMatcher(None, labels[0], labels[1], False).get_matching_blocks()
        matched = [(nodes[0][i + k], nodes[1][j + k]) for i, j, size in blocks for k in range(size)]
        return [(ENTRY, ENTRY), (EXIT, EXIT), *matched]

    def _deviates(self, anchor: Anchor) -> bool:
        old, new = self.functions

        def is_anchored(position: Position) -> bool:
            return position[0] in self._partner or position[1] in self._anchored

        for source, _, target in Walk(old, new, self._differs).moves(anchor, is_anchored):
            if target is None or len(old.edges[source[0]]) != len(new.edges[source[1]]):
                return True
            if is_anchored(target) and self._partner.get(target[0]) != target[1]:
                return True
        return False
