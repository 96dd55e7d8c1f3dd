"""Run a problem on one input, and judge what happened."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from gitverify.errors import Unsupported
from gitverify.ir.ctype import Record
from gitverify.ir.graph import Fault
from gitverify.ir.problem import Problem, Run, result
from gitverify.ir.sorts import POINTER
from gitverify.semantics.concrete.blame import Blame
from gitverify.semantics.concrete.blocks import Block, Garbage
from gitverify.semantics.concrete.case import DEFAULT_STEPS, Abandoned, Case, TooLong
from gitverify.semantics.concrete.compare import (
    Comparison,
    Difference,
    Spot,
    event_differences,
    lost_blocks,
)
from gitverify.semantics.concrete.footprint import excess, extents
from gitverify.semantics.concrete.inputs import Inputs
from gitverify.semantics.concrete.linking import Links
from gitverify.semantics.concrete.machine import Failure, Machine
from gitverify.semantics.concrete.oracle import Oracle, Question, simplest
from gitverify.semantics.concrete.translate import evaluator
from gitverify.verdict import Verdict

NOTHING, WEAK, CLEAR, GRAVE = range(4)


class Trial(NamedTuple):
    case: Case
    """With exactly the answers that were asked for."""
    inputs: Inputs
    machines: list[Machine]
    """One for each run that started."""
    granted: list[Machine]
    """The runs of the preconditions."""
    clean: bool = False
    """Whether the input counts: old, or for a property every run, ended without a fault."""
    verdict: Verdict | None = None
    differences: Sequence[Difference] = ()
    too_long: bool = False
    obstacle: Unsupported | None = None
    """Code that a run met and that cannot be run."""
    excuse: str | None = None
    """Why the new version's fault is no regression, though it is of such a kind."""

    @property
    def failure(self) -> Failure | None:
        return next((m.failure for m in self.machines if m.failure), None)

    @property
    def rank(self) -> int:
        """How much it is worth reporting."""
        if self.verdict is not Verdict.CHANGED:
            return NOTHING if self.verdict is None else GRAVE
        if self.differences:
            return WEAK if self.differences[0].kind == "footprint" else CLEAR
        misuse = self.failure is not None and self.failure.fault in (Fault.NULL, Fault.INVALID)
        return WEAK if misuse or self.excuse else CLEAR


class Interpreter:
    def __init__(self, problem: Problem, machine: type[Machine] = Machine) -> None:
        """With `Tracer` as the machine, each run leaves a trace."""
        self._machine = machine
        self.problem = problem
        self._blame = Blame(problem, self._alone)
        programs = list({id(run.program): run.program for run in problem.runs}.values())
        self._links = {
            id(run.program): Links(
                run.program, [p for p in programs if p is not run.program], machine is not Machine
            )
            for run in (*problem.runs, *problem.requires)
        }
        self._symbols = tuple([parameter.register for parameter in problem.inputs])
        self._questions = [
            Question(("argument", index), p.type, optional=not p.restrict and p.position >= 0)
            for index, p in enumerate(problem.inputs)
        ]
        self._results = tuple(
            result(side, index, output.register.sort)
            for side, run in enumerate(problem.runs)
            for index, output in enumerate(run.function.results)
        )

    def attempt(
        self, case: Case, oracle: Oracle = simplest, variant: int = 0, mending: bool = False
    ) -> Trial:
        """With `mending`, the input sought is one on which old faults and new does not."""
        inputs = Inputs(case, oracle, variant)
        trial = Trial(Case(inputs.answers, case.steps), inputs, [], [])
        try:
            values = [inputs.ask(question) for question in self._questions]
            if not all(self._admits(run, trial, values) for run in self.problem.requires):
                return trial
            if not self.problem.refinement:
                return self._property(trial, values)
            old = self._run(self.problem.runs[0], trial, values, case.steps)
            if old.failure:
                return self._mend(trial, values) if mending else trial
            trial = trial._replace(clean=True)
            return trial if mending else self._refinement(trial, values)
        except TooLong:
            return trial._replace(too_long=True)
        except Abandoned:
            return trial
        except Unsupported as obstacle:
            return trial._replace(obstacle=obstacle)

    def reliable(self, trial: Trial) -> Trial | None:
        """The trial, less what depends on addresses or on garbage. None if nothing is left."""
        twin = self.attempt(trial.case, variant=1, mending=trial.verdict is Verdict.FIXED)
        if twin.verdict is not trial.verdict or trial.verdict is None:
            return None
        for mine, theirs in zip(trial.machines, twin.machines, strict=True):
            faults = [m.failure and m.failure[:2] for m in (mine, theirs)]
            if faults[0] != faults[1]:
                return None
        known = set(map(repr, twin.differences))
        kept = [difference for difference in trial.differences if repr(difference) in known]
        return trial._replace(differences=kept) if kept or trial.failure else None

    def _run(self, run: Run, trial: Trial, values: list[Any], limit: int) -> Machine:
        machine = self._machine(self._links[id(run.program)], trial.inputs, limit)
        trial.machines.append(machine)
        machine.start(run, self._symbols, values)
        return machine

    def _admits(self, run: Run, trial: Trial, values: list[Any]) -> bool:
        machine = self._run(run, trial, values, trial.case.steps)
        if not machine.results or not machine.results[0]:
            return False
        trial.granted.append(trial.machines.pop())
        return True

    def _ensured(self, machine: Machine, values: list[Any], results: list[Any]) -> bool:
        holds = evaluator((self.problem.ensures,), self._symbols + self._results)
        return bool(holds(machine, *values, *results)[0])

    def _property(self, trial: Trial, values: list[Any]) -> Trial:
        results: list[Any] = []
        for run in self.problem.runs:
            machine = self._run(run, trial, values, trial.case.steps)
            if machine.results is None:
                return trial
            results += machine.results
        if self._ensured(trial.machines[0], values, results):
            return trial._replace(clean=True)
        broken = [Difference("ensures")]
        return trial._replace(clean=True, verdict=Verdict.CHANGED, differences=broken)

    def _mend(self, trial: Trial, values: list[Any]) -> Trial:
        failure = trial.machines[0].failure
        assert failure
        if not self._blame.can_be_mended(trial, failure):
            return trial
        new = self._run(self.problem.runs[1], trial, values, 4 * trial.case.steps)
        if new.failure or not self._blame.is_mended(trial, failure):
            return trial
        return trial._replace(verdict=Verdict.FIXED)

    def _refinement(self, trial: Trial, values: list[Any]) -> Trial:
        old, vouched = trial.machines[0], len(trial.case.answers)
        needed = extents([old, *trial.granted], self.problem.runs[0].function)
        limit = DEFAULT_STEPS + 8 * (len(old.path) + trial.case.steps - old.limit)
        new = self._run(self.problem.runs[1], trial, values, max(limit, trial.case.steps))
        if new.failure and new.failure.fault is Fault.ASSUMPTION:
            return trial
        if _hides_a_new_layout(old, new):
            return trial
        if new.failure and self._blame.is_grave(trial, new.failure):
            excuse = self._blame.excuse(trial, vouched)
            return trial._replace(
                verdict=Verdict.CHANGED if excuse else Verdict.REGRESSION, excuse=excuse
            )
        beyond = excess(needed, old, new)
        found = event_differences(old, new)
        if not found and not new.failure:
            found = self._final_differences(old, new, values) or beyond
        if found or new.failure:
            return trial._replace(verdict=Verdict.CHANGED, differences=found)
        return trial

    def _final_differences(self, old: Machine, new: Machine, values: list[Any]) -> list[Difference]:
        if old.halted or new.halted:
            return [Difference("halt")] if old.halted != new.halted else []
        outputs = [run.function.results for run in self.problem.runs]
        if old.results and new.results is None:
            new.failure = Failure(Fault.UNINITIALISED, None)
            return []
        comparison = Comparison(old, new)
        if old.results and new.results:
            positions = {output.path: index for index, output in enumerate(outputs[1])}
            results = list(new.results)
            numbers = []
            for index, output in enumerate(outputs[0]):
                if (other := positions.get(output.path)) is None:
                    continue
                a, b = old.results[index], new.results[other]
                spots = (
                    Spot("result", index, output.type),
                    Spot("result", other, outputs[1][other].type),
                )
                if output.type.sort is POINTER or Garbage in (type(a), type(b)):
                    comparison.values(a, b, spots)
                    results[other] = a
                else:
                    numbers.append((a, b, spots))
            if not self._ensured(old, values, [*old.results, *results]):
                alike = [comparison.values(*number) for number in numbers]
                comparison.found += [Difference("ensures")] if all(alike) else []
        for machine in (old, new):
            for block in list(machine.blocks.values()):
                if block.kind in ("input", "global") and _is_modified(block):
                    comparison.object(block.name)
        if found := comparison.finish():
            return found
        lost = lost_blocks(new)
        if lost and lost > (before := lost_blocks(old)):
            return [Difference("leak", amounts=(before, lost))]
        return []

    def _alone(self, side: int, case: Case) -> Machine | None:
        trial = Trial(case, Inputs(case, simplest), [], [])
        try:
            values = [trial.inputs.ask(question) for question in self._questions]
            return self._run(self.problem.runs[side], trial, values, 4 * case.steps)
        except (Abandoned, Unsupported):
            return None


def _hides_a_new_layout(old: Machine, new: Machine) -> bool:
    """Whether an input was cast to a struct that changed, whose fields then cannot be paired."""
    for slot, before in old.blocks.items():
        after = new.blocks.get(slot)
        if before.kind != "input" or after is None:
            continue
        is_declared = max(before.structs.values(), default=0) <= before.type.size
        if is_declared and isinstance(before.type, Record):
            continue
        if any(after.structs.get(at, size) != size for at, size in before.structs.items()):
            return True
    return False


def _is_modified(block: Block) -> bool:
    return bool(block.cells or block.spans or block.freed)
