"""How much of the state an opaque call depends on and changes."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum

from gitverify.analysis.assertions import is_abort
from gitverify.errors import Unsupported
from gitverify.ir.graph import (
    HALT,
    MAY_BE_ENDLESS,
    Action,
    Allocate,
    Call,
    Copy,
    Fill,
    Free,
    Function,
    Load,
    Store,
)
from gitverify.ir.integers import split
from gitverify.ir.program import LIBC_PREFIX, Program
from gitverify.ir.terms import Term

_MOST_FUNCTIONS = 16
"""Lowering callees costs time; past this many, a call is taken to do anything."""


class Effect(IntEnum):
    PURE = 0
    READS = 1
    WRITES = 2
    ANYTHING = 3
    """It may also allocate, free, cause events and end the run."""
    EXTERNAL = 4
    """It has no body: it is an event, may write anything, and returns."""


class Effects:
    """Effects of functions that are alike in several programs; the first that has one answers."""

    def __init__(self, programs: Sequence[Program]) -> None:
        self._programs = programs
        self._known: dict[str, Effect] = {}

    def of(self, key: str) -> Effect:
        if key not in self._known:
            try:
                program = next((p for p in self._programs if p.function(key)), None)
                self._known[key] = _survey(program, key) if program else Effect.EXTERNAL
            except Unsupported:
                self._known[key] = Effect.ANYTHING
        return self._known[key]

    def body(self, key: str) -> Function | None:
        """That of a callee which is no event, so that a proof may drop or move a call of it."""
        if self.of(key) >= Effect.ANYTHING:
            return None
        return next(filter(None, (program.function(key) for program in self._programs)), None)


def _survey(program: Program, key: str) -> Effect:
    effect = Effect.PURE
    reached = [key]
    for each in reached:
        function = program.function(each) if len(reached) <= _MOST_FUNCTIONS else None
        if function is None or function.is_weak or _may_not_return(function):
            return Effect.ANYTHING
        for edges in function.edges:
            for action, target, *_ in edges:
                if isinstance(action, Call) and action.callee.op == "object" and target != HALT:
                    reached += [] if action.callee.value in reached else [action.callee.value]
                else:
                    effect = max(effect, _own_effect(program, function, action))
                if target == HALT or effect is Effect.ANYTHING:
                    return Effect.ANYTHING
    return effect


def _may_not_return(function: Function) -> bool:
    if function.key.startswith(LIBC_PREFIX):
        return False
    return any(is_abort(action) or action == MAY_BE_ENDLESS for action in function.actions())


def _own_effect(program: Program, function: Function, action: Action) -> Effect:
    def reading(address: Term) -> Effect:
        root = split(address)[0]
        if root in function.locals:
            return Effect.PURE
        variable = program.variable(root.value) if root.op == "object" else None
        return Effect.PURE if variable and variable.read_only else Effect.READS

    def writing(address: Term) -> Effect:
        return Effect.PURE if split(address)[0] in function.locals else Effect.WRITES

    match action:
        case Load() | Store() if action.access.volatile:
            return Effect.ANYTHING
        case Load():
            return reading(action.address)
        case Store():
            return writing(action.address)
        case Fill():
            return writing(action.destination)
        case Copy():
            return max(reading(action.source), writing(action.destination))
        case Allocate() | Free() | Call():
            return Effect.ANYTHING
    return Effect.PURE
