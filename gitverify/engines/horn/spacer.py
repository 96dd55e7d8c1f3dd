"""Have Spacer strengthen the claims that propagation found, or derive a counterexample."""

from __future__ import annotations

from collections.abc import Iterator

from gitverify.effort import Effort
from gitverify.engines.horn.pairing import Pairing
from gitverify.errors import OutOfEffort
from gitverify.ir.graph import Parameter
from gitverify.ir.rewrite import Substitution, substitute
from gitverify.ir.sorts import Sort
from gitverify.ir.terms import TRUE, Term, and_, not_, or_, var
from gitverify.kernel.facts import Facts
from gitverify.kernel.horn.clauses import Clause, Fold, Meaning, Predicate, Solution
from gitverify.kernel.horn.procedures import is_clean
from gitverify.semantics.concrete.case import Case
from gitverify.semantics.concrete.counterexample import case_from_model
from gitverify.smt import horn

_MOST_CASES = 32


class Translation:
    """A pairing's clauses as rules: one for each set of folds that can apply together."""

    def __init__(self, pairing: Pairing, solution: Solution, effort: Effort) -> None:
        self._solution = solution
        self._effort = effort
        self._problem = pairing.query.system.problem
        self._inputs = [p.register for p in self._problem.inputs if p.register.sort.kind == "int"]
        self._relations = {
            predicate: horn.Application(f"p{number}", _parameters(predicate))
            for number, predicate in enumerate(pairing.clauses)
            if any(predicate.assumed)
        }
        query = pairing.query
        self.rules = list(self._rules(query, horn.goal(self._inputs), query.product.violation()))
        for predicate, head in self._relations.items():
            self.rules += self._rules(pairing.clauses[predicate], head, TRUE)

    def _rules(self, clause: Clause, head: horn.Application, more: Term) -> Iterator[horn.Rule]:
        constraint = and_(clause.body(self._solution), more)
        taken = self._folds_taken(clause)
        atoms = clause.atoms
        outputs = [t for a in atoms for t in (is_clean(a.call), *a.procedure.results(a.call))]
        named = Substitution({term: _name(term) for term in outputs})
        head = head._replace(arguments=[named(term) for term in head.arguments])
        uncovered = constraint
        for _ in range(_MOST_CASES):
            answer = Facts(self._effort).search(uncovered, wanted=list(taken.values()))
            if answer.status == "unsat":
                return
            chosen = [fold for fold, condition in taken.items() if answer.values.get(condition)]
            case = and_(*[c if fold in chosen else not_(c) for fold, c in taken.items()])
            body = []
            for fold in chosen:
                relation, parameters = self._relations[fold.predicate]
                body.append(horn.Application(relation, [named(fold.at(p)) for p in parameters]))
            yield horn.Rule(head, body, named(and_(constraint, case)))
            uncovered = and_(uncovered, not_(case))
        raise OutOfEffort

    def _folds_taken(self, clause: Clause) -> dict[Fold, Term]:
        """When to use each fold: the widest that applies takes a call, so rules stay linear."""
        taken: dict[Fold, Term] = {}
        for fold in sorted(clause.folds, key=lambda fold: -len(fold.atoms)):
            is_stated = all(atom.depth == 0 and clause.head for atom in fold.atoms)
            if fold.predicate in self._relations and not is_stated:
                rivals = [c for other, c in taken.items() if set(other.atoms) & set(fold.atoms)]
                applies = fold.applies(self._solution[fold.predicate])
                taken[fold] = and_(applies, not_(or_(*rivals)))
        return taken

    def solve(self) -> dict[Predicate, Meaning] | Case | None:
        model, derived = horn.solve(self.rules, self._effort.left)
        if derived is not None:
            values = dict(zip(self._inputs, derived, strict=False))
            return case_from_model(self._problem, _Inputs(values))
        if model is None:
            return None
        stronger = dict(self._solution)
        for predicate, (relation, parameters) in self._relations.items():
            found = substitute(model.get(relation, TRUE), {_name(p): p for p in parameters})
            claim = and_(stronger[predicate].claim, found)
            stronger[predicate] = stronger[predicate]._replace(claim=claim)
        return stronger


def _name(output: Term) -> Term:
    return var(f"output {output.id}", output.sort)


def _parameters(predicate: Predicate) -> list[Term]:
    """Memories and floats are left to the guessed claims."""
    terms = list(predicate.slots)
    for member, call, assumed in zip(
        predicate.members, predicate.calls, predicate.assumed, strict=True
    ):
        terms += member.results(call) + ([] if assumed else [is_clean(call)])
    return [term for term in terms if term.sort.kind in ("bool", "int", "pointer")]


class _Inputs:
    """A model that knows the integer arguments, and has zero for all else."""

    def __init__(self, values: dict[Term, int]) -> None:
        self._values = values

    def argument(self, input: Parameter) -> int | float:
        return self._values.get(input.register, 0)

    def memory(self, address: int, sort: Sort, epoch: int) -> int | float:
        return 0

    def address(self, key: str) -> int | None:
        return None

    def result(self, call: int, index: int, sort: Sort) -> int | float:
        return 0

    def allocation_succeeds(self, ordinal: int) -> bool:
        return True
