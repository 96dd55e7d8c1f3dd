"""`check`: the declared properties of one revision."""

from time import monotonic
from typing import Annotated

import typer

from gitverify.cli import options
from gitverify.cli.invocation import Invocation, chosen_properties, write
from gitverify.deadline import Deadline
from gitverify.git import revisions
from gitverify.git.repository import Repository
from gitverify.schedule.properties.guard import check_all
from gitverify.settings import load_settings
from gitverify.verdict import CommitReport


@options.verifying
def check(
    context: typer.Context,
    format: str,
    budget: float,
    spelling: Annotated[
        str | None, typer.Argument(metavar="[REV]", help="A commit. [default: the work tree]")
    ] = None,
    name: options.Property = None,
) -> None:
    """Check the properties that .gitverify.toml declares, at one revision.

    Exit status: 0 all hold, 1 one fails, 2 could not run, 3 one was left unknown.
    """
    invocation: Invocation = context.obj
    repository = Repository()
    revision = _revision(repository, spelling)
    change = revision.change
    settings = load_settings([change.new, change.generated])
    request = options.request(context, invocation.paths, repository.root)
    request = request._replace(settings=settings, insists=True)
    deadline = Deadline(budget - (monotonic() - invocation.started))
    messages = invocation.messages
    verdicts = check_all(
        change, chosen_properties(request, name), request, deadline, messages.progress
    )
    subject = f"{revision.new[:7]} {revision.subject}" if revision.new else revision.subject
    report = CommitReport(None, revision.new, subject, committed=False, properties=verdicts)
    raise typer.Exit(write([report], format, messages))


def _revision(repository: Repository, spelling: str | None) -> revisions.Revision:
    if spelling is None:
        return revisions.work_tree(repository)
    commit = revisions.one_commit(repository, spelling)
    # Only `old(f)` needs the parent, so the edge of a shallow clone is no error.
    if repository.shallow and commit.parent and commit.parent not in repository.objects:
        commit = commit._replace(parent=None)
    return revisions.against_parent(repository, commit)
