"""The two versions of a project, and the problem that compares one function of theirs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from itertools import islice

from gitverify.analysis.effects import Effects
from gitverify.effort import Effort
from gitverify.errors import Unsupported
from gitverify.impact.impact import Impact
from gitverify.impact.layouts import Layouts
from gitverify.impact.variants import Derivation
from gitverify.ir.ctype import Array, CType, Record, Void
from gitverify.ir.graph import Function
from gitverify.ir.problem import Problem, Run, equivalence
from gitverify.kernel.identity import identical
from gitverify.kernel.theorem import Theorem
from gitverify.program.codebase import Codebase
from gitverify.program.modular import ModularProgram
from gitverify.program.source import SourceProgram
from gitverify.schedule.request import Request
from gitverify.tree import FileChange

_MOST_DERIVED = 4
_DERIVING_EFFORT = 1.0


class Misfit(Exception):
    """A function's parameters or result changed so that its old calls no longer fit."""


class Versions:
    def __init__(
        self,
        codebases: Sequence[Codebase],
        files: Sequence[FileChange],
        request: Request,
        effort: Effort,
    ) -> None:
        self.request = request
        self._files, self._effort = files, effort
        self._read(*codebases)
        for codebase in codebases:
            codebase.finish_early_work()

    def _read(self, old: Codebase, new: Codebase) -> None:
        self.codebases = [old, new]
        request = self.request
        self.impact = Impact(old, new, self._files, request.paths, self._effort, request.insists)
        self._layouts = Layouts(old, new, self.impact)
        self.old, self.new = self._layouts.preferred
        self.unproved: set[str] = set()
        """Functions that are not worth trying to prove again for the sake of a caller."""
        self.effects = Effects((self.old, self.new))

    def variants(self) -> list[tuple[str, Versions]]:
        """The named configurations, then those that compile edits which would else be gaps.

        Call it once, and check all their edits: `impact.gaps` then stands for all configurations.
        """
        found = []
        for named in self.request.settings.configuration:
            variant = self._switched([f"-D{macro}" for macro in named.define], named.include)
            self.impact.absorb(variant.impact, named.name)
            found.append((named.name, variant))
        derivation = Derivation(self.impact, Effort(_DERIVING_EFFORT))
        for flags in islice(derivation, _MOST_DERIVED):
            variant, label = self._switched(flags), " ".join(flags)
            if variant.impact.reads_as_much_as(self.impact):
                for earlier in (self, *(versions for _, versions in found)):
                    variant.impact.leave_out(earlier.impact)
                self.impact.absorb(variant.impact, label)
                found.append((label, variant))
        return found

    def _switched(self, flags: Sequence[str], include: Sequence[str] = ()) -> Versions:
        variant = copy(self)
        variant._read(*(codebase.switched(flags, include) for codebase in self.codebases))
        return variant

    def functions(self, old_key: str, new_key: str) -> tuple[Function, Function]:
        """In the struct layouts that suit them. See `doubt` before trusting a proof."""
        before, after = self._programs(old_key, new_key)
        old, new = before.function(old_key), after.function(new_key)
        if old is None or new is None:
            raise Unsupported("it has a body in one version only")
        if misfit := _misfit(old, new):
            raise Misfit(misfit)
        return old, new

    def problem(self, old: Function, new: Function, differs: Callable[[str], bool]) -> Problem:
        before, after = self._programs(old.key, new.key)
        if before is self.old:
            return equivalence((before, old), (after, new), differs)
        # That a callee is alike member by member does not make it alike byte by byte.
        self.impact.frontier.stop_presuming()
        is_affected = self._layouts.is_affected
        return equivalence((before, old), (after, new), lambda k: is_affected(k) or differs(k))

    def modular(self, problem: Problem) -> Problem:
        """The same problem, in programs that open no further file."""

        def at_hand(run: Run) -> Run:
            assert isinstance(run.program, SourceProgram)
            return run._replace(program=ModularProgram(run.program))

        runs, requires = (tuple(map(at_hand, each)) for each in (problem.runs, problem.requires))
        return problem._replace(runs=runs, requires=requires)

    def prepare(self, old_key: str, new_key: str) -> None:
        """Lowers a function, and reads the index if it calls into another file."""
        for program, key in ((self.old, old_key), (self.new, new_key)):
            function = program.function(key)
            for named in function.named() if function else ():
                program.is_at_hand(named)

    @property
    def reports_every_edit(self) -> bool:
        """Whether an edit that a function may reach has a verdict of its own."""
        request = self.request
        return not (request.function or request.paths) and self.impact.lists_every_edit

    def doubt(self, problem: Problem) -> Unsupported | None:
        """Why a proof of this problem would not count. A witness counts all the same."""
        return self._layouts.doubt(*(run.function.key for run in problem.runs))

    def identical(self, old_key: str, new_key: str) -> Theorem | None:
        """That the graphs are the same, given that the keys in them mean the same."""
        try:
            old = self.old.function(old_key)
            new = old and self.new.function(new_key)
        except Unsupported:
            return None
        return identical(old, new) if old and new else None

    def _programs(self, old_key: str, new_key: str) -> Sequence[SourceProgram]:
        layouts = self._layouts
        return layouts.real if layouts.obstacle(old_key, new_key) else layouts.preferred

    def with_requirements(self, problem: Problem) -> Problem:
        """Limits a problem to the inputs that the settings say callers pass."""
        old, new = problem.runs
        program, _ = self._programs(old.function.key, new.function.key)
        requires = [
            old._replace(function=program.condition(old.function.key, text))
            for text in self.requirements(problem)
        ]
        return problem._replace(requires=tuple(requires))

    def requirements(self, problem: Problem) -> list[str]:
        names, declared = [r.function.name for r in problem.runs], self.request.settings.function
        return [entry.requires for entry in declared if entry.requires and entry.name in names]


def _kind(ctype: CType) -> str:
    if isinstance(ctype, Void | Record | Array):
        return type(ctype).__name__
    return "scalar"


def _misfit(old: Function, new: Function) -> str | None:
    before, after = (
        [{p.path and "struct" for p in f.parameters if p.position == n} for n in range(_arity(f))]
        for f in (old, new)
    )
    if len(before) != len(after) or (old.rest is None) != (new.rest is None):
        return f"it took {_count(old)} and now takes {_count(new)}"
    if before != after:
        return "a parameter changed between a struct and a scalar"
    for mine, theirs in zip(old.parameters, new.parameters, strict=False):
        if {mine.register.sort.kind, theirs.register.sort.kind} == {"pointer", "float"}:
            return f"`{theirs.name}` changed between a pointer and a float"
    if old.results and _kind(old.signature.result) != _kind(new.signature.result):
        return "it returns another kind of value" if new.results else "it no longer returns a value"
    return None


def _arity(function: Function) -> int:
    return max((parameter.position + 1 for parameter in function.parameters), default=0)


def _count(function: Function) -> str:
    number = _arity(function)
    return f"{'at least ' if function.rest else ''}{number} argument{'' if number == 1 else 's'}"
