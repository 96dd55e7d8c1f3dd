"""A table of cases proved, and CPU seconds taken, with a technique and without."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor


def _show(title: str, cells: Sequence[str]) -> None:
    print(f"{title:24}", *[f"{cell:>20}" for cell in cells], flush=True)


def compare(
    technique: str, measure: Callable[[str, bool, float], tuple[bool, float]], cases: Sequence[str]
) -> None:
    """The seconds that a case may take are the program's argument."""
    seconds = float(sys.argv[1]) if sys.argv[1:] else 5
    _show("", [f"with {technique}", "without"])
    table = []
    # A process for each measurement, since answers to queries are remembered.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for case in cases:
            row = [pool.submit(measure, case, used, seconds).result() for used in (True, False)]
            _show(case, [f"{'proved' if ok else 'unknown'} {spent:6.2f} s" for ok, spent in row])
            table.append(row)
    totals = [map(sum, zip(*column, strict=True)) for column in zip(*table, strict=True)]
    _show("in all", [f"{proved} of {len(table)} {spent:6.2f} s" for proved, spent in totals])
