"""Large, uniform inputs: a count of thousands, a buffer of equal bytes, a long list."""

from __future__ import annotations

from typing import NamedTuple

from gitverify.engines.fuzz.values import Constants
from gitverify.ir.ctype import Pointer, Scalar
from gitverify.semantics.concrete.case import FLAG, Case, Key, Value
from gitverify.semantics.concrete.oracle import Objects, Oracle, Question, simplest

TRIAL_SIZE = 24
_USUAL_SIZES = 300, 8200, 65_540
"""Just past where 8-bit and 16-bit counters, and 32-bit sums of sums, wrap."""
_WRAPS = {8: _USUAL_SIZES[0], 16: _USUAL_SIZES[-1]}
_MOST_FILLS = 8
_STEPS_AN_ITEM = 12


class Recipe(NamedTuple):
    """How to make inputs of any size from a small one."""

    case: Case
    counter: Key | None
    """The answer that says how many items there are. Otherwise they end with a terminator."""
    fill: int

    def build(self, size: int) -> tuple[Case, Oracle]:
        answers = {
            key: answer
            for key, answer in self.case.answers.items()
            if key[0] == "argument" or key == self.counter
        }
        case = Case(answers, self.case.steps + _STEPS_AN_ITEM * size)
        links = 0

        def uniform(question: Question, objects: Objects) -> Value:
            nonlocal links
            ctype, key = question.type, question.key
            if isinstance(ctype, Pointer) and question.usual is None:
                links += 1
                return objects.fresh() if links < size or self.counter else 0
            known = self.case.answers.get(key)
            if question.usual is not None or key[0] != "memory":
                return (
                    known.value
                    if known and isinstance(known.type, Scalar)
                    else simplest(question, objects)
                )
            if isinstance(ctype, Scalar) and ctype.enumerators:
                return ctype.enumerators[0][1]
            return self.fill if self.counter or key[2] < size * ctype.size else 0

        return (case.changing({self.counter: size}) if self.counter else case), uniform


def recipes(case: Case, constants: Constants) -> list[Recipe]:
    counts = [
        key
        for key, (ctype, _, _) in case.answers.items()
        if isinstance(ctype, Scalar) and ctype.sort.kind == "int" and ctype.size > 1
        if ctype is not FLAG and not ctype.enumerators
    ]
    fills = [-1]
    if any(key[0] == "memory" or isinstance(a.type, Pointer) for key, a in case.answers.items()):
        fills += [1, *[c for c in constants.integers if 1 < c < 256]][:_MOST_FILLS]
    return [Recipe(case, count, fill) for count in (*counts[:4], None) for fill in fills]


def sizes(constants: Constants, widths: set[int]) -> list[int]:
    """In the order in which to try them. `widths` are those of integers that may wrap."""
    named = [c for c in constants.integers if 2 * TRIAL_SIZE < c < _USUAL_SIZES[-1]][-4:]
    found = {*_USUAL_SIZES, *[size + extra for size in named for extra in (0, 1, 2)]}
    return sorted(found, key=lambda size: (size not in suspects(widths), size))


def suspects(widths: set[int]) -> list[int]:
    return [size for bits, size in _WRAPS.items() if bits in widths]
