"""What the scheduler is given to decide: a pair of functions, or a property."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from math import inf
from typing import Any, NamedTuple, Protocol

from gitverify.effort import Effort, Meter
from gitverify.errors import Cause
from gitverify.schedule.strategies import Kind, Lane, Strategy


class Finding(NamedTuple):
    """What a strategy has to say. A lane goes on until one is final."""

    outcome: Any
    answer: Lane | None = None
    """Whether it is a proof or a refutation; None if it only says how far the lane has come."""
    is_final: bool = False


class Shortfall(NamedTuple):
    """Why an obligation was left undecided, if none of its findings says."""

    cause: Cause
    spent: dict[Lane, Meter]
    mishap: str | None = None
    """What became of a worker that died."""

    @property
    def reason(self) -> str:
        if self.cause is Cause.CLOCK:
            return "the budget's seconds ran out before its effort did"
        if self.mishap:
            return f"the verifier stopped: {self.mishap}"
        return "the effort ran out" if self.spent else "the effort ran out before its turn"

    @property
    def account(self) -> str | None:
        """Where the effort went."""
        amounts = {
            "reading": sum(meter.reading for meter in self.spent.values()),
            **{lane.value: meter.searching for lane, meter in self.spent.items()},
        }
        listed = ", ".join(f"{amount:.1f} on {work}" for work, amount in amounts.items())
        return listed if self.spent else None


class Obligation(Protocol):
    @property
    def kind(self) -> Kind: ...

    @property
    def name(self) -> str: ...

    @property
    def most_effort(self) -> float:
        """More than this is not worth spending on one lane."""
        return inf

    def pursue(self, strategies: Sequence[Strategy], effort: Effort) -> Iterator[Finding]:
        """Runs in a worker."""

    def conclude(self, findings: Sequence[Finding], shortfall: Shortfall | None) -> None:
        """Takes the one finding that decides it, or else all of them and the shortfall."""


def applied(checker: object, strategies: Sequence[Strategy], effort: Effort) -> Iterator[Any]:
    """What the checker's methods yield, one strategy after another."""
    for strategy in strategies:
        method: Callable[[Effort], Iterable[Any]] = getattr(checker, strategy.method)
        if not effort.is_spent:
            yield from method(effort.within(strategy.most))
