"""Guess, from recorded states, what a guard's products equal and which invariants show it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice, permutations
from math import gcd, prod
from typing import NamedTuple

from gitverify.analysis.liveness import registers_in
from gitverify.effort import Effort
from gitverify.engines import nullspace
from gitverify.engines.linearize.guards import Guard, is_temporary
from gitverify.engines.linearize.runs import Runs, evaluator
from gitverify.ir import polynomials
from gitverify.ir.graph import ENTRY, Assign, Function
from gitverify.ir.integers import cast, eq, lt, rem
from gitverify.ir.polynomials import ONE, Polynomial, atoms, expand, factors, total, vanishes
from gitverify.ir.ranges import at_most, polynomial
from gitverify.ir.rewrite import rebuild
from gitverify.ir.sorts import integer
from gitverify.ir.spelling import source_name
from gitverify.ir.terms import Term, by_age, const, not_, subterms
from gitverify.kernel.rewrites import divides, is_comparison, is_nonlinear, is_power
from gitverify.kernel.segments import Segment, Segments

_MOST_COLUMNS = 16
_MOST_MONOMIALS = 92
_MOST_CUBIC = 60
_MOST_PAIRED = 10
_MOST_ROWS = 200
_LARGEST_COEFFICIENT = 1 << 16

Row = tuple[int, ...]
Relation = dict[nullspace.Exponents, int]
"""A polynomial over the columns of a table."""


class Candidate(NamedTuple):
    """A linear form of a guard, if each of `equations` is zero in the ring of `bits`."""

    linear: Term
    equations: Sequence[Polynomial]
    bits: int
    lemmas: Sequence[Term]
    """The equations as conditions, in the shape that the guard has."""


def ring(guard: Guard) -> int:
    """The width at which the guard's products wrap, or 0."""
    products = [t for t in subterms((guard.plain,)) if t.op == "mul" and polynomials.wraps(t)]
    return min((term.sort.bits for term in products), default=0)


def _sources(function: Function, guards: Iterable[Guard]) -> list[Term]:
    """The integer registers that the guards' values come from, the nearest first."""
    feeding: dict[Term, set[Term]] = defaultdict(set)
    for action in function.actions():
        if isinstance(action, Assign):
            feeding[action.target] |= registers_in(action.value)
    found = sorted({r for guard in guards for r in registers_in(guard.plain)}, key=by_age)
    for register in found:
        found += sorted(feeding[register].difference(found), key=by_age)
    return [register for register in found if register.sort.kind == "int"]


class Study:
    def __init__(
        self, function: Function, guards: Sequence[Guard], segments: Segments, effort: Effort
    ) -> None:
        self.segments = segments
        self._effort = effort
        self._sources = _sources(function, guards)
        self.runs = Runs(segments, self._sources, effort)
        self._assigned = {ENTRY: {parameter.register for parameter in function.parameters}}
        """The registers that have a value on every run to each cut point."""
        settled = False
        while not settled:
            settled = True
            for step in segments.steps:
                if step.source in self._assigned:
                    known, after = self._assigned.get(step.target), self._assigned_after(step)
                    self._assigned[step.target] = after if known is None else known & after
                    settled = settled and self._assigned[step.target] == known

    def _assigned_after(self, segment: Segment) -> set[Term]:
        return self._assigned.get(segment.source, set()).union(segment.values)

    def _named(self, registers: Iterable[Term]) -> list[Term]:
        """The source's integer variables among some registers, the most relevant first."""
        named = {r for r in registers if r.sort.kind == "int" and not is_temporary(r)}
        nearest = [register for register in self._sources if register in named]
        return [*nearest, *sorted(named.difference(nearest), key=by_age)][:_MOST_COLUMNS]

    def variables(self, guard: Guard) -> list[Term]:
        """Those that a rewrite of the guard may use beside its own."""
        assigned = [self._assigned_after(probe) for probe in self.segments.probes[guard.node]]
        visible = {"", *map(_activation, registers_in(guard.plain))}
        everywhere = set.intersection(*assigned) if assigned else set()
        # Of two variables with one name, the later hides the earlier.
        seen = [r for r in sorted(everywhere, key=_declared) if _activation(r) in visible]
        return self._named({source_name(register): register for register in seen}.values())

    def _rows(self, paths: Iterable[Segment], columns: Sequence[Term], bits: int) -> list[Row]:
        """The distinct values that some terms have at the end of the paths, as in a ring."""
        wrap = integer(bits, True).wrap
        rows: dict[Row, None] = {}
        for path in paths:
            self._effort.check()
            evaluate = evaluator(path.conditions, [path.after(column) for column in columns])
            states = (
                s for s in self.runs.states[path.source] if not bits or not s.may_have_wrapped
            )
            found = (row for row in map(evaluate, states) if row is not None)
            distinct = dict.fromkeys(tuple(map(wrap, row)) if bits else row for row in found)
            rows.update(dict.fromkeys(islice(distinct, _MOST_ROWS)))
        return list(rows)

    def candidates(self, guard: Guard) -> list[Candidate]:
        """Linear forms that the recorded states support, the simplest first."""
        holds, bits = guard.plain.op != "not", ring(guard)
        test = guard.plain if holds else not_(guard.plain)
        if not is_comparison(test):
            return []
        found = self._modular(guard, test, bits) if bits else self._exact(guard, test)
        return [c if holds else c._replace(linear=not_(c.linear)) for c in found]

    def _exact(self, guard: Guard, test: Term) -> Iterator[Candidate]:
        gap = polynomials.difference(test, 0)
        for scale, form in self._linear_forms(guard, gap, 0):
            equation = total([(gap, scale), (form, -1)])
            common = gcd(*form.values())
            value = polynomials.value({m: c // common for m, c in form.items()}, 0)
            linear = rebuild(test, [value, const(0, value.sort)])
            yield Candidate(linear, [equation], 0, [vanishes(equation, 0)])

    def _modular(self, guard: Guard, test: Term, bits: int) -> Iterator[Candidate]:
        """Terms cannot change sides where they wrap, so each side is replaced by itself."""
        sides, equations, lemmas = list(test.args), [], []
        for index, side in enumerate(test.args):
            if is_nonlinear(side):
                whole = expand(side, bits)
                forms = [f for scale, f in self._linear_forms(guard, whole, bits) if scale == 1]
                if not forms:
                    return
                sides[index] = cast(polynomials.value(forms[0], bits), side.sort)
                equations.append(total([(whole, 1), (forms[0], -1)]))
                lemmas.append(eq(side, sides[index]))
        yield Candidate(rebuild(test, sides), equations, bits, lemmas)

    def _linear_forms(
        self, guard: Guard, target: Polynomial, bits: int
    ) -> list[tuple[int, Polynomial]]:
        """Linear polynomials that equal a positive multiple of the target, with that multiple."""
        own = atoms(target)
        if any(map(is_nonlinear, own)):
            return []
        if polynomials.degree(target) < 2:
            return [(1, target)]
        columns = list(dict.fromkeys([*own, *self.variables(guard)]))
        places = {m: [columns.index(factor) for factor in factors(m)] for m in target}
        rows = [
            (*row, sum(c * prod(row[i] for i in places[m]) for m, c in target.items()))
            for row in self._rows(self.segments.probes[guard.node], columns, bits)
        ]
        last = (len(columns),)
        relations = list(nullspace.equalities(rows, nullspace.monomials(len(columns) + 1, 1)))
        if not rows or not relations or last not in relations[-1]:
            return []

        multiplied = {index for m in target if len(m) > 1 for index in places[m]}

        def cost(relation: Relation) -> tuple[int, ...]:
            """Short is best, and then what looks most like the guard without its products."""
            used = {index for m in relation if m != last for index in m}
            borrowed = sum(index >= len(own) for index in used)
            largest = max(map(abs, relation.values()))
            return abs(relation[last]), len(relation), borrowed, len(used & multiplied), largest

        *others, first = relations
        best = first
        while better := [r for r in _eliminations(best, others) if cost(r) < cost(best)]:
            best = min(better, key=cost)
        forms = []
        for relation in (best, first)[: 1 + (best != first)]:
            sign = -1 if relation[last] > 0 else 1
            form = _over(columns, {m: sign * c for m, c in relation.items() if m != last})
            forms.append((abs(relation[last]), form))
        return forms

    def simple_claims(self, candidates: Sequence[tuple[Guard, Candidate]]) -> dict[int, list[Term]]:
        """The equations that the candidates need, at every cut point, and the linear ones."""
        wanted = [vanishes(p, c.bits) for _, c in candidates for p in c.equations]
        claims = {cut: list(wanted) for cut in self._assigned}
        for guard, candidate in candidates:
            for probe in self.segments.probes[guard.node]:
                for p in candidate.equations:
                    before = probe.after(polynomials.value(p, candidate.bits))
                    earlier = vanishes(expand(before, candidate.bits), candidate.bits)
                    claims.get(probe.source, []).append(earlier)
        rings = {candidate.bits for _, candidate in candidates}
        return {
            cut: self._supported(cut, [*offered, *self._equalities(cut, rings, 1)])
            for cut, offered in claims.items()
            if cut != ENTRY
        }

    def further_claims(self, guards: Sequence[Guard]) -> dict[int, list[Term]]:
        """Polynomial equalities, bounds, and what makes divisions exact."""
        rings = set(map(ring, guards))
        steps = self.segments.steps
        tests = [c for step in steps for c in step.conditions if not is_nonlinear(c)]
        tests = [
            test for test in tests if is_comparison(test.args[0] if test.op == "not" else test)
        ]
        computed = subterms(value for step in steps for value in step.values.values())
        divisions = [t for t in computed if t.op in ("div", "shr") and t.args[1].op == "const"]
        bases = {t.args[1].value if t.op == "div" else 1 << t.args[1].value % 64 for t in divisions}
        cuts = [cut for cut in self._assigned if cut != ENTRY]
        # An equality seen at one cut point may also hold at one that the runs did not reach.
        equalities = [claim for cut in cuts for claim in self._equalities(cut, rings, 3)]
        return {
            cut: self._supported(cut, [*equalities, *tests])
            + list(self._bounds(cut, sorted(base for base in bases if base > 1)))
            for cut in cuts
        }

    def _supported(self, cut: int, claims: Iterable[Term]) -> list[Term]:
        usable = [c for c in dict.fromkeys(claims) if registers_in(c) <= self._assigned[cut]]
        rows = self._rows([_at(cut)], usable, 0)
        return [claim for index, claim in enumerate(usable) if all(row[index] for row in rows)]

    def _equalities(self, cut: int, rings: Iterable[int], degree: int) -> Iterator[Term]:
        for bits in rings:
            columns = self._named(self._assigned[cut])
            rows = self._rows([_at(cut)], columns, bits)
            linear = list(nullspace.equalities(rows, nullspace.monomials(len(columns), 1)))
            found = [_over(columns, equality) for equality in linear]
            if degree > 1 and rows:
                defined = {max(equality) for equality in linear}
                free = [index for index in range(len(columns)) if (index,) not in defined]
                while len(nullspace.monomials(len(free), 2)) > _MOST_MONOMIALS:
                    free.pop()
                template = nullspace.monomials(len(free), degree)
                if len(template) > _MOST_CUBIC:
                    template = nullspace.monomials(len(free), 2)
                # Small rows keep the elimination fast; a false equality is dropped later.
                table = [[row[index] for index in free] for row in rows]
                table.sort(key=lambda row: max(map(abs, row), default=0).bit_length() > 24)
                equalities = nullspace.equalities(table[: len(template) * 3 // 2 + 20], template)
                found += [_over([columns[index] for index in free], e) for e in equalities]
            modest = (p for p in found if max(map(abs, p.values())) <= _LARGEST_COEFFICIENT)
            yield from (vanishes(p, bits) for p in modest)

    def _bounds(self, cut: int, bases: Sequence[int]) -> Iterator[Term]:
        columns = self._named(self._assigned[cut])[:_MOST_PAIRED]
        rows = self._rows([_at(cut)], columns, 0)
        values = dict(zip(columns, zip(*rows, strict=True), strict=False))
        varying = [column for column, seen in values.items() if len(set(seen)) > 1]
        limits = {c + step for c in (0, *self.runs.constants) for step in (-1, 0, 1)}
        for column in varying:
            seen, whole = values[column], polynomial([(1, [column])])
            for limit in sorted(limits):
                if limit <= min(seen):
                    yield not_(lt(whole, const(limit, whole.sort)))
                elif limit > max(seen):
                    yield lt(whole, const(limit, whole.sort))
            for base in bases:
                if all(_is_power(value, base) for value in seen):
                    yield is_power(column, base)
            if bases and (pace := gcd(*[value - seen[0] for value in seen])) > 1:
                moved = polynomial([(1, [column]), (-(seen[0] % pace), [])])
                yield eq(rem(moved, const(pace, moved.sort)), const(0, moved.sort))
        for a, b in permutations(varying, 2):
            pairs = list(zip(values[a], values[b], strict=True))
            yield from (
                at_most(a, b, gap) for gap in (-1, 0, 1) if all(x <= y + gap for x, y in pairs)
            )
            if bases and all(x and y % x == 0 for x, y in pairs) and values[a] != values[b]:
                yield divides(a, b)
                scaled = (base for base in bases if all(_is_power(y // x, base) for x, y in pairs))
                yield from (is_power(b, base, a) for base in scaled)


def _is_power(value: int, base: int) -> bool:
    while value > 1 and value % base == 0:
        value //= base
    return value == 1


def _declared(register: Term) -> tuple[int, int]:
    number = re.search(r"#(\d+)", register.value)
    return int(number[1]) if number else 1, register.id


def _activation(register: Term) -> str:
    """Which inlined call a register belongs to, if any."""
    suffix = re.search(r"@\w+:\d+$", register.value)
    return suffix[0] if suffix else ""


def _at(cut: int) -> Segment:
    return Segment(cut, cut, (), {}, {})


def _over(columns: Sequence[Term], equality: Relation) -> Polynomial:
    return total(
        (reduce(polynomials.product, [polynomials.of_atom(columns[i]) for i in m], ONE), c)
        for m, c in equality.items()
    )


def _eliminations(relation: Relation, others: Iterable[Relation]) -> Iterator[Relation]:
    """The relation with one of its columns cancelled by another relation."""
    for other in others:
        for column in filter(other.__contains__, relation):
            mixed = total([(relation, other[column]), (other, -relation[column])])
            common = gcd(*mixed.values())
            yield {m: c // common for m, c in mixed.items()}
