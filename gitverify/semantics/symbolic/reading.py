"""How a run's graph is read, which depends on what it is compared with."""

from __future__ import annotations

import re
from typing import NamedTuple

from gitverify.analysis.assertions import ABORTS, assertions
from gitverify.analysis.effects import Effects
from gitverify.analysis.hidden import hidden_difference
from gitverify.errors import Unsupported
from gitverify.ir.graph import Function, operands
from gitverify.ir.problem import Problem
from gitverify.ir.program import ERRNO
from gitverify.ir.terms import subterms
from gitverify.semantics.observation import Asserts

_FENV = re.compile(r"fe(?:set|get|test|clear|raise|hold|update|enable)(?:round|env|except)")
_NEVER_FAILS = re.compile("fabs|floor|ceil|trunc|round|rint|nearbyint|copysign|fmin|fmax|frexp")


class Reading(NamedTuple):
    is_clean: bool = False
    """Whether its checks will be facts, so that more of them help."""
    aborts_stop: bool = False
    """Whether an abort is behaviour, and not a failed check."""
    asserts_stop: bool = False
    callees_stop: bool = False
    """Likewise for the asserts of the callees that are not inlined."""
    asserts_may_be_off: bool = False
    calls_may_be_fatal: bool = False
    """Whether a body-less call may fail to return, so that what old checks later is no fact."""
    minds_errno: bool = False
    """Whether it matters that the library sets `errno`."""


def reading_of(function: Function) -> Reading:
    """For a run that stands alone."""
    return Reading(minds_errno=ERRNO in function.named())


def require_comparable(problem: Problem, old: Function, new: Function) -> None:
    """Raises `Unsupported` if no proof about these flat graphs would stand."""
    entries = [run.function for run in problem.runs]
    if reason := hidden_difference(old, new, entries) or _impure_arithmetic(old, new):
        raise Unsupported(reason, new.file, new.line, "review it by hand")


def _impure_arithmetic(*functions: Function) -> str | None:
    """Arithmetic on floats is pure in a graph. In C it meets `errno` and the rounding mode."""
    actions = [action for function in functions for action in function.actions()]
    terms = list(subterms(term for action in actions for term in operands(action)))
    named = {term.value for term in terms if term.op == "object"}
    if any(term.sort.kind == "float" for term in terms) and any(map(_FENV.match, named)):
        return "it computes with floats while it sets or tests their environment"
    if ERRNO in named and any(t.op == "math" and not _NEVER_FAILS.match(t.value) for t in terms):
        return "it uses errno, which the functions of libm may set"
    return None


def require_plain_asserts(problem: Problem) -> None:
    """For encodings in which every assert of old limits the inputs."""
    old, new = problem.runs
    asserts = Asserts(*[assertions(run.function, run.program.function) for run in (old, new)])
    if asserts.any_dropped or asserts.may_be_off or any(a.text in ABORTS for a in asserts.old):
        reason = "this encoding does not cover an abort, or an assert that was edited"
        raise Unsupported(reason, old.function.file, old.function.line)


def readings_of(old: Function, new: Function, effects: Effects) -> tuple[Reading, Reading]:
    asserts = Asserts(assertions(old, effects.body), assertions(new, effects.body))
    dropped = asserts.any_dropped
    both = Reading(
        callees_stop=dropped,
        asserts_may_be_off=asserts.may_be_off,
        calls_may_be_fatal=True,
        minds_errno=reading_of(old).minds_errno or reading_of(new).minds_errno,
    )
    # Unless old can stop so, it is simpler to prove of new that it never does.
    stops = dropped or any(each.text in ABORTS for each in asserts.old)
    return (
        both._replace(is_clean=True, aborts_stop=True, asserts_stop=dropped),
        both._replace(aborts_stop=stops, asserts_stop=stops),
    )
