"""Check a certificate that a transition system satisfies a CTL formula.

A certificate gives each subformula a set of regions in which it holds. Where a temporal operator
waits, it says where the next step leads: whatever the inputs for `A`, and under a choice of inputs
for `E`. For a strong until, a rank falls at each such step. No region lies at a fault, so nothing
is proved by what a program does after one.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gitverify.analysis.liveness import registers_in
from gitverify.effort import Effort
from gitverify.ir.ctl import ALWAYS, NEVER, Formula
from gitverify.ir.graph import ENTRY
from gitverify.ir.integers import eq
from gitverify.ir.ranges import is_defined
from gitverify.ir.rewrite import Substitution
from gitverify.ir.sorts import BOOL
from gitverify.ir.terms import FALSE, TRUE, Term, and_, const, not_, or_, subterms, truth
from gitverify.kernel.assumptions import of_scalar_graph
from gitverify.kernel.minting import mint
from gitverify.kernel.ranks import falls
from gitverify.kernel.theorem import Theorem
from gitverify.semantics.symbolic.system import CUT, System
from gitverify.smt.solver import solve

_BATCH = 32
DOOMED = Formula("AU", (Formula("may be cut"), NEVER))
_GOES_ON = Formula("EW", (ALWAYS, Formula("cannot be cut")))


class Region(NamedTuple):
    """A set of states."""

    location: int
    values: tuple[int | None, ...]
    """Of the location's live registers, where they are fixed."""
    condition: Term = TRUE


class Move(NamedTuple):
    choices: tuple[Term, ...]
    """For each of the location's inputs, a term over its registers; none, to leave them open."""
    successors: tuple[Region, ...]


class Reason(NamedTuple):
    move: Move | None = None
    """None where no step is needed."""
    rank: tuple[Term, ...] = ()


Certificate = Mapping[Formula, Mapping[Region, Reason]]


def claim_for(system: System, formula: Formula) -> Formula:
    """What to certify, so that a path that an assumption cuts is no witness or counterexample."""
    if not system.may_be_cut:
        return formula
    args = [claim_for(system, operand) for operand in formula.args]
    if formula.kind and formula.is_universal:
        args[-1] = Formula("or", (args[-1], DOOMED))
    elif formula.kind:
        args[-1] = Formula("and", (args[-1], _GOES_ON))
    return formula._replace(args=tuple(args))


def constant(value: int, like: Term) -> Term:
    return truth(value) if like.sort is BOOL else const(value, like.sort)


def fixed(system: System, region: Region) -> dict[Term, Term]:
    pairs = zip(system.live[region.location], region.values, strict=True)
    return {register: constant(value, register) for register, value in pairs if value is not None}


def has_value(term: Term) -> bool:
    """Whether a term has a value in every state, with no check to vouch for it."""
    return all(is_defined(part) is TRUE for part in subterms((term,)))


def certifies(
    system: System, formula: Formula, certificate: Certificate, effort: Effort
) -> Theorem | None:
    """`formula` is taken as it is: see `claim_for`."""
    if any(Region(ENTRY, start) not in certificate.get(formula, ()) for start in system.starts):
        return None
    found = (
        violation
        for claimed, reasons in certificate.items()
        for region in reasons
        for violation in _violations(system, certificate, claimed, region)
    )
    violations = [violation for violation in dict.fromkeys(found) if violation is not FALSE]
    batches = (violations[start : start + _BATCH] for start in range(0, len(violations), _BATCH))
    if not all(solve(or_(*batch), effort).status == "unsat" for batch in batches):
        return None
    return mint("ctl", (system, formula), lambda: of_scalar_graph(system.function))


def _violations(
    system: System, certificate: Certificate, formula: Formula, region: Region
) -> Iterator[Term]:
    """Conditions under which the claim that a formula holds in a region is not justified."""
    move, rank = certificate[formula][region]
    live = frozenset(system.live[region.location])
    terms = (region.condition, *rank, *(move.choices if move else ()))
    if not all(registers_in(term) <= live and has_value(term) for term in terms):
        yield TRUE
    operands = [region in certificate.get(operand, ()) for operand in formula.args]
    if not formula.args:
        holds = system.truth(formula, region.location)
        yield Substitution(fixed(system, region))(and_(region.condition, not_(holds)))
    elif not formula.kind:
        yield truth(not (all if formula.op == "and" else any)(operands))
    elif move is None:
        yield truth(formula.kind == "X" or not operands[1])
    else:
        yield truth(formula.kind != "X" and not operands[0])
        yield from _bad_steps(system, certificate, formula, region, move)


def _bad_steps(
    system: System, certificate: Certificate, formula: Formula, region: Region, move: Move
) -> Iterator[Term]:
    values = fixed(system, region)
    now = Substitution(values)
    if not formula.is_universal:
        pairs = list(zip(system.inputs[region.location], move.choices, strict=False))
        yield truth(any(drawn.sort is not choice.sort for drawn, choice in pairs))
        now = Substitution(values | {drawn: now(choice) for drawn, choice in pairs})
    wanted = certificate.get(formula.args[0] if formula.kind == "X" else formula, {})
    rank = [now(term) for term in certificate[formula][region].rank]
    for target, guard, updates in system.table[region.location]:
        taken = now(and_(region.condition, guard))
        if taken is FALSE or (target == CUT and formula.is_universal):
            continue
        following = {r: now(updates.get(r, r)) for r in system.live.get(target, ())}
        then = Substitution(following)
        arrivals = []
        for successor in move.successors:
            if successor.location == target and successor in wanted:
                parts = [eq(following[r], value) for r, value in fixed(system, successor).items()]
                if formula.kind == "U":
                    parts.append(falls(rank, [then(term) for term in wanted[successor].rank]))
                arrivals.append(and_(then(successor.condition), *parts))
        yield and_(taken, not_(or_(*arrivals)))
