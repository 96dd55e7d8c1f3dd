"""Witnesses: how they read, that they run natively, and that their reproducers stand alone."""

import shlex
import subprocess

import pytest
from findings import PATIENT, finding, problem, search
from programs import program

from gitverify.effort import Effort
from gitverify.ir.integers import eq
from gitverify.ir.problem import equivalence, result
from gitverify.ir.sorts import I32
from gitverify.kernel.confirmation import confirm
from gitverify.semantics.concrete import case_from_model

WITNESSES = {
    "a member": (
        "struct s { int pad, len; }; int f(struct s *p) { return p->len > 40; }",
        "struct s { int pad, len; }; int f(struct s *p) { return p->len >= 40; }",
        {"p->len": "40"},
    ),
    "a string": (
        'int f(const char *s) { return !strcmp(s, "on"); }',
        "int f(const char *s) { return strlen(s) & 0; }",
        {"s": '"on"'},
    ),
    "an enumerator": (
        "enum e { RED, BLUE = 5 }; int f(enum e c) { return c == RED; }",
        "enum e { RED, BLUE = 5 }; int f(enum e c) { return 1; }",
        {"c": "BLUE"},
    ),
    "aliasing": (
        "int f(int *a, int *b) { *a = 1; *b = 2; return *a; }",
        "int f(int *a, int *b) { *a = 1; *b = 2; return 1; }",
        {"a": "non-NULL", "b": "a"},
    ),
    "a call's result": (
        "int poll_once(void); int f(void) { return poll_once() < -1; }",
        "int poll_once(void); int f(void) { return poll_once() < 0; }",
        {"poll_once() #1 returns": "-1"},
    ),
    "a call's output": (
        "void get(int *); int f(void) { int x; get(&x); return x == 6; }",
        "void get(int *); int f(void) { int x; get(&x); return 0; }",
        {"*arg1 after get() #1": "6"},
    ),
    "a failed allocation": (
        "int f(void) { void *p = malloc(2); int got = p != 0; free(p); return got; }",
        "int f(void) { free(malloc(2)); return 1; }",
        {"allocation #1 returns": "NULL"},
    ),
    "a static local": (
        "int f(void) { static int calls; return calls == 3; }",
        "int f(void) { static int calls; return calls & 0; }",
        {"calls": "3"},
    ),
    "a callback": (
        "int f(int (*ask)(int)) { return ask(1) == 4; }",
        "int f(int (*ask)(int)) { return ask(1) & 0; }",
        {"ask": "non-NULL", "ask() #1 returns": "4"},
    ),
    "a struct by value": (
        "struct v { float x; int y; }; struct v f(struct v a) { a.y = a.y == 2; return a; }",
        "struct v { float x; int y; }; struct v f(struct v a) { a.y = 0; return a; }",
        {"a.x": "0.0f", "a.y": "2"},
    ),
    "an old-style definition": (
        "int f(c, x) char c; float x; { return c == 'q' && x == 2; }",
        "int f(c, x) char c; float x; { return 0; }",
        {"c": "113", "x": "2.0"},
    ),
    "a long uniform buffer": (
        "int f(unsigned char *p, int n) { int k = 0; while (n-- > 0) k += *p++ == 7; return k; }",
        "int f(unsigned char *p, int n) { unsigned char k = 0; while (n-- > 0) k += *p++ == 7;"
        " return k; }",
        {"n": "256", "p": "{[0 ... 255] = 7}"},
    ),
}


@pytest.mark.parametrize("name", WITNESSES)
def test_the_witness_is_small_and_native(name):
    old, new, inputs = WITNESSES[name]
    witness = finding(old, new).witness
    assert witness.inputs == inputs
    assert witness.replayed == "native"


@pytest.mark.parametrize("name", ["main", "run", "memcpy"])
def test_the_harness_has_no_names_in_common_with_the_user(name):
    programs = [program(f"int {name}(int n) {{ return n > {k}; }}") for k in (1, 2)]
    found = search(equivalence(*[(p, p.function(name)) for p in programs], lambda key: True))
    assert (found.witness.replayed, found.witness.inputs) == ("native", {"n": "2"})


def test_a_function_with_asm_is_never_run_natively():
    source = 'int f(int x) { if (x == 99) __asm__ volatile("hlt"); return x > %d; }'
    found = finding(source % 1, source % 2)
    assert (found.witness.replayed, found.reproducer) == ("interpreter", None)


def test_the_report_says_where_the_runs_part():
    found = finding(
        "int f(int x) {\n int y = x & 7;\n y ^= 1;\n return y; }",
        "int f(int x) {\n int z = x & 7;\n z ^= 2;\n return z; }",
    )
    lines = [place.line for place in found.witness.new_path]
    assert found.witness.parts_at.line == lines[-1] - 1
    assert found.reason == "new returns 2 where old returns 1"


def test_a_reproducer_runs_by_its_own_instructions_and_calls_nothing_real(tmp_path):
    victim = tmp_path / "precious"
    victim.write_text("kept")
    source = f'int unlink(const char *); int f(void) {{ return unlink("{victim}") == %d; }}'
    text = finding(source % 0, source % 1).reproducer
    command = next(line for line in text.splitlines() if "THIS_FILE.c" in line)
    command = shlex.split(command.removeprefix(" *").partition("&&")[0])

    def run(content):
        (tmp_path / "THIS_FILE.c").write_text(content, "latin-1")
        subprocess.run(command, cwd=tmp_path, check=True)
        return subprocess.run(["./a.out"], cwd=tmp_path, capture_output=True, text=True)

    differing = run(text)
    assert differing.returncode == 1
    assert "old: result = 1\n" in differing.stdout
    assert "new: result = 0\n" in differing.stdout
    assert (
        run(text.replace("#define NEW_FUNCTION new_f", "#define NEW_FUNCTION old_f")).returncode
        == 0
    )
    assert victim.read_text() == "kept"


def test_the_compiler_overrules_a_wrong_translation():
    same = "int f(int x) { return x & 1; }"
    honest, wrong = problem(same, same), problem(same, "int f(int x) { return x & 2; }")
    mistranslated = honest.runs[1]._replace(function=wrong.runs[1].function)
    assert search(wrong, runs=50)
    assert search(honest._replace(runs=(honest.runs[0], mistranslated)), runs=50) is None


def test_a_precondition_bounds_the_inputs():
    shared = "int positive(int x) { return x > 0; }"
    question = problem("int f(int x) { return x != 0; }", "int f(int x) { return x > 0; }", shared)
    old = question.runs[0]
    guard = old._replace(function=old.program.function("positive"))
    assert search(question)
    assert search(question._replace(requires=(guard,)), runs=300) is None


def test_a_property_is_refuted_by_clean_runs_only():
    question = problem(
        "int f(int x) { return 8 / x; }", "int f(int x) { return x == 4 ? 0 : 8 / x; }"
    )
    ensures = eq(result(0, 0, I32), result(1, 0, I32))
    found = search(question._replace(refinement=False, ensures=ensures))
    assert found.witness.inputs == {"x": "4"}


class FlatModel:
    def __init__(self, arguments, memory, addresses):
        self.arguments, self.cells, self.address = arguments, memory, addresses.get

    def argument(self, input):
        return self.arguments[input.name]

    def memory(self, address, sort, epoch):
        return self.cells.get(address, 0)


def test_a_model_becomes_a_case():
    question = problem(
        "int table[4]; int f(int *p, int *q) { table[1] = 0; return *q == 31337 && *p; }",
        "int table[4]; int f(int *p, int *q) { int v = *p; table[1] = 0;"
        " return *q == 31337 && v; }",
    )
    arguments, addresses = {"p": 0x5004, "q": 1 << 40}, {"table": 0x5000}
    model = FlatModel(arguments, {0x5004: 9, 1 << 40: 31337}, addresses)
    found = confirm(question, case_from_model(question, model), Effort(PATIENT))
    assert found.witness.inputs == {"p": "table + 1", "table[1]": "1", "*q": "31337"}
    assert case_from_model(question, FlatModel({"p": 0, "q": 0}, {}, addresses)) is None
