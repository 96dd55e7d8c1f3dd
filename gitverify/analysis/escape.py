"""Which locals keep their address to themselves.

Such a local gets a memory of its own, so that it never aliases anything and no callee sees it.
The analysis follows addresses through registers, regardless of control flow.
"""

from __future__ import annotations

from collections import defaultdict

from gitverify.analysis.lifetimes import outlived
from gitverify.ir.graph import (
    Action,
    Allocate,
    Assign,
    Call,
    Copy,
    Fill,
    Free,
    Function,
    Load,
    Store,
    written,
)
from gitverify.ir.integers import linear
from gitverify.ir.program import SETJMPS
from gitverify.ir.sorts import BOOL, POINTER
from gitverify.ir.terms import NULL, Term

_ELSEWHERE = NULL
"""Stands for every object that is not a local."""


class Locals:
    def __init__(self, function: Function) -> None:
        self._locals = function.locals
        self._held: dict[Term, set[Term]] = defaultdict(set)
        self.escaping: dict[Term, None] = {}
        """In order of first escape, which is how they correspond between versions."""
        self.outlived = outlived(function)
        if function.locals:
            self._propagate(function)
            self._find_escapes(function)

    def home(self, address: Term) -> Term | None:
        """The private local that an access goes to, if it goes to one."""
        private = (
            [t for t in self._targets(address, {}) if t in self._locals] if self._locals else []
        )
        return private[0] if private and private[0] not in self.escaping else None

    def may_point_to(self, address: Term, local: Term) -> bool:
        return local in self._targets(address, {})

    def _targets(self, term: Term, memo: dict[Term, set[Term]]) -> set[Term]:
        if term.op == "var":
            return self._held[term]
        if term.op == "object":
            return {term if term in self._locals else _ELSEWHERE}
        if term.op == "const":
            return {_ELSEWHERE} if term.sort is POINTER and term.value else set()
        if term.sort is BOOL or _is_pointer_difference(term):
            return set()
        if term not in memo:
            memo[term] = {_ELSEWHERE} if term.op == "pointer" else set()
            for arg in term.args:
                found = self._targets(arg, memo)
                memo[term] |= found if arg.sort is POINTER else found - {_ELSEWHERE}
        return memo[term]

    def _propagate(self, function: Function) -> None:
        assignments = [action for action in function.actions() if isinstance(action, Assign)]
        unknown = [p.register for p in function.parameters] + [function.rest or NULL]
        unknown += [r for a in function.actions() if not isinstance(a, Assign) for r in written(a)]
        for register in unknown:
            self._held[register].add(_ELSEWHERE)
        growing = True
        while growing:
            growing = False
            for target, value in assignments:
                found = self._targets(value, {})
                growing |= not found <= self._held[target]
                self._held[target] |= found

    def _find_escapes(self, function: Function) -> None:
        leaving = []
        for action in function.actions():
            accessed: tuple[Term, ...] = ()
            match action:
                case Load(_, address, access) | Store(address, _, access):
                    accessed = (address,)
                    leaving += [address] if access.volatile else []
                    leaving += [action.value] if isinstance(action, Store) else []
                case Copy(destination, source, _):
                    accessed = destination, source
                case Fill(destination, _, _):
                    accessed = (destination,)
                case Call():
                    leaving += [action.callee, *action.arguments]
                case Free(pointer) | Allocate(_, _, pointer) if pointer:
                    leaving.append(pointer)
            leaving += [address for address in accessed if len(self._targets(address, {})) > 1]
        # Whatever comes back by `longjmp` finds the locals as the jumping callee did.
        resumes = any(map(returns_twice, function.actions()))
        leaving += [local for local in self._locals if resumes or local in self.outlived]
        for term in (*leaving, *[result.register for result in function.results]):
            found = sorted(self._targets(term, {}) - {_ELSEWHERE}, key=lambda local: local.value)
            self.escaping.update(dict.fromkeys(found))


def returns_twice(action: Action) -> bool:
    return isinstance(action, Call) and action.callee.value in SETJMPS


def _is_pointer_difference(term: Term) -> bool:
    atoms = linear(term)[1]
    return len(atoms) == 2 and all(a.op == "address" for a in atoms) and not sum(atoms.values())
