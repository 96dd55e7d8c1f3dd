"""`--verifier`, with z3, cvc5 and Frama-C themselves, and with tools that misbehave."""

import shutil
import time
from pathlib import Path

import pytest
from programs import program

from gitverify.analysis.effects import Effects
from gitverify.effort import Effort
from gitverify.engines.external.clauses import horn_clauses
from gitverify.engines.external.definitions import PRESETS
from gitverify.engines.external.process import Process
from gitverify.errors import Unsupported
from gitverify.export.product import product_graph
from gitverify.ir.problem import equivalence
from gitverify.ir.tolerant import faultless
from gitverify.schedule.portfolio import Portfolio

SUM = "int f(int n) { int s = 0; for (int i = 0; i < n; i++) s += 2; return s; }"
SUM_DOWN = "int f(int n) { int s = 0; while (n > 0) { s += 2; n--; } return s; }"
CLAMP = "int f(int x) { if (x < 0 || x > 9) return 0; return x / 10; }"
ZERO = "int f(int x) { return 0; }"


def real(name, program=None):
    program = program or name
    reason = f"{program} is not installed"
    return pytest.param(name, marks=pytest.mark.skipif(not shutil.which(program), reason=reason))


Z3, CVC5, SPACER, FRAMA_C = real("z3"), real("cvc5"), real("spacer", "z3"), real("frama-c")


def judge(repo, old, new, *options, settings=None):
    repo.commit({"a.c": old, ".gitverify.toml": settings})
    repo.commit({"a.c": new})
    [function] = repo.report("HEAD", "--jobs=2", *options)[-1]["functions"]
    return function


def compared(old, new):
    programs = program(old), program(new)
    problem = equivalence(*[(each, each.function("f")) for each in programs], lambda key: True)
    return problem, Effects(programs)


def define(repo, script, **keys):
    """A C verifier named `mine`."""
    tool = repo.path.parent / "my tool"
    tool.write_text(f"#!/bin/sh\n{script}\n")
    tool.chmod(0o755)
    defaults = {"kind": "c", "command": f"'{tool}'", "true": "^SAFE$", "false": "^UNSAFE$"}
    for key, value in (defaults | keys).items():
        repo.git("config", f"verifier.mine.{key}", value)


@pytest.mark.parametrize("name", [Z3, CVC5, SPACER])
def test_a_loop_is_proved_by_the_named_solver(repo, name):
    found = judge(repo, SUM, SUM_DOWN, "--verifier", name, "--budget=30")
    assert (found["verdict"], found["method"]) == ("equivalent", name)


@pytest.mark.parametrize("name", [FRAMA_C])
def test_a_c_verifier_proves_the_product_program(repo, name):
    found = judge(repo, CLAMP, ZERO, "--verifier", name, "--budget=30")
    assert (found["verdict"], found["method"]) == ("equivalent", name)


@pytest.mark.parametrize("name", [SPACER, FRAMA_C])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (ZERO, "int f(int x) { while (x == 77) {} return 0; }"),
        (ZERO, "int f(int x) { int y = x + 1; return 0; }"),
        ("int g; void f(int x) { g = 1; }", "int g; void f(int x) { if (x != 77) g = 1; }"),
        ("int g; int f(int x) { return 0; }", "int g; int f(int x) { return g == 77; }"),
        ("int f(double x) { return 1; }", "int f(double x) { return x == x; }"),
        ("int g; void f(int x) { }", "int g; void f(int x) { g = 0; }"),
    ],
)
def test_a_tool_does_not_prove_the_product_of_versions_that_differ(name, old, new):
    portfolio = Portfolio(*compared(old, new), name)
    assert portfolio.thoroughly(Effort(30)) is None
    assert "could not prove" in portfolio.failure.reason or "violation" in portfolio.failure.reason


@pytest.mark.parametrize("name", [SPACER])
def test_guards_are_made_linear_for_an_outside_verifier(repo, name):
    old = """int f(int k) {
        int c = 0, y = 0;
        if (k > 1000) return 0;
        while (y - c * c + c <= k) { y += 2 * c + 1; c++; }
        return c;
    }"""
    new = "int f(int k) { int c = 0; if (k > 1000) return 0; while (c <= k) c++; return c; }"
    found = judge(repo, old, new, "--verifier", name, "--budget=30")
    assert (found["verdict"], found["method"]) == ("equivalent", name)
    assert "was read as" in found["remarks"][0]
    unchanged = horn_clauses(product_graph(compared(old, new)[0], is_linearized=False))
    with Process(name, PRESETS[name], unchanged) as process:
        assert process.has_ended(60)
        assert not process.reply().holds


def test_a_run_that_halts_has_no_product():
    problem, _ = compared(ZERO, "int f(int x) { return 1 / x; }")
    with pytest.raises(Unsupported, match="end the program"):
        product_graph(faultless(problem), is_linearized=False)


@pytest.mark.parametrize(
    ("script", "keys", "cause"),
    [
        ("", {"command": "no-such-verifier"}, "`no-such-verifier` was not found"),
        ("kill -SEGV $$", {}, "crashed"),
        ("echo hello", {}, "printed `hello`"),
        ("echo SAFE; exit 3", {}, "status 3"),
        ("echo SAFE; echo UNSAFE", {}, "gave no answer"),
        ("echo UNSAFE", {}, "no input replayed it"),
        ("yes SAFE", {}, "printed more than"),
        ("echo '(error)'; echo unsat", {"kind": "smt"}, "printed `(error)`"),
    ],
)
def test_a_tool_that_misbehaves_leaves_it_unknown(repo, script, keys, cause):
    define(repo, script, **keys)
    found = judge(repo, CLAMP, ZERO, "--verifier=mine", "--budget=20")
    assert found["verdict"] == "unknown"
    assert cause in found["reason"]


def is_running(pid):
    try:
        return bool(Path("/proc", pid, "cmdline").read_bytes())
    except OSError:
        return False


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="there is no /proc to look in")
def test_a_tool_that_hangs_is_ended_with_its_children(repo):
    record = repo.path.parent / "pids"
    define(repo, f"sleep 60 & echo $$ $! > '{record}'; wait")
    found = judge(repo, CLAMP, ZERO, "--verifier=mine", "--budget=3")
    assert (found["verdict"], found["reason"]) == ("unknown", "mine gave no answer in time")
    for pid in record.read_text().split():
        for _ in range(100):
            if is_running(pid):
                time.sleep(0.02)
        assert not is_running(pid)


def test_a_counterexample_is_replayed(repo):
    hashed = "unsigned f(unsigned x) { for (int i = 0; i < 100; i++) x = x * x + x / 3 + 1; @ }"
    value = 123456789
    for _ in range(100):
        value = (value * value + value // 3 + 1) % 2**32
    define(repo, "echo input_0=123456789; echo UNSAFE")
    old, new = hashed.replace("@", "return 0;"), hashed.replace("@", f"return x == {value}u;")
    found = judge(repo, old, new, "--verifier=mine")
    assert (found["verdict"], found["method"]) == ("changed", "mine")
    assert found["witness"]["replayed"] == "native"


@pytest.mark.parametrize("name", [SPACER])
def test_the_first_conclusive_answer_of_a_portfolio_wins(repo, name):
    define(repo, "sleep 60")
    found = judge(repo, SUM, SUM_DOWN, f"--verifier=mine,golem,{name}", "--budget=30")
    assert found["verdict"] == "equivalent"
    assert found["method"] in (name, "golem")


def test_a_proof_does_not_count_if_the_old_version_is_never_clean(repo):
    define(repo, "echo SAFE")
    found = judge(repo, "int f(int x) { return x / 0; }", ZERO, "--verifier=mine", "--budget=4")
    assert found["verdict"] == "unknown"


def test_settings_choose_among_names_and_never_give_a_command(repo):
    define(repo, "echo SAFE")
    table = '[[function]]\nname = "f"\nverifier = "{}"'
    assert judge(repo, CLAMP, ZERO, settings=table.format("mine"))["method"] == "mine"
    found = judge(repo, CLAMP, ZERO, settings=table.format("echo SAFE"))
    assert found["verdict"] == "unknown"
    assert "no verifier is named" in found["reason"]


@pytest.mark.parametrize("name", [CVC5, SPACER])
def test_a_relational_property_takes_an_outside_verifier(repo, name):
    table = 'name = "p"\nfile = "a.c"\nforall = "int a, int b"\nrequires = "a <= b"\n'
    table += f'ensures = "f(a) <= f(b)"\nverifier = "{name}"'
    repo.commit({"a.c": SUM, ".gitverify.toml": "[[property]]\n" + table})
    [found] = repo.report("check", "--budget=30")[-1]["properties"]
    assert (found["new"], found["method"]) == ("holds", name)


def test_a_plug_in_registers_by_entry_point(repo, monkeypatch):
    site = repo.path.parent / "site"
    (site / "extra-1.dist-info").mkdir(parents=True)
    (site / "extra-1.dist-info/METADATA").write_text("Name: extra\nVersion: 1\n")
    (site / "extra-1.dist-info/entry_points.txt").write_text("[gitverify.verifiers]\nx = extra:X")
    (site / "extra.py").write_text(
        "from gitverify.engines.external.definitions import Definition\n"
        "X = Definition('c', 'cat', true='int main')"
    )
    monkeypatch.setenv("PYTHONPATH", str(site))
    assert judge(repo, CLAMP, ZERO, "--verifier=x")["method"] == "x"


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"kind": "java"}, "`kind` is smt, chc or c"),
        ({"true": "("}, "not a regular expression"),
        ({"command": "'"}, "cannot be read"),
        ({"colour": "red"}, "verifier.mine.colour is no key"),
    ],
)
def test_a_bad_definition_is_explained(repo, keys, cause):
    define(repo, "", **keys)
    done = repo.verify("--verifier=mine")
    assert done.returncode == 2
    assert cause in done.stderr
    assert "no verifier is named `other`" in repo.verify("--verifier=auto,other").stderr
