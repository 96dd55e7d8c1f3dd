"""Each loop and each recursive function as a procedure with a loop-free body.

Procedures are deterministic, so a call is a term. `is_clean(call)` says that it ends without a
fault, and its outputs are uninterpreted functions of it. A body says what those are in terms of
further calls. A loop is a procedure that calls itself for its next iteration.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from gitverify.analysis.effects import Effect, Effects
from gitverify.analysis.escape import Locals
from gitverify.analysis.loops import Region
from gitverify.errors import Unsupported
from gitverify.ir.graph import ENTRY, EXIT, Call, Edge, Fault, Function
from gitverify.ir.integers import eq, offset, split
from gitverify.ir.problem import Problem, Run
from gitverify.ir.program import Program
from gitverify.ir.sorts import BOOL, POINTER, U8, U64, WORLD, Sort
from gitverify.ir.terms import (
    FALSE,
    TRUE,
    Term,
    address_of,
    apply,
    by_age,
    const,
    ite,
    not_,
    var,
    variables,
)
from gitverify.semantics.symbolic.flow import Flow, part_worlds
from gitverify.semantics.symbolic.inline import Policy, flatten
from gitverify.semantics.symbolic.objects import Objects
from gitverify.semantics.symbolic.reading import (
    Reading,
    require_comparable,
    require_plain_asserts,
)
from gitverify.semantics.symbolic.steps import (
    EVENTS,
    HEAP,
    INITIAL_STATE,
    SHARED,
    Reach,
    call_result,
    memory_after,
)
from gitverify.semantics.symbolic.walker import Checked, Log, Outcome, State, Walker

DISTANCE_SUFFIX = " moved"
_MOST_FUNCTIONS = 24
_MOST_NODES = 2500
_EXIT_TAKEN = var("exit taken", U8)


def is_clean(call: Term) -> Term:
    return apply("is clean", BOOL, call)


class Body(NamedTuple):
    checks: list[Checked]
    """That each call in it is clean is one of them."""
    values: list[Term]
    """The outputs, if all the checks pass."""


class Procedure(ABC):
    inputs: list[Term]
    """The registers that a call's arguments go to."""
    outputs: list[Term]

    def __init__(self, system: System, flow: Flow, run: int, name: str) -> None:
        self.system = system
        self.flow = flow
        self.run = run
        self.address = address_of(name)
        self.title = flow.function.name
        self._bodies: dict[Term, Body] = {}

    def call(self, arguments: Sequence[Term]) -> Term:
        return apply("call", WORLD, self.address, *arguments)

    def results(self, call: Term) -> list[Term]:
        return [call_result(call, index, r.sort) for index, r in enumerate(self.outputs)]

    def body(self, call: Term) -> Body:
        if call not in self._bodies:
            self._bodies[call] = self._execute(dict(zip(self.inputs, call.args[1:], strict=True)))
        return self._bodies[call]

    @abstractmethod
    def _execute(self, values: dict[Term, Term]) -> Body: ...

    def _walk(self, region: Region, values: dict[Term, Term]) -> tuple[list[Checked], Outcome]:
        walker = Walker(self.flow, region, State(TRUE, values), Log([], []))
        while loops := walker.advance():
            self.system.call_loop(walker, loops[0])
        return walker.log.checks, walker.outcome()

    def slots(self, position: int) -> list[Term]:
        """Arbitrary arguments, for the member of a predicate at this position."""
        return [var(f"{register.value}#{position}", register.sort) for register in self.inputs]

    @cached_property
    def callees(self) -> set[Procedure]:
        checks = self.body(self.call(self.slots(0))).checks
        return {callee for check in checks if (callee := self.system.callee(check.condition))}

    @cached_property
    def reaches(self) -> set[Procedure]:
        """Itself, and all that it calls at any depth."""
        found = [self]
        for procedure in found:
            found += procedure.callees.difference(found)
        return set(found)


class _Recursion(Procedure):
    def __init__(self, system: System, flow: Flow, run: int, name: str, effect: Effect) -> None:
        super().__init__(system, flow, run, name)
        self._writes = effect is Effect.WRITES
        self.inputs = [parameter.register for parameter in flow.function.parameters]
        self.inputs += [] if effect is Effect.PURE else [SHARED, HEAP]
        self.outputs = [result.register for result in flow.function.results]
        self.outputs += [SHARED] if self._writes else []

    def results(self, call: Term) -> list[Term]:
        results = super().results(call)
        return [*results[:-1], memory_after(call)] if self._writes else results

    def _execute(self, values: dict[Term, Term]) -> Body:
        checks, outcome = self._walk(self.flow.root, INITIAL_STATE | values)
        ends = dict(outcome.exits)
        if ends.keys() - {EXIT}:
            raise _declined("a recursion that can end the run", self.flow.function)
        final = ends[EXIT].values if ends else {}
        return Body(checks, [final.get(register, register) for register in self.outputs])


class _Loop(Procedure):
    def __init__(self, system: System, flow: Flow, run: int, name: str, loop: Region) -> None:
        super().__init__(system, flow, run, name)
        self._loop = loop
        self.title = f"the loop at line {flow.place(loop)[1]}"
        steps = [step for node in loop.nodes for step in flow.steps[node]]
        self._exits = sorted({step.target for step in steps} - loop.nodes)
        if len(self._exits) > U8.high:
            raise _declined("a loop with so many exits", flow.function)
        terms = [t for step in steps for t in (step.condition, *sum(step.updates, ()))]
        for check in (check for step in steps for check in step.checks):
            terms += (*check[:2], HEAP) if isinstance(check, Reach) else (check.condition,)
        self.inputs = sorted(flow.live[loop.head].intersection(variables(*terms)), key=by_age)
        # A pointer goes in as its root and a distance, since what may be accessed is said of roots.
        self._distances = {
            r: var(r.value + DISTANCE_SUFFIX, U64) for r in self.inputs if r.sort is POINTER
        }
        self.inputs += self._distances.values()
        written = {register for step in steps for register, _ in step.updates}
        needed = {register for node in self._exits for register in flow.live[node]}
        self.outputs = sorted(written & needed, key=by_age)
        self.outputs += [_EXIT_TAKEN] if len(self._exits) > 1 else []

    def enter(self, state: State, checks: list[Checked]) -> list[Term]:
        passed = {register: state.values.get(register, register) for register in self.inputs}
        for pointer, distance in self._distances.items():
            passed[pointer], passed[distance] = split(passed[pointer])
        call = self.call(list(passed.values()))
        place = self.flow.place(self._loop)
        checks.append(Checked(state.guard, is_clean(call), Fault.ENDLESS, *place))
        return self.results(call)

    def leave(self, state: State, results: Sequence[Term]) -> Iterator[tuple[int, State]]:
        after = State(state.guard, state.values | dict(zip(self.outputs, results, strict=True)))
        for index, node in enumerate(self._exits[:-1]):
            taken = eq(results[-1], const(index, U8))
            yield node, after.under(taken)
            after = after.under(not_(taken))
        yield from ((node, after) for node in self._exits[-1:])

    def _execute(self, values: dict[Term, Term]) -> Body:
        for pointer, distance in self._distances.items():
            values[pointer] = offset(values[pointer], values.pop(distance))
        checks, outcome = self._walk(self._loop, values)
        ways = [(state.guard, self._at_exit(node, state)) for node, state in outcome.exits]
        if outcome.again:
            ways.append((outcome.again.guard, self.enter(outcome.again, checks)))
        merged = ways.pop()[1] if ways else self.outputs
        for guard, own in ways:
            merged = [ite(guard, a, b) for a, b in zip(own, merged, strict=True)]
        return Body(checks, merged)

    def _at_exit(self, node: int, state: State) -> list[Term]:
        known = {r: state.values.get(r, r) for r in self.flow.live[node]}
        known[_EXIT_TAKEN] = const(self._exits.index(node), U8)
        return [known.get(register) or _unused(register.sort) for register in self.outputs]


def _unused(sort: Sort) -> Term:
    if sort.kind in ("int", "pointer"):
        return const(0, sort)
    return FALSE if sort is BOOL else var("unused output", sort)


class _RunEffects(Effects):
    """Adds the effects of recursive functions, under the names that they have in one run."""

    def __init__(self, shared: Effects) -> None:
        super().__init__(())
        self._shared = shared
        self.own: dict[str, Effect] = {}

    def of(self, key: str) -> Effect:
        return self.own[key] if key in self.own else self._shared.of(key)


class System:
    """The procedures of a problem's preconditions and runs. Raises `Unsupported`."""

    def __init__(self, problem: Problem, effects: Effects) -> None:
        self.problem = problem
        self.procedures: dict[Term, Procedure] = {}
        self._effects = _RunEffects(effects)
        self._loops: dict[Region, _Loop] = {}
        runs = (*problem.requires, *problem.runs)
        self.flows = [self._encode(index, run) for index, run in enumerate(runs)]
        self.obliged_run = len(runs) - 1 if problem.refinement else None
        self._require_same_objects()
        part_worlds(problem, self.flows)
        if problem.refinement:
            require_comparable(problem, *[run.function for run in problem.runs])
            require_comparable(problem, *[flow.function for flow in self.flows[-2:]])
            require_plain_asserts(problem)

    def callee(self, condition: Term) -> Procedure | None:
        """The procedure of which a check says that a call is clean."""
        call = condition.args[0] if condition.op == "apply" and condition.args else None
        if call and call.sort is WORLD and call.args and condition is is_clean(call):
            return self.procedures.get(call.args[0])
        return None

    def call_loop(self, walker: Walker, region: Region) -> None:
        """Take a walker past the loop at which it waits."""
        loop, state = self._loops[region], walker.take(region.head)
        for node, after in loop.leave(state, loop.enter(state, walker.log.checks)):
            walker.deliver(node, after)

    def _encode(self, index: int, run: Run) -> Flow:
        program, recursive = run.program, _recursive_functions(run.program, run.function)
        names = {key: f"{key} in run {index}" for key in recursive}
        objects = Objects(program, index, self.problem.differs)
        policy = Policy(
            lambda key: key in recursive or not self.problem.differs(key),
            lambda key: key not in recursive,
            loop_tail_calls=False,
        )

        def flow_of(function: Function, arguments: tuple[Term, ...]) -> Flow:
            flat = flatten(program, function, policy)
            if len(flat.edges) > _MOST_NODES:
                raise _declined("so much code", function)
            for edges in flat.edges:
                edges[:] = [_redirected(edge, recursive, names) for edge in edges]
            flow = Flow(
                Run(program, function, arguments),
                flat,
                objects,
                self._effects,
                Reading(minds_errno=True),
            )
            if self.problem.refinement and index == len(self.problem.requires):
                _require_plain_endings(flow)
            for region in flow.root.nested():
                loop = _Loop(self, flow, index, f"loop {len(self._loops)}", region)
                self._loops[region] = self.procedures[loop.address] = loop
            return flow

        survey = Effects([program])
        self._effects.own |= {names[key]: survey.of(key) for key in recursive}
        for key, function in recursive.items():
            if survey.of(key) > Effect.WRITES or function.rest or function.returned:
                raise _declined("a recursion that does more than compute and store", function)
            flow = flow_of(function, tuple(p.register for p in function.parameters))
            if Locals(flow.function).escaping:
                raise _declined("a recursion that passes on a local's address", function)
            recursion = _Recursion(self, flow, index, names[key], survey.of(key))
            self.procedures[recursion.address] = recursion
        is_recursive = recursive.get(run.function.key) is run.function
        return flow_of(_caller_of(run.function) if is_recursive else run.function, run.arguments)

    def _require_same_objects(self) -> None:
        contents: dict[str, Term | None] = {}
        for flow in self.flows:
            for key in list(flow.objects.mutable):
                variable = flow.run.program.variable(key)
                own = flow.objects.contents(variable.image) if variable and variable.image else None
                if contents.setdefault(key, own) is not own:
                    raise _declined("a global whose initial value changed", flow.function)
            if flow.objects.functions:
                raise _declined("the address of a function", flow.function)


def _require_plain_endings(old: Flow) -> None:
    """Clauses speak only of the runs of old that return."""
    has_events = any(r is EVENTS for steps in old.steps for s in steps for r, _ in s.updates)
    if has_events or any(map(old.may_be_endless, old.root.nested())):
        raise _declined("events, or loops that may be endless", old.function)


def _declined(what: str, function: Function) -> Unsupported:
    return Unsupported(f"the Horn encoding does not cover {what}", function.file, function.line)


def _recursive_functions(program: Program, entry: Function) -> dict[str, Function]:
    def called_by(function: Function) -> list[str]:
        calls = (action for action in function.actions() if isinstance(action, Call))
        return [call.callee.value for call in calls if call.callee.op == "object"]

    functions: dict[str, Function] = {}
    keys = called_by(entry)
    for key in keys:
        if key not in functions and (function := program.function(key)):
            functions[key] = function
            keys += called_by(function)
        if len(functions) > _MOST_FUNCTIONS:
            raise _declined("so many functions", entry)

    def calls_itself(key: str) -> bool:
        reached = called_by(functions[key])
        for each in reached:
            reached += set(called_by(functions[each]) if each in functions else ()) - set(reached)
        return key in reached

    return {key: function for key, function in functions.items() if calls_itself(key)}


def _redirected(edge: Edge, recursive: dict[str, Function], names: dict[str, str]) -> Edge:
    call = edge.action
    if not isinstance(call, Call) or call.callee.op != "object" or call.callee.value not in names:
        return edge
    callee = recursive[call.callee.value]
    given = [term.sort for term in (*call.arguments, *call.targets)]
    formals = (*callee.parameters, *(callee.results if call.targets else ()))
    if given != [formal.register.sort for formal in formals]:
        raise Unsupported(f"{callee.name} is called with other types", edge.file, edge.line)
    return edge._replace(action=call._replace(callee=address_of(names[call.callee.value])))


def _caller_of(function: Function) -> Function:
    """A function that only calls this one, so that the outermost activation is a call too."""
    caller = Function("", function.name, function.file, function.line, function.signature)
    caller.parameters, caller.results = function.parameters, function.results
    targets, arguments = (
        tuple(each.register for each in formals) for formals in (caller.results, caller.parameters)
    )
    call = Call(targets, address_of(function.key), arguments, function.signature)
    caller.edges[ENTRY].append(Edge(call, EXIT, function.file, function.line))
    return caller
