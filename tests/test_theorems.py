"""Only the kernel makes theorems, each lists what it assumes, and the trusted base is stated."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pair_files import versions_of

from gitverify.effort import Effort
from gitverify.engines.bounded import Unroll
from gitverify.engines.prover import Prover
from gitverify.kernel.identity import identical
from gitverify.kernel.product import Product, Unproved
from gitverify.kernel.regions import by_regions
from gitverify.kernel.theorem import Theorem
from gitverify.semantics.symbolic.flow import prepare
from gitverify.semantics.symbolic.inline import Policy
from gitverify.verdict import Topic

ROOT = Path(__file__).parents[1]
MANUAL = (ROOT / "docs/soundness.md").read_text()
TOLERANCE = 0.15


def assumed(entry):
    return {each["about"]: each["names"] for each in entry["assumptions"]}


def judged(repo, old, new, *options, others=None):
    repo.commit({"a.c": old, **(others or {})})
    repo.commit({"a.c": new})
    return {each["name"]: each for each in repo.report("HEAD", *options)[-1]["functions"]}


def test_a_theorem_cannot_be_constructed_or_altered():
    with pytest.raises(TypeError):
        Theorem("product", None, list)
    with versions_of("int f(int x) { return x; }", "int f(int y) { return y; }") as versions:
        theorem = identical(*versions.functions("f", "f"))
    with pytest.raises(AttributeError):
        theorem.statement = None


@pytest.mark.parametrize("module", ["minting", "authority"])
def test_the_linter_refuses_an_engine_that_could_make_a_theorem(tmp_path, module):
    shutil.copytree(ROOT / "gitverify", tmp_path / "gitverify")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    (tmp_path / "gitverify/engines/eager.py").write_text(f"import gitverify.kernel.{module}\n")
    linter = Path(sys.executable).with_name("lint-imports")
    done = subprocess.run([linter], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"gitverify.engines.eager -> gitverify.kernel.{module}" in done.stdout


def test_an_engine_cannot_leave_a_changed_callee_uninterpreted():
    source = "int g(int x) {{ return x + {}; }} int f(int x) {{ return g(x); }}"
    with versions_of(source.format(1), source.format(2)) as versions:
        problem = versions.problem(*versions.functions("f", "f"), lambda key: True)
        flows = prepare(problem, [Policy(lambda key: True)] * 2, versions.effects)
        product = Product(problem, flows, Effort(30))
        product.execute(Unroll(1))
        with pytest.raises(Unproved, match="g may differ"):
            product.conclude()
    assert product.theorem is None


def test_a_region_needs_a_theorem_about_itself():
    old, new = "int f(int x) { return x & 1; }", "int f(int x) { return x % 2 != 0; }"
    with versions_of(old, new) as versions:
        problem = versions.problem(*versions.functions("f", "f"), lambda key: False)

        def prove(part):
            return Prover(part, versions.effects).quickly(Effort(30)).theorem

        assert by_regions(problem, [0], prove).statement is problem
        assert by_regions(problem, [0], lambda part: prove(problem)) is None


MEMORY = {"objects", "provenance", "optimiser", "alone"}
CALLS = {"calls", "alone"}


@pytest.mark.parametrize(
    ("template", "topics"),
    [
        ("int f(unsigned x) { return @; }", set()),
        ("int f(unsigned x, int *p) { return *p ^ (@); }", MEMORY),
        (
            "struct s { int a, b; }; int f(unsigned x, struct s *p) { return p->b ^ (@); }",
            {"structs", *MEMORY},
        ),
        ("double f(unsigned x, double y) { return y * (@); }", {"floats"}),
        ("long f(unsigned x, char *p) { return (long)p ^ (@); }", {"addresses"}),
        ("int g(int); int f(unsigned x) { return g(@); }", {"bodiless", *CALLS}),
        ("int f(unsigned x, int (*g)(int)) { return g(@); }", {"indirect-calls", *CALLS}),
        (
            "#include <stdio.h>\nvoid f(unsigned x) { putchar(@); }",
            {"bodiless", "printers", *CALLS},
        ),
    ],
)
def test_a_proof_lists_only_what_bears_on_its_code(repo, template, topics):
    found = judged(repo, template.replace("@", "x % 8 + x / 8 * 8"), template.replace("@", "x"))
    assert found["f"]["verdict"] == "equivalent"
    assert set(assumed(found["f"])) == topics


def test_callees_and_preconditions_are_named_in_every_report(repo):
    head = "int g(int); int h(int);\n"
    others = {
        "b.c": "int g(int x) { return x / 3; }",
        ".gitverify.toml": '[[function]]\nname = "f"\nrequires = "x >= 0"\n',
    }
    old, new = (head + f"int f(int x) {{ return h(g({e})); }}" for e in ("x % 2", "x & 1"))
    found = judged(repo, old, new, others=others)["f"]
    named = {"requires": ["x >= 0"], "alike": ["g"], "bodiless": ["h"]}
    assert assumed(found).items() >= named.items()
    assert repo.report("HEAD")[-1]["functions"] == [found]
    [stored] = json.loads(repo.verify("show", "--format=json").stdout)["commits"][0]["functions"]
    assert stored["assumptions"] == found["assumptions"]
    explained = repo.verify("explain", "HEAD").stdout
    assert "assumes   the inputs satisfy what is required of them: x >= 0" in explained
    assert "assumes" not in repo.verify("HEAD").stdout


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("int f(int y) { return g(y); }", {"unchecked": ["renaming"], "alike": ["g"]}),
        ("int f(int x) { { return (g(x)); } }", {"alike": ["g"]}),
    ],
)
def test_the_same_code_assumes_only_what_it_names(repo, body, expected):
    found = judged(repo, "int g(int); int f(int x) { return g(x); }", f"int g(int); {body}")["f"]
    assert (found["method"], assumed(found)) == ("identical", expected)


def test_a_proof_by_callers_inherits_their_assumptions(repo):
    source = (
        "int out(int); static int g(int x) {{ return {}; }} int f(void) {{ return out(g(2)); }}"
    )
    found = judged(repo, source.format("x + x"), source.format("x * x"), "--expect=equivalent")["g"]
    expected = {"unchecked": ["callers"], "callers": ["f"], "bodiless": ["out"]}
    assert found["method"] == "callers"
    assert assumed(found).items() >= expected.items()


def test_a_horn_proof_does_not_assume_the_recursion_that_it_defines(repo):
    old = "int f(int n) { return n <= 0 ? 0 : n + f(n - 1); }"
    new = "int f(int n) { int s = 0; while (n > 0) s += n--; return s; }"
    others = {".gitverify.toml": 'integers = "unbounded"'}
    found = judged(repo, old, new, "--verifier=horn", "--budget=60", others=others)["f"]
    assert found["method"] == "horn"
    assert set(assumed(found)) == {"unbounded", *CALLS}


def test_an_outside_verifier_is_named(repo):
    for key, value in {"kind": "c", "command": "echo SAFE", "true": "^SAFE"}.items():
        repo.git("config", f"verifier.mine.{key}", value)
    old = "int f(int x) { if (x < 0 || x > 9) return 0; return x / 10; }"
    found = judged(repo, old, "int f(int x) { return 0; }", "--verifier=mine")["f"]
    assert assumed(found) == {"verifier": ["mine"]}


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ('preset = "safe"\nfunction = "half"\nrequires = "x > 1"', {"requires": ["x > 1"]}),
        ('preset = "safe"\nfunction = "add"', {"unchecked": ["reachability"]}),
        ('preset = "commutative"\nfunction = "add"', {}),
        ('preset = "terminates"\nfunction = "drain"', {"bodiless": ["pick"]}),
    ],
)
def test_a_property_that_holds_lists_its_assumptions(repo, declared, expected):
    source = """#include <assert.h>
        int pick(void);
        int half(int x) { assert(x / 2 > 0); return x / 2; }
        unsigned add(unsigned a, unsigned b) { return a + b; }
        void drain(void) { int n = pick(); while (n > 0) n--; }"""
    settings = f'[[property]]\nname = "p"\nfile = "a.c"\n{declared}\n'
    repo.commit({"a.c": source, ".gitverify.toml": settings})
    [found] = repo.report("check", "--budget=60")[-1]["properties"]
    assert found["new"] == "holds"
    assert {about: names for about, names in assumed(found).items() if names} == expected


def test_the_manual_explains_each_topic():
    assert set(re.findall(r"(?m)^\| `([a-z-]+)` \|", MANUAL)) >= set(Topic)


def lines_in(*paths):
    found = [ROOT / "gitverify" / path for path in paths]
    files = {file for each in found for file in (each.rglob("*.py") if each.is_dir() else [each])}
    return sum(len(file.read_text().splitlines()) for file in files)


def test_the_manual_states_the_size_of_the_trusted_base():
    table = MANUAL.partition("## What is trusted")[2].partition("\n## ")[0]
    rows = re.findall(r"(?m)^\| (`.*?) \|.*\| ([\d,]+) \|$", table)
    listed = [re.findall(r"`(.*?)`", code) for code, _ in rows]
    for paths, (_, size) in zip(listed, rows, strict=True):
        assert int(size.replace(",", "")) == pytest.approx(lines_in(*paths), rel=TOLERANCE), paths
    trusted = [path for paths in listed for path in paths]
    stated = re.search(r"about ([\d,]+) of the package's ([\d,]+) lines", table).groups()
    measured = [lines_in(*trusted), lines_in(".")]
    assert [int(n.replace(",", "")) for n in stated] == pytest.approx(measured, rel=TOLERANCE)
    packages = {f"{each.parent.name}/" for each in ROOT.glob("gitverify/*/__init__.py")}
    assert packages - set(trusted) == {"engines/", "export/", "replay/", "report/", "cli/"}
