"""The preset `safe`, and `git verify residual`."""

import shutil
import subprocess
from pathlib import Path

import pytest

SAFE = '[[property]]\nname = "safe"\nfile = "a.c"\nfunction = "{}"\npreset = "safe"\n'
PARTS = """
void reach_error(void); void abort(void); int __VERIFIER_nondet_int(void);
int limit = 20;
void __VERIFIER_assert(int c) { if (!c) reach_error(); }
void first(void) {
    int n = __VERIFIER_nondet_int(), i = 0;
    if (n < 0 || n > limit) abort();
    while (i < n) i++;
    __VERIFIER_assert(i <= FIRST);
}
void second(void) {
    int x = __VERIFIER_nondet_int();
    if (x > 0 && x < 100) __VERIFIER_assert(x * 2 < SECOND);
}
int main(void) { if (__VERIFIER_nondet_int()) first(); else second(); return 0; }
"""
needs_frama_c = pytest.mark.skipif(not shutil.which("frama-c"), reason="frama-c is not installed")


def parts(first=20, second=200):
    source = PARTS.replace("FIRST", str(first)).replace("SECOND", str(second))
    return {"a.c": source, ".gitverify.toml": SAFE.format("main")}


def outcome(repo, *arguments):
    [verdict] = repo.report(*arguments)[-1]["properties"]
    return verdict


def test_check_covers_every_execution(repo):
    repo.commit(parts())
    verdict = outcome(repo, "check")
    assert verdict["new"] == "holds"
    assert "in full" in verdict["remarks"][0]
    repo.commit(parts(second=198))
    verdict = outcome(repo, "check")
    assert verdict["new"] == "fails"
    assert verdict["witness"]["replayed"] == "native"
    assert "99" in verdict["witness"]["inputs"].values()


def test_a_commit_is_checked_under_the_condition_alone(repo):
    repo.commit(parts(second=10))
    repo.commit(parts(first=21, second=10))
    verdict = outcome(repo, "HEAD")
    assert (verdict["old"], verdict["new"]) == (None, "holds")
    assert "safe if the parent is" in verdict["remarks"][0]
    assert outcome(repo, "check")["new"] == "fails"


@pytest.mark.parametrize(("before", "old"), [(20, "holds"), (18, "fails")])
def test_a_failure_is_looked_for_in_the_parent_too(repo, before, old):
    repo.commit(parts(first=before))
    repo.commit(parts(first=19))
    verdict = outcome(repo, "HEAD")
    assert (verdict["old"], verdict["new"]) == (old, "fails")


def test_a_changed_initialiser_modifies_the_executions_that_read_it(repo):
    repo.commit(parts())
    repo.commit({"a.c": parts()["a.c"].replace("limit = 20", "limit = 21")})
    assert outcome(repo, "HEAD")["new"] == "fails"


def test_a_property_that_the_commit_declares_is_checked_in_full(repo):
    repo.commit({"a.c": parts(second=10)["a.c"]})
    repo.commit(parts(first=21, second=10))
    assert outcome(repo, "HEAD")["new"] == "fails"


@pytest.mark.parametrize(
    ("function", "source", "requires", "truth"),
    [
        ("f", "void f(int x) { assert(x != 7); }", "x > 7", "holds"),
        ("f", "void f(int x) { assert(x != 7); }", "x > 6", "fails"),
        ("f", "int g; void f(void) { assert(g == 0); }", "", "fails"),
        ("main", "int g; int main(void) { assert(g == 0); }", "", "holds"),
        ("main", "int g[99] = {5}; int main(void) { assert(g[0] == 5 + g[1]); }", "", "holds"),
        ("main", "int g[99] = {5}; int main(void) { assert(g[0] == g[1]); }", "", "fails"),
        ("f", "void f(int *p) { *p = 1; assert(*p == 1); }", "", "holds"),
        ("f", "void f(int *p, int *q) { *p = 1; *q = 2; assert(*p == 1); }", "", "fails"),
        ("f", "void f(int x) { if (x == 3) abort(); }", "", "fails"),
        ("f", "void f(int x) { assert(x + 1 > x); }", "", "holds"),
        ("f", "void f(void) { for (int i = 0;; i++) assert(i < 9); }", "", "fails"),
        ("f", "int f(int n) { assert(n != -3); return n > 0 ? 1 + f(n - 4) : 0; }", "n > 0",
         "fails"),
    ],
)  # fmt: skip
def test_what_safe_means(repo, function, source, requires, truth):
    settings = SAFE.format(function) + (requires and f'requires = "{requires}"')
    headers = "#include <assert.h>\n#include <stdlib.h>\n"
    repo.commit({"a.c": headers + source, ".gitverify.toml": settings})
    assert outcome(repo, "check")["new"] == truth


def test_the_reproducer_fails_until_the_bug_is_mended(repo):
    repo.commit(parts(second=198))
    text = Path(outcome(repo, "check", "--repro=kept")["witness"]["reproducer"]).read_text()
    for bound, status in (("198", 1), ("200", 0)):
        source = text.replace("198", bound)
        subprocess.run(["cc", "-w", "-xc", "-"], input=source, text=True, cwd=repo.path, check=True)
        assert subprocess.run([repo.path / "a.out"], capture_output=True).returncode == status


def test_a_precondition_that_nothing_satisfies_is_an_error(repo):
    source = "#include <assert.h>\nvoid f(int x) { assert(x); }"
    repo.commit(
        {"a.c": source, ".gitverify.toml": SAFE.format("f") + 'requires = "x < 0 && x > 1"'}
    )
    done = repo.verify("check")
    assert done.returncode == 2
    assert "no input satisfies" in done.stderr


@pytest.mark.parametrize(
    "verifier",
    [
        pytest.param(name, marks=pytest.mark.skipif(not shutil.which(tool), reason=f"no {tool}"))
        for name, tool in (("frama-c", "frama-c"), ("spacer", "z3"), ("cvc5", "cvc5"))
    ],
)
def test_an_outside_verifier_is_given_the_residual(repo, verifier):
    repo.commit(parts(second=10))
    repo.commit(parts(first=21, second=10))
    verdict = outcome(repo, "HEAD", "--verifier", verifier, "--", "a.c")
    assert (verdict["new"], verdict["method"]) == ("holds", verifier)
    assert outcome(repo, "check", "--verifier", verifier)["new"] == "fails"


@needs_frama_c
def test_a_c_verifier_is_not_believed_about_memory_that_is_an_input(repo):
    source = "#include <assert.h>\nvoid f(int *p) { *p = 1; assert(*p); }"
    repo.commit({"a.c": source, ".gitverify.toml": SAFE.format("f") + 'verifier = "frama-c"'})
    verdict = outcome(repo, "check", "--budget=3")
    assert verdict["new"] == "unknown"
    assert "takes a pointer" in verdict["reason"]


def test_the_residual_compiles_and_has_only_the_modified_part(repo):
    repo.commit(parts())
    repo.commit(parts(first=21))
    done = repo.verify("residual", "HEAD", "--function", "main")
    assert (done.returncode, done.stderr) == (0, "")
    assert "first()" in done.stdout
    assert "second" not in done.stdout
    assert len(done.stdout) <= 2 * len(parts()["a.c"])
    for compiler in ("gcc", "clang"):
        command = [compiler, "-Werror", "-fsyntax-only", "-xc", "-"]
        subprocess.run(command, input=done.stdout, text=True, check=True)
    assert "covered" in repo.verify("residual", "HEAD", "--format=dot").stdout
    assert "END AUTOMATON" in repo.verify("residual", "HEAD", "--format=automaton").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["HEAD", "--function=absent"], "no function `absent`"),
        (["HEAD", "--format=pdf"], "--format takes"),
        (["HEAD~2..HEAD"], "one change"),
    ],
)
def test_bad_usage_is_explained(repo, arguments, cause):
    for limit in (20, 21, 22):
        repo.commit(parts(first=limit))
    done = repo.verify("residual", *arguments)
    assert done.returncode == 2
    assert cause in done.stderr
