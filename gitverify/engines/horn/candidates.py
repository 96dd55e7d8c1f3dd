"""Guess what a predicate may require of its calls' arguments, and claim of their outputs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, permutations, product

from gitverify.engines import nullspace
from gitverify.engines.horn.samples import NoValue, Row
from gitverify.ir.integers import add, bit_not, bitwise, cast, eq, le, lt, mul, offset, rem, sub
from gitverify.ir.ranges import Monomial, at_most, is_zero, polynomial
from gitverify.ir.sorts import BOOL, POINTER, U64, integer, unsigned
from gitverify.ir.terms import TRUE, Term, and_, const, implies, not_, or_, subterms
from gitverify.kernel.horn.clauses import Meaning, Predicate
from gitverify.kernel.horn.procedures import DISTANCE_SUFFIX, is_clean

_MOST_NUMBERS = 6
_MOST_MONOMIALS = 45
_ADDRESS_SPACE = 1 << 48
_LARGEST_COEFFICIENT = 1 << 10


class Candidates:
    """Conjunctions that only ever lose members."""

    def __init__(self, premises: list[Term], claims: list[Term], ranks: list[Term]) -> None:
        self.premises = premises
        self.claims = claims
        self.ranks = ranks

    @property
    def meaning(self) -> Meaning:
        return Meaning(and_(*self.premises), and_(*self.claims), next(iter(self.ranks), None))


class _Member:
    def __init__(self, predicate: Predicate, position: int) -> None:
        procedure, call = predicate.members[position], predicate.calls[position]
        self.arguments = call.args[1:]
        self.results = procedure.results(call)
        self.distances = [a for a in self.arguments if _register(a).endswith(DISTANCE_SUFFIX)]
        self.numbers = _numbers(a for a in self.arguments if a not in self.distances)
        self.counts = _numbers(self.results)
        self.clean = TRUE if predicate.assumed[position] else is_clean(call)
        checks = procedure.body(call).checks
        recursive = [
            check
            for check in checks
            if (callee := procedure.system.callee(check.condition)) and procedure in callee.reaches
        ]
        guards = [check.guard for check in recursive]
        parts = list(subterms([*guards, *[check.condition for check in recursive]]))
        parts = [t for t in parts if t.op in ("lt", "eq") and predicate.admits(t)]
        self.tests = [t for t in parts if not any(s.op == "apply" for s in subterms((t,)))]
        self.goes_on = or_(*guards) if predicate.admits(or_(*guards)) else TRUE
        own = [
            c.condition.args[0] for c in recursive if c.condition.args[0].args[0] is call.args[0]
        ]
        self.accumulators = [
            argument
            for index, argument in enumerate(self.arguments, 1)
            if argument in self.numbers
            and any(again.args[index] is not argument for again in own)
            and argument not in subterms(guards)
        ]
        """The arguments that change from call to call, and have no say in when the calls stop."""
        steps = {
            argument: integer(step.sort.bits, True).wrap(step.value)
            for again in own
            for argument, passed in zip(self.arguments, again.args[1:], strict=True)
            if argument.sort.kind == "int" and (step := sub(passed, argument)).op == "const"
        }
        self.steps = {number: steps[number] for number in self.numbers if number in steps}
        """What each call adds to a counter, and zero for what it passes on as it is."""
        self.strides = {steps.get(distance, 0) for distance in self.distances} - {0}
        """The bytes by which its pointers move."""


def _register(slot: Term) -> str:
    return str(slot.value.rpartition("#")[0])


def _numbers(terms: Iterable[Term]) -> list[Term]:
    return [term for term in terms if term.sort.kind == "int"][:_MOST_NUMBERS]


def guess(
    predicate: Predicate, rows: Sequence[Row], degree: int, inherited: Sequence[Term]
) -> Candidates:
    """`inherited` are premises that the members have on their own."""
    members = [_Member(predicate, position) for position in range(len(predicate.members))]
    arguments = [number for member in members for number in member.numbers]
    counts = [count for member in members for count in member.counts]
    clean = and_(*[member.clean for member in members])
    premises = [*inherited, *_premises(predicate, members), *_distances(members)]
    premises += _counters(members)
    if len(members) > 1:
        claims, degree = list(_joint_claims(members)), 1
        equations = [e for a, b in permutations(members, 2) for e in _accumulations(a, b)]
    else:
        claims, equations = list(_own_claims(members[0])), []
    premises += map(is_zero, _equations(arguments, rows, degree))
    for condition in dict.fromkeys((TRUE, and_(*[member.goes_on for member in members]))):
        some = [row for row in rows if not row.denies(condition)]
        found = [e for e in _equations([*arguments, *counts], some, degree) if _mentions(e, counts)]
        claims += [implies(condition, is_zero(equation)) for equation in found]
        premises += [implies(condition, fits) for fits in _room(found, members)]
    plausible = [e for e in equations if not any(row.denies(is_zero(e)) for row in rows)]
    claims += map(is_zero, plausible)
    premises += _room(plausible, members)
    claims = [clean, *[implies(clean, claim) for claim in claims if any(predicate.assumed)]]

    def kept(terms: Iterable[Term]) -> list[Term]:
        distinct = (term for term in dict.fromkeys(terms) if term is not TRUE)
        return [t for t in distinct if not any(r.denies(t) for r in rows) and predicate.admits(t)]

    ranks = [] if any(predicate.assumed) else list(filter(predicate.admits, _ranks(members[0])))
    return Candidates(kept(premises), kept(claims), ranks)


def _signs(number: Term) -> Iterator[Term]:
    zero = const(0, number.sort)
    yield from (le(zero, number), lt(zero, number), le(number, zero))


def _orders(a: Term, b: Term, slacks: Sequence[int] = (0, -1)) -> Iterator[Term]:
    return (at_most(*pair, slack) for pair in ((a, b), (b, a)) for slack in slacks)


def _premises(predicate: Predicate, members: Sequence[_Member]) -> Iterator[Term]:
    for slot in predicate.slots:
        if slot.sort is BOOL:
            yield from (slot, not_(slot))
        elif slot.sort.kind == "int":
            yield from _signs(slot)
            yield lt(slot, const(int(slot.sort.high), slot.sort)) if slot.sort.bits else TRUE
    for member in members:
        for a, b in combinations(member.numbers, 2):
            yield from _orders(a, b, (1, 0, -1))
        for test in member.tests:
            yield from (test, not_(test))
            if test.args[0].sort.kind == "int":
                yield from _orders(test.args[0], test.args[1], (1, 0))
    for one, other in combinations(members, 2):
        yield from (
            eq(a, b) for a, b in product(one.arguments, other.arguments) if a.sort is b.sort
        )
        for a, b in product(one.numbers, other.numbers):
            yield from _orders(a, b, (1, 0, -1))


def _scaled(members: Sequence[_Member], numbers: Iterable[Term]) -> list[Term]:
    """Each number as an index into what the pointers walk over."""
    strides = sorted({stride for member in members for stride in member.strides})
    places = [add(cast(n, U64), const(shift, U64)) for n in numbers for shift in (0, -1, 1)]
    return [mul(place, const(stride, U64)) for place in places for stride in strides]


def _counters(members: Sequence[_Member]) -> Iterator[Term]:
    """That one counter is as far from a limit as another is from zero."""
    steps = {number: step for member in members for number, step in member.steps.items()}
    limits = [number for number, step in steps.items() if not step]
    for (a, own), (b, other) in combinations(steps.items(), 2):
        for limit, shift in product(limits, (0, -1, 1)) if own == -other != 0 else ():
            yield is_zero([(1, [a]), (1, [b]), (-1, [limit]), (shift, [])])


def _distances(members: Sequence[_Member]) -> Iterator[Term]:
    distances = [distance for member in members for distance in member.distances]
    indices = _scaled(members, [number for member in members for number in member.numbers])
    yield from (le(a, b) for a, b in permutations(distances, 2))
    for member in members:
        yield from (eq(a, b) for a, b in combinations(member.arguments, 2) if a.sort is b.sort)
        for distance in member.distances:
            yield lt(distance, const(_ADDRESS_SPACE, U64))
            yield from (eq(distance, index) for index in indices)
            for stride in member.strides:
                yield eq(rem(distance, const(abs(stride), U64)), const(0, U64))


def _own_claims(member: _Member) -> Iterator[Term]:
    for result in member.results:
        claims = [eq(result, a) for a in member.arguments if a.sort is result.sort]
        for test, claim in product(member.tests, claims):
            yield from (implies(test, claim), or_(test, claim))
        if result.sort is BOOL:
            claims += (result, not_(result))
        elif result in member.counts:
            claims += _signs(result)
            claims += [order for number in member.numbers for order in _orders(result, number)]
        yield from claims
        yield from (implies(member.goes_on, claim) for claim in claims)


def _joint_claims(members: Sequence[_Member]) -> Iterator[Term]:
    for one, other in combinations(members, 2):
        yield from (eq(a, b) for a, b in product(one.results, other.results) if a.sort is b.sort)
        namesakes = [
            (a, b) for a, b in product(one.numbers, other.numbers) if _register(a) == _register(b)
        ]
        is_property = one.clean is other.clean
        for a, b in product(one.counts, other.counts):
            yield from _orders(a, b, (1, 0, -1))
            for x, y in namesakes if is_property else ():
                for pair in ((a, b), (b, a)):
                    yield from map(implies, _orders(x, y), _orders(*pair))
            for mine, theirs in product([None, *one.accumulators], [None, *other.accumulators]):
                gains = [(1, [a]), (-1, [b])]
                gains += [(c, [start]) for c, start in ((-1, mine), (1, theirs)) if start]
                gap = polynomial(gains)
                yield from (le(gap, const(0, gap.sort)), le(const(0, gap.sort), gap))
    for one, other in permutations(members, 2):
        for end, root, index in product(one.results, one.arguments, _scaled([one], other.counts)):
            if end.sort is root.sort is POINTER:
                yield eq(end, offset(root, index))
        for a, b, start in product(one.counts, other.counts, other.accumulators):
            if a.sort is b.sort is start.sort:
                yield from (eq(b, bitwise(op, start, a)) for op in ("bxor", "bor", "band"))
                for combine in (add, sub, mul) if a.sort.bits else ():
                    operands = (cast(term, unsigned(a.sort)) for term in (start, a))
                    yield eq(b, cast(combine(*operands), a.sort))


def _accumulations(plain: _Member, carrying: _Member) -> Iterator[list[Monomial]]:
    """That one call adds to its argument, or multiplies it by, what the other returns."""
    for a, b, start in product(plain.counts, carrying.counts, carrying.accumulators):
        if b.sort.signed:
            yield [(1, [b]), (-1, [start]), (-1, [a])]
            yield [(1, [b]), (-1, [start, a])]


def _equations(columns: list[Term], rows: Sequence[Row], degree: int) -> list[list[Monomial]]:
    template = nullspace.monomials(len(columns), degree)
    if len(template) > _MOST_MONOMIALS or len(rows) <= len(template):
        return _equations(columns, rows, degree - 1) if degree > 1 else []
    with suppress(NoValue):
        table = [[row[column] for column in columns] for row in rows]
        return [
            [(c, [columns[index] for index in monomial]) for monomial, c in equality.items()]
            for equality in nullspace.equalities(table, template)
            if max(map(abs, equality.values())) <= _LARGEST_COEFFICIENT
        ]
    return []


def _mentions(equation: Sequence[Monomial], terms: Sequence[Term]) -> bool:
    return any(factor in terms for _, factors in equation for factor in factors)


def _room(equations: Sequence[list[Monomial]], members: Sequence[_Member]) -> Iterator[Term]:
    """That what an equation predicts for the new version's result fits in its type."""
    counts = [count for member in members if member.clean is not TRUE for count in member.counts]
    for equation, count in product(equations, counts):
        rest = [monomial for monomial in equation if list(monomial[1]) != [count]]
        if count.sort.bits and len(rest) < len(equation) and not _mentions(rest, counts):
            scale = next(c for c, factors in equation if list(factors) == [count])
            for limit, side in ((count.sort.high, 1), (count.sort.low, -1)):
                sign = side if scale > 0 else -side
                spare = polynomial((sign * c, f) for c, f in [(scale * int(limit), []), *rest])
                yield le(const(0, spare.sort), spare)


def _ranks(member: _Member) -> Iterator[Term]:
    """Machine integers are bounded, so whatever only ever falls, or rises, will do."""
    for number in (*member.numbers, *member.distances):
        yield from (number, bit_not(number))
    for a, b in permutations(member.numbers, 2):
        yield from (polynomial([(1, [a]), (sign, [b])]) for sign in (1, -1))
