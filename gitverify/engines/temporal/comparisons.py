"""The comparisons in a formula, read as mathematics so that they have a value in every state."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, reduce
from math import gcd

from gitverify.analysis.liveness import registers_in
from gitverify.ir.integers import cast, combine, div, linear, lt, mul, rem, sub
from gitverify.ir.rewrite import Substitution
from gitverify.ir.sorts import BOOL, INTEGER
from gitverify.ir.terms import Term, by_age, const, ite, subterms
from gitverify.kernel.temporal import constant, has_value


@cache
def exact(term: Term) -> Term:
    """An integer term's value wherever it has one, with no signed operation that could overflow."""
    args = term.args
    if term.op == "ite":
        return ite(args[0], exact(args[1]), exact(args[2]))
    if term.op == "cast" and term.sort.low <= args[0].sort.low and args[0].sort.high <= term.high:
        return exact(args[0])
    if not term.sort.signed or term.op not in ("sum", "mul", "div", "rem"):
        return cast(term, INTEGER)
    if term.op == "sum":
        return combine(INTEGER, term.value[0], zip(map(exact, args), term.value[1], strict=True))
    return reduce({"mul": mul, "div": div, "rem": rem}[term.op], map(exact, args))


def negative(number: Term) -> Term:
    """That a number is below zero, or else its negation: one term stands for both."""
    offset, atoms = linear(number)
    if not atoms:
        return lt(number, const(0, INTEGER))
    if atoms[min(atoms, key=by_age)] < 0:
        offset, atoms = -offset - 1, {atom: -factor for atom, factor in atoms.items()}
    common = gcd(*atoms.values())
    form = combine(INTEGER, 0, [(atom, factor // common) for atom, factor in atoms.items()])
    test = lt(form, const(-(offset // common), INTEGER))
    return test.args[0] if test.op == "not" else test


def gaps(test: Term) -> list[Term]:
    """Numbers whose signs decide a comparison."""
    if test.op not in ("lt", "eq", "fits") or test.args[0].sort is BOOL:
        return []
    a, b = map(exact, test.args)
    if test.op == "fits":
        sort = test.args[0].sort
        result = (
            mul(a, b)
            if test.value == "*"
            else combine(INTEGER, 0, [(a, 1), (b, int(f"{test.value}1"))])
        )
        return [sub(result, const(int(limit), INTEGER)) for limit in (sort.low, sort.high + 1)]
    return [sub(a, b)] if test.op == "lt" else [sub(a, b), sub(b, a)]


def tests_in(terms: Iterable[Term]) -> list[Term]:
    """Order tests and Boolean registers that together decide every condition in some terms."""
    found: list[Term] = []
    for term in subterms(terms):
        found += [term] if term.op == "var" and term.sort is BOOL else map(negative, gaps(term))
    return [test for test in dict.fromkeys(found) if test.op != "const" and has_value(test)]


def _bounds(drawn: Term, tests: Iterable[Term]) -> Iterator[Term]:
    """The values of an input that lie on either side of each test."""
    number = cast(drawn, INTEGER)
    for gap in (gap for test in tests for gap in gaps(test)):
        factor = linear(gap)[1].get(number, 0)
        rest = combine(INTEGER, 0, [(gap, 1), (number, -factor)])
        if factor and drawn not in registers_in(rest):
            root = combine(INTEGER, 0, [(rest, -1 if factor > 0 else 1)])
            root = root if abs(factor) == 1 else div(root, const(abs(factor), INTEGER))
            yield from (cast(combine(INTEGER, n, [(root, 1)]), drawn.sort) for n in (0, -1, 1))


def skolem_terms(
    inputs: Sequence[Term], tests: Sequence[Term], model: Mapping[Term, int]
) -> tuple[Term, ...]:
    """Terms for the inputs, which pass the same tests as a model's values, and for like reasons."""
    there = Substitution({term: constant(value, term) for term, value in model.items()})
    chosen: dict[Term, Term] = {}
    for drawn in reversed(inputs):
        own = [test for test in tests if drawn in registers_in(test)]
        candidates = (
            [*_bounds(drawn, own), there(drawn)] if drawn.sort is not BOOL else [there(drawn)]
        )
        for candidate in candidates:
            put = Substitution({drawn: candidate})
            if all(there(put(test)) is there(test) for test in own):
                break
        chosen = {earlier: put(term) for earlier, term in chosen.items()} | {drawn: candidate}
        tests = tests_in(map(put, tests))
    return tuple(chosen[drawn] for drawn in inputs)
