"""Run a graph's segments on small random inputs, and record the states that they reach."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import cycle, islice
from random import Random
from typing import Any

from gitverify.effort import Effort
from gitverify.errors import Unsupported
from gitverify.ir import concrete
from gitverify.ir.graph import ENTRY
from gitverify.ir.integers import eq
from gitverify.ir.sorts import BOOL, integer
from gitverify.ir.terms import Term, and_, const, subterms, variables
from gitverify.kernel.segments import Segment, Segments
from gitverify.smt.solver import Care, solve

_RUNS = 120
_MOST_RUNS = 800
_NUMBERS = 600
_AIMED_RUNS = 24
_AIMING_EFFORT = 0.5
_SHORT_RUN, _LONG_RUN = 40, 1200
_KEPT_PER_RUN = 8
_ENOUGH_STATES = 150
_LARGEST_BITS = 160
_SCALES = (4, 12, 12, 40, 40, 300, 5000)


class State(dict[Term, Any]):
    """The values at a cut point. An input gets its value when it is first read."""

    def __init__(self, draw: Callable[[Term], Any], values: dict[Term, Any]) -> None:
        super().__init__(values)
        self._draw = draw
        self.may_have_wrapped = False

    def __missing__(self, symbol: Term) -> Any:
        value = self[symbol] = self._draw(symbol)
        return value

    def changed(self, values: dict[Term, Any]) -> State:
        return State(self._draw, self | values)


Evaluator = Callable[[State], tuple[Any, ...] | None]


def evaluator(conditions: Sequence[Term], outputs: Sequence[Term]) -> Evaluator:
    """A function from a state to the outputs' values, or to None unless the conditions hold."""
    names: dict[Term, str] = {}
    scope = dict(concrete.RUNTIME)
    lines = ["def evaluate(state):"]
    for index, root in enumerate((*conditions, *outputs)):
        for term in subterms((root,), names):
            name = names[term] = f"t{term.id}"
            try:
                text = concrete.source(term, [names[arg] for arg in term.args])
            except Unsupported:
                scope[f"k{term.id}"], text = term, f"state[k{term.id}]"
            lines.append(f"{name} = {text}")
        if index < len(conditions):
            lines.append(f"if not {names[root]}: return None")
    lines.append(f"return ({''.join(f'{names[term]},' for term in outputs)})")
    exec("\n ".join(lines), scope)
    compiled: Evaluator = scope["evaluate"]
    return compiled


def is_small(term: Term, value: int) -> bool:
    """Whether a value is far from the ends of its sort, a large unsigned one being negative."""
    bits = term.sort.bits
    return bits < 32 or abs(integer(bits, True).wrap(value)) < 1 << bits // 2


class Runs:
    """`watched` are the registers whose growth might make a guard wrap."""

    def __init__(self, segments: Segments, watched: Collection[Term], effort: Effort) -> None:
        self._random = Random(0)
        self._watched = [register for register in watched if register.sort.bits]
        self._onward: dict[int, list[tuple[Segment, Evaluator]]] = defaultdict(list)
        for step in segments.steps:
            outputs = list(step.values.values())
            self._onward[step.source].append((step, evaluator(step.conditions, outputs)))
        probes = [probe for each in segments.probes.values() for probe in each]
        tested = subterms(c for segment in (*segments.steps, *probes) for c in segment.conditions)
        numbers = {t.value for t in tested if t.op == "const" and t.sort.kind == "int"}
        self.constants = sorted(number for number in numbers if abs(number) < 1 << 30) or [0]
        """Those that the program compares with."""
        self._numbers = [self._number() for _ in range(_NUMBERS)]
        self.states: dict[int, list[State]] = {cut: [] for cut in segments.cuts}
        for number in range(_MOST_RUNS):
            effort.check()
            if number >= _RUNS and min(map(len, self.states.values())) >= _ENOUGH_STATES:
                break
            length = _LONG_RUN if number % 40 == 39 else _SHORT_RUN
            for cut, states in self.run(ENTRY, self.state({}), length).items():
                if number < _RUNS or len(self.states[cut]) < _ENOUGH_STATES:
                    self.states[cut] += states
        aiming = effort.within(_AIMING_EFFORT)
        for step, _ in self._onward[ENTRY]:
            if len(self.states[step.target]) < _ENOUGH_STATES // 4:
                self._aim_at(step, aiming)
        for states in self.states.values():
            self._random.shuffle(states)

    def _aim_at(self, step: Segment, effort: Effort) -> None:
        """Let a solver pass a first step that random inputs seldom do, with one input random."""
        inputs = [symbol for symbol in variables(*step.conditions) if symbol.sort.kind == "int"]
        if not inputs or solve(and_(*step.conditions), effort).status != "sat":
            return
        for symbol in islice(cycle(inputs), _AIMED_RUNS):
            pinned = eq(symbol, const(self._draw(symbol), symbol.sort))
            for formula in (and_(*step.conditions, pinned), and_(*step.conditions)):
                if values := solve(formula, effort, Care.VALUES, inputs).values:
                    for cut, states in self.run(ENTRY, self.state(values)).items():
                        self.states[cut] += states
                    break

    def state(self, values: dict[Term, Any]) -> State:
        return State(self._draw, values)

    def _number(self) -> int:
        random = self._random
        if random.random() < 0.1:
            return int(random.choice(self.constants) + random.randint(-1, 1))
        return random.randint(0, random.choice(_SCALES)) * random.choice((1, 1, 1, 1, -1))

    def _draw(self, symbol: Term) -> Any:
        chance = self._random.random()
        if symbol.sort is BOOL:
            # What cannot be computed, such as a claim of divisibility, is taken to hold.
            return symbol.op == "apply" or chance < 0.5
        number = self._numbers[int(chance * len(self._numbers))]
        return number / 4 if symbol.sort.kind == "float" else symbol.sort.wrap(number)

    def run(self, cut: int, state: State, length: int = _SHORT_RUN) -> dict[int, list[State]]:
        """A few of the states that one run passes through, at each cut point."""
        visited: dict[int, list[State]] = defaultdict(list)
        for _ in range(length):
            visited[cut].append(state)
            taken = ((step, evaluate(state)) for step, evaluate in self._onward[cut])
            step, values = next(((s, v) for s, v in taken if v is not None), (None, ()))
            if not step or any(type(v) is int and v.bit_length() > _LARGEST_BITS for v in values):
                break
            registers = {r: v for r, v in state.items() if "@input " not in str(r.value)}
            before, cut = state, step.target
            state = self.state(registers | dict(zip(step.values, values, strict=True)))
            state.may_have_wrapped = before.may_have_wrapped or not all(
                is_small(register, state.get(register, 0)) for register in self._watched
            )
        return {cut: self._few(states) for cut, states in visited.items()}

    def _few(self, states: list[State]) -> list[State]:
        if len(states) <= _KEPT_PER_RUN:
            return states
        return [*states[:2], *self._random.sample(states[2:-1], _KEPT_PER_RUN - 3), states[-1]]
