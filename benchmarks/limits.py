"""One edit in inputs of growing size: time in floors, and peak memory.

    python benchmarks/limits.py [ROUNDS] [SHAPE...]

Each figure is the least of its rounds, with an empty cache. The exit status is 1 if an edit is not
proved, a target is missed, or ten times the size takes more than fifteen times as long.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from hook import FLOOR, NEW, OLD, SOURCE

Files = dict[str, str]
EDITED = "src/clamp.c"
IN_STEP = 15


def _function(number: int, comment: str = "") -> str:
    """Ten lines."""
    return f"""/* Step {number}. {comment} */
int step_{number}(const int *values, int length)
{{
    int total = {number};
    for (int i = 0; i < length; i++)
        if (values[i] > {number % 97})
            total ^= values[i] + 'a';
    return total;
}}

"""


def in_folders(count: int) -> Files:
    return {f"src/part{n // 100}/step{n}.c": _function(n) for n in range(count - 1)}


def in_one_folder(count: int) -> Files:
    return {f"src/step{n}.c": _function(n) for n in range(count - 1)}


def lines(count: int) -> Files:
    return {EDITED: "".join(map(_function, range(count // 10))) + SOURCE}


def megabytes(count: int) -> Files:
    """An amalgamation: types, macros, conditionals, tables and comments among the functions."""
    names = '"a name", ' * 12
    parts = (
        f"#define WIDTH_{n} {n % 9 + 1}\n"
        f"typedef struct node_{n} {{ int keys[WIDTH_{n}]; struct node_{n} *next; }} node_{n};\n"
        f"static const char *const names_{n}[] = {{{names}}};\n"
        f"#ifndef OMIT_{n % 50}\n{_function(n, 'It folds the values together. ' * 18)}#endif\n"
        for n in range(count * 1000)
    )
    return {EDITED: "".join(parts) + SOURCE}


def arms(count: int) -> Files:
    """The edit is in the last arm."""
    chain = "".join(f"    if (code == {3 * n}) return {n % 251};\n    else" for n in range(count))
    return {EDITED: f"int pick(int code, int value, int low, int high) {{\n{chain} {{ %s }}\n}}\n"}


SHAPES: dict[str, tuple[Callable[[int], Files], tuple[int, ...]]] = {
    "files": (in_folders, (10, 10_000, 100_000)),
    "files-in-one-folder": (in_one_folder, (10, 10_000)),
    "lines": (lines, (20_000, 200_000, 2_000_000)),
    "megabytes": (megabytes, (1, 10, 100)),
    "arms": (arms, (500, 5_000, 50_000)),
}


class Cost(NamedTuple):
    seconds: float
    processor: float
    megabytes: int
    output: bytes


def cost(folder: Path, *command: str) -> Cost:
    start = perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        *_, usage = os.wait4(process.pid, 0)
    peak = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    return Cost(perf_counter() - start, usage.ru_utime + usage.ru_stime, peak, output)


def build(folder: Path, files: Files) -> None:
    """Two commits that differ in one function's body. There is no checkout."""
    template = files.pop(EDITED, SOURCE)
    commit_each(folder, [files | {EDITED: template % OLD}, {EDITED: template % NEW}])


def commit_each(folder: Path, commits: list[Files]) -> None:
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", folder], check=True)
    with subprocess.Popen(
        ["git", "-C", folder, "fast-import", "--quiet"], stdin=subprocess.PIPE
    ) as git:
        assert git.stdin
        for files in commits:
            git.stdin.write(b"commit refs/heads/main\ncommitter A <a@a> 0 +0000\ndata 4\nNFC\n")
            for path, text in files.items():
                git.stdin.write(f"M 644 inline {path}\ndata {len(text)}\n{text}\n".encode())


def first_run(folder: Path) -> Cost:
    shutil.rmtree(folder / ".git" / "gitverify", ignore_errors=True)
    return cost(folder, "git", "verify", "HEAD", "--format=json")


def measure(shape: str, size: int, rounds: int) -> tuple[float, str]:
    """Prints a row, and gives its floors and verdict."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # A child starts with its parent's peak memory, so this process has to stay small.
        subprocess.run([sys.executable, __file__, "--build", shape, str(size), folder], check=True)
        floor = min(cost(folder, sys.executable, "-c", FLOOR) for _ in range(3))
        best = min(first_run(folder) for _ in range(rounds))
    (function,) = json.loads(best.output)["commits"][0]["functions"]
    floors = best.seconds / floor.seconds
    print(
        f"{size:>9,} {shape:20} {best.seconds:6.2f} s {floors:6.1f} floors "
        f"({best.processor / floor.processor:6.1f} by processor time) {best.megabytes:5} MB "
        f"{function['verdict']} {function['reason'] or ''}",
        flush=True,
    )
    return floors, function["verdict"]


def use_this_installation() -> None:
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ["GIT_CONFIG_GLOBAL"] = os.devnull
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def main(rounds: int, shapes: list[str]) -> int:
    use_this_installation()
    misses = []
    for shape in shapes:
        sizes = SHAPES[shape][1]
        rows = {size: measure(shape, size, rounds) for size in sizes}
        floors = {size: row[0] for size, row in rows.items()}
        misses += [
            f"{size} {shape}: not proved" for size in sizes[:2] if rows[size][1] != "equivalent"
        ]
        for size in sizes:
            if floors.get(10 * size, 0) > IN_STEP * floors[size]:
                misses.append(f"{10 * size} {shape}: the cost outgrows the size")
        if shape == "files" and floors[10_000] > 2 * floors[10]:
            misses.append("10,000 files take more than twice as long as 10")
        if shape == "lines" and floors[200_000] > 20:
            misses.append("200,000 lines take more than 20 floors")
    print(*misses, sep="\n")
    return int(bool(misses))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--build"]:
        build(Path(sys.argv[4]), SHAPES[sys.argv[2]][0](int(sys.argv[3])))
    else:
        sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 3, sys.argv[2:] or list(SHAPES)))
