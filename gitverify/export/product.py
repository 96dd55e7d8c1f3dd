"""A problem as one graph over registers, which fails an assert if the problem does not hold.

The runs take turns, each going on to the head of its next loop, so that loops which keep step have
simple invariants. For an equivalence, a failed check of old drops the execution. Once old has
returned, the assert is that new has not faulted, returns within a few more turns, and has the same
results and globals. So that no assert fails means all that `equivalent` does, termination included.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gitverify.analysis.reachability import closure
from gitverify.errors import Unsupported
from gitverify.export.residual import MAIN
from gitverify.ir.ctype import VOID, Signature
from gitverify.ir.graph import (
    ENTRY,
    EXIT,
    HALT,
    MAY_BE_ENDLESS,
    ORDER_PREFIX,
    Action,
    Assign,
    Assume,
    Call,
    Check,
    Edge,
    Fault,
    Function,
    operands,
    written,
)
from gitverify.ir.integers import add, cast, eq, lt
from gitverify.ir.problem import Problem, Run, result
from gitverify.ir.rewrite import Substitution, map_action, substitute
from gitverify.ir.sorts import BOOL, I32
from gitverify.ir.terms import FALSE, TRUE, Term, and_, const, not_, subterms, var, variables
from gitverify.kernel.rewrites import is_nonlinear
from gitverify.semantics.symbolic.reading import require_comparable, require_plain_asserts
from gitverify.semantics.symbolic.scalars import scalar_graph

_MOST_EXTRA_TURNS = 64
_MOST_NODES = 20_000
_FAULTED = -1
_EXTRA_TURNS = var("extra_turns", I32)


def loop_heads(function: Function) -> set[int]:
    """Nodes that cut every cycle."""
    order = {node: index for index, node in enumerate(reverse_postorder(function))}
    edges = ((node, edge.target) for node in order for edge in function.edges[node])
    return {target for node, target in edges if order[target] <= order[node]}


def reverse_postorder(function: Function) -> list[int]:
    """A branch's first edge comes first, and a loop's body before what follows the loop."""
    done: list[int] = []
    seen, stack = {ENTRY}, [(ENTRY, reversed(function.edges[ENTRY]))]
    while stack:
        edge = next(stack[-1][1], None)
        if edge is None:
            done.append(stack.pop()[0])
        elif edge.target not in seen:
            seen.add(edge.target)
            stack.append((edge.target, reversed(function.edges[edge.target])))
    return done[::-1]


class _Member:
    """One run, with registers of its own."""

    def __init__(self, run: Run, suffix: str) -> None:
        graph = scalar_graph(run.program, run.function)
        self.function = function = graph.function
        self.stops = {EXIT, *loop_heads(function)}
        self.initial: dict[Term, Term] = {}
        """The globals that are inputs, with their initialisers."""
        self.start = ENTRY
        self.setup: list[Action] = []
        # The graph opens with the assignments that apply the initialisers.
        while isinstance(action := function.edges[self.start][0].action, Assign):
            variable = run.program.variable(action.target.value.partition("@")[2])
            if variable and not variable.read_only:
                self.initial[action.target] = action.value
            else:
                self.setup.append(action)
            self.start = function.edges[self.start][0].target
        terms = [term for a in function.actions() for term in (*operands(a), *written(a))]
        terms += [p.register for p in (*function.parameters, *function.results)]
        given = {p.register: a for p, a in zip(function.parameters, run.arguments, strict=False)}
        given |= {register: register for register in self.initial}
        body = closure([self.start], lambda node: [edge.target for edge in function.edges[node]])
        changed = {r for node in body for e in function.edges[node] for r in written(e.action)}
        # An input that is only read needs no copy, and no invariant to say that copies are equal.
        self.own = Substitution(
            {
                register: var(register.value + suffix, register.sort)
                for register in variables(*terms, function.returned or TRUE)
                if not register.value.startswith(ORDER_PREFIX)
            }
            | {register: value for register, value in given.items() if register not in changed}
        )
        self.setup = [map_action(each, self.own, self.own) for each in self.setup]
        self.setup += [Assign(self.own(r), value) for r, value in given.items() if r in changed]

    def final(self, register: Term) -> Term:
        return self.own(register) if register in self.initial else register

    def results(self) -> list[Term]:
        return [self.own(each.register) for each in self.function.results]

    @property
    def has_result(self) -> Term:
        return self.own(self.function.returned or TRUE)


class _Builder:
    def __init__(self, problem: Problem, is_linearized: bool) -> None:
        self._problem, self._is_linearized = problem, is_linearized
        first = problem.runs[0].function
        self.graph = Function(MAIN, MAIN, first.file, first.line, Signature(VOID, ()))
        self.graph.parameters = list(problem.inputs)
        self._members = [_Member(run, f"_{n}") for n, run in enumerate(problem.runs)]
        if problem.refinement:
            require_comparable(problem, *[run.function for run in problem.runs])
            require_plain_asserts(problem)
            _require_an_end(self._members[0].function)
        self._nodes: dict[tuple[int, ...], int] = {}
        premises = [_Member(run, f"_requires{n}") for n, run in enumerate(problem.requires)]
        setup = [action for member in (*premises, *self._members) for action in member.setup]
        setup += [Assign(_EXTRA_TURNS, const(0, I32)), Check(problem.assumes, Fault.ASSUMPTION)]
        here = self._chain(ENTRY, setup)
        for premise in premises:
            here = self._require(here, premise)
        self._refuse_new_initialisers()
        start = tuple(member.start for member in self._members)
        self._link(here, Assume(TRUE), self._node(start))
        closure([start], self._turn)

    def _refuse_new_initialisers(self) -> None:
        first, last = self._members[0].initial, self._members[-1].initial
        if any(last.get(register, value) is not value for register, value in first.items()):
            raise Unsupported("a variable starts with another value in each version")

    def _link(self, source: int, action: Action, target: int) -> None:
        self.graph.edges[source].append(Edge(action, target, self.graph.file, self.graph.line))

    def _chain(self, source: int, actions: Sequence[Action]) -> int:
        for action in actions:
            self._link(source, action, source := self.graph.new_node())
        return source

    def _node(self, places: tuple[int, ...]) -> int:
        if places not in self._nodes:
            self._nodes[places] = self.graph.new_node()
        return self._nodes[places]

    def _require(self, here: int, premise: _Member) -> int:
        end = self._stretch(premise, premise.start, here, {EXIT}).get(EXIT)
        holds = Check(cast(premise.results()[0], BOOL), Fault.ASSUMPTION)
        return self._chain(self.graph.new_node() if end is None else end, [holds])

    def _stretch(self, member: _Member, start: int, here: int, stops: set[int]) -> dict[int, int]:
        """Copies a run from `start` on, and gives the node at which it arrives at each stop."""
        graph, is_obliged = self.graph, self._problem.refinement and member is self._members[-1]
        if len(graph.edges) > _MOST_NODES:
            raise Unsupported("the product program is too large")
        inner, ends = {start: here}, dict[int, int]()

        def copy(target: int) -> int:
            table = ends if target in stops or target == _FAULTED else inner
            if target not in table:
                table[target] = graph.new_node()
            return table[target]

        def visit(node: int) -> Iterator[int]:
            for edge in member.function.edges[node]:
                action, leaving = map_action(edge.action, member.own, member.own), []
                if isinstance(action, Call):
                    reason = f"{action.callee.value} has no body, and a product has no events"
                    raise Unsupported(reason, edge.file, edge.line)
                if isinstance(action, Check) and is_obliged:
                    leaving = [(Assume(not_(action.condition)), copy(_FAULTED))]
                    action = Assume(action.condition)
                elif isinstance(action, Check):
                    # To assume less only adds executions, and products are what provers choke on.
                    is_hard = action.fault is Fault.OVERFLOW and is_nonlinear(action.condition)
                    is_dropped = is_hard and self._is_linearized
                    action = Check(TRUE if is_dropped else action.condition, Fault.ASSUMPTION)
                elif edge.target == HALT:
                    raise Unsupported("a run can end the program", edge.file, edge.line)
                onward = HALT if edge.target == HALT else copy(edge.target)
                for step, target in [(action, onward), *leaving]:
                    graph.edges[inner[node]].append(edge._replace(action=step, target=target))
                if edge.target not in (*stops, HALT):
                    yield edge.target

        closure([start], visit)
        return ends

    def _turn(self, places: tuple[int, ...]) -> list[tuple[int, ...]]:
        """Gives the places at which the runs can be after it."""
        here, refines = self._node(places), self._problem.refinement
        if all(place in (EXIT, _FAULTED) for place in places):
            self._link(self._chain(here, list(self._at_the_end(places))), Assume(TRUE), EXIT)
            return []
        if refines and places[0] == EXIT:
            limit = Check(lt(_EXTRA_TURNS, const(_MOST_EXTRA_TURNS, I32)), Fault.ASSERT)
            counted = Assign(_EXTRA_TURNS, add(_EXTRA_TURNS, const(1, I32)))
            here = self._chain(here, [limit, counted])
        reached: dict[tuple[int, ...], int] = {(): here}
        for member, place in zip(self._members, places, strict=True):
            reached = {
                (*earlier, stop): end
                for earlier, node in reached.items()
                for stop, end in (
                    {place: node}
                    if place in (EXIT, _FAULTED)
                    else self._stretch(member, place, node, member.stops)
                ).items()
            }
        for following, node in reached.items():
            self._link(node, Assume(TRUE), self._node(following))
        return list(reached)

    def _at_the_end(self, places: tuple[int, ...]) -> Iterator[Action]:
        members, refines = self._members, self._problem.refinement
        for member in members[:-1] if refines else members:
            yield Check(member.has_result, Fault.ASSUMPTION)
        results = {
            result(number, index, value.sort): value
            for number, member in enumerate(members)
            for index, value in enumerate(member.results())
        }
        goals = [substitute(self._problem.ensures, results)]
        if refines:
            old, new = members
            goals.insert(0, new.has_result)
            goals += [eq(old.final(each), new.final(each)) for each in old.initial | new.initial]
        yield Check(FALSE if _FAULTED in places else and_(*goals), Fault.ASSERT)


def _require_an_end(old: Function) -> None:
    """Nothing is asserted before old returns, so a loop that may be endless would go unchecked."""
    for edges in old.edges:
        if edges and edges[0].action == MAY_BE_ENDLESS:
            raise Unsupported("a loop with a constant condition", edges[0].file, edges[0].line)


def product_graph(problem: Problem, is_linearized: bool) -> Function:
    """Registers that are read before they are set are inputs. Raises `Unsupported` for memory."""
    graph = _Builder(problem, is_linearized).graph
    for edge in (edge for edges in graph.edges for edge in edges):
        if any(term.op == "object" for term in subterms(operands(edge.action))):
            raise Unsupported("an address is used as a value", edge.file, edge.line)
    return graph
