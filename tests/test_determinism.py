"""The same change gives the same verdicts, whatever the load, the cores or the files' names."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
from changes import ORIGINAL, REGRESSED, UNKNOWN

from gitverify.app.records import store, stored
from gitverify.effort import METER, Effort, Exhausted, ceiling
from gitverify.errors import Cause
from gitverify.git.repository import Repository
from gitverify.ir.integers import eq, lt, mul
from gitverify.ir.sorts import U64
from gitverify.ir.terms import and_, const, var
from gitverify.schedule.request import Request
from gitverify.smt.solver import solve
from gitverify.verdict import CommitReport, FunctionVerdict, Verdict

HELPERS = "int clamp(int v) { return v < 0 ? 0 : v; }\n"
SOURCE = """int clamp(int v);
static int share(int t, int n) {{ {0} return t / n; }}
int average(int t, int n) {{ return share(clamp(t), n); }}
int scaled(int x) {{ return clamp(x) & {1}; }}
int count(const char *s) {{ {2} }}
unsigned sum(const unsigned *a, unsigned n) {{ unsigned s = 0; {3} return s; }}
"""
OLD = SOURCE.format(
    "if (!n) return 0;",
    6,
    "int n = 0; while (s[n]) n++; return n;",
    "for (unsigned i = 0; i < n; i++) s += a[i];",
)
NEW = SOURCE.format(
    "", 7, "int n = 0; for (; s[n] != 0; n += 1); return n;", "while (n--) s += a[n];"
)
VERDICTS = {"share": "regression", "scaled": "changed", "count": "equivalent", "sum": "unknown"}


def answers(repo, *options, **environment):
    """All that is said of each function, but for where it is."""
    done = repo.verify(
        "HEAD", "--format=json", "--no-cache", "--budget=20", *options, **environment
    )
    kept = "verdict", "method", "cause", "established", "effort"
    return {
        each["name"]: {key: each[key] for key in kept}
        | {"on": (each["witness"] or {}).get("inputs")}
        for each in json.loads(done.stdout)["commits"][0]["functions"]
    }


def commit_both(repo, edited="src/stats.c", helpers="src/clamp.c"):
    repo.commit({"src/stats.c": None, "src/clamp.c": None} | {edited: OLD, helpers: HELPERS})
    repo.commit({edited: NEW})


@contextmanager
def busy_cores():
    loops = [subprocess.Popen([sys.executable, "-c", "while 1: pass"]) for _ in range(2)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def test_jobs_load_hashing_and_names_change_nothing(repo):
    commit_both(repo)
    expected = answers(repo, "--jobs=2", PYTHONHASHSEED="1")
    assert {name: each["verdict"] for name, each in expected.items()} == VERDICTS
    assert expected["sum"]["cause"] == "effort"
    assert answers(repo, "--jobs=1", PYTHONHASHSEED="2") == expected
    with busy_cores():
        assert answers(repo, "--jobs=4", PYTHONHASHSEED="3") == expected
    commit_both(repo, "examples/zz.c", "samples/aa.c")
    renamed = answers(repo)
    assert {name: each["verdict"] for name, each in renamed.items()} == VERDICTS


def test_a_solver_stops_when_its_effort_is_spent():
    x, y = var("x", U64), var("y", U64)
    product = const(3_141_592_661 * 2_718_281_831, U64)
    small = [lt(each, const(2**32, U64)) for each in (x, y)]
    factors = and_(eq(mul(x, y), product), *small)
    before, effort = METER.solving, Effort(0.05)
    answer = solve(factors, effort)
    assert answer.status == "unknown" or not answer.exact
    assert effort.is_spent
    assert 0.04 < METER.solving - before < 0.2


def test_a_part_of_an_allowance_is_not_charged_for_reading():
    whole = Effort(1)
    part = whole.within(0.25)
    METER.reading += 0.5
    assert (whole.left, part.left) == (pytest.approx(0.5), pytest.approx(0.25))
    METER.reading += 0.4
    assert part.left == pytest.approx(0.1)


def test_work_that_watches_no_allowance_meets_the_ceiling():
    with pytest.raises(Exhausted), ceiling(0.01):
        for number in range(100_000):
            var(f"unwatched {number}", U64)


def test_what_the_clock_cut_short_is_not_stored_over_a_decided_verdict(repo):
    old, new = repo.commit(ORIGINAL), repo.commit(REGRESSED)
    assert repo.verdicts("HEAD") == {"f": "regression"}
    late = FunctionVerdict(file="a.c", name="f", verdict=Verdict.UNKNOWN, cause=Cause.CLOCK)
    repository = Repository(repo.path)
    store(repository, CommitReport(old, new, "", [late]), Request())
    [report] = stored(repository, repository.commit(new))
    assert [each.verdict for each in report.functions] == [Verdict.REGRESSION]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
def test_a_run_that_cannot_start_a_worker_is_an_error(repo):
    repo.commit(ORIGINAL)
    repo.commit(REGRESSED)
    done = subprocess.run(
        ["sh", "-c", "ulimit -v 1000000; git verify HEAD"],
        cwd=repo.path,
        env=os.environ,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert "ulimit -v" in done.stderr


def test_an_unknown_that_the_gate_lets_through_has_not_passed(repo):
    repo.commit(ORIGINAL)
    repo.commit(UNKNOWN)
    for format in ("text", "markdown", "html"):
        done = repo.verify("HEAD", f"--format={format}", "--budget=10")
        assert done.returncode == 0
        assert "Not blocked:" in done.stdout
        assert "Passed" not in done.stdout
