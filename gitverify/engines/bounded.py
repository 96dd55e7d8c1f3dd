"""Bounded search: unroll every loop a few times, for a witness or a complete unrolling."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from gitverify.analysis.effects import Effects
from gitverify.effort import Effort
from gitverify.engines.solution import find_case
from gitverify.errors import Unsupported
from gitverify.ir.problem import Problem
from gitverify.ir.terms import Term, or_
from gitverify.kernel.product import Cursor, Product, Strategy, Unproved
from gitverify.semantics.concrete.case import Case
from gitverify.semantics.symbolic.flow import prepare
from gitverify.semantics.symbolic.inline import Policy
from gitverify.semantics.symbolic.steps import if_calls_return

DEPTHS = (1, 2, 4, 7, 12, 20, 34, 66, 130)
_ROOM = 700
"""For each unit of depth, how large the graph may grow by inlining untouched callees."""
_FREE_ITERATIONS = 1100
"""How many iterations may be spent, in all, on loops that did not branch on whether to go on."""


class Unroll:
    """The strategy: all runs together, each loop at most `depth` times from where it is entered."""

    def __init__(self, depth: int, beyond: Strategy | None = None) -> None:
        """`beyond` deals with a loop that goes on for longer; by default it is abandoned."""
        self._depth = depth
        self._beyond = beyond
        self._free = _FREE_ITERATIONS
        self._taken: Counter[Cursor] = Counter()
        self._guards: dict[Cursor, Term] = {}

    def __call__(self, product: Product, ready: list[list[Cursor]]) -> None:
        for cursor, *_ in ready:
            guard = if_calls_return(cursor.state.guard)
            if self._guards.get(cursor) is guard and self._free:
                self._free -= 1
            else:
                self._taken[cursor] += 1
            self._guards[cursor] = guard
            if self._taken[cursor] <= self._depth + 1:
                product.unroll([cursor])
            elif self._beyond:
                self._beyond(product, [[cursor]])
            else:
                product.abandon(cursor)


class Bounded:
    """Deepens from one call to the next."""

    def __init__(self, problem: Problem, effects: Effects) -> None:
        self._problem = problem
        self._effects = effects
        self._depths = list(DEPTHS)
        self.reached = 0
        """The depth to which it was shown that there is no witness."""

    @property
    def is_exhausted(self) -> bool:
        return not self._depths

    def _unrolled(self, depth: int, effort: Effort) -> Product:
        problem = self._problem
        policy = Policy(
            lambda key: not problem.differs(key), lambda key: True, depth + 1, room=_ROOM * depth
        )
        policies = [policy] * (len(problem.requires) + len(problem.runs))
        product = Product(problem, prepare(problem, policies, self._effects, True), effort)
        product.execute(Unroll(depth))
        return product

    def search(self, effort: Effort) -> Iterator[Case | Product]:
        """Cases on which the runs disagree, or at last a product that is proved."""
        while self._depths:
            depth = self._depths[0]
            try:
                product = self._unrolled(depth, effort)
            except Unsupported:
                self._depths.clear()
                return
            is_whole = product.facts.excludes(or_(*product.abandoned))
            if self.reached < depth:
                late = effort.share(0.5) if is_whole else effort
                share = effort.share(1 if is_whole else 0.6)
                status, case = find_case(self._problem, product, share)
                if status == "unknown" and late.is_spent:
                    return  # A later call, with more time, asks again.
                self.reached = depth if status == "unsat" else self.reached
            else:
                case = None
            is_proved = is_whole and self.reached == depth and _concludes(product)
            del self._depths[: None if is_whole else 1]
            if case or is_proved:
                yield case or product


def _concludes(product: Product) -> bool:
    try:
        product.conclude()
    except Unproved:
        product.facts.effort.check()  # What failed for lack of time is tried again.
        return False
    return True
