"""Chooses the struct layouts in which the two versions of a function are compared.

Members correspond by name, which merged layouts give for nothing. Code that could tell those from
the real layouts is compared in the real ones. There the interpreter still pairs members by name,
but a proof pairs bytes, so it stands only if no changed struct goes in or comes out.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from gitverify.errors import Unsupported
from gitverify.impact.impact import Impact
from gitverify.impact.twins import merged_programs
from gitverify.ir.ctype import Array, CType, Pointer, Record, Signature
from gitverify.ir.graph import Call, Store
from gitverify.ir.program import ASM_PREFIX, LIBC_PREFIX, STRING_PREFIX
from gitverify.ir.terms import Term, subterms
from gitverify.program.codebase import Codebase
from gitverify.program.source import Lender, SourceProgram

_MOST_REACHED = 48
"""How many edited functions and variables are lowered for the sake of one choice."""


class Layouts:
    def __init__(self, old: Codebase, new: Codebase, impact: Impact) -> None:
        self._impact = impact
        self._new_keys = {old: new for new, old in impact.renames.items()}
        self._merged = merged_programs(old, new, impact) if impact.changes_a_struct else ()
        before = SourceProgram(old)
        after = SourceProgram(new, impact.renames, Lender(before, impact.is_edited))
        self.real: Sequence[SourceProgram] = before, after
        self.preferred: Sequence[SourceProgram] = self._merged or self.real
        self._obstacles: dict[tuple[str, ...], Unsupported | None] = {}

    def obstacle(self, *keys: str) -> Unsupported | None:
        """Why a function needs the real layouts. Should this miss a reason, lowering raises it."""
        if keys not in self._obstacles:
            found = map(self._obstacle, self._merged, self.real, keys)
            self._obstacles[keys] = next(filter(None, found), None)
        return self._obstacles[keys]

    def is_affected(self, key: str) -> bool:
        is_own = not key.startswith((LIBC_PREFIX, ASM_PREFIX, STRING_PREFIX))
        return is_own and self._impact.is_affected(self._new_keys.get(key, key))

    def doubt(self, *keys: str) -> Unsupported | None:
        """Why a proof about a function would not stand."""
        obstacle = self.obstacle(*keys)
        if obstacle is None:
            return None
        try:
            outer = [
                each for side in zip(self.real, keys, strict=True) for each in self._ends(*side)
            ]
        except Unsupported:
            return obstacle
        names = set(_record_names(outer))
        sides = zip(self._merged, self.real, strict=True)
        return obstacle if any(merged.merges_any(names, real) for merged, real in sides) else None

    def _obstacle(
        self, merged: SourceProgram, real: SourceProgram, start: str
    ) -> Unsupported | None:
        reached = [start]
        for key in reached:
            try:
                reached += [k for k in _needed(merged, key) if self._is_fresh(k, reached)]
            except Unsupported as failure:
                with suppress(Unsupported):
                    _mentioned(real, key)
                    return failure
            del reached[_MOST_REACHED:]
        return None

    def _is_fresh(self, key: str, reached: Sequence[str]) -> bool:
        return key not in reached and len(reached) < _MOST_REACHED and self.is_affected(key)

    def _ends(self, program: SourceProgram, start: str) -> Iterator[CType]:
        """The types through which a function meets its callers, and functions with no body."""
        reached = [start]
        for key in reached:
            function, mentioned = program.function(key), _mentioned(program, key)
            yield from (variable.type for k in mentioned if (variable := program.variable(k)))
            if function and key == start:
                yield function.signature
            for action in function.actions() if function else ():
                if isinstance(action, Call) and not _has_body(program, action.callee):
                    yield action.signature
            reached += [k for k in mentioned if self._is_fresh(k, reached)]
        if len(reached) >= _MOST_REACHED:
            raise Unsupported("it reaches too much to tell")


def _has_body(program: SourceProgram, callee: Term) -> bool:
    return callee.op == "object" and program.function(callee.value) is not None


def _mentioned(program: SourceProgram, key: str) -> list[str]:
    """The keys that a function's graph or a variable's initial value holds."""
    if function := program.function(key):
        return function.named()
    variable = program.variable(key)
    terms = [term for _, term in variable.image.pointers] if variable and variable.image else []
    return [term.value for term in subterms(terms) if term.op == "object"]


def _needed(program: SourceProgram, key: str) -> list[str]:
    """Those of them that a run will need: not the address that is merely stored."""
    function = program.function(key)
    stores = (each for each in function.actions() if isinstance(each, Store)) if function else ()
    stored = {store.value.value for store in stores if store.value.op == "object"}
    return [each for each in _mentioned(program, key) if each not in stored]


def _record_names(types: list[CType]) -> Iterator[str]:
    seen = set()
    while types:
        match own := types.pop():
            case Pointer(inner) | Array(inner):
                types.append(inner)
            case Signature(result, parameters):
                types += [result, *(parameters or ())]
            case Record() if own not in seen:
                seen.add(own)
                yield own.name
                types += [field.type for field in own.fields or ()]
