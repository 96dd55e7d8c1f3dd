"""The paths of a small loop-free function, with memory and calls left uninterpreted.

Two functions with the same sketch behave alike, whatever their callees do.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from gitverify.errors import Unsupported
from gitverify.ir.graph import (
    ENTRY,
    EXIT,
    Assign,
    Assume,
    Call,
    Check,
    Function,
    Load,
    operands,
    written,
)
from gitverify.ir.rewrite import Substitution
from gitverify.ir.sorts import BOOL, U64
from gitverify.ir.terms import FALSE, TRUE, Term, and_, apply, var

_START = var("sketch:state", U64)
_MOST_STEPS = 20_000


class Path(NamedTuple):
    guard: Term = TRUE
    checks: Term = TRUE
    """When the function's own checks pass."""
    succeeds: Term = TRUE
    """When its calls and accesses to memory are clean."""
    calls: tuple[Call, ...] = ()
    """With the terms that stand for their results as targets."""
    state: Term = _START
    """Stands for memory and the outside world."""
    results: tuple[Term, ...] | None = None
    """None if the path does not return."""

    @property
    def taken_cleanly(self) -> Term:
        return and_(self.guard, self.checks, self.succeeds)


def sketch(
    function: Function, start: Mapping[Term, Term], is_harmless: Callable[[str], bool]
) -> Iterator[Path]:
    """`start` gives registers their values. A harmless callee leaves the state as it is."""
    outputs = [result.register for result in function.results]
    outputs += [function.returned] if function.returned else []
    pending = [(ENTRY, Path(), dict(start), frozenset[int]())]
    for _ in range(_MOST_STEPS):
        if not pending:
            return
        node, path, values, seen = pending.pop()
        if node in seen:
            raise Unsupported("it has a loop", function.file, function.line)
        value_of = Substitution(values)
        if not function.edges[node]:
            yield path._replace(results=tuple(map(value_of, outputs)) if node == EXIT else None)
        for action, target, *_ in function.edges[node]:
            terms = tuple(map(value_of, operands(action)))
            after, made = path, terms
            if isinstance(action, Assume):
                after, made = path._replace(guard=and_(path.guard, *terms)), ()
            elif isinstance(action, Check):
                after, made = path._replace(checks=and_(path.checks, *terms)), ()
            elif not isinstance(action, Assign):
                details = [field for field in action if not isinstance(field, Term)]
                name = f"{type(action).__name__}{details[2:] if type(action) is Call else details}"
                step = apply(name, U64, path.state, *terms)
                made = tuple(
                    [apply(f"part{n}", r.sort, step) for n, r in enumerate(written(action))]
                )
                after = path._replace(succeeds=and_(path.succeeds, apply("clean", BOOL, step)))
                keeps_state = isinstance(action, Load) and not action.access.volatile
                if isinstance(action, Call):
                    call = Call(made, terms[0], terms[1:], action.signature)
                    after = after._replace(calls=(*path.calls, call))
                    keeps_state = call.callee.op == "object" and is_harmless(call.callee.value)
                after = after if keeps_state else after._replace(state=step)
            if after.guard is not FALSE:
                updated = values | dict(zip(written(action), made, strict=True))
                pending.append((target, after, updated, seen | {node}))
    raise Unsupported("it has too many paths", function.file, function.line)
