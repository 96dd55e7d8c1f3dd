"""A problem's runs made ready to execute: flat, in steps, with loops and live registers known."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from gitverify.analysis.assertions import assertions
from gitverify.analysis.effects import Effect, Effects
from gitverify.analysis.liveness import registers_in, solve_liveness
from gitverify.analysis.loops import Region, has_constant_condition, nest
from gitverify.analysis.needs import needed_pointers
from gitverify.effort import METER
from gitverify.ir import memory
from gitverify.ir.graph import ASSERTS_OFF, EXIT, HALT, Call, Function
from gitverify.ir.problem import Problem, Run
from gitverify.ir.program import Image
from gitverify.ir.rewrite import substitute
from gitverify.ir.sorts import BOOL, POINTER
from gitverify.ir.terms import FALSE, NULL, Term, apply, by_age, ite, var
from gitverify.semantics.observation import world_of
from gitverify.semantics.symbolic.fusion import fuse_first_pair
from gitverify.semantics.symbolic.inline import Flat, Policy, flatten, mentioned_objects
from gitverify.semantics.symbolic.objects import Objects
from gitverify.semantics.symbolic.reading import (
    Reading,
    reading_of,
    readings_of,
    require_comparable,
)
from gitverify.semantics.symbolic.steps import (
    EVENTS,
    HEAP,
    INITIAL_STATE,
    SHARED,
    Reach,
    Step,
    Translator,
)

AT_START = var("globals are at their initial values", BOOL)
_COST_OF_A_NODE = 6e-5
_MOST_TARGETS = 12


class Flow:
    def __init__(
        self, run: Run, flat: Flat, objects: Objects, effects: Effects, reading: Reading
    ) -> None:
        self.run = run
        self.function = flat
        self.objects = objects
        METER.terms += _COST_OF_A_NODE * len(flat.edges)
        self.root = nest(flat)
        self.callees: dict[str, Effect] = {}
        """Those whose calls are left uninterpreted."""

        def effect(key: str) -> Effect:
            self.callees[key] = Effect.EXTERNAL if key in flat.bodiless else effects.of(key)
            return self.callees[key]

        def needs(call: Call) -> Sequence[Term]:
            return needed_pointers(run.program, call) if reading.is_clean else ()

        def may_stop(key: str) -> bool:
            body = effects.body(key) if reading.callees_stop else None
            return bool(body and assertions(body, effects.body))

        shared = [term for term in mentioned_objects(flat) if term not in flat.locals]
        resolved = {term: objects.resolve(term.value) for term in shared}
        resolved |= {} if reading.asserts_may_be_off else {ASSERTS_OFF: FALSE}
        translator = Translator(flat, resolved, effect, needs, may_stop, reading)
        self.escaping = translator.escaping
        repeating = set().union(*[loop.nodes for loop in self.root.loops.values()])
        self.steps: list[list[Step]] = [
            [step for edge in edges for step in translator.translate(edge, node in repeating)]
            for node, edges in enumerate(flat.edges)
        ]
        formals = [p.register for p in flat.parameters] + ([flat.rest] if flat.rest else [])
        self.start = INITIAL_STATE | dict(zip(formals, run.arguments, strict=True))
        """The registers on entry."""
        outputs = [r.register for r in flat.results] + ([flat.returned] if flat.returned else [])
        at_ends = {EXIT: frozenset((*outputs, SHARED, HEAP, EVENTS)), HALT: frozenset((EVENTS,))}
        self.live = solve_liveness(self.steps, _needs, at_ends)
        """The registers that can still reach a branch, a check or an output, at each node."""

    def modified(self, loop: Region) -> list[Term]:
        """The registers that a loop carries from one iteration to the next."""
        updates = (u for node in loop.nodes for step in self.steps[node] for u in step.updates)
        return sorted({register for register, _ in updates} & self.live[loop.head], key=by_age)

    def may_be_endless(self, loop: Region) -> bool:
        """Whether a run that never leaves the loop is behaviour, and not a fault."""
        makes_events = EVENTS in self.modified(loop)
        return makes_events or has_constant_condition(self.function, loop)

    def place(self, loop: Region) -> tuple[str, int]:
        return self.steps[loop.head][0][-2:]


def _needs(step: Step, after: frozenset[Term]) -> frozenset[Term]:
    # The events count even where no end can be reached.
    after = after if EVENTS in after else after | {EVENTS}
    read = [step.condition, *[value for register, value in step.updates if register in after]]
    for check in step.checks:
        read += (
            (check.address, check.size, HEAP) if isinstance(check, Reach) else (check.condition,)
        )
    kept = after.difference([register for register, _ in step.updates]) if step.updates else after
    return kept.union(*map(registers_in, read))


def prepare(
    problem: Problem, policies: Iterable[Policy], effects: Effects, devirtualise: bool = False
) -> list[Flow]:
    """A flow for each of the problem's preconditions, then for each of its runs."""
    runs = (*problem.requires, *problem.runs)
    flats = [
        _flattened(problem, index, run, policy, devirtualise)
        for index, (run, policy) in enumerate(zip(runs, policies, strict=True))
    ]
    readings = list(map(reading_of, flats[: -2 if problem.refinement else None]))
    if problem.refinement:
        require_comparable(problem, flats[-2], flats[-1])
        readings += readings_of(flats[-2], flats[-1], effects)
    flows = [
        Flow(run, flat, _objects(problem, index, run, flat, effects), effects, reading)
        for index, (run, flat, reading) in enumerate(zip(runs, flats, readings, strict=True))
    ]
    _apply_initialisers(flows)
    part_worlds(problem, flows)
    if problem.refinement:
        promised = [p.register for p in problem.inputs if p.restrict and p.register.sort is POINTER]
        marked = {pointer: apply(memory.RESTRICTED, POINTER, pointer) for pointer in promised}
        for flow in flows:
            flow.start = {name: substitute(value, marked) for name, value in flow.start.items()}
    return flows


def part_worlds(problem: Problem, flows: Sequence[Flow]) -> None:
    for position, flow in enumerate(flows[len(problem.requires) :]):
        if number := world_of(problem, position):
            flow.start[EVENTS] = var(f"world {number}", EVENTS.sort)


def _flattened(problem: Problem, index: int, run: Run, policy: Policy, devirtualise: bool) -> Flat:
    flat = flatten(run.program, run.function, policy)
    if devirtualise and any(a.callee.op != "object" for a in _calls(flat)):
        survey = Objects(run.program, index, problem.differs)
        for term in mentioned_objects(flat):
            if term not in flat.locals:
                survey.resolve(term.value)
        targets = list(survey.functions)[:_MOST_TARGETS]
        flat = flatten(run.program, run.function, policy._replace(targets=targets))
    if policy.fuses:
        fuse_first_pair(flat)
    return flat


def _objects(problem: Problem, index: int, run: Run, flat: Flat, effects: Effects) -> Objects:
    # A changed function's address is harmless unless something opaque could call it.
    may_call_back = problem.is_part or any(
        call.callee.op != "object" or effects.of(call.callee.value) >= Effect.ANYTHING
        for call in _calls(flat)
    )

    def distinct(key: str) -> bool:
        is_function = run.program.variable(key) is None
        return (may_call_back or not is_function) and problem.differs(key)

    return Objects(run.program, index, distinct)


def _calls(function: Function) -> list[Call]:
    return [action for action in function.actions() if isinstance(action, Call)]


def _apply_initialisers(flows: Sequence[Flow]) -> None:
    """Mutable globals are inputs; where their initialisers differ, so is each version's own."""
    if len({id(flow.run.program) for flow in flows}) == 1:
        return
    done: set[str] = set()
    while keys := sorted({key for flow in flows for key in flow.objects.mutable} - done):
        done.update(keys)
        for key in keys:
            users = [flow for flow in flows if key in flow.objects.mutable]
            images = [_initial_contents(flow, key) for flow in users]
            if len(set(images)) > 1:
                for flow, image in zip(users, images, strict=True):
                    target, before = flow.objects.mutable[key], flow.start[SHARED]
                    if image:
                        initial = memory.copy(before, target, target.args[0], image, NULL)
                        flow.start[SHARED] = ite(AT_START, initial, before)


def _initial_contents(flow: Flow, key: str) -> Term | None:
    variable = flow.run.program.variable(key)
    image: Image | None = variable.image if variable else None
    return flow.objects.contents(image) if image else None
