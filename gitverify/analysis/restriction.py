"""When `restrict` holds of a function's parameters whatever its callers pass."""

from __future__ import annotations

from gitverify.ir.graph import Assign, Call, Copy, Fill, Function, Load, Store, written
from gitverify.ir.integers import split
from gitverify.ir.terms import Term


def needs_no_restrict(function: Function) -> bool:
    """Whether, its locals apart, it writes nothing or reaches memory by one parameter alone."""
    roots: dict[Term, None] = {}
    writes = False
    for action in function.actions():
        if isinstance(action, Call):
            return False
        if isinstance(action, Load | Store | Copy | Fill):
            address = action.address if isinstance(action, Load | Store) else action.destination
            writes |= not isinstance(action, Load) and split(address)[0] not in function.locals
            sources = [action.source] if isinstance(action, Copy) else []
            roots |= dict.fromkeys(split(each)[0] for each in (address, *sources))
    outer = [root for root in roots if root not in function.locals]
    is_one = len(outer) == 1 and any(outer[0] is each.register for each in function.parameters)
    return not writes or (is_one and _only_steps(function, outer[0]))


def _only_steps(function: Function, pointer: Term) -> bool:
    return all(
        isinstance(action, Assign) and split(action.value)[0] is pointer
        for action in function.actions()
        if pointer in written(action)
    )
