"""Which callees may stay uninterpreted, because they are untouched or proved equivalent.

A function's recursive calls are assumed equivalent while it is being proved. That is induction on
the old version's call tree: the new version's call counts as clean only where the old makes it too.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from gitverify.analysis.effects import Effects
from gitverify.analysis.sameness import same_graph
from gitverify.analysis.writes import may_write
from gitverify.effort import Effort
from gitverify.errors import Unsupported
from gitverify.ir.graph import Function
from gitverify.ir.problem import Problem, has_plain_results
from gitverify.ir.program import BUILT_IN_PREFIXES, Variable
from gitverify.ir.terms import subterms
from gitverify.program.modular import ModularProgram
from gitverify.schedule.proofs import Proofs
from gitverify.schedule.versions import Misfit, Versions

_EFFORT_A_CALLEE = 0.5


class Callees:
    def __init__(
        self,
        versions: Versions,
        edited: Effort | Callable[[str], bool] = lambda key: False,
        is_modular: bool = False,
    ) -> None:
        """`edited` says whether an edited function is alike, or is the effort to prove that."""
        self._versions = versions
        self._is_modular = is_modular
        self._is_alike = partial(self._prove, edited) if isinstance(edited, Effort) else edited
        self._differs: dict[str, bool] = {}

    def assume_alike(self, problem: Problem) -> None:
        """Take the induction hypothesis, if recursive calls are instances of the problem."""
        applies = is_uniform(problem) and not problem.requires
        self._differs[problem.runs[0].function.key] = not applies
        self._differs |= dict.fromkeys(self._written_constants(problem.runs[1].function), True)

    def _written_constants(self, function: Function) -> list[str]:
        """The variables that gained `const` and that it may write: its graph does not show it."""
        found, effects = [], Effects([self._versions.new])
        for key in function.named():
            with suppress(Unsupported):
                old, new = (
                    (None, None) if key.startswith(BUILT_IN_PREFIXES) else self._variables(key)
                )
                is_newly_const = old and new and new.read_only and not old.read_only
                if is_newly_const and may_write(function, key, effects):
                    found.append(key)
        return found

    def differs(self, key: str) -> bool:
        if key.startswith(BUILT_IN_PREFIXES):
            return False
        if key not in self._differs:
            try:
                self._differs[key] = self._decide(key)
            except Unsupported:
                self._differs[key] = True
        return self._differs[key]

    def premises(self, function: Function) -> list[str] | None:
        """What its names lead to, as new keys, if their variables and tables are unchanged."""
        if self._written_constants(function):
            return None
        found, reached = [], function.named()
        for key in reached:
            if not key.startswith(BUILT_IN_PREFIXES):
                old, new = self._variables(key)
                if (old or new) and not _start_alike(old, new):
                    return None
                reached += [each for each in _pointees(old) if each not in reached] if old else []
                found += [] if old and old.image else [self._versions.impact.new_key(key)]
        return found

    def _variables(self, key: str) -> tuple[Variable | None, Variable | None]:
        """One that is not at hand is unchanged, and is known by its declaration."""
        old, new = (ModularProgram(each) for each in (self._versions.old, self._versions.new))
        return old.variable(key), new.variable(key)

    def _decide(self, key: str) -> bool:
        versions = self._versions
        new_key, variables = versions.impact.new_key(key), self._variables(key)
        if any(variables):
            return self._variable_differs(key, *variables)
        if versions.impact.is_known_to_be_edited(new_key):
            return not self._is_alike(key)
        if ":" in key and not versions.codebases[1].locate(new_key):
            return True
        return self._reaches_an_edit(new_key)

    def _reaches_an_edit(self, new_key: str) -> bool:
        versions = self._versions
        return versions.impact.is_affected(
            new_key, lambda edited: not self.differs(versions.new.key(edited))
        )

    def _variable_differs(self, key: str, old: Variable | None, new: Variable | None) -> bool:
        if not (old and _start_alike(old, new)):
            return True
        if not old.image:  # Another file may fill it with pointers.
            return self._reaches_an_edit(self._versions.impact.new_key(key))
        return not self._holds_assuming(key, lambda: not any(map(self.differs, _pointees(old))))

    def _prove(self, effort: Effort, key: str) -> bool:
        versions = self._versions
        if key in versions.unproved:
            return False
        try:
            problem = versions.problem(*versions.functions(key, key), self.differs)
        except Misfit:
            return False
        if versions.doubt(problem) or not is_uniform(problem):
            return False
        old, new = (run.function for run in problem.runs)
        if self._written_constants(new):
            return False
        if same_graph(old, new):
            return self._holds_assuming(key, lambda: not any(map(problem.differs, old.named())))
        problem, effects = problem._replace(is_part=True), versions.effects
        if self._is_modular:
            problem = versions.modular(problem)
            effects = Effects([run.program for run in problem.runs])
        proofs = Proofs(problem, effects)
        amount = effort.within(_EFFORT_A_CALLEE)
        is_proved = self._holds_assuming(key, lambda: proofs.quickly(amount) is not None)
        if not (is_proved or effort.is_spent or self._is_modular):
            versions.unproved.add(key)
        return is_proved

    def _holds_assuming(self, key: str, holds: Callable[[], bool]) -> bool:
        """What was concluded from an assumption is forgotten if the assumption falls."""
        known = dict(self._differs)
        self._differs[key] = False
        confirmed = False
        try:
            confirmed = holds()
        finally:
            if not confirmed:
                self._differs = known | {k: True for k, differs in self._differs.items() if differs}
        return confirmed


def _start_alike(old: Variable | None, new: Variable | None) -> bool:
    return bool(old and new and (old.image, old.type.size) == (new.image, new.type.size))


def _pointees(variable: Variable) -> list[str]:
    targets = subterms([target for _, target in variable.image.pointers]) if variable.image else ()
    return [term.value for term in targets if term.op == "object"]


def is_uniform(problem: Problem) -> bool:
    """Whether a call means the same to both versions, with no conversion between."""
    old, new = problem.runs
    return (
        old.function.key == new.function.key
        and old.arguments == new.arguments
        and has_plain_results(old.function, new.function)
    )
