"""Each feature through each interface, on a small and a large generated project, in floors.

    python benchmarks/features.py [ROUNDS]

Each figure is the least of its rounds, of which the first fills the cache.
The memory is that of the largest process.
"""

from __future__ import annotations

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from hook import FLOOR, NEW, OLD, SOURCE
from limits import cost

SIZES = {"small": 1, "large": 40}
"""How many functions the commit edits, among ten times as many."""
CONFIGURATION = """
[[property]]
name = "clamp-is-monotone"
file = "clamp.c"
forall = "int a, int b, int low, int high"
requires = "a <= b && low <= high"
ensures = "clamp(a, low, high) <= clamp(b, low, high)"
"""
SQUARES = """#include <assert.h>
unsigned squares(unsigned n) {
    unsigned i = 0, square = 0;
    while (i * i - square + i < n) { square += 2 * i + 1; i++; }
    assert(i == n%s);
    return square;
}
"""
VERIFY = "git", "verify"
FRESH = ("--no-cache", "--no-notes")
COMMANDS = {
    "commit": ("HEAD", *FRESH),
    "commit, cached": ("HEAD",),
    "range of 2": ("HEAD~2..HEAD", *FRESH),
    "no C": ("HEAD~1", *FRESH),
    "explain": ("explain", "HEAD", *FRESH),
    "check": ("check", "HEAD", *FRESH),
    "linearize": ("linearize", "squares.c"),
    "residual": ("residual", "HEAD", "--function", "squares"),
    **{f: ("HEAD", "--format", f, *FRESH) for f in ("json", "sarif", "github", "markdown", "html")},
}


def _sum(number: int, is_edited: bool) -> str:
    loop = "for (; n > 0; n--) x = x * 3 + *a++;" if is_edited else _INDEXED
    body = f"unsigned x = {number}; {loop} return x;"
    return f"unsigned sum{number}(const unsigned *a, int n) {{ {body} }}\n"


_INDEXED = "for (int i = 0; i < n; i++) x = x * 3 + a[i];"


def measure(folder: Path, edits: int, rounds: int) -> dict[str, tuple[float, float]]:
    def git(*arguments: str) -> None:
        cost(folder, "git", "-c", "user.name=A", "-c", "user.email=a@a", *arguments)

    def stage(is_new: bool) -> None:
        sums = (_sum(n, is_new and n % 10 == 0 and n > 0) for n in range(10 * edits))
        (folder / "clamp.c").write_text(SOURCE % (NEW if is_new else OLD) + "".join(sums))
        (folder / "squares.c").write_text(SQUARES % (" || !n" if is_new else ""))
        git("add", "--all")

    def least(command: tuple[str, ...], is_cold: bool = False) -> tuple[float, float]:
        runs = []
        for _ in range(rounds):
            if is_cold:
                shutil.rmtree(folder / ".git" / "gitverify", ignore_errors=True)
            runs.append(cost(folder, *command))
        if any(re.search(rb"\d unknown", run.output) for run in runs):
            sys.exit(f"{' '.join(command)} left functions unknown: no time counts")
        return min(run.seconds for run in runs), max(run.megabytes for run in runs)

    git("init", "--quiet")
    (folder / ".gitverify.toml").write_text(CONFIGURATION)
    stage(False)
    git("commit", "--message", "Add")
    (folder / "README.md").write_text("Sums.\n")
    git("add", "--all")
    git("commit", "--message", "Describe")
    stage(True)
    times = {"staged": least((*VERIFY, "--staged", *FRESH))}
    git("verify", "hook", "install")
    times["hook"] = least((".git/hooks/pre-commit",), is_cold=True)
    times["hook, cached"] = least((".git/hooks/pre-commit",))
    git("verify", "hook", "uninstall")
    git("commit", "--message", "Tidy")
    return times | {title: least((*VERIFY, *words)) for title, words in COMMANDS.items()}


def main(rounds: int) -> None:
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    floor = min(cost(Path.cwd(), sys.executable, "-c", FLOOR).seconds for _ in range(5))
    columns = []
    for edits in SIZES.values():
        with tempfile.TemporaryDirectory() as folder:
            columns.append(measure(Path(folder), edits, rounds))
    print(f"{f'floor: {floor:.3f} s':18}", *[f"{size:>22}" for size in SIZES])
    for title in columns[0]:
        cells = [column[title] for column in columns]
        print(f"{title:18}", *[f"{time / floor:7.1f} floors {mb:4.0f} MB" for time, mb in cells])


if __name__ == "__main__":
    main(max(2, int(sys.argv[1])) if sys.argv[1:] else 3)
