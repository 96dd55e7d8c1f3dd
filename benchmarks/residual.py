"""What difference verification gains, on the task shape of DiffCond's paper.

    python benchmarks/residual.py

A program is independent parts under a nondeterministic choice, and a commit modifies one of them.
Times are CPU seconds, the least of three. It exits with 1 if a target is missed.
"""

from __future__ import annotations

import json
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from functools import partial
from pathlib import Path
from time import process_time

from gitverify.build.build import Build
from gitverify.build.toolchain import Toolchain
from gitverify.effort import Effort
from gitverify.git.repository import Repository
from gitverify.git.revisions import committed
from gitverify.program.codebase import Codebase
from gitverify.schedule.properties.checking import Check
from gitverify.schedule.properties.task import Task as PropertyTask
from gitverify.schedule.request import Request
from gitverify.schedule.strategies import Lane, strategies_of
from gitverify.settings import load_settings
from gitverify.verdict import Truth

SETTINGS = '[[property]]\nname = "safe"\nfile = "a.c"\nfunction = "main"\npreset = "safe"\n'
HEAD = """\
extern int __VERIFIER_nondet_int(void);
extern void abort(void);
extern void reach_error(void);
void __VERIFIER_assert(int condition) { if (!condition) reach_error(); }
"""
PART = """
void part{number}(void) {{
    int n = __VERIFIER_nondet_int();
    if (n < 0 || n > {limit}) abort();
    int i = 0, total = 0;
    while (i < n) {{
        total += {step};
        i++;
    }}
    __VERIFIER_assert(total <= {bound});
}}
"""
EDITS = {"bug fixed": (-1, 0), "bug added": (0, -1), "still safe": (0, 1)}
"""How far the modified part's bound is from the tightest one, before and after."""


def source(count: int, slack: int) -> str:
    parts, calls = [], []
    for number in range(count):
        offset = abs(number - count // 2)
        limit, step = 100 + offset, 2 + offset % 5
        bound = limit * step + (0 if offset else slack)
        parts.append(PART.format(number=number, limit=limit, step=step, bound=bound))
        calls.append(f"if (__VERIFIER_nondet_int()) part{number}();")
    choice = "\n    else ".join(calls)
    return f"{HEAD}{''.join(parts)}\nint main(void) {{\n    {choice}\n    return 0;\n}}\n"


class Task:
    """A repository whose last commit makes one of the edits."""

    def __init__(self, scratch: str, count: int, edit: str) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=scratch))
        (self.folder / ".gitverify.toml").write_text(SETTINGS)
        self.git("init")
        for slack in EDITS[edit]:
            (self.folder / "a.c").write_text(source(count, slack))
            self.git("add", ".")
            self.git("-c", "user.name=B", "-c", "user.email=b@example.com", "commit", "-m", edit)

    def git(self, *arguments: str) -> str:
        command = ["git", *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True).stdout

    def verdict(self, subject: str, verifier: str = "auto") -> str:
        options = "--format=json", "--budget=120", "--no-notes", "--no-cache", "--jobs=2"
        report = json.loads(self.git("verify", subject, *options, "--verifier", verifier))
        return str(report["commits"][0]["properties"][0]["new"])


def seconds(work: Callable[[], object]) -> float:
    def used() -> float:
        return sum(
            sum(resource.getrusage(who)[:2])
            for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )

    def once() -> float:
        start = used()
        work()
        return used() - start

    return min(once() for _ in range(3))


def verification(task: Task, under_condition: bool) -> float:
    """Of the property alone, from two preprocessed versions to a proof."""
    with chdir(task.folder), tempfile.TemporaryDirectory() as scratch:
        [revision] = committed(Repository(), "HEAD")
        change, settings = revision.change, load_settings([revision.change.new])
        old, new = (
            Codebase(Build(tree, Toolchain(("cc",)), settings, None, Path(scratch)))
            for tree in (change.old, change.new)
        )
        old.unit("a.c"), new.unit("a.c")
        changed = change.files if under_condition else None
        check = Check(
            PropertyTask(settings.property[0], new, old, Request(settings, jobs=2), changed)
        )
        start = process_time()
        findings = check.pursue(strategies_of(check.kind)[Lane.PROVING], Effort(120))
        assert any(finding.outcome.truth is Truth.HOLDS for finding in findings)
        return process_time() - start


def fresh(task: Task, under_condition: bool) -> float:
    """Terms and answers are remembered, so each measurement gets a process of its own."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(verification, task, under_condition).result()


def targets(scratch: str) -> Iterator[tuple[str, bool]]:
    for edit in EDITS:
        task = Task(scratch, 20, edit)
        verifiers = ["auto", *["frama-c"] * bool(shutil.which("frama-c"))]
        found = {"in full": task.verdict("check")} | {v: task.verdict("HEAD", v) for v in verifiers}
        expected = "fails" if edit == "bug added" else "holds"
        yield f"{edit}: {found}", set(found.values()) == {expected} and "frama-c" in found
    task = Task(scratch, 20, "still safe")
    whole, part = (min(fresh(task, condition) for _ in range(3)) for condition in (False, True))
    yield f"20 parts: {whole:.3f} s in full, {part:.3f} s under the condition", whole >= 10 * part
    tasks = {count: Task(scratch, count, "still safe") for count in (1, 20, 100)}
    one, hundred = (seconds(partial(tasks[count].verdict, "HEAD")) for count in (1, 100))
    yield f"whole run: {one:.2f} s with 1 part, {hundred:.2f} s with 100", hundred <= 2 * one
    for count, task in tasks.items():
        size, limit = len(task.git("verify", "residual", "HEAD")), len(source(count, 1))
        yield f"{count} parts: residual {size} bytes, source {limit}", 0 < size <= 2 * limit


def main() -> int:
    import z3  # noqa: F401  (so that no measurement pays for loading it)

    missed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for line, is_met in targets(scratch):
            print("met   " if is_met else "MISSED", line, flush=True)
            missed += not is_met
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
