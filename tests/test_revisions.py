import os
import shutil
from pathlib import Path

import pytest

from gitverify.deadline import Deadline
from gitverify.errors import UsageError
from gitverify.git import revisions
from gitverify.git.repository import Repository
from gitverify.schedule.workers import Finished, Workers
from gitverify.sources import could_affect_c

LONG = "".join(f"int v{i};\n" for i in range(10))


def named(folder, spelling):
    return list(revisions.committed(Repository(folder.path), spelling))


def change_of(folder, spelling="HEAD"):
    [revision] = named(folder, spelling)
    return revision.change


def test_a_root_commit_is_compared_with_nothing(repo):
    id = repo.commit({"src/a.c": "one"}, "First\n\nBody")
    [revision] = named(repo, "HEAD")
    assert (revision.old, revision.new, revision.subject) == (None, id, "First")
    assert revision.change.files == [(None, "src/a.c")]
    assert revision.change.old.paths() == []


@pytest.mark.parametrize("spelling", ["v1", "HEAD~1", ":/Second", "main^", "HEAD~1^!", "@~2..v1"])
def test_any_spelling_of_a_commit(repo, spelling):
    first = repo.commit({"a.c": "1"})
    second = repo.commit({"a.c": "2"}, "Second")
    repo.git("tag", "-am", "Release", "v1")
    repo.commit({"a.c": "3"})
    assert [(r.old, r.new) for r in named(repo, spelling)] == [(first, second)]


def test_ranges_merges_and_merge_bases(repo):
    base = repo.commit({"a.c": "1"})
    repo.git("switch", "-c", "topic")
    one = repo.commit({"b.c": "1"}, "One")
    two = repo.commit({"c.c": "1"}, "Two")
    repo.git("switch", "main")
    main = repo.commit({"a.c": "2"})
    assert [(r.old, r.new) for r in named(repo, "main..topic")] == [(base, one), (one, two)]
    assert named(repo, "main..main") == []
    [whole] = named(repo, "main...topic")
    assert (whole.old, whole.new, whole.messages) == (base, two, ["Two\n", "One\n"])
    assert whole.change.files == [(None, "b.c"), (None, "c.c")]
    repo.git("merge", "topic")
    [merge] = named(repo, "HEAD")
    assert (merge.old, merge.change.files) == (main, whole.change.files)


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("nope", "unknown revision `nope`"),
        ("HEAD..nope", "unknown revision"),
        ("1" * 40, "unknown revision"),
        ("", "unknown revision"),
        ("HEAD:a.c", "not a commit"),
        ("HEAD^{tree}", "not a commit"),
        ("main...other", "no merge base"),
    ],
)
def test_bad_revisions(repo, spelling, message):
    repo.commit({"a.c": "1"})
    repo.git("switch", "--orphan", "other")
    repo.commit({"a.c": "2"})
    with pytest.raises(UsageError, match=message):
        named(repo, spelling)


def test_renames_pair_similar_files_only(repo):
    repo.commit({"a.c": LONG, "gone.c": "int gone;\n"})
    moved = LONG.replace("\n", "\r\n") + "int more;"
    repo.commit({"a.c": None, "gone.c": None, "src/b.c": moved, "new.c": "int fresh;\n"})
    assert change_of(repo).files == [("gone.c", None), (None, "new.c"), ("a.c", "src/b.c")]


def test_odd_names_submodules_modes_and_folders_that_become_files(repo):
    latin = os.fsdecode(b"caf\xe9.c")
    first = repo.commit({"x/y.c": "y", "mode.c": "m"})
    shutil.rmtree(repo.path / "x")
    (repo.path / "mode.c").chmod(0o755)
    (repo.path / "vendor").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{first},vendor")
    repo.commit({"x": "file", latin: "1", 'é "q"\n.c': "2"})
    change = change_of(repo)
    files = {(None, "x"), ("x/y.c", None), (None, latin), (None, 'é "q"\n.c')}
    assert set(change.files) == {*files, ("vendor/", "vendor/")}
    assert change.new.read(latin) == b"1"
    assert change.new.read("vendor") is change.new.read("x/y.c") is None
    repo.write({latin: "3"})
    assert revisions.work_tree(Repository(repo.path)).change.files == [(latin, latin)]


def test_links_are_followed_inside_the_tree_only(repo):
    outside = repo.path.parent / "outside.h"
    outside.write_text("outside")
    links = {"arch": "x86", "alias.h": "arch/../x86/cpu.h", "up.h": "../outside.h", "loop": "loop"}
    repo.commit({"x86/cpu.h": "x86", "abs.h": outside} | {k: Path(v) for k, v in links.items()})
    change = change_of(repo)
    for tree in (change.new, change.generated):
        assert tree.read("arch/cpu.h") == tree.read("alias.h") == b"x86"
        for path in ("up.h", "abs.h", "loop", "../outside.h", str(outside), "x86", ""):
            assert tree.read(path) is None


def test_a_change_is_seen_under_the_names_that_links_give_it(repo):
    repo.commit(
        {"x86/cpu.h": "x", "arm/cpu.h": "a", "arch": Path("x86"), "c.h": Path("arch/cpu.h")}
    )
    repo.commit({"x86/cpu.h": "y"})
    assert [file.new for file in change_of(repo).files] == ["arch/cpu.h", "c.h", "x86/cpu.h"]
    repo.commit({"arch": Path("arm")})
    assert [file.new for file in change_of(repo).files] == ["arch/cpu.h", "c.h"]


def test_work_tree_and_index_are_read_and_left_alone(repo):
    repo.commit({"a.c": "a", "b.c": "b", "sub/c.c": "c", "same.c": "s", "dropped.c": "d"})
    repo.write({"a.c": "staged", "new.c": "n"})
    repo.git("add", "a.c", "new.c")
    repo.git("rm", "--cached", "dropped.c")
    repo.write({"a.c": "on disk", "b.c": None, "same.c": "s", "config.h": "generated"})
    index = (repo.path / ".git/index").read_bytes()
    repository = Repository(repo.path / "sub")

    work = revisions.work_tree(repository).change
    assert work.files == [("a.c", "a.c"), ("b.c", None), ("dropped.c", None), (None, "new.c")]
    assert work.new.paths() == ["a.c", "new.c", "same.c", "sub/c.c"]
    assert (work.new.read("a.c"), work.new.read("config.h")) == (b"on disk", None)
    assert work.generated.read("config.h") == b"generated"

    staged = revisions.staged(repository).change
    assert staged.files == [("a.c", "a.c"), ("dropped.c", None), (None, "new.c")]
    assert staged.new.read("a.c") == b"staged"
    assert (repo.path / ".git/index").read_bytes() == index


def test_staged_honours_another_index_and_a_split_one(repo, monkeypatch):
    repo.commit({"a.c": "1"})
    repo.git("update-index", "--split-index")
    repo.write({"a.c": "2"})
    shutil.copy(repo.path / ".git/index", repo.path / ".git/next")
    assert revisions.staged(Repository(repo.path)).change.files == []
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/next")
    repo.git("add", "a.c")
    assert revisions.staged(Repository(repo.path)).change.new.read("a.c") == b"2"


def test_before_the_first_commit(repo):
    assert revisions.staged(Repository(repo.path)).change.files == []
    repo.write({"a.c": "1"})
    repo.git("add", "a.c")
    for read in (revisions.staged, revisions.work_tree):
        revision = read(Repository(repo.path))
        assert (revision.old, revision.change.files) == (None, [(None, "a.c")])


def test_files_outside_a_sparse_checkout_are_not_deleted(repo):
    repo.commit({"in/a.c": "1", "out/b.h": "2"})
    repo.git("sparse-checkout", "set", "--sparse-index", "in")
    for read in (revisions.staged, revisions.work_tree):
        change = read(Repository(repo.path)).change
        assert (change.files, change.new.read("out/b.h")) == ([], b"2")


@pytest.mark.parametrize(
    "option", ["--bare", "--no-checkout", "--filter=blob:none", "--filter=tree:0"]
)
def test_kinds_of_clone(repo, option):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.commit({"src/a.c": "1"})
    repo.commit({"src/a.c": "2"})
    change = change_of(repo.clone("clone", option))
    assert (change.old.read("src/a.c"), change.new.read("src/a.c")) == (b"1", b"2")


def test_a_linked_worktree_has_its_own_head_and_index(repo):
    first = repo.commit({"a.c": "1"})
    repo.commit({"a.c": "2"})
    linked = repo.path.parent / "linked"
    repo.git("worktree", "add", linked, first)
    revision = revisions.staged(Repository(linked))
    assert (revision.old, revision.change.files) == (first, [])


def test_the_edge_of_a_shallow_clone_is_not_a_root(repo):
    for text in "123":
        repo.commit({"a.c": text})
    clone = repo.clone("clone", "--depth=2")
    assert change_of(clone).old.read("a.c") == b"2"
    with pytest.raises(UsageError, match="git fetch --deepen"):
        named(clone, "HEAD~1")
    with pytest.raises(UsageError, match="shallow"):
        named(clone, "HEAD~2..HEAD")


def test_sha256_is_named(folder):
    folder.git("init", "--object-format=sha256")
    with pytest.raises(UsageError, match="SHA-256"):
        Repository(folder.path)


def test_trees_work_in_forks(repo):
    repo.commit({f"{n}.c": str(n) for n in range(8)})
    repo.git("gc", "--quiet")
    tree = change_of(repo).new
    with Workers(4, Deadline(60)) as pool:
        for path in tree.paths():
            pool.submit(lambda path=path: [tree.read(path)])
        read = {handle: item for handle, item in pool.results() if item != Finished(None)}
    assert read == {n: str(n).encode() for n in range(8)}


def test_two_files_are_one_file_with_their_own_headers(folder):
    folder.write({"a/old.c": "1", "a/x.h": "a", "a/other.c": "", "b/new.c": "2", "b/x.h": "b"})
    old, new = str(folder.path / "a"), str(folder.path / "b")
    change = revisions.outside_git(f"{old}/old.c", f"{new}/new.c").change
    assert change.files == [("new.c", "new.c")]
    assert change.old.paths() == ["new.c", "x.h"]
    assert [change.old.read("new.c"), change.old.read("x.h"), change.new.read("x.h")] == [
        b"1",
        b"a",
        b"b",
    ]
    assert ("x.h", "x.h") in revisions.outside_git(old, new).change.files


@pytest.mark.parametrize(
    ("path", "matters"),
    [
        ("README.md", False),
        ("data/unused.csv", False),
        ("data/direct.csv", True),
        ("data/nested.txt", True),
        ("by_macro.dat", True),
        ("by_setting.dat", True),
        ("any.h", True),
    ],
)
def test_which_files_could_affect_c(repo, path, matters):
    source = '# include "data/direct.csv"\n#define T "by_macro.dat"\n#include T\n// README.md\n'
    repo.commit({"a.c": source, "data/direct.csv": '#include "nested.txt"\n'})
    repo.commit({path: "1, 2"})
    assert could_affect_c(change_of(repo), ['TABLE="by_setting.dat"']) is matters
