"""Opens the callees on one path, to turn an input that scripts them into one that runs them.

In a large program most calls lead into other files, and running them all reads the whole tree. So
a search first answers such a call as it would a body-less one. When the versions then differ, the
callees that this run met are opened one by one, each by a way that calls as few others as it can.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from random import Random

from gitverify.effort import Effort
from gitverify.engines.fuzz.mutation import Mutator, Seed
from gitverify.engines.fuzz.values import Improviser
from gitverify.semantics.concrete.case import Case, Key
from gitverify.semantics.concrete.trial import Trial

_TRIES_TO_SHORTEN, _TRIES_TO_RESTORE = 16, 60
_STEPS_FOR_A_CALLEE = 1200
_EVENTS_A_CALLEE = 32
"""So many more calls are as hard to keep on their way as one more callee is."""


class Script:
    """Which callees are not run yet."""

    def __init__(self, is_elsewhere: Callable[[str], bool] = lambda key: False) -> None:
        self._is_elsewhere = is_elsewhere
        self._scripted: dict[str, bool] = {}

    def __len__(self) -> int:
        return sum(self._scripted.values())

    def covers(self, key: str) -> bool:
        if key not in self._scripted:
            self._scripted[key] = self._is_elsewhere(key)
        return self._scripted[key]

    def open(self, key: str) -> None:
        self._scripted[key] = False

    def callees_in(self, trial: Trial) -> list[str]:
        called = (str(event.callee) for machine in trial.machines for event in machine.events)
        return [key for key in dict.fromkeys(called) if self._scripted.get(key)]


class Opener:
    def __init__(
        self,
        script: Script,
        attempt: Callable[[Case], Trial],
        mutator: Mutator,
        improviser: Improviser,
    ) -> None:
        self._script = script
        self._attempt = attempt
        self._mutator = mutator
        self._improviser = improviser
        self._random = Random(0)

    def opened(self, trial: Trial, effort: Effort) -> Trial | None:
        """A trial with a verdict and nothing scripted. What is opened stays so, even on failure."""
        if self._script.callees_in(trial):
            trial = self._best(trial, trial, set(), 2 * _TRIES_TO_SHORTEN, effort)
        while trial.verdict and (pending := self._script.callees_in(trial)):
            effort.check()
            self._script.open(pending[0])
            before = trial
            self._improviser.change_mood(0.0)
            taken = max(len(machine.path) for machine in before.machines)
            trial = self._attempt(Case(before.case.answers, 2 * taken + _STEPS_FOR_A_CALLEE))
            if not trial.verdict or not set(self._script.callees_in(trial)) <= set(pending):
                trial = self._best(trial, before, set(before.case.answers), 0, effort)
        return trial if trial.verdict else None

    def _best(
        self, trial: Trial, guide: Trial, kept: set[Key], extra: int, effort: Effort
    ) -> Trial:
        """Varies the answers but the `kept`, for a verdict with the fewest scripted callees."""
        way = set[int]().union(*(machine.path for machine in guide.machines))

        def merit(each: Trial) -> tuple[int, ...]:
            taken = set[int]().union(*(machine.path for machine in each.machines))
            progress = each.rank if each.verdict else len(taken & way)
            events = sum(len(machine.events) for machine in each.machines)
            burden = len(self._script.callees_in(each)) + events // _EVENTS_A_CALLEE
            return bool(each.verdict), progress, -burden, -len(taken)

        best, points = trial, merit(trial)
        shortening, restoring = extra or _TRIES_TO_SHORTEN, _TRIES_TO_RESTORE
        variations = self._variations(best, kept)
        while shortening and restoring and not effort.is_spent:
            if best.verdict and not self._script.callees_in(best):
                break
            shortening, restoring = shortening - bool(best.verdict), restoring - (not best.verdict)
            trial = self._attempt(next(variations))
            if (found := merit(trial)) > points:
                best, points, variations = trial, found, self._variations(trial, kept)
        return best

    def _variations(self, trial: Trial, kept: set[Key]) -> Iterator[Case]:
        random, (answers, steps) = self._random, trial.case
        steps *= 1 + 3 * trial.too_long
        free = [key for key in answers if key not in kept]
        compared = {site: pair for m in trial.machines for site, pair in m.compared.items()}
        seed = Seed(Case(answers, steps), compared, trial.inputs.shareable, frozenset(), True)
        while True:
            chance = random.random()
            self._improviser.change_mood(0.0 if random.random() < 0.7 else None)
            if not free or chance < 0.15:
                yield self._mutator.mutant(seed)
            elif chance < 0.4:
                # The answers from some point on are asked for anew.
                dropped = set(free[random.randrange(len(free)) :])
                yield Case({k: a for k, a in answers.items() if k not in dropped}, steps)
            else:
                own = seed._replace(case=Case({key: answers[key] for key in free}, steps))
                yield Case(answers | self._mutator.mutant(own).answers, steps)
