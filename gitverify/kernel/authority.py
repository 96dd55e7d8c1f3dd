"""Theorems on an outside tool's word. Nothing is checked here, so each names the tool it trusts.

import-linter lets only the code that reads the tools' answers import this.
"""

from __future__ import annotations

from collections.abc import Iterator

from gitverify.ir.problem import Problem
from gitverify.kernel.assumptions import of_whole_runs
from gitverify.kernel.minting import mint
from gitverify.kernel.theorem import Theorem
from gitverify.verdict import Assumption, Topic


def vouched_for(problem: Problem, verifier: str) -> Theorem:
    def survey() -> Iterator[Assumption]:
        yield Assumption(Topic.VERIFIER, (verifier,))
        yield from of_whole_runs(problem)

    return mint("outside", problem, survey)


def solved_by(theorem: Theorem, solver: str) -> Theorem:
    """The same theorem, whose rule had its queries answered by an outside solver."""
    trust = Assumption(Topic.VERIFIER, (solver,))
    return mint(theorem.rule, theorem.statement, lambda: [trust, *theorem.assumptions])
