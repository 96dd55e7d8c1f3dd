from concurrent.futures import ThreadPoolExecutor

from changes import add_remote

from gitverify.git.notes import push_notes, read_note, update_note
from gitverify.git.repository import Repository


def add(repo, commit, line):
    update_note(Repository(repo.path), commit, lambda lines: [*lines, line])


def lines(repo, commit):
    return read_note(Repository(repo.path), commit)


def test_both_directions_merge_with_no_identity(repo):
    first, second = repo.commit({}, "First"), repo.commit({}, "Second")
    remote = add_remote(repo)
    other = remote.clone("other", "--depth=1")
    # A refspec like this one would let a plain fetch overwrite the local notes.
    other.git("config", "--add", "remote.origin.fetch", "+refs/notes/*:refs/notes/*")
    assert other.verify("notes", "fetch").stdout.startswith("No new")
    add(repo, first, "only ours")
    add(repo, second, "ours")
    add(other, second, "theirs")
    assert repo.verify("notes", "push").stdout.startswith("Pushed")
    assert other.verify("notes", "push").stdout.startswith("Pushed")
    add(repo, second, "later")
    assert repo.verify("notes", "fetch").stdout.startswith("Merged")
    assert lines(repo, second) == ["later", "ours", "theirs"]
    assert (lines(remote, first), lines(remote, second)) == (["only ours"], ["ours", "theirs"])
    assert other.verify("notes", "push").stdout.startswith("No new")
    assert repo.git("for-each-ref", "--format=%(refname)", "refs/notes") == "refs/notes/verify"


def test_clones_that_push_at_once_lose_nothing(repo):
    commit = repo.commit({})
    remote = add_remote(repo)
    clones = [remote.clone(f"clone {n}") for n in range(8)]
    for n, clone in enumerate(clones):
        add(clone, commit, str(n))
    with ThreadPoolExecutor(len(clones)) as pool:
        assert all(pool.map(lambda clone: push_notes(Repository(clone.path), "origin"), clones))
    assert lines(remote, commit) == list("01234567")


def test_an_unknown_remote_is_named(repo):
    done = repo.verify("notes", "push", "nowhere")
    assert (done.returncode, "'nowhere'" in done.stderr) == (2, True)
