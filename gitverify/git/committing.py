"""What a hook can find out about the commit that git is making."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gitverify.git.repository import Commit, Repository
from gitverify.git.revisions import head
from gitverify.git.trees import read_file

_SCISSORS = r"(?m)^\S+ -{24} >8 -{24}\r?$"


def is_committing() -> bool:
    return "GIT_INDEX_FILE" in os.environ


def is_merging(repository: Repository) -> bool:
    return (repository.git_dir / "MERGE_HEAD").exists() or (
        _is_amending() and bool(repository.git("rev-list", "--merges", "--no-walk", "HEAD"))
    )


def future_parent(repository: Repository) -> Commit | None:
    current = head(repository)
    return repository.parent(current) if current and _is_amending() else current


def future_message(repository: Repository, file: Path) -> str:
    """The message without the comments and the diff that git shows in an editor."""
    text = read_file(file).decode("utf-8-sig", "replace")
    if os.environ.get("GIT_EDITOR") == ":":  # How git tells a hook that no editor was opened.
        return text
    comment = repository.git("config", "--default=#", "core.commentChar").replace("auto", "#")
    lines = re.split(_SCISSORS, text)[0].split("\n")
    return "\n".join(line for line in lines if not line.startswith(comment))


def _is_amending() -> bool:
    """git tells hooks nothing of `--amend`, so this reads the command that started them."""
    with suppress(OSError, subprocess.CalledProcessError):
        for words in _ancestors():
            if words and os.path.basename(words[0]) == "git":
                return any(len(word) > 3 and "--amend".startswith(word) for word in words)
    return False


def _ancestors() -> Iterator[list[str]]:
    """The command line of each process above this one."""
    process = os.getppid()
    while process:
        if sys.platform == "linux":
            words = os.fsdecode(Path(f"/proc/{process}/cmdline").read_bytes()).split("\0")
            parent = Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()[1]
        else:
            listing = ["ps", "-ww", "-o", "ppid=", "-o", "args=", "-p", str(process)]
            parent, *words = os.fsdecode(subprocess.check_output(listing)).split()
        yield words
        process = int(parent)
