"""Inline a function's callees, as far as a policy asks, to make one graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple

from gitverify.effort import METER
from gitverify.errors import Unsupported
from gitverify.ir.ctype import BYTE, Array, Pointer, leaves
from gitverify.ir.graph import (
    ENTRY,
    EXIT,
    HALT,
    MAY_BE_ENDLESS,
    ORDER_PREFIX,
    Access,
    Action,
    Assign,
    Assume,
    Call,
    Check,
    Declare,
    Edge,
    Expire,
    Fault,
    Function,
    Local,
    Store,
    operands,
    written,
)
from gitverify.ir.integers import eq, offset
from gitverify.ir.problem import converted
from gitverify.ir.program import LIBC_PREFIX, Program
from gitverify.ir.rewrite import Substitution, map_action
from gitverify.ir.sorts import U64
from gitverify.ir.terms import FALSE, TRUE, Term, address_of, and_, const, not_, subterms, var

CUT = 3
"""The node of a flat graph at which recursion was cut off: what happens after it is not known."""
_COST_OF_A_NODE = 1e-5
_SLOT = 8
_MOST_EDGES = 30_000


class Policy(NamedTuple):
    opaque: Callable[[str], bool]
    """Whether a callee may stay a call, because it is alike in all the runs."""
    prefers: Callable[[str], bool] = lambda key: False
    """Whether to inline such a callee all the same."""
    depth: int = 1
    """How many activations of one function may be nested."""
    loop_tail_calls: bool = True
    room: int = 3000
    """Past this many edges, nothing more is inlined by preference."""
    targets: Sequence[str] = ()
    """Functions to try as the target of an indirect call."""
    summarises: Callable[[str], bool] = lambda key: False
    """Whether an unfolded recursive call should also say what the opaque call returns."""
    levels: int = 0
    """Calls this near to the function itself are preferred too."""
    fuses: bool = False
    """Whether to fuse a pair of independent loops afterwards."""


class _Frame(NamedTuple):
    function: Function
    stack: tuple[str, ...]
    rename: Callable[[Term], Term]
    start: int


class Flat(Function):
    bodiless: frozenset[str] = frozenset()
    """Callees that have no body in this version, whatever they have in another."""
    inlined: frozenset[str] = frozenset()


def flatten(program: Program, function: Function, policy: Policy) -> Flat:
    return _Inliner(program, function, policy).flat


def mentioned_objects(function: Function) -> list[Term]:
    """The objects whose address a graph uses other than to call them."""
    roots = [
        term
        for action in function.actions()
        for term in (action.arguments if isinstance(action, Call) else operands(action))
    ]
    return [term for term in subterms(roots[::-1]) if term.op == "object"]


class _Inliner:
    def __init__(self, program: Program, function: Function, policy: Policy) -> None:
        self._program = program
        self._policy = policy
        self._instances = count(1)
        self.flat = flat = Flat(
            function.key, function.name, function.file, function.line, function.signature
        )
        flat.parameters, flat.results = function.parameters, function.results
        flat.returned, flat.rest = function.returned, function.rest
        flat.locals, flat.traits = dict(function.locals), function.traits
        flat.new_node()
        self._calls: list[tuple[int, Edge, _Frame, bool]] = []
        frame = _Frame(function, (function.key,), lambda term: term, flat.new_node())
        flat.edges[ENTRY].append(Edge(Assume(TRUE), frame.start, function.file, function.line))
        self._copy(frame, EXIT)
        # Breadth first, so that the room goes to the nearest callees.
        for source, edge, caller, is_tail in self._calls:
            self._call(source, edge, caller, is_tail)

    def _copy(self, frame: _Frame, finish: int) -> None:
        function, flat = frame.function, self.flat
        if len(flat.edges) > _MOST_EDGES:
            raise Unsupported("the change reaches too much code to inline", flat.file, flat.line)
        flat.casts |= function.casts
        flat.inlined |= {function.key}
        METER.terms += _COST_OF_A_NODE * len(function.edges)
        nodes = [frame.start, finish, HALT, *[flat.new_node() for _ in function.edges[3:]]]
        for source, edges in zip(nodes, function.edges, strict=True):
            for edge in edges:
                action = edge.action
                if action == MAY_BE_ENDLESS and function.key.startswith(LIBC_PREFIX):
                    action = Assume(TRUE)
                elif len(frame.stack) > 1:
                    action = map_action(action, frame.rename, frame.rename)
                copy = edge._replace(action=action, target=nodes[edge.target])
                if isinstance(action, Call):
                    self._calls.append((source, copy, frame, _is_tail_call(function, edge)))
                else:
                    flat.edges[source].append(copy)

    def _chain(self, source: int, actions: Sequence[Action], like: Edge, target: int) -> None:
        for action in actions:
            following = self.flat.new_node()
            self.flat.edges[source].append(like._replace(action=action, target=following))
            source = following
        self.flat.edges[source].append(like._replace(action=Assume(TRUE), target=target))

    def _call(self, source: int, edge: Edge, caller: _Frame, is_tail: bool) -> None:
        call, policy = edge.action, self._policy
        assert isinstance(call, Call)
        if call.callee.op != "object":
            self._indirect(source, edge, call, caller)
            return
        key = call.callee.value
        nested = caller.stack.count(key)
        loops = is_tail and policy.loop_tail_calls and key == caller.function.key
        if policy.opaque(key):
            wanted = len(caller.stack) <= policy.levels or policy.prefers(key)
            wanted = wanted and len(self.flat.edges) < policy.room
            callee = self._lowered(key) if wanted and (loops or nested < policy.depth) else None
            callee = None if callee and callee.is_weak else callee
        else:
            callee = self._program.function(key)
            self.flat.bodiless |= set() if callee else {key}
        if callee is None:
            self.flat.edges[source].append(edge)
        elif loops:
            self._chain(source, self._pass(call, caller, edge), edge, caller.start)
        elif nested >= policy.depth:
            self._chain(source, (), edge, CUT)
        else:
            self._inline(source, edge, call, callee, caller)

    def _lowered(self, key: str) -> Function | None:
        try:
            return self._program.function(key)
        except Unsupported:
            return None

    def _indirect(self, source: int, edge: Edge, call: Call, caller: _Frame) -> None:
        sorts = [argument.sort for argument in call.arguments]
        others = []
        for key in self._policy.targets:
            callee = self._lowered(key)
            if callee and [p.register.sort for p in callee.parameters] == sorts:
                chosen, node = eq(call.callee, address_of(key)), self.flat.new_node()
                others.append(not_(chosen))
                self.flat.edges[source].append(edge._replace(action=Assume(chosen), target=node))
                direct = edge._replace(action=call._replace(callee=address_of(key)))
                self._calls.append((node, direct, caller, False))
        node = self.flat.new_node()
        self.flat.edges[source].append(edge._replace(action=Assume(and_(*others)), target=node))
        self.flat.edges[node].append(edge)

    def _inline(
        self, source: int, edge: Edge, call: Call, callee: Function, caller: _Frame
    ) -> None:
        rename = _renaming(callee, f"@{callee.name}:{next(self._instances)}")
        self.flat.locals.update({rename(term): local for term, local in callee.locals.items()})
        frame = _Frame(callee, (*caller.stack, callee.key), rename, self.flat.new_node())
        before = self._pass(call, frame, edge)
        after: list[Action] = []
        if call.targets and callee.returned:
            after.append(Check(rename(callee.returned), Fault.UNINITIALISED))
        if call.targets and len(call.targets) != len(callee.results):
            raise Unsupported(f"{callee.name} is called with another type", edge.file, edge.line)
        results = [rename(result.register) for result in callee.results if call.targets]
        if callee.key in caller.stack and self._policy.summarises(callee.key):
            summaries = tuple(var(f"{r.value}:summary", r.sort) for r in results)
            before.insert(0, call._replace(targets=summaries))
            after.append(Check(and_(*map(eq, summaries, results)), Fault.ASSUMPTION))
        for target, value, result in zip(call.targets, results, callee.results, strict=False):
            received = result._replace(register=target)
            after.append(
                Assign(target, value if value.sort is target.sort else converted(value, received))
            )
        after += [Expire(rename(local)) for local in callee.locals]
        finish = self.flat.new_node()
        self._chain(source, before, edge, frame.start)
        self._chain(finish, after, edge, edge.target)
        self._copy(frame, finish)

    def _pass(self, call: Call, frame: _Frame, edge: Edge) -> list[Action]:
        """Bind the arguments all at once, since a tail call reads the registers that it sets."""
        callee = frame.function
        if len(call.arguments) < len(callee.parameters):
            raise Unsupported(f"{callee.name} is given too few arguments", edge.file, edge.line)
        reads: list[Action] = []
        writes: list[Action] = []
        for parameter, value in zip(callee.parameters, call.arguments, strict=False):
            register = frame.rename(parameter.register)
            held = var(f".{register.value}", register.sort)
            same = value.sort is register.sort
            reads.append(Assign(held, value if same else converted(value, parameter)))
            writes.append(Assign(register, held))
        if callee.rest:
            rest, skipped = frame.rename(callee.rest), len(callee.parameters)
            types = [
                leaf.type for ctype in call.signature.parameters or () for leaf in leaves(ctype)
            ]
            further = call.arguments[skipped:]
            area = address_of(f"%...{rest.value}")
            self.flat.locals[area] = Local("...", Array(BYTE, _SLOT * len(further)))
            reads.append(Declare(area, const(_SLOT * len(further), U64)))
            for index, value in enumerate(further):
                ctype = (
                    types[skipped + index] if len(types) == len(call.arguments) else Pointer(BYTE)
                )
                reads.append(Store(offset(area, _SLOT * index), value, Access(ctype)))
            writes.append(Assign(rest, area))
        return reads + writes


def _renaming(function: Function, suffix: str) -> Callable[[Term], Term]:
    roots = [
        term for action in function.actions() for term in (*operands(action), *written(action))
    ]
    roots += [p.register for p in (*function.parameters, *function.results)]
    roots += [term for term in (function.returned, function.rest) if term]
    renamed = {
        term: var(term.value + suffix, term.sort)
        for term in subterms(roots)
        if term.op == "var" and not term.value.startswith(ORDER_PREFIX)
    }
    return Substitution(
        renamed | {term: address_of(term.value + suffix) for term in function.locals}
    )


def _is_tail_call(function: Function, edge: Edge) -> bool:
    """Whether the function does nothing after this call but return what it returned."""
    call = edge.action
    assert isinstance(call, Call)
    if function.locals or function.rest or function.returned:
        return False
    values = {target: target for target in call.targets}
    for _ in function.edges:
        if edge.target == EXIT:
            returned = [values.get(result.register) for result in function.results]
            return returned == list(call.targets)
        if len(function.edges[edge.target]) != 1:
            break
        edge = function.edges[edge.target][0]
        if isinstance(edge.action, Assign):
            values[edge.action.target] = values.get(edge.action.value, FALSE)
        elif edge.action != Assume(TRUE):
            break
    return False
