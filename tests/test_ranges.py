"""Ranges in forks and on a Dask cluster of real processes, and the Python interface."""

import json
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

import pytest

from gitverify import api

LIMIT = 60


def history(repo, length):
    """Gives the range, and the verdict that each commit deserves."""
    repo.commit({"k.h": "#define K 1\n", "a.c": "int f(int x) { return x > 0; }\n", "old.c": ""})
    expected, bound = [], 0
    for number in range(1, length + 1):
        if number % 4 == 0:
            expected.append((repo.commit({"README.md": str(number), "old.c": None}), []))
            continue
        bound += number % 2
        body = f"x > {bound}" if number % 2 else f"x >= {bound} + K"
        id = repo.commit({"a.c": f'#include "k.h"\nint f(int x) {{ return {body}; }}\n'})
        expected.append((id, ["changed" if number % 2 else "equivalent"]))
    return f"HEAD~{length}..HEAD", expected


def verdicts(commits):
    return [(commit["new"], [f["verdict"] for f in commit["functions"]]) for commit in commits]


def cached(repo):
    return {file: file.stat().st_ino for file in repo.path.glob(".git/gitverify/cache/*/*")}


def test_a_parallel_range_keeps_its_order_and_resumes(repo):
    span, expected = history(repo, 13)
    reports = api.verify(span, folder=repo.path, jobs=2)
    assert [report.new for report in islice(reports, 3)] == [id for id, _ in expected[:3]]
    reports.close()
    before = cached(repo)
    assert 3 <= len(before) < 11
    assert verdicts(repo.report(span, "--jobs=3")) == expected
    assert before.items() < cached(repo).items()
    assert len(repo.git("notes", "--ref=verify", "list").splitlines()) == 13


def test_a_slow_commit_has_its_own_budget_and_keeps_its_place(repo):
    hard = "int f(unsigned long a, unsigned long b) {{ return {}; }}\n"
    factors = "a > 1 && b > 1 && a >> 32 == 0 && b >> 32 == 0 && a * b == 0xC2B2AE3D27D4EB4Ful"
    repo.commit({"a.c": hard.format("0"), "b.c": "int g(int x) { return x; }"})
    first = repo.commit({"a.c": hard.format(factors)})
    second = repo.commit({"b.c": "int g(int x) { return x + 0; }"})
    found = repo.report("HEAD~2..HEAD", "--budget=2", "--jobs=1", "--expect=equivalent")
    assert verdicts(found) == [(first, ["unknown"]), (second, ["equivalent"])]


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [({".gitverify.toml": "oops"}, [], "not valid TOML"), ({"a.c": None}, ["--function=f"], "`f`")],
)
def test_an_error_comes_after_the_reports_before_it(repo, files, arguments, message):
    history(repo, 2)
    repo.commit(files)
    repo.commit({"README.md": "last", ".gitverify.toml": None})
    done = repo.verify("HEAD~4..HEAD", *arguments)
    assert (done.returncode, done.stdout.count("Passed:") >= 2) == (2, True)
    assert message in done.stderr


@contextmanager
def dask(folder, *arguments, **environment):
    command = [Path(sys.executable).with_name("dask"), *arguments, "--no-dashboard"]
    command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
    env = os.environ | environment
    with subprocess.Popen(command, cwd=folder, env=env, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def until(condition):
    end = time.monotonic() + LIMIT
    while not (found := condition()):
        assert time.monotonic() < end
        time.sleep(0.02)
    return found


def test_a_cluster_gives_the_same_verdicts_though_a_worker_dies(repo, tmp_path):
    from distributed import Client

    span, expected = history(repo, 13)
    contact = tmp_path / "scheduler.json"
    meet = ("--scheduler-file", contact)
    worker = ("worker", *meet, "--nthreads=1", "--no-nanny")
    with ExitStack() as stack:
        stack.enter_context(dask(tmp_path, "scheduler", *meet, "--port=0"))
        workers = [stack.enter_context(dask(tmp_path, *worker)) for _ in range(2)]
        until(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=LIMIT)
        command = ["git", "verify", span, "--format=json", "--cluster", address]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, cwd=repo.path, text=True, **pipes) as run:
            until(lambda: all(client.processing().values()))
            workers[0].send_signal(signal.SIGKILL)
            output, warnings = run.communicate(timeout=LIMIT)
        assert (verdicts(json.loads(output)["commits"]), warnings) == (expected, "")
        assert len(cached(repo)) == 11

        # The worker is sent no folder link, so it cannot find the header that this machine does.
        source = '#include "link/j.h"\nint g(void) {{ return {}; }}\n'
        repo.commit({"real/j.h": "#define J 1\n", "link": Path("real"), "b.c": source.format(1)})
        repo.commit({"b.c": source.format("J + 0")})
        done = repo.verify("HEAD", "--cluster", address)
        assert "is verified here" in done.stderr
        assert "1 equivalent" in done.stdout

        done = repo.verify("HEAD~2", "--cluster", address, CPATH=str(tmp_path))
        assert (done.returncode, "another one" in done.stderr) == (2, True)


def test_the_interface_compares_files_and_renders(folder):
    folder.write({"old.c": "int f(int x) { return x; }", "new.c": "int f(int x) { return x/x; }"})
    report = api.compare(folder.path / "old.c", folder.path / "new.c")
    [function] = report.functions
    assert (function.verdict, function.witness.inputs) == (api.Verdict.REGRESSION, {"x": "0"})
    assert api.status(report) is api.Status.FAILED
    assert api.render([report], "github").startswith("::error file=new.c,line=1")
    with pytest.raises(api.UsageError, match="not a git repository"):
        api.verify("HEAD", folder=folder.path)
    with pytest.raises(TypeError, match="budgett"):
        api.compare(folder.path / "old.c", folder.path / "new.c", budgett=1)


def test_an_interrupt_leaves_no_process_and_the_bar_counts_commits(repo, tmp_path):
    span, _ = history(repo, 13)
    (scratch := tmp_path / "scratch").mkdir()
    screen, device = pty.openpty()
    env = os.environ | {"TERM": "xterm", "TMPDIR": str(scratch)}
    # A shell's background job inherits SIGINT as ignored.
    heed = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    pipes = {"stdout": subprocess.PIPE, "stderr": device, "preexec_fn": heed}
    with subprocess.Popen(["git-verify", span, "-j2"], cwd=repo.path, env=env, **pipes) as run:
        os.close(device)
        shown = b""
        while b"] verifying 1/13" not in shown:
            shown += os.read(screen, 4096)
        run.send_signal(signal.SIGINT)
        run.communicate(timeout=LIMIT)  # It ends once every fork has closed the pipe.
    os.close(screen)
    assert run.returncode == 128 + signal.SIGINT
    until(lambda: not os.listdir(scratch))
