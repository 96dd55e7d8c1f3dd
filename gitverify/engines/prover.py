"""The attempts at an unbounded proof, cheapest first."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import count
from math import inf
from typing import NamedTuple

from gitverify.analysis.effects import Effect, Effects
from gitverify.analysis.reachability import components
from gitverify.effort import Effort
from gitverify.engines.bounded import Unroll
from gitverify.engines.lockstep import Lockstep, Tactic
from gitverify.errors import OutOfEffort, Unsupported
from gitverify.ir.graph import Assign, Call, Function
from gitverify.ir.problem import Problem, Run
from gitverify.ir.program import STRING_PREFIX
from gitverify.ir.sorts import POINTER
from gitverify.ir.terms import Term, subterms
from gitverify.kernel.product import VALUES_AGREE, Cursor, Product, Strategy, Unproved
from gitverify.semantics.symbolic.flow import Flow, prepare
from gitverify.semantics.symbolic.inline import Policy, flatten

_SAME_LOOPS = Tactic(guesses=False)
_LONGEST_COPYING = 10
_NEAR_FUNCTIONS = 12
_UNEVEN_LEVELS = 4
_WORD_DEPTH = 34
_DEPTHS = (12, _WORD_DEPTH, 66)
_MOST_DIVISIONS = 16
_MOST_ITERATIONS = 3000
_UNFOLDINGS = ((2, 1), (1, 2), (3, 1), (2, 2), (3, 2))


class Attempt(NamedTuple):
    flows: Callable[[], list[Flow]]
    tactic: Tactic | int
    """How to take loops in step, or how often to unroll them."""
    share: float
    """Of the time that is left."""
    doubt: float = 0.3
    """Seconds for exact floats and overlaps, once a coarser reading has found a model."""


class Prover:
    def __init__(self, problem: Problem, effects: Effects) -> None:
        self._problem = problem
        self._effects = effects
        self._runs = (*problem.requires, *problem.runs)
        self._base = Policy(lambda key: not problem.differs(key), loop_tail_calls=False)
        self._thorough = self._base._replace(prefers=lambda key: True, loop_tail_calls=True)
        self._shallow = cache(self._inline_shallow)
        self._relating = cache(self._inline_relating)
        self._deep = cache(self._inline_deep)
        self._tried: set[object] = set()
        self.failure: Unproved | Unsupported | None = None
        """The most telling reason so far."""

    def quickly(self, effort: Effort) -> Product | None:
        """Callees stay opaque where they can, and loops must keep their variables equal."""
        return self._first([Attempt(self._shallow, _SAME_LOOPS, 1)], effort)

    def briefly(self, effort: Effort) -> Product | None:
        """Likewise, but with guessed invariants."""
        return self._first([Attempt(self._shallow, Tactic(), 1)], effort)

    def thoroughly(self, effort: Effort) -> Product | None:
        return self._first(self._attempts(), effort)

    def _attempts(self) -> Iterator[Attempt]:
        shallow, relating, deep = self._shallow, self._relating, self._deep
        yield Attempt(shallow, _SAME_LOOPS, 0.3)
        if not self._problem.refinement:
            yield Attempt(relating, _SAME_LOOPS, 0.1)
            yield Attempt(relating, _DEPTHS[-1], 0.45)
            yield Attempt(relating, Tactic(), 0.7)
        yield Attempt(deep, _SAME_LOOPS._replace(unrolls=64), 0.25)
        yield Attempt(shallow, Tactic(), 0.4)
        yield Attempt(deep, Tactic(unrolls=16), 0.5)
        for depths in _UNFOLDINGS if self._is_recursive else ():
            yield Attempt(partial(self._unfolded, depths), Tactic(), 0.3)
        yield Attempt(deep, Tactic(patient=False), 0.5)
        yield Attempt(self._fused, Tactic(patient=False), 0.5)
        yield from (Attempt(deep, depth, 0.6) for depth in _DEPTHS)
        for choice in (1, 2):
            yield Attempt(deep, Tactic(alignment=choice), 0.6)
        yield Attempt(deep, _SAME_LOOPS._replace(unrolls=64), 1, inf)

    def _first(self, attempts: Iterable[Attempt], effort: Effort) -> Product | None:
        for attempt in attempts:
            if effort.is_spent:
                break
            identity = None
            try:
                flows = attempt.flows()
                has_loops = any(flow.root.loops for flow in flows)
                sizes = tuple(len(flow.steps) for flow in flows)
                identity = sizes, has_loops and attempt.tactic, attempt.doubt
                if identity in self._tried:
                    continue
                self._tried.add(identity)
                share = attempt.share if has_loops else max(attempt.share, 0.7)
                product = Product(self._problem, flows, effort.share(share))
                product.facts.doubt = attempt.doubt
                tactic = attempt.tactic
                product.execute(Lockstep(tactic) if isinstance(tactic, Tactic) else _unroll(tactic))
                product.conclude()
            except (Unproved, Unsupported) as failure:
                _trace(attempt, failure)
                self.failure = max(self.failure or failure, failure, key=telling)
            except OutOfEffort:
                _trace(attempt, "out of time")
                self._tried.discard(identity)
            else:
                return product
        return None

    def _prepare(self, policies: Sequence[Policy], devirtualise: bool = False) -> list[Flow]:
        return prepare(self._problem, policies, self._effects, devirtualise)

    def _calls(self, policy: Policy) -> list[Counter[tuple[str, ...]]]:
        return [_calls(flatten(run.program, run.function, policy)) for run in self._runs]

    def _inline_shallow(self) -> list[Flow]:
        """Inlines only what differs, and what one run calls more often or with other literals."""
        uneven: set[str] = set()
        entries = {run.function.key for run in self._runs}
        policy = self._base._replace(prefers=uneven.__contains__, loop_tail_calls=True)
        for _ in range(_UNEVEN_LEVELS if self._problem.refinement else 0):
            first, *others = self._calls(policy._replace(loop_tail_calls=False))
            found = {c[0] for other in others for c in first | other if first[c] != other[c]}
            if found <= uneven | entries:
                break
            uneven |= found - entries
        return self._prepare([policy] * len(self._runs))

    def _inline_deep(self) -> list[Flow]:
        return self._prepare([self._thorough] * len(self._runs), devirtualise=True)

    def _inline_relating(self) -> list[Flow]:
        """For properties: a callee that looks at one object gives the same in every run."""

        def policy(run: Run) -> Policy:
            def relates(key: str) -> bool:
                callee = self._effects.of(key) < Effect.EXTERNAL and run.program.function(key)
                sorts = [p.register.sort for p in callee.parameters] if callee else []
                return sorts.count(POINTER) != 1

            return self._thorough._replace(prefers=relates, levels=1)

        requires, runs = self._problem.requires, self._problem.runs
        return self._prepare([*[self._base] * len(requires), *map(policy, runs)])

    def _fused(self) -> list[Flow]:
        """The runs with the most loops have two of them fused."""
        counts = [len(list(flow.root.nested())) for flow in self._deep()]
        policies = [self._thorough._replace(fuses=count > min(counts)) for count in counts]
        return self._prepare(policies, True) if len(set(counts)) > 1 else self._deep()

    @cached_property
    def _is_recursive(self) -> bool:
        return self._problem.refinement and any(
            call[0] == flow.function.key
            for flow in self._shallow()
            for call in _calls(flow.function)
        )

    def _unfolded(self, depths: tuple[int, int]) -> list[Flow]:
        """For recursions that do not keep step: one version is unfolded further than the other."""
        key = self._runs[-1].function.key
        old, new = (self._base._replace(prefers=key.__eq__, depth=depth) for depth in depths)
        if self._effects.of(key) <= Effect.READS:
            old = old._replace(summarises=key.__eq__)
        return self._prepare([*[self._base] * len(self._problem.requires), old, new])


def _unroll(depth: int) -> Strategy:
    # A word has been shifted out by then, so what still goes on is likely stuck, and provably so.
    beyond = Lockstep(Tactic()) if depth == _WORD_DEPTH else None
    unroll, moves = Unroll(depth, beyond), count()

    def strategy(product: Product, ready: list[list[Cursor]]) -> None:
        if next(moves) > _MOST_ITERATIONS:
            raise Unproved("the loops are too long to unroll")
        unroll(product, ready)
        quotients = (t for t in subterms(product.abandoned) if t.op in ("div", "rem"))
        if sum(term.args[1].op != "const" for term in quotients) > _MOST_DIVISIONS:
            raise Unproved("the loops divide too often to unroll")

    return strategy


def meets_recursion(run: Run) -> bool:
    """Whether a function near the run's entry can reach itself."""
    callees: dict[str, list[str]] = {}

    def called(key: str) -> list[str]:
        with suppress(Unsupported):
            is_near = len(callees) < _NEAR_FUNCTIONS
            function = run.function if not callees else is_near and run.program.function(key)
            callees[key] = [call[0] for call in _calls(function)] if function else []
        return callees.setdefault(key, [])

    cycles = components([run.function.key], called)
    return any(len(keys) > 1 or keys[0] in callees[keys[0]] for keys in cycles)


def telling(failure: Unproved | Unsupported) -> int:
    """How much a reason for giving up says. Among equals, the earliest attempt's is shown."""
    return 2 if failure.reason.startswith(VALUES_AGREE) else int(isinstance(failure, Unsupported))


def _calls(function: Function) -> Counter[tuple[str, ...]]:
    """Each direct call, as its callee and the string literals that it seems to be passed."""
    copies = {a.target: a.value for a in function.actions() if isinstance(a, Assign)}

    def literal(term: Term) -> str | None:
        for _ in range(_LONGEST_COPYING):
            term = copies.get(term, term)
        return term.value if term.op == "object" and term.value.startswith(STRING_PREFIX) else None

    calls = (action for action in function.actions() if isinstance(action, Call))
    return Counter(
        (call.callee.value, *filter(None, map(literal, call.arguments)))
        for call in calls
        if call.callee.op == "object"
    )


def _trace(attempt: Attempt, outcome: object) -> None:
    logging.getLogger(__name__).debug("%s: %s", attempt.tactic, outcome)
