"""Where a pointer to a local may be left over when the local's block ends.

Addresses are followed through registers and locals, regardless of control flow. A callee that is
not inlined is taken to keep none, unless it is known to, and to hand one back only as the type that
it was given.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from gitverify.analysis.liveness import Registers, solve_liveness
from gitverify.analysis.reachability import closure
from gitverify.ir.ctype import Pointer, leaves
from gitverify.ir.graph import (
    EXIT,
    Action,
    Assign,
    Call,
    Copy,
    Declare,
    Edge,
    Expire,
    Function,
    Load,
    Store,
    operands,
    written,
)
from gitverify.ir.program import LIBC_PREFIX
from gitverify.ir.sorts import POINTER
from gitverify.ir.terms import NULL, Term, subterms

_ELSEWHERE = NULL
"""Holds the addresses that are stored outside the locals."""
_KEEPERS = {
    "fmemopen": 0, "open_memstream": 0, "openlog": 0, "putenv": 0, "strtok": 0, "aio_read": 0,
    "aio_write": 0, "setbuf": 1, "setvbuf": 1, "pthread_setspecific": 1, "pthread_create": 3,
}  # fmt: skip
"""The library's functions that keep a pointer, each with its position."""


def outlived(function: Function) -> set[Term]:
    """The locals to which something that is still used may point after they expire."""
    ends = [
        (edge.action.local, edge.target)
        for edges in function.edges
        for edge in edges
        if isinstance(edge.action, Expire)
    ]
    if not ends:
        return set()
    held = _Holders(function).held
    live = _live_pointers(function)
    return {
        local
        for local, node in ends
        if local not in function.locals
        or local in closure([_ELSEWHERE, *live[node] - {local}], held.__getitem__)
    }


class _Holders:
    def __init__(self, function: Function) -> None:
        self._locals = function.locals
        self.held: dict[Term, set[Term]] = defaultdict(set)
        """The locals whose addresses each register, and each local, may hold."""
        is_growing = True
        while is_growing:
            is_growing = False
            for action in function.actions():
                for holder, addresses in self._moves(action):
                    is_growing |= not addresses <= self.held[holder]
                    self.held[holder] |= addresses

    def _targets(self, term: Term) -> set[Term]:
        if term.sort is not POINTER:
            return set()
        if term.op == "var":
            return self.held[term]
        return {term} if term in self._locals else set().union(*map(self._targets, term.args))

    def _contents(self, address: Term) -> set[Term]:
        return set().union(*[self.held[local] for local in self._targets(address)])

    def _homes(self, address: Term) -> Iterable[Term]:
        return list(self._targets(address)) or [_ELSEWHERE]

    def _moves(self, action: Action) -> Iterator[tuple[Term, set[Term]]]:
        match action:
            case Assign(target, value):
                yield target, self._targets(value)
            case Load(target, address) if target.sort is POINTER:
                yield target, self._contents(address)
            case Store(address, value) if value.sort is POINTER:
                yield from ((home, self._targets(value)) for home in self._homes(address))
            case Copy(destination, source):
                yield from ((home, self._contents(source)) for home in self._homes(destination))
            case Call(_, callee, arguments) if callee.value in _KEEPERS:
                kept = arguments[_KEEPERS[callee.value] :][:1]
                yield from ((_ELSEWHERE, self._targets(each)) for each in kept)
            case Call(targets=(target,)) if target.sort is POINTER:
                yield from ((target, self._targets(each)) for each in _handed_back(action))


def _handed_back(call: Call) -> Iterator[Term]:
    """The arguments into which a call's result may point."""
    key, result = str(call.callee.value), call.signature.result
    if key.startswith(LIBC_PREFIX):
        yield from () if key.endswith("dup") else call.arguments[:1]
        return
    types = [leaf.type for each in call.signature.parameters or () for leaf in leaves(each)]
    for position, (argument, ctype) in enumerate(zip(call.arguments, types, strict=False)):
        if isinstance(ctype, Pointer) and ctype == result and position not in call.read_only:
            yield argument


def _live_pointers(function: Function) -> list[Registers]:
    """At each node: the pointer registers, and the locals, that may still be used."""

    def needs(edge: Edge, after: Registers) -> Registers:
        if isinstance(edge.action, Declare | Expire):
            return after - {edge.action.local}
        terms = subterms(operands(edge.action))
        used = [t for t in terms if t.sort is POINTER and (t.op == "var" or t in function.locals)]
        return after.difference(written(edge.action)).union(used)

    results = frozenset(result.register for result in function.results)
    return solve_liveness(function.edges, needs, {EXIT: results})
