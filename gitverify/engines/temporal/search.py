"""Try a formula and its negation in turn: on random walks, then on ever finer abstractions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from gitverify.effort import Effort
from gitverify.engines.temporal.abstraction import Abstraction
from gitverify.engines.temporal.game import Game
from gitverify.engines.temporal.invariants import Invariants
from gitverify.engines.temporal.predicates import Predicates
from gitverify.engines.temporal.walks import Walks
from gitverify.errors import OutOfEffort
from gitverify.ir.ctl import ALWAYS, NEVER, Formula, negation
from gitverify.ir.graph import ENTRY
from gitverify.ir.terms import Term
from gitverify.kernel.temporal import DOOMED, Certificate, Move, Region, certifies, claim_for
from gitverify.kernel.theorem import Theorem
from gitverify.semantics.symbolic.system import System

_FIRST_WALKS = 300, 40
"""How many steps in all, and in one walk."""
_MORE_WALKS = 3000, 200
_LONG_WALKS = 10_000, 10_000
_LONG_WALKS_ROUND = 3
_INVARIANTS_SHARE = 0.4
_NO_FAULT = Formula("AW", (ALWAYS, NEVER))


class Proof(NamedTuple):
    holds: bool
    """False if it is the negation that is proved."""
    certificate: Certificate
    theorem: Theorem


class _Joint:
    """Walked states, each of which may also step as a region that contains it does."""

    def __init__(self, walks: Walks, abstraction: Abstraction) -> None:
        self._walks, self._abstraction = walks, abstraction
        self._regions: dict[int, list[Region]] = {}
        for region in abstraction.arrivals:
            self._regions.setdefault(region.location, []).append(region)

    def _around(self, state: Region) -> Region | None:
        for region in self._regions.get(state.location, ()) if None not in state.values else ():
            agrees = all(a in (None, b) for a, b in zip(region.values, state.values, strict=True))
            if agrees and self._walks.is_within(state, region.condition):
                return region
        return None

    def is_within(self, region: Region, condition: Term) -> bool:
        arena = self._abstraction if None in region.values else self._walks
        return arena.is_within(region, condition)

    def cover(self, region: Region) -> tuple[Region, ...] | None:
        return self._walks.cover(region) or self._abstraction.cover(self._around(region) or region)

    def moves(self, region: Region) -> Sequence[Move]:
        return [
            *self._walks.moves(region),
            *self._abstraction.moves(self._around(region) or region),
        ]


class Search:
    def __init__(self, system: System, formula: Formula) -> None:
        self.system = system
        self._claims = {
            True: claim_for(system, formula),
            False: claim_for(system, negation(formula)),
        }
        self._starts = [Region(ENTRY, start) for start in system.starts]
        self._predicates = Predicates(system, formula)
        self.walks = Walks(system, self._predicates.landmarks)
        self.suspects = set(system.faults)
        """The faults that have not been ruled out."""
        self.is_blocked = False
        """Whether the latest attempt at a proof ran into one of them."""

    def by_walks(self, effort: Effort) -> Proof | None:
        self.walks.extend(*_FIRST_WALKS, effort)
        return self._play(Game(self.system, self.walks, effort), effort)

    def by_abstraction(self, effort: Effort) -> Proof | None:
        """None when there is nothing left to try. Raises `OutOfEffort`."""
        for arena, game in self._rounds(effort):
            if proof := self._play(game, effort):
                return proof
            self._note_faults(arena)
        return None

    def rule_out_faults(self, effort: Effort) -> None:
        """Leaves `suspects` empty, or a run to a fault in `walks`, if there is time."""
        rounds = self._rounds(effort)
        with suppress(OutOfEffort, StopIteration):
            while self.suspects and not self.walks.faults:
                arena, game = next(rounds)
                certificate = game.certificate(_NO_FAULT, self._starts)
                self._note_faults(arena)
                if certificate and certifies(self.system, _NO_FAULT, certificate, effort):
                    self.suspects.clear()

    def is_vacuous(self, effort: Effort) -> bool:
        """Whether it is evident that every path is cut."""
        if not self.system.may_be_cut.issuperset([ENTRY, *[s.location for s in self.walks.steps]]):
            return False
        with suppress(OutOfEffort):
            _, game = next(self._rounds(effort))
            return game.certificate(DOOMED, self._starts) is not None
        return False

    def _note_faults(self, arena: Abstraction) -> None:
        self.is_blocked = bool(arena.faults)
        self.suspects = (arena.faults & self.suspects) or self.suspects

    def _rounds(self, effort: Effort) -> Iterator[tuple[Abstraction, Game]]:
        """Cheapest first. Each game must be played before the next is asked for."""
        system, predicates, walks = self.system, self._predicates, self.walks

        def attempt(invariants: dict[int, Term], multiplies: bool) -> tuple[Abstraction, Game]:
            arena = Abstraction(system, predicates.at, invariants, multiplies, effort)
            return arena, Game(system, arena, effort)

        yield attempt({}, False)
        walks.extend(*_MORE_WALKS, effort)
        invariants: dict[int, Term] = {}
        with suppress(OutOfEffort):
            guess = Invariants(system, walks.steps, predicates.at, predicates.landmarks)
            invariants = guess.inductive(effort.share(_INVARIANTS_SHARE))
        arena, game = attempt(invariants, False)
        yield arena, game
        yield arena, Game(system, _Joint(walks, arena), effort)
        predicates.add_trends()
        predicates.refine(game.near_misses)
        for number in count():
            arena, game = attempt(invariants, system.multiplies)
            yield arena, game
            # What follows a fault cannot be proved, however fine the regions are.
            is_last = bool(walks.faults and arena.faults) or not predicates.refine(game.near_misses)
            if number == _LONG_WALKS_ROUND or (is_last and number < _LONG_WALKS_ROUND):
                walks.extend(*_LONG_WALKS, effort)
                yield arena, Game(system, _Joint(walks, arena), effort)
            if is_last:
                return

    def _play(self, game: Game, effort: Effort) -> Proof | None:
        for holds, formula in self._claims.items():
            certificate = game.certificate(formula, self._starts)
            if certificate and (theorem := certifies(self.system, formula, certificate, effort)):
                return Proof(holds, certificate, theorem)
        return None
