"""One function's way up the ladder of engines, cheapest rung first.

Each job yields verdicts. An `unknown` says how far it got, and a later verdict supersedes it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from gitverify.build.layout import is_test
from gitverify.effort import Effort
from gitverify.engines.conditions import when_it_differs
from gitverify.errors import Unsupported
from gitverify.impact.edits import Edit
from gitverify.ir.problem import Problem
from gitverify.kernel.product import Unproved
from gitverify.schedule.callees import Callees
from gitverify.schedule.explanation import explanation
from gitverify.schedule.portfolio import Portfolio, proofs_for
from gitverify.schedule.proofs import Proof, Proofs
from gitverify.schedule.search import Listener, Refutation, Search
from gitverify.schedule.verifiers import allows, has_built_in
from gitverify.schedule.versions import Misfit, Versions
from gitverify.semantics.concrete.case import Case
from gitverify.semantics.concrete.trial import Trial
from gitverify.verdict import FunctionVerdict, Place, Verdict

_GLANCE_EFFORT = 0.3
_SECOND_TRY_SHARE, _HEDGED_SHARE = 0.5, 0.6
_HUGE_NODES = 4000
_EFFORT_A_NODE = 0.0005
_MENDING_EFFORT = 0.02
_MANY_RUNS = 30
"""The more inputs have been run, the less do further ones add to the old version's faults."""
SIGNATURE = "signature"
"""The method of a verdict that rests on the parameter list alone."""
HOPELESS = "none"
"""The method of an `unknown` that more time would not change."""


def verdict_on(edit: Edit, verdict: Verdict, **details: Any) -> FunctionVerdict:
    return FunctionVerdict(
        file=edit.file,
        name=edit.name,
        line=edit.line,
        verdict=verdict,
        old_name=edit.old_name if edit.old_name != edit.name else None,
        old_file=edit.old_file if edit.old_file != edit.file else None,
        remarks=list(edit.remarks),
        **details,
    )


class Ladder:
    def __init__(
        self,
        versions: Versions,
        edit: Edit,
        budget: Effort,
        is_reported: bool = True,
        on_lead: Callable[[Verdict], object] = id,
    ) -> None:
        """`on_lead` is told of a verdict that is in hand, before it is confirmed."""
        self._is_reported = is_reported
        self._on_lead = on_lead
        self._when: list[str] | None = None
        self._versions = versions
        self._edit = edit
        self._budget = budget
        request = versions.request
        declared = (each.verifier for each in request.settings.function if each.name == edit.name)
        self._verifier = request.verifier
        if self._verifier == "auto":
            self._verifier = next(filter(None, declared), "auto")

    def climb(
        self, rungs: Callable[[Ladder, Effort], Iterable[FunctionVerdict]], effort: Effort
    ) -> Iterator[FunctionVerdict]:
        try:
            for verdict in rungs(self, effort):
                yield verdict
                if verdict.verdict is not Verdict.UNKNOWN:
                    return
        except Misfit as misfit:
            reason = f"its callers no longer fit: {misfit}"
            yield verdict_on(self._edit, Verdict.CHANGED, method=SIGNATURE, reason=reason)
        except Unsupported as failure:
            yield replace(self._unknown(failure), method=HOPELESS)

    def first_rungs(self, effort: Effort) -> Iterator[FunctionVerdict]:
        """What settles most functions in a fraction of a second."""
        if allows(self._verifier, "auto"):
            yield from map(self._refuted, self._search.fuzzed())
            yield self._searched()
        yield from self.quick_proof(effort)

    def quick_proof(self, effort: Effort) -> Iterator[FunctionVerdict]:
        if allows(self._verifier, "auto", "lockstep"):
            # Lowering a huge function uses the slice up, and a later job would lower it again.
            nodes = len(self._search.problem.runs[-1].function.edges)
            if nodes > _HUGE_NODES:
                effort = self._budget.within(nodes * _EFFORT_A_NODE)
            yield self._proved(self._proofs.quickly(effort))

    def second_try(self, effort: Effort) -> Iterator[FunctionVerdict]:
        """A short turn of the thorough proof, which costs less than going through the callers."""
        if allows(self._verifier, "auto"):
            yield from self.prove(effort.share(_SECOND_TRY_SHARE))

    def prove(self, effort: Effort) -> Iterator[FunctionVerdict]:
        if self._verifier != "bounded":
            proof = self._proofs.thoroughly(effort)
            for case in self._proofs.suspects:
                yield from map(self._refuted, self._search.confirmed(case, self._proofs.accuser))
            yield self._proved(proof)

    def refute(self, effort: Effort) -> Iterator[FunctionVerdict]:
        search, fuzzes = self._search, self._verifier != "bounded"
        while not effort.is_spent and not (
            search.is_spent if fuzzes else search.bounded.is_exhausted
        ):
            for found in search.turn(effort, fuzzes, not self._versions.request.insists):
                if isinstance(found, Proof) and not has_built_in(self._verifier):
                    return
                yield self._proved(found) if isinstance(found, Proof) else self._refuted(found)
            yield self._searched()

    def hedge(self, effort: Effort) -> Iterator[FunctionVerdict]:
        """Where no equivalence is claimed, what resists a proof for long most likely differs."""
        if not allows(self._verifier, "auto"):
            yield from self.prove(effort)
            return
        yield from self.prove(effort.share(_HEDGED_SHARE))
        self._search.fuzzer.reseed(1)  # Another job has the usual seed.
        yield from self.refute(effort)

    def glance(self, effort: Effort) -> Iterator[FunctionVerdict]:
        """All that a test or an example gets, unless someone insists: it seldom stays alike."""
        search = self._search
        yield from map(self._refuted, search.fuzzed(min(effort.left, _GLANCE_EFFORT)))
        yield self._searched()

    def _searched(self) -> FunctionVerdict:
        tried, remedy = self._search.tried("difference"), None
        if obstacle := self._search.fuzzer.obstacle:
            tried = f"the search for an input stopped: {obstacle.reason}"
            remedy = obstacle.remedy or "review it by hand"
        return verdict_on(self._edit, Verdict.UNKNOWN, established=tried, remedy=remedy)

    def _build_problem(self, differs: Callable[[str], bool]) -> Problem:
        versions, edit = self._versions, self._edit
        assert edit.old_key and edit.new_key
        functions = versions.functions(edit.old_key, versions.new.key(edit.new_key))
        problem = versions.problem(*functions, differs)._replace(is_test=is_test(edit.file))
        return versions.with_requirements(problem)

    @cached_property
    def _search(self) -> Search:
        problem = self._build_problem(Callees(self._versions, lambda key: False).differs)
        listener = Listener(self._announce, self._study)
        return Search(problem, self._versions.effects, self._budget, listener)

    def _announce(self, trial: Trial) -> None:
        assert trial.verdict
        self._on_lead(trial.verdict)

    def _study(self, trial: Trial) -> None:
        self._announce(trial)
        if trial.verdict is Verdict.CHANGED:
            self._condition(trial.case)

    def _condition(self, case: Case) -> list[str]:
        """The remark on when the versions differ. It is about them, and not about this input."""
        if self._when is None and self._is_reported and not self._doubt:
            text = when_it_differs(self._search.problem, self._versions.effects, case, self._budget)
            self._when = [text] if text else []
        return self._when or []

    @cached_property
    def _proofs(self) -> Proofs | Portfolio:
        callees = Callees(self._versions, self._budget)
        problem = self._build_problem(callees.differs)
        callees.assume_alike(problem)
        return proofs_for(problem, self._versions.effects, self._verifier)

    @cached_property
    def _doubt(self) -> Unsupported | None:
        return self._versions.doubt(self._build_problem(lambda key: True))

    def _refuted(self, found: Refutation) -> FunctionVerdict:
        edit, (method, finding) = self._edit, found
        label = f"{edit.file.removesuffix('.c')}_{edit.name}"
        found.keep_reproducer(self._versions.request.repro, label)
        details = {"method": method, "reason": finding.reason, "witness": finding.witness}
        verdict = verdict_on(edit, finding.verdict, **details)
        if finding.excuse:
            verdict.remarks.append(finding.excuse)
        if finding.verdict is Verdict.CHANGED:
            verdict.remarks += self._condition(finding.case)
        return verdict

    def _proved(self, proof: Proof | None) -> FunctionVerdict:
        if proof is None or self._doubt:
            return self._unknown(self._doubt or self._proofs.failure)
        self._on_lead(Verdict.EQUIVALENT)
        fuzzer = self._search.fuzzer
        # No proof stands before some inputs have been run against it.
        if not fuzzer.runs and (found := next(self._search.fuzzed(), None)):
            return self._refuted(found)
        mended = fuzzer.mended(
            self._budget.within(_MENDING_EFFORT / (1 + fuzzer.runs // _MANY_RUNS))
        )
        if not fuzzer.clean_runs and not all(p.can_be_clean() for p in proof.products):
            reason = "the old version faults or never ends on every input, so no input counts"
            return verdict_on(self._edit, Verdict.UNKNOWN, method=HOPELESS, reason=reason)
        fixed = map(self._refuted, self._search.confirmed(mended, proof.method) if mended else ())
        verdict = next(fixed, verdict_on(self._edit, Verdict.EQUIVALENT, method=proof.method))
        verdict.remarks += proof.rewrites
        if self._versions.request.explains:
            verdict.evidence = list(explanation(proof, self._budget))
        return verdict

    def _unknown(self, failure: Unproved | Unsupported | None) -> FunctionVerdict:
        verdict = verdict_on(self._edit, Verdict.UNKNOWN)
        if failure:
            verdict.reason = failure.reason
            verdict.cause_at = Place(file=failure.file, line=failure.line) if failure.line else None
        if isinstance(failure, Unsupported):
            verdict.remedy = failure.remedy or None
        return verdict
