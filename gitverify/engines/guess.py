"""Guess a loop's invariants and ranking functions, from its counters, its tests and its traces."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations, islice

from gitverify.engines import nullspace
from gitverify.engines.ranking import rank_loop
from gitverify.engines.traces import Sample
from gitverify.ir import memory
from gitverify.ir.integers import add, bit_not, cast, eq, le, lt, mul, rem, sub
from gitverify.ir.ranges import Monomial, at_most, is_zero, polynomial
from gitverify.ir.rewrite import Substitution
from gitverify.ir.sorts import BOOL, POINTER, U8, U64, integer, unsigned
from gitverify.ir.terms import FALSE, NULL, TRUE, Term, and_, by_age, const, not_, or_, subterms
from gitverify.kernel.induction import Claim, Induction, Pass, loop_number
from gitverify.kernel.ranks import Rank

Chain = tuple[Term, ...]
"""Guesses of which each implies the next."""

_MOST_PAIRED = 9
_RANKING_EFFORT = 0.5
_MOST_TESTS = 24
_MOST_MONOMIALS = 60
_LARGEST_COEFFICIENT = 1 << 16
_ADDRESS_SPACE = 1 << 48


def equalities(induction: Induction) -> list[Claim]:
    """That components keep their first value, or equal one another."""
    entry = induction.entry_values()
    symbols = list(entry)
    claims = [Claim(entry[symbol], symbol) for symbol in symbols]
    return claims + [Claim(a, b) for a, b in combinations(symbols, 2) if a.sort is b.sort]


def already_matched(induction: Induction, goals: dict[Claim, Term]) -> Collection[Claim]:
    """The doubtful equations between components that evidently equal others, in another run."""
    member = {component.symbol: component.member for component in induction.components}
    matched = {
        symbol
        for (term, subject, _), goal in goals.items()
        if goal is TRUE and subject and term in member and member[term] != member[subject]
        for symbol in (term, subject)
    }
    return {
        claim
        for claim, goal in goals.items()
        if goal is not TRUE
        and claim.subject in matched
        and (claim.term in matched or claim.term not in member)
    }


class Study:
    """What can be read off one iteration of some loops."""

    def __init__(self, induction: Induction, sketch: Pass) -> None:
        self.induction = induction
        self.sketch = sketch
        self.entry = induction.entry_values()
        self.numbers = [symbol for symbol in self.entry if symbol.sort.kind == "int"]
        self._mentions: dict[Term, int] = {}
        self.steps = {
            symbol: step
            for symbol in self.numbers
            for step in _differences(sketch.following[symbol], symbol)
            if not self.level(step)
        }
        """The counters: what each iteration adds to each."""

    def level(self, root: Term) -> int:
        """0 if a term is the same in every iteration, 1 if it varies, 2 if inner loops make it."""
        known, number = self._mentions, self.induction.number
        for term in subterms((root,), known):
            own = min(2, max(0, loop_number(term) - number + 1))
            known[term] = max([own, *[known[arg] for arg in term.args]])
        return known[root]

    def constant_step(self, symbol: Term) -> int:
        step = self.steps.get(symbol)
        if step is None or step.op != "const":
            return 0
        return integer(step.sort.bits, True).wrap(step.value)

    @cached_property
    def leader(self) -> Term | None:
        """The counter that the others are best expressed by."""
        counters = [symbol for symbol in self.steps if self.constant_step(symbol)]
        return min(
            counters,
            key=lambda s: (abs(self.constant_step(s)), not self.steps[s].sort.signed, -s.sort.bits),
            default=None,
        )

    @cached_property
    def tests(self) -> list[Term]:
        """The comparisons that an iteration makes, also as its successor would see them."""
        guards = [o.again.guard for o in self.sketch.outcomes if o.again]
        roots = [*self.sketch.following.values(), *guards]
        made = [t for t in subterms(roots) if t.op in ("lt", "eq") and self._is_numeric_test(t)]
        seen = [t for test in made for t in (test, self._as_next(test)) if self._is_numeric_test(t)]
        return list(dict.fromkeys(t for t in seen if self.level(t) == 1))[:_MOST_TESTS]

    def _is_numeric_test(self, test: Term) -> bool:
        test = test.args[0] if test.op == "not" else test
        return test.op in ("lt", "eq") and test.args[0].sort.kind in ("int", "pointer")

    @cached_property
    def _as_next(self) -> Substitution:
        """Rewrites a term over this iteration's values as one over the next's."""
        following = self.sketch.following
        back = {v: s for s, v in following.items() if self.level(v) and v is not s}
        return Substitution(
            back
            | {s: cast(sub(cast(s, step.sort), step), s.sort) for s, step in self.steps.items()}
        )

    def claims(self) -> list[Claim]:
        induction = self.induction
        induction.components.sort(
            key=lambda each: (each.symbol is not self.leader, each.symbol not in self.steps)
        )
        self.entry = induction.entry_values()
        merged = Substitution(twins := self._twins())
        self.numbers = [symbol for symbol in self.numbers if symbol not in twins]
        equations = [*equalities(induction), *self._counters(), *self._sweeps()]
        chains = [*self._bounds(), *self._orders()]
        chains += [(each,) for each in (*self._caches(), *self._polynomials(merged))]
        stronger: dict[Term, set[Term]] = {}
        for chain in chains:
            links = [link for link in dict.fromkeys(map(merged, chain)) if link.op != "const"]
            for index, link in enumerate(links):
                stronger.setdefault(link, set()).update(links[:index])
        return equations + [
            Claim(term, None, tuple(sorted(others, key=by_age)))
            for term, others in stronger.items()
        ]

    def _twins(self) -> dict[Term, Term]:
        """Components that evidently equal an earlier one. Guessing about one of them will do."""
        kinds: dict[Term, object] = dict(self.entry)
        while True:
            first: dict[object, Term] = {}
            twins = {symbol: first.setdefault(kind, symbol) for symbol, kind in kinds.items()}
            merged = Substitution(twins)
            kinds = {s: (twins[s], merged(self.sketch.following[s])) for s in twins}
            if len(set(kinds.values())) == len(first):
                return {symbol: twin for symbol, twin in twins.items() if twin is not symbol}

    def _counters(self) -> Iterator[Claim]:
        leader = self.leader
        if leader is None:
            return
        pace = self.constant_step(leader)
        for symbol, step in self.steps.items():
            own = self.constant_step(symbol)
            if symbol is leader or (own % pace if own else abs(pace) != 1):
                continue
            exact = step.sort.signed and self.steps[leader].sort.signed
            exact = exact and not 0 < symbol.sort.bits < leader.sort.bits
            sorts = [symbol.sort] if exact else []
            sorts += [unsigned(symbol.sort)] if symbol.sort.bits and not (exact and own) else []
            for sort in sorts:
                moved = sub(cast(leader, sort), cast(self.entry[leader], sort))
                rate = const(own // pace, sort) if own else mul(cast(step, sort), const(pace, sort))
                value = add(cast(self.entry[symbol], sort), mul(rate, moved))
                yield Claim(cast(value, symbol.sort), symbol)

    def _sweeps(self) -> Iterator[Claim]:
        """That a loop which writes one element after another has done a `memset` or a `memcpy`."""
        at_entry = Substitution(self.entry)
        for symbol, write in self.sketch.following.items():
            if write.op != "store" or write.args[0] is not symbol:
                continue
            before, (_, address, value) = self.entry[symbol], write.args
            start = at_entry(address)
            done = sub(cast(address, U64), cast(start, U64))
            source = value.args[0] if value.op == "cast" else value
            if not self.level(value):
                byte = cast(memory.to_bits(value), U8)
                yield Claim(memory.fill(before, start, done, byte), symbol)
            elif source.op == "load":
                origin = map(at_entry, source.args)
                yield Claim(memory.copy(before, start, done, *origin), symbol)

    def _bounds(self) -> Iterator[Chain]:
        at_first = eq(self.leader, self.entry[self.leader]) if self.leader else FALSE
        for symbol, first in self.entry.items():
            if symbol.sort is BOOL:
                yield from ((symbol,), (not_(symbol),))
            elif symbol.sort is POINTER:
                yield (not_(eq(symbol, NULL)),)
            elif symbol in self.numbers:
                yield from self._ranges(symbol, first)
        follows_links = any(symbol.sort is POINTER for symbol in self.entry)
        if self.induction.product.problem.refinement and (
            follows_links or len(self.induction.cursors) == 1
        ):
            # What the previous iteration touched, the other run may touch now, or all in one go.
            passed = [c for c in self.sketch.learnt if self.level(c) == 1][:_MOST_PAIRED]
            yield from ((or_(at_first, self._as_next(condition)),) for condition in passed)
        for test in self.tests:
            atom = test.args[0] if test.op == "not" else test
            if any(term.op == "load" and self.level(term) for term in subterms((atom,))):
                continue
            a, b = (cast(side, U64) if side.sort is POINTER else side for side in atom.args)
            for low, high in ((a, b), (b, a)):
                strict, loose = lt(low, high), le(low, high)
                yield strict, loose, at_most(low, high, 1)
                yield loose, or_(at_first, loose), or_(at_first, at_most(low, high, 1))
                yield strict, or_(at_first, strict), or_(at_first, loose)
            if atom.op == "eq":
                yield not_(atom), or_(at_first, not_(atom))

    def _ranges(self, symbol: Term, first: Term) -> Iterator[Chain]:
        zero = const(0, symbol.sort)
        yield from (
            (le(first, symbol),),
            (le(symbol, first),),
            (lt(zero, symbol), le(zero, symbol)),
        )
        if symbol.sort is U64:
            yield (lt(symbol, const(_ADDRESS_SPACE, U64)),)
        if (pace := abs(self.constant_step(symbol))) > 1:
            travelled = polynomial([(1, [symbol]), (-1, [first])])
            yield (eq(rem(travelled, const(pace, travelled.sort)), const(0, travelled.sort)),)

    def _orders(self) -> Iterator[Chain]:
        for a, b in combinations(self.numbers[:_MOST_PAIRED], 2):
            yield from ((at_most(x, y, -1), at_most(x, y)) for x, y in ((a, b), (b, a)))
            first, other = self.entry[a], self.entry[b]
            for sign in (1, -1):
                yield (is_zero([(1, [a]), (sign, [b]), (-1, [first]), (-sign, [other])]),)
            if a.sort is b.sort and not a.sort.signed:
                yield (eq(sub(a, b), sub(first, other)),)

    def _caches(self) -> Iterator[Term]:
        """That a variable holds what another run computes afresh."""
        roots = [self.sketch.continues, *self.sketch.following.values()]
        computed = [t for t in subterms(roots) if t.op in ("load", "mul", "div", "shr", "shl")]
        computed += [self._as_next(term) for term in computed]
        varying = dict.fromkeys(term for term in computed if self.level(term) == 1)
        reads = [t for t in varying if t.op == "load" and self.level(t.args[0])][:_MOST_PAIRED]
        at_entry = Substitution(self.entry)
        yield from (eq(read, at_entry(read)) for read in reads)
        yield from (eq(a, b) for a, b in combinations(reads, 2) if a.sort is b.sort)
        for symbol in self.entry:
            for term in islice(varying, _MOST_TESTS) if symbol not in self.steps else ():
                if term.sort is symbol.sort:
                    yield eq(symbol, term)
                elif (
                    term.sort.kind == symbol.sort.kind == "int"
                    and term.sort.bits == symbol.sort.bits
                ):
                    yield eq(symbol, cast(term, symbol.sort))

    def _polynomials(self, merged: Substitution) -> Iterator[Term]:
        following = {symbol: merged(value) for symbol, value in self.sketch.following.items()}
        changing = [s for s in self.numbers if self.level(following[s]) == 1]
        if all(symbol in self.steps for symbol in changing):
            return
        sources = [value for s in changing for value in (self.entry[s], following[s])]
        fixed = [atom for atom in _atoms(sources) if not self.level(atom)]
        columns = [*fixed, *changing]
        degree = 3
        while degree and len(nullspace.monomials(len(columns), degree)) > _MOST_MONOMIALS:
            degree -= 1
        template = nullspace.monomials(len(columns), degree)
        rows = []
        for seed in range(len(template) // 2 + 6):
            sample = Sample(seed)
            constants = list(sample.values({atom: atom for atom in fixed}, {}).values())
            for row in islice(sample.trace(self.entry, following), degree + 3):
                rows.append(constants + [row[symbol] for symbol in changing])
        for equality in nullspace.equalities(rows, template):
            if max(map(abs, equality.values())) <= _LARGEST_COEFFICIENT:
                monomials = [(c, [columns[i] for i in m]) for m, c in equality.items()]
                yield is_zero(monomials)
                yield from _congruence(monomials)

    def ranks(self, last: Pass) -> Iterator[list[Rank]]:
        """A variable or a test's slack usually serves; only then is a rank synthesised."""
        ranks = [rank for symbol in self.numbers for rank in (symbol, bit_not(symbol))]
        for test in self.tests:
            sides = (test.args[0] if test.op == "not" else test).args
            a, b = (cast(side, U64) if side.sort is POINTER else side for side in sides)
            ranks += [polynomial([(sign, [a]), (-sign, [b])]) for sign in (1, -1)]
            if not a.sort.signed:
                ranks += [sub(a, b), sub(b, a)]
        yield [(rank,) for rank in ranks]
        facts = self.induction.product.facts
        following = {symbol: last.following[symbol] for symbol in self.numbers}
        known = and_(last.continues, facts.formula())
        if found := rank_loop(known, following, facts.effort.within(_RANKING_EFFORT)):
            yield [found]


def _differences(after: Term, before: Term) -> list[Term]:
    """A step as it would be if it wraps, and then as it is if it does not."""
    sort = before.sort
    wrapping = [sub(cast(after, unsigned(sort)), cast(before, unsigned(sort)))] if sort.bits else []
    return [*wrapping, sub(after, before)]


def _congruence(monomials: Sequence[Monomial]) -> Iterator[Term]:
    """An equality that wrap-around may break still holds modulo the narrowest unsigned size."""
    wrapping = [f.sort for _, factors in monomials for f in factors if not f.sort.signed]
    if wrapping:
        sort = min(wrapping, key=lambda each: each.bits)
        yield eq(polynomial(monomials, sort), const(0, sort))


def _atoms(roots: Iterable[Term]) -> list[Term]:
    """The integers that some terms are polynomials of."""

    def inner(term: Term) -> tuple[Term, ...]:
        is_arithmetic = term.op in ("sum", "mul") or (term.op == "cast" and term.sort.bits != 8)
        return term.args if is_arithmetic else ()

    return [t for t in subterms(roots, (), inner) if t.op != "const" and not inner(t)]
