"""Reads a proof's assumptions off the graphs that it executed.

One is listed if the code has a construct that it is about. Whether the solver needed it is not
known, so the list errs on the long side.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress

from gitverify.analysis.effects import Effect
from gitverify.errors import OutOfEffort, Unsupported
from gitverify.ir.ctl import STEP
from gitverify.ir.graph import (
    Allocate,
    Call,
    Copy,
    Declare,
    Fill,
    Function,
    Load,
    Store,
    operands,
)
from gitverify.ir.problem import Problem
from gitverify.ir.program import (
    ASM_PREFIX,
    BUILT_IN_PREFIXES,
    ERRNO,
    LIBC_PREFIX,
    PRINTERS,
    Program,
)
from gitverify.ir.sorts import INTEGER, POINTER
from gitverify.ir.terms import Term, subterms
from gitverify.semantics.symbolic.flow import Flow
from gitverify.semantics.symbolic.inline import mentioned_objects
from gitverify.verdict import Assumption, Topic


def of_flows(
    problem: Problem, flows: Iterable[Flow], is_defined: Callable[[str], bool] = lambda key: False
) -> Iterator[Assumption]:
    """`is_defined` tells the calls that the proof gave a meaning of its own, as Horn clauses do."""
    yield from _of_problem(problem)
    for flow in flows:
        left = {key: effect for key, effect in flow.callees.items() if not is_defined(key)}
        undefined = {key for key, effect in left.items() if effect is Effect.EXTERNAL}
        yield from alike(left.keys() - undefined)
        yield from _of_calls(undefined, {*left, *flow.function.inlined})
        yield from _of_objects(flow.run.program, flow.function)
        yield from _of_graph(flow.function, problem.refinement)


def of_whole_runs(problem: Problem) -> Iterator[Assumption]:
    """For a proof that was given every function that the runs call."""
    yield from _of_problem(problem)
    for run in (*problem.requires, *problem.runs):
        functions, undefined = {run.function.key: run.function}, set()
        reached = _callees_of(run.function)
        for key in reached:
            with suppress(Unsupported, OutOfEffort):
                if function := functions.get(key) or run.program.function(key):
                    functions[key] = function
                    reached += [each for each in _callees_of(function) if each not in reached]
                else:
                    undefined.add(key)
        yield from alike(set(reached) - undefined - functions.keys())
        yield from _of_calls(undefined, reached)
        for function in functions.values():
            yield from _of_objects(run.program, function)
            yield from _of_graph(function, problem.refinement)


def of_scalar_graph(function: Function) -> Iterator[Assumption]:
    """Every callee with a body has been inlined into such a graph."""
    yield from _of_calls(set(_callees_of(function)) - {STEP}, ())
    yield from _of_graph(function)


def of_shared_code(function: Function, keys: Iterable[str]) -> Iterator[Assumption]:
    """Code that both versions have needs no model of C: only that these keys mean the same."""
    yield from alike(keys)
    if _passes_pointers(function):
        yield Assumption(Topic.LAYOUTS)


def alike(keys: Iterable[str]) -> Iterator[Assumption]:
    return _naming(Topic.ALIKE, [key for key in keys if not key.startswith(BUILT_IN_PREFIXES)])


def _callees_of(function: Function) -> list[str]:
    callees = (action.callee for action in function.actions() if isinstance(action, Call))
    return list(dict.fromkeys(callee.value for callee in callees if callee.op == "object"))


def _of_graph(function: Function, compares_versions: bool = False) -> Iterator[Assumption]:
    actions = list(function.actions())
    kinds = set(map(type, actions))
    accesses = [action.access for action in actions if isinstance(action, Load | Store)]
    terms = list(subterms(term for action in actions for term in operands(action)))
    touches_memory = not kinds.isdisjoint((Load, Store, Copy, Fill))
    passes_pointers = _passes_pointers(function)
    may_set_errno = Allocate in kinds or any(term.op == "math" for term in terms)
    applies = {
        Topic.INDIRECT: any(isinstance(a, Call) and a.callee.op != "object" for a in actions),
        Topic.UNBOUNDED: any(term.sort is INTEGER for term in terms),
        Topic.STRUCTS: any(access.within for access in accesses),
        Topic.LAYOUTS: compares_versions and passes_pointers,
        Topic.OBJECTS: touches_memory,
        Topic.ADDRESSES: any(map(_reads_an_address, terms)),
        Topic.PROVENANCE: touches_memory,
        Topic.LOCALS: bool(function.locals) and Call in kinds,
        Topic.UNINITIALISED: not kinds.isdisjoint((Declare, Allocate))
        or any(access.copying for access in accesses),
        Topic.FLOATS: any(term.sort.kind == "float" for term in terms),
        Topic.ERRNO: may_set_errno and ERRNO not in function.named(),
        Topic.OPTIMISER: touches_memory or any(map(_asks_the_optimiser, terms)),
        Topic.CALLS: Call in kinds or function.rest is not None,
        Topic.ALONE: touches_memory or Call in kinds,
    }
    return (Assumption(topic) for topic, does in applies.items() if does)


def _of_problem(problem: Problem) -> Iterator[Assumption]:
    if problem.requires:
        yield Assumption(Topic.REQUIRES)


def _of_calls(without_body: Collection[str], called: Iterable[str]) -> Iterator[Assumption]:
    assembly = {key for key in without_body if key.startswith(ASM_PREFIX)}
    if assembly:
        yield Assumption(Topic.ASSEMBLY)
    yield from _naming(Topic.BODILESS, set(without_body) - assembly)
    yield from _naming(Topic.PRINTERS, PRINTERS.intersection(without_body))
    yield from _naming(Topic.LIBC, [key for key in called if key.startswith(LIBC_PREFIX)])


def _of_objects(program: Program, function: Function) -> Iterator[Assumption]:
    for term in mentioned_objects(function):
        if term not in function.locals:
            with suppress(Unsupported, OutOfEffort):
                variable = program.variable(term.value)
                if variable is None:
                    yield from _naming(Topic.FUNCTION_POINTERS, [term.value])
                elif variable.read_only and variable.image and not variable.internal:
                    yield from _naming(Topic.WEAK, [term.value])


def _passes_pointers(function: Function) -> bool:
    calls = (action for action in function.actions() if isinstance(action, Call))
    return any(argument.sort is POINTER for call in calls for argument in call.arguments)


def _reads_an_address(term: Term) -> bool:
    return term.op in ("address", "pointer") or (term.op == "lt" and term.args[0].sort is POINTER)


def _asks_the_optimiser(term: Term) -> bool:
    return term.op == "var" and "constant_p" in term.value


def _naming(topic: Topic, keys: Collection[str]) -> Iterator[Assumption]:
    """By the names that the source has, without the file of a static one."""
    if keys:
        yield Assumption(topic, tuple(key.rpartition(":")[2] for key in keys))
