"""Which loops to run together, and how: some first need peeling, some take several steps to one."""

from __future__ import annotations

from collections import Counter
from functools import cache
from itertools import islice, product
from typing import NamedTuple

from gitverify.analysis.loops import Region
from gitverify.engines.guess import Study
from gitverify.engines.traces import Row, Sample
from gitverify.ir.rewrite import Substitution
from gitverify.ir.terms import FALSE, TRUE, Term, conjuncts, subterms, variables
from gitverify.semantics.symbolic.flow import Flow

_PEELS = ((0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (0, 2))
_STRIDES = ((1, 1), *[pair for n in (2, 3, 4, 8) for pair in ((n, 1), (1, n))])
_COMPARED_ITERATIONS = 4


class Alignment(NamedTuple):
    peels: tuple[int, ...]
    strides: tuple[int, ...]


IN_STEP = Alignment((0, 0), (1, 1))


@cache
def _features(flow: Flow, loop: Region) -> Counter[object]:
    steps = [step for node in loop.nodes for step in flow.steps[node]]
    roots = [t for s in steps for t in (s.condition, *[value for _, value in s.updates])]
    return Counter(
        term.value.partition("@")[0] if term.op == "var" else (term.op, term.value)
        for term in subterms(roots)
    )


def similarity(one: tuple[Flow, Region], other: tuple[Flow, Region]) -> float:
    a, b = _features(*one), _features(*other)
    return (a & b).total() / max(1, (a | b).total())


def alignments(study: Study) -> list[Alignment]:
    """For two loops, best first: the best makes most of their variables equal, on samples."""
    member = {c.symbol: c.member for c in study.induction.components}
    sides = [[symbol for symbol in member if member[symbol] == side] for side in (0, 1)]
    pairs = [(a, b) for a, b in product(*sides) if a.sort.kind == b.sort.kind]
    length = 3 + 8 * _COMPARED_ITERATIONS
    following = study.sketch.following
    traces = [list(islice(Sample(seed).trace(study.entry, following), length)) for seed in (0, 1)]

    def rows(trace: list[Row], peel: int, stride: int) -> list[Row]:
        return trace[peel::stride][:_COMPARED_ITERATIONS]

    def score(alignment: Alignment) -> tuple[int, bool, int]:
        joint = [
            both
            for trace in traces
            for both in zip(*map(rows, (trace, trace), *alignment), strict=False)
        ]
        equal = {(a, b) for a, b in pairs if all(old[a] == new[b] for old, new in joint)}
        matched = {symbol for pair in equal for symbol in pair}
        # Counters are related under any alignment, so they are no reason to leave the plain one.
        return len(matched - study.steps.keys()), alignment == IN_STEP, len(matched)

    return sorted((Alignment(*each) for each in product(_PEELS, _STRIDES)), key=score, reverse=True)


def trip_count(study: Study, limit: int) -> int | None:
    """At most how often a loop iterates, if its counters alone settle that within `limit`."""
    counters = {symbol: study.entry[symbol] for symbol in study.steps}
    for symbol, value in study.sketch.following.items():
        if study.entry[symbol].op == "const" and variables(value) == [symbol]:
            counters[symbol] = study.entry[symbol]
    tests: list[Term] = [
        test
        for test in conjuncts(study.sketch.continues)
        if study.level(test) == 1
        and all(v in counters or not study.level(v) for v in variables(test))
    ]
    for count in range(limit + 1):
        at = Substitution(counters)
        if study.sketch.continues is FALSE or any(at(test) is FALSE for test in tests):
            return count
        tests = [test for test in tests if at(test) is TRUE]
        if not tests:
            break
        counters = {symbol: at(study.sketch.following[symbol]) for symbol in counters}
    return None
