"""Prove that two conditions agree on every run that reaches a node.

Claims about the registers at each cut point are kept if every segment preserves them (Houdini).
Equations are proved by algebra on expanded polynomials, and the rest by a solver that sees each
monomial as one unknown. Whatever is offered here is only a suggestion.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property

from gitverify.effort import Effort
from gitverify.ir.graph import ENTRY
from gitverify.ir.integers import cast, combine, eq, le, lt, mul, rem
from gitverify.ir.polynomials import ONE, TooLarge, difference, expand, in_sort, total, wraps
from gitverify.ir.ranges import is_defined
from gitverify.ir.rewrite import rebuild
from gitverify.ir.sorts import BOOL, INTEGER
from gitverify.ir.terms import FALSE, TRUE, Term, and_, apply, const, not_, or_, subterms, var
from gitverify.kernel.algebra import Equations
from gitverify.kernel.segments import Segment, Segments
from gitverify.smt.integers import Integers
from gitverify.smt.printer import Reading
from gitverify.smt.solver import Answer, Care, ask, solve

POWER, DIVIDES = "is_power", "divides"
_ZERO, _ONE = const(0, INTEGER), const(1, INTEGER)
_LINEAR = Reading(integers=True, arithmetic=0, memory=0, floats=0)
_QUERY_EFFORT = 1.5


def is_power(number: Term, base: int, unit: Term | None = None) -> Term:
    """The claim that a number is `unit`, or else 1, times one of 1, base, base * base and so on."""
    return apply(POWER, BOOL, number, const(base, INTEGER), unit or const(1, number.sort))


def divides(divisor: Term, number: Term) -> Term:
    return apply(DIVIDES, BOOL, divisor, number)


def is_comparison(term: Term) -> bool:
    return term.op in ("eq", "lt") and term.args[0].sort.kind == "int"


@cache
def is_nonlinear(term: Term) -> bool:
    multiplies = term.op == "mul" or (term.op == "fits" and term.value == "*")
    if (multiplies or term.op in ("div", "rem")) and term.args[-1].op != "const":
        return True
    return any(map(is_nonlinear, term.args))


def _always_defined(term: Term, known: Collection[Term] = ()) -> bool:
    """No check in the program vouches for the operators of a suggested term."""
    return all(is_defined(part) is TRUE for part in subterms((term,), known))


@cache
def _expanded(term: Term) -> Term:
    """The condition with its products multiplied out, so that equal monomials are one term."""
    if term.sort is not BOOL or not is_nonlinear(term):
        return term
    if is_comparison(term):
        return (eq if term.op == "eq" else lt)(in_sort(difference(term, 0), INTEGER), _ZERO)
    if term.op == "fits":
        return var(f"fits {term.id}", BOOL)
    return rebuild(term, [_expanded(arg) for arg in term.args])


def _consequences(claim: Term) -> Iterator[Term]:
    yield claim
    if claim.op == "apply" and claim.value == POWER:
        number, base, unit = (cast(arg, INTEGER) for arg in claim.args)
        yield or_(eq(number, unit), eq(rem(number, base), _ZERO))
        yield or_(lt(unit, _ZERO), le(unit, number))
    elif claim.op == "apply" and claim.value == DIVIDES:
        divisor, number = (cast(arg, INTEGER) for arg in claim.args)
        yield eq(number, mul(divisor, var(f"quotient {claim.id}", INTEGER)))


class _Path:
    """What is known at the end of a segment."""

    def __init__(self, invariant: Iterable[Term], segment: Segment, effort: Effort) -> None:
        # Divisibility goes last: an equation with no unknown quotient is the better definition.
        claims = sorted(invariant, key=lambda claim: claim.value == DIVIDES)
        self._facts = [*[f for claim in claims for f in _consequences(claim)], *segment.conditions]
        self._roots = [*segment.conditions, *segment.values.values()]
        self._effort = effort
        self._rings: dict[int, Equations] = {}

    def _ask(self, formula: Term, wanted: Sequence[Term] = ()) -> Answer:
        self._effort.check()
        whole = and_(*map(_expanded, self._facts), formula)
        if whole is FALSE:
            return Answer("unsat")
        return ask(Integers(_LINEAR), [whole], wanted, min(_QUERY_EFFORT, self._effort.left))

    def _implies(self, goal: Term) -> bool:
        return self._ask(not_(_expanded(goal))).status == "unsat"

    @cached_property
    def _divisions(self) -> dict[Term, tuple[int, int | None]]:
        """For each division by a constant: the divisor, and the remainder if that is constant."""
        found = {}
        for term in subterms(self._roots):
            if term.op in ("div", "shr") and term.args[1].op == "const":
                size = term.args[1].value
                divisor = size if term.op == "div" else 1 << (size & 255)
                whole, part = cast(term.args[0], INTEGER), cast(term, INTEGER)
                left = combine(INTEGER, 0, [(whole, 1), (part, -divisor)])
                some = int(self._ask(TRUE, [left]).values.get(left, 0))
                is_fixed = self._implies(eq(left, const(some, INTEGER)))
                found[term] = divisor, some if is_fixed else None
        return {term: entry for term, entry in found.items() if entry[0]}

    def _equations(self, bits: int) -> Equations:
        if bits not in self._rings:
            known = self._rings[bits] = Equations(bits, self._effort)
            for fact in self._facts:
                if fact.op == "eq" and is_comparison(fact):
                    known.assume(difference(fact, bits))
            for term, (divisor, left) in sorted(self._divisions.items(), key=_unknown_last):
                whole = expand(term.args[0], bits)
                if left is not None or (not bits and known.divides({(): divisor}, whole)):
                    known.assume(
                        total([(whole, 1), (expand(term, bits), -divisor), (ONE, -(left or 0))])
                    )
        return self._rings[bits]

    def _is_power(self, term: Term, base: int, unit: Term) -> bool:
        if is_power(term, base, unit) in self._facts:
            return True
        if term.op == unit.op == "const":
            return any(
                term.value == unit.value * base**n for n in range(term.value.bit_length() + 1)
            )
        if term.op == "sum" and len(term.args) == 1 and not term.value[0] and not wraps(term):
            is_scaled = self._is_power(const(term.value[1][0], INTEGER), base, _ONE)
            if is_scaled and self._is_power(term.args[0], base, unit):
                return True
        if self._divisions.get(term) == (base, 0) and self._is_power(term.args[0], base, unit):
            return self._implies(not_(eq(cast(term.args[0], INTEGER), cast(unit, INTEGER))))
        return self._implies(eq(cast(term, INTEGER), cast(unit, INTEGER)))

    def _by_algebra(self, goal: Term) -> bool:
        with suppress(TooLarge):
            if goal.op == "apply" and goal.value == POWER:
                number, base, unit = goal.args
                return base.value > 1 and self._is_power(number, base.value, unit)
            if goal.op == "apply" and goal.value == DIVIDES:
                return self._equations(0).divides(*[expand(arg, 0) for arg in goal.args])
            if goal.op == "eq" and is_comparison(goal):
                bits = goal.args[0].sort.bits if any(map(wraps, subterms((goal,)))) else 0
                return self._equations(bits).implies(difference(goal, bits))
        return False

    def proved(self, goals: Iterable[Term]) -> set[Term]:
        """Those of the goals that follow. They are then known too."""
        goals = dict.fromkeys(goals)
        done = [g for g in goals if g is TRUE or g in self._facts or self._by_algebra(g)]
        self._facts += [goal for goal in done if goal not in self._facts]
        rest = {goal: _expanded(goal) for goal in goals if goal not in done}
        while rest:
            answer = self._ask(not_(and_(*rest.values())), list(rest.values()))
            if answer.status == "unsat":
                break
            held = {goal: shown for goal, shown in rest.items() if answer.values.get(shown)}
            rest = held if len(held) < len(rest) else {}
        return {*done, *rest}


def _unknown_last(entry: tuple[Term, tuple[int, int | None]]) -> bool:
    return entry[1][1] is None


class Validator:
    def __init__(self, segments: Segments, effort: Effort) -> None:
        self._segments = segments
        self._effort = effort
        self.invariants: dict[int, list[Term]] = {cut: [] for cut in segments.cuts}
        """What is proved to hold whenever a run is at each cut point."""

    def establish(self, claims: Mapping[int, Iterable[Term]]) -> None:
        """Add the largest set of the claims that is inductive to the invariants."""
        kept = {
            cut: [c for c in dict.fromkeys(claims.get(cut, ())) if _always_defined(c)]
            for cut in self.invariants
        }
        for cut, proved in self.invariants.items():
            kept[cut] = [c for c in kept[cut] if cut != ENTRY and c not in (*proved, TRUE)]
        steps = self._segments.steps
        pending = set(range(len(steps)))
        while pending:
            pending.remove(index := min(pending))
            step = steps[index]
            goals = {claim: step.after(claim) for claim in kept[step.target]}
            path = _Path([*self.invariants[step.source], *kept[step.source]], step, self._effort)
            held = path.proved(goals.values())
            kept[step.target] = [claim for claim, goal in goals.items() if goal in held]
            if len(kept[step.target]) < len(goals):
                pending.update(i for i, other in enumerate(steps) if other.source == step.target)
        for cut, proved in self.invariants.items():
            proved += kept[cut]

    def agree(self, node: int, original: Term, rewritten: Term, lemmas: Sequence[Term]) -> bool:
        """Whether both are alike at a node, by linear reasoning from equations that hold there."""
        vouched = set(subterms((original,)))
        if not all(_always_defined(term, vouched) for term in (rewritten, *lemmas)):
            return False
        for probe in self._segments.probes[node]:
            path = _Path(self.invariants[probe.source], probe, self._effort)
            path.proved(map(probe.after, lemmas))
            if not path.proved([probe.after(eq(original, rewritten))]):
                return False
        return True

    def reach(self, node: int, error: Term, original: Term) -> tuple[Answer, Segment | None]:
        """A state at a node, allowed by the invariants, in which `error` holds, and its probe."""
        if not _always_defined(error, set(subterms((original,)))):
            return Answer("unknown"), None
        for probe in self._segments.probes[node]:
            formula = and_(*self.invariants[probe.source], *probe.conditions, probe.after(error))
            symbols = [term for term in subterms((formula,)) if term.op == "var"]
            answer = solve(formula, self._effort.within(_QUERY_EFFORT), Care.VALUES, symbols)
            if answer.status != "unsat":
                return answer, probe
        return Answer("unsat"), None
