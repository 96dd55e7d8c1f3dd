"""Bare `git verify`: compare versions."""

import re
from time import monotonic
from typing import Annotated

import typer

from gitverify import __version__
from gitverify.app.run import Run
from gitverify.cli import options
from gitverify.cli.invocation import Invocation, select, write
from gitverify.git.revisions import history


@options.verifying
def verify(
    context: typer.Context,
    format: str,
    expect: str | None,
    no_notes: bool,
    operands: Annotated[list[str] | None, typer.Argument(metavar="REV", hidden=True)] = None,
    staged: options.Staged = False,
    no_index: options.NoIndex = False,
    cluster: options.Cluster = None,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Say which C functions a change provably left as they were, and how the others differ.

    \b
    git verify                     the work tree against HEAD
    git verify --staged            the index against HEAD
    git verify REV                 one commit against its first parent
    git verify A..B                each commit of the range, oldest first
    git verify A...B               the merge base against B, as one change
    git verify --no-index OLD NEW  two files or folders
    git verify ... -- PATH...      only the functions in these files
    git verify check [REV]         the declared properties of one revision
    git verify bisect A..B ...     the first commit that broke a property or changed a function
    git verify show [REV]          the stored verdicts on a commit
    git verify log [RANGE]         the stored verdicts, one line a commit
    git verify explain [REV]       the verdicts, with each proof's invariants
    git verify residual [REV]      the modified executions, as a program for any verifier
    git verify linearize FILE      linear forms of the nonlinear guards
    git verify hook install        verify each commit and push
    git verify notes push|fetch    share the stored verdicts
    git verify doctor              see which files can be read, and why not
    git verify init                write a settings file
    git verify demo                see each verdict in a small repository

    Exit status: 0 passed, 1 failed, 2 could not run, 3 a claim or a property was left unknown.
    """
    if version:
        print(f"gitverify {__version__}")
        return
    invocation: Invocation = context.obj
    repository, changes, paths = select(operands or [], invocation.paths, staged, no_index)
    request = options.request(context, paths, repository.root if repository else None)
    notes = None if no_notes else repository
    messages = invocation.messages
    run = Run(request, messages.progress, invocation.warn, bool(expect), notes, repository, cluster)
    is_range = messages.interactive and operands and re.search(r"(?<!\.)\.\.(?!\.)", operands[0])
    total = len(history(repository, operands[0])) if repository and operands and is_range else 0
    reports = run.reports(changes, monotonic() - invocation.started, total, format == "html")
    raise typer.Exit(write(reports, format, messages))
