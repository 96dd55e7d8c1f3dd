"""Synonym's lockstep analysis (Pick, Fedyukovich and Gupta, CAV 2018), as a strategy.

As many runs as possible iterate together. When one leaves its loop, those that can go on form the
next, smaller set: they may meet another run's next loop, finish in a step or two, or go on alone.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from gitverify.analysis.loops import Region
from gitverify.engines.alignment import IN_STEP, Alignment, alignments, similarity, trip_count
from gitverify.engines.guess import Study, already_matched, equalities
from gitverify.ir.terms import and_
from gitverify.kernel.induction import Induction
from gitverify.kernel.product import Cursor, Product

_MOST_UNROLLED_STEPS = 40_000


class Tactic(NamedTuple):
    guesses: bool = True
    """Whether to look for more than equal variables."""
    unrolls: int = 0
    """Loops that evidently iterate at most this often are unrolled."""
    alignment: int | None = 0
    """Which of the likeliest alignments to take; None for none."""
    patient: bool = True
    """Whether a loop may pass over a partner because a later one looks more like it."""


class Lockstep:
    def __init__(self, tactic: Tactic) -> None:
        self._tactic = tactic
        self._met: dict[Cursor, set[frozenset[Cursor]]] = defaultdict(set)
        self._tail: Counter[Cursor] = Counter()
        """How many more single steps a loop may take to finish."""
        self._counted: dict[Cursor, bool] = {}
        self._unrolled_steps = 0

    def __call__(self, product: Product, ready: list[list[Cursor]]) -> None:
        waiting = [cursor for cursors in ready for cursor in cursors]
        if any(product.drop_if_unreachable(cursor) for cursor in waiting if self._met[cursor]):
            return
        counted = [next((c for c in each if self._is_counted(product, c)), None) for each in ready]
        if any(counted):
            product.unroll([cursor for cursor in counted if cursor])
            return
        group = self._group(product, ready)
        cursor = group[0]
        if len(group) > 1:
            self._summarise(product, group)
        elif not self._met[cursor]:
            self._met[cursor].add(frozenset())
        elif self._tail[cursor] > 0:
            self._tail[cursor] -= 1
            product.unroll(group)
        else:
            self._summarise(product, group)

    def _is_counted(self, product: Product, cursor: Cursor) -> bool:
        if self._tactic.unrolls and cursor not in self._counted:
            mark = product.mark()
            count = trip_count(_study(product, [cursor], [1]), self._tactic.unrolls)
            product.restore(mark)
            steps = self._unrolled_steps + (count or 0) * len(cursor.loop.nodes)
            self._counted[cursor] = count is not None and steps <= _MOST_UNROLLED_STEPS
            self._unrolled_steps = steps if self._counted[cursor] else self._unrolled_steps
        return self._counted.get(cursor, False)

    def _group(self, product: Product, ready: list[list[Cursor]]) -> list[Cursor]:
        """The loops to take next: one run's, with the most similar of each other run's."""
        alone = []
        for index, cursors in enumerate(ready):
            for anchor in cursors:
                group = [anchor]
                for others in ready[index + 1 :]:
                    likeliest = sorted(others, key=lambda other: -_likeness(anchor, other))
                    fitting = (c for c in likeliest if self._may_join(product, group, c))
                    group += [partner] if (partner := next(fitting, None)) else []
                if len(group) > 1:
                    return group
                alone.append(anchor)
        # Whichever has the least prospect of a partner goes on alone.
        return [min(alone, key=lambda cursor: self._prospect(cursor, ready))]

    def _coming(self, cursor: Cursor) -> list[Region]:
        """The loops of the same run and level that have not been dealt with."""
        loops = cursor.walker.region.loops.values()
        position = cursor.walker.region.order.index
        return [
            loop
            for loop in loops
            if position(loop.head) > position(cursor.loop.head)
            and not self._met[Cursor(cursor.walker, loop)]
        ]

    def _prospect(self, cursor: Cursor, ready: list[list[Cursor]]) -> float:
        others = [c for cursors in ready for c in cursors if c.walker is not cursor.walker]
        coming = [Cursor(c.walker, loop) for c in others for loop in self._coming(c)]
        likeness = max((_likeness(cursor, other) for other in coming), default=0)
        return likeness - bool(self._met[cursor])

    def _may_join(self, product: Product, group: list[Cursor], other: Cursor) -> bool:
        anchor = group[0]
        if any(met <= {*group, other} for met in self._met[other] if met):
            return False
        guards = [cursor.state.guard for cursor in (*group, other)]
        if len(set(guards)) > 1 and product.facts.excludes(and_(*guards)):
            return False
        return not (self._waits_for_better(anchor, other) or self._waits_for_better(other, anchor))

    def _waits_for_better(self, cursor: Cursor, offered: Cursor) -> bool:
        """Whether `cursor` had better meet a later loop of the run that offers one now."""
        later = self._coming(offered)
        if not self._tactic.patient or len(later) <= len(self._coming(cursor)):
            return False
        best = max(_likeness(cursor, Cursor(offered.walker, loop)) for loop in later)
        margin = -0.2 if self._met[offered] else 0.1
        return best > _likeness(cursor, offered) + margin

    def _summarise(self, product: Product, group: list[Cursor]) -> None:
        strides: Sequence[int] = [1] * len(group)
        for cursor in group:
            self._met[cursor].add(frozenset(group))
        if self._tactic.guesses or len(group) == 1:
            study = _study(product, group, strides)
            if len(group) == 2 and (alignment := self._alignment(study)):
                strides = alignment.strides
                for turn in range(max(alignment.peels)):
                    peeled = zip(group, alignment.peels, strict=True)
                    product.unroll([c for c, peels in peeled if turn < peels and c.waits])
                if not all(cursor.waits for cursor in group):
                    return
                study = _study(product, group, strides)
            matched = partial(already_matched, study.induction)
            study.induction.prove(study.claims(), study.ranks, matched)
        else:
            induction = Induction(product, group, strides)
            matched = partial(already_matched, induction)
            induction.prove(equalities(induction), not_worth_asking=matched)
        for cursor, stride in zip(group, strides, strict=True):
            self._tail[cursor] = stride + 1

    def _alignment(self, study: Study) -> Alignment | None:
        if self._tactic.alignment is None:
            return None
        ranked = alignments(study)
        chosen = ranked[self._tactic.alignment]
        return None if chosen == IN_STEP else chosen


def _likeness(one: Cursor, other: Cursor) -> float:
    return similarity((one.flow, one.loop), (other.flow, other.loop))


def _study(product: Product, group: Sequence[Cursor], strides: Sequence[int]) -> Study:
    induction = Induction(product, group, strides)
    return Study(induction, induction.sketch())
