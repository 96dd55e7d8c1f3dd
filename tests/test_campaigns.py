"""A seeded slice of each campaign, and that the oracle would catch a wrong verdict."""

import subprocess
import sys
from pathlib import Path

import pytest

from campaigns import judging, mutants, semantics, verdicts
from campaigns.generator import Pair
from campaigns.grammar import SIGNATURE
from campaigns.native import Oracle
from gitverify.verdict import FunctionVerdict, Verdict

ROOT = Path(__file__).parents[1]
LIBRARY = """#include "stack.h"
int unlink(const char *);

int push(struct stack *s, unsigned value) {
    if (s->used >= 4 || s->used < 0) return 0;
    s->items[s->used] = value;
    s->used += 1;
    return 1;
}

unsigned total(const unsigned char *bytes, unsigned char size) {
    unsigned sum = 0;
    for (int i = 0; i < size; i++) sum = sum << 1 | bytes[i] & 1;
    unlink(VICTIM);
    return sum;
}
"""


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    return Oracle(tmp_path_factory.mktemp("oracle"))


@pytest.fixture
def library(repo, tmp_path):
    (tmp_path / "victim").touch()
    header = f'struct stack {{ int used; unsigned items[4]; }};\n#define VICTIM "{tmp_path}/victim"'
    repo.commit({"stack.c": LIBRARY, "stack.h": header})
    (source,) = mutants.sources(tmp_path, tmp_path / "trees")
    return source


def always(verdict):
    return lambda versions, name, plan, seconds: FunctionVerdict(
        file="", name=name, verdict=verdict
    )


def test_c_means_what_the_compilers_say(oracle):
    functions = [*semantics.operator_functions()[::97], *semantics.random_functions(0, 10)]
    score = semantics.examine(oracle, functions, seconds=2)
    assert score.contradictions == []
    assert all(score.counts[row, "agree"] for row in ("interpreter", "bit-vectors", "integers"))


@pytest.mark.parametrize(("seed", "plan"), list(enumerate(judging.PLANS)))
def test_no_engine_contradicts_the_compiled_code(oracle, seed, plan):
    score = verdicts.batch(oracle, seed, 14, plan, seconds=0.2)
    assert score.contradictions == []
    assert score.counts[plan, "proved"] and score.counts[plan, "differ natively"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return a > 255;", "return a >= 255;"),
        ("q[1] = 1; return 0;", "q[2] = 1; return 0;"),
        ("g = 1; return notify(0);", "long r = notify(0); g = 4; return r;"),
        ("return a;", "return a + b - b;"),
    ],
)
def test_a_false_proof_is_caught(oracle, monkeypatch, old, new):
    monkeypatch.setattr(verdicts, "judge", always(Verdict.EQUIVALENT))
    old, new = (f"{SIGNATURE} {{ {body} }}\n" for body in (old, new))
    score = verdicts.examine(oracle, [Pair(old, new, False), Pair(old, old, True)], "ladder", 1)
    assert len(score.contradictions) == 1 and new in score.contradictions[0]


def test_a_false_proof_of_a_mutant_is_caught(oracle, library, monkeypatch, tmp_path):
    monkeypatch.setattr(mutants, "judge", always(Verdict.EQUIVALENT))
    found = "".join(mutants.batch(oracle, library, 0, 10, 1).contradictions)
    assert "stack.c: push" in found and "stack.c: total" in found
    assert (tmp_path / "victim").exists()


def test_the_command_mutates_a_folder_of_repositories(library, tmp_path):
    others = [f"--{name}=0" for name in ("pairs", "programs", "operators", "csmith")]
    command = sys.executable, "-m", "campaigns", tmp_path, "--mutants=10", *others
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "witness (native)" in done.stdout and done.stdout.endswith("0 contradictions\n")
