"""The fuzzing loop: which input to try next, and which results to hand on."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain
from math import log2
from random import Random

from gitverify.effort import Effort, reading_within
from gitverify.engines.fuzz.aim import Aim
from gitverify.engines.fuzz.concolic import Concolic
from gitverify.engines.fuzz.mutation import Mutator, Seed
from gitverify.engines.fuzz.opening import Opener, Script
from gitverify.engines.fuzz.stretching import TRIAL_SIZE, Recipe, recipes, sizes, suspects
from gitverify.engines.fuzz.values import Constants, Improviser
from gitverify.errors import OutOfEffort, Unsupported
from gitverify.ir.graph import Assign, Assume, Check, Edge, Fault, Function
from gitverify.ir.problem import Problem
from gitverify.semantics.concrete.case import DEFAULT_STEPS, Case
from gitverify.semantics.concrete.oracle import Oracle
from gitverify.semantics.concrete.translate import STRETCHES
from gitverify.semantics.concrete.trial import GRAVE, WEAK, Interpreter, Trial
from gitverify.verdict import Verdict

# The kinds of trial share the search out by the steps that they take.
_RUN_COST = 60
_STEPS_A_UNIT = 250_000
_WARM_UP = 30_000
"""The effort before large inputs are tried."""
_PATIENCE = 25_000
"""The effort spent on looking for a graver or clearer difference than the one in hand."""
_LINGER_EFFORT = 0.15
_UNDIRECTED = 15_000
"""The effort before the edits are located and the solver is called in."""
_GOALS_A_TRACE = 5
_MENDING_TRACES = 3
_MENDING_EFFORT = 0.15
_LARGE_INPUT = 5000
_BRIEF_EFFORT = 0.05
"""A search this short neither loads the solver nor outlasts its effort."""
_WORDED_SHARE = 0.2
_REPAIRS = 6
_FARTHEST = 40
_MOST_STEPS = 2_000_000
_HOPELESS_RUNS = 300
_CALM_RUNS = 4
_DEEPER = 30
_WAYS = 3
_HARMLESS = (Fault.OVERFLOW, Fault.SHIFT, Fault.CONVERSION, Fault.ASSUMPTION)


class Fuzzer:
    def __init__(
        self,
        problem: Problem,
        budget: Effort | None = None,
        script: Script | None = None,
    ) -> None:
        """A large input that looks promising may outlast a search, but not the `budget`."""
        self._budget = budget
        self.runs = 0
        self.clean_runs = 0
        self.script = Script() if script is None else script
        self._interpreter = Interpreter(problem._replace(is_scripted=self.script.covers))
        self._random = Random(0)
        self._constants = Constants()
        self._improviser = Improviser(self._random, self._constants)
        self._mutator = Mutator(self._random, self._improviser)
        self._seeds: list[Seed] = []
        self._clean_seeds: list[Seed] = []
        self._faulty: dict[tuple[Fault, Edge | None], list[Case]] = {}
        self._aimed: deque[Case] = deque()
        self._aiming = False
        self._features: set[object] = set()
        self._functions: dict[Function, None] = {}
        """In the order in which they first ran."""
        self._loops = self._risky = self._has_splurged = self._is_brief = False
        self._steps_spent = self._large_steps = 0
        self._shortest: int | None = None
        """The fewest steps that a clean run took."""
        self._slow: Case | None = None
        self._large = self._large_trials()
        self._effort = Effort(0)
        self._offered: Counter[object] = Counter()
        self._aim = Aim(problem)
        self._located = 0
        """How many of the seeds the aim and the coverage know of."""
        self._coverage: Counter[int] = Counter()
        self._followed: Counter[int] = Counter()
        """How often each seed was followed symbolically."""
        self._nearest: list[Seed] = []
        self._directed = self._directed_trials()
        self._directed_steps = 0
        self._obstacles: list[Unsupported] = []
        self._unopenable: Unsupported | None = None
        """What kept a callee from running on an input that had shown a difference."""
        self._compared_runs = self._long_runs = 0

    def reseed(self, seed: int) -> None:
        self._random.seed(seed)

    @property
    def obstacle(self) -> Unsupported | None:
        """What cannot be run, if it stopped all runs, or many while an edit is still unreached."""
        is_common = 10 * len(self._obstacles) > self.runs and not self._aim.is_attained
        return (
            self._obstacles[0]
            if self._obstacles and (is_common or not self._compared_runs)
            else self._unopenable
        )

    @property
    def is_hopeless(self) -> bool:
        return not self._compared_runs and len(self._obstacles) >= _HOPELESS_RUNS

    @property
    def size(self) -> int:
        """How many nodes the functions that have run have."""
        return sum(len(function.edges) for function in self._functions)

    @cached_property
    def _concolic(self) -> Concolic:
        return Concolic(self._interpreter.problem, self._aim, self._coverage)

    def search(self, effort: Effort) -> Iterator[Case]:
        """Inputs on which the runs disagree, gravest first. A later call goes on from here."""
        self._effort = effort
        self._is_brief = effort.left < _BRIEF_EFFORT
        while not effort.is_spent and not self.is_hopeless:
            if found := self._candidate(self._next_trial(not self._is_brief)):
                yield from self._best_near(found)

    @property
    def faults(self) -> list[tuple[Fault, Edge | None]]:
        """Those that kept an input from counting, each with its place."""
        return list(self._faulty)

    def mended(self, effort: Effort) -> Case | None:
        """An input on which old faults and new does not.

        After the effort, the solver has a moment to fail the checks that only old makes.
        """
        self._effort = effort
        waiting = [case for cases in self._faulty.values() for case in cases]
        for case in chain(reversed(waiting), self._mending_cases(effort)):
            trial = self._try(case, mending=True)
            if trial.verdict and self._interpreter.reliable(trial := self._opened(trial)):
                return trial.case
        return None

    def _mending_cases(self, effort: Effort) -> Iterator[Case]:
        while not effort.is_spent and not self.is_hopeless:
            yield self._next_case()
        self._locate()
        solving = (self._budget or effort).within(_MENDING_EFFORT)
        seeds = [seed for seed in self._clean_seeds if seed.case.steps <= DEFAULT_STEPS]
        seeds.sort(key=lambda seed: -self._edits_on(seed.stretches))
        for seed in seeds[:_MENDING_TRACES] if self._aim.guards_differ else ():
            if not solving.is_spent:
                yield from self._concolic.faulting(seed.case, solving)

    def _candidate(self, trial: Trial) -> Trial | None:
        if trial.verdict is None:
            return None
        # What keeps failing to replay should not use up the time: it is offered ever more rarely.
        kind = trial.failure[:2] if trial.failure else trial.differences[0][:2]
        self._offered[kind] += 1
        if self._offered[kind].bit_count() > 1 and self._offered[kind] > 8:
            return None
        if not (trial := self._opened(trial)).verdict:
            return None
        # Confirmation repeats this check, which for a large input takes as long as finding it did.
        is_large = len(trial.case.answers) > _LARGE_INPUT
        return trial if is_large else self._interpreter.reliable(trial)

    def _opened(self, trial: Trial) -> Trial:
        """One like it in which every callee is run. It has no verdict if none was found."""
        attempt = partial(self._try, mending=trial.verdict is Verdict.FIXED)
        opener = Opener(self.script, attempt, self._mutator, self._improviser)
        known = len(self._obstacles)
        opened = opener.opened(trial, self._budget or self._effort)
        if not opened and self._obstacles[known:]:
            self._unopenable = self._obstacles[known]
        return opened or trial._replace(verdict=None)

    def _best_near(self, first: Trial) -> Iterator[Case]:
        found = [first]
        until, linger = self._steps_spent + _PATIENCE, Effort(_LINGER_EFFORT)
        while self._steps_spent < until and not linger.is_spent and self._may_improve(found[-1]):
            trial = self._next_trial(solves=self._directed_steps > 0)
            if trial.rank > found[-1].rank and self.script.callees_in(trial):
                with suppress(OutOfEffort), reading_within(_LINGER_EFFORT):
                    trial = self._opened(trial)
            is_graver = trial.rank > found[-1].rank and not self.script.callees_in(trial)
            if is_graver and (better := self._interpreter.reliable(trial)):
                found.append(better)
        return (trial.case for trial in reversed(found))

    def _may_improve(self, trial: Trial) -> bool:
        is_large = len(trial.case.answers) > _LARGE_INPUT
        if trial.rank == GRAVE or is_large or not self._interpreter.problem.refinement:
            return False
        return trial.rank == WEAK or self._loops or self._risky

    def _next_trial(self, solves: bool) -> Trial:
        before = self._steps_spent
        # Until every edit has been passed, getting there matters more than large inputs do.
        directed, large = (0.25, 0.5) if self._aim.is_attained else (0.55, 0.15)
        is_ready = self._clean_seeds or (self._seeds and (not self._slow or before > 10 * _WARM_UP))
        if solves and is_ready and self._directed_steps < directed * (before - _UNDIRECTED):
            solving = self._concolic.steps_spent
            trial = next(self._directed)
            self._steps_spent += self._concolic.steps_spent - solving
            self._directed_steps += self._steps_spent - before
            return trial
        spare = self._loops and self._large_steps < large * (before - _WARM_UP)
        stuck = not self.clean_runs and self.runs > _CALM_RUNS and self._large_steps < 0.7 * before
        if self._slow and (stuck or (spare and self._random.random() < 0.05)):
            case, self._slow = self._slow, None
            self._improviser.change_mood(0.0)
            # A test program has one run, however long, so it may outlast the search.
            is_long = stuck and 3 * self._long_runs > 2 * self.runs and not self._is_brief
            most = _steps_in(self._budget.share(0.8) if is_long and self._budget else self._effort)
            steps = min(case.steps * _DEEPER, _MOST_STEPS, max(most, _DEEPER * DEFAULT_STEPS))
            trial = self._try(Case(case.answers, steps))
        elif spare and self._clean_seeds:
            trial = next(self._large)
        else:
            return self._try(self._next_case())
        self._large_steps += self._steps_spent - before
        return trial

    def _directed_trials(self) -> Iterator[Trial]:
        """Follow the seed that is nearest to an edit and least worn, and try the best goals."""
        while True:
            seed, is_worn = self._most_promising()
            case = self._mutator.mutant(seed) if is_worn else seed.case
            if is_worn:
                case = (trial := self._try(self._affordable(case))).case
                yield trial
            self._concolic.follow(self._affordable(case))
            for _ in range(_GOALS_A_TRACE):
                if found := self._concolic.step(self._effort):
                    yield from self._seen_through(Case(found.answers, 3 * found.steps))
                    self._locate()
            yield self._try(self._affordable(self._mutator.mutant(seed)))

    def _seen_through(self, case: Case) -> Iterator[Trial]:
        """Try an input. While it finds something new, repair its faults and give it more steps."""
        for _ in range(_REPAIRS):
            known = len(self._seeds)
            self._improviser.change_mood(0.0)
            trial = self._try(self._affordable(case))
            yield trial
            if trial.clean or len(self._seeds) == known:
                return
            if trial.too_long:
                case = Case(trial.case.answers, min(4 * case.steps, _MOST_STEPS))
            elif repaired := self._concolic.repaired(trial.case, self._effort):
                case = repaired
            else:
                return

    def _locate(self) -> None:
        self._aim.note(self._functions)
        for seed in self._seeds[self._located :]:
            self._coverage.update([id(e) for n in seed.stretches for e in STRETCHES[n].edges[:1]])
            self._aim.pass_through(seed.stretches if seed.clean else ())
        self._located = len(self._seeds)

    def _most_promising(self) -> tuple[Seed, bool]:
        """A seed to follow, and whether it has been followed before."""
        self._locate()
        seeds = self._seeds

        def cost(index: int) -> float:
            seed = seeds[index]
            distance = log2(1 + min(self._aim.of_run(seed.stretches), _FARTHEST))
            size = log2(seed.case.steps + 10 * len(seed.case.answers)) + (not seed.clean)
            return 1.5 * distance + size - 3 * index / len(seeds)

        costs = list(map(cost, range(len(seeds))))
        order = sorted(range(len(seeds)), key=costs.__getitem__)
        self._nearest = [seeds[index] for index in order[:8]]
        best = min(order, key=lambda index: costs[index] + 4 * self._followed[index])
        self._followed[best] += 1
        return seeds[best], self._followed[best] > 1

    def _affordable(self, case: Case) -> Case:
        most = max(DEFAULT_STEPS, _steps_in(self._effort))
        return Case(case.answers, min(case.steps, most))

    def _next_case(self) -> Case:
        random = self._random
        self._improviser.change_mood(0.0 if self.runs < _CALM_RUNS else None)
        self._aiming = bool(self._aimed) and self.runs >= _CALM_RUNS and random.random() < 0.5
        if self._aiming:
            return self._affordable(self._aimed.popleft())
        if self.runs < _CALM_RUNS or not self._seeds or random.random() < 0.25:
            return Case({}, max(DEFAULT_STEPS, 2 * (self._shortest or 0)))
        pools = self._seeds, self._seeds[-4:], self._clean_seeds, self._nearest, self._nearest
        seeds = random.choice([pool for pool in pools if pool])
        seed = min(random.choices(seeds, k=2), key=lambda seed: seed.case.steps)
        if self._located and random.random() < _WORDED_SHARE:
            worded = self._mutator.worded(seed.case, self._aim.words())
            return self._affordable(worded or self._mutator.mutant(seed))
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
            self._locate()
            ranked = sorted(ways, key=lambda way: (self._edits_on(way), len(way)), reverse=True)
            busiest = [ways[way] for way in ranked[:_WAYS]]
            planned = [
                (size * steps, recipe, size)
                for size in sizes(self._constants, self._aim.widths)
                for recipe, steps in busiest
            ]
            waiting, postponed = postponed[:_WAYS] + planned, []
            for steps, recipe, size in waiting:
                spare = min(self._steps_spent - self._large_steps, _steps_in(self._effort))
                if size in suspects(self._aim.widths) and not (
                    self._has_splurged or self._is_brief
                ):
                    spare, self._has_splurged = _steps_in(self._budget or self._effort) // 3, True
                if steps > spare:
                    postponed.append((steps, recipe, size))
                else:
                    case, oracle = recipe.build(size)
                    yield self._try(Case(case.answers, min(case.steps, 3 * spare)), oracle, False)

    def _edits_on(self, way: frozenset[int]) -> int:
        return sum(self._aim.is_edit(e) for n in way if n >= 0 for e in STRETCHES[n].edges)

    def _try(
        self, case: Case, oracle: Oracle | None = None, learn: bool = True, mending: bool = False
    ) -> Trial:
        trial = self._interpreter.attempt(case, oracle or self._improviser, mending=mending)
        self.runs += 1
        self.clean_runs += trial.clean
        self._compared_runs += trial.clean and not trial.obstacle
        self._long_runs += trial.too_long
        self._obstacles += [trial.obstacle] if trial.obstacle else []
        steps = sum(len(machine.path) + 8 * len(machine.events) for machine in trial.machines)
        self._steps_spent += _RUN_COST + steps + 3 * len(trial.case.answers)
        if self.clean_runs:
            may_deepen = case.steps <= _DEEPER * DEFAULT_STEPS
        else:
            may_deepen = (self._slow.steps if self._slow else 0) < case.steps < _MOST_STEPS
        if trial.too_long and learn and may_deepen:
            self._slow = trial.case
        if learn:
            self._learn(trial)
        return trial

    def _learn(self, trial: Trial) -> None:
        machines = [*trial.granted, *trial.machines]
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
            if trial.clean:
                self._aimed.extendleft(self._mutator.resized(trial.case, compared))
        if not novel:
            return
        for machine in machines if trial.clean else ():
            for site, addresses in machine.pointers_compared.items():
                pointers = [*map(trial.inputs.locate, addresses)]
                self._aimed.extendleft(self._mutator.joined(trial.case, site, pointers))
        longest = max((len(machine.path) for machine in machines), default=0)
        steps = max(DEFAULT_STEPS, 2 * longest) if not trial.too_long else DEFAULT_STEPS
        stretches = frozenset[int]().union(*[machine.path for machine in machines])
        case = Case(trial.case.answers, steps)
        seed = Seed(case, compared, trial.inputs.shareable, stretches, trial.clean)
        self._seeds.append(seed)
        if trial.clean:
            self._clean_seeds.append(seed)
            self._shortest = min(longest, self._shortest or longest)
        for function in dict.fromkeys(STRETCHES[number].function for number in sorted(stretches)):
            self._constants.read(function)
            self._risky = self._risky or (
                function not in self._functions and _may_regress(function)
            )
            self._functions[function] = None


def _steps_in(effort: Effort) -> int:
    return int(effort.left * _STEPS_A_UNIT)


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
