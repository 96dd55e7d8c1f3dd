"""Check the preset `safe`: that no execution of a function fails an assert.

Under `check` that means every execution. On a commit it means the modified ones, which is what
DiffCond's condition leaves. Either way verifiers see the residual program, and a failure is
replayed on the program as it is.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from gitverify.analysis.condition import Condition
from gitverify.analysis.effects import Effects
from gitverify.effort import Effort
from gitverify.engines.external.definitions import Kind
from gitverify.engines.linearize import has_nonlinear_guard
from gitverify.errors import OutOfEffort, Unsupported, UsageError
from gitverify.export.residual import MAIN, Parts
from gitverify.export.safety import as_refinement, as_single_run, over_registers, started
from gitverify.impact.impact import Impact
from gitverify.ir.problem import Problem, Run
from gitverify.ir.program import NONDET
from gitverify.ir.terms import FALSE, TRUE
from gitverify.kernel.confirmation import Finding, confirm
from gitverify.program import startup
from gitverify.replay.naming import Names
from gitverify.replay.native import replay
from gitverify.schedule.portfolio import Portfolio, Statement, written
from gitverify.schedule.proofs import Proof, Proofs, linearized
from gitverify.schedule.properties.task import Outcome, Task
from gitverify.schedule.request import VERIFIERS
from gitverify.schedule.residual import Subject, condition_of, subject_of
from gitverify.schedule.search import Refutation, Search
from gitverify.schedule.verifiers import allows, has_built_in
from gitverify.semantics.concrete.case import GLOBALS, Case, Key
from gitverify.semantics.concrete.trial import Interpreter
from gitverify.verdict import Assumption, Place, Topic, Truth

IN_FULL = "checked in full: every execution"
UNDER_CONDITION = (
    "checked under the condition: only the executions that this change modified; "
    "the others are safe if the parent is"
)
_REPLAY_EFFORT = 2.0
_VACUITY_EFFORT = 0.5


class Checker:
    def __init__(self, task: Task, budget: Effort) -> None:
        self._task, self._budget = task, budget
        task.check_verifier("`safe`")
        self._subject = subject = subject_of(*task.subject(), task.declared.requires)
        try:
            self._premises = subject.premises
        except UsageError as mistake:
            raise task.mistake(str(mistake)) from None
        self._condition = _condition(task, subject, budget)
        self._scope = UNDER_CONDITION if self._condition else IN_FULL
        self._parts = subject.residual(self._condition)
        self._effects = Effects((subject.asserting,))

    def prove(self, effort: Effort) -> Iterator[Outcome]:
        return self._outcomes(effort, refutes=False)

    def refute(self, effort: Effort) -> Iterator[Outcome]:
        return self._outcomes(effort, refutes=True)

    def _outcomes(self, effort: Effort, refutes: bool) -> Iterator[Outcome]:
        yield Outcome(remarks=[self._scope])
        if self._subject.function.name == "main":
            startup.refuse_any(self._task.codebase.unit(self._task.declared.file))
        if not self._parts.has_asserts:
            reached = "no modified execution can" if self._condition else "nothing can"
            remarks = [self._scope, f"{reached} reach an assert"]
            assumptions = self._assuming([Assumption(Topic.UNCHECKED, ("reachability",))])
            yield Outcome(
                truth=Truth.HOLDS, method="condition", remarks=remarks, assumptions=assumptions
            )
            return
        problem, verifier = self._problem(), self._task.verifier
        search = Search(problem, self._effects, effort)
        if allows(verifier, "auto") and refutes:
            yield from self._failures(search.fuzzed())
        if not refutes and verifier != "bounded":
            yield from self._proved(problem, search, effort.share(0.95))
        fuzzes = verifier != "bounded"
        while refutes and not effort.is_spent and search.can_go_on(fuzzes):
            for found in search.turn(effort, fuzzes):
                if isinstance(found, Refutation):
                    yield from self._failures(iter([found]))
                elif has_built_in(verifier):
                    yield self._holds(found)
                else:
                    return
            yield Outcome(established=search.tried("failure"))

    def _problem(self) -> Problem:
        with suppress(Unsupported):
            return as_single_run(self._parts.program, over_registers(self._parts))
        return as_refinement(started(self._parts), self._subject.asserting, self._premises)

    def _proved(self, problem: Problem, search: Search, effort: Effort) -> Iterator[Outcome]:
        verifier = self._task.verifier
        proofs = (
            Proofs(problem, self._effects, verifier)
            if verifier in VERIFIERS
            else Portfolio(problem, self._effects, verifier, self._statement)
        )
        if proof := proofs.thoroughly(effort):
            yield self._holds(proof)
        for case in proofs.suspects:
            yield from self._failures(search.confirmed(case, proofs.accuser))
        if failure := proofs.failure:
            at = Place(file=failure.file, line=failure.line) if failure.line else None
            remedy = getattr(failure, "remedy", "") or None
            cause = failure.reason.replace("the new version", "a run")
            yield Outcome(
                reason=cause.replace("the property", "the asserts"), cause_at=at, remedy=remedy
            )

    def _statement(self, kind: Kind, effort: Effort) -> Statement:
        parts, rewrites = self._parts, list[str]()
        if kind == "chc" or any(map(has_nonlinear_guard, parts.functions.values())):
            try:
                run = Run(parts.program, over_registers(parts), ())
                linear, rewrites = linearized(Problem((), (run,), TRUE), effort)
                if rewrites or kind == "chc":
                    parts = Parts(parts.program, linear.runs[0].function)
            except Unsupported:
                if kind == "chc":
                    raise
        return Statement(written(parts, kind), rewrites)

    def _holds(self, proof: Proof) -> Outcome:
        self._refuse_vacuity()
        self._parts.refuse_callbacks()
        return Outcome(
            truth=Truth.HOLDS,
            method=proof.method,
            remarks=[self._scope, *proof.rewrites],
            assumptions=self._assuming(proof.theorem.assumptions),
        )

    def _assuming(self, assumptions: list[Assumption]) -> list[Assumption]:
        inherited = [Assumption(Topic.PARENT)] if self._condition else []
        return self._task.assuming([*assumptions, *inherited])

    def _refuse_vacuity(self) -> None:
        if self._premises:
            whole = self._whole()
            impossible = whole._replace(runs=whole.requires[:1], refinement=False, ensures=FALSE)
            effort = self._budget.within(_VACUITY_EFFORT)
            if Proofs(impossible, self._effects).quickly(effort):
                raise self._task.mistake("`requires`: no input satisfies it")

    def _whole(self) -> Problem:
        program, key = self._subject.asserting, self._subject.function.key
        function = program.function(key) or self._subject.function
        return as_refinement((program, function), program, self._premises)

    def _failures(self, suspects: Iterator[Refutation]) -> Iterator[Outcome]:
        for method, finding in suspects:
            answers = {k: a for k, a in finding.case.answers.items() if self._is_possible(k)}
            case = Case(answers, finding.case.steps)
            if real := confirm(self._whole(), case, self._budget.within(_REPLAY_EFFORT)):
                yield from (self._fails(Refutation(method, each)) for each in self._compiled(real))

    def _compiled(self, finding: Finding) -> Iterator[Finding]:
        """The finding, unless the user's own source, compiled and run, denies it."""
        whole = self._whole()
        run = whole.runs[-1]._replace(
            program=self._subject.program, function=self._subject.function
        )
        alone = whole._replace(runs=(run,), refinement=False, requires=())
        names = Names(alone, Interpreter(alone).attempt(finding.case))
        if outcome := replay(names, finding.reason):
            finding.witness.replayed = outcome.replayed
            yield finding._replace(reproducer=outcome.reproducer)

    def _is_possible(self, question: Key) -> bool:
        """Neither a nondeterministic choice, nor a whole program's library, writes the globals."""
        if question[0] != "writes" or question[-1] != GLOBALS:
            return True
        return not (self._subject.function.key == MAIN or str(question[1]).startswith(NONDET))

    def _fails(self, found: Refutation) -> Outcome:
        found.keep_reproducer(self._task.request.repro, self._task.declared.name)
        witness = found.finding.witness
        witness.observations, witness.old_path, witness.parts_at = [], [], None
        return Outcome(
            truth=Truth.FAILS,
            method=found.method,
            reason=f"a run {found.finding.reason.removeprefix('new ')}",
            witness=witness,
            remarks=[self._scope.partition(";")[0]],
        )


def _condition(task: Task, subject: Subject, effort: Effort) -> Condition | None:
    if task.parent is None or task.changed is None:
        return None
    with suppress(OutOfEffort, Unsupported):
        impact = Impact(
            task.parent, task.codebase, task.changed, [task.declared.file], effort.share(0.5)
        )
        return condition_of(subject, task.parent, impact)
    return None
