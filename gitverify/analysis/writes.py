"""Whether a function may write to a variable through the address that it names."""

from __future__ import annotations

from copy import copy

from gitverify.analysis.effects import Effect, Effects
from gitverify.analysis.escape import Locals
from gitverify.ir.ctype import BYTE
from gitverify.ir.graph import Action, Call, Copy, Fill, Function, Local, Store
from gitverify.ir.program import PRINTERS
from gitverify.ir.sorts import POINTER
from gitverify.ir.terms import Term, address_of


def may_write(function: Function, key: str, effects: Effects) -> bool:
    """Itself, or by passing it as a pointer to non-const. One that it stores is not followed."""
    variable, tracked = address_of(key), copy(function)
    tracked.locals = {variable: Local(key, BYTE)}  # So its address is followed through registers.
    pointers = Locals(tracked)
    return any(
        pointers.may_point_to(address, variable) and not _only_reads(action, effects)
        for action in function.actions()
        for address in _written_through(action)
    )


def _only_reads(action: Action, effects: Effects) -> bool:
    if not isinstance(action, Call) or action.callee.op != "object":
        return False
    return action.callee.value in PRINTERS or effects.of(action.callee.value) <= Effect.READS


def _written_through(action: Action) -> list[Term]:
    match action:
        case Store(address) | Copy(address) | Fill(address):
            return [address]
        case Call(_, _, arguments):
            passed = (each for at, each in enumerate(arguments) if at not in action.read_only)
            return [each for each in passed if each.sort is POINTER]
    return []
