"""Follow inputs symbolically, and derive inputs that go one step further.

A step makes the versions part, takes a run past its fault, or takes a branch that is new or leads
nearer to an edit. Only one path is ever solved, so a function's size costs little.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from math import log2
from typing import NamedTuple, cast

from gitverify.effort import Effort
from gitverify.engines.fuzz.aim import FAR, Aim
from gitverify.engines.fuzz.flipping import Flipper
from gitverify.ir.graph import Edge, operands
from gitverify.ir.integers import eq
from gitverify.ir.problem import Problem
from gitverify.ir.terms import Term, ite, not_
from gitverify.semantics.concrete.case import Case
from gitverify.semantics.concrete.tracing import Decision, Tracer
from gitverify.semantics.concrete.trial import Interpreter

_STEP_COST = 12
_KEPT_WAYS = 4
_OUTPUTS = 3
_AIMLESS = 40
_COVERED, _TRIED = 4, 3
"""How much less attractive a goal is once some seed has met it, and after each try at it."""


class Trace(NamedTuple):
    case: Case
    """With exactly the answers that were read."""
    given: list[Decision]
    """What the preconditions decided."""
    runs: list[Tracer]


class Goal(NamedTuple):
    """Keep the first `kept` of a run's decisions, and then go another way."""

    case: Case
    decisions: Sequence[Decision]
    kept: int
    way: Edge | Term
    """An arm of the next branch, or a condition."""
    given: Sequence[Decision] = ()
    also: Sequence[Decision] = ()
    """The other run's decisions, which are kept too if they can be."""


class Concolic:
    def __init__(self, problem: Problem, aim: Aim, coverage: Counter[int]) -> None:
        """`coverage` counts the seeds that took each edge, by its `id`."""
        self._interpreter = Interpreter(problem, Tracer)
        self._aim = aim
        self._coverage = coverage
        self._flipper = Flipper()
        self._goals: dict[object, list[Goal]] = {}
        """The ways in which each goal may be reached, by a name that all traces give it."""
        self._attempts: Counter[object] = Counter()
        self._steps = 0

    @property
    def steps_spent(self) -> int:
        return self._flipper.steps_spent + _STEP_COST * self._steps

    def _trace(self, case: Case) -> Trace:
        trial = self._interpreter.attempt(case)
        granted, runs = cast("list[list[Tracer]]", [trial.granted, trial.machines])
        self._steps += 20 + sum(len(run.path) for run in runs)
        return Trace(trial.case, [decision for run in granted for decision in run.decisions], runs)

    def follow(self, case: Case) -> None:
        """Note the goals that are one step from an input."""
        trace = self._trace(case)
        is_pair = self._interpreter.problem.refinement
        offers = [
            pair for run in trace.runs[: 1 if is_pair else None] for pair in _turns(trace, run)
        ]
        offers += _repairs(trace)
        if is_pair and len(trace.runs) == 2:
            offers += [*_partings(trace), *_unequal_outputs(trace)]
            turns = _turns(trace, trace.runs[1])
            offers += [(name, goal) for name, goal in turns if self._aim.is_edit(goal.way)]
        # Of a loop's many occasions, the first and the last are the likeliest to differ in kind.
        first, last = dict(reversed(offers)), dict(offers)
        for name, goal in last.items():
            ways = self._goals.setdefault(name, [])
            ways += [goal] if first[name] is goal else [goal, first[name]]
            del ways[:-_KEPT_WAYS]

    def step(self, effort: Effort) -> Case | None:
        """Try the most promising goal."""
        if not self._goals:
            return None
        name = min(self._goals, key=self._cost)
        self._attempts[name] += 1
        goal = self._goals[name].pop()
        if not self._goals[name]:
            del self._goals[name]
        return self._reach(goal, effort)

    def repaired(self, case: Case, effort: Effort) -> Case | None:
        """An input on which the run that faulted gets past that fault."""
        found = (self._reach(goal, effort) for _, goal in _repairs(self._trace(case)))
        return next(filter(None, found), None)

    def faulting(self, case: Case, effort: Effort) -> Iterator[Case]:
        """Inputs near this one that fail a check which only the old version makes."""
        trace = self._trace(case)
        for goal in dict(_partings(trace)).values() if len(trace.runs) == 2 else ():
            is_olds = goal.decisions is trace.runs[0].decisions
            if is_olds and goal.decisions[goal.kept].kind == "check" and not effort.is_spent:
                yield from filter(None, [self._reach(goal._replace(also=()), effort)])

    def _cost(self, name: object) -> float:
        goal = self._goals[name][-1]
        cost = _TRIED * self._attempts[name] + log2(2 + goal.kept) / 4
        if isinstance(goal.way, Term):
            return cost
        calls = goal.decisions[goal.kept].calls
        around = min(map(self._aim.of_edge, calls), default=FAR) + 2
        cost += log2(1 + min(self._aim.of_edge(goal.way), around, _AIMLESS))
        seeds = self._coverage[id(goal.way)]
        return cost + (seeds and _COVERED + log2(seeds))

    def _reach(self, goal: Goal, effort: Effort) -> Case | None:
        condition = goal.way
        if not isinstance(condition, Term):
            spell = goal.decisions[goal.kept].spell
            assert spell
            condition = spell(operands(condition.action)[0])
        kept = [*goal.given, *goal.decisions[: goal.kept]]
        found = self._flipper.flip(goal.case, condition, [*goal.also, *kept], effort)
        if found is None and goal.also:
            return self._flipper.flip(goal.case, condition, kept, effort)
        return found


Offers = Iterator[tuple[object, Goal]]


def _turns(trace: Trace, run: Tracer) -> Offers:
    met: set[object] = set()
    for index, decision in enumerate(run.decisions):
        # What a loop's first round rules out may be possible in a later one.
        place = tuple(map(id, (*decision.calls[:1], *decision.calls[-1:], *decision.arms[:1])))
        context = place, place in met
        met.add(place)
        for arm in decision.arms:
            if arm is not decision.edge:
                yield (context, id(arm)), Goal(trace.case, run.decisions, index, arm, trace.given)


def _reversed(trace: Trace, run: Tracer, index: int) -> tuple[object, Goal]:
    decision = run.decisions[index]
    goal = Goal(trace.case, run.decisions, index, not_(decision.holds), trace.given)
    return (id(decision.edge), decision.kind), goal


def _repairs(trace: Trace) -> Offers:
    if not trace.runs or not (run := trace.runs[-1]).failure:
        return
    if culprit := run.culprit:
        kept = [decision for decision in run.decisions if decision.holds is not culprit.holds]
        yield id(culprit.edge), Goal(trace.case, kept, len(kept), not_(culprit.holds), trace.given)
    else:
        # The fault was certain on this path, as a failed assert is, so an earlier turn must change.
        turns = [n for n, decision in enumerate(run.decisions) if decision.kind == "branch"]
        yield from [_reversed(trace, run, index) for index in reversed(turns[-2:])]


def _partings(trace: Trace) -> Offers:
    """Reverse what one run decided and the other did not."""
    old, new = trace.runs
    for run, other in ((new, old), (old, new)):
        shared = {decision[:2] for decision in other.decisions}
        for index, decision in enumerate(run.decisions):
            if decision[:2] not in shared:
                name, goal = _reversed(trace, run, index)
                yield name, goal._replace(also=other.decisions)


def _differ(a: Term, b: Term) -> Term:
    if a.op == b.op == "ite" and a.args[0] is b.args[0]:
        return ite(a.args[0], *map(_differ, a.args[1:], b.args[1:]))
    return not_(eq(a, b))


def _unequal_outputs(trace: Trace) -> Offers:
    """Make what the runs computed in different ways come out differently."""
    old, new = trace.runs
    pairs = zip(reversed(old.outputs), reversed(new.outputs), strict=False)
    unequal = [_differ(a, b) for a, b in pairs if a.sort is b.sort and a is not b]
    kept = old.decisions + new.decisions
    for index, condition in enumerate(unequal[:_OUTPUTS]):
        yield (index, old.path[-1]), Goal(trace.case, kept, len(kept), condition, trace.given)
