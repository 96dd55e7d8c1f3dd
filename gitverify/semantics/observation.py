"""What of a run is behaviour, and what is a fault. Proofs and witnesses both go by this.

A run's behaviour is its events in order, and how it ends: it returns, it stops, or it goes on for
ever. Where old faults, new may differ, but not by faulting before a body-less call that old made,
since that call may be one that never returns.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from gitverify.analysis.assertions import ABORTS, Assertion
from gitverify.ir.graph import Fault
from gitverify.ir.problem import Problem

OUT_OF_RANGE = Fault.OVERFLOW, Fault.SHIFT, Fault.CONVERSION
"""These give an arbitrary value and let the run go on, so they may move ahead of a call."""


class Asserts(NamedTuple):
    """Those of each version."""

    old: Counter[Assertion]
    new: Counter[Assertion]

    def counts(self, text: str) -> list[int]:
        return [sum(n for each, n in own.items() if each.text == text) for own in self]

    def are_shared(self, text: str) -> bool:
        """Whether failing the assert with this text is a fault. Otherwise it is a stop."""
        old, new = self.counts(text)
        return text not in ABORTS and 0 < old <= new

    @property
    def any_dropped(self) -> bool:
        return any(each.text not in ABORTS for each in self.old - self.new)

    @property
    def may_be_off(self) -> bool:
        """Whether to compare the builds without asserts too: one with side effects was edited."""
        return any(each.has_effects for each in (self.old - self.new) + (self.new - self.old))


def world_of(problem: Problem, position: int) -> int:
    """Which of the outside's histories a run meets, by its position among the problem's runs.

    The versions meet one. Two calls of one version are two calls: the clock moves on between them.
    """
    program = problem.runs[position].program
    earlier = sum(run.program is program for run in problem.runs[:position])
    return 0 if problem.refinement else earlier
