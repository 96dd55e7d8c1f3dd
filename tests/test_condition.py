"""DiffCond's condition and the residual program, on written and on generated programs."""

import random
import subprocess

import pytest
from programs import run
from projects import codebase_of

from gitverify.analysis.pair import GraphPair
from gitverify.effort import Effort
from gitverify.export.automaton import assumption_automaton
from gitverify.export.drawing import pair_as_dot, pair_drawings
from gitverify.export.listing import listing
from gitverify.export.residual import without
from gitverify.impact.impact import Impact
from gitverify.ir.graph import Fault
from gitverify.program.source import SourceProgram
from gitverify.schedule.residual import condition_of, subject_of
from gitverify.tree import FileChange

PAPER = """#include <assert.h>
int f(int a) {
    int r = 0;
    if (a < 0) {
        while (a < 0) { r = r + 1; a = a + 1; }
    } else {
        r = a + a + 1;
        r = r / 2;
    }
    assert(r > 0);
    return r;
}
"""


def compared(before, after, scratch, entry="f", requires=None):
    """The old program, the new subject, and the condition."""
    before, after = ({"a.c": s} if isinstance(s, str) else s for s in (before, after))
    old, new = codebase_of(before, scratch), codebase_of(after, scratch)
    files = [FileChange(path, path) for path in after if before[path] != after[path]]
    impact = Impact(old, new, files, (), Effort(60))
    new.focus_on(new.unit("a.c"))
    program = SourceProgram(new)
    subject = subject_of(program, program.function(entry), requires)
    return SourceProgram(old), subject, condition_of(subject, old, impact)


def kept(before, after, scratch, inputs=range(-3, 4)):
    """The arguments of `f` whose executions the condition leaves to verify."""
    _, subject, condition = compared(before, after, scratch)
    remaining = without(subject.program, condition.covered)
    return [x for x in inputs if run(remaining, "f", x) is not Fault.ASSUMPTION]


def test_the_papers_example_keeps_only_the_else_branch(tmp_path):
    after = PAPER.replace("a + a + 1", "a * (a + 1)")
    assert kept(PAPER, after, tmp_path) == [0, 1, 2, 3]
    _, _, condition = compared(PAPER, after, tmp_path)
    accepting = [line for line in assumption_automaton(condition).splitlines() if "CHECK" in line]
    assert len(accepting) == 1
    assert '"functionName==f"' in accepting[0]
    assert '"line==5"' in accepting[0]


CALLS = "int f(int x) { if (x > 0) return g(x); return 0; }"


@pytest.mark.parametrize(
    ("source", "before", "after", "modified"),
    [
        ("int g(int x) { if (x == 2) return @; return 0; }" + CALLS, "1", "2", [2]),
        ("int n = @; int g(int x) { return n; }" + CALLS, "1", "2", [1, 2, 3]),
        ("@ n = 1; int g(int x) { return n - 2 < 0; }" + CALLS, "int", "unsigned", [1, 2, 3]),
        ("int n = @, *p = &n; int g(int x) { return *p; }" + CALLS, "1", "2", [1, 2, 3]),
        ("enum { K = @ }; int g(int x) { return x == 3 ? K : 0; }" + CALLS, "1", "2", [1, 2, 3]),
        ("int h(@) { return a - b; } int g(int x) { return h(x, 1); }" + CALLS,
         "int a, int b", "int b, int a", [1, 2, 3]),
        ("int h(int x) { if (x) return @; return 0; } int (*const t[])(int) = {h};"
         "int f(int x) { if (x > 1) return t[0](0); return x == -1 ? h(1) : 0; }", "1", "2",
         [-1, 2, 3]),
        ("int g(int x) { if (x == 0) return @; return x > 1 ? g(x - 2) : 0; }" + CALLS, "1", "2",
         [2]),
        ("int f(int x) { switch (x) { case 1: return 4; @ case 3: return 5; } return 0; }",
         "", "case 2: return 9;", [-3, -2, -1, 0, 2]),
    ],
)  # fmt: skip
def test_what_a_change_modifies(source, before, after, modified, tmp_path):
    versions = (source.replace("@", text) for text in (before, after))
    assert set(modified) <= set(found := kept(*versions, tmp_path))
    assert len(found) <= len(modified) + 2


def test_a_change_in_another_file_is_followed(tmp_path):
    before = {"a.c": "extern int n; int g(int x) { return n; }" + CALLS, "b.c": "int n = 1;"}
    assert kept(before, before | {"b.c": "int n = 2;"}, tmp_path) == [1, 2, 3]


def test_a_changed_precondition_leaves_no_condition(tmp_path):
    source = "#define LIMIT @\nint f(int x) { return x; }"
    before, after = source.replace("@", "1"), source.replace("@", "9")
    assert compared(before, after, tmp_path, requires="x < LIMIT")[2] is None
    assert compared(before, after, tmp_path, requires="x < 5")[2] is not None


def test_the_drawing_marks_the_modified_paths(tmp_path):
    old, subject, _ = compared(PAPER, PAPER.replace("a + a + 1", "a * (a + 1)"), tmp_path)
    pair = GraphPair(old.function("f"), subject.function, lambda key: False)
    marks = {}
    for arrow in pair_drawings(pair)[1].arrows:
        marks.setdefault(arrow.line, set()).add(arrow.mark)
    assert "edited" in marks[7]
    assert marks[5] == {"unmodified"}
    assert marks[8] == {"modified"}
    assert pair_as_dot(pair).count("subgraph cluster_") == 2


class Generator:
    """A program over unsigned numbers. Each choice has a twin, and one is taken in `new`."""

    def __init__(self, seed, edit=None):
        self.random, self.edit, self.choices = random.Random(seed), edit, 0
        self.callable = []

    def pick(self, *options):
        first, second = self.random.sample(options, 2)
        self.choices += 1
        return second if self.choices == self.edit else first

    def value(self):
        atom = self.pick("x", "y", "g0", "g1", "*held", "table[x % 3]", "K", "pair.b", "3u")
        return f"({atom} {self.pick('+', '^', '*', '-')} {self.pick('1u', '2u', 'x', '5u')})"

    def block(self, depth):
        return " ".join(self.statement(depth) for _ in range(self.random.randint(1, 2)))

    def statement(self, depth):
        kind = self.random.choice("iiiiawccpre" if depth else "aaccpre")
        test = f"x % {self.pick('2', '3', '5')} {self.pick('==', '>')} {self.pick('0', '1')}"
        if kind == "i":
            return f"if ({test}) {{ {self.block(depth - 1)} }} else {{ {self.block(depth - 1)} }}"
        if kind == "w":
            return f"for (int i = 0; i < {self.pick('1', '2')}; i++) {{ {self.block(depth - 1)} }}"
        if kind == "c" and self.callable:
            return f"y += {self.pick('f0', *self.callable)}({self.value()}, y);"
        if kind == "p" and self.callable:
            return f"if ({test}) y += hook(y, x);"
        if kind == "r":
            return f"if ({test}) return {self.value()};"
        if kind == "e":
            return f"if ({self.value()} % 7 == {self.pick('0', '1')}) reach_error();"
        return f"{self.pick('y', 'g0', 'g1', 'table[y % 3]', 'pair.b')} += {self.value()};"

    def text(self):
        pick = self.pick
        lines = [
            "void reach_error(void); unsigned __VERIFIER_nondet_uint(void);",
            f"enum {{ K = {pick('1', '2', '7')} }};",
            f"{pick('unsigned', 'unsigned char')} g0 = {pick('0', '200')};",
            f"unsigned g1 = {pick('1', '2')}, other = {pick('3', '4')};",
            f"unsigned *held = &{pick('g1', 'other')}, table[3] = {{1, {pick('2', '9')}}};",
            f"struct {{ {pick('char', 'long')} a; unsigned b; }} pair = {{1, {pick('5', '6')}}};",
        ]
        for name in ("f0", "f1", "f2", "f"):
            parameters = pick("unsigned x, unsigned y", "unsigned y, unsigned x")
            parameters = "unsigned x, unsigned y" if name == "f" else parameters
            body = self.block(3 if name == "f" else 2)
            lines.append(f"unsigned {name}({parameters}) {{ {body} return y + x; }}")
            lines += ["unsigned (*hook)(unsigned, unsigned) = f0;"] * (name == "f0")
            self.callable.append(name)
        lines.append("int main(void) { unsigned x = __VERIFIER_nondet_uint();")
        return "\n".join([*lines, "if (f(x % 30, x / 30) % 5 == 0) reach_error(); return 0; }"])


def generated(seed):
    before = (generator := Generator(seed)).text()
    chooser = random.Random(seed)
    edit = chooser.randint(1, 10 if seed % 4 == 0 else generator.choices)
    return before, Generator(seed, edit).text()


def test_no_modified_execution_is_ever_excluded(tmp_path):
    modified = excluded = 0
    for seed in range(80):
        old, subject, condition = compared(*generated(seed), tmp_path)
        remaining = without(subject.program, condition.covered)
        sliced = subject.residual(condition).program
        for inputs in ((x, y) for x in range(30) for y in (0, 1)):
            outcome = run(subject.program, "f", *inputs)
            is_excluded = run(remaining, "f", *inputs) is Fault.ASSUMPTION
            excluded += is_excluded
            if outcome != run(old, "f", *inputs):
                modified += 1
                assert not is_excluded, (seed, inputs)
                if outcome is Fault.ASSERT:
                    assert run(sliced, "f", *inputs) is Fault.ASSERT, (seed, inputs)
    assert modified > 200
    assert excluded > 200


DRIVER = r"""
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
static unsigned input;
unsigned __VERIFIER_nondet_uint(void) { return input; }
_Bool __VERIFIER_nondet_bool(void) { return 0; }
void __assert_fail(void) { _exit(1); }
__attribute__((weak)) void reach_error(void) { _exit(1); }
void abort(void) { _exit(0); }
int subject(void);
#undef main
int main(void) {
    for (int status; input < 60; input++) {
        if (!fork()) _exit(subject());
        wait(&status);
        if (status) printf("%u\n", input), fflush(stdout);
    }
}
"""


def failing_inputs(source, folder):
    (folder / "subject.c").write_text(source)
    (folder / "driver.c").write_text(DRIVER)
    flags = ["-w", "-fno-builtin", "-Dmain=subject"]
    subprocess.run(["cc", *flags, "subject.c", "driver.c"], cwd=folder, check=True)
    return set(subprocess.check_output([folder / "a.out"]).split())


@pytest.mark.parametrize("seed", range(8))
def test_the_compiled_residual_has_every_new_failure_and_no_false_one(seed, tmp_path):
    before, after = generated(seed)
    _, subject, condition = compared(before, after, tmp_path, "main")
    old, new = failing_inputs(before, tmp_path), failing_inputs(after, tmp_path)
    assert failing_inputs(listing(subject.residual(None)).text, tmp_path) == new
    assert new - old <= failing_inputs(listing(subject.residual(condition)).text, tmp_path) <= new
