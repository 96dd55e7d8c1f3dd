"""The only way from a candidate input to `changed`, `regression` or `fixed`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from gitverify.effort import Effort
from gitverify.ir.problem import Problem, unscripted
from gitverify.replay.describe import Description
from gitverify.replay.naming import Names
from gitverify.replay.native import replay
from gitverify.replay.shrink import shrink
from gitverify.semantics.concrete.case import Case
from gitverify.semantics.concrete.trial import Interpreter, Trial
from gitverify.verdict import Verdict, Witness


class Finding(NamedTuple):
    verdict: Verdict
    reason: str
    witness: Witness
    reproducer: str | None
    """A standalone C file that exits with 1 while the versions differ. Its encoding is Latin-1."""
    case: Case
    excuse: str | None
    """Why a fault was not counted as a regression."""


def confirm(
    problem: Problem, case: Case, effort: Effort, meanwhile: Callable[[Trial], object] = id
) -> Finding | None:
    """None unless the runs disagree on this input, and the compiled source does not deny it.

    `meanwhile` may be given the shrunk trial, to study while the compiler runs.
    """
    problem = unscripted(problem)
    interpreter = Interpreter(problem)
    first = interpreter.attempt(case)
    if not first.clean:
        first = interpreter.attempt(case, mending=True)
    if first.verdict is None:
        return None
    smallest = shrink(interpreter, first, effort.share(0.4))
    for candidate in (smallest,) if smallest is first else (smallest, first):
        if trial := interpreter.reliable(candidate):
            names = Names(problem, trial)
            description = Description(names)
            if outcome := replay(names, description.reason(), partial(meanwhile, trial)):
                assert trial.verdict
                witness = description.witness(outcome.replayed)
                shown = description.reason(), witness, outcome.reproducer
                return Finding(trial.verdict, *shown, trial.case, trial.excuse)
    return None
