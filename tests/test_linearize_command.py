"""`git verify linearize`, as a user runs it."""

import json
import subprocess

import pytest

SHAPES = """\
#include <assert.h>
#define SQUARE(v) ((v) * (v))
struct box { int id, side; };

int layers(int limit) {
    int side = 0, area = 0, count = 0;
    while (side * side - area /* always 0 */
           + count < limit) {
        area += 2 * side + 1; side++; count += 2;
    }
    return count;
}

int kind(struct box *box, int depth) {
    if (depth > 0 && !(SQUARE(box->side) <= 49)) return 1;
    if (depth * depth > box->id) return 2;
    return 0;
}
"""

DRIVER = """
int printf(const char *, ...);
int main(void) {
    for (int a = -20; a < 20; a++)
        for (int b = -3; b < 4; b++)
            printf("%d %d\\n", layers(a), kind(&(struct box){b, a}, b));
}
"""


def guards(folder, *arguments):
    done = folder.verify("linearize", *arguments, "--format=json")
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert report["schema"] == 1
    return report["guards"]


def rewritten_source(folder, name):
    command = ["git", "verify", "linearize", name, "--source"]
    return subprocess.run(command, cwd=folder.path, capture_output=True, check=True)


def test_each_guard_is_listed(repo):
    repo.write({"src/my shapes.c": SHAPES})
    found = guards(repo, "src/my shapes.c", "--no-cache", "--no-notes", "--budget=60")
    assert [(g["function"], g["line"], g["linear"] is not None) for g in found] == [
        ("layers", 7, True),
        ("kind", 15, True),
        ("kind", 16, False),
    ]
    assert found[0]["linear"] in ("count < limit", "limit > count")
    assert "box->side*box->side" in found[1]["original"]
    text = repo.verify("linearize", "src/my shapes.c", "--function=kind").stdout
    assert "src/my shapes.c:16" in text and "1 of 2 nonlinear guards rewritten" in text


def test_the_rewritten_file_compiles_and_behaves_alike(folder):
    saved = b"\xef\xbb\xbf/* caf\xe9 */ " + SHAPES.replace("\n", "\r\n").encode()
    folder.write({"shapes.c": saved})
    done = rewritten_source(folder, "shapes.c")
    assert done.stdout.startswith(saved[:60]) and done.stdout.count(b"\r\n") == SHAPES.count("\n")
    assert b"side * side" not in done.stdout and b"SQUARE(box" not in done.stdout
    assert b"shapes.c:16" in done.stderr
    outputs = []
    for content in (saved, done.stdout):
        folder.write({"whole.c": content + DRIVER.encode()})
        subprocess.run(["cc", "whole.c", "-o", "whole"], cwd=folder.path, check=True)
        outputs.append(subprocess.check_output([folder.path / "whole"]))
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize(
    "source",
    [
        "int f(int x) { int n = 0; if ((n++, x * x) > 9) return n; return 0; }",
        "int f(int n) { int i = 0; { int s = 0; while (i < n) { s += 2 * i + 1; i++; } }\n"
        "return i * i > n + 9; }",
    ],
    ids=["side effect", "out of scope"],
)
def test_the_source_keeps_a_guard_that_cannot_be_replaced_in_place(folder, source):
    folder.write({"a.c": source})
    done = rewritten_source(folder, "a.c")
    assert done.stdout.decode() == source
    assert b"could not be put in its place" in done.stderr


def test_only_main_starts_with_the_initial_values(repo):
    body = "(void) { int x = __VERIFIER_nondet_int(), y = __VERIFIER_nondet_int();"
    body += " return rate * x > y; }\n"
    head = "int __VERIFIER_nondet_int(void); int rate = 0;\n"
    repo.write({"a.c": f"{head}int other{body}int main{body}"})
    repo.write({".gitverify.toml": 'integers = "unbounded"'})
    assert [g["linear"] for g in guards(repo, "a.c")] == [None, "y < 0"]


def test_a_budget_that_runs_out_proves_nothing(folder):
    folder.write({"a.c": SHAPES})
    done = folder.verify("linearize", "a.c", "--budget=0.001", "--format=json")
    assert json.loads(done.stdout)["guards"] == []
    assert "layers was not examined: out of time" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name one C file"),
        (["absent.c"], "cannot read absent.c"),
        (["a.c", "--function=absent"], "no function `absent`"),
        (["a.c", "--source", "--format=json"], "--source prints C"),
        (["broken.c"], "cannot read broken.c as C"),
    ],
)
def test_bad_input_is_named(folder, arguments, message):
    folder.write({"a.c": SHAPES, "broken.c": "#if\n"})
    done = folder.verify("linearize", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
