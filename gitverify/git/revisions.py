"""Each way of naming a change, turned into the two trees to compare."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pygit2

from gitverify.errors import UsageError
from gitverify.git.files import changed_files
from gitverify.git.repository import Commit, GitFailed, Repository
from gitverify.git.trees import FolderTree, LoneFile, PatchedTree, Snapshot, StoredTree
from gitverify.sources import is_c
from gitverify.tree import Change, FileChange


class Revision(NamedTuple):
    """A change and what names it. `old`, `new` and `subject` are as in `CommitReport`."""

    change: Change
    old: str | None
    new: str | None
    subject: str
    messages: Sequence[str] = ()
    """Of the commits that make up the change."""


def work_tree(repository: Repository) -> Revision:
    """HEAD against the tracked files as they are on disk."""
    disk = FolderTree(_root(repository))
    status = repository.git(
        "--no-optional-locks",
        "status",
        "--porcelain",
        "-z",
        "--untracked-files=no",
        "--no-renames",
        "--ignore-submodules=dirty",
    )
    # `git rm --cached` leaves a file on disk that is no longer part of the project.
    patches = {
        entry[3:]: None if entry[:2] == "D " else disk for entry in status.split("\0") if entry
    }
    base = head(repository)
    old = _tree(repository, base)
    paths = [path + "/" * (old.has_submodule(path) or disk.has_submodule(path)) for path in patches]
    change = _change(old, PatchedTree(old, patches), paths, disk)
    return Revision(change, base.id if base else None, None, "work tree")


def staged(repository: Repository) -> Revision:
    return uncommitted(repository, head(repository), staged_tree(repository))


def staged_tree(repository: Repository) -> str:
    _root(repository)
    index = repository.git_path("index")
    with tempfile.TemporaryDirectory(prefix="gitverify-") as scratch:
        # write-tree locks and rewrites the index that it reads, so it gets a copy.
        copy = os.path.join(scratch, "index")
        with suppress(FileNotFoundError):
            shutil.copy2(index, copy)
        try:
            return repository.git("write-tree", GIT_INDEX_FILE=copy)
        except GitFailed:
            if not repository.git("ls-files", "--unmerged", ":/"):
                raise
            raise UsageError("the index has conflicts; resolve them and `git add` them") from None


def uncommitted(repository: Repository, base: Commit | None, tree: str) -> Revision:
    change = _stored_change(repository, base, StoredTree(repository, pygit2.Oid(hex=tree)))
    return Revision(change, base.id if base else None, None, "staged changes")


def committed(repository: Repository, spelling: str) -> Iterable[Revision]:
    """The changes that REV, A..B or A...B names, oldest first. Each is read when it is reached."""
    ends = _parse(repository, spelling)
    if "..." in spelling and len(ends) > 1:
        return [_since_merge_base(repository, spelling, ends)]
    return each(repository, ends if len(ends) == 1 else _list(repository, "--reverse", *ends))


def each(repository: Repository, ids: Iterable[str]) -> Iterable[Revision]:
    return (against_parent(repository, repository.commit(id)) for id in ids)


def added_commits(repository: Repository, tips: Sequence[str], known: Sequence[str]) -> list[str]:
    """Oldest first, without merges: a merge would repeat the findings that its commits accepted."""
    return _list(repository, "--reverse", "--no-merges", *tips, "--not", *known)


def is_null(id: str) -> bool:
    """Whether this is the id that stands for a ref that does not exist."""
    return not id.strip("0")


def one_commit(repository: Repository, spelling: str) -> Commit:
    ends = _parse(repository, spelling)
    if len(ends) > 1:
        raise UsageError(f"`{spelling}` is a range; name one commit, or use `git verify log`")
    return repository.commit(ends[0])


def history(repository: Repository, spelling: str) -> list[str]:
    """The ids that `git log` would show, newest first."""
    return _list(repository, *_parse(repository, spelling))


def outside_git(old: str, new: str) -> Revision:
    for operand in (old, new):
        if not os.path.exists(operand):
            raise UsageError(f"{operand}: no such file or folder")
    if os.path.isdir(old) != os.path.isdir(new):
        raise UsageError("--no-index compares two files or two folders, not one of each")
    if os.path.isdir(old):
        before, after = FolderTree(Path(old)), FolderTree(Path(new))
        change = _change(before, after, {*before.paths(), *after.paths()}, None)
    else:
        name = next(filter(is_c, (Path(new).name, Path(old).name)), f"{Path(new).name}.c")
        # Even two equal files count as changed, since their folders' headers may differ.
        files = [FileChange(name, name)]
        change = Change(LoneFile(Path(old), name), LoneFile(Path(new), name), files)
    return Revision(change, old, new, f"{old} -> {new}")


def against_parent(repository: Repository, commit: Commit) -> Revision:
    change = _stored_change(repository, repository.parent(commit), _tree(repository, commit))
    return Revision(change, commit.parent, commit.id, commit.subject, [commit.message])


def _since_merge_base(repository: Repository, spelling: str, ends: list[str]) -> Revision:
    # rev-parse spells A...B as B, A, and then each merge base with a caret.
    if len(ends) < 3:
        remedy = "run `git fetch --unshallow`" if repository.shallow else "use A..B"
        raise UsageError(f"the two ends of `{spelling}` have no merge base here; {remedy}")
    tip, base = repository.commit(ends[0]), repository.commit(ends[2].removeprefix("^"))
    ids = _list(repository, "--no-merges", tip.id, f"^{ends[1]}")
    messages = [repository.commit(id).message for id in ids]
    change = _stored_change(repository, base, _tree(repository, tip))
    return Revision(change, base.id, tip.id, spelling, messages or [""])


def _parse(repository: Repository, spelling: str) -> list[str]:
    """Object ids, with a caret before those that a range leaves out."""
    with suppress(GitFailed):
        if not spelling.startswith(("-", "^")):
            ends = repository.git("rev-parse", spelling, "--").split("\n")[:-1]
            if ends and (len(ends) > 1 or ends[0] in repository.objects):
                return ends
    if os.path.exists(spelling) and spelling != "..":
        remedy = "paths go after `--`"
    elif repository.shallow:
        remedy = "this clone is shallow, so try `git fetch --unshallow`"
    else:
        remedy = "`git log --oneline` lists the commits"
    raise UsageError(f"unknown revision `{spelling}`; {remedy}")


def _list(repository: Repository, *arguments: str) -> list[str]:
    return repository.git("rev-list", "--topo-order", *arguments, "--").split()


def _root(repository: Repository) -> Path:
    if repository.root is None:
        raise UsageError("there is no work tree here; name a commit, as in `git verify HEAD`")
    return repository.root


def head(repository: Repository) -> Commit | None:
    objects = repository.objects
    return None if objects.head_is_unborn else repository.commit(str(objects.head.target))


def _tree(repository: Repository, commit: Commit | None) -> StoredTree:
    return StoredTree(repository, commit.tree if commit else None)


def _stored_change(repository: Repository, base: Commit | None, new: StoredTree) -> Change:
    old = _tree(repository, base)
    disk = FolderTree(repository.root) if repository.root else None
    return _change(old, new, new.differing_from(old), disk)


def _change(old: Snapshot, new: Snapshot, paths: Iterable[str], disk: Snapshot | None) -> Change:
    return Change(old, new, changed_files(old, new, paths), disk)
