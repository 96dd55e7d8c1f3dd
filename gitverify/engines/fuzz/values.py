"""Made-up answers: boundary values, the code's own constants and small well-formed heaps."""

from __future__ import annotations

import math
from random import Random

from gitverify.engines.fuzz.rings import closing, is_link
from gitverify.ir.ctype import CType, Pointer, Record, Scalar, Signature
from gitverify.ir.graph import Check, Fault, Function, operands
from gitverify.ir.sorts import F32, Sort
from gitverify.ir.terms import subterms
from gitverify.semantics.concrete.case import GLOBALS, Ref, Value
from gitverify.semantics.concrete.layout import element, is_bytes
from gitverify.semantics.concrete.oracle import Objects, Question

_ODD_FLOATS = (0.0, -0.0, math.nan, math.inf, -math.inf, 1.0, -1.0, 0.5, 0.1)
_EXTREME_FLOATS = {True: (1e-45, 1.2e-38, 3.4e38), False: (5e-324, 2.3e-308, 1.7e308)}
_TEXT = b'abcxyzABZ0019 \t\n.,-/\\"%'
_ARITHMETIC = (Fault.OVERFLOW, Fault.SHIFT, Fault.CONVERSION)


class Constants:
    """The numbers in the functions that have run so far."""

    def __init__(self) -> None:
        self.integers: list[int] = [0]
        self.floats: list[float] = [0.0]
        self._read: set[Function] = set()

    def read(self, function: Function) -> None:
        if function in self._read:
            return
        self._read.add(function)
        actions = [
            action
            for action in function.actions()
            if not (isinstance(action, Check) and action.fault in _ARITHMETIC)
        ]
        integers, floats = set(self.integers), set(self.floats)
        for term in subterms([term for action in actions for term in operands(action)]):
            if term.op == "sum":
                integers.update((term.value[0], -term.value[0]))
            elif term.op == "const" and term.sort.kind == "int":
                integers.add(term.value)
            elif term.op == "const" and term.sort.kind == "float" and math.isfinite(term.value):
                floats.add(term.value)
        self.integers, self.floats = sorted(integers), sorted(floats)


class Improviser:
    """An oracle. Each input is drawn in one mood, so that its parts suit one another."""

    def __init__(self, random: Random, constants: Constants) -> None:
        self._random = random
        self._constants = constants
        self.change_mood(wildness=0.0)

    def change_mood(self, wildness: float | None = None) -> None:
        choice = self._random.choice
        self._wildness = choice((0.0, 0.1, 0.3, 0.6, 1.0)) if wildness is None else wildness
        calm = wildness == 0.0
        self._nulls = 0.0 if calm else choice((0.0, 0.0, 0.1, 0.3))
        self._aliases = 0.0 if calm else choice((0.0, 0.0, 0.0, 0.4))
        self._surprises = 0.0 if calm else choice((0.0, 0.0, 0.1, 0.5))
        self._closes_rings = self._wildness < 0.6
        """Such a struct may as well be a tree's node, or in a list that ends in NULL."""
        self._empty_rings = 1.0 if calm else choice((1.0, 0.5, 0.2))
        self._zeros = choice((0.0, 0.1, 0.3, 0.6))
        self._signed_zeros = 0.0 if calm else choice((0.0, 0.0, 0.0, 0.5))
        self._smallest, self._largest = choice(((0, 3), (1, 3), (1, 8), (0, 20), (-3, 3)))
        self._pointers_left = choice((1, 2, 4, 8, 20))
        self._successes = choice((0.0, 0.0, 0.7, 1.0))
        self._patience = choice((1, 2, 4, 1000, 1000))
        """After so many calls, a function starts to say that there is no more."""
        self._recent: list[int | float] = []

    def __call__(self, question: Question, objects: Objects) -> Value:
        chance, ctype, kind = self._random.random(), question.type, question.key[0]
        if question.usual is not None:
            if kind == "memory":
                surprising = chance < 2 * self._surprises
            else:
                rare = kind == "writes" and (question.usual or question.key[-1] == GLOBALS)
                surprising = chance < self._surprises * (0.2 if rare else 0.7)
            if not surprising:
                return question.usual
            if kind != "memory":
                return 1 - bool(question.usual)
        if kind == "result" and question.key[2] > self._patience and chance < 0.6:
            return 0
        if isinstance(ctype, Pointer):
            return self._pointer(question, ctype, objects)
        if kind == "memory" and ctype.size == 1 and ctype.name != "_Bool":
            return self._byte(question.key[2])
        zeros = max(self._zeros, self._successes) if kind == "result" else self._zeros
        if kind != "argument" and self._random.random() < zeros:
            return 0
        return self.number(ctype)

    def _pointer(self, question: Question, ctype: Pointer, objects: Objects) -> Value:
        random = self._random.random
        if self._closes_rings and question.optional and is_link(ctype.target):
            is_empty = random() < self._empty_rings
            if (value := closing(question.key, ctype.target, objects, is_empty)) is not None:
                return value
        if question.key[0] != "argument" and isinstance(ctype.target, Record):
            self._pointers_left -= 1
            if self._pointers_left < 0 and random() < 0.8:
                return 0
        if random() < self._nulls and (question.optional or question.key[0] != "argument"):
            return 0
        if question.optional and random() < self._aliases:
            return self.alias(ctype, objects.shareable) or objects.fresh()
        return objects.fresh()

    def alias(self, ctype: Pointer, objects: dict[int | str, CType]) -> Ref | None:
        """A pointer into an object that is already there, and has a fitting type."""
        wanted = ctype.target
        fitting = [
            target
            for target, held in objects.items()
            if element(held) == wanted or (is_bytes(wanted) and is_bytes(element(held)))
        ]
        if not fitting:
            return None
        target = self._random.choice(fitting)
        in_row = isinstance(target, int) and not isinstance(wanted, Record | Signature)
        return Ref(target, self._random.choice((0, 0, 1, 1, 2, 4)) * wanted.size * in_row)

    def _byte(self, offset: int) -> int:
        random = self._random
        chance = random.random()
        if chance < self._zeros / 2 + (0.15 if offset >= self._largest else 0.0):
            return 0
        if random.random() < self._wildness:
            return random.getrandbits(8)
        near = random.choice(self._constants.integers)
        return near if 0 < near < 256 and random.random() < 0.6 else random.choice(_TEXT)

    def number(self, ctype: Scalar, wild: bool = False) -> int | float:
        random = self._random
        if ctype.enumerators:
            return random.choice(ctype.enumerators)[1]
        if ctype.name == "_Bool":
            return random.getrandbits(1)
        wild = wild or random.random() < self._wildness
        if self._recent and random.random() < 0.12:
            value = random.choice(self._recent)
            if ctype.sort.kind == "float" or isinstance(value, int):
                return value
        value = (
            self._float(ctype.sort, wild)
            if ctype.sort.kind == "float"
            else self._integer(ctype, wild)
        )
        if len(self._recent) < 8:
            self._recent.append(value)
        return value

    def _integer(self, ctype: Scalar, wild: bool) -> int:
        random, bits = self._random, 8 * ctype.size
        if not wild:
            return random.randint(
                self._smallest if ctype.sort.signed else max(self._smallest, 0), self._largest
            )
        nudge = random.choice((0, 0, 1, -1))
        match random.randrange(8):
            case 0 | 1 | 2:
                return random.choice(self._constants.integers) + nudge
            case 3:
                return random.choice((0, 1 << bits - 1, -(1 << bits - 1))) + nudge
            case 4:
                return random.choice((1, 1, -1)) * (1 << random.randrange(bits)) + nudge
            case 5:
                return random.randint(-130, 260)
            case 6:
                return random.getrandbits(random.randint(1, bits))
        return random.getrandbits(bits) - (1 << bits - 1)

    def _float(self, sort: Sort, wild: bool) -> float:
        random = self._random
        sign = random.choice((1, 1, -1))
        if random.random() < self._signed_zeros:
            return sign * 0.0
        if not wild:
            ordinary = random.uniform(self._smallest, self._largest)
            return round(ordinary, random.choice((0, 1, 3, 17)))
        match random.randrange(8):
            case 0 | 1:
                return random.choice(_ODD_FLOATS)
            case 2 | 3:
                near = random.choice((*self._constants.floats, *self._constants.integers[:20]))
                return near * random.choice((1.0, 1.0, -1.0, 1.01, random.uniform(0.5, 1)))
            case 4:
                return sign * random.choice(_EXTREME_FLOATS[sort is F32])
            case 5:
                return sign * math.pow(10, random.uniform(-40, 40))
        return sign * math.pow(10, random.uniform(-3, 4))
