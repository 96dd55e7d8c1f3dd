"""Execute a region on all its paths at once, merging them where they meet.

A walker stops at loops. Whoever drives it decides what to do with each: unroll it, or summarise it
together with another run's.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from gitverify.analysis.loops import Region
from gitverify.ir.graph import HALT, Fault
from gitverify.ir.rewrite import rebuild
from gitverify.ir.terms import FALSE, TRUE, Term, and_, conjuncts, implies, ite, not_, or_
from gitverify.semantics.symbolic.flow import Flow
from gitverify.semantics.symbolic.steps import APART, EVENTS, HEAP, Reach, Step
from gitverify.semantics.symbolic.validity import apart, valid


class State(NamedTuple):
    guard: Term
    """When control is here."""
    values: dict[Term, Term]
    """Never changed in place."""

    def under(self, condition: Term) -> State:
        return State(and_(self.guard, condition), self.values)


class Checked(NamedTuple):
    """A run is clean only if `condition` holds whenever `guard` does."""

    guard: Term
    condition: Term
    fault: Fault
    file: str
    line: int

    @property
    def passes(self) -> Term:
        return implies(self.guard, self.condition)


class Log(NamedTuple):
    """What walkers met, in an order that every path respects."""

    checks: list[Checked]
    events: list[tuple[Term, Term]]
    """Each event's guard, and the world after it."""


class Outcome(NamedTuple):
    again: State | None
    """Back at the loop's head."""
    exits: list[tuple[int, State]]


class Walker:
    def __init__(self, flow: Flow, region: Region, state: State, log: Log) -> None:
        self.flow = flow
        self.region = region
        self.log = log
        self._arrivals: dict[int, list[State]] = defaultdict(list, {region.head: [state]})
        self._again: list[State] = []
        self._exits: dict[int, list[State]] = defaultdict(list)

    def fork(self, log: Log) -> Walker:
        """A copy that can go on alone."""
        copy = Walker(self.flow, self.region, State(FALSE, {}), log)
        copy._arrivals = defaultdict(list, {n: list(s) for n, s in self._arrivals.items()})
        copy._again = list(self._again)
        return copy

    def advance(self) -> list[Region]:
        """Go as far as possible, and give the loops that are ready to be dealt with."""
        ready = []
        blocked: set[int] = set()
        steps, loops = self.flow.steps, self.region.loops
        for node in self.region.order:
            if node in blocked or (node in loops and node in self._arrivals):
                ready += [] if node in blocked else [loops[node]]
                inner = loops[node].nodes if node in loops else (node,)
                blocked.update(step.target for each in inner for step in steps[each])
            elif node in self._arrivals and steps[node]:
                state = self.take(node)
                for step in steps[node]:
                    self._execute(step, state)
            elif node in self._arrivals:
                self._exits[node].append(self.take(node))
        return ready

    def has_arrivals(self, node: int) -> bool:
        return node in self._arrivals

    def peek(self, node: int) -> State:
        self._arrivals[node] = [merge(self._arrivals[node], self.flow.live[node])]
        return self._arrivals[node][0]

    def take(self, node: int) -> State:
        return merge(self._arrivals.pop(node), self.flow.live[node])

    def deliver(self, node: int, state: State | None) -> None:
        if state is None or state.guard is FALSE:
            return
        if node == self.region.head:
            self._again.append(state)
        else:
            # Steps lead to `HALT` where edges do not, so it has no place in the region's order.
            is_inner = node in self.region.nodes and node != HALT
            (self._arrivals if is_inner else self._exits)[node].append(state)

    def outcome(self) -> Outcome:
        live = self.flow.live
        again = merge(self._again, live[self.region.head]) if self._again else None
        return Outcome(again, [(n, merge(states, live[n])) for n, states in self._exits.items()])

    def _execute(self, step: Step, state: State) -> None:
        values, memo = state.values, dict[Term, Term]()
        guard = state.guard
        if step.condition is not TRUE:
            guard = and_(guard, evaluate(step.condition, values, memo))
            if guard is FALSE:
                return
        for check in step.checks:
            if isinstance(check, Reach):
                address, size = (evaluate(term, values, memo) for term in check[:2])
                condition = valid(values[HEAP], check._replace(address=address, size=size))
                fault = Fault.INVALID
            else:
                condition, fault = evaluate(check.condition, values, memo), check.fault
                if condition.op == "apply" and condition.value == APART:
                    condition = apart(*condition.args)
            if condition is not TRUE:
                self.log.checks.append(Checked(guard, condition, fault, step.file, step.line))
            if condition is FALSE:
                return
        live = self.flow.live[step.target]
        if updates := {r: evaluate(v, values, memo) for r, v in step.updates if r in live}:
            values = values | updates
            if EVENTS in updates:
                self.log.events.append((guard, updates[EVENTS]))
        self.deliver(step.target, State(guard, values))


def evaluate(term: Term, values: dict[Term, Term], memo: dict[Term, Term]) -> Term:
    if term.op == "var":
        return values.get(term, term)
    if not term.args or term.op in ("object", "table"):
        return term
    if term not in memo:
        memo[term] = rebuild(term, [evaluate(arg, values, memo) for arg in term.args])
    return memo[term]


def merge(states: Sequence[State], live: Collection[Term]) -> State:
    """One state for several that exclude one another.

    Values choose by the conditions that tell the states apart, not by whole guards, so that they
    come out the same wherever the same code stands.
    """
    if len(states) == 1:
        return states[0]
    parts = [set(conjuncts(state.guard)) for state in states]
    shared = set.intersection(*parts)
    rests = [(own - shared, state.values) for own, state in zip(parts, states, strict=True)]
    guard, values = _choose(rests, live)
    return State(and_(*shared, guard), values)


_Branch = tuple[set[Term], dict[Term, Term]]


def _choose(branches: Sequence[_Branch], live: Collection[Term]) -> tuple[Term, dict[Term, Term]]:
    if len(branches) == 1:
        return and_(*branches[0][0]), branches[0][1]
    if decision := _deciding(branches):
        denial, asserted = not_(decision), set(conjuncts(decision))
        yes = [(own - asserted, values) for own, values in branches if denial not in own]
        no = [(own - {denial}, values) for own, values in branches if denial in own]
        (yes_guard, then), (no_guard, otherwise) = _choose(yes, live), _choose(no, live)
        return ite(decision, yes_guard, no_guard), _selected(decision, then, otherwise, live)
    guards = [and_(*own) for own, _ in branches]
    merged = branches[-1][1]
    for guard, (_, values) in zip(guards[-2::-1], branches[-2::-1], strict=True):
        merged = _selected(guard, values, merged, live)
    return or_(*guards), merged


def _deciding(branches: Sequence[_Branch]) -> Term | None:
    """A condition that some branches assert and all the others deny."""
    sample = (*branches[:2], branches[-1])
    denied = {part for own, _ in sample for part in own if part.op == "not"}
    for denial in sorted(denied, key=lambda term: term.id):
        asserted = conjuncts(denial.args[0])
        deniers = [denial in own for own, _ in branches]
        if not all(deniers) and all(
            denies or own.issuperset(asserted)
            for denies, (own, _) in zip(deniers, branches, strict=True)
        ):
            return denial.args[0]
    return None


def _selected(
    condition: Term, then: dict[Term, Term], otherwise: dict[Term, Term], live: Iterable[Term]
) -> dict[Term, Term]:
    if then is otherwise:
        return then
    merged = {}
    for register in live:
        a, b = then.get(register, register), otherwise.get(register, register)
        merged[register] = a if a is b else ite(condition, a, b)
    return merged
