"""Prove a problem: by its modified regions where that is cheaper, otherwise whole."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from gitverify.check.product import Product, Unproved
from gitverify.deadline import Deadline
from gitverify.engines.prover import Prover
from gitverify.errors import OutOfTime, Unsupported
from gitverify.ir.problem import Problem
from gitverify.symbolic.effects import Effects

_LARGE = 150
"""From this many nodes on, a function is first compared region by region."""
_CONTEXTS = (0, 2, 6, 16, 40)


class Proof(NamedTuple):
    method: str
    products: Sequence[Product]


def proof_by(product: Product, method: str | None = None) -> Proof:
    return Proof(method or ("lockstep" if product.remarks else "symbolic"), [product])


class Proofs:
    def __init__(self, problem: Problem, effects: Effects, verifier: str = "auto") -> None:
        self._verifier = verifier
        self._problem = problem
        self._effects = effects
        self._whole = Prover(problem, effects)
        self._size = max(len(run.function.edges) for run in problem.runs)

    @property
    def failure(self) -> Unproved | Unsupported | None:
        return self._whole.failure

    def quickly(self, deadline: Deadline) -> Proof | None:
        with suppress(OutOfTime):
            if self._size >= _LARGE and (proof := self._by_regions(deadline.share(0.5), False)):
                return proof
            if product := self._whole.quickly(deadline):
                return proof_by(product)
        return None

    def thoroughly(self, deadline: Deadline) -> Proof | None:
        with suppress(OutOfTime):
            if self._size >= _LARGE and (proof := self._by_regions(deadline.share(0.4), True)):
                return proof
            if product := self._whole.thoroughly(deadline):
                return proof_by(product)
            if self._size < _LARGE:
                return self._by_regions(deadline, True)
        return None

    def _by_regions(self, deadline: Deadline, thorough: bool) -> Proof | None:
        with suppress(OutOfTime, Unsupported):
            for parts in self._cuts():
                products = []
                for part in parts:
                    prover = Prover(part, self._effects)
                    attempt = prover.thoroughly if thorough else prover.quickly
                    if not (product := attempt(deadline.share(0.4))):
                        break
                    products.append(product)
                else:
                    return Proof("regions", products)
        return None

    def _cuts(self) -> Iterator[Iterator[Problem]]:
        """The modified regions, with more and more of their context."""
        # networkx takes longer to import than a small function takes to prove.
        from gitverify.diff.pair import GraphPair
        from gitverify.diff.regions import can_be_cut, regions

        problem = self._problem
        if problem.refinement and can_be_cut(problem):
            pair = GraphPair(problem.runs[0].function, problem.runs[1].function, problem.differs)
            for context in _CONTEXTS:
                if context < len(pair.anchors):
                    yield regions(problem, pair, context)
