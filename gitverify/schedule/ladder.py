"""One function's way up the ladder of engines, cheapest rung first.

Each job yields verdicts. An `unknown` says how far it got, and a later verdict supersedes it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from math import inf
from typing import Any

from gitverify.analysis.effects import Effects
from gitverify.build.layout import is_test
from gitverify.effort import Effort, ceiling, reading_within
from gitverify.engines.conditions import when_it_differs
from gitverify.engines.fuzz.opening import Script
from gitverify.errors import Cause, OutOfEffort, Unsupported
from gitverify.impact.edits import Edit
from gitverify.ir.graph import Assign
from gitverify.ir.problem import Problem
from gitverify.kernel.product import Unproved
from gitverify.kernel.theorem import Theorem
from gitverify.program.modular import has_unopened, is_unread
from gitverify.schedule.callees import Callees
from gitverify.schedule.explanation import explanation
from gitverify.schedule.portfolio import Portfolio, proofs_for
from gitverify.schedule.proofs import Proof, Proofs
from gitverify.schedule.search import Refutation, Search
from gitverify.schedule.verifiers import allows, has_built_in
from gitverify.schedule.versions import Misfit, Versions
from gitverify.semantics.concrete.case import Case
from gitverify.semantics.concrete.trial import Trial
from gitverify.verdict import Assumption, FunctionVerdict, Place, Topic, Verdict

_HUGE_NODES = 4000
_EFFORT_A_NODE = 0.0005
_MENDING_EFFORT = 0.02
_MENDING_READING = 0.4
"""For opening callees, where old checks something that new does not."""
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
    ) -> None:
        self._is_reported = is_reported
        self._is_all_at_hand = False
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
            yield replace(self._unknown(failure), method=HOPELESS, cause=failure.cause)
        except OutOfEffort:
            if "_search" in vars(self) and self._search.tried("difference"):
                yield self._searched()

    def first_rungs(self, effort: Effort) -> Iterator[FunctionVerdict]:
        """What settles most functions in a fraction of a second."""
        if allows(self._verifier, "auto"):
            yield from map(self._refuted, self._search.fuzzed())
            yield self._searched()
        yield from self.quick_proof(effort)

    def modular_proof(self, effort: Effort) -> Iterator[FunctionVerdict]:
        """With every call into another file left uninterpreted."""
        if allows(self._verifier, "auto", "lockstep"):
            versions = self._versions
            callees = Callees(versions, self._budget, is_modular=True)
            problem = versions.modular(self._build_problem(callees.differs))
            callees.assume_alike(problem)
            proofs = Proofs(problem, Effects([run.program for run in problem.runs]))
            proof = proofs.quickly(self._for_its_size(problem, effort))
            self._is_all_at_hand = not any(map(has_unopened, problem.runs))
            if proof or self._is_all_at_hand:
                yield self._proved(proof, proofs)

    def _for_its_size(self, problem: Problem, effort: Effort) -> Effort:
        nodes = len(problem.runs[-1].function.edges)
        return self._budget.within(nodes * _EFFORT_A_NODE) if nodes > _HUGE_NODES else effort

    def quick_proof(self, effort: Effort) -> Iterator[FunctionVerdict]:
        """Likewise, but knowing what callees read and write, and inlining those that are uneven."""
        if allows(self._verifier, "auto", "lockstep") and not self._is_all_at_hand:
            effort = self._for_its_size(self._search.problem, effort)
            yield self._proved(self._proofs.quickly(effort))

    def prove(self, effort: Effort) -> Iterator[FunctionVerdict]:
        if self._verifier != "bounded":
            proof = self._proofs.thoroughly(effort)
            for case in self._proofs.suspects:
                yield from map(self._refuted, self._search.confirmed(case, self._proofs.accuser))
            yield self._proved(proof)

    def refute(self, effort: Effort) -> Iterator[FunctionVerdict]:
        search, fuzzes = self._search, self._verifier != "bounded"
        if allows(self._verifier, "auto"):
            yield from map(self._refuted, search.fuzzed())
            yield self._searched()
        while not effort.is_spent and search.can_go_on(fuzzes):
            for found in search.turn(effort, fuzzes, not self._versions.request.insists):
                if isinstance(found, Proof) and not has_built_in(self._verifier):
                    return
                yield self._proved(found) if isinstance(found, Proof) else self._refuted(found)
            yield self._searched()

    def _searched(self) -> FunctionVerdict:
        verdict = verdict_on(self._edit, Verdict.UNKNOWN)
        verdict.established = self._search.tried("difference")
        if obstacle := self._search.fuzzer.obstacle:
            verdict.established = f"the search for an input stopped: {obstacle.reason}"
            verdict.remedy, verdict.cause = obstacle.remedy or "review it by hand", obstacle.cause
        return verdict

    def _build_problem(self, differs: Callable[[str], bool]) -> Problem:
        versions, edit = self._versions, self._edit
        assert edit.old_key and edit.new_key
        functions = versions.functions(edit.old_key, versions.new.key(edit.new_key))
        problem = versions.problem(*functions, differs)._replace(is_test=is_test(edit.file))
        return versions.with_requirements(problem)

    @cached_property
    def _search(self) -> Search:
        problem = self._build_problem(Callees(self._versions, lambda key: False).differs)
        script = Script(partial(is_unread, problem))
        return Search(problem, self._versions.effects, self._budget, self._study, script)

    def _study(self, trial: Trial) -> None:
        if trial.verdict is Verdict.CHANGED:
            self._condition(trial.case)

    def _condition(self, case: Case) -> list[str]:
        """The remark on when the versions differ. It is about them, and not about this input."""
        if self._when is None and self._is_reported and not self._doubt:
            problem, text = self._versions.modular(self._search.problem), None
            with suppress(OutOfEffort), reading_within(0), ceiling(inf):
                effects = Effects([run.program for run in problem.runs])
                text = when_it_differs(problem, effects, case, self._budget)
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

    def _proved(self, proof: Proof | None, by: Proofs | None = None) -> FunctionVerdict:
        if proof is None or self._doubt:
            return self._unknown(self._doubt or (by or self._proofs).failure)
        with ceiling(inf):  # A proof in hand is not lost for want of effort.
            return self._checked(proof)

    def _checked(self, proof: Proof) -> FunctionVerdict:
        fuzzer, mended = self._search.fuzzer, None
        # No proof stands before some inputs have been run against it, as far as files are open.
        with suppress(OutOfEffort), reading_within(_MENDING_READING * self._may_mend()):
            if not fuzzer.runs and (found := next(self._search.fuzzed(), None)):
                return self._refuted(found)
            mended = fuzzer.mended(Effort(inf).within(_MENDING_EFFORT))
        if not fuzzer.clean_runs and not all(p.can_be_clean() for p in proof.products):
            reason = "the old version faults or never ends on every input, so no input counts"
            return verdict_on(
                self._edit, Verdict.UNKNOWN, method=HOPELESS, reason=reason, cause=Cause.UNSUPPORTED
            )
        fixed = map(self._refuted, self._search.confirmed(mended, proof.method) if mended else ())
        verdict = next(fixed, verdict_on(self._edit, Verdict.EQUIVALENT, method=proof.method))
        verdict.remarks += proof.rewrites
        verdict.assumptions = self._assumptions(proof.theorem)
        if self._versions.request.explains:
            verdict.evidence = list(explanation(proof, self._budget))
        return verdict

    def _assumptions(self, theorem: Theorem) -> list[Assumption]:
        """The kernel knows a precondition only as a graph, so its text is added here."""
        texts = tuple(self._versions.requirements(self._search.problem))
        return [
            replace(each, names=texts) if each.about is Topic.REQUIRES else each
            for each in theorem.assumptions
        ]

    def _may_mend(self) -> bool:
        """Whether new tests or checks something else than old, and so might fault less."""
        old, new = (
            Counter(type(a) for a in run.function.actions() if not isinstance(a, Assign))
            for run in self._search.problem.runs
        )
        return old != new

    def _unknown(self, failure: Unproved | Unsupported | None) -> FunctionVerdict:
        verdict = verdict_on(self._edit, Verdict.UNKNOWN)
        if failure:
            verdict.reason = failure.reason
            verdict.cause_at = Place(file=failure.file, line=failure.line) if failure.line else None
        if isinstance(failure, Unsupported):
            verdict.remedy, verdict.cause = failure.remedy or None, failure.cause
        return verdict
