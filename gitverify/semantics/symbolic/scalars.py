"""A function and all that it calls as one graph over registers alone, with no memory."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from gitverify.analysis.lifetimes import outlived
from gitverify.errors import Unsupported
from gitverify.ir import memory
from gitverify.ir.ctype import Leaf, leaves
from gitverify.ir.graph import (
    ASSERTS_OFF,
    ENTRY,
    Action,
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
    Function,
    Load,
    Parameter,
    Store,
    operands,
    written,
)
from gitverify.ir.integers import cast, eq, split
from gitverify.ir.program import ASM_PREFIX, Program
from gitverify.ir.rewrite import Substitution, map_action
from gitverify.ir.sorts import BOOL, INTEGER, POINTER, U64, integer
from gitverify.ir.terms import FALSE, TRUE, Term, const, ite, not_, or_, subterms, var
from gitverify.semantics.symbolic.inline import CUT, Policy, flatten

_MOST_CELLS = 64


class ScalarGraph(NamedTuple):
    function: Function
    """Its edges are `Assume`, `Assign`, `Check`, and `Call`s of functions without a body, whose
    targets get arbitrary values. The first edges apply the initialisers."""
    globals: Mapping[str, Term]
    """The register of each scalar of static duration that is used, by its name in C."""


class _Cell(NamedTuple):
    """A scalar part of an object."""

    register: Term
    leaf: Leaf
    is_set: Term | None
    """For a local: the register that says whether it has a value."""


def scalar_graph(program: Program, function: Function, from_any_state: bool = False) -> ScalarGraph:
    """Raises `Unsupported` for recursion, the heap, and pointers whose target varies.

    `from_any_state` makes parameters of the variables that can change.
    """
    flat = flatten(program, function, Policy(opaque=lambda key: False))
    return _Promotion(program, flat, from_any_state).graph


def _fixed_pointers(flat: Function) -> Substitution:
    """Replaces each register that is only ever given one address, such as an inlined parameter."""
    values: dict[Term, set[Term | None]] = {p.register: {None} for p in flat.parameters}
    for action in flat.actions():
        for register in written(action):
            if register.sort is POINTER:
                value = action.value if isinstance(action, Assign) else None
                values.setdefault(register, set()).add(value)
    fixed = {ASSERTS_OFF: FALSE}
    while True:
        resolve, known = Substitution(fixed), len(fixed)
        for register, given in values.items():
            only, *others = {value and resolve(value) for value in given}
            if only and not others and [part.op for part in split(only)] == ["object", "const"]:
                fixed[register] = only
        if len(fixed) == known:
            return resolve


class _Promotion:
    def __init__(self, program: Program, flat: Function, from_any_state: bool) -> None:
        self._program, self._flat = program, flat
        self._cells: dict[Term, list[_Cell]] = {}
        self._at = flat.edges[ENTRY][0]
        if outlived(flat):
            raise self._unsupported("a pointer that may outlive the local that it points to")
        resolve = _fixed_pointers(flat)
        for edges in flat.edges[:]:
            for index, edge in enumerate(edges):
                self._at = edge
                if edge.target == CUT:
                    raise self._unsupported("recursion")
                action = map_action(edge.action, resolve)
                is_fixed = isinstance(action, Assign) and resolve(action.target) is action.value
                is_fixed = is_fixed and written(action)[0].sort is POINTER
                edges[index] = self._chain([] if is_fixed else list(self._promoted(action)), edge)
        used = set(subterms(t for a in flat.actions() for t in (*operands(a), *written(a))))
        initial: dict[Term, Term] = {}
        for root, cells in self._cells.items():
            for cell in (each for each in cells if each.register in used and not each.is_set):
                if from_any_state and not self._is_constant(root):
                    name = cell.register.value.partition("@")[0]
                    free = Parameter(name, "", len(flat.parameters), cell.register, cell.leaf.type)
                    flat.parameters = [*flat.parameters, free]
                elif not self._is_handle(root, cell):
                    initial[cell.register] = self._initial(root, cell)
        self._refuse_escapes(list(initial.values()))
        assignments = [Assign(*pair) for pair in initial.items()]
        flat.edges[ENTRY] = [self._chain([*assignments, Assume(TRUE)], flat.edges[ENTRY][0])]
        flat.locals = {}
        self.graph = ScalarGraph(flat, {r.value.partition("@")[0]: r for r in initial})

    def _unsupported(self, reason: str) -> Unsupported:
        return Unsupported(reason, self._at.file, self._at.line)

    def _chain(self, actions: Sequence[Action], like: Edge) -> Edge:
        """An edge that starts a run through the actions, to the target of `like`."""
        first = like._replace(action=actions[-1] if actions else Assume(TRUE))
        for action in reversed(actions[:-1]):
            node = self._flat.new_node()
            self._flat.edges[node].append(first)
            first = like._replace(action=action, target=node)
        return first

    def _promoted(self, action: Action) -> Iterator[Action]:
        if isinstance(action, Load | Store) and action.access.volatile:
            raise self._unsupported("a volatile access")
        if isinstance(action, Load | Store):
            yield from self._access(action)
        elif isinstance(action, Declare):
            for cell in self._cells_of(action.local):
                yield from _put(cell, const(0, cell.register.sort), FALSE)
        elif isinstance(action, Expire):
            return
        elif isinstance(action, Fill) and action.byte.op == "const" and not action.byte.value:
            for cell in self._covered(action.destination, action.size):
                yield from _put(cell, const(0, cell.register.sort), TRUE)
        elif isinstance(action, Copy):
            yield from self._copy(action)
        elif isinstance(action, Call) and action.callee.op != "object":
            raise self._unsupported("a call through a pointer")
        elif isinstance(action, Call) and action.callee.value.startswith(ASM_PREFIX):
            raise self._unsupported("an asm statement")
        elif isinstance(action, Assume | Assign | Check | Call):
            yield action
        else:
            raise self._unsupported("memory that is allocated, freed or filled")

    def _access(self, action: Load | Store) -> Iterator[Action]:
        root, moved = split(action.address)
        sort = action.target.sort if isinstance(action, Load) else action.value.sort
        cells = self._cells_of(root)
        choices = [(eq(moved, const(cell.leaf.offset, U64)), cell) for cell in cells]
        choices = [(chosen, cell) for chosen, cell in choices if chosen is not FALSE]
        if not choices or any(cell.register.sort is not sort for _, cell in choices):
            raise self._unsupported("an access outside an object, or with another type")
        if moved.op != "const":
            yield Check(or_(*[chosen for chosen, _ in choices]), Fault.BOUNDS)
        if isinstance(action, Store):
            for chosen, cell in choices:
                value = ite(chosen, action.value, cell.register)
                yield from _put(cell, value, or_(chosen, cell.is_set or TRUE))
            return
        value = choices[0][1].register
        for chosen, cell in choices:
            value = ite(chosen, cell.register, value)
            if cell.is_set and not action.access.copying:
                yield Check(or_(not_(chosen), cell.is_set), Fault.UNINITIALISED)
        yield Assign(action.target, value)

    def _copy(self, action: Copy) -> Iterator[Action]:
        targets = self._covered(action.destination, action.size)
        sources = self._covered(action.source, action.size)
        shapes = [
            [(cell.register.sort, cell.leaf.offset - split(start)[1].value) for cell in cells]
            for cells, start in ((targets, action.destination), (sources, action.source))
        ]
        if shapes[0] != shapes[1] or set(targets) & set(sources):
            raise self._unsupported("a copy between overlapping or unlike objects")
        for target, source in zip(targets, sources, strict=True):
            yield from _put(target, source.register, source.is_set or TRUE)

    def _covered(self, address: Term, size: Term) -> list[_Cell]:
        """The cells in a range of bytes, which must start and end between cells."""
        root, start = split(address)
        cells = self._cells_of(root)
        if start.op == size.op == "const":
            ends = start.value, start.value + size.value
            spans = [(c.leaf.offset, c.leaf.offset + c.leaf.type.size) for c in cells]
            is_inside = ends[0] <= ends[1] < spans[-1][1] + max(c.leaf.type.align for c in cells)
            if is_inside and not any(a < end < b for a, b in spans for end in ends):
                return [cell for cell in cells if ends[0] <= cell.leaf.offset < ends[1]]
        raise self._unsupported("a copy or fill of part of an object")

    def _cells_of(self, root: Term) -> list[_Cell]:
        if root not in self._cells:
            local = self._flat.locals.get(root)
            found = local or (self._program.variable(root.value) if root.op == "object" else None)
            if found is None:
                raise self._unsupported("an access through a pointer whose target varies")
            parts = list(leaves(found.type)) if found.type.size <= 8 * _MOST_CELLS else []
            overlap = any(a.offset + a.type.size > b.offset for a, b in pairwise(parts))
            if not 0 < len(parts) <= _MOST_CELLS or overlap or any(part.bits for part in parts):
                raise self._unsupported(f"{found.name} is too large, or has bit-fields")
            self._cells[root] = [
                _Cell(var(name, leaf.type.sort), leaf, local and var(f"{name}?", BOOL))
                for leaf in parts
                for name in [f"{found.name}{leaf.path}@{root.value}"]
            ]
        return self._cells[root]

    def _is_handle(self, root: Term, cell: _Cell) -> bool:
        """Whether it is a library's pointer, such as `stderr`, which is left arbitrary."""
        variable = self._program.variable(root.value)
        return cell.register.sort is POINTER and bool(variable and variable.image is None)

    def _initial(self, root: Term, cell: _Cell) -> Term:
        variable, sort = self._program.variable(root.value), cell.register.sort
        if variable is None or variable.image is None:
            reason = f"{root.value} has no definition here, so its first value is not known"
            raise Unsupported(reason, self._flat.file, self._flat.line)
        stored = integer(8 * cell.leaf.type.size, True) if sort is INTEGER else sort
        return cast(
            memory.table_entry(memory.table(*variable.image), cell.leaf.offset, stored), sort
        )

    def _refuse_escapes(self, initial: Sequence[Term]) -> None:
        """A function without a body could write through an address, or call a function."""
        held = [*initial]
        for action in self._flat.actions():
            held += action.arguments if isinstance(action, Call) else operands(action)
        exposed = {t for t in subterms(held) if t.op == "object" and not self._is_constant(t)}
        for edge in (edge for edges in self._flat.edges for edge in edges if exposed):
            self._at, call = edge, edge.action
            for argument in call.arguments if isinstance(call, Call) else ():
                root = split(argument)[0]
                is_harmless = root.op == "const" or self._is_constant(root)
                is_address = argument.sort is POINTER or exposed.intersection(subterms([argument]))
                if is_address and not is_harmless:
                    raise self._unsupported("an address is passed to a function without a body")

    def _is_constant(self, root: Term) -> bool:
        is_static = root.op == "object" and root not in self._flat.locals
        found = self._program.variable(root.value) if is_static else None
        return bool(found and found.read_only and found.image and not found.image.pointers)


def _put(cell: _Cell, value: Term, is_set: Term) -> Iterator[Action]:
    yield Assign(cell.register, value)
    if cell.is_set:
        yield Assign(cell.is_set, is_set)
