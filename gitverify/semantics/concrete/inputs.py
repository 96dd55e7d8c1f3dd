"""The input that the runs of one trial share, completed as they ask for it."""

from __future__ import annotations

import math
from collections.abc import Sized
from typing import Any

from gitverify.ir.concrete import operator
from gitverify.ir.ctype import BYTE, CType, Pointer, Scalar
from gitverify.ir.sorts import F64, POINTER
from gitverify.semantics.concrete.blocks import SLOT_BITS, codec
from gitverify.semantics.concrete.case import (
    Abandoned,
    Answer,
    Case,
    Key,
    Origin,
    Ref,
    Target,
    Value,
)
from gitverify.semantics.concrete.oracle import Oracle, Question

NAMED, HEAP, STACK = 1, 2, 3
_SLOTS = 1 << 22
_MIDDLE = 1 << SLOT_BITS - 1
_SCATTER = 0x1E3779
_GARBAGE = (0xA5, 0x5A)


class Inputs:
    """`variant` picks one of two worlds that differ only in addresses and in garbage."""

    def __init__(self, case: Case, oracle: Oracle, variant: int = 0) -> None:
        self.answers: dict[Key, Answer] = {}
        """What was really asked."""
        self.asked_after: dict[Key, int] = {}
        """For each answer, the steps that the run which first asked had taken."""
        self.path: Sized = ()
        """That of the run in progress."""
        self.types: dict[Origin, CType] = {}
        """As the first run to meet each saw it. Offsets in keys follow this layout."""
        self.shareable: dict[Target, CType] = {}
        self.garbage = _GARBAGE[variant]
        self._case = case
        self._oracle = oracle
        self._variant = variant
        self._unused = 0
        self._bytes: dict[Origin, dict[int, int]] = {}
        self._bases: dict[Target, int] = {}
        self._targets: dict[int, Target] = {}

    def base(self, space: int, serial: int) -> int:
        # Scattered slots keep a wild index from landing in a neighbour. The variant mirrors them.
        slot = (serial * 4 + space) * _SCATTER % _SLOTS
        if self._variant:
            slot = 2 * _SLOTS - slot
        return slot << SLOT_BITS | _MIDDLE + (self._variant * (serial + 1) % 4096 << 12)

    def address(self, target: Target) -> int:
        if target not in self._bases:
            self._bases[target] = base = self.base(NAMED, len(self._bases))
            self._targets[base >> SLOT_BITS] = target
        return self._bases[target]

    def locate(self, address: int) -> Ref | None:
        target = self._targets.get(address >> SLOT_BITS)
        return None if target is None else Ref(target, address - self._bases[target])

    def keys(self) -> list[str]:
        """The globals and functions whose addresses were taken."""
        return [target for target in self._bases if isinstance(target, str)]

    def fresh(self) -> Ref:
        self._unused = self._unused + 1 if self._unused else self._case.unused_object()
        return Ref(self._unused)

    def ask(self, question: Question) -> Any:
        """The answer as a register holds it."""
        key, ctype = question.key, question.type
        answer = self.answers.get(key)
        if answer is None:
            given = self._case.answers.get(key)
            if given is None or given.type.sort.kind != ctype.sort.kind:
                value = self._oracle(question, self)
            else:
                value = given.value
            value = self._admit(question, value)
            answer = self.answers[key] = Answer(ctype, value, question.usual)
            self.asked_after[key] = len(self.path)
        elif answer.type.sort is not ctype.sort:
            # The runs disagree about its type, so it is not the same question.
            return self.ask(question._replace(key=(*key, ctype.sort.name)))
        value = answer.value
        return self.address(value.target) + value.offset if isinstance(value, Ref) else value

    def _admit(self, question: Question, value: Value) -> Value:
        ctype = question.type
        if isinstance(ctype, Scalar):
            assert not isinstance(value, Ref)
            if ctype.sort.kind == "float":
                return _rounded(float(value), ctype)
            return int(bool(value)) if ctype.name == "_Bool" else ctype.sort.wrap(int(value))
        if not isinstance(value, Ref):
            return int(value)
        if isinstance(value.target, int):
            if value.target not in self.types:
                self.types[value.target] = ctype.target
                if question.optional:
                    self.shareable[value.target] = ctype.target
            elif not question.optional or value.target not in self.shareable:
                raise Abandoned("a restrict pointer is aliased")
        return value

    def read(self, question: Question) -> bytes:
        """The bytes of a scalar in memory, consistent with any that overlap it."""
        _, origin, offset = question.key
        known = self._bytes.get(origin)
        if known is None:
            known = self._bytes[origin] = {}
        if question.type.size == 1:
            if offset not in known:
                known[offset] = self.ask(question) & 255
            return bytes((known[offset],))
        span = range(offset, offset + question.type.size)
        if known.keys().isdisjoint(span):
            data = codec(question.type).pack(self.ask(question))
            known.update(zip(span, data, strict=True))
            return data
        for index, at in enumerate(span):
            if at not in known:
                usual = question.usual
                if isinstance(usual, Ref) or question.type.sort is POINTER:
                    usual = None
                byte = None if usual is None else codec(question.type).pack(usual)[index]
                known[at] = self.ask(Question(("memory", origin, at), BYTE, byte, question.call))
        return bytes([known[at] for at in span])


def _rounded(value: float, ctype: Scalar | Pointer) -> float:
    rounded: float = operator("convert", ctype.sort, None, F64)(value)
    return rounded if rounded == rounded else math.nan
