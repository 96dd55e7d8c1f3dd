"""What predicate pairing gains: cases proved, and the time taken, with it and without.

    python benchmarks/pairing.py [SECONDS]

Each folder of cases/pairing holds two equivalent versions of a function `f`.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from time import process_time

from gitverify.check.horn import Certificate
from gitverify.deadline import Deadline
from gitverify.engines.horn import Horn
from gitverify.pipeline.request import Request
from gitverify.pipeline.versions import Versions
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


def measure(case: Path, pairing: bool, seconds: float) -> tuple[bool, float]:
    """Whether the case was proved, and the engine's CPU seconds."""
    change = Change(_OneFile(case / "old.c"), _OneFile(case / "new.c"), [FileChange(_NAME, _NAME)])
    with tempfile.TemporaryDirectory() as scratch:
        versions = Versions(change, Request(), Path(scratch), Deadline(60))
        versions.impact.find("f")
        problem = versions.problem(*versions.functions("f", "f"), lambda key: True)
        start = process_time()
        found = Horn(problem, versions.effects, pairing).solve(Deadline(seconds))
        return isinstance(found, Certificate), process_time() - start


def main(seconds: float) -> None:
    def show(title: str, cells: Sequence[str]) -> None:
        print(f"{title:22}", *[f"{cell:>20}" for cell in cells], flush=True)

    show("", ["with pairing", "without"])
    table = []
    # A process for each measurement, since answers to queries are remembered.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for case in sorted(CASES.iterdir()):
            row = [pool.submit(measure, case, pairs, seconds).result() for pairs in (True, False)]
            show(
                case.name, [f"{'proved' if ok else 'unknown'} {spent:6.2f} s" for ok, spent in row]
            )
            table.append(row)
    totals = [
        [sum(values) for values in zip(*column, strict=True)] for column in zip(*table, strict=True)
    ]
    show("in all", [f"{proved} of {len(table)} {spent:6.2f} s" for proved, spent in totals])


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 5)
