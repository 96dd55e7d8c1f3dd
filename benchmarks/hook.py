"""What the hooks add to a commit that edits one function, in floors.

    python benchmarks/hook.py [ROUNDS]

A floor is the time that Python takes to start and import gitverify's five main libraries. Each
figure is the least of its rounds. The exit status is 1 if one is over its target.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from time import perf_counter

FLOOR = "from pydantic import BaseModel; import typer, pygit2, pycparser, z3"
TARGETS = {"pre-commit": 5, "pre-commit, cached": 1.5}

SOURCE = """#include <stddef.h>

int clamp(int value, int low, int high) {
    %s
}

size_t count_within(const int *values, size_t length, int low, int high) {
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += clamp(values[i], low, high) == values[i];
    return count;
}
"""
OLD = "if (value < low) return low;\n    if (value > high) return high;\n    return value;"
NEW = "return value < low ? low : value > high ? high : value;"


def seconds(folder: Path, *command: str) -> float:
    start = perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return perf_counter() - start


def one_round(folder: Path) -> dict[str, float]:
    def git(*arguments: str) -> float:
        return seconds(folder, "git", "-c", "user.name=A", "-c", "user.email=a@a", *arguments)

    def stage(body: str) -> None:
        (folder / "clamp.c").write_text(SOURCE % body)
        git("add", "clamp.c")

    git("init")
    stage(OLD)
    bare = git("commit", "--message", "Add clamp")
    git("verify", "hook", "install")
    stage(NEW)
    times = {"floor": seconds(folder, sys.executable, "-c", FLOOR)}
    for title in TARGETS:
        times[title] = seconds(folder, ".git/hooks/pre-commit")
    shutil.rmtree(folder / ".git" / "gitverify")
    times["git commit, all three hooks"] = git("commit", "--message", "Refactor clamp") - bare
    # A hook that fails passes the commit, and quickly.
    note = subprocess.check_output(["git", "notes", "--ref=verify", "show"], cwd=folder)
    if b'"1 equivalent"' not in note:
        sys.exit(f"the change was not proved: {note.decode()}")
    return times


def main(rounds: int) -> int:
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ["GIT_CONFIG_GLOBAL"] = os.devnull
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    samples = defaultdict(list)
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as scratch:
            for title, time in one_round(Path(scratch)).items():
                samples[title].append(time)
    floors = {title: min(times) / min(samples["floor"]) for title, times in samples.items()}
    for title, times in samples.items():
        target = f"(at most {TARGETS[title]})" if title in TARGETS else ""
        print(f"{title:28} {min(times):.3f} s {floors[title]:5.1f} floors {target}")
    return int(any(floors[title] > target for title, target in TARGETS.items()))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 10))
