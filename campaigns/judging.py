"""Ask gitverify about many functions of one file, in this process, and keep the score."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from gitverify.effort import Effort
from gitverify.errors import OutOfEffort
from gitverify.schedule.compare import codebases_of
from gitverify.schedule.ladder import HOPELESS, Ladder
from gitverify.schedule.request import Request
from gitverify.schedule.versions import Versions
from gitverify.settings import Settings
from gitverify.tree import Change, FileChange
from gitverify.verdict import PROVED, FunctionVerdict, Verdict

REFUTED = (Verdict.CHANGED, Verdict.REGRESSION)
PLANS = {
    "lockstep": [("lockstep", Ladder.first_rungs), ("lockstep", Ladder.prove)],
    "horn": [("horn", Ladder.prove)],
    "bounded": [("bounded", Ladder.refute)],
    "ladder": [("auto", Ladder.first_rungs), ("auto", Ladder.prove), ("auto", Ladder.refute)],
    "provers first": [("lockstep", Ladder.first_rungs), ("auto", Ladder.first_rungs)],
}
"""A fuzzer that goes first would hide most of a prover's mistakes, so only `ladder` lets it."""
_PATIENCE = 60


class Score:
    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str]] = Counter()
        """By row and column of the report."""
        self.contradictions: list[str] = []

    def add(self, other: Score) -> None:
        self.counts += other.counts
        self.contradictions += other.contradictions

    def count(self, row: str, verdict: FunctionVerdict) -> None:
        self.counts[row, "pairs"] += 1
        if verdict.verdict in PROVED:
            self.counts[row, "proved"] += 1
        elif verdict.verdict not in REFUTED:
            self.counts[row, "unknown"] += 1
        elif verdict.witness:
            self.counts[row, f"witness ({verdict.witness.replayed})"] += 1
        else:
            self.contradictions.append(f"{verdict.name} is {verdict.verdict} with no witness")


class _Files:
    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = files

    def paths(self) -> list[str]:
        return list(self._files)

    def read(self, path: str) -> bytes | None:
        return self._files[path].encode("latin-1") if path in self._files else None


@contextmanager
def versions_of(
    path: str, old: str, new: str, headers: Mapping[str, str] | None = None
) -> Iterator[Versions]:
    before, after = (_Files({**(headers or {}), path: text}) for text in (old, new))
    change = Change(before, after, [FileChange(path, path)])
    with TemporaryDirectory() as scratch:
        request = Request(Settings())
        yield Versions(
            codebases_of(change, request, Path(scratch)), change.files, request, Effort(_PATIENCE)
        )


def judge(versions: Versions, name: str, plan: str, seconds: float) -> FunctionVerdict:
    """Each rung gets `seconds`. The shortcut for identical functions is not taken."""
    undecided = FunctionVerdict(file="", name=name, verdict=Verdict.UNKNOWN)
    edit = next(iter(versions.impact.find(name)), None)  # An `#if` may hide it.
    ladders: dict[str, Ladder] = {}
    for verifier, rung in PLANS[plan] if edit else ():
        versions.request = versions.request._replace(verifier=verifier)
        ladder = ladders.setdefault(verifier, Ladder(versions, edit, Effort(_PATIENCE)))
        with suppress(OutOfEffort):
            for verdict in ladder.climb(rung, Effort(seconds)):
                if verdict.verdict is not Verdict.UNKNOWN or verdict.method == HOPELESS:
                    return verdict
    return undecided
