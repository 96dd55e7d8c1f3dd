"""Run a problem on one input, and judge what happened."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from gitverify.errors import Unsupported
from gitverify.ir.ctype import Record
from gitverify.ir.graph import Fault
from gitverify.ir.problem import Problem, Run, result
from gitverify.ir.program import ASM_PREFIX
from gitverify.ir.sorts import POINTER
from gitverify.semantics.concrete import endings
from gitverify.semantics.concrete.blame import Blame
from gitverify.semantics.concrete.blocks import Block, Garbage
from gitverify.semantics.concrete.case import (
    DEFAULT_STEPS,
    WITHOUT_ASSERTS,
    Abandoned,
    Case,
    TooLong,
)
from gitverify.semantics.concrete.compare import (
    Comparison,
    Difference,
    Spot,
    event_differences,
    lost_blocks,
)
from gitverify.semantics.concrete.footprint import Extents, excess, extents
from gitverify.semantics.concrete.inputs import Inputs
from gitverify.semantics.concrete.linking import Links
from gitverify.semantics.concrete.machine import Failure, Machine
from gitverify.semantics.concrete.oracle import Oracle, Question, simplest
from gitverify.semantics.concrete.translate import evaluator
from gitverify.semantics.observation import Asserts, world_of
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
        """Of two, the one that the verdict is about."""
        blames_new = self.verdict in (Verdict.CHANGED, Verdict.REGRESSION)
        machines = self.machines[-1:] if blames_new else self.machines
        return next((m.failure for m in machines if m.failure), None)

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
                run.program,
                [p for p in programs if p is not run.program],
                machine is not Machine,
                problem.is_scripted,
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
            old = self._watch(0, trial, values, case.steps)
            if endings.may_be_meant_to_spin(old):
                endings.take_as_stop(old)
            trial = trial._replace(clean=not (old.failure or old.is_cut), too_long=old.is_cut)
            if old.failure and not (mending or _is_worth_following(old)):
                return trial
            return trial if mending and not old.failure else self._pair(trial, values, mending)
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
        if not self.problem.refinement and len(trial.granted) == len(self.problem.requires):
            machine.world = world_of(self.problem, len(trial.machines))
        trial.machines.append(machine)
        machine.start(run, self._symbols, values)
        return machine

    def _watch(self, side: int, trial: Trial, values: list[Any], limit: int) -> Machine:
        """A run that makes events may be meant to be endless, so those that it made count."""
        try:
            self._run(self.problem.runs[side], trial, values, limit)
        except TooLong:
            if not trial.machines[side].events:
                raise
            trial.machines[side].is_cut = True
        return trial.machines[side]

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

    def _pair(self, trial: Trial, values: list[Any], mending: bool) -> Trial:
        """Run new after old, and judge."""
        old, vouched = trial.machines[0], len(trial.case.answers)
        needed = extents([old, *trial.granted], self.problem.runs[0].function)
        alone = trial._replace(machines=[old]) if old.failure or old.is_cut else trial
        spent = len(old.path) + trial.case.steps - old.limit
        limit = DEFAULT_STEPS + (1 if old.is_cut else 8) * spent
        try:
            new = self._watch(1, trial, values, max(limit, trial.case.steps * (1 + 3 * mending)))
        except (Abandoned, Unsupported):
            if alone is trial:
                raise
            return alone
        if endings.failed(new, Fault.ASSUMPTION) or _hides_a_new_layout(old, new):
            return alone
        if _is_without_asserts(trial) and not self._asserts(trial).may_be_off:
            return alone._replace(clean=False)
        self._note_stops(trial)
        if old.failure and (index := endings.unmade_call(old, new)) is not None:
            endings.end_at(old, index)
        elif old.failure:
            return self._after_a_fault(trial, mending) or alone
        found = self._refinement(trial, values, vouched, needed)
        if found.verdict:
            return found._replace(clean=True, too_long=False)
        return alone._replace(too_long=True) if old.is_cut or new.is_cut else found

    def _asserts(self, trial: Trial) -> Asserts:
        return endings.asserts_of(self.problem, trial.machines)

    def _note_stops(self, trial: Trial) -> None:
        old, new = trial.machines
        if old.failure and old.failure.fault is Fault.ASSERT:
            if self._asserts(trial).are_shared(old.failure.text):
                return
            endings.take_as_stop(old)
        if endings.is_parked(new) or (old.stop and endings.failed(new, old.stop.fault)):
            endings.take_as_stop(new)

    def _after_a_fault(self, trial: Trial, mending: bool) -> Trial | None:
        """New may differ here, but what it adds for a NULL must not have faults of its own."""
        old, new = trial.machines
        assert old.failure
        if new.is_cut:
            return None
        if old.failure.fault is Fault.NULL and (usual := self._blame.usual_run(trial)):
            if new.failure and new.failure.fault in (Fault.DOUBLE_FREE, Fault.USE_AFTER_FREE):
                return trial._replace(verdict=Verdict.REGRESSION)
            if new.results is not None and (kept := _kept(new, usual)):
                return trial._replace(verdict=Verdict.CHANGED, differences=[kept])
        is_fix = mending and not new.failure and self._blame.can_be_mended(old.failure)
        is_fix = is_fix and self._blame.is_mended(trial, old.failure)
        return trial._replace(verdict=Verdict.FIXED) if is_fix else None

    def _refinement(self, trial: Trial, values: list[Any], vouched: int, needed: Extents) -> Trial:
        old, new = trial.machines
        if old.is_cut and new.failure:
            if len(new.events) >= len(old.events):
                return trial  # Old may be about to fault too.
            del old.events[len(new.events) + 1 :]
        if new.failure and self._blame.is_grave(trial, new.failure):
            excuse = self._blame.excuse(trial, vouched)
            return trial._replace(
                verdict=Verdict.CHANGED if excuse else Verdict.REGRESSION, excuse=excuse
            )
        beyond = excess(needed, old, new)
        found = event_differences(old, new)
        _refuse_assembly(trial.machines, found)
        for machine in (old, new):
            if found and machine.is_cut:
                del machine.events[(found[0].event or 0) + 1 :]
        if not (found or new.failure or old.is_cut or new.is_cut):
            found = self._final_differences(old, new, values) or beyond
        if found or new.failure:
            return trial._replace(verdict=Verdict.CHANGED, differences=found)
        return trial

    def _final_differences(self, old: Machine, new: Machine, values: list[Any]) -> list[Difference]:
        if old.halted or new.halted:
            is_alike = old.halted == new.halted and endings.spins(old) == endings.spins(new)
            return [] if is_alike else [Difference("halt")]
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


def _is_worth_following(old: Machine) -> bool:
    """Whether new could be found at fault on an input on which old failed."""
    is_open = endings.failed(old, Fault.ASSERT) or (
        endings.failed(old, Fault.NULL) and old.allocations
    )
    return bool(old.events or is_open) and not endings.failed(old, Fault.ASSUMPTION)


def _is_without_asserts(trial: Trial) -> bool:
    answer = trial.case.answers.get(WITHOUT_ASSERTS)
    return bool(answer and answer.value)


def _kept(new: Machine, usual: Machine) -> Difference | None:
    """A lock or a block that a run holds on to, unlike the `usual` one."""
    if release := endings.kept_lock(new, usual):
        return Difference("lock", target=release)
    lost = lost_blocks(new)
    return Difference("leak", amounts=(0, lost)) if lost and not lost_blocks(usual) else None


def _refuse_assembly(machines: Sequence[Machine], differences: Sequence[Difference]) -> None:
    """Assembly is not understood, so other instructions, or C, may well do the same."""
    index = differences[0].event if differences else None
    for event in (e for m in machines if index is not None for e in m.events[index : index + 1]):
        if str(event.callee).startswith(ASM_PREFIX):
            raise Unsupported("the versions differ in asm", event.edge.file, event.edge.line)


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
