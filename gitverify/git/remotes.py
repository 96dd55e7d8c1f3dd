"""Asking a remote for refs, and for as much history as a range needs."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gitverify.git.repository import Repository

_DEEPER = ("--depth=50", "--depth=1000", "--unshallow")


def remote_tip(repository: Repository, remote: str, ref: str) -> str | None:
    lines = repository.git("ls-remote", "--", remote, ref).splitlines()
    return next((line.split()[0] for line in lines if line.split()[1] == ref), None)


def fetch(repository: Repository, remote: str, wanted: Sequence[str], *options: str) -> None:
    """Fetch objects and move no ref, whatever refspecs the remote is configured with."""
    quietly = ("--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--refmap=")
    repository.git("fetch", *quietly, *options, "--", remote, *wanted)


def obtain(repository: Repository, remote: str, commit: str) -> None:
    if commit not in repository.objects:
        fetch(repository, remote, [commit], *(_DEEPER[:1] if _cut_off(repository) else ()))


def deepen(repository: Repository, remote: str, tip: str, known: Sequence[str]) -> None:
    """Fetch until it is clear which commits `tip` adds to `known`, and their parents are here."""
    for commit in (tip, *known):
        obtain(repository, remote, commit)
    for option in _DEEPER:
        if _is_deep_enough(repository, tip, known):
            return
        fetch(repository, remote, [tip, *known], option)


def obtain_parent(repository: Repository, remote: str, commit: str) -> None:
    obtain(repository, remote, commit)
    if commit in _cut_off(repository):
        fetch(repository, remote, [commit], "--depth=2")


def _is_deep_enough(repository: Repository, tip: str, known: Sequence[str]) -> bool:
    if not (edge := _cut_off(repository)):
        return True
    # A commit at the edge looks like a root, and a true root means that no common base was met.
    if repository.git("rev-list", "--max-parents=0", tip, "--not", *known):
        return False
    # A commit may only seem to be added, if the known history stops short of its time.
    added, before = _times(repository, tip, "--not", *known), _times(repository, *known)
    oldest = min(added.values(), default=math.inf)
    return all(before[commit] < oldest for commit in edge & before.keys())


def _times(repository: Repository, *span: str) -> dict[str, int]:
    lines = repository.git("rev-list", "--timestamp", *span).splitlines()
    return {commit: int(time) for time, commit in map(str.split, lines)}


def _cut_off(repository: Repository) -> set[str]:
    """The commits at which a shallow clone's history stops."""
    file = repository.git_path("shallow")
    return set(file.read_text().split()) if file.exists() else set()
