"""A scalar graph as a transition system, cut down to what a CTL formula can tell apart.

A state is a location and the values of its live registers. Given values for a location's inputs,
exactly one of its transitions is enabled. A step that chooses nothing and sets nothing that the
formula reads is joined to the step before it: the states on either side of it satisfy the same
formulas, unless they use `AX` or `EX`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property, reduce
from itertools import product
from typing import NamedTuple

from gitverify.analysis.liveness import Registers, registers_in
from gitverify.errors import Unsupported
from gitverify.ir.ctl import STEP, Formula, subformulas
from gitverify.ir.ctype import CType, Scalar, leaves
from gitverify.ir.graph import (
    ENTRY,
    EXIT,
    HALT,
    ORDER_PREFIX,
    Assign,
    Assume,
    Call,
    Check,
    Edge,
    Fault,
    Function,
)
from gitverify.ir.integers import cast
from gitverify.ir.rewrite import Substitution
from gitverify.ir.sorts import BOOL
from gitverify.ir.terms import (
    FALSE,
    TRUE,
    Term,
    and_,
    by_age,
    conjuncts,
    ite,
    not_,
    or_,
    subterms,
    truth,
    var,
)

CUT = -1
"""Where a false assumption leads. Each fault has a location below it."""
_MOST_PARALLEL = 6
_MOST_ORDERS = 4


class Transition(NamedTuple):
    target: int
    guard: Term
    updates: Mapping[Term, Term]


Table = dict[int, list[Transition]]


def _then(first: Transition, second: Transition) -> Transition:
    after = Substitution(first.updates)
    updates = {**first.updates, **{r: after(value) for r, value in second.updates.items()}}
    return Transition(second.target, and_(first.guard, after(second.guard)), updates)


def _either(a: Transition, b: Transition) -> Transition:
    shared = set(conjuncts(a.guard)).intersection(conjuncts(b.guard))
    own, other = (and_(*[c for c in conjuncts(t.guard) if c not in shared]) for t in (a, b))
    updates = {
        register: ite(own, a.updates.get(register, register), b.updates.get(register, register))
        for register in {**a.updates, **b.updates}
    }
    return Transition(a.target, and_(*shared, or_(own, other)), updates)


def _joined(transitions: Iterable[Transition]) -> list[Transition]:
    """Paths with different effects stay apart, which suits proofs, unless there are many."""
    groups: dict[int, dict[object, Transition]] = {}
    for each in transitions:
        if each.guard is not FALSE:
            each = each._replace(updates={}) if each.target < 0 else each
            group, effect = groups.setdefault(each.target, {}), frozenset(each.updates.items())
            group[effect] = _either(group[effect], each) if effect in group else each
    parallel = [list(group.values()) for group in groups.values()]
    return [
        each
        for group in parallel
        for each in (group if len(group) <= _MOST_PARALLEL else [reduce(_either, group[::-1])])
    ]


def _bypassed(table: Table, is_kept: Callable[[int], bool]) -> Table:
    """The reachable nodes that are kept, with transitions that run on through the others."""
    done: Table = {}
    entered: set[int] = set()

    def leaving(node: int) -> list[Transition]:
        if node not in done:
            if node in entered:
                raise Unsupported("a loop inside an expression or a library function")
            entered.add(node)
            done[node] = _joined(each for first in table[node] for each in onward(first))
        return done[node]

    def onward(first: Transition) -> list[Transition]:
        if first.target < 0 or is_kept(first.target):
            return [first]
        return [_then(first, second) for second in leaving(first.target)]

    kept: Table = {}
    pending = [ENTRY]
    while pending:
        if (node := pending.pop()) >= 0 and node not in kept:
            kept[node] = leaving(node)
            pending += [each.target for each in kept[node]]
    return kept


def _heads(table: Table) -> set[int]:
    """Nodes that cut every cycle."""
    heads: set[int] = set()
    is_open: dict[int, bool] = {}

    def visit(node: int) -> None:
        is_open[node] = True
        for each in table.get(node, ()):
            if each.target not in is_open:
                visit(each.target)
            elif is_open[each.target]:
                heads.add(each.target)
        is_open[node] = False

    visit(ENTRY)
    return heads


class _Statements:
    """One transition for each way through each statement. `ENTRY` leads to the first."""

    def __init__(self, function: Function) -> None:
        self.inputs: dict[Term, Edge] = {}
        self.faults: dict[int, tuple[Fault, str, int]] = {}
        table = {
            node: [each for edge in edges for each in self._transitions(node, edge)]
            for node, edges in enumerate(function.edges)
        }
        table[EXIT] = table[HALT] = [Transition(EXIT, TRUE, {})]
        marks = {
            node
            for node, edges in enumerate(function.edges)
            for edge in edges
            if isinstance(edge.action, Call) and edge.action.callee.value == STEP
        }
        self.table = _bypassed(table, {EXIT, *marks}.__contains__)

    def draw(self, name: str, register: Term, ctype: CType, edge: Edge) -> Term:
        """An arbitrary value for a register."""
        is_flag = isinstance(ctype, Scalar) and ctype.name == "_Bool"
        drawn = var(name, BOOL if is_flag else register.sort)
        self.inputs[drawn] = edge
        return cast(drawn, register.sort)

    def _transitions(self, node: int, edge: Edge) -> list[Transition]:
        action = edge.action
        if isinstance(action, Assign):
            return [Transition(edge.target, TRUE, {action.target: action.value})]
        if isinstance(action, Call):
            name = action.callee.value.rpartition(":")[2]
            results = zip(action.targets, leaves(action.signature.result), strict=False)
            drawn = {
                target: self.draw(f"{name}(){leaf.path}#{node}", target, leaf.type, edge)
                for target, leaf in results
            }
            return [Transition(edge.target, TRUE, drawn)]
        assert isinstance(action, Assume | Check)
        passing = Transition(edge.target, action.condition, {})
        if isinstance(action, Assume):
            return [passing]
        failure = CUT
        if action.fault is not Fault.ASSUMPTION:
            failure = CUT - 1 - len(self.faults)
            self.faults[failure] = action.fault, edge.file, edge.line
        return [passing, Transition(failure, not_(action.condition), {})]


class System:
    """`ENTRY` is the initial location. At `EXIT` the program has ended, and stays as it is."""

    def __init__(self, function: Function, atoms: Mapping[str, Function], formula: Formula) -> None:
        """The graphs are scalar ones, with their statements marked."""
        self.function = function
        statements = _Statements(function)
        self.table, self.sources = statements.table, statements.inputs
        self._atoms: dict[tuple[str, str], Term] = {}
        initial = self._begin(statements)
        for text, atom in atoms.items():
            initial = self._observe(text, atom) | initial
        self.observed: Registers = frozenset().union(*map(registers_in, self._atoms.values()))
        self.live: dict[int, tuple[Term, ...]] = {}
        self._slice()
        while not any(part.kind == "X" for part in subformulas(formula)) and self._join_silent():
            self._slice()
        self.heads = _heads(self.table)
        self.inputs = {node: self._drawn(node) for node in self.table}
        targets = {each.target for own in self.table.values() for each in own}
        self.faults = {node: at for node, at in statements.faults.items() if node in targets}
        self._refuse_other_sorts()
        self.starts = self._starts(initial)

    def _begin(self, statements: _Statements) -> dict[Term, Term]:
        """Make the choice of the parameters part of the first statement."""
        function = self.function
        opening, *others = self.table[ENTRY]
        if others or opening.target < 0:
            raise Unsupported("a declaration that may fault", function.file, function.line)
        heading = function.edges[ENTRY][0]
        drawn = {
            p.register: statements.draw(f"{p.name}{p.path}#input", p.register, p.type, heading)
            for p in function.parameters
        }
        first = _then(Transition(ENTRY, TRUE, drawn), opening)
        self._first_line = opening.target
        self.table[ENTRY] = _joined(_then(first, each) for each in self.table[opening.target])
        self.table = _bypassed(self.table, lambda node: True)
        return dict(opening.updates)

    def _observe(self, text: str, atom: Function) -> dict[Term, Term]:
        """An atom that faults in a state is neither true nor false there."""
        table = _Statements(atom).table
        [opening] = table[ENTRY]
        ends = [each for each in table[opening.target] if each.target == EXIT]
        values = [(end.guard, end.updates[atom.results[0].register]) for end in ends]
        self._atoms["is", text] = or_(*[and_(guard, value) for guard, value in values])
        self._atoms["is not", text] = or_(*[and_(guard, not_(value)) for guard, value in values])
        return dict(opening.updates)

    def _slice(self) -> None:
        live = dict.fromkeys(self.table, self.observed)
        is_growing = True
        while is_growing:
            is_growing = False
            for node, own in reversed(self.table.items()):
                read = [each.guard for each in own]
                read += [each.updates.get(r, r) for each in own for r in live.get(each.target, ())]
                needed = self.observed.union(*map(registers_in, read)).difference(self.sources)
                is_growing |= needed != live[node]
                live[node] = needed
        for own in self.table.values():
            own[:] = _joined(_narrowed(each, live.get(each.target, ())) for each in own)
        self.live = {node: tuple(sorted(live[node], key=by_age)) for node in self.table}

    def terms(self, node: int) -> list[Term]:
        """The guards and new values of a location's transitions."""
        return [term for each in self.table[node] for term in (each.guard, *each.updates.values())]

    def _drawn(self, node: int) -> tuple[Term, ...]:
        registers: Registers = frozenset().union(*map(registers_in, self.terms(node)))
        return tuple(sorted(registers.intersection(self.sources), key=by_age))

    def _join_silent(self) -> bool:
        kept = {ENTRY, EXIT, *_heads(self.table)}
        for node, own in self.table.items():
            if self._drawn(node) or any(self.observed.intersection(each.updates) for each in own):
                kept.add(node)
        size = len(self.table)
        self.table = _bypassed(self.table, kept.__contains__)
        return len(self.table) < size

    def _refuse_other_sorts(self) -> None:
        for node in self.table:
            for term in subterms([*self.terms(node), *self._atoms.values()]):
                if term.sort.kind not in ("int", "bool"):
                    reason = f"the property depends on a {term.sort.kind}"
                    raise Unsupported(reason, *self.place(node))

    def _starts(self, initial: Mapping[Term, Term]) -> list[tuple[int, ...]]:
        """The initial state, under each order of evaluation that the compiler might take."""
        live = self.live[ENTRY]
        orders = [register for register in live if register.value.startswith(ORDER_PREFIX)]
        if len(orders) > _MOST_ORDERS:
            raise Unsupported("too much depends on the order of evaluation", *self.place(ENTRY))
        if any(initial.get(register, FALSE).op != "const" for register in live):
            raise Unsupported("the property depends on an address", *self.place(ENTRY))
        # Any other register without an initialiser is set before it is read.
        values = [(0, 1) if r in orders else (initial.get(r, FALSE).value,) for r in live]
        return list(product(*values))

    def place(self, node: int) -> tuple[str, int]:
        edges = self.function.edges[self._first_line if node == ENTRY else node]
        at = edges[0] if edges else self.function
        return at.file, at.line

    @cached_property
    def multiplies(self) -> bool:
        """Whether a step or an atom has a product or a quotient of two variables."""
        roots = [*self._atoms.values(), *[term for node in self.table for term in self.terms(node)]]
        return any(
            term.op == "mul" or (term.op in ("div", "rem") and term.args[1].op != "const")
            for term in subterms(roots)
        )

    @cached_property
    def may_be_cut(self) -> set[int]:
        """The locations from which some assumption can be reached."""
        found = {CUT}
        while more := [
            node
            for node, own in self.table.items()
            if node not in found and any(each.target in found for each in own)
        ]:
            found.update(more)
        return found - {CUT}

    def truth(self, leaf: Formula, node: int) -> Term:
        """When a formula without operands holds at a location."""
        if leaf.text:
            return self._atoms[leaf.op, leaf.text]
        ends = "ended" if node == EXIT else "running"
        cuts = "may be cut" if node in self.may_be_cut else "cannot be cut"
        return truth(leaf.op in ("true", ends, cuts))


def _narrowed(transition: Transition, live: Collection[Term]) -> Transition:
    updates = {r: value for r, value in transition.updates.items() if r in live and value is not r}
    return transition._replace(updates=updates)
