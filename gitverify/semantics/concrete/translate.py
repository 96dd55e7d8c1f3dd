"""Turn a function's graph into a Python function, once.

Registers become Python locals. Nodes where paths join get labels, chosen by a binary search on
`pc`; all others are written in line. Each straight stretch appends its number to the machine's
path, which serves as step count, as coverage and as the trace that a report shows.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from gitverify.effort import METER
from gitverify.errors import Unsupported
from gitverify.ir import concrete
from gitverify.ir.ctype import leaves
from gitverify.ir.graph import (
    ASSERTS_OFF,
    ENTRY,
    EXIT,
    HALT,
    Access,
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
    operands,
    written,
)
from gitverify.ir.memory import LOCAL_PREFIX
from gitverify.ir.program import LIBC_PREFIX
from gitverify.ir.sorts import INTEGER, POINTER
from gitverify.ir.terms import NULL, Term, subterms
from gitverify.semantics.concrete.blocks import Codec

_DEEPEST_BRANCH = 40
_LONGEST_EXPRESSION = 160
_COMPARISONS = {"eq", "lt", "flt", "fle", "feq"}
_COST_OF_A_NODE = 5e-5
EDGES = "__edges__"
"""The global of generated code that gives the edge behind each of its lines."""


class Stretch(NamedTuple):
    function: Function
    edges: list[Edge]


STRETCHES: list[Stretch] = []
"""What the numbers in a path stand for."""


class Site:
    """A call in the source. Its identity is the key under which its callee is remembered."""

    __slots__ = ("call", "edge", "results", "types")

    def __init__(self, call: Call, edge: Edge) -> None:
        self.call = call
        self.edge = edge
        parameters = call.signature.parameters or ()
        self.types = tuple([leaf.type for ctype in parameters for leaf in leaves(ctype)])
        self.results = list(leaves(call.signature.result)) if call.targets else []


class Note(NamedTuple):
    """What traced code tells a `Tracer` about an action, or about the arms of a branch."""

    edges: Sequence[Edge]
    operands: Sequence[Term]
    leaves: Sequence[Term]
    """The registers and addresses in the operands."""


def is_library(function: Function) -> bool:
    return function.key.startswith(LIBC_PREFIX)


class _Writer:
    """Python source for terms. `m` is the machine."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.edges: list[Edge | None] = []
        self.edge: Edge | None = None
        self.depth = 1
        self.names: dict[Term, str] = {}
        self.namespace = dict(concrete.RUNTIME)

    def emit(self, text: str) -> None:
        self.lines.append(" " * self.depth + text)
        self.edges.append(self.edge)

    def constant(self, value: object) -> str:
        name = f"k{len(self.namespace)}"
        self.namespace[name] = value
        return name

    def name(self, term: Term) -> str:
        """The Python local for a register, or for the address of a local in memory."""
        return self.names.setdefault(term, f"r{len(self.names)}")

    def values(self, roots: Sequence[Term], observed: bool = False) -> list[str]:
        """Python for some terms, after emitting the temporaries that they need."""
        if not any(root.args for root in roots):
            return [self._atom(root) for root in roots]
        order = list(subterms(roots))
        uses = Counter([arg for term in order for arg in term.args])
        uses.update(roots)
        watched = {t for t in order if observed and t.op in _COMPARISONS and _is_number(t.args[0])}
        pairs = {t for t in order if observed and t.op == "eq" and _are_pointers(t.args)}
        uses.update([arg for term in watched | pairs for arg in term.args])
        texts: dict[Term, str] = {}
        for term in order:
            if not term.args:
                texts[term] = self._atom(term)
                continue
            args = [texts[arg] for arg in term.args]
            text = concrete.source(term, args)
            if term in watched:
                self.emit(f"seen[{term.id}]={args[0]},{args[1]}")
            elif term in pairs:
                self.emit(f"m.pointers_compared[{term.id}]={args[0]},{args[1]}")
            elif term.op == "eq" and NULL in term.args:
                text = f"({text} and m.saw_null())"
            elif term.op == "mul" and term.sort is INTEGER:
                text = f"m.moderate({text})"
            if uses[term] > 1 or len(text) > _LONGEST_EXPRESSION:
                self.emit(f"t{len(texts)}={text}")
                text = f"t{len(texts)}"
            texts[term] = text
        return [texts[root] for root in roots]

    def _atom(self, term: Term) -> str:
        if term.op == "var" or _is_local(term):
            return self.name(term)
        return f"m.address({term.value!r})" if term.op == "object" else concrete.source(term, ())

    def finish(self, parameters: Sequence[Term], prologue: Sequence[str]) -> Callable[..., Any]:
        head = [f"def run({','.join(['m', *map(self.name, parameters)])}):"]
        head += [f" {line}" for line in prologue]
        self.namespace[EDGES] = [None] * (len(head) + 1) + self.edges
        exec("\n".join(head + self.lines), self.namespace)
        run: Callable[..., Any] = self.namespace["run"]
        return run


def _is_local(term: Term) -> bool:
    return term.op == "object" and term.value.startswith(LOCAL_PREFIX)


def _are_pointers(terms: Sequence[Term]) -> bool:
    return terms[0].sort is POINTER and NULL not in terms


def _is_number(term: Term) -> bool:
    return term.sort.kind in ("int", "float")


class _FunctionWriter(_Writer):
    def __init__(self, function: Function, traced: bool) -> None:
        super().__init__()
        self.traced = traced
        self.function = function
        self.arrivals = Counter([edge.target for edges in function.edges for edge in edges])
        self.arrivals[ENTRY] += 1
        self.loop_heads = _loop_heads(function)
        self.labels: dict[int, int] = {ENTRY: 0}
        self.waiting = [ENTRY]
        self.unset: set[Term] = set()
        """Registers that may be read before anything in the same stretch of code sets them."""
        self.stretch: list[Edge] = []
        self.codecs: dict[Access, str] = {}

    def _atom(self, term: Term) -> str:
        return "m.asserts_are_off()" if term is ASSERTS_OFF else super()._atom(term)

    def translate(self) -> Callable[..., Any]:
        function = self.function
        bodies = []
        for node in self.waiting:
            self.lines, self.edges, self.depth = [], [], 0
            self.edge = next(iter(function.edges[node]), None)
            self._begin_stretch()
            if node in self.loop_heads:
                self.emit(f"if len(path)>m.limit:m.overrun({node})")
            self._follow(node, set())
            bodies.append((self.lines, self.edges))
        self.lines, self.edges, self.depth, self.edge = [], [], 1, None
        self.emit("while 1:")
        self._dispatch(bodies, 0, len(bodies))
        parameters = [parameter.register for parameter in function.parameters]
        parameters += [function.rest] if function.rest else []
        unset = [self.name(register) for register in self.unset.difference(parameters)]
        prologue = [
            "path=m.path;seen=m.compared;load=m.load;store=m.store",
            "=".join(["pc", *unset, "0"]),
            "if len(path)>m.limit:m.overrun(None)",
        ]
        prologue += [f"f=m.entered({self.constant(parameters)})"] if self.traced else []
        for address, local in function.locals.items():
            prologue.append(f"{self.name(address)}=m.enter({self.constant((address, local))})")
        if is_library(function):
            self.edges = [None] * len(self.edges)
        return self.finish(parameters, prologue)

    def _dispatch(
        self, bodies: list[tuple[list[str], list[Edge | None]]], low: int, high: int
    ) -> None:
        self.depth += 1
        while high - low > 1:
            middle = (low + high) // 2
            self.emit(f"if pc<{middle}:")
            self._dispatch(bodies, low, middle)
            low = middle
        lines, edges = bodies[low]
        self.lines += [" " * self.depth + line for line in lines]
        self.edges += edges
        self.depth -= 1

    def _begin_stretch(self) -> None:
        self.stretch = []
        self.emit(f"path.append({len(STRETCHES)})")
        STRETCHES.append(Stretch(self.function, self.stretch))

    def _follow(self, node: int, assigned: set[Term]) -> None:
        """Write the code from `node` on. Every way out of it returns, raises or continues."""
        while node not in (EXIT, HALT):
            edges = self.function.edges[node]
            if not edges:
                self.emit(f"m.fail({self.constant(Fault.UNREACHABLE)})")
                return
            self.edge = edges[0]
            try:
                if len(edges) > 1:
                    self._branch(edges, assigned)
                else:
                    self._act(edges[0], assigned)
            except Unsupported as reason:
                self.emit(f"m.refuse({reason.reason!r},{edges[0].file!r},{edges[0].line})")
                return
            node = edges[-1].target
            if self._jumps(node):
                return
        self._leave(node, assigned)

    def _jumps(self, node: int) -> bool:
        if node in (EXIT, HALT) or (self.arrivals[node] == 1 and self.depth < _DEEPEST_BRANCH):
            return False
        if node not in self.labels:
            self.labels[node] = len(self.labels)
            self.waiting.append(node)
        self.emit(f"pc={self.labels[node]};continue")
        return True

    def _read(self, terms: Sequence[Term], assigned: set[Term], observed: bool) -> list[str]:
        self.unset.update([t for t in subterms(terms) if t.op == "var" and t not in assigned])
        return self.values(terms, observed)

    def _note(
        self, edges: Sequence[Edge], terms: Sequence[Term], assigned: set[Term]
    ) -> tuple[str, str]:
        """Python for a `Note`, and for the values of its leaves."""
        found = [term for term in subterms(terms) if term.op in ("var", "object")]
        values = ",".join(self._read(found, assigned, False))
        return self.constant(Note(edges, terms, found)), f"[{values}]"

    def _branch(self, edges: list[Edge], assigned: set[Term]) -> None:
        """Write every arm but the last, and begin that one."""
        conditions = [operands(edge.action)[0] for edge in edges]
        note, values = self._note(edges, conditions, assigned) if self.traced else ("", "")
        for arm, edge in enumerate(edges):
            self.edge = edge
            if edge is not edges[-1]:
                self.emit(f"if {self._read(operands(edge.action), assigned, True)[0]}:")
                self.depth += 1
            self._begin_stretch()
            self.stretch.append(edge)
            if self.traced:
                self.emit(f"m.took(f,{note},{arm},{values})")
            if edge is not edges[-1]:
                if not self._jumps(edge.target):
                    self._follow(edge.target, set(assigned))
                self.depth -= 1

    def _leave(self, node: int, assigned: set[Term]) -> None:
        function = self.function
        if node == HALT:
            self.emit("m.halt()")
            return
        if function.locals:
            self.emit(f"m.leave({','.join(map(self.name, function.locals))})")
        if function.returned:
            self.emit(f"if not {self._read([function.returned], assigned, False)[0]}:return None")
        registers = [result.register for result in function.results]
        results = self._read(registers, assigned, False)
        if self.traced:
            self.emit(f"m.left(f,{self.constant(registers)},[{','.join(results)}])")
        self.emit(f"return ({''.join(f'{result},' for result in results)})")

    def _act(self, edge: Edge, assigned: set[Term]) -> None:
        action = edge.action
        if isinstance(action, Assume):
            return
        self.stretch.append(edge)
        terms = operands(action)
        direct = isinstance(action, Call) and action.callee.op == "object"
        terms = terms[1:] if direct else terms
        args = self._read(terms, assigned, True)
        listed = ",".join(args)
        if self.traced:
            note, values = self._note([edge], terms, assigned)
            self.emit(f"m.before(f,{note},{values},[{listed}])")
        targets = [self.name(target) for target in written(action)]
        assigned.update(written(action))
        match action:
            case Assign():
                self.emit(f"{targets[0]}={listed}")
            case Check():
                self.emit(f"if not {listed}:m.fail({self.constant(action.fault)},{action.text!r})")
            case Load():
                self.emit(
                    f"{targets[0]}={self._access('load', action.access, action.target, listed)}"
                )
            case Store():
                self.emit(self._access("store", action.access, action.value, listed))
            case Allocate():
                self.emit(f"{targets[0]}=m.allocate({listed})")
            case Copy() | Fill() | Declare() | Expire() | Free():
                self.emit(f"m.{type(action).__name__.lower()}({listed})")
            case Call():
                site = self.constant(Site(action, edge))
                callee = f"m.links[{site}]" if direct else f"m.indirect({args.pop(0)},{site})"
                call = f"{callee}({','.join(['m', *args])})"
                self.emit(f"{','.join(targets)},={call} or m.no_result()" if targets else call)
                self._begin_stretch()
        if self.traced:
            self.emit(f"m.after(f,{note})")

    def _access(self, verb: str, access: Access, value: Term, listed: str) -> str:
        if value.sort is not access.type.sort and value.sort is not POINTER:
            access = access._replace(type=access.type._replace(sort=value.sort))
        if access not in self.codecs:
            self.codecs[access] = self.constant(Codec(access))
        if value.sort is INTEGER:
            verb = f"m.{verb}_unbounded"
        elif access.volatile:
            return f"m.{verb}_volatile({listed},{self.codecs[access]},{self.constant(self.edge)})"
        elif access.copying and verb == "store":
            verb = "m.store_copy"
        return f"{verb}({listed},{self.codecs[access]})"


def _loop_heads(function: Function) -> set[int]:
    heads: set[int] = set()
    open_nodes = {ENTRY: True}
    stack = [(ENTRY, iter(function.edges[ENTRY]))]
    while stack:
        node, edges = stack[-1]
        edge = next(edges, None)
        if edge is None:
            open_nodes[node] = False
            stack.pop()
        elif edge.target not in open_nodes:
            open_nodes[edge.target] = True
            stack.append((edge.target, iter(function.edges[edge.target])))
        elif open_nodes[edge.target]:
            heads.add(edge.target)
    return heads


@cache
def translate(function: Function, traced: bool) -> Callable[..., tuple[Any, ...] | None]:
    """Takes a machine and the arguments. Gives the results, or None after running off the end.

    If `traced`, the machine must be a `Tracer`.
    """
    METER.reading += _COST_OF_A_NODE * len(function.edges)
    return _FunctionWriter(function, traced).translate()


def compiled(
    terms: tuple[Term, ...], variables: tuple[Term, ...], observed: bool = True
) -> Callable[..., list[Any]]:
    """Takes a machine and the values of `variables`, and gives those of `terms`.

    Unless comparisons are `observed`, terms over numbers of fixed width need no machine.
    """
    writer = _Writer()
    writer.emit(f"return [{','.join(writer.values(terms, observed))}]")
    return writer.finish(variables, ["seen=m.compared"] * observed)


evaluator = cache(compiled)
