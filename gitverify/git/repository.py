"""Finding a repository and reading its objects.

git itself interprets whatever the user can spell or configure (revisions, the index, the
environment); pygit2 reads and writes the objects, with no process for each.
"""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import pygit2

from gitverify.errors import UsageError

FOLDER_MODE = 0o040000
LINK_MODE = 0o120000
SUBMODULE_MODE = 0o160000


class GitFailed(UsageError):
    """git exited with an error. The message is git's own."""


class Commit(NamedTuple):
    id: str
    tree: pygit2.Oid
    parent: str | None
    message: str

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0].rstrip()


Listing = Mapping[str, tuple[int, pygit2.Oid]]
"""A folder's entries: the mode and object of each name."""


def run_git(*arguments: str, folder: Path | None = None, **environment: str) -> str:
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except FileNotFoundError:
        raise UsageError("git is not on PATH; install it") from None
    if done.returncode:
        raise GitFailed(" ".join(os.fsdecode(done.stderr).removeprefix("fatal: ").split()))
    return os.fsdecode(done.stdout).removesuffix("\n")


def configured(key: str) -> str:
    """A value of git's configuration, or the empty string."""
    return run_git("config", "--default=", "--get", key)


class Repository:
    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        try:
            facts = self.git(
                "rev-parse",
                "--is-inside-work-tree",
                "--is-shallow-repository",
                "--show-object-format",
                "--absolute-git-dir",
                LC_ALL="C",
            )
        except GitFailed as failure:
            if "not a git repository" not in str(failure):
                raise
            raise UsageError(
                "not a git repository; run this inside one, "
                "or compare two files or folders with --no-index OLD NEW"
            ) from None
        inside, shallow, object_format, git_dir = facts.split("\n", 3)
        self.shallow = shallow == "true"
        self.root = Path(self.git("rev-parse", "--show-toplevel")) if inside == "true" else None
        if object_format != "sha1":
            raise UsageError(
                "this is a SHA-256 repository, which pygit2 cannot open; "
                "compare two checkouts with --no-index OLD NEW"
            )
        self.git_dir = Path(git_dir)
        """Of this work tree alone."""
        self.objects = self._open(git_dir)
        self._store = self.objects.odb
        self.listing = lru_cache(maxsize=4096)(self._listing)
        self.blob = lru_cache(maxsize=1024)(self._blob)
        """Most files are the same in both versions."""

    def _open(self, git_dir: str) -> pygit2.Repository:
        # git has just applied safe.directory, in forms that libgit2 does not understand.
        pygit2.option(pygit2.enums.Option.SET_OWNER_VALIDATION, False)
        try:
            return pygit2.Repository(git_dir, pygit2.enums.RepositoryOpenFlag.NO_SEARCH)
        except pygit2.GitError as error:
            if self.git("config", "--default=", "extensions.refStorage") == "reftable":
                raise UsageError(
                    "this repository keeps its refs in a reftable, which pygit2 cannot open; "
                    "convert it with `git refs migrate --ref-format=files`"
                ) from None
            raise UsageError(f"pygit2 cannot open this repository: {error}") from None

    def git(self, *arguments: str, **environment: str) -> str:
        return run_git(*arguments, folder=self._folder, **environment)

    def git_path(self, name: str) -> Path:
        """Where git keeps a file, after linked work trees, configuration and the environment."""
        return Path(self.git("rev-parse", "--path-format=absolute", "--git-path", name))

    def commit(self, id: str) -> Commit:
        """The commit that an object id names, through any tags."""
        try:
            commit = self._object(pygit2.Oid(hex=id)).peel(pygit2.Commit)
        except (pygit2.GitError, ValueError):
            raise UsageError(f"{id[:12]} is not a commit; name a commit, branch or tag") from None
        # `parent_ids` is empty at the edge of a shallow clone, as if history began there.
        second_line = commit.read_raw().split(b"\n", 2)[1]
        parent = second_line[7:].decode() if second_line.startswith(b"parent ") else None
        return Commit(
            str(commit.id), commit.tree_id, parent, commit.raw_message.decode(errors="replace")
        )

    def parent(self, commit: Commit) -> Commit | None:
        if commit.parent is None:
            return None
        if self.shallow and commit.parent not in self.objects:
            raise UsageError(
                f"this shallow clone lacks the parent of {commit.id[:7]}; "
                "run `git fetch --deepen=1`, or `git fetch --unshallow`"
            )
        return self.commit(commit.parent)

    def _blob(self, id: pygit2.Oid) -> bytes:
        try:
            return self._store.read(id)[1]  # In half the time that making an object takes.
        except (KeyError, pygit2.GitError, OSError):
            return self._object(id).read_raw()

    def blob_size(self, id: pygit2.Oid) -> int:
        """Without loading it. 0 for one that is absent or damaged, which `blob` deals with."""
        try:
            return self._store.read_header(id)[1]
        except (KeyError, pygit2.GitError, OSError):
            return 0

    def _listing(self, id: pygit2.Oid) -> Listing:
        tree = self._object(id)
        if not isinstance(tree, pygit2.Tree):
            raise UsageError(f"object {str(id)[:12]} should be a folder and is not; run `git fsck`")
        # A final slash keeps a submodule from being taken for a file.
        return {
            os.fsdecode(entry.raw_name or b"") + "/" * (entry.filemode == SUBMODULE_MODE): (
                entry.filemode,
                entry.id,
            )
            for entry in tree
        }

    def _object(self, id: pygit2.Oid) -> pygit2.Object:
        try:
            if (found := self.objects.get(id)) is not None:
                return found
        except (pygit2.GitError, OSError) as failure:
            raise UsageError(f"an object is damaged; run `git fsck` ({failure})") from None
        try:
            self.git("cat-file", "-t", str(id))  # In a partial clone, asking for it fetches it.
            return self.objects[id]
        except (GitFailed, KeyError) as failure:
            raise UsageError(
                f"object {str(id)[:12]} is missing; a partial clone must be able to reach "
                f"its remote, and any other needs `git fsck` ({failure})"
            ) from None
