"""Whatever goes wrong around a run, it gives a true verdict or `unknown`, and leaves nothing."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from projects import codebase_of

from gitverify.errors import Unsupported, UsageError
from gitverify.git.repository import Repository
from gitverify.git.revisions import committed
from gitverify.limits import MOST_SOURCE_MEGABYTES

OLD = "int f(int x) { return x; }\n"
NEW = "int f(int x) { return x + (x == 7); }\n"
PROPERTY = '[[property]]\nname = "p"\nfile = "a.c"\nforall = "int x"\nensures = "f(x) >= x"\n'

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The temporary folder, whose name also marks the processes of this test."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    until(lambda: not processes(folder))
    assert list(folder.iterdir()) == []


def processes(scratch):
    """The parent of each live process that has this temporary folder."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"TMPDIR={scratch}".encode() in (entry / "environ").read_bytes():
                parent = (entry / "stat").read_text().rpartition(")")[2].split()[1]
                found[int(entry.name)] = int(parent)
    return found


def until(condition):
    for _ in range(1500):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


def edit(repo, before="", **files):
    repo.commit({"a.c": before + OLD, **files})
    repo.commit({"a.c": before + NEW}, "NFC")


def only_function(repo, *options):
    (function,) = repo.report("HEAD", *options)[0]["functions"]
    return function


def stalling_compiler(repo, option):
    """It stalls when given the option, and leaves its process id in the file that is returned."""
    mark, script = repo.path.parent / "stalled", repo.path.parent / "cc"
    stall = f'echo $$ > "{mark}.new"; mv "{mark}.new" "{mark}"; sleep 600'
    script.write_text(f'#!/bin/sh\ncase " $* " in *" {option} "*) {stall};; esac\nexec cc "$@"\n')
    script.chmod(0o755)
    repo.git("config", "verify.cc", str(script))
    return mark


READING, REPLAYING = "-UNDEBUG", "-pipe"


def start(repo):
    command = [Path(sys.executable).with_name("git-verify"), "HEAD", "--format=json", "--budget=60"]
    return subprocess.Popen(
        command,
        cwd=repo.path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@needs_proc
@pytest.mark.parametrize(
    ("stage", "number"),
    [(READING, signal.SIGINT), (REPLAYING, signal.SIGINT), (REPLAYING, signal.SIGKILL)],
)
def test_an_interrupted_run_leaves_nothing(repo, scratch, stage, number):
    edit(repo)
    mark = stalling_compiler(repo, stage)
    with start(repo) as run:
        until(mark.exists)
        run.send_signal(number)
        assert run.communicate()[1] == b""
    assert run.returncode in (128 + number, -number)
    assert repo.git("for-each-ref", "refs/notes") == repo.git("status", "--short") == ""


@needs_proc
def test_a_killed_reader_gives_unknown_which_is_not_kept(repo, scratch):
    edit(repo)
    mark = stalling_compiler(repo, READING)
    with start(repo) as run:
        until(mark.exists)
        os.kill(processes(scratch)[int(mark.read_text())], signal.SIGKILL)
        (function,) = json.loads(run.communicate()[0])["commits"][0]["functions"]
    assert (run.returncode, function["verdict"], function["cause"]) == (2, "unknown", "limit")
    assert "killed by signal 9" in function["reason"]
    assert not list(repo.path.glob(".git/gitverify/cache/*/*"))


@needs_proc
def test_the_work_of_a_crashed_worker_is_taken_up_again(repo, scratch):
    edit(repo)
    mark = stalling_compiler(repo, REPLAYING)
    with start(repo) as run:
        until(mark.exists)
        mark.with_name("cc").unlink()
        mark.with_name("cc").symlink_to(shutil.which("cc"))
        os.kill(processes(scratch)[int(mark.read_text())], signal.SIGSEGV)
        (function,) = json.loads(run.communicate()[0])["commits"][0]["functions"]
    assert (run.returncode, function["verdict"]) == (1, "changed")


def test_the_budget_ends_a_preprocessor_that_does_not_end(repo, scratch):
    edit(repo, **{".gitverify.toml": PROPERTY})
    stalling_compiler(repo, READING)
    done = repo.verify("HEAD", "--budget=1", "--format=json")
    (commit,) = json.loads(done.stdout)["commits"]
    assert (done.returncode, commit["functions"][0]["cause"]) == (2, "clock")
    (function,), (declared,) = commit["functions"], commit["properties"]
    assert function["verdict"] == declared["new"] == "unknown"
    assert "budget ran out" in function["reason"]


def test_a_header_that_expands_without_end_is_refused(repo, scratch):
    doubling = '#include "h1.h"\n'
    headers = {f"h{n}.h": f'#include "h{n + 1}.h"\n' * 2 for n in range(1, 40)}
    edit(repo, doubling, **headers, **{"h40.h": f'char *text = "{"x" * 50_000}";\n'})
    function = only_function(repo, "--budget=60")
    assert function["verdict"] == "unknown"
    assert f"expands to more than the limit of {MOST_SOURCE_MEGABYTES} MB" in function["reason"]


def test_a_file_past_the_limit_costs_only_its_own_verdict(repo):
    repo.commit({"a.c": OLD})
    repo.commit({"a.c": NEW, "huge.c": " " * (MOST_SOURCE_MEGABYTES << 20) + "int x;"})
    found = {f["name"]: f for f in repo.report("HEAD", "--budget=60")[0]["functions"]}
    assert found["f"]["verdict"] == "changed"
    assert "larger than the limit" in found["huge.c"]["reason"]


def test_a_far_larger_file_is_not_loaded(repo, monkeypatch):
    monkeypatch.setattr("gitverify.git.files.MOST_LOADED_MEGABYTES", 1)
    repo.commit({"huge.c": " " * (2 << 20)})
    with pytest.raises(UsageError, match=r"huge\.c is larger than the limit"):
        list(committed(Repository(repo.path), "HEAD"))


def test_a_tree_of_a_billion_files_is_refused(repo):
    repo.commit({"a.c": OLD})
    entry = f"100644 blob {repo.git('rev-parse', 'HEAD:a.c')}"
    for _ in range(3):
        listing = "".join(f"{entry}\t{n}\n" for n in range(1000))
        made = subprocess.check_output(["git", "mktree"], cwd=repo.path, input=listing, text=True)
        entry = f"040000 tree {made.strip()}"
    done = repo.verify(repo.git("commit-tree", "-p", "HEAD", "-m", "Grow", made.strip()))
    assert (done.returncode, "more than the limit of 500,000" in done.stderr) == (2, True)


def test_a_long_chain_of_headers_is_the_compilers_to_refuse(repo):
    edit(repo, '#include "0.h"\n', **{f"{n}.h": f'#include "{n + 1}.h"\n' for n in range(600)})
    assert "#include nested" in only_function(repo)["reason"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (".gitverify.toml", "a = " + "[" * 5000, "not valid TOML"),
        (".gitverify.toml", f"claims = ['{'(.*)*' * 40}!']", "takes too long to match"),
        ("compile_commands.json", "[" * 200_000, "not a compilation database"),
    ],
    ids=["nested settings", "slow pattern", "nested database"],
)
def test_tracked_data_that_would_hang_or_crash_is_named(repo, scratch, name, content, message):
    repo.commit({"a.c": OLD})
    repo.commit({"a.c": NEW, name: content}, "Make the function count sevens as eights")
    done = repo.verify("HEAD")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_a_full_disk_gives_unknown_which_is_not_kept(repo, scratch):
    edit(repo, "#include <stdio.h>\n#include <stdlib.h>\n")
    done = repo._run("sh", "-c", "ulimit -f 32; git verify HEAD --format=json")
    assert json.loads(done.stdout)["commits"][0]["functions"][0]["verdict"] == "unknown"
    assert only_function(repo)["verdict"] == "changed"


def test_a_git_folder_that_takes_no_writes_costs_only_notes_and_cache(repo):
    edit(repo)
    repo.write({".git/gitverify": "", ".git/refs/notes": ""})
    done = repo.verify("HEAD")
    assert (done.returncode, "not stored" in done.stderr) == (1, True)


def test_a_damaged_note_is_passed_over_and_kept(repo):
    edit(repo)
    lines = ["[" * 5000, "1" * 5000, '{"note": 1, "functions": 3}']
    repo.git("notes", "--ref=verify", "add", "--message", "\n".join(lines))
    assert repo.verdicts("HEAD") == repo.verdicts("show") == {"f": "changed"}
    assert set(lines) < set(repo.git("notes", "--ref=verify", "show").split("\n"))


def test_a_damaged_ref_or_object_is_named(repo):
    edit(repo)
    repo.write({".git/refs/notes/verify": "junk"})
    assert "the notes are damaged" in repo.verify("show").stderr
    blob = repo.git("rev-parse", "HEAD:a.c")
    repo.write({f".git/objects/{blob[:2]}/{blob[2:]}": "junk"})
    assert "an object is damaged" in repo.verify("HEAD").stderr


def test_a_partial_clone_fetches_the_c_that_it_needs_and_no_asset(repo):
    repo.commit({"a.c": '#include "a.h"\n' + OLD, "a.h": "int g;"})
    repo.commit({"a.c": '#include "a.h"\n' + NEW, "film.png": "new"})
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = repo.clone("partial", "--filter=blob:none", "--no-checkout")
    assert clone.verdicts("HEAD") == {"f": "changed"}
    missing = clone.git("rev-list", "--objects", "--missing=print", "HEAD").split()
    assert f"?{repo.git('rev-parse', 'HEAD:film.png')}" in missing


@pytest.mark.parametrize(
    "source",
    [
        'int f(int x) { if (0) __asm__(".ident \\"x\\""); return x + 1; }',
        "[[gnu::constructor]] int f(int x) { return x + 1; }",
    ],
)
def test_what_speaks_to_the_assembler_or_linker_is_not_run_natively(repo, source):
    repo.commit({"a.c": OLD})
    repo.commit({"a.c": source})
    assert only_function(repo)["witness"]["replayed"] == "interpreter"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(("path", "flag"), [("a.c", "-D@flags.c"), ("@flags.c", "-DA")])
def test_a_tracked_file_is_never_read_as_compiler_flags(tmp_path, compiler, path, flag):
    files = {
        "flags.c": "X -DSMUGGLED",
        path: '#if 0\n#include "flags.c"\n#endif\n#ifdef SMUGGLED\nint smuggled;\n#endif',
        "compile_commands.json": json.dumps([{"directory": "/", "file": path, "command": flag}]),
    }
    codebase = codebase_of(files, tmp_path, compiler)
    if path == "a.c":
        with pytest.raises(Unsupported, match=r"not understood.*-D@flags\.c"):
            codebase.unit(path)
    else:
        assert not codebase.unit(path).declarations("smuggled")


def test_a_relative_compiler_is_the_users_and_not_the_commits(repo):
    edit(repo)
    repo.write({"tools/cc": Path(shutil.which("cc"))})
    assert only_function(repo, "--cc=tools/cc")["witness"]["replayed"] == "native"


def test_odd_file_names_and_encodings_reach_the_report_and_the_note(repo):
    names = ["-o x.c", 'a"b\\c\n.c', "a:b.c", "\x1b[31m.c"]
    names += ["caf\udce9.c"] * (sys.platform == "linux")
    for source in (OLD, NEW):
        saved = b"\xef\xbb\xbf/* caf\xe9 */\r\n" + source.strip().encode()
        repo.commit({name: saved.replace(b"f(", b"f%d(" % n) for n, name in enumerate(names)})
    for arguments in (["HEAD", "--budget=60"], ["show"]):
        found = {
            f["file"]: (f["verdict"], f["line"]) for f in repo.report(*arguments)[0]["functions"]
        }
        assert found == dict.fromkeys(names, ("changed", 2))
    for format in ("text", "sarif", "github", "markdown", "html"):
        done = repo.verify("show", f"--format={format}")
        assert (done.stderr, "\x1b" in done.stdout) == ("", False)
