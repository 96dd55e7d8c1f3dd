"""`show` and `log`: the verdicts that are stored as notes."""

import sys
from typing import Annotated

import typer

from gitverify.app.records import stored
from gitverify.cli import options
from gitverify.errors import UsageError
from gitverify.git import revisions
from gitverify.git.repository import Repository
from gitverify.report import FORMATS
from gitverify.report.text import write_log


def show(
    revision: Annotated[str, typer.Argument(metavar="REV", help="A commit.")] = "HEAD",
    format: options.Format = "text",
) -> None:
    """Show the verdicts that are stored on a commit."""
    repository = Repository()
    commit = revisions.one_commit(repository, revision)
    reports = list(stored(repository, commit))
    if not reports:
        short = commit.id[:7]
        raise UsageError(f"no verdicts are stored on {short}; run `git verify {short}`")
    # The text report leaves out a commit with no verdicts, but here one was asked for.
    brief = format == "text" and not any(
        report.functions or report.properties for report in reports
    )
    (write_log if brief else FORMATS[format])(reports, sys.stdout)


def log(
    span: Annotated[str, typer.Argument(metavar="RANGE", help="As for git log.")] = "HEAD",
    format: options.Format = "text",
) -> None:
    """List the commits that have stored verdicts, newest first."""
    repository = Repository()
    commits = map(repository.commit, revisions.history(repository, span))
    reports = (report for commit in commits for report in stored(repository, commit))
    (write_log if format == "text" else FORMATS[format])(reports, sys.stdout)
