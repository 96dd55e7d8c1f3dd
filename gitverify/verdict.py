"""What reports and notes show."""

from __future__ import annotations

from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict


class Verdict(StrEnum):
    EQUIVALENT = "equivalent"
    FIXED = "fixed"
    CHANGED = "changed"
    REGRESSION = "regression"
    UNKNOWN = "unknown"
    ADDED = "added"
    REMOVED = "removed"


class Model(BaseModel):
    # A run that meets no C should not pay for building validators.
    model_config = ConfigDict(defer_build=True)


class Place(Model):
    file: str
    line: int


class Observation(Model):
    """One row of the side-by-side table: `returns`, `0`, `-1`."""

    what: str
    old: str
    new: str


class Witness(Model):
    inputs: dict[str, str]
    """C lvalues and their values, in the order a reader needs them: `{"p->len": "3"}`."""
    replayed: Literal["native", "interpreter"]
    observations: list[Observation] = []
    parts_at: Place | None = None
    """The first line of the new version where the two runs do something different."""
    old_path: list[Place] = []
    new_path: list[Place] = []
    reproducer: str | None = None
    """The file that `--repro` wrote."""


class FunctionVerdict(Model):
    file: str
    name: str
    line: int = 0
    verdict: Verdict
    method: str | None = None
    reason: str | None = None
    """One sentence: how the versions differ, or what stopped the proof."""
    witness: Witness | None = None
    old_name: str | None = None
    old_file: str | None = None
    cause_at: Place | None = None
    established: str | None = None
    """For `unknown`: the bound reached and the runs tried."""
    remedy: str | None = None
    callers: list[str] = []
    """The otherwise untouched functions that the change reaches."""
    remarks: list[str] = []
    accepted: bool = False
