"""Run a transition system on random inputs. The states that it meets are regions of one point."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from random import Random
from typing import Any

from gitverify.effort import METER, Effort
from gitverify.ir.concrete import RUNTIME, source
from gitverify.ir.graph import ENTRY
from gitverify.ir.sorts import BOOL
from gitverify.ir.terms import Term, subterms
from gitverify.kernel.temporal import Move, Region, constant
from gitverify.semantics.symbolic.system import CUT, System

_COST_OF_A_STEP = 1.5e-5
_LARGEST_BITS = 160
_OUTLIER = 1 << 20
_TAME_WALKS = 8


@cache
def compiled(registers: tuple[Term, ...], terms: tuple[Term, ...]) -> Callable[..., list[Any]]:
    """From the values of the registers to those of the terms."""
    lines = [f"def run({', '.join(f't{register.id}' for register in registers)}):"]
    for term in subterms(terms, registers):
        lines.append(f" t{term.id} = {source(term, [f't{arg.id}' for arg in term.args])}")
    lines.append(f" return [{', '.join(f't{term.id}' for term in terms)}]")
    scope = dict(RUNTIME)
    exec("\n".join(lines), scope)
    run: Callable[..., list[Any]] = scope["run"]
    return run


class Walks:
    def __init__(self, system: System, landmarks: Sequence[int]) -> None:
        """Inputs are often drawn near the `landmarks`."""
        self._system, self._landmarks = system, landmarks
        self._random = Random(0)
        self._walks = 0
        self.steps: dict[Region, dict[Region, tuple[int, ...]]] = {}
        """For each state, the successors seen, each with inputs that lead there."""
        self.faults: dict[int, list[tuple[Region, tuple[int, ...]]]] = {}
        """For each fault that was met, the states and inputs of the shortest run to it."""

    def extend(self, steps: int, length: int, effort: Effort) -> None:
        while steps > 0 and not effort.is_spent:
            taken = self._walk(length)
            METER.running += _COST_OF_A_STEP * taken
            steps -= taken
            self._walks += 1

    def _walk(self, length: int) -> int:
        state = Region(ENTRY, self._random.choice(self._system.starts))
        # Loops often need the same input again and again, so some walks have habits.
        habits: dict[Term, int] = {}
        loyalty = self._random.choice((0, 0.7, 1))
        run: list[tuple[Region, tuple[int, ...]]] = []
        seen = set()
        while len(run) < length:
            for drawn in self._system.inputs[state.location]:
                if drawn not in habits or self._random.random() >= loyalty:
                    habits[drawn] = self._draw(drawn, state)
            step = state, tuple(habits[drawn] for drawn in self._system.inputs[state.location])
            if step in seen:
                break
            seen.add(step)
            run.append(step)
            following = self._following(*step)
            if following.location < CUT:
                self.faults[following.location] = min(
                    self.faults.get(following.location, run), run, key=len
                )
            is_huge = any(
                value and value.bit_length() > _LARGEST_BITS for value in following.values
            )
            if following.location < 0 or is_huge:
                break
            self.steps.setdefault(state, {}).setdefault(following, step[1])
            state = following
        return len(run)

    def _draw(self, drawn: Term, state: Region) -> int:
        random = self._random
        if drawn.sort is BOOL:
            return random.randrange(2)
        # The first walks keep to small numbers, which make plain witnesses.
        kind = random.random() * min(1, self._walks / _TAME_WALKS)
        if kind < 0.45:
            value = random.randint(-1, 2)
        elif kind < 0.6:
            value = random.randint(-10, 10)
        elif kind < 0.93:
            near = random.choice((self._landmarks, state.values or self._landmarks))
            value = (random.choice(near) or 0) + random.randint(-1, 1)
        elif kind < 0.96 and drawn.sort.bits:
            value = int(random.choice((drawn.sort.low, drawn.sort.high)))
        else:
            value = random.randint(-_OUTLIER, _OUTLIER)
        return drawn.sort.wrap(value)

    def _following(self, state: Region, inputs: tuple[int, ...]) -> Region:
        system = self._system
        registers = system.live[state.location] + system.inputs[state.location]
        transitions = system.table[state.location]
        guards = compiled(registers, tuple([each.guard for each in transitions]))
        target, _, updates = transitions[guards(*state.values, *inputs).index(True)]
        values = compiled(
            registers, tuple([updates.get(r, r) for r in system.live.get(target, ())])
        )
        return Region(target, tuple(values(*state.values, *inputs)))

    def is_within(self, state: Region, condition: Term) -> bool:
        return bool(compiled(self._system.live[state.location], (condition,))(*state.values)[0])

    def cover(self, state: Region) -> tuple[Region, ...] | None:
        is_known = state in self.steps and not self._system.inputs[state.location]
        return tuple(self.steps[state]) if is_known else None

    def moves(self, state: Region) -> list[Move]:
        drawn = self._system.inputs[state.location]
        return [
            Move(tuple(map(constant, inputs, drawn)), (following,))
            for following, inputs in self.steps.get(state, {}).items()
        ]
