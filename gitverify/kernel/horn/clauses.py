"""Clauses over predicates that join several procedures, and the check of a solution to them.

A predicate is *defined* as some calls side by side. Its clause *unfolds* those calls, and *folds*
calls that appear into predicates again. An engine chooses the moves, and none can lead to a false
proof: unfolding states what a procedure does, and a fold is allowed only where it is an induction
hypothesis, or a lemma of a lower stratum.

The induction is on the depth of the calls that are assumed clean. The new version's call is not
among them. That it is clean, and so that it ends, is part of what is claimed of it: it then follows
from the old version's ending, or in a predicate that assumes nothing, from a ranking function.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from gitverify.effort import Effort
from gitverify.ir.graph import ORDER_PREFIX
from gitverify.ir.integers import eq, le, lt
from gitverify.ir.ranges import is_defined
from gitverify.ir.rewrite import Substitution, substitute
from gitverify.ir.terms import (
    FALSE,
    TRUE,
    Term,
    address_of,
    and_,
    const,
    implies,
    not_,
    or_,
    subterms,
    var,
)
from gitverify.kernel.assumptions import of_flows
from gitverify.kernel.facts import Facts
from gitverify.kernel.horn.procedures import Procedure, System, is_clean
from gitverify.kernel.minting import mint
from gitverify.kernel.product import Cursor, Product, Unproved
from gitverify.kernel.theorem import Theorem
from gitverify.smt.solver import Care


class Predicate:
    def __init__(self, members: Sequence[Procedure], assumed: Sequence[bool], stratum: int) -> None:
        self.members = members
        self.assumed = assumed
        """For each member, whether only its clean calls are spoken of."""
        self.stratum = stratum
        self.calls = [member.call(member.slots(n)) for n, member in enumerate(members)]
        self.slots = [slot for call in self.calls for slot in call.args[1:]]
        self.given = and_(*[is_clean(c) for c, a in zip(self.calls, assumed, strict=True) if a])

    def admits(self, term: Term) -> bool:
        """Whether a term is about these calls alone, and has a value whatever their arguments."""
        return all(
            is_defined(part) is TRUE
            and (part.op != "var" or part in self.slots or part.value.startswith(ORDER_PREFIX))
            for part in subterms((term,))
        )


class Meaning(NamedTuple):
    """For all arguments on which the assumed calls are clean and `premise` holds, `claim` does."""

    premise: Term
    claim: Term
    rank: Term | None = None


Solution = Mapping[Predicate, Meaning]


class Atom(NamedTuple):
    """A call that appears in a clause."""

    procedure: Procedure
    call: Term
    reached: Term
    """That it is made, with no fault before it. Only then do its arguments have values."""
    is_assumed: bool
    """Whether it is clean if it is reached, being part of a call that is assumed clean."""
    depth: int


class Fold:
    def __init__(self, predicate: Predicate, atoms: Sequence[Atom], needs_rank: bool) -> None:
        self.predicate = predicate
        self.atoms = atoms
        self.needs_rank = needs_rank
        arguments = [argument for atom in atoms for argument in atom.call.args[1:]]
        self.at = Substitution(dict(zip(predicate.slots, arguments, strict=True)))
        self.reached = and_(*[atom.reached for atom in atoms])

    def descends(self, rank: Term | None) -> Term:
        if rank is None:
            return FALSE
        bounded = TRUE if rank.sort.bits else le(const(0, rank.sort), rank)
        return and_(lt(self.at(rank), rank), bounded)

    def applies(self, meaning: Meaning) -> Term:
        allowed = self.descends(meaning.rank) if self.needs_rank else TRUE
        return and_(self.reached, allowed, self.at(and_(self.predicate.given, meaning.premise)))


class Clause:
    """The clause of a predicate; `Query` is the one without."""

    def __init__(self, system: System, head: Predicate | None) -> None:
        self.system = system
        self.head = head
        self.folds: list[Fold] = []
        self.unfolded: dict[Atom, list[Atom]] = {}
        self.roots: list[Atom] = []
        self._known: list[Term] = []
        if head:
            parts = zip(head.members, head.calls, head.assumed, strict=True)
            self.roots = [Atom(member, call, TRUE, assumed, 0) for member, call, assumed in parts]
            self._known.append(head.given)

    @property
    def atoms(self) -> list[Atom]:
        return list(dict.fromkeys(chain(self.roots, *self.unfolded.values())))

    def unfold(self, atom: Atom) -> list[Atom]:
        """State what a call does, and give the calls that it makes."""
        if atom not in self.unfolded:
            checks, values = atom.procedure.body(atom.call)
            passes = and_(*[check.passes for check in checks])
            gives = and_(*map(eq, atom.procedure.results(atom.call), values))
            clean = is_clean(atom.call)
            if atom.is_assumed:
                definition = and_(passes, gives)
            else:
                definition = and_(eq(clean, passes), implies(clean, gives))
            self._known.append(implies(atom.reached, definition))
            made = [check[:2] for check in checks]
            self.unfolded[atom] = self._atoms(made, atom.reached, atom.is_assumed, atom.depth + 1)
        return self.unfolded[atom]

    def _atoms(
        self, checks: Iterable[tuple[Term, Term]], reached: Term, is_assumed: bool, depth: int
    ) -> list[Atom]:
        calls: dict[tuple[Procedure, Term], list[Term]] = {}
        passed = TRUE
        for guard, condition in checks:
            if callee := self.system.callee(condition):
                calls.setdefault((callee, condition.args[0]), []).append(and_(passed, guard))
            if not is_assumed:
                passed = and_(passed, implies(guard, condition))
        return [
            Atom(*call, and_(reached, or_(*guards)), is_assumed, depth)
            for call, guards in calls.items()
        ]

    def fold(self, predicate: Predicate, atoms: Sequence[Atom]) -> Fold | None:
        """None if that would be circular."""
        head = self.head
        own = set(self.atoms)
        if [a.procedure for a in atoms] != list(predicate.members) or not own.issuperset(atoms):
            return None
        needs_rank = predicate is head and not any(predicate.assumed)
        if head and predicate.stratum >= head.stratum and not needs_rank:
            measured = [a for a, assumed in zip(atoms, predicate.assumed, strict=True) if assumed]
            is_smaller = measured and all(atom.is_assumed and atom.depth for atom in measured)
            if predicate.stratum > head.stratum or not is_smaller:
                return None
        self.folds.append(Fold(predicate, atoms, needs_rank))
        return self.folds[-1]

    def body(self, solution: Solution) -> Term:
        meanings = [(fold, solution[fold.predicate]) for fold in self.folds]
        folded = [implies(fold.applies(m), fold.at(m.claim)) for fold, m in meanings]
        return and_(*self._known, *folded, solution[self.head].premise if self.head else TRUE)


class Query(Clause):
    """The runs themselves, with a call in place of each loop."""

    def __init__(self, system: System, effort: Effort) -> None:
        super().__init__(system, None)
        self.product = product = Product(system.problem, system.flows, effort)
        product.execute(self._call_loop)
        self._known.append(product.facts.formula())
        self.roots = self._atoms(product.facts.entries, TRUE, True, 0)
        self.roots += self._atoms([check[:2] for check in product.obligations], TRUE, False, 0)

    def _call_loop(self, product: Product, ready: list[list[Cursor]]) -> None:
        self.system.call_loop(*ready[0][0])


class Certificate(NamedTuple):
    invariants: list[tuple[str, Term]]
    """What holds of which calls. `x#1` is an argument of the second, and `x'#1` an output."""
    product: Product
    theorem: Theorem


def certify(
    query: Query, clauses: Sequence[Clause], solution: Solution, effort: Effort
) -> Certificate:
    """Recheck every clause under a solution. Raises `Unproved` or `OutOfEffort`."""
    defining = {clause.head: clause for clause in clauses}
    needed = list(dict.fromkeys(fold.predicate for fold in query.folds))
    for predicate in needed:
        clause, meaning = defining[predicate], solution[predicate]
        needed += dict.fromkeys(f.predicate for f in clause.folds if f.predicate not in needed)
        broken = and_(clause.body(solution), not_(meaning.claim))
        if not all(predicate.admits(term) for term in meaning if term):
            raise Unproved(f"an invariant of {_title(predicate)} is not well formed")
        if Facts(effort).search(broken, Care.EXACT, amount=None).status != "unsat":
            raise Unproved(f"could not confirm an invariant of {_title(predicate)}")
    product, system = query.product, query.system
    flows = list(dict.fromkeys([*system.flows, *[p.flow for p in system.procedures.values()]]))
    mark = product.mark()
    product.facts.add(TRUE, query.body(solution))
    try:
        product.conclude()
    except Unproved:
        product.restore(mark)
        raise
    told = [predicate for predicate in needed if solution[predicate].claim is not TRUE]
    survey = partial(of_flows, system.problem, flows, lambda k: address_of(k) in system.procedures)
    invariants = [(_title(p), _readable(p, solution[p])) for p in told]
    return Certificate(invariants, product, mint("horn", system.problem, survey))


def _title(predicate: Predicate) -> str:
    def side(member: Procedure) -> str:
        obliged = member.system.obliged_run
        return "" if obliged is None else " (new)" if member.run == obliged else " (old)"

    return " with ".join(member.title + side(member) for member in predicate.members)


def _readable(predicate: Predicate, meaning: Meaning) -> Term:
    names = {}
    for position, (member, call) in enumerate(zip(predicate.members, predicate.calls, strict=True)):
        names[is_clean(call)] = var(f"ends cleanly#{position}", TRUE.sort)
        for register, result in zip(member.outputs, member.results(call), strict=True):
            names[result] = var(f"{register.value}'#{position}", result.sort)
    return substitute(implies(meaning.premise, meaning.claim), names)
