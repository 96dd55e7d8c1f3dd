"""Which of the ways in which a run ended early are behaviour. See `semantics.observation`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from gitverify.analysis.assertions import Assertion, assertions
from gitverify.errors import Unsupported
from gitverify.ir.graph import MAY_BE_ENDLESS, Assume, Fault, Function
from gitverify.ir.problem import Problem, Run
from gitverify.semantics.concrete.machine import Machine
from gitverify.semantics.observation import OUT_OF_RANGE, Asserts


def asserts_of(problem: Problem, machines: Sequence[Machine]) -> Asserts:
    """Those in the functions that either version ran."""
    ran = {function.key for machine in machines for function in machine.functions()}

    def within(run: Run) -> Counter[Assertion]:
        def body(key: str) -> Function | None:
            with suppress(Unsupported):
                return run.program.function(key) if key in ran else None
            return None

        return assertions(run.function, body)

    return Asserts(*map(within, problem.runs))


def failed(machine: Machine, fault: Fault) -> bool:
    return machine.failure is not None and machine.failure.fault is fault


def take_as_stop(machine: Machine) -> None:
    machine.stop, machine.failure, machine.halted = machine.failure, None, True


def spins(machine: Machine) -> bool:
    """Whether it was taken to go on for ever, with no more events."""
    return machine.stop is not None and machine.stop.fault is Fault.ENDLESS


def is_parked(machine: Machine) -> bool:
    """Whether it is stuck in a loop that tests nothing, which is how firmware halts."""
    cycle = machine.cycle
    return cycle is not None and not any(type(edge.action) is Assume for edge in cycle)


def may_be_meant_to_spin(machine: Machine) -> bool:
    actions = [edge.action for edge in machine.cycle or ()]
    return is_parked(machine) or MAY_BE_ENDLESS in actions


def unmade_call(old: Machine, new: Machine) -> int | None:
    """Where both fault: the index among old's events of a call that new did not get to."""
    if not new.failure or new.failure.fault in (*OUT_OF_RANGE, Fault.ASSERT, Fault.ASSUMPTION):
        return None
    made = sum(event.signature is not None for event in new.events)
    calls = [index for index, event in enumerate(old.events) if event.signature]
    return calls[made] if made < len(calls) else None


def end_at(machine: Machine, index: int) -> None:
    """Take one of its calls not to return."""
    del machine.events[index + 1 :]
    machine.failure, machine.halted, machine.met_its_end = None, True, True


def kept_lock(machine: Machine, usual: Machine) -> str | None:
    """The function with which the `usual` run released a lock that this one still holds."""
    calls, usual_calls = (Counter(str(e.callee) for e in m.events) for m in (machine, usual))
    for release in usual_calls:
        acquire = release.replace("unlock", "lock")
        if calls[acquire] > calls[release] and usual_calls[acquire] == usual_calls[release]:
            return release
    return None
