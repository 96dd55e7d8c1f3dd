"""The asserts that a function may fail, itself or through its callees."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from gitverify.ir.graph import ASSERTS_OFF, Action, Call, Check, Edge, Fault, Function
from gitverify.ir.rewritten import rewritten
from gitverify.ir.terms import or_

ABORTS = "abort", "__builtin_trap"
"""The texts of the checks that stand for these calls, which no build leaves out."""


class Assertion(NamedTuple):
    text: str
    has_effects: bool = False


Bodies = Callable[[str], Function | None]
"""Gives the callees that are to be looked into."""


def is_assert(action: Action) -> bool:
    return isinstance(action, Check) and action.fault is Fault.ASSERT


def is_abort(action: Action) -> bool:
    return isinstance(action, Check) and is_assert(action) and action.text in ABORTS


def assertions(entry: Function, bodies: Bodies) -> Counter[Assertion]:
    """How often each would stand in the function, were its callees inlined."""
    found: dict[str, Counter[Assertion]] = {}

    def count(function: Function) -> Counter[Assertion]:
        if function.key not in found:
            found[function.key] = Counter()  # For a recursive call.
            own: Counter[Assertion] = Counter()
            for action in function.actions():
                if isinstance(action, Check) and is_assert(action):
                    own[Assertion(action.text, action.has_effects)] += 1
                elif isinstance(action, Call) and action.callee.op == "object":
                    callee = bodies(action.callee.value)
                    own.update(count(callee) if callee else ())
            found[function.key] = own
        return found[function.key]

    return count(entry)


def with_optional_asserts(function: Function) -> Function:
    """The graph for a build that may leave its asserts out, so that nothing follows from them."""

    def optional(edge: Edge) -> Edge:
        check = edge.action
        if not isinstance(check, Check) or not is_assert(check) or is_abort(check):
            return edge
        return edge._replace(action=check._replace(condition=or_(ASSERTS_OFF, check.condition)))

    return rewritten(function, lambda own, node: list(map(optional, own.edges[node])))
