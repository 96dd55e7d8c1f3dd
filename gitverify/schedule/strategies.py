"""The one table of strategies: what is tried for each kind of obligation, and in which order.

An obligation has two lanes, which run side by side: one seeks a proof, the other a refutation.
Within a lane, the first strategy that succeeds wins. Each is a method of the obligation's checker.
"""

from enum import Enum
from math import inf
from typing import Literal, NamedTuple

Kind = Literal["function", "relational", "safe", "temporal"]


class Lane(Enum):
    PROVING = "proving"
    REFUTING = "refuting"


class Strategy(NamedTuple):
    kind: Kind
    lane: Lane
    method: str
    most: float = inf
    """The effort that it may take. Otherwise it has all that its lane has left."""


STRATEGIES = (
    Strategy("function", Lane.PROVING, "modular_proof", 1.0),
    Strategy("function", Lane.PROVING, "quick_proof", 1.0),
    Strategy("function", Lane.PROVING, "prove"),
    Strategy("function", Lane.REFUTING, "refute"),
    Strategy("relational", Lane.PROVING, "prove"),
    Strategy("relational", Lane.PROVING, "prove_by_symmetry"),
    Strategy("relational", Lane.REFUTING, "refute"),
    Strategy("safe", Lane.PROVING, "prove"),
    Strategy("safe", Lane.REFUTING, "refute"),
    Strategy("temporal", Lane.PROVING, "decide"),
)


def strategies_of(kind: Kind) -> dict[Lane, list[Strategy]]:
    lanes: dict[Lane, list[Strategy]] = {}
    for strategy in (each for each in STRATEGIES if each.kind == kind):
        lanes.setdefault(strategy.lane, []).append(strategy)
    return lanes
