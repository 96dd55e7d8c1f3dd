"""Prove a problem: by its modified regions where that is cheaper, otherwise whole."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from gitverify.analysis.effects import Effects
from gitverify.effort import Effort
from gitverify.engines.prover import Prover, meets_recursion, telling
from gitverify.errors import OutOfEffort, Unsupported
from gitverify.ir.problem import Problem
from gitverify.ir.terms import Term
from gitverify.kernel.product import Product, Unproved
from gitverify.kernel.regions import by_regions
from gitverify.kernel.theorem import Theorem
from gitverify.semantics.concrete.case import Case

_SMALL = 20
_SMALL_LOOP = 40
_GUESSING_EFFORT = 0.15
_LARGE = 150
"""From this many nodes on, a function is first compared region by region."""
_REWRITING_SHARE = 0.1
_CONTEXTS = (0, 2, 6, 16, 40)


class Proof(NamedTuple):
    method: str
    theorem: Theorem
    products: Sequence[Product]
    lemmas: Sequence[tuple[str, Term]] = ()
    """What a Horn proof established of which calls."""
    rewrites: Sequence[str] = ()
    """The nonlinear guards that were replaced first."""


def proof_by(product: Product, method: str | None = None) -> Proof:
    method = method or ("lockstep" if product.summaries else "symbolic")
    return Proof(method, product.theorem or product.conclude(), [product])


class Proofs:
    accuser = "horn"
    """The method from which suspects come."""

    def __init__(self, problem: Problem, effects: Effects, verifier: str = "auto") -> None:
        self._problem = problem
        self._effects = effects
        self._verifier = verifier
        self._whole = Prover(problem, effects)
        self._size = max(len(run.function.edges) for run in problem.runs)
        self._horn_failure: Unproved | Unsupported | None = None
        self.suspects: list[Case] = []
        """Inputs that a prover came across, on which the runs seem to disagree."""

    @property
    def failure(self) -> Unproved | Unsupported | None:
        failures = [each for each in (self._whole.failure, self._horn_failure) if each]
        return max(failures, key=telling, default=None)

    def quickly(self, effort: Effort) -> Proof | None:
        with suppress(OutOfEffort):
            if self._size >= _LARGE and (proof := self._by_regions(effort.share(0.85), False)):
                return proof
            first = effort.share(0.4 if _SMALL <= self._size < _LARGE else 1)
            if product := self._whole.quickly(first):
                return proof_by(product)
            if first.is_spent and not effort.is_spent:
                return self._by_regions(effort, False)
            # For a small loop, guessing costs less than setting up another worker does.
            is_cheap = self._size < _SMALL_LOOP and not self._problem.is_part
            if is_cheap and (product := self._whole.briefly(effort.within(_GUESSING_EFFORT))):
                return proof_by(product)
        return None

    def thoroughly(self, effort: Effort) -> Proof | None:
        linear, rewrites = linearized(self._problem, effort.share(_REWRITING_SHARE))
        if rewrites:
            self._problem, self._whole = linear, Prover(linear, self._effects)
        for attempt, share in self._plan():
            with suppress(OutOfEffort):
                if proof := attempt(effort.share(share)):
                    return proof._replace(rewrites=rewrites)
            if self.suspects or effort.is_spent:
                break
        return None

    def _plan(self) -> Iterator[tuple[Callable[[Effort], Proof | None], float]]:
        """The ways to try, each with its share of the time that is left."""
        if self._verifier == "horn":
            yield self._by_horn, 1
            return
        in_parts, may_use_horn = (
            partial(self._by_regions, thorough=True),
            self._verifier == "auto",
        )
        if self._size >= _LARGE:
            yield in_parts, 0.6
        elif may_use_horn and any(map(meets_recursion, self._problem.runs)):
            yield from ((self._by_lockstep, 0.1), (self._by_horn, 0.7))
            may_use_horn = False
        yield self._by_lockstep, 0.8
        if self._size < _LARGE:
            yield in_parts, 0.5
        if self._problem.refinement and self._size < _LARGE:
            yield self._by_symmetry, 0.3
        if may_use_horn:
            yield self._by_horn, 0.6
        yield self._by_lockstep, 1

    def _by_lockstep(self, effort: Effort) -> Proof | None:
        product = self._whole.thoroughly(effort)
        return proof_by(product) if product else None

    def _by_symmetry(self, effort: Effort) -> Proof | None:
        from gitverify.engines.symmetry import pruned

        problem = pruned(self._problem, (), self._effects, effort.share(0.3))
        if problem.assumes is self._problem.assumes:
            return None
        product = Prover(problem, self._effects).thoroughly(effort)
        return proof_by(product) if product else None

    def _by_horn(self, effort: Effort) -> Proof | None:
        from gitverify.engines.horn import Horn

        horn = Horn(self._problem, self._effects)
        found = horn.solve(effort)
        # What that encoding does not cover is no limit of the other engines.
        if self._verifier == "horn" or isinstance(horn.failure, Unproved):
            self._horn_failure = horn.failure
        if isinstance(found, Case):
            self.suspects.append(found)
        elif found:
            return Proof("horn", found.theorem, [found.product], found.invariants)
        return None

    def _by_regions(self, effort: Effort, thorough: bool) -> Proof | None:
        products: list[Product] = []

        def prove(part: Problem) -> Theorem | None:
            prover = Prover(part, self._effects)
            attempt = prover.thoroughly if thorough else prover.quickly
            if not (product := attempt(effort.share(0.6))):
                products.clear()  # The next cut starts afresh.
                return None
            products.append(product)
            return product.theorem

        with suppress(OutOfEffort, Unsupported):
            if theorem := by_regions(self._problem, _CONTEXTS, prove):
                return Proof("regions", theorem, products)
        return None


def linearized(problem: Problem, effort: Effort) -> tuple[Problem, list[str]]:
    """The problem with its functions' nonlinear guards replaced, and a line on each."""
    from gitverify.engines.linearize import has_nonlinear_guard, linearize_function

    runs, lines = list(problem.runs), []
    for index, run in enumerate(runs):
        if has_nonlinear_guard(run.function):
            function, rewrites = linearize_function(run.function, effort.share(0.5))
            runs[index] = run._replace(function=function)
            lines += [
                f"line {each.line}: `{each.original_text}` was read as `{each.linear_text}`"
                for each in rewrites
                if each.linear
            ]
    return problem._replace(runs=tuple(runs)), lines
