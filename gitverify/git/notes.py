"""Lines of text attached to commits under `refs/notes/verify`, safe with many writers at once."""

from __future__ import annotations

import os
import random
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import pygit2

from gitverify.deadline import Deadline
from gitverify.errors import UsageError
from gitverify.git.remotes import fetch, remote_tip
from gitverify.git.repository import FOLDER_MODE, GitFailed, Repository

NOTES_REF = "refs/notes/verify"

_FILE_MODE = 0o100644
_RETRY_SECONDS = 120
_MOST_STALLS = 5
_MOST_ROUNDS = 8
_NAME, _EMAIL = "gitverify", "gitverify@localhost"

_T = TypeVar("_T")


class NoteNotWritten(Exception):
    """The repository is read-only, full or locked."""


def read_note(repository: Repository, commit: str) -> list[str]:
    return _find(repository, _tree(repository, _tip(repository)), commit)[1]


def update_note(
    repository: Repository, commit: str, edit: Callable[[list[str]], list[str]]
) -> None:
    """Replace a note's lines by `edit(lines)`, starting again whenever another writer is first."""
    try:
        _race(lambda: _tip(repository), lambda tip: _write(repository, tip, commit, edit))
    except (UsageError, pygit2.GitError, OSError) as failure:
        raise NoteNotWritten(str(failure)) from None


def fetch_notes(repository: Repository, remote: str) -> bool:
    """Merge a remote's notes into ours, and give whether that brought anything."""
    return _take_in(repository, remote, remote_tip(repository, remote, NOTES_REF))


def push_notes(repository: Repository, remote: str) -> bool:
    """Merge a remote's notes into ours and send the result. Give whether it had anything new."""

    def attempt(theirs: str | None) -> bool:
        _take_in(repository, remote, theirs)
        if (ours := _tip(repository)) == theirs:
            return False
        alone = ("--no-follow-tags", "--no-recurse-submodules")
        repository.git("push", *alone, "--", remote, f"{ours}:{NOTES_REF}")
        return True

    return _race(lambda: remote_tip(repository, remote, NOTES_REF), attempt)


def _race(read_tip: Callable[[], str | None], move_from: Callable[[str | None], _T]) -> _T:
    """Move a ref from where it is, starting again whenever another writer moves it first."""
    deadline = Deadline(_RETRY_SECONDS)
    stalls = losses = 0
    while True:
        started, tip = time.monotonic(), read_tip()
        try:
            return move_from(tip)
        except GitFailed:
            # Losing to another writer moves the ref. A failure that does not is likely to last.
            stalls = stalls + 1 if read_tip() == tip else 0
            if stalls > _MOST_STALLS or deadline.passed:
                raise
            # One writer wins each round, so the others spread out over more and more rounds.
            losses += not stalls
            rounds = 0 if stalls else min(losses, _MOST_ROUNDS)
            time.sleep(random.uniform(0, 0.02 + rounds * (time.monotonic() - started)))


def _take_in(repository: Repository, remote: str, theirs: str | None) -> bool:
    if theirs is None:
        return False
    if theirs not in repository.objects:
        fetch(repository, remote, [NOTES_REF])

    def attempt(ours: str | None) -> bool:
        merged = _merged(repository, ours, theirs) if ours else theirs
        repository.git("update-ref", NOTES_REF, merged, ours or "")
        return merged != ours

    return _race(lambda: _tip(repository), attempt)


def _merged(repository: Repository, ours: str, theirs: str) -> str:
    # `git notes merge` moves its ref without checking for other writers, so it gets its own.
    scratch = f"{NOTES_REF}-merge-{os.urandom(8).hex()}"
    identity = {
        f"GIT_{role}_{field}": value
        for role in ("AUTHOR", "COMMITTER")
        for field, value in (("NAME", _NAME), ("EMAIL", _EMAIL))
    }
    try:
        repository.git("update-ref", scratch, ours)
        repository.git("notes", "--ref", scratch, "merge", "-scat_sort_uniq", theirs, **identity)
        return repository.git("rev-parse", scratch)
    finally:
        repository.git("update-ref", "-d", scratch)


def _write(
    repository: Repository, tip: str | None, commit: str, edit: Callable[[list[str]], list[str]]
) -> None:
    objects = repository.objects
    tree = _tree(repository, tip)
    path, lines = _find(repository, tree, commit)
    edited = sorted(set(edit(lines)))
    if edited == lines:
        return
    blob = objects.create_blob("".join(f"{line}\n" for line in edited).encode())
    author = pygit2.Signature(_NAME, _EMAIL)
    new_tip = objects.create_commit(
        None,
        author,
        author,
        f"Verdicts on {commit}\n",
        _insert(repository, tree, path, blob),
        [tip] if tip else [],
    )
    repository.git("update-ref", NOTES_REF, str(new_tip), tip or "")


def _tip(repository: Repository) -> str | None:
    try:
        reference = repository.objects.references.get(NOTES_REF)
    except pygit2.GitError as failure:
        raise UsageError(f"the notes are damaged; run `git fsck` ({failure})") from None
    return str(reference.resolve().target) if reference else None


def _tree(repository: Repository, tip: str | None) -> pygit2.Oid | None:
    return repository.commit(tip).tree if tip else None


def _find(
    repository: Repository, tree: pygit2.Oid | None, name: str
) -> tuple[list[str], list[str]]:
    """Where a note is or belongs, and its lines. git spreads notes over folders to any depth."""
    folders: list[str] = []
    while tree:
        listing = repository.listing(tree)
        if name in listing:
            text = repository.blob(listing[name][1]).decode(errors="replace")
            return [*folders, name], [line for line in text.split("\n") if line]
        mode, tree = listing.get(name[:2], (0, None))
        if mode != FOLDER_MODE:
            break
        folders.append(name[:2])
        name = name[2:]
    return ([*folders, name] if folders else [name[:2], name[2:]]), []


def _insert(
    repository: Repository, tree: pygit2.Oid | None, path: Sequence[str], blob: pygit2.Oid
) -> pygit2.Oid:
    builder = repository.objects.TreeBuilder(tree) if tree else repository.objects.TreeBuilder()
    name, *below = path
    if below:
        folder = builder.get(name)
        subtree = _insert(repository, None if folder is None else folder.id, below, blob)
        builder.insert(name, subtree, FOLDER_MODE)
    else:
        builder.insert(name, blob, _FILE_MODE)
    return builder.write()
