"""A program as far as it is at hand, for proofs that open no other file."""

from __future__ import annotations

from collections.abc import Collection

from gitverify.errors import Unsupported
from gitverify.ir.graph import Function
from gitverify.ir.problem import Problem, Run
from gitverify.ir.program import Excerpt, Variable
from gitverify.program.source import SourceProgram


class ModularProgram:
    def __init__(self, program: SourceProgram) -> None:
        self._program = program
        self.compiler = program.compiler
        self.has_unopened = False
        """Whether anything has been asked for that is not at hand."""

    def function(self, key: str) -> Function | None:
        """A call of one that is refused may do anything."""
        if not self._is_at_hand(key):
            raise Unsupported(f"{key} is defined in a file that was not opened")
        return self._program.function(key)

    def variable(self, key: str) -> Variable | None:
        """One from another file has its declared type, and unknown contents."""
        program = self._program
        return program.variable(key) if self._is_at_hand(key) else program.as_declared(key)

    def excerpt(
        self, functions: Collection[str], variables: Collection[str], prefix: str
    ) -> Excerpt:
        return self._program.excerpt(functions, variables, prefix)

    def _is_at_hand(self, key: str) -> bool:
        is_at_hand = self._program.is_at_hand(key)
        self.has_unopened |= not is_at_hand
        return is_at_hand


def has_unopened(run: Run) -> bool:
    return isinstance(run.program, ModularProgram) and run.program.has_unopened


def is_unread(problem: Problem, key: str) -> bool:
    """Whether a function is alike in all the runs, and running it would open another file."""
    programs = (run.program for run in problem.runs if isinstance(run.program, SourceProgram))
    return not all(program.is_at_hand(key) for program in programs) and not problem.differs(key)
