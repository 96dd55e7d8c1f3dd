"""Terms as SMT-LIB text: what the bit-vector and integer readings share.

A reading may leave an operator uninterpreted. That only adds models, so `unsat` always carries
over to the terms; the printer records what it left out, so that a `sat` can be weighed.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from gitverify.ir import memory
from gitverify.ir.sorts import BOOL, Sort
from gitverify.ir.terms import Term, subterms
from gitverify.smt.memory import WRITES, unfold

Topic = Literal["arithmetic", "bitwise", "memory", "floats"]


class Reading(NamedTuple):
    """How exactly each topic is read; 0 leaves it uninterpreted."""

    integers: bool
    """Mathematical integers with range conditions, in place of bit-vectors."""
    arithmetic: int
    """1: products and quotients."""
    memory: int
    """1: accesses that coincide or are apart. 2: any overlap."""
    floats: int
    """1: comparisons and signs. 2: arithmetic."""

    @property
    def bitwise(self) -> int:
        return 0 if self.integers else 1


_OBJECT_NUMBERS: dict[Term, int] = {}
_COMMUTATIVE = ("mul", "fadd", "fmul", "feq")
FLOAT_OPS = {"fadd", "fmul", "fdiv", "fneg", "flt", "fle", "feq", "convert", "reinterpret", "math"}


def object_base(term: Term) -> int:
    """Objects lie far apart. Only the low six bits of an address, its alignment, are left open."""
    return _OBJECT_NUMBERS.setdefault(term, len(_OBJECT_NUMBERS) + 1) << 34


class Printer(ABC):
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.approximated: set[Topic] = set()
        self.reads: list[Term] = []
        """The loads that reached an unknown memory."""
        self.declarations: list[str] = []
        self.axioms: list[str] = []
        self._bindings: list[str] = []
        self._names: dict[Term, str] = {}
        self._symbols: dict[tuple[object, ...], str] = {}

    @abstractmethod
    def number_sort(self, sort: Sort) -> str: ...

    @abstractmethod
    def number(self, value: int, sort: Sort) -> str: ...

    @abstractmethod
    def operation(self, term: Term, args: Sequence[str]) -> str:
        """Text for an integer or pointer operator, or for an object's address."""

    def float_operation(self, term: Term, args: Sequence[str]) -> str:
        return self.uninterpreted(term, args, "floats")

    def constrain(self, term: Term, text: str) -> None:  # noqa: B027
        """Say what an uninterpreted value's sort leaves unsaid."""

    def sort(self, sort: Sort) -> str:
        if sort is BOOL:
            return "Bool"
        if sort.kind in ("int", "pointer"):
            return self.number_sort(sort)
        if (sort,) not in self._symbols:
            self._symbols[sort,] = f"S.{sort.name}"
            self.declarations.append(f"(declare-sort S.{sort.name} 0)")
        return self._symbols[sort,]

    def symbol(self, key: object, sort: Sort, *parameters: Sort) -> str:
        signature = (key, sort, *parameters)
        name = self._symbols.get(signature)
        if name is None:
            shape = f"({' '.join(map(self.sort, parameters))}) {self.sort(sort)}"
            name = self._symbols[signature] = f"s{len(self._symbols)}"
            self.declarations.append(f"(declare-fun {name} {shape})")
        return name

    def uninterpreted(self, term: Term, args: Sequence[str], topic: Topic | None = None) -> str:
        if topic:
            self.approximated.add(topic)
        # An object, a table or a float constant is known by its identity alone.
        key = (term.op, term.value) if args else term
        name = self.symbol(key, term.sort, *[arg.sort for arg in term.args if args])
        text = f"({name} {' '.join(args)})" if args else name
        if term.op in _COMMUTATIVE and len(args) == 2:
            self.axioms.append(f"(= {text} ({name} {args[1]} {args[0]}))")
        self.constrain(term, text)
        return text

    def _definition(self, term: Term) -> Term | None:
        if term.op == "load" and self.reading.memory:
            return unfold(term, self.reading.memory == 2)
        if term.op == "apply" and term.value == memory.RESTRICTED:
            return term.args[0]
        return None

    def _children(self, term: Term) -> Iterable[Term]:
        if term.op in ("object", "table"):
            return ()
        definition = self._definition(term)
        return (definition,) if definition else term.args

    def name(self, root: Term) -> str:
        """Text that stands for a term inside `formula`."""
        names = self._names
        for term in subterms((root,), names, self._children):
            if term.op == "load":
                self._note_load(term)
            if definition := self._definition(term):
                names[term] = names[definition]
                continue
            text = self._text(term, [names[arg] for arg in self._children(term)])
            if term.args:
                self._bindings.append(f"(let ((t{term.id} {text}))")
                text = f"t{term.id}"
            names[term] = text
        return names[root]

    def _note_load(self, load: Term) -> None:
        plain = self._definition(load) is None
        if plain and load.args[0].op not in (*WRITES, "table"):
            self.reads.append(load)
        exact = self.reading.memory == 2 or (self.reading.memory and load.sort.size == 1)
        if not exact or (plain and load.args[0].op == "table"):
            self.approximated.add("memory")

    def _text(self, term: Term, args: Sequence[str]) -> str:
        match term.op:
            case "const" if term.sort is BOOL:
                return "true" if term.value else "false"
            case "const" if term.sort.kind == "float":
                return self.float_operation(term, args)
            case "const":
                return self.number(term.value, term.sort)
            case "not" | "and" | "ite":
                return f"({term.op} {' '.join(args)})"
            case "eq":
                return f"(= {args[0]} {args[1]})"
            case "address" | "pointer":
                return args[0]
            case "var" | "apply" | "load" | "table":
                return self.uninterpreted(term, args)
            case "store" | "fill" | "copy":
                return self.uninterpreted(term, args, None if self.reading.memory else "memory")
            case op if op in FLOAT_OPS:
                return self.float_operation(term, args)
        return self.operation(term, args)

    def formula(self, *parts: str) -> str:
        """The conjunction of `parts` and the axioms, under the bindings of all the names given."""
        body = " ".join((*parts, *self.axioms, "true"))
        return f"{''.join(self._bindings)}(and {body}){')' * len(self._bindings)}"
