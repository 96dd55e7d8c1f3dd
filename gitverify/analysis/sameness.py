"""Whether two graphs are one, but for the names of registers and locals, and for line numbers."""

from __future__ import annotations

from gitverify.analysis.hidden import hidden_difference
from gitverify.analysis.numbering import ignores_numbers
from gitverify.ir.enums import moved_enumerators
from gitverify.ir.graph import (
    Action,
    Call,
    Check,
    Function,
    Load,
    Parameter,
    Store,
    operands,
    written,
)
from gitverify.ir.rewrite import Substitution
from gitverify.ir.terms import Term, subterms


def same_graph(old: Function, new: Function) -> bool:
    """Callees and variables of static duration count as the same if their keys are."""
    if _outline(old) != _outline(new) or hidden_difference(old, new):
        return False
    moved = moved_enumerators(*[[p.type for p in (*f.parameters, *f.results)] for f in (old, new)])
    if moved and not ignores_numbers(new, moved):
        return False
    before, after = _names(old), _names(new)
    if [name.sort for name in before] != [name.sort for name in after]:
        return False
    given, used = (
        [term for action in function.actions() for term in (*written(action), *operands(action))]
        for function in (old, new)
    )
    if before == after:
        return given == used
    # A register that nothing sets keeps its name, so the renaming must not capture it.
    if not (set(before) - set(after)).isdisjoint(subterms(used)):
        return False
    return given == list(map(Substitution(dict(zip(after, before, strict=True))), used))


def _names(function: Function) -> list[Term]:
    """The registers that are set and the locals, in the order of their first appearance."""
    ends = [each.register for each in (*function.parameters, *function.results)]
    inner = [register for action in function.actions() for register in written(action)]
    return list(dict.fromkeys([*ends, *inner, *function.locals]))


def _outline(function: Function) -> object:
    """All but the terms."""
    return (
        [list(map(_promise, each)) for each in (function.parameters, function.results)],
        (function.rest, function.returned),
        [[(edge.target, _kind(edge.action)) for edge in edges] for edges in function.edges],
    )


def _promise(parameter: Parameter) -> object:
    is_boolean = getattr(parameter.type, "name", "") == "_Bool"
    return parameter.position, parameter.path, parameter.restrict, parameter.length, is_boolean


def _kind(action: Action) -> object:
    detail: object = None
    if isinstance(action, Load | Store):
        detail = action.access.type.sort, action.access[1:]
    elif isinstance(action, Check):
        detail = action.fault
    elif isinstance(action, Call):
        detail = action.signature.variadic, len(action.targets)
    return type(action), len(operands(action)), detail
