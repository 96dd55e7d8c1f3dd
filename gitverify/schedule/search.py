"""The search for a witness to one problem: fuzzing and bounded search, each find replayed."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from gitverify.analysis.effects import Effects
from gitverify.effort import Effort, ceiling, reading_within
from gitverify.engines.bounded import Bounded
from gitverify.engines.fuzz import Fuzzer
from gitverify.engines.fuzz.opening import Script
from gitverify.errors import OutOfEffort, Unsupported
from gitverify.ir.problem import Problem
from gitverify.kernel.confirmation import Finding, confirm
from gitverify.kernel.product import Product
from gitverify.schedule.proofs import Proof, proof_by
from gitverify.semantics.concrete.case import Case
from gitverify.semantics.concrete.trial import Trial

FIRST_FUZZ_EFFORT = 0.03
_FIRST_TURN_EFFORT = 0.15
_REPLAY_EFFORT = 2.0
_ALONE, _WHEN_SMALL, _WHEN_LARGE = (6.0,), (2.0, 1.5, 3.0, 4.0), (0.0, 0.0, 0.0, 0.0, 0.5)
"""Turn by turn, the time for bounded search as a multiple of the fuzzer's."""
_FEW_RUNS = 40
"""Fewer runs than this so far mean that the code is large, or still being read."""
_FEW_CALLEES = 2
"""Unrolling opens every callee that it meets, on any path."""
_LARGE, _LARGE_IN_A_HURRY = 300, 120
"""From this many nodes on, unrolling all paths seldom ends in time."""


class Refutation(NamedTuple):
    method: str
    finding: Finding

    def keep_reproducer(self, folder: Path | None, label: str) -> None:
        """Writes it into the folder, if there is one, and has the witness name the file."""
        if folder and self.finding.reproducer:
            digest = zlib.crc32(content := self.finding.reproducer.encode("latin-1", "replace"))
            stem = re.sub(r"\W+", "_", label)[-150:]
            path = folder / f"{stem}_{digest:08x}.c"
            path.write_bytes(content)
            self.finding.witness.reproducer = str(path)


class Search:
    def __init__(
        self,
        problem: Problem,
        effects: Effects,
        budget: Effort,
        meanwhile: Callable[[Trial], object] = id,
        script: Script | None = None,
    ) -> None:
        """`meanwhile` is given each shrunk trial, while the compiler works on its replay."""
        self.problem = problem
        self.bounded = Bounded(problem, effects)
        self._budget = budget
        self._meanwhile = meanwhile
        self._script = Script() if script is None else script
        self._turns = 0

    @cached_property
    def fuzzer(self) -> Fuzzer:
        return Fuzzer(self.problem, self._budget, self._script)

    def can_go_on(self, fuzzes: bool) -> bool:
        """False if further turns would find nothing. `fuzzer.obstacle` may then tell why."""
        return not self.bounded.is_exhausted or (fuzzes and not self.fuzzer.is_hopeless)

    def fuzzed(self, amount: float = FIRST_FUZZ_EFFORT) -> Iterator[Refutation]:
        for case in self.fuzzer.search(self._budget.within(max(amount, FIRST_FUZZ_EFFORT))):
            yield from self.confirmed(case, "fuzz")

    def turn(
        self, effort: Effort, fuzzes: bool = True, is_hurried: bool = False
    ) -> Iterator[Refutation | Proof]:
        """Fuzzing, then bounded search, for longer than the turn before."""
        amount, turn = _FIRST_TURN_EFFORT * 2.0 ** min(self._turns, 20), self._turns
        self._turns += 1
        shares: tuple[float, ...] = _ALONE
        if fuzzes and not self.fuzzer.is_hopeless:
            yield from self.fuzzed(min(amount, effort.left))
            is_large = (
                self.fuzzer.size > (_LARGE_IN_A_HURRY if is_hurried else _LARGE)
                or self.fuzzer.runs < _FEW_RUNS
                or len(self._script) > _FEW_CALLEES
            )
            shares = _WHEN_LARGE if is_large else _WHEN_SMALL
        if not (amount := amount * shares[min(turn, len(shares) - 1)]):
            return
        with suppress(OutOfEffort, Unsupported):
            for found in self.bounded.search(effort.within(amount)):
                if isinstance(found, Product):
                    yield proof_by(found, "bounded")
                else:
                    yield from self.confirmed(found, "bounded")

    def confirmed(self, case: Case, method: str) -> Iterator[Refutation]:
        """An input that is in hand is replayed even if the search has used its effort up."""
        # What the fuzzer has opened is all that its input needs, and shrinking should add nothing.
        problem = self.problem._replace(is_scripted=self._script.covers)
        with reading_within(_REPLAY_EFFORT), ceiling(2 * _REPLAY_EFFORT):
            finding = confirm(
                problem if method == "fuzz" else self.problem,
                case,
                Effort(_REPLAY_EFFORT),
                self._meanwhile,
            )
        if finding:
            yield Refutation(method, finding)

    def tried(self, sought: str) -> str:
        """How far the search for what is `sought`, such as a difference, has come."""
        depth = self.bounded.reached
        parts = [f"none within {depth} iterations of each loop"] if depth else []
        if fuzzer := self.__dict__.get("fuzzer"):
            parts.insert(0, f"no {sought} in {fuzzer.runs} runs ({fuzzer.clean_runs} counted)")
        return "; ".join(parts)
