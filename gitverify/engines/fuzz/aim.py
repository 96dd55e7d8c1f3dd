"""Where the versions' graphs differ, and how many branches a run stayed away from there."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cache
from heapq import heapify, heappop, heappush

from gitverify.errors import Unsupported
from gitverify.ir.graph import (
    ENTRY,
    EXIT,
    HALT,
    Assume,
    Call,
    Check,
    Edge,
    Function,
    operands,
    written,
)
from gitverify.ir.problem import Problem
from gitverify.ir.program import STRING_PREFIX
from gitverify.ir.spelling import source_name
from gitverify.ir.terms import Term, subterms
from gitverify.semantics.concrete.translate import STRETCHES, is_library

FAR = 1000
"""The distance of what leads to no edit."""
_WORD = re.compile(rf'{STRING_PREFIX}([^\s%\\"]{{1,40}})"', re.ASCII)
"""The key of a literal that could be a keyword."""
_UNSEEN_CALLEE = 3
"""The distance from the call of a modified function that has not run yet."""


@cache
def _shape(term: Term) -> int:
    """Alike for terms that differ only in the numbering of temporaries."""
    value = term.value if term.op != "sum" else (term.value[0], *sorted(term.value[1]))
    if term.op == "var":
        value = "." if term.value.startswith(".") else source_name(term)
    return hash((term.op, term.sort.name, repr(value), *sorted(map(_shape, term.args))))


def _matching(old: Function, new: Function) -> dict[int, int]:
    """The nodes of `old` that a textual diff finds again in `new`."""
    nodes, labels = [], []
    for function in (old, new):
        own = [node for node, edges in enumerate(function.edges) if edges]
        own.sort(key=lambda node: function.edges[node][0].line)
        nodes.append(own)
        labels.append([hash(tuple(map(_label, function.edges[node]))) for node in own])
    blocks = SequenceMatcher(None, labels[0], labels[1]).get_matching_blocks()
    pairs = {nodes[0][i + k]: nodes[1][j + k] for i, j, size in blocks for k in range(size)}
    return pairs | {EXIT: EXIT, HALT: HALT}


def _label(edge: Edge) -> object:
    action = edge.action
    return type(action).__name__, *map(_shape, (*written(action), *operands(action)))


class Aim:
    """Edges are known by their `id`. An edit that a clean run has passed stops attracting, until
    all have been passed."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._seen: set[Function] = set()
        self._modified: list[Function] = []
        self._edits: set[int] = set()
        self._passed: set[int] = set()
        self._edges: dict[int, int] = {}
        self._stretches: dict[int, int] = {}
        self._is_stale = False
        self._words: list[bytes] | None = None
        self.widths: set[int] = set()
        """Of the integers that edits convert to."""
        self.guards_differ = False
        """Whether old has a check that new lacks, or new a branch that old lacks."""

    @property
    def is_attained(self) -> bool:
        return self._passed >= self._edits

    def note(self, functions: Iterable[Function]) -> None:
        """Look for edits in functions that have run."""
        problem = self._problem
        entries = [run.function for run in problem.runs]
        for function in functions:
            if function in self._seen or is_library(function) or not problem.refinement:
                continue
            self._seen.add(function)
            with suppress(Unsupported):
                if function in entries:
                    self._compare(entries[0], entries[1])
                elif problem.differs(function.key):
                    old, new = (run.program.function(function.key) for run in problem.runs)
                    self._compare(old or function, new or function)

    def _compare(self, old: Function, new: Function) -> None:
        self._seen.update((old, new))
        self._modified += dict.fromkeys((old, new))
        self._is_stale = True
        forward = _matching(old, new)
        backward = {theirs: mine for mine, theirs in forward.items()}
        for function, other, partners in ((old, new, forward), (new, old, backward)):
            for node, edges in enumerate(function.edges):
                if node not in partners:
                    self._edits.update(map(id, edges))
                    terms = subterms([term for edge in edges for term in operands(edge.action)])
                    self.widths.update(term.sort.bits for term in terms if term.op == "cast")
                    kind = Check if function is old else Assume
                    self.guards_differ |= any(isinstance(edge.action, kind) for edge in edges)
                    continue
                for edge, twin in zip(edges, other.edges[partners[node]], strict=False):
                    if partners.get(edge.target) != twin.target:
                        self._edits.add(id(edge))

    def is_edit(self, edge: object) -> bool:
        return id(edge) in self._edits

    def pass_through(self, stretches: Collection[int]) -> None:
        taken = {id(edge) for number in stretches for edge in STRETCHES[number].edges}
        if fresh := (taken & self._edits) - self._passed:
            self._passed |= fresh
            self._is_stale = True

    def of_edge(self, edge: Edge) -> int:
        self._refresh()
        return self._edges.get(id(edge), FAR)

    def words(self) -> list[bytes]:
        """The literals that modified functions hand to calls, those nearest to an edit first."""
        self._refresh()
        if self._words is None:
            edges = (edge for f in self._modified for own in f.edges for edge in own)
            calls = (edge for edge in edges if isinstance(edge.action, Call))
            terms = (t for edge in sorted(calls, key=self.of_edge) for t in operands(edge.action))
            found = (_WORD.fullmatch(term.value) for term in terms if term.op == "object")
            self._words = list(dict.fromkeys(word[1].encode() for word in found if word))
        return self._words

    def of_run(self, stretches: Collection[int]) -> int:
        self._refresh()
        known = self._stretches
        for number in set(stretches).difference(known):
            known[number] = min(map(self.of_edge, STRETCHES[number].edges), default=FAR)
        return min(map(known.__getitem__, stretches), default=FAR)

    def _refresh(self) -> None:
        if not self._is_stale:
            return
        self._is_stale = False
        self._stretches, self._edges, self._words = {}, {}, None
        goals = self._edits - self._passed or self._edits
        entries: dict[str, int] = {}
        for function in reversed(self._modified):
            distance = self._spread(function, goals, entries)
            entries[function.key] = min(distance, entries.get(function.key, FAR))

    def _spread(self, function: Function, goals: set[int], entries: dict[str, int]) -> int:
        """Give each edge its distance, and return that of the entry."""
        arrivals: dict[int, list[tuple[int, Edge]]] = {}
        waiting: list[tuple[int, int]] = []
        for node, edges in enumerate(function.edges):
            for edge in edges:
                arrivals.setdefault(edge.target, []).append((node, edge))
                own = 0 if id(edge) in goals else self._through_call(edge, entries)
                if own < FAR:
                    self._edges[id(edge)] = own
                    waiting.append((own + (len(edges) > 1), node))
        heapify(waiting)
        nodes: dict[int, int] = {}
        while waiting:
            distance, node = heappop(waiting)
            if node not in nodes:
                nodes[node] = distance
                for source, edge in arrivals.get(node, ()):
                    # A call may not return, so getting past it counts as coming nearer.
                    own = distance + isinstance(edge.action, Call)
                    self._edges[id(edge)] = min(own, self._edges.get(id(edge), FAR))
                    heappush(waiting, (own + (len(function.edges[source]) > 1), source))
        return nodes.get(ENTRY, FAR)

    def _through_call(self, edge: Edge, entries: dict[str, int]) -> int:
        if not isinstance(edge.action, Call) or edge.action.callee.op != "object":
            return FAR
        key = edge.action.callee.value
        if key in entries:
            return min(FAR, entries[key] + 1)
        is_unseen = all(function.key != key for function in self._seen)
        return _UNSEEN_CALLEE if is_unseen and self._is_modified(key) else FAR

    def _is_modified(self, key: str) -> bool:
        with suppress(Unsupported):
            return self._problem.differs(key) and bool(self._problem.runs[0].program.function(key))
        return False
