"""Shares a change's effort among its obligations, so that the clock has no say in any verdict.

Each lane of an obligation runs in a fresh fork, on an allowance that is fixed before it starts, so
what it finds is the same on every run. Only a proof from the proving lane or a refutation from the
refuting lane ends the other early, and a true one of either rules the other out. The order in
which lanes get the cores therefore changes nothing but the time taken.

Work goes in rounds. A round divides what is left among the obligations that are open, and those
that stay open get another if the rest have left them enough.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import copy
from functools import partial
from typing import NamedTuple

from gitverify.deadline import Deadline
from gitverify.effort import METER, Effort, Exhausted, Meter, ceiling, reading_within
from gitverify.errors import Cause, OutOfEffort
from gitverify.schedule.containment import Progress
from gitverify.schedule.obligation import Finding, Obligation, Shortfall
from gitverify.schedule.request import CORES, Request
from gitverify.schedule.strategies import Lane, Strategy, strategies_of
from gitverify.schedule.workers import OUT_OF_TIME, Finished, Workers
from gitverify.smt.backend import load_solver

_LEAST_FOR_A_LANE = 0.25
_COST_OF_A_FORK = 0.01
_OVERRUN = 1.2
_WORTHWHILE_GROWTH = 1.5
"""A new round starts afresh, so it must offer this many times the effort of the last."""
_REFUTING_WEIGHT = 3
"""Against 1 for proving, in a change that claims nothing: most edits are meant to differ."""


class _Report(NamedTuple):
    finding: Finding | None
    spent: Meter


class _Attempt:
    """One obligation in one round."""

    def __init__(self, obligation: Obligation, allowances: dict[Lane, float]) -> None:
        self.obligation = obligation
        self.allowances = allowances
        self.findings: dict[Lane, list[Finding]] = {lane: [] for lane in allowances}
        self.spent: dict[Lane, Meter] = {}
        self.ends: dict[Lane, str | None] = {}
        """What stopped each lane that has ended; None if nothing did."""
        self.was_killed = False

    @property
    def winner(self) -> Lane | None:
        """The lane that found what it is for."""
        own = (lane for lane, found in self.findings.items() if found and found[-1].answer is lane)
        return next(own, None)

    @property
    def cost(self) -> float:
        """How far the loser of a race has come is chance, so it is charged as the winner is."""
        if winner := self.winner:
            return sum(min(self.spent[winner].total, most) for most in self.allowances.values())
        return sum(
            most if self.ends.get(lane) else self.spent[lane].total
            for lane, most in self.allowances.items()
        )

    @property
    def wants_more(self) -> bool:
        findings = [each for found in self.findings.values() for each in found]
        is_spent = any(self.spent[k].total > 0.8 * self.allowances[k] for k in self.spent)
        is_decided = any(each.answer for each in findings)
        return is_spent and not is_decided and not any(self.ends.values())

    def conclude(self) -> None:
        findings = [each for found in self.findings.values() for each in found]
        mishaps = [end for lane in self.allowances if (end := self.ends.get(lane))]
        is_late = OUT_OF_TIME in mishaps
        answers = [each for each in findings if each.answer]
        if winner := self.winner:
            self.obligation.conclude(self.findings[winner][-1:], None)
        elif answers:
            self.obligation.conclude(answers[:1], Shortfall(Cause.CLOCK, {}) if is_late else None)
        else:
            cause = Cause.CLOCK if is_late else Cause.LIMIT if mishaps else Cause.EFFORT
            spent = {lane: self.spent[lane] for lane in self.allowances if lane in self.spent}
            self.obligation.conclude(findings, Shortfall(cause, spent, next(iter(mishaps), None)))


class Scheduler:
    def __init__(
        self, request: Request, effort: float, deadline: Deadline, progress: Progress
    ) -> None:
        """What this process spends from now on is taken from `effort` too."""
        self.request = request
        self.deadline = deadline
        self._progress = progress
        self._whole = effort
        self._start = METER.total
        self._charged = 0.0
        self._rounds = 0
        self._latest: dict[Obligation, _Attempt] = {}

    @property
    def left(self) -> float:
        """While this process works the other cores idle, which uses up as much time."""
        return max(0.0, self._whole - self._charged - CORES * (METER.total - self._start))

    def charge(self, amount: float) -> None:
        self._charged += amount

    def discharge(self, obligations: Sequence[Obligation], share: float = 1) -> None:
        """Concludes each, for at most this share of the effort that is left."""
        reserve = self.left * (1 - share)
        waiting = list(obligations)
        while waiting and (planned := self._plan(waiting, self.left - reserve)):
            self._run(planned)
            del waiting[: len(planned)]
        for obligation in waiting:
            obligation.conclude([], Shortfall(Cause.EFFORT, {}))
        self.persist(obligations, reserve)

    def persist(self, obligations: Sequence[Obligation], reserve: float = 0) -> bool:
        """Gives further rounds to those that ran out of effort, and tells if there were any."""
        rounds = self._rounds
        tried = [each for each in obligations if each in self._latest]
        while unsolved := [each for each in tried if self._latest[each].wants_more]:
            plans = self._plan(unsolved, self.left - reserve)
            if not (planned := [p for p in plans if _grows(self._latest[p.obligation], p)]):
                break
            self._run(planned)
        return self._rounds > rounds

    def _plan(self, obligations: Sequence[Obligation], available: float) -> list[_Attempt]:
        """Equal parts, for as many as can have a useful one. A change's first always has."""
        count = max(int(available / (len(Lane) * _LEAST_FOR_A_LANE)), not self._rounds)
        chosen = obligations[:count]
        weights = {Lane.PROVING: 1, Lane.REFUTING: 1 if self.request.insists else _REFUTING_WEIGHT}
        attempts = []
        for obligation in chosen:
            lanes = strategies_of(obligation.kind)
            part = available / len(chosen) / sum(weights[lane] for lane in lanes)
            # One lane has one core, so it can use no more than a core's part of the effort.
            most = min(self.left / CORES, obligation.most_effort)
            allowances = {k: max(min(part * weights[k], most), _LEAST_FOR_A_LANE) for k in lanes}
            attempts.append(_Attempt(obligation, allowances))
        return attempts

    def _run(self, attempts: Sequence[_Attempt]) -> None:
        self._race(attempts)
        killed = [each for each in attempts if each.was_killed and not each.winner]
        self._race(again := [_Attempt(each.obligation, each.allowances) for each in killed])
        self._rounds += 1
        for attempt in {each.obligation: each for each in (*attempts, *again)}.values():
            self._latest[attempt.obligation] = attempt
            self.charge(attempt.cost + _COST_OF_A_FORK * len(attempt.allowances))
            attempt.conclude()

    def _race(self, attempts: Sequence[_Attempt]) -> None:
        if len(attempts) > 1:
            load_solver()  # Each fork would load it anew.
        with Workers(self.request.jobs, self.deadline, take_turns=True) as workers:
            jobs = {}
            for attempt in attempts:
                obligation = attempt.obligation
                for lane, strategies in strategies_of(obligation.kind).items():
                    allowance = attempt.allowances[lane]
                    job = partial(_pursue, obligation, strategies, allowance)
                    jobs[workers.submit(job, weight=allowance)] = attempt, lane
            for handle, item in workers.results():
                attempt, lane = jobs[handle]
                if isinstance(item, Finished):
                    attempt.ends[lane] = item.reason
                    attempt.was_killed |= item.was_killed
                    continue
                attempt.spent[lane] = item.spent
                attempt.findings[lane] += filter(None, [item.finding])
                if attempt.winner:
                    for other in (h for h, job in jobs.items() if job[0] is attempt):
                        workers.cancel(other)
                undecided = [each.obligation.name for each in attempts if not each.winner]
                done = len(attempts) - len(undecided)
                self._progress(done, len(attempts), next(iter(undecided), ""))


def _grows(earlier: _Attempt, later: _Attempt) -> bool:
    return sum(later.allowances.values()) >= _WORTHWHILE_GROWTH * sum(earlier.allowances.values())


def _pursue(
    obligation: Obligation, strategies: Sequence[Strategy], allowance: float
) -> Iterator[_Report]:
    start = copy(METER)
    try:
        with reading_within(allowance), ceiling(_OVERRUN * allowance + _LEAST_FOR_A_LANE):
            for finding in obligation.pursue(strategies, Effort(allowance)):
                yield _Report(finding, METER.since(start))
                if finding.answer or finding.is_final:
                    return
    except (OutOfEffort, Exhausted):
        pass
    yield _Report(None, METER.since(start))
