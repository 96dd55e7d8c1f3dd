"""Constraint propagation: premises flow down from the query, and claims up from the base cases.

Both start as all the candidates, and lose those that a model of some clause refutes (Houdini).
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from gitverify.effort import Effort
from gitverify.engines.horn.candidates import Candidates, guess
from gitverify.engines.horn.pairing import Choice, Pairing, is_basic
from gitverify.engines.horn.samples import Calls, sample
from gitverify.errors import OutOfEffort
from gitverify.ir.rewrite import Substitution
from gitverify.ir.terms import FALSE, TRUE, Term, and_, implies, not_, or_, subterms
from gitverify.kernel.facts import Facts
from gitverify.kernel.horn.clauses import Clause, Meaning, Predicate
from gitverify.kernel.horn.procedures import is_clean
from gitverify.semantics.symbolic.walker import Checked

_NOTHING = Meaning(FALSE, TRUE)
_QUERY_EFFORT = 0.6
Model = Mapping[Term, object]


class Propagation:
    """Keeps what it learns of single procedures from one pairing to the next."""

    def __init__(self, calls: Calls, degree: int) -> None:
        self._calls = calls
        self._degree = degree
        self._candidates: dict[Predicate, Candidates] = {}
        self.risk: Checked | None = None
        """A check of the new version's that stood in the way of showing it clean."""

    def solve(self, pairing: Pairing, effort: Effort) -> dict[Predicate, Meaning]:
        rows = sample(pairing, self._calls, effort.share(0.15))
        solution = dict.fromkeys(pairing.clauses, _NOTHING)
        for basic in (True, False):
            predicates = [p for p in pairing.clauses if is_basic(p) is basic]
            for predicate in predicates:
                effort.check()
                if predicate not in self._candidates:
                    self._candidates[predicate] = guess(
                        predicate, rows.get(predicate, []), self._degree, self._inherited(predicate)
                    )
                solution[predicate] = self._candidates[predicate].meaning
            clauses = [pairing.query, *[pairing.clauses[p] for p in predicates]]
            is_stable = not predicates
            while not is_stable:
                is_stable = True
                for clause in clauses:
                    choices = [
                        c for c in pairing.choices[clause] if c.folds[0].predicate in predicates
                    ]
                    while self._weaken(clause, choices, solution, effort):
                        solution.update({p: self._candidates[p].meaning for p in predicates})
                        is_stable = False
        return solution

    def _inherited(self, predicate: Predicate) -> list[Term]:
        premises: list[Term] = []
        for position, member in enumerate(predicate.members):
            moved = Substitution(dict(zip(member.slots(0), member.slots(position), strict=True)))
            for other, known in self._candidates.items():
                premises += map(
                    moved, known.premises if is_basic(other) and member in other.members else ()
                )
        return premises

    def _weaken(
        self,
        clause: Clause,
        choices: Sequence[Choice],
        solution: Mapping[Predicate, Meaning],
        effort: Effort,
    ) -> bool:
        """Drop what one model of a clause refutes. False if the clause holds as it is."""
        own = self._candidates[clause.head] if clause.head else Candidates([], [], [])
        folds = list(dict.fromkeys(fold for choice in choices for fold in choice.folds))
        premises = {f: [f.at(p) for p in self._candidates[f.predicate].premises] for f in folds}
        offers = [
            implies(
                when,
                or_(*[and_(fold.reached, *premises[fold]) for fold in options]),
            )
            for when, options in choices
        ]
        falls = {
            rank: and_(*[implies(f.reached, f.descends(rank)) for f in folds if f.needs_rank])
            for rank in own.ranks
        }
        checks = _own_checks(clause)
        goal = and_(*offers, *own.claims, *list(falls.values())[:1])
        wanted = [*offers, *own.claims, *falls.values(), *[check.passes for check in checks]]
        wanted += [term for fold in folds for term in (fold.reached, *premises[fold])]
        broken = and_(clause.body(solution), not_(goal))
        answer = Facts(effort).search(broken, wanted=wanted, amount=_QUERY_EFFORT)
        if answer.status == "unsat":
            return False
        model: Model = answer.values
        # A claim that fails for want of a hypothesis may hold once the premises are weaker.
        refused = [c for c, offer in zip(choices, offers, strict=True) if _denies(model, offer)]
        if refused:
            reached = [fold for fold in refused[0].folds if not _denies(model, fold.reached)]
            fold = min(reached, key=lambda f: sum(_denies(model, p) for p in premises[f]))
            kept = self._candidates[fold.predicate].premises
            kept[:] = [premise for premise in kept if not _denies(model, fold.at(premise))]
        elif own.ranks and _denies(model, falls[own.ranks[0]]):
            own.ranks = [rank for rank in own.ranks if not _denies(model, falls[rank])]
        elif refuted := [claim for claim in own.claims if _denies(model, claim)]:
            if any(is_clean(root.call) in refuted for root in clause.roots):
                failed = (check for check in checks if _denies(model, check.passes))
                self.risk = self.risk or next(failed, None)
            own.claims = [claim for claim in own.claims if claim not in refuted]
        else:
            _drop_products([own, *[self._candidates[fold.predicate] for fold in folds]])
        return True


def _denies(model: Model, term: Term) -> bool:
    return term is FALSE or model.get(term) is False


def _own_checks(clause: Clause) -> list[Checked]:
    """Those of the new version's calls, other than that further calls are clean."""
    return [
        check._replace(guard=and_(atom.reached, check.guard))
        for atom in (clause.unfolded if clause.head else ())
        for check in atom.procedure.body(atom.call).checks
        if not atom.is_assumed and not clause.system.callee(check.condition)
    ]


def _drop_products(candidates: Sequence[Candidates]) -> None:
    """When the solver has no answer, nonlinear guesses are the likely cause."""
    lists = [terms for each in candidates for terms in (each.premises, each.claims)]
    hard = {t for terms in lists for t in terms if any(s.op == "mul" for s in subterms((t,)))}
    if not hard:
        raise OutOfEffort
    for terms in lists:
        terms[:] = [term for term in terms if term not in hard]
