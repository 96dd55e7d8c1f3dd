"""Execute k runs side by side, and decide whether they satisfy a problem.

Loop-free code needs no choices. At loops a `Strategy` says what to do next, by calling the moves
here and in `induction`. Every move is sound, so no strategy can produce a false proof.

The checks of a run that is assumed clean (the old version) become facts. Those of the new version
are obligations.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from gitverify.analysis.loops import Region
from gitverify.effort import Effort
from gitverify.ir import memory
from gitverify.ir.graph import EXIT, HALT, Fault
from gitverify.ir.integers import cast, eq
from gitverify.ir.problem import Problem, result
from gitverify.ir.rewrite import substitute
from gitverify.ir.sorts import BOOL, U8
from gitverify.ir.terms import FALSE, TRUE, Term, and_, const, implies, not_, or_
from gitverify.kernel.assumptions import of_flows
from gitverify.kernel.facts import Facts
from gitverify.kernel.minting import mint
from gitverify.kernel.theorem import Theorem
from gitverify.semantics.observation import OUT_OF_RANGE
from gitverify.semantics.symbolic.flow import Flow
from gitverify.semantics.symbolic.steps import CALLS_RETURN, EVENTS, HEAP, SHARED, if_calls_return
from gitverify.semantics.symbolic.walker import Checked, Log, Outcome, State, Walker
from gitverify.smt.solver import Care

VALUES_AGREE = "the values agree, but it was not ruled out that the new version"
_NOWHERE = State(FALSE, {})


class Unproved(Exception):
    def __init__(self, reason: str, file: str = "", line: int = 0) -> None:
        super().__init__(reason)
        self.reason = reason
        self.file = file
        self.line = line


class Cursor(NamedTuple):
    """A run that waits at the head of a loop."""

    walker: Walker
    loop: Region

    @property
    def flow(self) -> Flow:
        return self.walker.flow

    @property
    def waits(self) -> bool:
        return self.walker.has_arrivals(self.loop.head)

    @property
    def state(self) -> State:
        return self.walker.peek(self.loop.head)

    def resume(self, outcome: Outcome) -> None:
        for node, state in outcome.exits:
            self.walker.deliver(node, state)
        self.walker.deliver(self.loop.head, outcome.again)


Strategy = Callable[["Product", list[list[Cursor]]], None]
"""Makes at least one move, given the loops at which each waiting run could go on."""


class Summary(NamedTuple):
    """Loops that were taken together, and the invariant that was proved of them."""

    cursors: Sequence[Cursor]
    strides: Sequence[int]
    invariant: Sequence[Term]
    meanings: dict[Term, tuple[int, Term, Term | None]]
    """Each symbol's loop, its register, and the root or cell that it is narrowed to."""


class Mark(NamedTuple):
    facts: int
    obligations: list[Checked]
    abandoned: int
    symbols: int
    summaries: int


class Product:
    def __init__(self, problem: Problem, flows: Sequence[Flow], effort: Effort) -> None:
        self.problem = problem
        self.flows = flows[len(problem.requires) :]
        self._preconditions = flows[: len(problem.requires)]
        self.facts = Facts(effort)
        self.obligations: list[Checked] = []
        """The new version's checks that are yet to be proved."""
        self.abandoned: list[Term] = []
        """When execution goes on along a path that was not followed."""
        self.symbols = 0
        self.summaries: list[Summary] = []
        self.events: list[tuple[Term, Term]] = []
        """The first run's events."""
        self.strategy: Strategy = _one_iteration
        self.goes_on = False
        """Whether a loop was summarised that the runs may never leave."""
        self._calls_out = any(
            step.condition is not if_calls_return(step.condition)
            for steps in self.flows[0].steps
            for step in steps
        )
        self._walkers: Sequence[Walker] = ()
        self._ends: list[dict[int, State]] = []
        self.theorem: Theorem | None = None
        """Once it is concluded."""

    def is_obliged(self, flow: Flow) -> bool:
        return self.problem.refinement and flow is self.flows[-1]

    def is_old(self, flow: Flow) -> bool:
        return self.problem.refinement and flow is self.flows[0]

    def mark(self) -> Mark:
        counts = len(self.abandoned), self.symbols, len(self.summaries)
        return Mark(len(self.facts.entries), list(self.obligations), *counts)

    def restore(self, mark: Mark) -> None:
        del self.facts.entries[mark.facts :], self.abandoned[mark.abandoned :]
        del self.summaries[mark.summaries :]
        self.obligations, self.symbols = list(mark.obligations), mark.symbols

    def execute(self, strategy: Strategy) -> None:
        self.strategy = strategy
        self.facts.add(TRUE, self.problem.assumes)
        for flow in self._preconditions:
            end = self._run([flow])[0].get(EXIT, _NOWHERE)
            verdict = flow.function.results[0].register
            holds = and_(end.guard, cast(end.values.get(verdict, verdict), BOOL))
            self.facts.add(TRUE, or_(holds, *self.abandoned))
        self._ends = self._run(self.flows)

    def _run(self, flows: Sequence[Flow]) -> list[dict[int, State]]:
        outcomes = self.iterate([(flow, flow.root, State(TRUE, flow.start)) for flow in flows])
        ends = [dict(outcome.exits) for outcome in outcomes]
        for flow, end in zip(flows, ends, strict=True):
            self.abandoned += [
                state.guard for node, state in end.items() if node not in (EXIT, HALT)
            ]
            # A caller may ignore the result, so an old version without one still counts.
            if flow.function.returned and (self.is_obliged(flow) or not self.problem.refinement):
                guard = end.get(EXIT, _NOWHERE).guard
                if self.is_obliged(flow):
                    guard = and_(guard, _has_result(flows[0], ends[0]))
                check = guard, _has_result(flow, end), Fault.UNINITIALISED
                self._record(flow, [Checked(*check, flow.function.file, flow.function.line)])
        return ends

    def iterate(self, starts: Sequence[tuple[Flow, Region, State]]) -> list[Outcome]:
        """Go once through a region of each of some runs."""
        walkers = [Walker(*start, Log([], [])) for start in starts]
        self._finish(walkers)
        return [walker.outcome() for walker in walkers]

    def _finish(self, walkers: Sequence[Walker]) -> None:
        outer, self._walkers = self._walkers, walkers
        try:
            while True:
                self.facts.effort.check()
                ready = [self._advance(walker) for walker in walkers]
                if not any(ready):
                    return
                self.strategy(self, [cursors for cursors in ready if cursors])
        finally:
            self._walkers = outer

    def _advance(self, walker: Walker) -> list[Cursor]:
        loops = walker.advance()
        self._record(walker.flow, walker.log.checks)
        self.events += walker.log.events if walker.flow is self.flows[0] else ()
        walker.log = Log([], [])
        return [Cursor(walker, loop) for loop in loops]

    def _record(self, flow: Flow, checks: Sequence[Checked]) -> None:
        if self.is_obliged(flow):
            self.obligations += [
                check._replace(guard=and_(check.guard, CALLS_RETURN))
                if check.fault in OUT_OF_RANGE and self._calls_out
                else check
                for check in checks
            ]
        else:
            for check in checks:
                self.facts.add(check.guard, check.condition)

    def unroll(self, cursors: Sequence[Cursor]) -> None:
        """Execute one iteration of each loop."""
        starts = [(c.flow, c.loop, c.walker.take(c.loop.head)) for c in cursors]
        for cursor, outcome in zip(cursors, self.iterate(starts), strict=True):
            cursor.resume(outcome)

    def drop_if_unreachable(self, cursor: Cursor) -> bool:
        unreachable = self.facts.excludes(cursor.state.guard)
        if unreachable:
            cursor.walker.take(cursor.loop.head)
        return unreachable

    def abandon(self, cursor: Cursor) -> None:
        self.abandoned.append(cursor.walker.take(cursor.loop.head).guard)

    def settle(self, when: Term = TRUE, ahead: Sequence[Walker] | None = None) -> None:
        """Prove the obligations so far, for the executions that satisfy `when`.

        The new version may do early what the old does a little later, so on failure the old one is
        followed further, from `ahead` or from where it waits.
        """
        if self._unsettled(when, Care.VALUES):
            walkers = self._walkers if ahead is None else ahead
            strategy, self.strategy = self.strategy, _one_iteration
            try:
                self._finish([w.fork(Log([], [])) for w in walkers if not self.is_obliged(w.flow)])
            finally:
                self.strategy = strategy
            self._require_checks(when)
        self._take_as_proved(when)

    def _take_as_proved(self, when: Term) -> None:
        for check in self._open_checks():
            self.facts.add(and_(when, check.guard), check.condition)
        self.obligations = [] if when is TRUE else self.obligations

    def _open_checks(self) -> list[Checked]:
        open_ones = self.facts.not_evident([check[:2] for check in self.obligations])
        return [self.obligations[index] for index in open_ones]

    def _unsettled(self, when: Term, care: Care) -> Checked | None:
        checks = self._open_checks()
        passing = [check.passes for check in checks]
        amount = None if care is Care.EXACT else 1.0
        answer = self.facts.search(and_(when, not_(and_(*passing))), care, passing, amount)
        if answer.status == "unsat":
            return None
        return next((c for c in checks if answer.values.get(c.passes) is False), checks[0])

    def _require_checks(self, when: Term) -> None:
        if check := self._unsettled(when, Care.EXACT):
            raise Unproved(f"could not rule out that the new version {risk_of(check)}", *check[3:])

    def _expectations(self) -> dict[str, Term]:
        """What must hold at the end, each with the words for its failure."""
        exits = [end.get(EXIT, _NOWHERE) for end in self._ends]
        results = {
            result(run, index, r.register.sort): state.values.get(r.register, r.register)
            for run, (flow, state) in enumerate(zip(self.flows, exits, strict=True))
            for index, r in enumerate(flow.function.results)
        }
        ensures = substitute(self.problem.ensures, results)
        if not self.problem.refinement:
            return {"the property": implies(and_(*[state.guard for state in exits]), ensures)}
        old, new = exits
        old_halt, new_halt = (end.get(HALT, _NOWHERE) for end in self._ends)
        if self._calls_out:  # Every call that a finished run made did return.
            old, old_halt = old.under(CALLS_RETURN), old_halt.under(CALLS_RETURN)
        gives_result = and_(old.guard, _has_result(self.flows[0], self._ends[0]))
        halts_alike = and_(new_halt.guard, self._same(old_halt, new_halt, EVENTS))
        return {
            "that both return": implies(old.guard, new.guard),
            "that the results are equal": implies(gives_result, ensures),
            "that the calls are the same": and_(
                implies(old.guard, self._same(old, new, EVENTS)),
                implies(old_halt.guard, halts_alike),
            ),
            "that memory ends the same": implies(old.guard, self._same(old, new, SHARED)),
            "that the same blocks are freed": implies(old.guard, self._same(old, new, HEAP)),
        }

    def _same(self, old: State, new: State, register: Term) -> Term:
        values = [state.values.get(register, register) for state in (old, new)]
        if register is SHARED and values[0] is not values[1]:
            for local in dict.fromkeys(t for flow in self.flows for t in flow.escaping):
                values = [memory.fill(v, local, local.args[0], const(0, U8)) for v in values]
        return eq(*values)

    def violation(self) -> Term:
        """When a run that was followed to its end goes against the problem."""
        passing = [check.passes for check in self._open_checks()]
        wrong = not_(and_(*passing, *self._expectations().values()))
        return and_(self.facts.formula(), not_(or_(*self.abandoned)), wrong)

    def conclude(self) -> Theorem:
        """Raises `Unproved` unless the problem is proved."""
        require_alike_callees(self.problem, self.flows)
        if self.facts.search(or_(*self.abandoned), amount=None).status != "unsat":
            raise Unproved("a loop or recursion can go on for longer than it was followed")
        expected = self._expectations()
        goals = list(expected.values())
        answer = self.facts.search(not_(and_(*goals)), Care.EXACT, goals, None)
        if answer.status != "unsat":
            failed = [what for what, goal in expected.items() if answer.values.get(goal) is False]
            raise Unproved(f"could not prove {failed[0] if failed else 'that they agree'}")
        if check := self._unsettled(TRUE, Care.EXACT):
            reason = f"{VALUES_AGREE} {risk_of(check)}"
            raise Unproved(reason, *check[3:])
        survey = partial(of_flows, self.problem, (*self._preconditions, *self.flows))
        self.theorem = mint("product", self.problem, survey)
        return self.theorem

    def can_be_clean(self) -> bool:
        """False if the proof holds only because no input counts."""
        first = self._ends[0]
        ends = or_(*[first[node].guard for node in (EXIT, HALT) if node in first])
        return self.goes_on or not self.facts.excludes(ends)


def require_alike_callees(problem: Problem, flows: Sequence[Flow]) -> None:
    """An engine chooses what to inline. Calls left in two programs stand for one function."""
    callers: dict[str, Flow] = {}
    for flow in flows:
        for key in flow.callees:
            first = callers.setdefault(key, flow)
            is_shared = first.run.program is not flow.run.program
            has_body = key not in first.function.bodiless or key not in flow.function.bodiless
            if is_shared and has_body and problem.differs(key):
                raise Unproved(f"{key} may differ, and was not inlined")


def _has_result(flow: Flow, ends: dict[int, State]) -> Term:
    flag = flow.function.returned
    return ends[EXIT].values[flag] if flag and EXIT in ends else TRUE


def risk_of(check: Checked) -> str:
    if check.fault is Fault.INVALID:
        return "touches memory, or makes a call, that the old one did not"
    return str(check.fault.value)


def _one_iteration(product: Product, ready: list[list[Cursor]]) -> None:
    """For looking ahead: what is checked on some paths is a fact, whatever the others do."""
    cursor = ready[0][0]
    start = cursor.flow, cursor.loop, cursor.walker.take(cursor.loop.head)
    cursor.resume(product.iterate([start])[0]._replace(again=None))
