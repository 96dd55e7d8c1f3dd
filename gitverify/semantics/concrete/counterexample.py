"""Turn a solver's model into a case."""

from __future__ import annotations

from gitverify.ir.problem import Problem
from gitverify.semantics.concrete.case import Case
from gitverify.semantics.concrete.oracle import Model, ModelOracle
from gitverify.semantics.concrete.trial import Interpreter, Trial

_STEPS = 200_000
_REACHES = 1 << 31, 1 << 16
"""Pointers far apart in one object are too costly to run, so they are tried as two objects too."""


def case_from_model(problem: Problem, model: Model) -> Case | None:
    """None unless the runs really disagree on it."""
    interpreter = Interpreter(problem)
    keys: list[str] = []
    found: list[Trial] = []
    for reach in _REACHES:
        # A pointer can be placed inside a global only once the runs have named that global.
        for _ in range(2):
            oracle = ModelOracle(model, problem.inputs, keys, reach)
            trial = interpreter.attempt(Case({}, _STEPS), oracle)
            if trial.verdict and interpreter.reliable(trial):
                found.append(trial)
            keys = trial.inputs.keys()
        if found:
            return max(reversed(found), key=lambda trial: trial.rank).case
    return None
