"""What predicate pairing gains: cases proved, and the time taken, with it and without.

    python benchmarks/pairing.py [SECONDS]

Each folder of cases/pairing holds two equivalent versions of a function `f`.
"""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path
from time import process_time

from comparison import compare

from gitverify.effort import Effort
from gitverify.engines.horn import Horn
from gitverify.kernel.horn import Certificate
from gitverify.schedule.compare import codebases_of
from gitverify.schedule.request import Request
from gitverify.schedule.versions import Versions
from gitverify.tree import Change, FileChange

CASES = Path(__file__).parent / "cases" / "pairing"
_NAME = "case.c"


class _OneFile:
    def __init__(self, source: Path) -> None:
        self._source = source

    def paths(self) -> Sequence[str]:
        return [_NAME]

    def read(self, path: str) -> bytes | None:
        return self._source.read_bytes() if path == _NAME else None


def measure(name: str, pairing: bool, seconds: float) -> tuple[bool, float]:
    """Whether the case was proved, and the engine's CPU seconds."""
    case = CASES / name
    change = Change(_OneFile(case / "old.c"), _OneFile(case / "new.c"), [FileChange(_NAME, _NAME)])
    with tempfile.TemporaryDirectory() as scratch:
        request = Request()
        versions = Versions(
            codebases_of(change, request, Path(scratch)), change.files, request, Effort(60)
        )
        versions.impact.find("f")
        problem = versions.problem(*versions.functions("f", "f"), lambda key: True)
        start = process_time()
        found = Horn(problem, versions.effects, pairing).solve(Effort(seconds))
        return isinstance(found, Certificate), process_time() - start


if __name__ == "__main__":
    compare("pairing", measure, sorted(case.name for case in CASES.iterdir()))
