"""What reports and notes show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, NamedTuple

from gitverify.errors import Cause


class Verdict(StrEnum):
    EQUIVALENT = "equivalent"
    FIXED = "fixed"
    CHANGED = "changed"
    REGRESSION = "regression"
    UNKNOWN = "unknown"
    ADDED = "added"
    REMOVED = "removed"


PROVED = (Verdict.EQUIVALENT, Verdict.FIXED)
WORST_FIRST = (
    Verdict.REGRESSION,
    Verdict.CHANGED,
    Verdict.UNKNOWN,
    Verdict.FIXED,
    Verdict.EQUIVALENT,
    Verdict.ADDED,
    Verdict.REMOVED,
)


@dataclass(kw_only=True)
class Place:
    file: str
    line: int
    text: str | None = None
    """The line as the new version has it, for the places that a report quotes."""


@dataclass(kw_only=True)
class Observation:
    """One row of the side-by-side table: `returns`, `0`, `-1`."""

    what: str
    old: str
    new: str


@dataclass(kw_only=True)
class Witness:
    inputs: dict[str, str]
    """C lvalues and their values, in the order a reader needs them: `{"p->len": "3"}`."""
    replayed: Literal["native", "interpreter"]
    observations: list[Observation] = field(default_factory=list)
    parts_at: Place | None = None
    """The first line of the new version where the two runs do something different."""
    old_path: list[Place] = field(default_factory=list)
    new_path: list[Place] = field(default_factory=list)
    reproducer: str | None = None
    """The file that `--repro` wrote."""


class Topic(StrEnum):
    """What an assumption is about. Those that are peculiar to one proof come first."""

    REQUIRES = "requires"
    PARENT = "parent"
    VERIFIER = "verifier"
    UNCHECKED = "unchecked"
    CALLERS = "callers"
    ALIKE = "alike"
    BODILESS = "bodiless"
    INDIRECT = "indirect-calls"
    ASSEMBLY = "assembly"
    UNBOUNDED = "unbounded"
    STRUCTS = "structs"
    LAYOUTS = "layouts"
    OBJECTS = "objects"
    ADDRESSES = "addresses"
    PROVENANCE = "provenance"
    LOCALS = "locals"
    UNINITIALISED = "uninitialised"
    PRINTERS = "printers"
    FUNCTION_POINTERS = "function-pointers"
    LIBC = "libc"
    FLOATS = "floats"
    ERRNO = "errno"
    OPTIMISER = "optimiser"
    CALLS = "calls"
    WEAK = "weak"
    ALONE = "alone"


@dataclass(frozen=True)
class Assumption:
    about: Topic
    names: tuple[str, ...] = ()
    """The functions, conditions or tools in question."""
    text: str | None = None
    """As a sentence, for the reports that show it."""


def merged(assumptions: Iterable[Assumption]) -> list[Assumption]:
    """One for each topic, in a fixed order."""
    names: dict[Topic, set[str]] = {}
    for each in assumptions:
        names.setdefault(each.about, set()).update(each.names)
    return [Assumption(topic, tuple(sorted(names[topic]))) for topic in Topic if topic in names]


@dataclass(kw_only=True)
class FunctionVerdict:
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
    cause: Cause | None = None
    """For `unknown`."""
    cause_at: Place | None = None
    established: str | None = None
    """For `unknown`: the bound reached and the runs tried."""
    effort: str | None = None
    """For `unknown`: what the effort went on."""
    remedy: str | None = None
    callers: list[str] = field(default_factory=list)
    """The otherwise untouched functions that the change reaches."""
    remarks: list[str] = field(default_factory=list)
    evidence: list[str] = field(default_factory=list)
    """From `explain`: a proof's alignment and invariants."""
    assumptions: list[Assumption] = field(default_factory=list)
    """What a proof took for granted."""
    accepted: bool = False


class Truth(StrEnum):
    HOLDS = "holds"
    FAILS = "fails"
    UNKNOWN = "unknown"


@dataclass(kw_only=True)
class Grounds:
    """Why a property holds, fails or is unknown."""

    method: str | None = None
    reason: str | None = None
    """One sentence: how it fails, or what stopped the proof."""
    witness: Witness | None = None
    evidence: list[str] = field(default_factory=list)
    """Lines to show as they are: the result of each run, a path, a ranking function."""
    assumptions: list[Assumption] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    cause: Cause | None = None
    cause_at: Place | None = None
    established: str | None = None
    effort: str | None = None
    remedy: str | None = None


@dataclass(kw_only=True)
class PropertyVerdict(Grounds):
    name: str
    file: str
    old: Truth | None = None
    """None under `check`, and where the parent has no such property."""
    new: Truth
    edit: Literal["added", "edited", "removed", "replaced"] | None = None
    """What the change did to the declaration. For the last two, this verdict is on the parent's."""
    accepted: bool = False


class Source(NamedTuple):
    """A function as it is written."""

    file: str
    first_line: int
    lines: list[str]


class Exhibit(NamedTuple):
    """What the HTML page shows of a function beside its verdict."""

    old: Source | None
    new: Source | None
    drawings: Sequence[Any] = ()
    """The `Drawing` of each version's control-flow graph."""


class CommitReport(NamedTuple):
    """The verdicts on one change."""

    old: str | None
    """A commit id, or a path under `--no-index`; None before the first commit."""
    new: str | None
    """Likewise; None for the work tree and the index."""
    subject: str
    functions: Sequence[FunctionVerdict] = ()
    claim: str | None = None
    """The words by which the change claims equivalence."""
    committed: bool = True
    """Whether there is a commit, with a message that could accept a finding."""
    remarks: Sequence[str] = ()
    stale: bool = False
    """Of a stored report: its note was copied from another commit, so it has no verdicts."""
    properties: Sequence[PropertyVerdict] = ()
    exhibits: Mapping[tuple[str, str], Exhibit] = {}
    """By file and name. Only a report that is to be drawn has them."""
    examined: bool = True
    """False if the verifier stopped before it had looked at anything."""

    @property
    def is_cut_short(self) -> bool:
        """Whether the clock had a say in some verdict."""
        entries: list[FunctionVerdict | PropertyVerdict] = [*self.functions, *self.properties]
        return any(entry.cause is Cause.CLOCK for entry in entries)


def tally(functions: Iterable[FunctionVerdict], properties: Iterable[PropertyVerdict] = ()) -> str:
    """`2 regressions, 1 equivalent, 1 property holds`."""
    counts = Counter(function.verdict for function in functions)
    parts = [
        f"{count} {verdict}{'s' if verdict is Verdict.REGRESSION and count > 1 else ''}"
        for verdict in WORST_FIRST
        if (count := counts[verdict])
    ]
    truths = Counter(each.new for each in properties)
    for truth, plural in ((Truth.FAILS, "fail"), (Truth.UNKNOWN, "unknown"), (Truth.HOLDS, "hold")):
        if count := truths[truth]:
            parts.append(f"{count} properties {plural}" if count > 1 else f"1 property {truth}")
    return ", ".join(parts) or "no function changed"
