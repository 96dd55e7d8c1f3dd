"""Checks a relational property: by a proof, or by an input that breaks it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from gitverify.effort import Effort
from gitverify.engines.symmetry import pruned
from gitverify.errors import OutOfEffort, Unsupported
from gitverify.ir.graph import Fault
from gitverify.ir.tolerant import faultless
from gitverify.program.properties.clauses import Claim, Clause, claims
from gitverify.program.properties.inputs import as_declared
from gitverify.program.properties.statement import Mistake
from gitverify.schedule.portfolio import proofs_for
from gitverify.schedule.proofs import Proof, Proofs
from gitverify.schedule.properties.task import Outcome, Task
from gitverify.schedule.search import Refutation, Search
from gitverify.schedule.verifiers import allows, has_built_in
from gitverify.settings import FILE_NAME
from gitverify.verdict import Place, Truth

_PLAIN_SHARE = 0.75
_VACUITY_EFFORT = 0.5
_MOST_FAULTS = 3


class _Goal:
    """One clause, and the work on it."""

    def __init__(self, claim: Claim, clause: Clause, budget: Effort) -> None:
        self.claim = claim
        self.calls = clause.calls
        self.problem = clause.problem
        if claim.statement.forbids_faults:
            self.problem = faultless(self.problem)
        self.search = Search(self.problem, claim.effects, budget)
        self.proof: Proof | None = None


class Checker:
    def __init__(self, task: Task, budget: Effort) -> None:
        self._task = task
        self._budget = budget
        task.check_verifier("relational")
        try:
            self._claims = claims(task.declared, task.codebase, task.parent)
        except Mistake as mistake:
            raise task.mistake(as_declared(str(mistake))) from None
        self._goals = [_Goal(c, clause, budget) for c in self._claims for clause in c.clauses]
        self._obstacle = Outcome()
        self._parts: list[_Goal] = []
        """Those that were proved in place of a claim's own goals."""

    def prove(self, effort: Effort) -> Iterator[Outcome]:
        """Without symmetry, which is the faster way for most."""
        yield from self._proved(effort.share(_PLAIN_SHARE), prunes=False)

    def prove_by_symmetry(self, effort: Effort) -> Iterator[Outcome]:
        yield from self._proved(effort, prunes=True)

    def _fuzzed(self) -> Iterator[Outcome]:
        for goal in self._goals if allows(self._task.verifier, "auto") else ():
            if not goal.search.fuzzer.runs:
                yield from (self._fails(goal, found) for found in goal.search.fuzzed())

    def _proved(self, effort: Effort, prunes: bool) -> Iterator[Outcome]:
        if self._task.verifier == "bounded":
            return
        for claim in self._claims:
            goals = [goal for goal in self._goals if goal.claim is claim]
            if all(goal.proof for goal in goals):
                continue
            parts = [_Goal(claim, clause, self._budget) for clause in claim.separately]
            if parts and self._prove_all(parts, effort.share(0.7), prunes):
                self._parts += parts
                for goal in goals:
                    goal.proof = parts[-1].proof
            elif not self._prove_all(goals, effort, prunes):
                yield self._obstacle
                return
        # No proof stands before some inputs have been run against it.
        yield from self._fuzzed()
        yield self._holds()

    def refute(self, effort: Effort) -> Iterator[Outcome]:
        yield from self._fuzzed()
        fuzzes = self._task.verifier != "bounded"
        while not effort.is_spent:
            unproved = [goal for goal in self._goals if not goal.proof]
            if not unproved:
                yield self._holds()
                return
            if not any(goal.search.can_go_on(fuzzes) for goal in unproved):
                return
            for goal in unproved:
                for found in goal.search.turn(effort, fuzzes):
                    if isinstance(found, Refutation):
                        yield self._fails(goal, found)
                    elif has_built_in(self._task.verifier):
                        goal.proof = found
                    else:
                        return
            yield Outcome(established=unproved[0].search.tried("violation"))

    def _prove_all(self, goals: Sequence[_Goal], effort: Effort, prunes: bool) -> bool:
        for goal in [goal for goal in goals if not goal.proof]:
            problem, claim = goal.problem, goal.claim
            if prunes:
                problem = pruned(problem, claim.objects, claim.effects, effort.share(0.2))
            proofs = proofs_for(problem, claim.effects, self._task.verifier)
            goal.proof = proofs.thoroughly(effort)
            if not goal.proof:
                failure, title = proofs.failure, claim.statement.title
                reason = failure.reason if failure else None
                if title and has_built_in(self._task.verifier):
                    reason = f"could not prove that {title}"
                self._obstacle = Outcome(reason=reason)
                if failure and failure.line and failure.file != FILE_NAME:
                    self._obstacle.cause_at = Place(file=failure.file, line=failure.line)
                return False
        return True

    def _fails(self, goal: _Goal, found: Refutation) -> Outcome:
        found.keep_reproducer(self._task.request.repro, self._task.declared.name)
        witness, statement = found.finding.witness, goal.claim.statement
        if statement.forbids_faults:
            evidence = [f"{goal.calls[-1]} {found.finding.reason.removeprefix('new ')}"]
        else:
            rows = zip(goal.calls, witness.observations, strict=False)
            evidence = [f"{call} == {as_declared(row.new)}" for call, row in rows]
        inputs = {as_declared(name): as_declared(value) for name, value in witness.inputs.items()}
        shown: dict[str, Any] = {
            "inputs": inputs,
            "observations": [],
            "old_path": [],
            "new_path": [],
            "parts_at": None,
        }
        return Outcome(
            truth=Truth.FAILS,
            method=found.method,
            reason=f"the claim that {statement.title} is false"
            if statement.title
            else f"`{self._task.declared.ensures}` is false",
            witness=replace(witness, **shown),
            evidence=evidence,
        )

    def _holds(self) -> Outcome:
        for claim in self._claims:
            if doubt := self._vacuity(claim):
                raise Unsupported(doubt)
        methods = [goal.proof.method for goal in self._goals if goal.proof]
        method = next((each for each in methods if each != "symbolic"), "symbolic")
        theorems = [goal.proof.theorem for goal in (*self._goals, *self._parts) if goal.proof]
        assumptions = self._task.assuming(each for t in theorems for each in t.assumptions)
        return Outcome(
            truth=Truth.HOLDS,
            method=method,
            remarks=list(self._left_out()),
            assumptions=assumptions,
        )

    def _vacuity(self, claim: Claim) -> str | None:
        """Why the proof says nothing, if no input counts."""
        goals = [goal for goal in self._goals if goal.claim is claim]
        ran = any(goal.search.fuzzer.clean_runs for goal in goals)
        if claim.statement.requires and (claim.has_premise or not ran):
            effort = self._budget.within(_VACUITY_EFFORT)
            attempts = (Proofs(clause.problem, claim.effects) for clause in claim.unsatisfiable)
            if all(proofs.thoroughly(effort) for proofs in attempts):
                raise self._task.mistake("`requires`: no input satisfies it")
        products = [product for goal in goals if goal.proof for product in goal.proof.products]
        with suppress(OutOfEffort):
            if products and not ran and not any(product.can_be_clean() for product in products):
                return "on every input some run faults or never ends, so no input counts"
        return None

    def _left_out(self) -> Iterable[str]:
        faults = {
            f"{fault.value} at {edge.file}:{edge.line}": None
            for goal in self._goals
            for fault, edge in goal.search.fuzzer.faults
            if edge and edge.file != FILE_NAME and fault is not Fault.ASSUMPTION
        }
        if faults:
            yield f"left out: inputs on which a run {', or '.join(sorted(faults)[:_MOST_FAULTS])}"
        if any(claim.can_fault for claim in self._claims):
            yield "left out: any input on which the property's own arithmetic is undefined"
