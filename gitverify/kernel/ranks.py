"""The well-founded order in which a ranking function must fall."""

from __future__ import annotations

from collections.abc import Sequence

from gitverify.ir.integers import le, lt
from gitverify.ir.terms import FALSE, TRUE, Term, and_, const, or_

Rank = Sequence[Term]


def falls(before: Rank, after: Rank) -> Term:
    """Some component falls, and no earlier one rises.

    A machine integer cannot fall for ever; a mathematical one must fall from zero or above.
    """
    result = FALSE
    for old, new in reversed(list(zip(before, after, strict=False))):
        is_bounded = TRUE if old.sort.bits else le(const(0, old.sort), old)
        result = or_(and_(is_bounded, lt(new, old)), and_(le(new, old), result))
    return result
