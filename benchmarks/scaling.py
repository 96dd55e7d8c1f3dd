"""That cost follows the edit: one edit in trees of two sizes, and edits of growing width.

    python benchmarks/scaling.py [ROUNDS]

Each figure is the least of its rounds, with an empty cache. The exit status is 1 if a verdict is
not the expected one, or a ratio is past its limit.
"""

from __future__ import annotations

import json
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from hook import FLOOR
from limits import Files, commit_each, cost, first_run, in_folders, use_this_installation

_CALLER = """#include <string.h>
int step_1(const int *values, int length);
int step_2(const int *values, int length);
int score(const char *name, const int *values, int length)
{
    if (strlen(name) > 3)
        return step_1(values, length);
    return %s;
}
"""
_WIDE = """int clamp(int value);
int {name}_{n}(int {length}, const int *values)
{{
    int total = {n};
    for (int i = 0; i < {length}; i++)
        total ^= values[i];
    return {length} ? clamp(total) / {length} : 0;
}}
"""
_FUNCTIONS_A_FILE = 50


def calling(edited: str) -> Callable[[int], list[Files]]:
    def commits(files: int) -> list[Files]:
        original = _CALLER % "step_2(values, length) & 6"
        return [in_folders(files) | {"src/score.c": original}, {"src/score.c": _CALLER % edited}]

    return commits


def renaming(**new: str) -> Callable[[int], list[Files]]:
    def version(functions: int, name: str = "fold", length: str = "len") -> Files:
        texts = [_WIDE.format(n=n, name=name, length=length) for n in range(functions)]
        starts = range(0, functions, _FUNCTIONS_A_FILE)
        return {f"src/m{n}.c": "".join(texts[n : n + _FUNCTIONS_A_FILE]) for n in starts}

    clamp = {"src/clamp.c": "int clamp(int value) { return value < 0 ? 0 : value; }\n"}
    return lambda functions: [version(functions) | clamp, version(functions, **new)]


def header(files: int) -> list[Files]:
    tree = {path: f'#include "../scale.h"\n{text}' for path, text in in_folders(files).items()}
    tree["src/scaled.c"] = '#include "scale.h"\nint scaled(int x) { return x / SCALE; }\n'
    return [tree | {"src/scale.h": "#define SCALE 2\n"}, {"src/scale.h": "#define SCALE (4 / 2)\n"}]


class Row(NamedTuple):
    commits: Callable[[int], list[Files]]
    sizes: tuple[int, int]
    verdict: str
    most_ratio: float
    is_wide: bool = False


ROWS = {
    "a proof, by files": Row(
        calling("step_2(values, length) & 14 & 7"), (10, 5000), "equivalent", 2
    ),
    "a witness, by files": Row(calling("step_2(values, length) & 7"), (10, 5000), "changed", 2),
    "a macro, by includers": Row(header, (10, 5000), "equivalent", 4),
    "a parameter renamed": Row(renaming(length="count"), (500, 5000), "equivalent", 10, True),
    "functions renamed": Row(renaming(name="reduce"), (500, 5000), "equivalent", 10, True),
}


def measure(label: str, row: Row, size: int, rounds: int) -> tuple[float, bool]:
    """Prints a row, and gives its seconds and whether its verdicts are right."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        commit_each(folder, row.commits(size))
        floor = min(cost(folder, sys.executable, "-c", FLOOR) for _ in range(3))
        best = min(first_run(folder) for _ in range(rounds))
    verdicts = Counter(f["verdict"] for f in json.loads(best.output)["commits"][0]["functions"])
    floors = best.seconds / floor.seconds
    print(f"{label:22} {size:6,} {best.seconds:6.2f} s {floors:5.1f} floors {dict(verdicts)}")
    return best.seconds, verdicts == {row.verdict: size if row.is_wide else 1}


def main(rounds: int) -> int:
    use_this_installation()
    misses = []
    for label, row in ROWS.items():
        (small, first), (large, second) = (measure(label, row, n, rounds) for n in row.sizes)
        if not (first and second):
            misses.append(f"{label}: not all {row.verdict}")
        if large > row.most_ratio * small:
            misses.append(f"{label}: {large / small:.1f} times as long, over {row.most_ratio}")
    print(*misses, sep="\n")
    return int(bool(misses))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 3))
