"""The fuzzing loop: which input to try next, and which results to hand on."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator
from random import Random

from gitverify.deadline import Deadline
from gitverify.engines.fuzz.mutation import Mutator, Seed
from gitverify.engines.fuzz.stretching import TRIAL_SIZE, Recipe, recipes, sizes
from gitverify.engines.fuzz.values import Constants, Improviser
from gitverify.interpreter.case import DEFAULT_STEPS, Case
from gitverify.interpreter.oracle import Oracle
from gitverify.interpreter.trial import GRAVE, WEAK, Interpreter, Trial
from gitverify.ir.graph import Assign, Assume, Check, Fault, Function
from gitverify.ir.problem import Problem

# Effort is counted in steps, not seconds, so that a search does the same on every machine.
_RUN_COST = 60
_STEPS_A_SECOND = 250_000
_WARM_UP = 30_000
"""The effort before large inputs are tried."""
_PATIENCE = 25_000
"""The effort spent on looking for a graver or clearer difference than the one in hand."""
_LINGER_SECONDS = 0.15
_CALM_RUNS = 4
_DEEPER = 30
_WAYS = 3
_HARMLESS = (Fault.OVERFLOW, Fault.SHIFT, Fault.CONVERSION, Fault.ASSUMPTION)


class Fuzzer:
    def __init__(self, problem: Problem) -> None:
        self.runs = 0
        self.clean_runs = 0
        self._interpreter = Interpreter(problem)
        self._random = Random(0)
        self._constants = Constants()
        self._improviser = Improviser(self._random, self._constants)
        self._mutator = Mutator(self._random, self._improviser)
        self._seeds: list[Seed] = []
        self._clean_seeds: list[Seed] = []
        self._faulty: dict[object, list[Case]] = {}
        self._aimed: deque[Case] = deque()
        self._aiming = False
        self._features: set[object] = set()
        self._functions: set[Function] = set()
        self._loops = self._risky = False
        self._effort = self._large_effort = 0
        self._shortest: int | None = None
        """The fewest steps that a clean run took."""
        self._slow: Case | None = None
        self._large = self._large_trials()
        self._deadline = Deadline(0)
        self._offered: Counter[object] = Counter()

    def search(self, deadline: Deadline) -> Iterator[Case]:
        """Inputs on which the runs disagree, gravest first. A later call goes on from here."""
        self._deadline = deadline
        while not deadline.passed:
            if found := self._candidate(self._next_trial()):
                yield from self._best_near(found)

    def mended(self, deadline: Deadline) -> Case | None:
        """An input on which old faults and new does not."""
        self._deadline = deadline
        waiting = [case for cases in self._faulty.values() for case in cases]
        while waiting or not deadline.passed:
            trial = self._try(waiting.pop() if waiting else self._next_case(), mending=True)
            if trial.verdict and self._interpreter.reliable(trial):
                return trial.case
        return None

    def _candidate(self, trial: Trial) -> Trial | None:
        if trial.verdict is None:
            return None
        # What keeps failing to replay should not use up the time: it is offered ever more rarely.
        kind = trial.failure[:2] if trial.failure else trial.differences[0][:2]
        self._offered[kind] += 1
        if self._offered[kind].bit_count() > 1 and self._offered[kind] > 8:
            return None
        return self._interpreter.reliable(trial)

    def _best_near(self, first: Trial) -> Iterator[Case]:
        found = [first]
        until, linger = self._effort + _PATIENCE, Deadline(_LINGER_SECONDS)
        while self._effort < until and not linger.passed and self._may_improve(found[-1]):
            trial = self._next_trial()
            if trial.rank > found[-1].rank and (better := self._interpreter.reliable(trial)):
                found.append(better)
        return (trial.case for trial in reversed(found))

    def _may_improve(self, trial: Trial) -> bool:
        if trial.rank == GRAVE or not self._interpreter.problem.refinement:
            return False
        return trial.rank == WEAK or self._loops or self._risky

    def _next_trial(self) -> Trial:
        before = self._effort
        spare = self._loops and 2 * self._large_effort < self._effort - _WARM_UP
        stuck = not self.clean_runs and self.runs > _CALM_RUNS and self._large_effort < before // 2
        if self._slow and (stuck or (spare and self._random.random() < 0.05)):
            case, self._slow = self._slow, None
            trial = self._try(self._affordable(Case(case.answers, case.steps * _DEEPER)))
        elif spare and self._clean_seeds:
            trial = next(self._large)
        else:
            return self._try(self._next_case())
        self._large_effort += self._effort - before
        return trial

    def _affordable(self, case: Case) -> Case:
        most = max(DEFAULT_STEPS, int(self._deadline.left * _STEPS_A_SECOND))
        return Case(case.answers, min(case.steps, most))

    def _next_case(self) -> Case:
        random = self._random
        self._improviser.change_mood(0.0 if self.runs < _CALM_RUNS else None)
        self._aiming = bool(self._aimed) and self.runs >= _CALM_RUNS and random.random() < 0.5
        if self._aiming:
            return self._affordable(self._aimed.popleft())
        if self.runs < _CALM_RUNS or not self._seeds or random.random() < 0.25:
            return Case({}, max(DEFAULT_STEPS, 2 * (self._shortest or 0)))
        seeds = random.choice((self._seeds, self._seeds[-4:], self._clean_seeds or self._seeds))
        seed = min(random.choices(seeds, k=2), key=lambda seed: seed.case.steps)
        return self._affordable(self._mutator.mutant(seed))

    def _large_trials(self) -> Iterator[Trial]:
        """Try recipes small, then grow those that kept a loop going, each in its own way."""
        postponed: list[tuple[int, Recipe, int]] = []
        while True:
            ways: dict[frozenset[int], tuple[Recipe, int]] = {}
            for recipe in recipes(self._random.choice(self._clean_seeds).case, self._constants):
                trial = self._try(*recipe.build(TRIAL_SIZE))
                yield trial
                if trial.clean and (way := _busy_parts(trial)):
                    ways.setdefault(way, (recipe, len(trial.machines[0].path) // TRIAL_SIZE))
            busiest = [ways[way] for way in sorted(ways, key=len, reverse=True)[:_WAYS]]
            planned = [
                (size * steps, recipe, size)
                for size in sizes(self._constants)
                for recipe, steps in busiest
            ]
            waiting, postponed = postponed[:_WAYS] + planned, []
            for steps, recipe, size in waiting:
                earned = self._effort - self._large_effort
                if steps > min(earned, self._deadline.left * _STEPS_A_SECOND):
                    postponed.append((steps, recipe, size))
                else:
                    case, oracle = recipe.build(size)
                    yield self._try(self._affordable(case), oracle, learn=False)

    def _try(
        self, case: Case, oracle: Oracle | None = None, learn: bool = True, mending: bool = False
    ) -> Trial:
        trial = self._interpreter.attempt(case, oracle or self._improviser, mending=mending)
        self.runs += 1
        self.clean_runs += trial.clean
        steps = sum(len(machine.path) + 8 * len(machine.events) for machine in trial.machines)
        self._effort += _RUN_COST + steps + 3 * len(trial.case.answers)
        if trial.too_long and learn and case.steps <= _DEEPER * DEFAULT_STEPS:
            self._slow = trial.case
        if learn:
            self._learn(trial)
        return trial

    def _learn(self, trial: Trial) -> None:
        machines = [*trial.inputs.granted, *trial.machines]
        known = len(self._features)
        compared = {}
        for machine in machines:
            counts = Counter(machine.path)
            self._loops = self._loops or len(counts) < len(machine.path)
            if trial.too_long:
                counts = Counter(counts.keys())
            self._features.update([(n, min(c, 3), trial.clean) for n, c in counts.items()])
            compared.update(machine.compared)
        for site, (a, b) in compared.items():
            outcome = (a > b) - (a < b)
            self._features.add((site, outcome))
            self._mutator.outcomes.setdefault(site, set()).add(outcome)
        if not trial.clean and (failure := trial.failure):
            cases = self._faulty.setdefault(failure[:2], [])
            if len(cases) < 3:
                cases.append(trial.case)
        novel = len(self._features) > known
        if (novel or self._aiming) and not trial.too_long:
            self._aimed.extend(self._mutator.aimed(trial.case, compared))
        if not novel:
            return
        longest = max((len(machine.path) for machine in machines), default=0)
        steps = max(DEFAULT_STEPS, 2 * longest) if not trial.too_long else DEFAULT_STEPS
        seed = Seed(Case(trial.case.answers, steps), compared, trial.inputs.shareable)
        self._seeds.append(seed)
        if trial.clean:
            self._clean_seeds.append(seed)
            self._shortest = min(longest, self._shortest or longest)
        for function in set().union(*[machine.functions() for machine in machines]):
            self._constants.read(function)
            self._risky = self._risky or (
                function not in self._functions and _may_regress(function)
            )
            self._functions.add(function)


def _busy_parts(trial: Trial) -> frozenset[int]:
    """The stretches that ran for every item, with the comparisons that came out equal."""
    counts = [Counter(machine.path) for machine in trial.machines]
    repeated = {n for path in counts for n in path if path[n] >= TRIAL_SIZE - 2}
    hits = {-site for m in trial.machines for site, (a, b) in m.compared.items() if a == b}
    return frozenset(repeated and repeated | hits)


def _may_regress(function: Function) -> bool:
    return any(
        action.fault not in _HARMLESS
        if isinstance(action, Check)
        else not isinstance(action, Assign | Assume)
        for action in function.actions()
    )
