"""Which callees may stay uninterpreted, because they are untouched or proved equivalent.

A function's recursive calls are assumed equivalent while it is being proved. That is induction on
the old version's call tree: the new version's call counts as clean only where the old makes it too.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from gitverify.analysis.sameness import same_graph
from gitverify.effort import Effort
from gitverify.errors import Unsupported
from gitverify.ir.problem import Problem, has_plain_results
from gitverify.ir.program import ASM_PREFIX, LIBC_PREFIX, STRING_PREFIX, Variable
from gitverify.ir.terms import subterms
from gitverify.schedule.proofs import Proofs
from gitverify.schedule.versions import Misfit, Versions

_EFFORT_A_CALLEE = 0.5


class Callees:
    def __init__(self, versions: Versions, edited: Effort | Callable[[str], bool]) -> None:
        """`edited` says whether an edited function is alike, or is the time to prove that in."""
        self._versions = versions
        self._is_alike = partial(self._prove, edited) if isinstance(edited, Effort) else edited
        self._new_keys = {old: new for new, old in versions.impact.renames.items()}
        self._differs: dict[str, bool] = {}

    def assume_alike(self, problem: Problem) -> None:
        """Take the induction hypothesis, if recursive calls are instances of the problem."""
        applies = is_uniform(problem) and not problem.requires
        self._differs[problem.runs[0].function.key] = not applies

    def differs(self, key: str) -> bool:
        if key.startswith((LIBC_PREFIX, ASM_PREFIX, STRING_PREFIX)):
            return False
        if key not in self._differs:
            try:
                self._differs[key] = self._decide(key)
            except Unsupported:
                self._differs[key] = True
        return self._differs[key]

    def _decide(self, key: str) -> bool:
        versions = self._versions
        new_key = self._new_keys.get(key, key)
        variables = versions.old.variable(key), versions.new.variable(key)
        if any(variables):
            return self._variable_differs(key, *variables)
        if versions.impact.is_edited(new_key):
            return not self._is_alike(key)
        if ":" in key and not versions.codebases[1].locate(new_key):
            return True
        return versions.impact.is_affected(
            new_key, lambda edited: not self.differs(versions.new.key(edited))
        )

    def _variable_differs(self, key: str, old: Variable | None, new: Variable | None) -> bool:
        if not old or not new or (old.image, old.type.size) != (new.image, new.type.size):
            return True
        targets = subterms([target for _, target in old.image.pointers]) if old.image else ()
        pointees = [term.value for term in targets if term.op == "object"]
        return not self._holds_assuming(key, lambda: not any(map(self.differs, pointees)))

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
        if same_graph(old, new):
            return self._holds_assuming(key, lambda: not any(map(problem.differs, old.named())))
        proofs = Proofs(problem._replace(is_part=True), versions.effects)
        amount = effort.within(_EFFORT_A_CALLEE)
        is_proved = self._holds_assuming(key, lambda: proofs.quickly(amount) is not None)
        if not is_proved and not effort.is_spent:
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


def is_uniform(problem: Problem) -> bool:
    """Whether a call means the same to both versions, with no conversion between."""
    old, new = problem.runs
    return (
        old.function.key == new.function.key
        and old.arguments == new.arguments
        and has_plain_results(old.function, new.function)
    )
