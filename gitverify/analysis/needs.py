"""Which pointers a function cannot do without, since it dereferences them before anything else.

That an old call was clean then says that they were not NULL, though the call stays opaque. So a new
test for NULL in front of it is seen to change nothing.
"""

from __future__ import annotations

from collections.abc import Iterator

from gitverify.analysis.assertions import is_assert
from gitverify.errors import Unsupported
from gitverify.ir.graph import ENTRY, Assign, Assume, Call, Check, Declare, Function, Load, Store
from gitverify.ir.integers import split
from gitverify.ir.program import Program
from gitverify.ir.rewrite import substitute
from gitverify.ir.terms import Term, var

_MOST_STEPS = 30
_DEEPEST_CALL = 2
_FIRST_PAGE = 4096


def needed_pointers(program: Program, call: Call, depth: int = 0) -> list[Term]:
    """Those of a direct call's arguments."""
    try:
        callee = program.function(call.callee.value) if call.callee.op == "object" else None
    except Unsupported:
        return []
    if callee is None:
        return []
    registers = [parameter.register for parameter in callee.parameters]
    if [each.sort for each in registers] != [a.sort for a in call.arguments[: len(registers)]]:
        return []
    used = set(_first_used(program, callee, depth))
    return [given for own, given in zip(registers, call.arguments, strict=False) if own in used]


def _first_used(program: Program, function: Function, depth: int) -> Iterator[Term]:
    """The pointers dereferenced up to the first branch or call, as terms over the entry state."""
    values: dict[Term, Term] = {}
    node = ENTRY
    for _ in range(_MOST_STEPS):
        if len(function.edges[node]) != 1:
            return
        action, node = function.edges[node][0][:2]
        match action:
            case Assign(target, value):
                values[target] = substitute(value, values)
            case Load() | Store() if not action.access.volatile:
                root, distance = split(substitute(action.address, values))
                if distance.op == "const" and 0 <= distance.value < _FIRST_PAGE:
                    yield root
                if isinstance(action, Load):
                    values[action.target] = var(f"loaded at {node}", action.target.sort)
            case Call() if depth < _DEEPEST_CALL:
                # It may end the run cleanly, so nothing after it is certain.
                yield from (
                    substitute(p, values) for p in needed_pointers(program, action, depth + 1)
                )
                return
            case Assume() | Check() | Declare() if not is_assert(action):
                pass
            case _:
                return
