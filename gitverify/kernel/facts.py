"""What is known at a point of a proof, and what follows from it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from math import inf
from typing import TypeVar

from gitverify.effort import Effort
from gitverify.errors import OutOfEffort
from gitverify.ir.sorts import MEMORY
from gitverify.ir.terms import FALSE, TRUE, Term, and_, by_age, conjuncts, implies, not_, subterms
from gitverify.smt.solver import Answer, Care, solve

Key = TypeVar("Key")
_ANSWERS: dict[tuple[Term, Care], Answer] = {}
_FEW_FACTS = 12
_NEAR_EFFORT = 0.5
_SIDE_QUERY_EFFORT = 1.0


class Facts:
    """Each fact is a guard and what holds under it. Facts can be taken back, newest first."""

    def __init__(self, effort: Effort) -> None:
        self.effort = effort
        self.doubt = inf
        """How long to spend on exact readings after a nearly exact one has found a model."""
        self.entries: list[tuple[Term, Term]] = []

    def add(self, guard: Term, condition: Term) -> None:
        if condition is not TRUE:
            self.entries.append((guard, condition))

    def _parts(self) -> list[tuple[Term, Term]]:
        return [(guard, part) for guard, whole in self.entries for part in conjuncts(whole)]

    def formula(self) -> Term:
        return _conjunction(self.entries)

    def not_evident(self, goals: Sequence[tuple[Term, Term]]) -> list[int]:
        """The indices of the goals that no single fact states under a guard as weak as theirs."""
        stated: dict[Term, list[Term]] = {}
        for guard, condition in self._parts():
            stated.setdefault(condition, []).append(guard)
        return [
            index
            for index, (guard, condition) in enumerate(goals)
            if not all(
                any(_entails(guard, weaker) for weaker in stated.get(part, ()))
                for part in conjuncts(condition)
            )
        ]

    def search(
        self,
        situation: Term,
        care: Care = Care.VALUES,
        wanted: Sequence[Term] = (),
        amount: float | None = _SIDE_QUERY_EFFORT,
    ) -> Answer:
        """Whether `situation` can arise."""
        if situation is FALSE:
            return Answer("unsat")
        effort = self.effort if amount is None else self.effort.within(amount)
        everything = and_(situation, self.formula())
        if len(self.entries) > _FEW_FACTS and (everything, care) not in _ANSWERS:
            near = and_(situation, _conjunction(self._about(situation)))
            rough, soon = min(care, Care.VALUES), effort.share(0.4).within(_NEAR_EFFORT)
            if near is not everything and _solved(near, soon, rough).status == "unsat":
                return Answer("unsat")
        answer = _solved(everything, effort, care, wanted, self.doubt)
        if answer.status == "unknown" and self.effort.is_spent:
            raise OutOfEffort
        return answer

    def _about(self, situation: Term) -> list[tuple[Term, Term]]:
        """The facts that bring in no unknown of their own."""
        known = set(subterms((situation,)))
        foreign: set[Term] = set()
        for term in subterms([condition for _, condition in self.entries], known):
            if term.op in ("var", "apply", "load") or not foreign.isdisjoint(term.args):
                foreign.add(term)
        return [entry for entry in self._parts() if entry[1] not in foreign]

    def excludes(self, situation: Term, care: Care = Care.VALUES) -> bool:
        return self.search(situation, care).status == "unsat"

    def provable(self, given: Term, goals: Mapping[Key, Term]) -> list[Key]:
        """The goals that follow. Each model found rules out all that it falsifies."""
        about_floats = {key: goal for key, goal in goals.items() if _has_floats(goal)}
        others = {key: goal for key, goal in goals.items() if key not in about_floats}
        found = {*self._follow(given, others, Care.INTEGERS), *self._follow(given, about_floats)}
        return [key for key in goals if key in found]

    def _follow(
        self, given: Term, goals: Mapping[Key, Term], care: Care = Care.VALUES
    ) -> list[Key]:
        remaining = {key: goal for key, goal in goals.items() if goal is not FALSE}
        while open_goals := list(dict.fromkeys(g for g in remaining.values() if g is not TRUE)):
            answer = self.search(and_(given, not_(and_(*open_goals))), care, open_goals)
            if answer.status == "unsat":
                break
            refuted = {goal for goal in open_goals if answer.values.get(goal) is False}
            if not refuted:
                refuted = {
                    g for g in open_goals if not self._quickly_excludes(and_(given, not_(g)))
                }
                return [key for key, goal in remaining.items() if goal not in refuted]
            doubtful = [] if answer.exact else sorted(refuted, key=by_age)
            for goal in filter(_compares_memories, doubtful):
                if self.search(and_(given, not_(goal)), Care.EXACT, amount=0.4).status == "unsat":
                    remaining = {key: TRUE if g is goal else g for key, g in remaining.items()}
            remaining = {key: goal for key, goal in remaining.items() if goal not in refuted}
        return list(remaining)

    def _quickly_excludes(self, situation: Term) -> bool:
        return self.search(situation, amount=_SIDE_QUERY_EFFORT / 5).status == "unsat"


def _conjunction(entries: Iterable[tuple[Term, Term]]) -> Term:
    under: dict[Term, list[Term]] = {}
    for guard, condition in entries:
        under.setdefault(guard, []).append(condition)
    return and_(*[implies(guard, and_(*conditions)) for guard, conditions in under.items()])


def _has_floats(goal: Term) -> bool:
    return any(term.sort.kind == "float" for term in subterms((goal,)))


def _compares_memories(goal: Term) -> bool:
    """Much depends on such a goal, and only the exact reading sees that a store changes nothing."""
    return goal.op == "eq" and goal.args[0].sort is MEMORY


def _entails(guard: Term, weaker: Term) -> bool:
    return guard is weaker or set(conjuncts(guard)).issuperset(conjuncts(weaker))


def _solved(
    formula: Term, effort: Effort, care: Care, wanted: Sequence[Term] = (), doubt: float = inf
) -> Answer:
    answer = _ANSWERS.get((formula, care))
    if answer is None or (answer.status == "sat" and not answer.values.keys() >= set(wanted)):
        answer = solve(formula, effort, care, wanted, doubt=doubt)
        if answer.status == "unsat" or (
            answer.status == "sat" and (answer.exact or care < Care.EXACT)
        ):
            _ANSWERS[formula, care] = answer
    return answer
