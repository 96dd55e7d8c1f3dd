"""The dual loop: learn where a guard holds and where it fails, until one of the two is exact.

Each round learns `b_pos` and `b_neg` from all the states so far, and looks for the four errors:
`b && !b_pos` and `!b && !b_neg`, whose states expand a side, and `!b && b_pos` and `b && b_neg`,
whose states trim it. A counterexample is first generalised to more states of its path.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from gitverify.effort import Effort
from gitverify.engines.linearize.guards import Guard
from gitverify.engines.linearize.regions import (
    Direction,
    Point,
    Region,
    directions,
    opposite,
    separate,
)
from gitverify.engines.linearize.runs import State, evaluator
from gitverify.engines.linearize.study import Study
from gitverify.ir.integers import eq, le, linear
from gitverify.ir.ranges import polynomial
from gitverify.ir.terms import Term, and_, by_age, const, not_, or_, subterms
from gitverify.kernel.rewrites import Validator, is_nonlinear
from gitverify.kernel.segments import Segment

_ROUNDS = 14
_FEW_ROUNDS = 3
"""For remainders, which are common in real code and seldom have a linear form."""
_MOST_DOUBTS = 2
_FIRST_STATES = 120
_MOST_COORDINATES = 9
_FIRST_BOUNDARIES = 6


class _Sample(NamedTuple):
    state: State
    holds: bool
    point: Point


def _leaves(term: Term) -> list[Term]:
    """The largest linear parts of a comparison, but for sums and casts."""

    def inner(part: Term) -> tuple[Term, ...]:
        is_wider = part.op == "cast" and (part.low, part.high) == (
            part.args[0].low,
            part.args[0].high,
        )
        return part.args if is_nonlinear(part) or is_wider or part.op == "sum" else ()

    parts = [part for part in subterms((term,), (), inner) if not inner(part)]
    return sorted((p for p in parts if p.sort.kind == "int" and p.op != "const"), key=by_age)


class _Path:
    """The states that the invariants allow on one probe."""

    def __init__(self, probe: Segment, invariant: Sequence[Term], outputs: Sequence[Term]) -> None:
        self.probe = probe
        shown = [probe.after(term) for term in outputs]
        self._evaluate = evaluator([*invariant, *probe.conditions], shown)
        self._symbols = [t for t in subterms(shown) if t.op == "var" and t.sort.kind == "int"]
        self.samples: list[_Sample] = []

    def add(self, state: State) -> _Sample | None:
        if sample := self._sample(state):
            self.samples.append(sample)
        return sample

    def _sample(self, state: State) -> _Sample | None:
        values = self._evaluate(state)
        return _Sample(state, bool(values[0]), values[1:]) if values else None

    def surround(self, sample: _Sample) -> None:
        """Add a sample's neighbours, and the nearest place where the guard changes."""
        for symbol in self._symbols:
            for distance in (-1, 1):
                moved = symbol.sort.wrap(sample.state[symbol] + distance)
                self.add(sample.state.changed({symbol: moved}))
        near, others = sample, [other for other in self.samples if other.holds != sample.holds]
        far = min(others, key=lambda other: self._distance(sample, other), default=near)
        while self._distance(near, far) > 1:
            halfway = {s: (near.state[s] + far.state[s]) // 2 for s in self._symbols}
            middle = self._sample(near.state.changed(halfway))
            if middle is None:
                break
            near, far = (middle, far) if middle.holds == near.holds else (near, middle)
        self.samples += [near, far]

    def _distance(self, a: _Sample, b: _Sample) -> int:
        return max((int(abs(a.state[s] - b.state[s])) for s in self._symbols), default=0)


class DualLoop:
    def __init__(self, guard: Guard, study: Study, validator: Validator) -> None:
        self._guard, self._runs, self._validator = guard, study.runs, validator
        own = _leaves(guard.plain)
        borrowed = [register for register in study.variables(guard) if register not in own]
        self._columns = own + borrowed[: max(0, _MOST_COORDINATES - len(own))]
        factors = list(self._linear_parts())
        self._templates = [
            directions(range(count), factors) for count in sorted({len(own), len(self._columns)})
        ]
        self._paths = [
            _Path(probe, validator.invariants[probe.source], [guard.term, *self._columns])
            for probe in study.segments.probes[guard.node]
        ]
        for path in self._paths:
            added = filter(None, map(path.add, self._runs.states[path.probe.source]))
            first = list(islice(added, 2 * _FIRST_STATES // len(self._paths)))
            for sample in first[:_FIRST_BOUNDARIES]:
                path.surround(sample)

    def _linear_parts(self) -> Iterator[Direction]:
        for term in subterms((self._guard.plain,)):
            scaled = linear(term)[1].items() if term.op == "sum" else ()
            if known := [(self._columns.index(t), c) for t, c in scaled if t in self._columns]:
                yield tuple(known)

    def solve(self, effort: Effort) -> Term | None:
        """A linear condition that is proved to agree with the guard."""
        is_periodic = any(t.op == "rem" and is_nonlinear(t) for t in subterms((self._guard.plain,)))
        doubts = 0
        for _ in range(_FEW_ROUNDS if is_periodic else _ROUNDS):
            outcomes = []
            for condition in self._learn(effort):
                for error in self._errors(condition):
                    effort.check()
                    outcomes.append(self._refine(error))
                    doubts += outcomes[-1] == "unknown"
                    if doubts == _MOST_DOUBTS:
                        return None
                if outcomes[-2:] == ["unsat", "unsat"]:
                    return condition
            if "sat" not in outcomes:
                break
        return None

    def _errors(self, condition: Term) -> tuple[Term, Term]:
        holds = self._guard.term
        return and_(holds, not_(condition)), and_(not_(holds), condition)

    def _learn(self, effort: Effort) -> list[Term]:
        """`b_pos` and the negation of `b_neg`, the simpler first."""
        samples = [sample for path in self._paths for sample in path.samples]
        points = {side: {s.point for s in samples if s.holds == side} for side in (True, False)}
        sized = []
        for side in (True, False):
            best: list[Region] | None = None
            for along in self._templates:
                effort.check()
                if best is None or _size(best) > 1:
                    found = separate(points[side], points[not side], along)
                    if found is not None and (best is None or _size(found) < _size(best)):
                        best = found
            if best is not None:
                union = or_(*map(self._condition, best))
                sized.append((_size(best), not side, union if side else not_(union)))
        return list(dict.fromkeys(entry[2] for entry in sorted(sized, key=lambda e: e[:2])))

    def _condition(self, region: Region) -> Term:
        parts = []
        for direction, bound in region.items():
            is_exact = region.get(opposite(direction)) == -bound
            if not is_exact or direction > opposite(direction):
                gap = polynomial([(-bound, []), *[(c, [self._columns[i]]) for i, c in direction]])
                parts.append((eq if is_exact else le)(gap, const(0, gap.sort)))
        return and_(*parts)

    def _refine(self, error: Term) -> str:
        """Look for a state with the error, and add it and others like it to the samples."""
        answer, probe = self._validator.reach(self._guard.node, error, self._guard.plain)
        if answer.status != "sat":
            return answer.status
        path = next(path for path in self._paths if path.probe is probe)
        state = self._runs.state(answer.values)
        if not answer.exact or (sample := path.add(state)) is None:
            return "unknown"
        path.surround(sample)
        onward = self._runs.run(path.probe.source, state)
        for each in self._paths:
            for later in onward.get(each.probe.source, ()):
                each.add(later)
        return "sat"


def _size(regions: Sequence[Region]) -> int:
    """The number of comparisons, where two bounds that meet make one."""
    bounds = [
        region.get(opposite(d)) == -bound for region in regions for d, bound in region.items()
    ]
    return len(bounds) - sum(bounds) // 2
