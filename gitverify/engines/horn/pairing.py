"""Choose what to unfold, define and fold, until the calls that go together share a predicate."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

from gitverify.effort import Effort
from gitverify.ir.terms import Term, and_, not_, or_
from gitverify.kernel.horn.clauses import Atom, Clause, Fold, Predicate, Query
from gitverify.kernel.horn.procedures import Procedure, System
from gitverify.kernel.product import Unproved

_MOST_ATOMS = 90
_MOST_PREDICATES = 40
_MOST_JOINED = 3
_JOINT_STRATUM = 1 << 20


class Plan(NamedTuple):
    strides: tuple[int, int] | None = (1, 1)
    """How often the first member, and each other, is unfolded before folding. None: no pairing."""
    leads: tuple[int, int] = (0, 0)
    """Likewise, before the first fold."""
    ranks: bool = False
    """Whether to try to show that the new version's procedures end on their own."""
    degree: int = 1
    """Of the equations to guess."""


class Choice(NamedTuple):
    """Where `when` holds, so should the premise of one of the folds that is reached."""

    when: Term
    folds: Sequence[Fold]


def basics_of(system: System) -> dict[Procedure, Predicate]:
    """For what each procedure gives if it is clean. All plans share these, and what is learnt."""
    return {
        procedure: Predicate([procedure], [True], 0) for procedure in system.procedures.values()
    }


class Pairing:
    def __init__(
        self, system: System, basics: dict[Procedure, Predicate], plan: Plan, effort: Effort
    ) -> None:
        self._basics = basics
        # For when a call is clean. A callee that cannot call back reaches less, so it comes first.
        self._totals = {
            procedure: Predicate([procedure], [False], len(procedure.reaches))
            for procedure in basics
            if plan.ranks and procedure.run == system.obliged_run
        }
        self.plan = plan
        self.query = Query(system, effort)
        self.clauses: dict[Predicate, Clause] = {}
        self.choices: dict[Clause, list[Choice]] = {}
        self._joint: dict[Hashable, Predicate] = {}
        self._origins: dict[Predicate | None, Hashable] = {}
        self._pending: list[Clause] = [self.query]
        for clause in self._pending:
            effort.check()
            self.choices[clause] = []
            self._transform(clause)

    def _transform(self, clause: Clause) -> None:
        head, plan = clause.head, self.plan
        is_joint = head and len(head.members) > 1
        strides = plan.strides if is_joint and plan.strides else (1, 1)
        sides = self._sides(clause)
        recursive: list[list[Atom]] = []
        inner: list[list[Atom]] = []
        for position, atoms in enumerate(sides):
            passed: list[Atom] = []
            if head:
                recursive.append(self._descend(clause, atoms, strides[position > 0], passed))
            else:
                passed = atoms
            lead = plan.leads[position > 0] if is_joint or not head else 0
            inner.append([a for atom in passed for a in self._descend(clause, [atom], lead, [])])
        met = clause.atoms
        for atom in met:
            # One step further than the folds, for a call that ends while its partner goes on.
            clause.unfold(atom)
        if len(clause.atoms) > _MOST_ATOMS:
            raise Unproved("the Horn clauses grow too large")
        if is_joint:
            self._fold_together(clause, list(product(*recursive)))
        if plan.strides:
            for groups in _groupings([atoms for atoms in inner if atoms]):
                self._fold_together(clause, groups)
        for atom in met:
            self._fold_alone(clause, atom)

    def _sides(self, clause: Clause) -> list[list[Atom]]:
        """The calls of each run. Those of a property that is a single run stand for runs."""
        runs: dict[int, list[Atom]] = {}
        for atom in clause.roots:
            runs.setdefault(atom.procedure.run, []).append(atom)
        if clause.head or (len(runs) == 1 and not clause.system.problem.refinement):
            return [[atom] for atom in clause.roots]
        return list(runs.values())

    def _descend(
        self, clause: Clause, atoms: list[Atom], steps: int, passed: list[Atom]
    ) -> list[Atom]:
        """The recursive calls that are `steps` deeper. Other calls on the way go to `passed`."""
        for _ in range(steps):
            made = [(atom, call) for atom in atoms for call in clause.unfold(atom)]
            atoms = [call for atom, call in made if atom.procedure in call.procedure.reaches]
            passed += [call for _, call in made if call not in atoms]
        return atoms

    def _fold_alone(self, clause: Clause, atom: Atom) -> None:
        head, choices = clause.head, self.choices[clause]
        paired = [f.reached for f in clause.folds if len(f.atoms) > 1 and atom in f.atoms]
        fold = self._fold(clause, self._basics[atom.procedure], [atom])
        if fold and (not head or is_basic(head)):
            choices.append(Choice(atom.reached, [fold]))
        if atom.procedure in self._totals and not atom.is_assumed and (atom.depth or not head):
            fold = self._fold(clause, self._totals[atom.procedure], [atom])
            # A call has to be shown clean on its own only where it has no partner.
            choices += [Choice(and_(atom.reached, not_(or_(*paired))), [fold])] if fold else []

    def _fold_together(self, clause: Clause, groups: Sequence[Sequence[Atom]]) -> None:
        folds = []
        for atoms in groups:
            members: list[Procedure] = [atom.procedure for atom in atoms]
            origin = self._origins.get(clause.head) or tuple(atoms)
            key = origin, *members
            if key not in self._joint:
                assumed = [member.run != clause.system.obliged_run for member in members]
                self._joint[key] = Predicate(members, assumed, _JOINT_STRATUM)
                self._origins[self._joint[key]] = origin
            if fold := self._fold(clause, self._joint[key], atoms):
                folds.append(fold)
        anchors = dict.fromkeys(atom for fold in folds for atom in fold.atoms)
        options = dict.fromkeys(tuple(f for f in folds if atom in f.atoms) for atom in anchors)
        self.choices[clause] += [Choice(or_(*[f.reached for f in own]), own) for own in options]

    def _fold(self, clause: Clause, predicate: Predicate, atoms: Sequence[Atom]) -> Fold | None:
        fold = clause.fold(predicate, atoms)
        if fold and predicate not in self.clauses:
            if len(self.clauses) == _MOST_PREDICATES:
                raise Unproved("the Horn clauses grow too large")
            self.clauses[predicate] = Clause(clause.system, predicate)
            self._pending.append(self.clauses[predicate])
        return fold


def is_basic(predicate: Predicate) -> bool:
    return not predicate.stratum


def _groupings(sides: Sequence[list[Atom]]) -> Iterator[list[tuple[Atom, ...]]]:
    """Calls of different runs go together in order if they are equally many, else in all ways."""
    for size in range(min(len(sides), _MOST_JOINED), 1, -1):
        for chosen in combinations(sides, size):
            if len(set(map(len, chosen))) == 1:
                yield from ([group] for group in zip(*chosen, strict=True))
            else:
                yield list(product(*chosen))
