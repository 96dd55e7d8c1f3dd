"""A run that also computes, as terms over the input's answers, what each of its steps rested on.

Only what depends on an answer has a term. Addresses and sizes keep their values of this run, and of
a pointer from outside only its being NULL is open. A trace suggests inputs and decides nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from gitverify.ir import floats, memory
from gitverify.ir.ctype import Pointer, Scalar
from gitverify.ir.graph import Assign, Call, Check, Copy, Edge, Fill, Load, Store, operands, written
from gitverify.ir.integers import cast, eq, le, shr, split, sub
from gitverify.ir.problem import Run
from gitverify.ir.rewrite import Substitution
from gitverify.ir.sorts import BOOL, POINTER, U8, U64, Sort
from gitverify.ir.terms import NULL, Term, const, ite, not_, truth, var
from gitverify.semantics.concrete.blocks import SLOT_BITS, Block
from gitverify.semantics.concrete.case import Answer, Key, Ref, Target
from gitverify.semantics.concrete.inputs import Inputs
from gitverify.semantics.concrete.linking import Links
from gitverify.semantics.concrete.machine import Machine
from gitverify.semantics.concrete.translate import Note, Site

_PREFIX = "answer:"
_SOMEWHERE = 1 << 62
"""Stands for the object that a NULL pointer would be given."""
_DEEPEST_TERM = 48
_MOST_DECISIONS = 800
_LONGEST_COPY = 512

Frame = dict[Term, Term]
"""The registers of one call that depend on answers."""
_KEYS: dict[Term, Key] = {}


def symbol(key: Key, answer: Answer) -> Term:
    """The variable for an answer. For a pointer, it is true unless that is NULL."""
    term = var(f"{_PREFIX}{key}", BOOL if isinstance(answer.type, Pointer) else answer.type.sort)
    _KEYS[term] = key
    return term


def key_of(variable: Term) -> Key:
    return _KEYS[variable]


def literal(value: Any, sort: Sort) -> Term:
    if sort is BOOL:
        return truth(value)
    return floats.number(value, sort) if sort.kind == "float" else const(int(value), sort)


class Decision(NamedTuple):
    kind: Literal["branch", "check", "pin"]
    """A pin keeps an address or a size at the value that it had."""
    holds: Term
    """What was true in this run, so for a failed check its negation."""
    edge: Edge
    calls: tuple[Edge, ...]
    """Those in progress, outermost first."""
    arms: Sequence[Edge] = ()
    spell: Substitution | None = None
    """Gives the condition of another arm over the answers."""


class Tracer(Machine):
    def __init__(self, links: Links, inputs: Inputs, limit: int) -> None:
        super().__init__(links, inputs, limit)
        self.decisions: list[Decision] = []
        self.outputs: list[Term] = []
        """The numbers that it passed out, stored outside its locals, and returned."""
        self.passing: Sequence[Term | None] = ()
        """The arguments of the call that is about to start."""
        self.culprit: Decision | None = None
        """The failed check, or the pointer found NULL, at the latest action."""
        self._returning: Sequence[Term | None] = ()
        self._terms: Sequence[Term | None] = ()
        self._values: Sequence[Any] = ()
        self._stack: tuple[Edge, ...] = ()
        self._shadow: dict[int, tuple[Term, int, int]] = {}
        """For a byte: the scalar that it is part of, its place in that, and its value."""
        self._known: set[Term] = set()
        """Pointers that were dereferenced, and conditions that were recorded."""
        self._depths: dict[Term, int] = {}

    def answer_term(self, key: Key, value: Any) -> Term | None:
        answer = self.inputs.answers.get(key)
        if answer is None:
            return None
        if isinstance(answer.type, Scalar):
            return symbol(key, answer)
        if value and not isinstance(answer.value, Ref):
            return None
        return ite(symbol(key, answer), const(value or _SOMEWHERE, POINTER), NULL)

    def start(self, run: Run, symbols: tuple[Term, ...], values: Sequence[Any]) -> None:
        terms = {
            register: self.answer_term(("argument", index), value) or literal(value, register.sort)
            for index, (register, value) in enumerate(zip(symbols, values, strict=True))
        }
        self.passing = list(map(Substitution(terms), run.arguments))
        super().start(run, symbols, values)

    def entered(self, parameters: Sequence[Term]) -> Frame:
        pairs = zip(parameters, self.passing, strict=False)
        return {register: term for register, term in pairs if term and term.sort is register.sort}

    def left(self, frame: Frame, results: Sequence[Term], values: Sequence[Any]) -> None:
        self._returning = [frame.get(register) for register in results]
        if not self._stack:
            self._output(self._returning, results, values)

    def _output(
        self, terms: Sequence[Term | None], sources: Sequence[Term], values: Sequence[Any]
    ) -> None:
        for term, source, value in zip(terms, sources, values, strict=True):
            if source.sort is not POINTER:
                self.outputs.append(term or literal(value, source.sort))

    def _speller(self, frame: Frame, note: Note, values: Sequence[Any]) -> Substitution | None:
        terms = {
            leaf: term
            for leaf in note.leaves
            if (term := frame.get(leaf)) and (term.sort is BOOL or term not in self._known)
        }
        if not terms or len(self.decisions) > _MOST_DECISIONS:
            return None
        for leaf, value in zip(note.leaves, values, strict=True):
            if leaf not in terms:
                terms[leaf] = literal(value, leaf.sort)
        return Substitution(terms)

    def _depth(self, term: Term) -> int:
        if term not in self._depths:
            self._depths[term] = (
                len(term.args) // 4 + max(map(self._depth, term.args), default=0) + 1
            )
        return self._depths[term]

    def _open(self, term: Term) -> Term | None:
        """The term, unless it is as good as a constant or has grown too large to solve."""
        if term.op == "const" or all(part.op == "const" for part in split(term)):
            return None
        return term if self._depth(term) <= _DEEPEST_TERM else None

    def _record(self, decision: Decision) -> None:
        holds = decision.holds
        if holds not in self._known and self._open(holds) and not _wraps_to_null(holds):
            self._known.add(decision.holds)
            self.decisions.append(decision)

    def took(self, frame: Frame, note: Note, arm: int, values: Sequence[Any]) -> None:
        self.culprit = None
        if spell := self._speller(frame, note, values):
            edge = note.edges[arm]
            holds = spell(operands(edge.action)[0])
            self._record(Decision("branch", holds, edge, self._stack, note.edges, spell))

    def before(
        self, frame: Frame, note: Note, values: Sequence[Any], arguments: Sequence[Any]
    ) -> None:
        edge = note.edges[0]
        action, spell = edge.action, self._speller(frame, note, values)
        self.culprit = None
        terms = [self._open(spell(term)) if spell else None for term in note.operands]
        self._terms, self._values = terms, arguments
        if isinstance(action, Call):
            if len(terms) > len(action.arguments):
                self._keep(terms[0], arguments[0], edge)
            self.passing, self._returning = terms[len(terms) - len(action.arguments) :], ()
            self._stack += (edge,)
        elif isinstance(action, Check):
            if terms[0]:
                self._check(terms[0], arguments[0], edge)
        elif isinstance(action, Load | Store):
            self._keep(terms[0], arguments[0], edge, action.access.type.size)
        elif isinstance(action, Copy | Fill):
            self._keep(terms[0], arguments[0], edge)
            self._keep(terms[1], arguments[1], edge)
            self._keep(terms[2], arguments[2], edge, room=self._room(arguments[0]))
        elif not isinstance(action, Assign):
            for term, value in zip(terms, arguments, strict=True):
                self._keep(term, value, edge)

    def _room(self, address: int) -> int | None:
        block = self.blocks.get(address >> SLOT_BITS)
        return max(0, block.end - address) if block and block.kind != "input" else None

    def _check(self, condition: Term, passes: object, edge: Edge) -> None:
        decision = Decision("check", condition if passes else not_(condition), edge, self._stack)
        self._record(decision)
        if not passes and not self.culprit:
            self.culprit = decision

    def _keep(
        self, term: Term | None, value: int, edge: Edge, size: int = 0, room: int | None = None
    ) -> None:
        """Pin an operand. `size` is that of an access through it, and `room` the most it may be."""
        if term is None:
            return
        root, _ = split(term)
        if root.op == "ite" and root.args[2] is NULL and root.args[1].op == "const":
            is_there = root.args[1].value != _SOMEWHERE
            self._check(root.args[0], is_there, edge)
            if not is_there:
                return
            self._known.add(root)
            term = Substitution({root: root.args[1]})(term)
        number, block = cast(term, U64), self.blocks.get(value >> SLOT_BITS)
        if size and block and block.kind != "input" and (last := len(block.data) - size) >= 0:
            place = sub(number, const(block.start, U64))
            self._check(le(place, const(last, U64)), 0 <= value - block.start <= last, edge)
            if block.kind == "constant":
                return  # An index into a table would pin all the data that a checksum covers.
        if room is not None:
            self._check(le(number, const(room, U64)), value <= room, edge)
        if not self.culprit:
            self._record(Decision("pin", eq(number, const(value, U64)), edge, self._stack))

    def after(self, frame: Frame, note: Note) -> None:
        action, terms, values = note.edges[0].action, self._terms, self._values
        results: Sequence[Term | None] = ()
        if isinstance(action, Assign):
            results = terms
        elif isinstance(action, Load):
            results = [self._recall(values[0], action.target.sort)]
        elif isinstance(action, Call):
            results, self._stack = self._returning, self._stack[:-1]
        elif isinstance(action, Store) and (block := self.blocks.get(values[0] >> SLOT_BITS)):
            self._remember(block, values[0], action.access.type.size, terms[1])
            if block.kind != "local":
                self._output(terms[1:], [action.value], values[1:])
        elif isinstance(action, Copy | Fill) and values[2] <= _LONGEST_COPY:
            is_copy, shadow = isinstance(action, Copy), self._shadow
            moved = [shadow.get(values[1] + n) if is_copy else None for n in range(values[2])]
            for address, part in enumerate(moved, values[0]):
                shadow.pop(address, None)
                shadow.update({address: part} if part else {})
        for index, target in enumerate(written(action)):
            term = results[index] if index < len(results) else None
            if term and term.sort is target.sort:
                frame[target] = term
            else:
                frame.pop(target, None)

    def _remember(self, block: Block, address: int, size: int, term: Term | None) -> None:
        for index in range(size):
            if term and term.sort.size == size:
                self._shadow[address + index] = (
                    term,
                    index,
                    block.data[address - block.start + index],
                )
            else:
                self._shadow.pop(address + index, None)

    def _recall(self, address: int, sort: Sort) -> Term | None:
        parts = [self._shadow.get(address + index) for index in range(sort.size)]
        if not any(parts):
            return None
        block = self.blocks[address >> SLOT_BITS]
        data = block.data[address - block.start : address - block.start + sort.size]
        # What a bulk write replaced shows in its value.
        parts = [p if p and p[2] == byte else None for p, byte in zip(parts, data, strict=True)]
        whole = parts[0][0] if parts[0] else None
        is_whole = all(p and p[:2] == (whole, index) for index, p in enumerate(parts))
        if whole and is_whole and whole.sort.size == sort.size:
            return whole if whole.sort is sort else memory.from_bits(memory.to_bits(whole), sort)
        if sort is POINTER or any(part and part[0].sort is POINTER for part in parts):
            return None
        terms = [_byte(*p[:2]) if p else const(b, U8) for p, b in zip(parts, data, strict=True)]
        return self._open(memory.from_bytes(terms, sort))

    def fetched(self, block: Block, address: int, key: Key, ctype: Scalar | Pointer) -> None:
        super().fetched(block, address, key, ctype)
        at = address - block.start
        value = int.from_bytes(block.data[at : at + ctype.size], "little")
        self._remember(block, address, ctype.size, self.answer_term(key, value))

    def call_outside(
        self, callee: Target, site: Site, arguments: tuple[Any, ...]
    ) -> tuple[Any, ...]:
        self._output(self.passing, site.call.arguments, arguments)
        results = super().call_outside(callee, site, arguments)
        ordinal = self.events[-1].ordinal
        self._returning = [
            self.answer_term(("result", callee, ordinal, index), value)
            for index, value in enumerate(results)
        ]
        return results


def _wraps_to_null(condition: Term) -> bool:
    """Whether it says that a pointer into an object is not NULL, which only wrapping can undo."""
    test = not_(condition)
    return test.op == "eq" and test.args[1] is NULL and split(test.args[0])[0].op == "const"


def _byte(scalar: Term, index: int) -> Term:
    bits = memory.to_bits(scalar)
    return cast(shr(bits, const(8 * index, bits.sort)), U8)
