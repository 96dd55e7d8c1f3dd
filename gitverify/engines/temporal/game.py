"""Find the regions in which each subformula can be proved, as far as the formula needs them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import count
from typing import Protocol

from gitverify.analysis.reachability import components
from gitverify.effort import Effort
from gitverify.engines.ranking import Arc, rank_graph
from gitverify.ir.ctl import Formula
from gitverify.ir.integers import eq
from gitverify.ir.rewrite import Substitution
from gitverify.ir.sorts import INTEGER
from gitverify.ir.terms import FALSE, Term, and_, const
from gitverify.kernel.temporal import Certificate, Move, Reason, Region, fixed
from gitverify.semantics.symbolic.system import System

_STRATEGIES = 4
_RANKING_SHARE = 0.25

Options = dict[Region, Sequence[Move]]
Ranks = Mapping[Region, tuple[Term, ...]]


class Arena(Protocol):
    def is_within(self, region: Region, condition: Term) -> bool: ...

    def cover(self, region: Region) -> tuple[Region, ...] | None:
        """Regions that hold all the successors, if that is known."""

    def moves(self, region: Region) -> Sequence[Move]: ...


class Game:
    def __init__(self, system: System, arena: Arena, effort: Effort) -> None:
        self._system, self._arena, self._effort = system, arena, effort
        self._levels = count(1)
        self._ranks: dict[frozenset[tuple[Region, Move]], Ranks | None] = {}
        self._tried: dict[Formula, set[Region]] = defaultdict(set)
        self.won: dict[Formula, dict[Region, Reason]] = defaultdict(dict)
        self.near_misses: list[tuple[Region, Move]] = []
        """Steps that lead both to regions that were won and to regions that were lost."""

    def certificate(self, formula: Formula, starts: Sequence[Region]) -> Certificate | None:
        """Only the claims that the proof uses."""
        if len(self.wins(formula, starts)) < len(starts):
            return None
        used: dict[Formula, dict[Region, Reason]] = defaultdict(dict)
        pending = [(formula, start) for start in starts]
        for claimed, region in pending:
            if region not in used[claimed]:
                used[claimed][region] = self.won[claimed][region]
                pending += premises(self.won, claimed, region)
        return dict(used)

    def wins(self, formula: Formula, regions: Collection[Region]) -> list[Region]:
        won, tried = self.won[formula], self._tried[formula]
        if fresh := [region for region in regions if region not in tried]:
            self._effort.check()
            if formula.kind == "X":
                self._next(formula, fresh)
            elif formula.kind:
                self._until(formula, fresh)
            else:
                won.update(dict.fromkeys(self._connective(formula, fresh), Reason()))
            tried.update(fresh)
        return [region for region in regions if region in won]

    def _connective(self, formula: Formula, regions: list[Region]) -> list[Region]:
        if not formula.args:
            truth, is_within = self._system.truth, self._arena.is_within
            return [each for each in regions if is_within(each, truth(formula, each.location))]
        left = regions
        for operand in sorted(formula.args, key=lambda operand: bool(operand.args)):
            found = set(self.wins(operand, left))
            left = [each for each in left if (each in found) == (formula.op == "and")]
        missed = set(left)
        return left if formula.op == "and" else [each for each in regions if each not in missed]

    def _options(self, formula: Formula, region: Region) -> Sequence[Move]:
        if not formula.is_universal:
            return self._arena.moves(region)
        cover = self._arena.cover(region)
        return [] if cover is None else [Move((), cover)]

    def _next(self, formula: Formula, regions: list[Region]) -> None:
        options = {region: self._options(formula, region) for region in regions}
        good = set(self.wins(formula.args[0], _successors(options)))
        for region, moves in _confined(options, good).items():
            self.won[formula][region] = Reason(moves[0])
        self._note_misses(formula, options, good)

    def _until(self, formula: Formula, regions: list[Region]) -> None:
        stays, goal = formula.args
        won, tried = self.won[formula], self._tried[formula]
        options: Options = {}
        while regions:
            tried.update(regions)
            won.update(dict.fromkeys(self.wins(goal, regions), Reason(None, (const(0, INTEGER),))))
            waiting = self.wins(stays, [region for region in regions if region not in won])
            layer = {region: self._options(formula, region) for region in waiting}
            options |= layer
            regions = [region for region in _successors(layer) if region not in tried]
        if formula.kind == "W":
            won.update({r: Reason(moves[0]) for r, moves in _closed(options, won).items()})
        elif formula.is_universal:
            self._settle({region: moves[0] for region, moves in _closed(options, won).items()}, won)
        else:
            self._steer(dict(options), won)
        self._note_misses(formula, options, won)

    def _note_misses(self, formula: Formula, options: Options, good: Collection[Region]) -> None:
        self.near_misses += [
            (region, move)
            for region, moves in options.items()
            for move in moves
            if region not in self.won[formula] and any(each in good for each in move.successors)
        ]

    def _steer(self, options: Options, won: dict[Region, Reason]) -> None:
        """Take the moves that could arrive soonest, and others where those may go round forever."""
        for _ in range(_STRATEGIES):
            self._attract(options, won)
            options = {region: moves for region, moves in options.items() if region not in won}
            while len(plan := _soonest(options := _closed(options, won), won)) < len(options):
                options = {region: options[region] for region in plan}
            doubtful = [region for region in self._settle(plan, won) if len(options[region]) > 1]
            if not doubtful:
                break
            for region in doubtful:
                options[region] = [move for move in options[region] if move is not plan[region]]
        self._attract(options, won)

    def _attract(self, options: Options, won: dict[Region, Reason]) -> None:
        """Win the regions that arrive in a bounded number of steps."""
        users = _users(options)
        pending = [region for region in users if region in won]
        for arrived in pending:
            for region, move in users.get(arrived, ()):
                if region not in won and all(each in won for each in move.successors):
                    won[region] = Reason(move, (const(next(self._levels), INTEGER),))
                    pending.append(region)

    def _settle(self, plan: Mapping[Region, Move], won: dict[Region, Reason]) -> list[Region]:
        """Win the regions from which a plan must arrive. Gives those on cycles with no rank."""
        stuck: list[Region] = []
        for part in components(
            plan, lambda r: [each for each in plan[r].successors if each in plan]
        ):
            steps = {region: plan[region] for region in part if region not in won}
            if all(r in won or r in steps for move in steps.values() for r in move.successors):
                ranks = self._rank(steps)
                level = const(next(self._levels), INTEGER)
                if ranks is None:
                    stuck += steps
                else:
                    won.update({r: Reason(plan[r], (level, *ranks.get(r, ()))) for r in steps})
        return stuck

    def _rank(self, steps: Mapping[Region, Move]) -> Ranks | None:
        if not any(each in steps for move in steps.values() for each in move.successors):
            return {}
        if all(None not in region.values for region in steps):
            return None
        key = frozenset(steps.items())
        if key not in self._ranks:
            arcs = [arc for step in steps.items() for arc in self._arcs(*step, steps)]
            self._ranks[key] = rank_graph(arcs, self._effort.share(_RANKING_SHARE))
        return self._ranks[key]

    def _arcs(self, region: Region, move: Move, inner: Collection[Region]) -> Iterable[Arc[Region]]:
        system = self._system
        values = fixed(system, region)
        choices = map(Substitution(values), move.choices)
        now = Substitution(
            values | dict(zip(system.inputs[region.location], choices, strict=False))
        )
        for target, guard, updates in system.table[region.location]:
            for successor in move.successors:
                if successor.location == target and successor in inner:
                    following = {r: now(updates.get(r, r)) for r in system.live[target]}
                    arrives = [Substitution(following)(successor.condition)]
                    arrives += [
                        eq(following.pop(r), c) for r, c in fixed(system, successor).items()
                    ]
                    if (taken := and_(now(region.condition), now(guard), *arrives)) is not FALSE:
                        yield Arc(region, successor, taken, following)


def premises(won: Certificate, formula: Formula, region: Region) -> list[tuple[Formula, Region]]:
    """The claims that one rests on."""
    move = won[formula][region].move
    if not formula.kind:
        held = [operand for operand in formula.args if region in won.get(operand, ())]
        return [(operand, region) for operand in (held[:1] if formula.op == "or" else held)]
    if move is None:
        return [(formula.args[1], region)]
    if formula.kind == "X":
        return [(formula.args[0], each) for each in move.successors]
    return [(formula.args[0], region), *[(formula, each) for each in move.successors]]


def _successors(options: Options) -> Collection[Region]:
    return _users(options).keys()


def _users(options: Options) -> dict[Region, list[tuple[Region, Move]]]:
    """For each region, the moves that may lead to it."""
    users: dict[Region, list[tuple[Region, Move]]] = {}
    for region, moves in options.items():
        for move in moves:
            for successor in move.successors:
                users.setdefault(successor, []).append((region, move))
    return users


def _confined(options: Options, good: set[Region]) -> Options:
    kept = {r: [m for m in moves if good.issuperset(m.successors)] for r, moves in options.items()}
    return {region: moves for region, moves in kept.items() if moves}


def _closed(options: Options, won: Collection[Region]) -> Options:
    """The largest part of the options that never leads outside itself, other than to `won`."""
    users = _users(options)
    kept: Options = {region: moves for region, moves in options.items() if moves}
    lost = [region for region in users if region not in kept and region not in won]
    for gone in lost:
        for region, move in users.get(gone, ()):
            if region in kept:
                kept[region] = [other for other in kept[region] if other is not move]
                if not kept[region]:
                    del kept[region]
                    lost.append(region)
    return kept


def _soonest(options: Options, won: Collection[Region]) -> dict[Region, Move]:
    users = _users(options)
    plan: dict[Region, Move] = {}
    pending = [region for region in users if region in won]
    for arrived in pending:
        for region, move in users.get(arrived, ()):
            if region not in plan:
                plan[region] = move
                pending.append(region)
    return plan
