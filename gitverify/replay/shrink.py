"""Simplify an input for a reader, keeping its verdict: few objects, small numbers, no surprises."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

from gitverify.effort import Effort
from gitverify.ir.ctype import Pointer, Scalar
from gitverify.semantics.concrete.case import Answer, Case, Key, Ref, Value
from gitverify.semantics.concrete.trial import Interpreter, Trial
from gitverify.verdict import Verdict

_MOST_STEPS = 60_000
_RUN_COST = 60


def shrink(interpreter: Interpreter, trial: Trial, effort: Effort) -> Trial:
    shrinker = _Shrinker(interpreter, trial, effort)
    for _ in range(2):
        before = shrinker.best
        shrinker.simplify()
        if shrinker.best is before:
            break
    return shrinker.best


def _plainest(answer: Answer) -> Value:
    if answer.usual is not None:
        return answer.usual
    if isinstance(answer.type, Scalar) and answer.type.enumerators:
        return answer.type.enumerators[0][1]
    return 0.0 if answer.type.sort.kind == "float" else 0


def _differs(a: Value, b: Value) -> bool:
    return repr(a) != repr(b)


class _Shrinker:
    def __init__(self, interpreter: Interpreter, trial: Trial, effort: Effort) -> None:
        self.best = trial
        self._interpreter = interpreter
        self._effort = effort
        self._steps_spent = 0

    @property
    def _spent(self) -> bool:
        return self._steps_spent > _MOST_STEPS or self._effort.is_spent

    def _accepts(self, values: dict[Key, Value], shorter: bool = False) -> bool:
        case = self.best.case
        values = {key: value for key, value in values.items() if key in case.answers}
        return bool(values) and not self._spent and self._adopts(case.changing(values), shorter)

    def _adopts(self, case: Case, shorter: bool = False) -> bool:
        best = self.best
        if self._spent:
            return False
        mending = best.verdict is Verdict.FIXED
        trial = self._interpreter.attempt(case, mending=mending)
        self._steps_spent += _RUN_COST + sum(len(machine.path) for machine in trial.machines)
        if trial.rank < best.rank or (
            shorter and len(trial.case.answers) >= len(best.case.answers)
        ):
            return False
        self.best = trial
        return True

    def simplify(self) -> None:
        answers = self.best.case.answers
        self._flatten([key for key, answer in answers.items() if answer.usual is not None])
        for key in list(answers):
            if key[0] == "argument":
                self._simplify(key)
        answers = self.best.case.answers
        self._flatten([key for key in answers if isinstance(answers[key].type, Scalar)])
        for key in list(self.best.case.answers):
            if key[0] != "argument" and not self._spent:
                self._simplify(key)
        for key in reversed(list(self.best.case.answers)):
            if key[0] == "memory" and not self._spent:
                self._drop(key)

    def _drop(self, key: Key) -> None:
        """Take a character out of a string."""
        answers = self.best.case.answers
        _, origin, offset = key
        moved: dict[Key, Value] = {}
        while (later := answers.get(("memory", origin, offset + 1))) and later.type.size == 1:
            moved["memory", origin, offset] = later.value
            offset += 1
        if moved and key in answers and answers[key].type.size == 1:
            self._accepts(moved, shorter=True)

    def _flatten(self, keys: list[Key]) -> None:
        """Give as many answers as possible their plainest value, by halves."""
        answers = self.best.case.answers
        keys = [
            k for k in keys if k in answers and _differs(answers[k].value, _plainest(answers[k]))
        ]
        if self._spent or self._accepts({key: _plainest(answers[key]) for key in keys}):
            return
        # A long uniform buffer reads better whole than with holes in it.
        if len(keys) > 1 and (len(keys) < 64 or len({answers[key].value for key in keys}) > 4):
            self._flatten(keys[len(keys) // 2 :])
            self._flatten(keys[: len(keys) // 2])

    def _simplify(self, key: Key) -> None:
        answer = self.best.case.answers.get(key)
        if answer is None or (answer.usual is not None and answer.value == answer.usual):
            return
        ctype, value, _ = answer
        if isinstance(ctype, Pointer):
            self._simplify_pointer(key, value)
        elif isinstance(value, float):
            self._first(key, value, _rounder(value))
        elif ctype.enumerators:
            self._first(key, value, iter([number for _, number in ctype.enumerators[:8]]))
        elif isinstance(value, int) and value:
            plain = (0, ord("a"), ord("b")) if ctype.name == "char" else (0, 1, 2)
            if not self._first(key, value, iter(plain)) and ctype.name != "char":
                self._halve(key, value)

    def _first(self, key: Key, value: Value, candidates: Iterator[Value]) -> bool:
        return any(not _differs(value, c) or self._accepts({key: c}) for c in candidates)

    def _halve(self, key: Key, value: int) -> None:
        if value < 0 and (self._accepts({key: -1}) or value == -1):
            return
        low_bits = (value & mask for mask in (0x1F, 0xFF, 0xFFFF, 0xFFFFFFFF) if mask < abs(value))
        value = next((low for low in low_bits if self._accepts({key: low})), value)
        sign, good, bad = (1 if value > 0 else -1), abs(value), 2
        # Find the order of magnitude first, so that 64 bits do not cost 64 runs.
        for bits in range(2, good.bit_length(), 1 + good.bit_length() // 16):
            if self._accepts({key: sign * (1 << bits)}):
                good = 1 << bits
                break
            bad = 1 << bits
        if good - bad > 1 and self._accepts({key: sign * (good - 1)}):
            good -= 1
            while good - bad > 1 and not self._spent:
                middle = (good + bad) // 2
                good, bad = (middle, bad) if self._accepts({key: sign * middle}) else (good, middle)

    def _simplify_pointer(self, key: Key, value: Value) -> None:
        case = self.best.case
        if value and key[0] == "memory" and self._accepts({key: 0}):
            return
        if not isinstance(value, Ref):
            if key[0] != "memory":
                self._accepts({key: Ref(case.unused_object())})
            return
        holders = Counter(a.value.target for a in case.answers.values() if isinstance(a.value, Ref))
        if holders[value.target] > 1 or isinstance(value.target, str) or value.offset:
            # The pointer gets an object of its own, with a copy of what it saw.
            fresh = case.unused_object()
            copied = {
                ("memory", fresh, cell[2] - value.offset): answer
                for cell, answer in case.answers.items()
                if cell[:2] == ("memory", value.target)
            }
            self._adopts(Case(case.answers | copied, case.steps).changing({key: Ref(fresh)}))


def _rounder(value: float) -> Iterator[float]:
    yield from (0.0, 1.0, -1.0, 2.0, 0.5)
    if math.isfinite(value):
        yield from (float(f"{value:.{digits}g}") for digits in (1, 2, 3, 5, 8))
