"""DiffCond's condition: the branches of a new program that only unmodified executions take.

An execution is modified from its first deviation on. The walk goes through each function that the
change can reach, and a branch is covered if no deviation can come before it or after it. States of
the automaton that share a node are merged, so the condition is a set of edges, and a residual
program is never larger than the program.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import cache
from typing import TypeVar

from gitverify.analysis.reachability import closure
from gitverify.analysis.walk import Move, Position, Walk, callee_of, data_operands
from gitverify.errors import Unsupported
from gitverify.ir.graph import ENTRY, EXIT, Action, Function
from gitverify.ir.program import Program
from gitverify.ir.terms import Term, subterms

Branch = tuple[str, int, int]
"""A function's key, a node, and the index of one of its edges."""
Item = TypeVar("Item", bound=Hashable)
_START = ENTRY, ENTRY


def objects_in(program: Program, function: Function, actions: Iterable[Action]) -> list[str]:
    """The variables and functions whose addresses the actions can get hold of, in tables too."""
    terms = [term for action in actions for term in data_operands(action)]
    keys = [t.value for t in subterms(terms) if t.op == "object" and t not in function.locals]
    return closure(keys, lambda key: _pointees(program, key))


def _pointees(program: Program, key: str) -> list[str]:
    variable = program.variable(key)
    targets = (
        [target for _, target in variable.image.pointers] if variable and variable.image else []
    )
    return [term.value for term in subterms(targets) if term.op == "object"]


def leading_to(
    goals: Iterable[Item],
    steps: Iterable[tuple[Item, Item]],
    calls: Iterable[tuple[Item, Item, Item, Iterable[Item]]],
) -> set[Item]:
    """The places from which a goal can be reached, in the same call or after it has returned.

    Each of `calls` is a place, the place after it, and the callee's entry and exits.
    """
    before: dict[Item, list[Item]] = defaultdict(list)
    returns: dict[Item, list[Item]] = defaultdict(list)
    entered: dict[Item, list[Item]] = defaultdict(list)
    for source, target in steps:
        before[target].append(source)
    for source, target, entry, exits in calls:
        entered[entry].append(source)
        returns[target] += exits
    # In two phases, so that no path enters a function from one call and leaves it for another.
    inside = closure(goals, lambda place: (*before[place], *entered[place]))
    return set(closure(inside, lambda place: (*before[place], *returns[place])))


class Condition:
    """`is_affected` is false only for a function that is the same, with all that it reaches."""

    def __init__(
        self, old: Program, new: Program, entry: str, is_affected: Callable[[str], bool]
    ) -> None:
        self.program, self.entry = new, entry
        self._old = old
        self._is_affected = cache(is_affected)
        self._differs = cache(self._object_differs)
        self.moves: dict[str, list[Move]] = {}
        """The walk through each function that it enters."""
        closure([entry], self._walk)
        self.open = self._before_a_deviation()
        """The positions from which the walk can still deviate."""
        self.covered = self._covered()
        """The branches that no modified execution takes."""

    def function(self, key: str) -> Function:
        function = self.program.function(key)
        assert function
        return function

    def action(self, key: str, move: Move) -> Action:
        return self.function(key).edges[move.source[1]][move.branch].action

    def _object_differs(self, key: str) -> bool:
        def differs(own: str) -> bool:
            old, new = self._old.variable(own), self.program.variable(own)
            if old and new:
                return (old.image, old.type.size, old[3:]) != (new.image, new.type.size, new[3:])
            return bool(old or new) or self._is_affected(own)

        try:
            return any(map(differs, closure([key], lambda own: _pointees(self.program, own))))
        except Unsupported:
            return True

    def deviates(self, old: Function, new: Function) -> bool:
        """Whether a function outside the programs, such as a precondition, may have changed."""
        moves = Walk(old, new, self._differs).moves(_START)
        return _interface(old) != _interface(new) or not all(move.target for move in moves)

    def _partner(self, key: str) -> Function | None:
        """The old function, if a call hands both versions the same registers."""
        try:
            old, new = self._old.function(key), self.program.function(key)
        except Unsupported:
            return None
        return old if old and new and _interface(old) == _interface(new) else None

    def _walk(self, key: str) -> Iterator[str]:
        """Yields the callees to walk next."""
        new, old = self.function(key), self._partner(key)
        if old is None:
            self.moves[key] = [Move(_START, n, None) for n in range(len(new.edges[ENTRY]))]
            return
        moves = self.moves[key] = []
        for move in Walk(old, new, self._differs, enters_calls=True).moves(_START):
            callee = move.target and callee_of(self.action(key, move))
            if move.target and (move.target[0] == EXIT) != (move.target[1] == EXIT):
                move = move._replace(target=None)
            elif callee and self._is_affected(callee):
                if self._partner(callee):
                    yield callee
                else:
                    move = move._replace(target=None)
            moves.append(move)

    def _all_moves(self) -> Iterator[tuple[str, Move, str | None]]:
        """Each with the callee that the walk enters there."""
        for key, moves in self.moves.items():
            for move in moves:
                callee = callee_of(self.action(key, move))
                yield key, move, callee if callee in self.moves else None

    def _before_a_deviation(self) -> set[tuple[str, Position]]:
        moves = list(self._all_moves())
        return leading_to(
            [(key, move.source) for key, move, _ in moves if not move.target],
            [((key, move.source), (key, move.target)) for key, move, _ in moves if move.target],
            [
                ((key, move.source), (key, move.target), (callee, _START), [(callee, (EXIT, EXIT))])
                for key, move, callee in moves
                if move.target and callee
            ],
        )

    def _after_a_deviation(self) -> set[tuple[str, int]]:
        """Nodes of the affected functions."""
        moves = list(self._all_moves())
        callers = defaultdict(list)
        for key, _, callee in moves:
            callers[callee].append(key)
        deviating = set(
            closure([k for k, move, _ in moves if not move.target], callers.__getitem__)
        )

        def entered(function: Function, actions: list[Action]) -> list[tuple[str, int]]:
            keys = [*filter(None, map(callee_of, actions))]
            keys += objects_in(self.program, function, actions)
            return [(k, ENTRY) for k in keys if self._is_affected(k) and self.program.function(k)]

        def following(place: tuple[str, int]) -> list[tuple[str, int]]:
            function = self.function(place[0])
            edges = function.edges[place[1]]
            onward = [(place[0], edge.target) for edge in edges]
            return onward + entered(function, [edge.action for edge in edges])

        starts = []
        for key, move, callee in moves:
            edge = self.function(key).edges[move.source[1]][move.branch]
            if not move.target or callee in deviating:
                starts.append((key, edge.target))
            if not move.target:
                starts += entered(self.function(key), [edge.action])
        return set(closure(starts, following))

    def _covered(self) -> set[Branch]:
        after = self._after_a_deviation()
        is_needed: dict[Branch, bool] = defaultdict(bool)
        for key, move, callee in self._all_moves():
            is_needed[key, move.source[1], move.branch] |= (
                not move.target
                or (key, move.target) in self.open
                or (key, move.source[1]) in after
                or (callee is not None and (key, move.source) in self.open)
            )
        return {branch for branch, needed in is_needed.items() if not needed}


def _interface(function: Function) -> Mapping[str, list[Term | None]]:
    return {
        "in": [*(parameter.register for parameter in function.parameters), function.rest],
        "out": [*(result.register for result in function.results), function.returned],
    }
