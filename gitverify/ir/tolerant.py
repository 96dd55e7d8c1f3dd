"""The question whether a run can fault, put as a comparison with a version that cannot.

The tolerant version halts cleanly wherever the real one fails a check. Both still fault on a bad
pointer, so those inputs, which no caller would pass, do not count.
"""

from __future__ import annotations

from gitverify.ir.graph import HALT, Fault
from gitverify.ir.problem import Problem
from gitverify.ir.rewritten import Rewritten, leaving, rewritten
from gitverify.ir.terms import TRUE

_halting = leaving(HALT, set(Fault) - {Fault.ASSUMPTION, Fault.NULL, Fault.INVALID})


def faultless(problem: Problem) -> Problem:
    """That the problem's last run fails no check on the inputs that it requires."""
    run = problem.runs[-1]
    program, function = Rewritten(run.program, _halting), rewritten(run.function, _halting)
    tolerant = run._replace(program=program, function=function)
    return problem._replace(
        runs=(tolerant, run), ensures=TRUE, refinement=True, differs=lambda key: True
    )
