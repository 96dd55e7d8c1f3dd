"""Several verifiers on one problem, outside ones among them. The first proof wins.

C verifiers and Horn solvers run side by side as processes. Meanwhile the provers of this process,
on z3 or on an outside solver, take turns that grow longer.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from time import sleep
from typing import NamedTuple

from gitverify.analysis.effects import Effects
from gitverify.effort import METER, Effort
from gitverify.engines.bounded import Bounded
from gitverify.engines.external.clauses import horn_clauses
from gitverify.engines.external.definitions import Kind
from gitverify.engines.external.process import Process
from gitverify.engines.external.solving import Solver
from gitverify.engines.fuzz import Fuzzer
from gitverify.errors import Cause, OutOfEffort, Unsupported, UsageError
from gitverify.export.listing import listing
from gitverify.export.product import product_graph
from gitverify.export.residual import Parts
from gitverify.ir.problem import Problem
from gitverify.kernel.authority import solved_by, vouched_for
from gitverify.kernel.product import Product, Unproved
from gitverify.schedule.proofs import Proof, Proofs, linearized, proof_by
from gitverify.schedule.request import VERIFIERS
from gitverify.schedule.verifiers import definition_of, names_in
from gitverify.semantics.concrete.case import Answer, Case
from gitverify.smt.solver import answered_by

_FIRST_TURN_EFFORT = 0.5
_POLL_SECONDS = 0.005
_OWN_SHARE = 0.9
"""The rest is for saying why there is no proof, before the worker is ended."""
_REWRITING_SHARE = 0.3
_CLEAN_RUN_EFFORT = 0.02, 0.5

Turn = Callable[[Effort], Proof | None]


class Statement(NamedTuple):
    """A problem as the text of a task."""

    text: str
    rewrites: list[str]


Writer = Callable[[Kind, Effort], Statement]


def written(parts: Parts, kind: Kind) -> str:
    """For Horn clauses, the entry must be a graph over registers."""
    if kind == "chc":
        return horn_clauses(parts.entry)
    text, omission = listing(parts)
    if omission:
        raise Unsupported(f"a C verifier would miss executions: {omission}")
    return text


class Portfolio:
    """It answers as `Proofs` does. Without a `writer`, tools are given the product program."""

    def __init__(
        self, problem: Problem, effects: Effects, verifier: str, writer: Writer | None = None
    ) -> None:
        self._problem, self._effects = problem, effects
        self._names = names_in(verifier)
        self._writer = writer
        self._failures: dict[str, Unproved | Unsupported] = {}
        self.suspects: list[Case] = []
        self.accuser = "horn"
        """The verifier from which the suspects came."""

    @property
    def failure(self) -> Unproved | Unsupported | None:
        """Each verifier's cause, with the place and the remedy of the first."""
        failures = [self._failures[name] for name in self._names if name in self._failures]
        if not failures:
            return None
        first, reason = failures[0], "; ".join(dict.fromkeys(each.reason for each in failures))
        if isinstance(first, Unsupported):
            return Unsupported(reason, *first.details)
        return Unproved(reason, first.file, first.line)

    def quickly(self, effort: Effort) -> Proof | None:
        return Proofs(self._problem, self._effects).quickly(effort)

    def thoroughly(self, effort: Effort) -> Proof | None:
        effort = effort.share(_OWN_SHARE)
        with ExitStack() as started:
            running, turns = self._start(started, effort)
            amount = _FIRST_TURN_EFFORT
            while (running or turns) and not effort.is_spent and not self.suspects:
                for name, turn in list(turns.items()):
                    is_alone = len(turns) == 1 and not running
                    share = effort if is_alone else effort.within(amount)
                    if proof := turn(share) or self._collect(running, effort):
                        return proof
                    if is_alone or amount > effort.left:
                        del turns[name]
                amount *= 3
                if proof := self._collect(running, effort):
                    return proof
                sleep(_POLL_SECONDS)
                METER.solving += _POLL_SECONDS  # Time is all that an outside tool shows.
            for process in running:
                self._failures[process.name] = Unsupported(
                    f"{process.name} gave no answer in time", cause=Cause.CLOCK
                )
        return None

    def _start(
        self, started: ExitStack, effort: Effort
    ) -> tuple[dict[Process, list[str]], dict[str, Turn]]:
        running: dict[Process, list[str]] = {}
        turns: dict[str, Turn] = {}
        statements: dict[Kind, Statement] = {}
        for name in self._names:
            try:
                if name == "bounded":
                    turns[name] = partial(_unrolled, Bounded(self._problem, self._effects))
                elif name in VERIFIERS:
                    turns[name] = partial(self._prove, name, name)
                elif (definition := definition_of(name)).kind == "smt":
                    solver = Solver(name, definition)
                    turns[name] = partial(self._solve, name, solver)
                else:
                    if (kind := definition.kind) not in statements:
                        writer = self._writer or self._product
                        statements[kind] = writer(kind, effort.share(_REWRITING_SHARE))
                    text, rewrites = statements[kind]
                    running[started.enter_context(Process(name, definition, text))] = rewrites
            except Unsupported as failure:
                if name not in failure.reason:
                    failure.reason = f"{name} cannot be given this: {failure.reason}"
                self._failures[name] = failure
            except UsageError as mistake:
                # A tracked file may name a verifier that only a colleague has defined.
                self._failures[name] = Unsupported(str(mistake), remedy="define it in git config")
        return running, turns

    def _product(self, kind: Kind, effort: Effort) -> Statement:
        problem, rewrites = linearized(self._problem, effort)
        parts = Parts(problem.runs[0].program, product_graph(problem, bool(rewrites)))
        return Statement(written(parts, kind), rewrites)

    def _prove(self, name: str, way: str, effort: Effort) -> Proof | None:
        proofs = Proofs(self._problem, self._effects, way)
        proof = proofs.thoroughly(effort)
        self.suspects += proofs.suspects
        if proofs.failure:
            self._failures[name] = proofs.failure
        return proof

    def _solve(self, name: str, solver: Solver, effort: Effort) -> Proof | None:
        with answered_by(solver):
            proof = self._prove(name, "lockstep", effort)
        if solver.failure:
            self._failures[name] = solver.failure
        # Where the versions cancel as terms, no solver has a part in the proof.
        if proof and solver.answers:
            return proof._replace(method=name, theorem=solved_by(proof.theorem, name))
        return proof

    def _collect(self, running: dict[Process, list[str]], effort: Effort) -> Proof | None:
        for process in [process for process in running if process.has_ended()]:
            name, reply, rewrites = process.name, process.reply(), running.pop(process)
            reason = reply.reason or f"{name} reported a violation, and no input replayed it"
            if reply.holds and (self._writer or self._can_be_clean(effort)):
                return Proof(name, vouched_for(self._problem, name), [], rewrites=rewrites)
            if reply.holds:
                reason = f"{name} proved it, but perhaps only because no input counts"
            elif reply.inputs:
                self.accuser = name
                self.suspects += self._cases(reply.inputs)
            self._failures[name] = Unproved(reason)
        return None

    def _cases(self, values: dict[int, int]) -> Iterator[Case]:
        inputs = enumerate(self._problem.inputs)
        known = [(n, p.type) for n, p in inputs if n in values and p.type.sort.kind == "int"]
        if known:
            yield Case({("argument", n): Answer(ctype, values[n]) for n, ctype in known})

    def _can_be_clean(self, effort: Effort) -> bool:
        fuzzer = Fuzzer(self._problem)
        for amount in _CLEAN_RUN_EFFORT:
            if not fuzzer.clean_runs:
                next(iter(fuzzer.search(effort.within(amount))), None)
        return bool(fuzzer.clean_runs)


def _unrolled(bounded: Bounded, effort: Effort) -> Proof | None:
    with suppress(OutOfEffort, Unsupported):
        for found in bounded.search(effort):
            if isinstance(found, Product):
                return proof_by(found, "bounded")
    return None


def proofs_for(problem: Problem, effects: Effects, verifier: str) -> Proofs | Portfolio:
    return (Proofs if verifier in VERIFIERS else Portfolio)(problem, effects, verifier)
