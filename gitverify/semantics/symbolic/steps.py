"""The meaning of each action, as checks and assignments of terms.

Three registers hold what is not in the function's own: the shared memory, the heap (which blocks
are live, and how many allocations were tried) and the world (the events so far). A call that is not
inlined is an uninterpreted function of its arguments and of as much of those as it can see.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from gitverify.analysis.assertions import is_abort, is_assert
from gitverify.analysis.effects import Effect
from gitverify.analysis.escape import Locals
from gitverify.errors import Unsupported
from gitverify.ir import memory
from gitverify.ir.graph import (
    HALT,
    Action,
    Allocate,
    Assign,
    Assume,
    Call,
    Check,
    Copy,
    Declare,
    Edge,
    Expire,
    Fault,
    Fill,
    Free,
    Function,
    Load,
    Store,
)
from gitverify.ir.integers import ALLOCATION, add, cast, eq, le, offset, split, sub
from gitverify.ir.program import ERRNO, NONDET, PRINTERS, STRING_PREFIX
from gitverify.ir.rewrite import Substitution, map_action
from gitverify.ir.sorts import BOOL, I32, MEMORY, POINTER, U8, U64, WORLD, Sort, integer
from gitverify.ir.terms import NULL, TRUE, Term, and_, apply, conjuncts, const, ite, not_, or_, var
from gitverify.semantics.contracts import transfer
from gitverify.semantics.symbolic.reading import Reading

SHARED, HEAP, EVENTS = var("$memory", MEMORY), var("$heap", MEMORY), var("$world", WORLD)
INITIAL_STATE = {SHARED: memory.INITIAL, HEAP: var("heap", MEMORY), EVENTS: var("world", WORLD)}
ALLOCATION_SUCCEEDS = "allocation succeeds"
APART = "apart"
"""Stands for `validity.apart` until the pointers are known."""
CALLS_RETURN = var("every call returns", BOOL)
_RETURNS = "returns"
GARBAGE = var("garbage", MEMORY)
_NO, _YES = const(0, U8), const(1, U8)
_EVERYTHING = const(1 << 48, U64)
_ERRNO = memory.placed(ERRNO, const(I32.size, U64))
_FORMAT_POSITIONS = {"printf": 0, "fprintf": 1}
_FLUSHERS = {"fflush"}
"""On a stream from `open_memstream`, these write the program's variables."""
_COUNT_OR_ERRNO = re.compile(r"%[^a-zA-Z%]*[hlLqjzt]*[nm]")

Update = tuple[Term, Term]


class Reach(NamedTuple):
    """A check that bytes of the shared memory exist. See `validity`."""

    address: Term
    size: Term
    writes: bool = False
    within: tuple[int, int] | None = None
    frees: bool = False


class Step(NamedTuple):
    """If `condition` holds: make the checks, then the updates all at once, and go to `target`."""

    target: int
    condition: Term = TRUE
    checks: tuple[Check | Reach, ...] = ()
    updates: tuple[Update, ...] = ()
    file: str = ""
    line: int = 0


def allocations(heap: Term) -> Term:
    return memory.load(heap, NULL, U64)


def call_result(call: Term, index: int, sort: Sort) -> Term:
    return apply(f"result {index}", sort, call)


def memory_after(call: Term) -> Term:
    return apply("memory after", MEMORY, call)


class Translator:
    """Turns a flat graph's edges into steps.

    `resolved` gives each global object's term, `needs` the arguments that must not be NULL, and
    `may_stop` whether a callee that is no event has an assert that counts as a stop.
    """

    def __init__(
        self,
        function: Function,
        resolved: Mapping[Term, Term],
        effect: Callable[[str], Effect],
        needs: Callable[[Call], Sequence[Term]],
        may_stop: Callable[[str], bool],
        reading: Reading,
    ) -> None:
        self._may_stop = may_stop
        self._reading = reading
        self._needs = needs
        self._locals = Locals(function)
        self._effect = effect
        self._printers = () if reading.minds_errno else PRINTERS - _FLUSHERS
        self._sizes: dict[Term, Term] = {}
        self._initialised: set[Term] = set()
        for edges in function.edges:
            for edge in edges:
                if isinstance(edge.action, Declare):
                    self._note_declaration(edge.action, function.edges[edge.target])
        public = {
            local: self._public(number, local) for number, local in enumerate(self._locals.escaping)
        }
        self.escaping = [term for term in public.values() if term.op == "object"]
        self._resolve = Substitution({**resolved, **public})

    def _note_declaration(self, declare: Declare, following: list[Edge]) -> None:
        local, size = declare
        known = size.op == "const" and self._sizes.get(local, size) is size
        self._sizes[local] = size if known else var(f"{local.value}.size", U64)
        match following:
            case [Edge(Fill(destination, _, filled))] if destination is local and filled is size:
                self._initialised.add(local)

    def _public(self, number: int, local: Term) -> Term:
        key, size = f"{memory.LOCAL_PREFIX}{number}", self._sizes.get(local, const(0, U64))
        return memory.placed(key, size) if size.op == "const" else apply(key, POINTER, size)

    def translate(self, edge: Edge, repeats: bool) -> list[Step]:
        """`repeats` says whether the edge is in a loop."""
        blank = Step(edge.target, file=edge.file, line=edge.line)
        action = edge.action
        if isinstance(action, Declare):
            return [blank._replace(updates=self._declare(action, repeats, edge))]
        if isinstance(action, Expire):
            return [blank._replace(updates=self._expire(action.local))]
        if isinstance(action, Call):
            return self._call(action, blank)
        if isinstance(action, Assume):
            return [blank._replace(condition=self._resolve(action.condition))]
        if isinstance(action, Check) and self._is_stop(action):
            passes = self._resolve(action.condition)
            stop = blank._replace(condition=not_(passes), target=HALT)
            return [blank._replace(condition=passes), stop]
        checks: list[Check | Reach] = []
        updates = self._effects(action, checks)
        return [blank._replace(checks=tuple(checks), updates=tuple(updates))]

    def _is_stop(self, check: Check) -> bool:
        reading = self._reading
        return reading.aborts_stop if is_abort(check) else is_assert(check) and reading.asserts_stop

    def _expire(self, local: Term) -> tuple[Update, ...]:
        """Where a pointer may dangle, this is an event, so that no access can cross it."""
        if local not in self._locals.outlived:
            return ()
        event = apply("scope ends", WORLD, EVENTS, self._resolve(local), SHARED)
        return (EVENTS, event), (SHARED, memory_after(event))

    def _declare(self, declare: Declare, repeats: bool, edge: Edge) -> tuple[Update, ...]:
        local, size = declare.local, self._sizes[declare.local]
        updates = [(size, self._resolve(declare.size))] if size.op == "var" else []
        if local not in self._locals.escaping:
            unset = memory.fill(GARBAGE, NULL, _EVERYTHING, _NO)
            return (*updates, (_contents(local), GARBAGE), (_shadow(local), unset))
        if repeats and size.op == "var":
            raise Unsupported("a variable-length array leaves a loop", edge.file, edge.line)
        if repeats:
            updates.append((SHARED, memory.copy(SHARED, self._resolve(local), size, GARBAGE, NULL)))
        return tuple(updates)

    def _locate(self, reach: Reach, checks: list[Check | Reach]) -> tuple[Term, Term, Term | None]:
        """An access's memory, its address there, and its register of initialised bytes if any."""
        local = self._locals.home(reach.address)
        address, size = self._resolve(reach.address), self._resolve(reach.size)
        if local is None:
            checks.append(reach._replace(address=address, size=size))
            return SHARED, address, None
        place = sub(cast(address, U64), cast(local, U64))
        checks.append(Check(inside(place, size, self._sizes[local]), Fault.BOUNDS))
        shadow = None if local in self._initialised else _shadow(local)
        return _contents(local), offset(NULL, place), shadow

    def _effects(self, original: Action, checks: list[Check | Reach]) -> list[Update]:
        action = map_action(original, self._resolve)
        match action, original:
            case Assign(target, value), _:
                return [(target, value)]
            case Check() as check, _:
                checks.append(check)
                return []
            case Load(target, _, access), Load(_, address):
                size = const(target.sort.size, U64)
                home, at, shadow = self._locate(Reach(address, size, False, access.within), checks)
                value = memory.load(home, at, target.sort)
                if shadow and not access.copying:
                    bits = integer(8 * target.sort.size, False)
                    is_set = eq(memory.load(shadow, at, bits), memory.repeated(_YES, bits))
                    checks.append(Check(is_set, Fault.UNINITIALISED))
                if not access.volatile:
                    return [(target, value)]
                event = apply("volatile read", WORLD, EVENTS, at, value, SHARED)
                return [(target, call_result(event, 0, target.sort)), (EVENTS, event)]
            case Store(_, value, access), Store(address):
                size = const(value.sort.size, U64)
                home, at, shadow = self._locate(Reach(address, size, True, access.within), checks)
                updates = [(home, memory.store(home, at, value))]
                if shadow:
                    ones = memory.repeated(_YES, integer(8 * value.sort.size, False))
                    updates.append((shadow, memory.store(shadow, at, ones)))
                if access.volatile:
                    updates.append(
                        (EVENTS, apply("volatile write", WORLD, EVENTS, at, value, SHARED))
                    )
                return updates
            case Fill(_, byte, size), Fill(address, _, count):
                home, at, shadow = self._locate(Reach(address, count, True), checks)
                updates = [(home, memory.fill(home, at, size, byte))]
                return updates + ([(shadow, memory.fill(shadow, at, size, _YES))] if shadow else [])
            case Copy(_, _, size), Copy(destination, source, count):
                origin, start, was_set = self._locate(Reach(source, count), checks)
                home, at, shadow = self._locate(Reach(destination, count, True), checks)
                updates = [(home, memory.copy(home, at, size, origin, start))]
                if original.apart and home is origin:
                    checks.append(Check(apply(APART, BOOL, at, start, size), Fault.INVALID))
                if shadow and was_set:
                    updates.append((shadow, memory.copy(shadow, at, size, was_set, start)))
                elif shadow:
                    updates.append((shadow, memory.fill(shadow, at, size, _YES)))
                return updates
            case Free(pointer), _:
                checks.append(Reach(pointer, const(0, U64), frees=True))
                return [(HEAP, _freed(HEAP, pointer))]
            case Allocate() as allocate, _:
                updates = _allocate(allocate, checks)
                return _setting_errno(updates) if self._reading.minds_errno else updates
        raise AssertionError(action)

    def _call(self, original: Call, blank: Step) -> list[Step]:
        direct = original.callee.op == "object"
        effect = self._effect(original.callee.value) if direct else Effect.ANYTHING
        callee = original.callee if direct else self._resolve(original.callee)
        arguments = [self._resolve(argument) for argument in original.arguments]
        seen = [SHARED, HEAP, EVENTS][: (0, 2, 2, 3, 3)[effect]]
        prints = effect is Effect.EXTERNAL and callee.value in self._printers
        prints = prints and _only_prints(original)
        prints |= effect is Effect.EXTERNAL and callee.value.startswith(NONDET)
        is_blind = all(a.sort is not POINTER or _is_literal(a) for a in original.arguments)
        if prints and is_blind and callee.value != "perror":
            seen = [EVENTS]
        call = apply("call", WORLD, callee, *arguments, *seen)
        updates = [
            (t, call_result(call, index, t.sort)) for index, t in enumerate(original.targets)
        ]
        contract = transfer(callee.value, len(arguments), len(updates))
        if contract and effect is Effect.EXTERNAL:
            updates = [(t, _at_most(count, arguments[contract.most])) for t, count in updates]
        if effect >= Effect.WRITES and not prints:
            updates.append((SHARED, memory_after(call)))
        if effect >= Effect.ANYTHING:
            updates.append((EVENTS, call))
            updates += [] if prints else [(HEAP, apply("heap after", MEMORY, call))]
        needed = () if effect is Effect.EXTERNAL else map(self._resolve, self._needs(original))
        clean = [Check(not_(eq(pointer, NULL)), Fault.NULL) for pointer in needed]
        clean.append(Check(apply("is clean", BOOL, call), Fault.INVALID))
        step = blank._replace(updates=tuple(updates), checks=tuple(clean))
        if effect is Effect.EXTERNAL:
            # A run in which it does not return just ends here: nothing is asked of that ending.
            may_be_fatal = self._reading.calls_may_be_fatal and not callee.value.startswith(NONDET)
            returns = or_(CALLS_RETURN, apply(_RETURNS, BOOL, call)) if may_be_fatal else TRUE
            return [step._replace(condition=returns, checks=())]
        if effect is Effect.ANYTHING or self._may_stop(callee.value):
            halts = apply("halts", BOOL, call)
            halting = step._replace(condition=halts, target=HALT)
            return [step._replace(condition=not_(halts)), halting]
        return [step]


def _at_most(count: Term, most: Term) -> Term:
    if not (count.sort.kind == most.sort.kind == "int" and count.sort.signed and count.sort.bits):
        return count
    fits = and_(le(const(0, count.sort), count), le(cast(count, U64), cast(most, U64)))
    return ite(fits, count, const(-1, count.sort))


def if_calls_return(guard: Term) -> Term:
    """A guard without the conjuncts which say that body-less calls returned."""
    denied = not_(CALLS_RETURN)
    return and_(*[c for c in conjuncts(guard) if denied not in conjuncts(not_(c))])


def inside(place: Term, size: Term, extent: Term) -> Term:
    """Whether `size` bytes from `place` on lie within the first `extent`."""
    return or_(eq(size, const(0, U64)), and_(le(size, extent), le(place, sub(extent, size))))


def _is_literal(pointer: Term) -> bool:
    root = split(pointer)[0]
    return root.op == "object" and root.value.startswith(STRING_PREFIX)


def _only_prints(call: Call) -> bool:
    """Rule out `%n` and `%m`, for which the format must be in plain sight."""
    position = _FORMAT_POSITIONS.get(call.callee.value)
    return position is None or any(
        _is_literal(text) and not _COUNT_OR_ERRNO.search(split(text)[0].value)
        for text in call.arguments[position : position + 1]
    )


def _contents(local: Term) -> Term:
    return var(local.value, MEMORY)


def _shadow(local: Term) -> Term:
    return var(f"{local.value}?", MEMORY)


def _freed(heap: Term, pointer: Term) -> Term:
    return ite(eq(pointer, NULL), heap, memory.store(heap, pointer, _NO))


def _allocate(allocate: Allocate, checks: list[Check | Reach]) -> list[Update]:
    target, size, replaces = allocate
    number = allocations(HEAP)
    block, succeeds = (
        apply(ALLOCATION, POINTER, number, size),
        apply(ALLOCATION_SUCCEEDS, BOOL, number),
    )
    counted = memory.store(HEAP, NULL, add(number, const(1, U64)))
    heap = memory.store(_freed(counted, replaces) if replaces else counted, block, _YES)
    updates = [(target, ite(succeeds, block, NULL)), (HEAP, ite(succeeds, heap, counted))]
    if replaces:
        checks.append(Reach(replaces, const(0, U64), frees=True))
        # Past the old block's end this copies bytes that stand for the new block's garbage.
        moved = memory.copy(SHARED, block, size, SHARED, replaces)
        updates.append((SHARED, ite(and_(succeeds, not_(eq(replaces, NULL))), moved, SHARED)))
    return updates


def _setting_errno(updates: list[Update]) -> list[Update]:
    """Those of an allocation, which sets `errno` when it fails."""
    succeeds = apply(ALLOCATION_SUCCEEDS, BOOL, allocations(HEAP))
    failed = memory.store(SHARED, _ERRNO, apply("ENOMEM", I32))
    values = dict(updates)
    return list((values | {SHARED: ite(succeeds, values.get(SHARED, SHARED), failed)}).items())
