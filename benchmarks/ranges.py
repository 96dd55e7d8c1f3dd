"""A long range against separate runs, on one core and two and a cluster; and the cache.

    python benchmarks/ranges.py [COMMITS]

The repository is generated: each commit edits one small function. Exits with 1 if a target is
missed. The cluster is tried if Dask is installed.
"""

from __future__ import annotations

import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from time import monotonic
from typing import NamedTuple

_PROGRAM = str(Path(sys.executable).with_name("git-verify"))
_FLOOR = (
    sys.executable,
    "-c",
    "from pydantic import BaseModel; import typer, pygit2, pycparser, z3",
)
_FILES, _FUNCTIONS = 10, 5
_SEPARATE_RUNS = 40
_REPEATS = 9
_FORMS = (
    "return x > {k}u ? x - {k}u : y;",
    "if (x <= {k}u) return y; return x - {k}u;",
    "unsigned r = y; if ({k}u < x) r = x - {k}u; return r;",
)


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    """Of the largest process."""
    output: bytes


def _history(commits: int) -> Iterator[str]:
    """For git fast-import. Four commits in five keep the behaviour, and no two are the same."""
    chance = random.Random(1)
    forms = [[(0, 1)] * _FUNCTIONS for _ in range(_FILES)]
    for number in range(commits + 1):
        file, function = chance.randrange(_FILES), chance.randrange(_FUNCTIONS)
        form, k = forms[file][function]
        forms[file][function] = (form, k + 1) if number % 5 == 0 else ((form + 1) % len(_FORMS), k)
        yield "commit refs/heads/main\ncommitter Benchmark <benchmark@localhost> 0 +0000"
        yield f"data <<END\nEdit {number}\nEND"
        for each in [file] if number else range(_FILES):
            yield f"M 644 inline part{each}.c\ndata <<END\n/* {number} */"
            for index, (form, k) in enumerate(forms[each]):
                body = _FORMS[form].format(k=k)
                yield f"unsigned f{each}_{index}(unsigned x, unsigned y) {{ {body} }}"
            yield "END"


def measure(*command: str) -> Measured:
    with tempfile.TemporaryFile() as output:
        start = monotonic()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=output).pid, 0)
        seconds = monotonic() - start
        if status:
            sys.exit(f"{' '.join(command)} failed")
        output.seek(0)
        scale = 1 << (20 if sys.platform == "darwin" else 10)
        return Measured(seconds, usage.ru_maxrss / scale, output.read())


def verify(*arguments: str) -> Measured:
    return measure(_PROGRAM, "--format=json", *arguments)


def afresh(*arguments: str) -> Measured:
    """As a first run would be: it fills the cache and writes notes."""
    subprocess.run(["rm", "-rf", ".git/gitverify"], check=True)
    subprocess.run(["git", "update-ref", "-d", "refs/notes/verify"], check=True)
    return verify(*arguments)


def verdicts(run: Measured) -> list[tuple[str, str, str]]:
    commits = json.loads(run.output)["commits"]
    return [(c["new"], f["name"], f["verdict"]) for c in commits for f in c["functions"]]


def on_a_cluster(span: str) -> Measured:
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        return afresh(span, "--cluster", cluster.scheduler_address)


def figures(commits: int) -> Iterator[tuple[str, bool | None]]:
    """Each line of the report, and whether it meets its target if it has one."""
    span = f"HEAD~{commits}..HEAD"
    rounds = [(measure(*_FLOOR), afresh("HEAD~1"), verify("HEAD~1")) for _ in range(_REPEATS)]
    floor, first, again = (min(run.seconds for run in runs) for runs in zip(*rounds, strict=True))
    yield f"floor                {floor:.3f} s", None
    yield f"one commit           {first:.3f} s = {first / floor:.2f} floors", first <= 5 * floor
    yield f"the same, cached     {again:.3f} s = {again / floor:.2f} floors", again <= 1.5 * floor
    sample = range(min(commits, _SEPARATE_RUNS))
    apart = sum(afresh(f"HEAD~{back}").seconds for back in sample) / len(sample)
    yield f"separate runs        {1000 * apart:.0f} ms a commit", None

    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[:1])
    one = afresh(span)
    os.sched_setaffinity(0, cores[:2])
    two, cached = afresh(span), verify(span)
    each, gain = two.seconds / commits, one.seconds / two.seconds
    yield f"range, 1 core        {1000 * one.seconds / commits:.0f} ms a commit", None
    share = f"{each / apart:.2f} of separate runs"
    yield f"range, 2 cores       {1000 * each:.0f} ms a commit = {share}", each <= apart / 4
    yield f"2 cores against 1    {gain:.2f} times", gain >= 1.7
    yield f"range, cached        {1000 * cached.seconds / commits:.0f} ms a commit", None
    largest = max(one.megabytes, two.megabytes)
    yield f"largest process      {largest:.0f} MB", largest < 500
    runs = [one, two, cached]
    if find_spec("distributed"):
        runs.append(on_a_cluster(span))
        yield f"cluster of 2         {1000 * runs[-1].seconds / commits:.0f} ms a commit", None
    counts = dict(Counter(verdict for *_, verdict in verdicts(two)))
    yield f"the same verdicts    {counts}", all(verdicts(run) == verdicts(two) for run in runs)


def main() -> int:
    commits = int(sys.argv[1]) if sys.argv[1:] else 1000
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    missed = False
    with tempfile.TemporaryDirectory(prefix="gitverify-") as folder:
        os.chdir(folder)
        subprocess.run(["git", "init", "--quiet", "--initial-branch=main"], check=True)
        script = "\n".join([*_history(commits), ""])
        subprocess.run(["git", "fast-import", "--quiet"], input=script.encode(), check=True)
        for line, met in figures(commits):
            print(f"{line:72}{({True: 'met', False: 'MISSED', None: ''})[met]}", flush=True)
            missed |= met is False
    print(f"{commits} commits; load average {os.getloadavg()[1]:.1f}")
    return missed


if __name__ == "__main__":
    sys.exit(main())
