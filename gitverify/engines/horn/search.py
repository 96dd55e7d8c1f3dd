"""The Horn engine's attempts, cheapest first."""

from __future__ import annotations

import logging
from collections.abc import Iterator

from gitverify.analysis.effects import Effects
from gitverify.effort import Effort
from gitverify.engines.horn.pairing import Pairing, Plan, basics_of
from gitverify.engines.horn.propagation import Propagation
from gitverify.engines.horn.samples import Calls
from gitverify.engines.horn.spacer import Translation
from gitverify.errors import OutOfEffort, Unsupported
from gitverify.ir.graph import Fault
from gitverify.ir.problem import Problem
from gitverify.ir.terms import and_
from gitverify.kernel.facts import Facts
from gitverify.kernel.horn.clauses import Certificate, Solution, certify
from gitverify.kernel.horn.procedures import System
from gitverify.kernel.product import VALUES_AGREE, Unproved, risk_of
from gitverify.semantics.concrete.case import Case
from gitverify.semantics.symbolic.walker import Checked

_SHARE = 0.5
"""Of the time that is left, for one attempt."""


class Horn:
    def __init__(self, problem: Problem, effects: Effects, pairing: bool = True) -> None:
        self._problem = problem
        self._effects = effects
        self._pairs = pairing
        self.failure: Unproved | Unsupported | None = None
        """The most telling reason so far."""

    def solve(self, effort: Effort) -> Certificate | Case | None:
        try:
            return self._search(System(self._problem, self._effects), effort)
        except Unsupported as failure:
            self.failure = failure
            return None

    def _plans(self, system: System) -> Iterator[tuple[Plan, bool]]:
        """Each with whether Spacer is to go on from where propagation stops."""
        first = Plan((1, 1) if self._pairs else None)
        yield first, False
        if not system.procedures:
            return
        first = first._replace(ranks=self._problem.refinement)
        if self._pairs:
            yield from ((Plan(strides), False) for strides in ((2, 1), (1, 2)))
        yield Plan(None, ranks=first.ranks, degree=2), False
        yield first, True
        if self._pairs:
            yield from ((first._replace(leads=leads), False) for leads in ((1, 0), (0, 1)))
            for strides in ((3, 1), (1, 3), (4, 1), (1, 4), (3, 2), (2, 3)):
                yield first._replace(strides=strides), False
            yield first._replace(degree=2), False
            yield first._replace(strides=None), True

    def _search(self, system: System, effort: Effort) -> Certificate | Case | None:
        basics, calls = basics_of(system), Calls(system)
        propagations = {degree: Propagation(calls, degree) for degree in (1, 2)}
        for plan, asks_spacer in self._plans(system):
            if effort.is_spent:
                break
            propagation, share = propagations[plan.degree], effort.share(_SHARE)
            try:
                pairing = Pairing(system, basics, plan, effort)
                solution = propagation.solve(pairing, share)
                if self._suffices(pairing, solution, propagation.risk, share):
                    return certify(pairing.query, [*pairing.clauses.values()], solution, effort)
                found = Translation(pairing, solution, share).solve() if asks_spacer else None
                if isinstance(found, dict):
                    return certify(pairing.query, [*pairing.clauses.values()], found, effort)
                if found:
                    return found
            except Unproved as failure:
                self.failure = self.failure or failure
            except OutOfEffort:
                pass
            logging.getLogger(__name__).debug("%s: %s", plan, self.failure)
        self.failure = self.failure or Unproved("found no invariant for the Horn clauses")
        return None

    def _suffices(
        self, pairing: Pairing, solution: Solution, risk: Checked | None, effort: Effort
    ) -> bool:
        """Whether the query is refuted. If only its values are settled, `failure` says so."""
        query, facts = pairing.query, Facts(effort)
        wrong = and_(query.body(solution), query.product.violation())
        checks = query.product.obligations
        passing = [check.passes for check in checks]
        answer = facts.search(wrong, wanted=passing, amount=None)
        if answer.status == "unsat" or not query.roots:
            return True
        failed = next((c for c in checks if answer.values.get(c.passes) is False), None)
        if failed and facts.excludes(and_(wrong, *passing)):
            if query.system.callee(failed.condition):
                failed = risk or failed._replace(fault=Fault.ENDLESS)
            self.failure = Unproved(f"{VALUES_AGREE} {risk_of(failed)}", failed.file, failed.line)
        return False
