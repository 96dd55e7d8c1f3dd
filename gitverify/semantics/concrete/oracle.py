"""Sources of answers for the questions that a case leaves open."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

from gitverify.ir.ctype import CType, Pointer, Scalar
from gitverify.ir.graph import Parameter
from gitverify.ir.sorts import I64, U64, Sort
from gitverify.semantics.concrete.case import Answer, Key, Origin, Output, Ref, Target, Value


class Question(NamedTuple):
    key: Key
    type: Scalar | Pointer
    usual: Value | None = None
    call: int = 0
    """Which of the run's body-less calls supplies the value, from 1; 0 for the initial state."""
    location: Ref | None = None
    """Where a call's output lands, if the object has a name."""
    optional: bool = True
    """False for a pointer that must have an object to itself."""


class Objects(Protocol):
    """The objects that a pointer may be given."""

    shareable: dict[Target, CType]
    types: dict[Origin, CType]
    answers: dict[Key, Answer]

    def fresh(self) -> Ref: ...


Oracle = Callable[[Question, Objects], Value]


def simplest(question: Question, objects: Objects) -> Value:
    """Initial values, zeros and separate objects. Chains of pointers end at once."""
    if question.usual is not None:
        return question.usual
    if isinstance(question.type, Pointer):
        return 0 if question.key[0] == "memory" else objects.fresh()
    return 0.0 if question.type.sort.kind == "float" else 0


class Model(Protocol):
    """A solver's counterexample, over flat 64-bit addresses. 0 is NULL."""

    def argument(self, input: Parameter) -> int | float: ...

    def memory(self, address: int, sort: Sort, epoch: int) -> int | float:
        """Epoch 0 is the initial memory, and epoch n the memory after the n-th body-less call."""

    def address(self, key: str) -> int | None:
        """Of a global, or of a local in memory (`%name`)."""

    def result(self, call: int, index: int, sort: Sort) -> int | float:
        """Of the n-th body-less call, from 1."""

    def allocation_succeeds(self, ordinal: int) -> bool:
        """From 0."""


class ModelOracle:
    """Answers from a model. Addresses less than `reach` apart are taken to be in one object."""

    def __init__(
        self, model: Model, inputs: Sequence[Parameter], keys: Iterable[str], reach: int
    ) -> None:
        self._model = model
        self._inputs = inputs
        self._reach = reach
        self._bases: dict[Target, int] = {
            key: address for key in keys if (address := model.address(key)) is not None
        }

    def __call__(self, question: Question, objects: Objects) -> Value:
        value = self._number(question)
        if value is None:
            return simplest(question, objects)
        if not isinstance(question.type, Pointer) or not value:
            return value
        address = int(value)
        gaps = [Ref(target, I64.wrap(address - base)) for target, base in self._bases.items()]
        nearest = min(gaps, key=lambda ref: abs(ref.offset), default=None)
        if nearest and abs(nearest.offset) < self._reach and question.optional:
            return nearest
        fresh = objects.fresh()
        self._bases[fresh.target] = address
        return fresh

    def _number(self, question: Question) -> int | float | None:
        model, sort = self._model, question.type.sort
        match question.key:
            case ("argument", index):
                return model.argument(self._inputs[index])
            case ("result", _, _, index):
                return model.result(question.call, index, sort)
            case ("fails", ordinal):
                return int(not model.allocation_succeeds(ordinal))
            case ("writes", *_):
                return 1
            case ("memory", origin, offset):
                location = question.location if isinstance(origin, Output) else Ref(origin, offset)
                if location and (base := self._base(location.target)) is not None:
                    return model.memory(U64.wrap(base + location.offset), sort, question.call)
        return None

    def _base(self, target: Target) -> int | None:
        return self._model.address(target) if isinstance(target, str) else self._bases.get(target)
