"""The changes that an event on GitHub is about, fetched into the runner's checkout."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from gitverify.git import remotes, revisions
from gitverify.git.repository import GitFailed, Repository
from gitverify.git.revisions import Revision

REMOTE = "origin"

Payload = dict[str, Any]


def event_changes(
    repository: Repository, event: Payload, each_commit: bool, warn: Callable[[str], None]
) -> Iterable[Revision]:
    if request := event.get("pull_request"):
        tip, known = request["head"]["sha"], [request["base"]["sha"]]
    elif group := event.get("merge_group"):
        tip, known = group["head_sha"], [group["base_sha"]]
    elif "after" in event:
        if revisions.is_null(event["after"]):
            return []
        remotes.obtain(repository, REMOTE, event["after"])
        tip, known = repository.commit(event["after"]).id, _before_push(repository, event)
        each_commit = True
        if not known:
            warn("nothing is known from before this push, so only its last commit is verified")
    else:
        tip, known = revisions.one_commit(repository, "HEAD").id, []
    if not known:
        remotes.obtain_parent(repository, REMOTE, tip)
        return revisions.committed(repository, tip)
    remotes.deepen(repository, REMOTE, tip, known)
    if each_commit:
        return revisions.each(repository, revisions.added_commits(repository, [tip], known))
    changes = revisions.committed(repository, f"{known[0]}...{tip}")
    return [change._replace(subject=f"{known[0][:7]}...{tip[:7]}") for change in changes]


def named_changes(repository: Repository, spelling: str) -> Iterable[Revision]:
    """Any spelling may reach any way back, so this takes the whole history."""
    if repository.shallow:
        repository.git("fetch", "--unshallow", "--no-recurse-submodules", REMOTE)
    return revisions.committed(repository, spelling)


def is_from_fork(event: Payload) -> bool:
    request = event.get("pull_request")
    # The head's repository is null once the fork has been deleted.
    return bool(request and (request["head"]["repo"] or {}).get("id") != event["repository"]["id"])


def _before_push(repository: Repository, event: Payload) -> list[str]:
    """Commits whose history the push did not bring: the ref's last tip, and the default branch."""
    known = []
    if not revisions.is_null(event["before"]):
        try:
            remotes.obtain(repository, REMOTE, event["before"])
            known.append(event["before"])
        except GitFailed:
            if not event.get("forced"):  # Only a force push can leave its old tip unreachable.
                raise
    default = f"refs/heads/{event['repository']['default_branch']}"
    if event["ref"] != default and (tip := remotes.remote_tip(repository, REMOTE, default)):
        known.append(tip)
    return known
