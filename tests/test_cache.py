"""A hit must be impossible after a change to anything that a verdict depends on."""

import json
import os
import subprocess
import sys

import pytest

from gitverify import api
from gitverify.app import host
from gitverify.app.cache import Cache
from gitverify.app.judging import Basis, Judgement, Task

OLD = "int f(int x) { return x; }\n"
NEW = "int f(int x) { return x + K; }\n"


@pytest.fixture
def verified(repo, monkeypatch):
    """Verifies HEAD in this process, and gives f's verdict and whether it was a hit."""
    judged = []
    judge = Task.judge
    monkeypatch.setattr(Task, "judge", lambda *arguments: judged.append(1) or judge(*arguments))

    def run(revision="HEAD", **options):
        judged.clear()
        [report] = api.verify(revision, folder=repo.path, **options)
        return next(f.verdict for f in report.functions if f.name == "f"), not judged

    return run


def edit(repo, head="", others=None, old=OLD, new=NEW):
    """Two commits. The second is the same whatever `others` are, so it has the same key."""
    repo.commit({"a.c": head + old, **(others or {})})
    repo.commit({"a.c": head + new})


def entries(repo):
    return sorted(repo.path.glob(".git/gitverify/cache/*/*"))


def test_a_rerun_is_the_same_report_without_the_solver(repo):
    edit(repo, "#include <stdint.h>\n#define K 1\n")
    first = repo.report("HEAD")
    script = (
        "from gitverify.cli.dispatch import dispatch; from gitverify.app.judging import Task\n"
        "del Task.judge; dispatch(['HEAD', '--format=json'], 1e18)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=repo.path, capture_output=True, text=True
    )
    assert json.loads(done.stdout)["commits"] == first
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_a_rebase_onto_unrelated_changes_hits(repo, verified):
    edit(repo, "#define K 0\n", {"README.md": "a", "lib/b.c": "int g(void) { return 1; }"})
    assert verified() == ("equivalent", False)
    repo.git("checkout", "-q", "-b", "base", "HEAD~1")
    repo.commit({"README.md": "b", "NEWS.md": "c", "lib/b.c": "int g(void) { return 2; }"})
    repo.git("rebase", "-q", "base", "main")
    assert verified() == ("equivalent", True)
    assert verified(cache=False) == ("equivalent", False)


CALLS = "int k(void);\nint f(int x) { return x + k(); }\n"
BOTH = '#if __has_include("k.h")\n#include "k.h"\n#else\n#define K 0\n#endif\n'
IN_THE_TREE = {
    "header": ('#include "k.h"\n', NEW, {"k.h": "#define K 0"}, {"k.h": "#define K 1"}),
    "callee": (
        "",
        CALLS,
        {"lib/k.c": "int k(void) { return 0; }"},
        {"lib/k.c": "int k(void) { return 1; }"},
    ),
    "absent file": (BOTH, NEW, {}, {"k.h": "#define K 1"}),
    "nearer header": ('#include "k.h"\n', NEW, {"z/k.h": "#define K 0"}, {"b/k.h": "#define K 1"}),
    "settings": (
        "",
        NEW,
        {".gitverify.toml": 'define = ["K=0"]'},
        {".gitverify.toml": 'define = ["K=1"]'},
    ),
    "template": (
        '#include "k.h"\n',
        NEW,
        {"k.h.in": "#define K 0\n"},
        {"k.h.in": "#define K 1\n"},
    ),
}


@pytest.mark.parametrize("ingredient", IN_THE_TREE)
def test_a_change_elsewhere_in_the_tree_misses(repo, verified, ingredient):
    head, new, before, after = IN_THE_TREE[ingredient]
    edit(repo, head, before, new=new)
    assert [verified(), verified()] == [("equivalent", False), ("equivalent", True)]
    edit(repo, head, after, new=new)
    assert verified() == ("changed", False)


def database(repo, flags):
    return json.dumps([{"directory": str(repo.path), "file": "a.c", "command": f"cc {flags} a.c"}])


def test_untracked_headers_and_the_compilation_database_count(repo, verified):
    edit(repo, '#include "k.h"\n')
    repo.write({"k.h": "#ifndef K\n#define K 0\n#endif\n"})
    assert [verified(), verified()] == [("equivalent", False), ("equivalent", True)]
    repo.write({"compile_commands.json": database(repo, "-DK=1")})
    assert verified() == ("changed", False)
    repo.write({"compile_commands.json": None})
    assert verified()[0] == "equivalent"
    repo.write({"k.h": "#define K 1"})
    assert verified() == ("changed", False)


@pytest.mark.parametrize("route", ["flag", "database", "computed", "shadowed", "forced"])
def test_headers_outside_the_project_count(repo, verified, tmp_path, route):
    first, second = tmp_path / "first/include", tmp_path / "second/include"
    for folder in (first, second):
        (folder / "deep").mkdir(parents=True)
    (second / "outer.h").write_text("#include <deep/k.h>\n")
    (second / "deep/k.h").write_text("enum { K = 0 };\n")
    flags = [f"-I{first}", f"-I{second}", *["-include", "outer.h"] * (route == "forced")]
    heads = {"computed": "#define S(x) <x.h>\n#include S(outer)\n", "forced": ""}
    edit(repo, heads.get(route, "#include <outer.h>\n"))
    if route == "database":
        repo.write({"compile_commands.json": database(repo, " ".join(flags))})
    options = {"compiler": ["cc", *([] if route == "database" else flags)]}
    assert verified(**options) == ("equivalent", False)
    assert verified(**options) == ("equivalent", True)
    ((first if route == "shadowed" else second) / "deep/k.h").write_text("enum { K = 10 };\n")
    assert verified(**options) == ("changed", False)


def test_the_compiler_behind_a_wrapper_counts(repo, verified, tmp_path):
    edit(repo, "#define K ((char)-1 > 0)\n")
    wrapper = tmp_path / "wrapper"
    for flag, verdict in (("-fsigned-char", "equivalent"), ("-funsigned-char", "changed")):
        wrapper.write_text(f'#!/bin/sh\nexec cc {flag} "$@"\n')
        wrapper.chmod(0o755)
        assert verified(compiler=[str(wrapper)]) == (verdict, False)


def test_the_request_and_the_tool_count(repo, verified, monkeypatch):
    edit(repo, "#define K 0\n")
    assert [verified()[1], verified(jobs=2)[1]] == [False, True]
    assert [verified(function="f")[1], verified(paths=["a.c"])[1]] == [False, False]
    monkeypatch.setattr(host, "tool_digest", lambda: "another")
    assert verified() == ("equivalent", False)


def test_an_unknown_is_kept_only_for_the_same_effort(repo, verified):
    edit(repo, old="int f(int x) { return x; }", new="#if 0\nint y;\n#endif\nint f(int x) { @ }")
    assert verified(budget=5) == ("unknown", False)
    assert [verified(budget=5)[1], verified(budget=4)[1]] == [True, False]
    assert [verified(budget=6)[1], verified(budget=6, expect_equivalent=True)[1]] == [False, False]


def test_a_property_is_cached_with_what_it_calls(repo):
    toml = '[[property]]\nname = "p"\nfile = "a.c"\nforall = "int x"\nensures = "f(x) == x"\n'
    for result, truth in ((0, "holds"), (1, "fails")):
        callee = f"int k(void) {{ return {result}; }}"
        edit(repo, "", {".gitverify.toml": toml, "lib/k.c": callee}, new=CALLS)
        for _ in range(2):
            [report] = api.verify("HEAD", folder=repo.path)
            assert [verdict.new for verdict in report.properties] == [truth]


def test_neither_a_damaged_entry_nor_a_note_is_believed(repo, verified):
    edit(repo, "#define K 1\n")
    repo.verify("HEAD")
    note = repo.git("notes", "--ref=verify", "show").replace("changed", "equivalent")
    repo.git("notes", "--ref=verify", "add", "-f", "-m", note)
    [entry] = entries(repo)
    for damaged in (entry.read_bytes().replace(b'"changed"', b'"equivalent"'), b"\xff"):
        entry.write_bytes(damaged)
        assert verified() == ("changed", False)
    assert verified() == ("changed", True)


def test_there_is_none_where_it_cannot_or_should_not_be_written(repo, verified):
    edit(repo, "#define K 0\n")
    repo.write({"old.c": OLD, "new.c": OLD.replace("x;", "x + 0;")})
    assert repo.verdicts("--no-index", "old.c", "new.c") == {"f": "equivalent"}
    assert verified(cache=False) == ("equivalent", False)
    assert not entries(repo)
    repo.write({".git/gitverify": "a file in the folder's place"})
    assert [verified(), verified()] == [("equivalent", False)] * 2


def test_the_size_is_bounded_and_the_oldest_go(tmp_path):
    cache = Cache(tmp_path, most_bytes=64 * 3 * 4096)
    keys = [f"{64 * number:032x}" for number in range(10)]
    for age, key in enumerate(keys):
        cache.keep(key, [None, None], Judgement([], [], True, Basis([], {})))
        os.utime(tmp_path / "00" / key, (age, age))
    assert sorted(os.listdir(tmp_path / "00")) == keys[-3:]


def test_a_run_that_names_an_outside_verifier_is_not_kept(repo, verified):
    toml = '[[function]]\nname = "other"\nverifier = "cbmc"\n'
    edit(repo, "#define K 0\n", {".gitverify.toml": toml})
    assert [verified(), verified()] == [("equivalent", False)] * 2
