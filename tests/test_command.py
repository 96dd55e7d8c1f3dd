"""The installed command, from arguments to exit status."""

import json

import pytest

from gitverify import __version__
from gitverify.verdict import Verdict

GUARDED = "unsigned f(unsigned a, unsigned b) { return b ? a / b : 0; }\n"
REWRITTEN = "unsigned f(unsigned a, unsigned b) { if (b == 0) return 0; return a / b; }\n"
DIFFERENT = "unsigned f(unsigned a, unsigned b) { return b ? a / b : 1; }\n"
UNGUARDED = "unsigned f(unsigned a, unsigned b) { return a / b; }\n"


def assert_refused(done, message):
    assert (done.returncode, done.stdout) == (2, "")
    [line] = done.stderr.splitlines()
    assert line.startswith("error: ")
    assert message in line


def test_help_and_version_need_no_repository(folder):
    assert folder.verify("--version").stdout == f"gitverify {__version__}\n"
    assert "git verify A...B" in folder.verify("-h").stdout
    assert "stored" in folder.verify("show", "-h").stdout
    assert_refused(folder.verify(), "not a git repository")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nope", "unknown revision `nope`"),
        ("README.md", "paths go after `--`"),
        ("HEAD HEAD", "one revision"),
        ("--staged HEAD", "--staged takes no revision"),
        ("--format yaml", "text or json"),
        ("--budget nan", "positive number"),
        ("--jobs 0", "--jobs"),
        ("--colour", "No such option"),
        ("--cc '", "compiler command"),
        ("--repro README.md", "cannot make the folder"),
        ("--no-index README.md", "two files"),
        ("--no-index README.md nope", "no such file"),
        ("--no-index README.md .", "one of each"),
        ("HEAD -- ../x", "outside the project"),
        ("HEAD -- nope.c", "matches no file"),
        ("show HEAD..HEAD", "is a range"),
    ],
)
def test_bad_usage_gets_one_message(repo, arguments, message):
    repo.commit({"README.md": "x"})
    assert_refused(repo.verify(*arguments.split()), message)


def test_a_bare_clone_needs_a_revision(repo):
    repo.commit({"README.md": "x"})
    bare = repo.clone("bare", "--bare")
    assert_refused(bare.verify(), "no work tree")
    assert bare.verdicts("HEAD") == {}


def test_a_commit_with_no_c_is_silent_and_needs_no_compiler(repo):
    repo.commit({"a.c": GUARDED})
    repo.commit({"notes.txt": "x"}, "Refactor the notes")
    done = repo.verify("HEAD", "--cc", "no-such-compiler", "--no-cache")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_commits_own_settings_come_before_the_work_trees(repo):
    repo.commit({}, "Tidy")
    repo.commit({".gitverify.toml": "claims = ['own']"}, "Tidy, own")
    repo.write({".gitverify.toml": "claims = ['Tidy']"})
    assert [repo.report(rev)[0]["claim"] for rev in ("HEAD~1", "HEAD")] == ["Tidy", "own"]
    repo.write({".gitverify.toml": "clams = []"})
    assert_refused(repo.verify(), "unknown key `clams`")


@pytest.mark.parametrize(
    ("source", "message", "verdict", "status"),
    [
        (REWRITTEN, "Refactor f", "equivalent", 0),
        (DIFFERENT, "Change f", "changed", 0),
        (DIFFERENT, "Refactor f", "changed", 1),
        (UNGUARDED, "Change f", "regression", 1),
        (UNGUARDED, "Change f\n\nVerify: accept f", "regression", 0),
        (GUARDED.replace("{", '{ __asm__ volatile("nop");'), "Refactor f", "unknown", 3),
    ],
)
def test_the_gate_on_real_verdicts(repo, source, message, verdict, status):
    repo.commit({"a.c": GUARDED})
    repo.commit({"a.c": source}, message)
    done = repo.verify("HEAD~1..HEAD")
    assert (done.returncode, done.stderr) == (status, "")
    assert f"1 {verdict}" in done.stdout
    assert repo.verdicts("show") == {"f": verdict}


def test_work_tree_and_index(repo):
    repo.commit({"a.c": GUARDED})
    repo.write({"a.c": REWRITTEN})
    repo.git("add", "a.c")
    repo.write({"a.c": DIFFERENT})
    assert repo.verdicts("--staged") == {"f": "equivalent"}
    done = repo.verify("--expect", "equivalent")
    assert done.returncode == 1
    assert "b = 0;" in done.stdout
    assert repo.git("for-each-ref", "refs/notes") == ""


def test_two_files_outside_git(folder):
    folder.write({"old.c": GUARDED, "new.c": UNGUARDED})
    assert folder.verdicts("--no-index", "old.c", "new.c") == {"f": "regression"}


def test_paths_are_relative_to_the_current_folder(repo):
    repo.commit({"src/a.c": GUARDED, "b.c": GUARDED.replace("f(", "g(")})
    repo.commit({"src/a.c": DIFFERENT, "b.c": DIFFERENT.replace("f(", "g(")})
    repo.path /= "src"
    assert repo.verdicts("HEAD", "--", ".") == {"f": "changed"}
    assert repo.verdicts("HEAD", "--", "../b.c") == {"g": "changed"}


def test_the_compiler_comes_from_the_option_then_git_config_then_cc(repo):
    repo.commit({"a.c": GUARDED})
    repo.commit({"a.c": REWRITTEN})
    assert_refused(repo.verify("HEAD", CC="absent-env"), "absent-env")
    repo.git("config", "verify.cc", "absent-config")
    assert_refused(repo.verify("HEAD", CC="absent-env"), "absent-config")
    assert_refused(repo.verify("HEAD", "--cc", "absent-option"), "absent-option")


def test_the_demo_shows_each_verdict(folder):
    done = folder.verify("demo", "--format=json")
    assert done.returncode == 0, done.stderr
    commits = json.loads(done.stdout)["commits"]
    assert {f["verdict"] for commit in commits for f in commit["functions"]} == set(Verdict)
