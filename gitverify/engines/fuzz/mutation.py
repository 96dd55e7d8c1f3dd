"""Small changes to an input that reached something new."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, NamedTuple

from gitverify.engines.fuzz.values import Improviser
from gitverify.ir.ctype import CType, Pointer, Scalar
from gitverify.semantics.concrete.case import FLAG, Case, Key, Ref, Target, Value

_MOST_GOALS = 40
_MOST_JOINS = 8
_SHORTEST_LIMIT, _LONGEST_LIMIT = 12, 4096
_STEPS_A_CHARACTER = 60


class Seed(NamedTuple):
    case: Case
    compared: dict[int, tuple[Any, Any]]
    """The operands that each comparison last had."""
    objects: dict[Target, CType]
    stretches: frozenset[int]
    clean: bool


def _lengthened(case: Case, terminator: Key, size: int) -> Case:
    _, origin, length = terminator
    end = case.answers[terminator]
    filled = {("memory", origin, at): end._replace(value=ord("a")) for at in range(length, size)}
    answers = case.answers | filled | {("memory", origin, size): end}
    return Case(answers, case.steps + _STEPS_A_CHARACTER * size)


class Mutator:
    def __init__(self, random: Random, improviser: Improviser) -> None:
        self._random = random
        self._improviser = improviser
        self.outcomes: dict[int, set[int]] = {}
        """For each comparison: which of less, equal and greater it has seen."""
        self._goals: dict[int, set[tuple[Key, Any]]] = {}

    def mutant(self, seed: Seed) -> Case:
        random, case = self._random, seed.case
        keys = list(case.answers)
        if not keys:
            return case
        chance = random.random()
        if chance < 0.35 and (steered := self._steer(seed, keys)):
            return case.changing(steered)
        if chance < 0.5 and (jittered := self._jitter(case)):
            return case.changing(jittered)
        if chance > 0.92:
            kept = keys[: random.randrange(len(keys))]
            return Case({key: case.answers[key] for key in kept}, case.steps)
        chosen = [self._pick(keys) for _ in range(random.choice((1, 1, 1, 2, 2, 4)))]
        return case.changing({key: self._other_value(seed, key, keys) for key in chosen})

    def worded(self, case: Case, words: Sequence[bytes]) -> Case | None:
        """One of its strings made a word that it may be compared with. Earlier are likelier."""
        starts = [
            key
            for key, answer in case.answers.items()
            if key[0] == "memory" and key[2:] == (0,) and answer.type.size == 1
        ]
        if not (starts and words):
            return None
        start = self._random.choice(self._random.choice((starts, starts[:2])))
        word = words[int(self._random.expovariate(0.25)) % len(words)]
        byte = case.answers[start]._replace(usual=None)
        spelt = {(*start[:2], at): byte._replace(value=n) for at, n in enumerate(word + b"\0")}
        return Case(case.answers | spelt, case.steps + _STEPS_A_CHARACTER * len(word))

    def aimed(self, case: Case, compared: dict[int, tuple[Any, Any]]) -> Iterator[Case]:
        """For each new value that an answer was compared with, the case with that value."""
        latest = {
            answer.value & 255 if answer.type.size == 1 else answer.value: key
            for key, answer in case.answers.items()
            if isinstance(answer.value, int)
            if isinstance(answer.type, Scalar) and answer.type is not FLAG
        }
        for site, (a, b) in compared.items():
            goals = self._goals.setdefault(site, set())
            for mine, goal in ((a, b), (b, a)):
                key = latest.get(mine) if isinstance(mine - goal, int) else None
                if key and mine != goal and (key, goal) not in goals and len(goals) < _MOST_GOALS:
                    goals.add((key, goal))
                    yield case.changing({key: goal})

    def joined(self, case: Case, site: int, pointers: Sequence[Ref | None]) -> Iterator[Case]:
        """For two input objects that were compared, the case in which they are one."""
        numbers = sorted({p.target for p in pointers if p and isinstance(p.target, int)})
        if len(numbers) < 2:
            return
        earlier, later = map(Ref, numbers)
        keys = [key for key, answer in case.answers.items() if answer.value == later]
        goals = self._goals.setdefault(site, set())
        if keys and len(goals) < _MOST_JOINS:
            goals.add((keys[0], len(goals)))
            yield case.changing(dict.fromkeys(keys, earlier))

    def resized(self, case: Case, compared: dict[int, tuple[Any, Any]]) -> Iterator[Case]:
        """For each new limit that a string's length may have met, the string made that long."""
        ends = {
            key[2]: key
            for key, (ctype, value, _) in case.answers.items()
            if key[0] == "memory" and ctype.size == 1 and not value and len(key) == 3
            if key[2] > 1 and ("memory", key[1], key[2] - 1) in case.answers
        }
        for site, (a, b) in compared.items() if ends else ():
            goals = self._goals.setdefault(site, set())
            length, goal = min(a, b), max(a, b)
            if (
                length in ends
                and _SHORTEST_LIMIT <= goal <= _LONGEST_LIMIT
                and isinstance(goal, int)
            ):
                for size in (goal, goal + 1):
                    if ((), size) not in goals and len(goals) < _MOST_GOALS:
                        goals.add(((), size))
                        yield _lengthened(case, ends[length], size)

    def _jitter(self, case: Case) -> dict[Key, Value]:
        """Fill every float's mantissa but stay on the path, to bring out rounding."""
        return {
            key: answer.value * self._random.uniform(0.8, 1.2)
            for key, answer in case.answers.items()
            if isinstance(answer.value, float) and answer.usual is None
        }

    def _pick(self, keys: list[Key]) -> Key:
        """Arguments come first and the cause of a fault last, so both ends are favoured."""
        return self._random.choice(self._random.choice((keys, keys, keys[:6], keys[-3:])))

    def _steer(self, seed: Seed, keys: list[Key]) -> dict[Key, Value]:
        """Move an answer so that a comparison may come out another way."""
        random, answers = self._random, seed.case.answers
        if not seed.compared:
            return {}
        sites = random.choices(list(seed.compared), k=4)
        site = min(sites, key=lambda site: len(self.outcomes[site]))
        mine, goal = seed.compared[site]
        numbers = [key for key in keys if type(answers[key].value) is type(mine)]
        numbers = [
            k
            for k in numbers
            if isinstance(answers[k].type, Scalar) and answers[k].type is not FLAG
        ]
        if not numbers:
            return {}
        if random.random() < 0.5:
            mine, goal = goal, mine
        if type(mine) is not type(goal):
            return {}
        step = random.choice((0, 0, 1, -1))
        for a, b in ((mine, goal), (goal, mine)):
            same = [key for key in numbers if answers[key].value in (a, a - 256)]
            if same and random.random() < 0.7:
                if isinstance(b, float):
                    gap = random.choice((math.ulp(b), b * random.random() / 2))
                    return {self._pick(same): b + step * gap}
                return {self._pick(same): b + step}
        key = self._pick(numbers)
        value = answers[key].value
        assert not isinstance(value, Ref)
        if isinstance(value, float) and mine and random.random() < 0.4:
            return {key: value * (goal / mine)}
        return {key: value + random.choice((1, 1, -1)) * (goal - mine) + step}

    def _other_value(self, seed: Seed, key: Key, keys: list[Key]) -> Value:
        random = self._random
        ctype, value, _ = seed.case.answers[key]
        chance = random.random()
        if isinstance(ctype, Pointer):
            if value and chance < 0.45:
                return 0
            alias = self._improviser.alias(ctype, seed.objects) if chance > 0.7 else None
            return alias or Ref(seed.case.unused_object() + random.randrange(1000))
        assert not isinstance(value, Ref)
        if ctype.name == "_Bool":
            return 1 - value
        if ctype.enumerators or chance < 0.5:
            return self._improviser.number(ctype, wild=chance < 0.35)
        if chance < 0.62:
            other = seed.case.answers[self._pick(keys)].value
            return other if type(other) is type(value) else 0
        if isinstance(value, float):
            factor = random.choice((-1, 2, 0.5, random.random(), random.uniform(0.9, 1.1)))
            return value * factor if chance < 0.95 else value + 1
        if chance < 0.8:
            return value + random.choice((1, -1, 1, -1, 2, -2, 8))
        return random.choice((0, -value, value * 2, value ^ 1 << random.randrange(8 * ctype.size)))
