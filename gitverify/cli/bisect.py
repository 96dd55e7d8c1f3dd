"""`bisect`: the first commit that broke a property or changed a function."""

import sys
from typing import Annotated

import typer

from gitverify.app.bisection import Bisection
from gitverify.app.gate import Status
from gitverify.cli import options
from gitverify.cli.invocation import Invocation, chosen_properties
from gitverify.errors import UsageError
from gitverify.git import revisions
from gitverify.git.repository import Repository
from gitverify.git.trees import FolderTree, StoredTree
from gitverify.report import FORMATS
from gitverify.report.text import write_suspects
from gitverify.settings import load_settings


@options.verifying
def bisect(
    context: typer.Context,
    format: str,
    function: str | None,
    span: Annotated[str, typer.Argument(metavar="A..B", help="The commits to search.")],
    name: options.Property = None,
) -> None:
    """Find the first commit that broke a declared property, or changed a --function's behaviour.

    The properties are those of the work tree, so one declared today can be traced back.

    Exit status: 0 no commit did, 1 one did, 2 could not run, 3 one could not be cleared.
    """
    invocation: Invocation = context.obj
    if ".." not in span or "..." in span:
        raise UsageError(f"bisect takes a range A..B, not `{span}`")
    if name and function:
        raise UsageError("bisect takes --property or --function, not both")
    repository = Repository()
    ids = revisions.history(repository, span)
    if not ids:
        raise UsageError(f"the range `{span}` has no commits")
    tip = StoredTree(repository, repository.commit(ids[0]).tree)
    settings = load_settings([FolderTree(repository.root) if repository.root else None, tip])
    request = options.request(context, invocation.paths, repository.root)
    request = request._replace(settings=settings)
    properties = [] if function else chosen_properties(request, name)
    bisection = Bisection(request, properties, invocation.messages.progress)
    suspects = list(bisection.suspects(revisions.committed(repository, span)))
    invocation.messages.clear_progress()
    if function and not bisection.checked and not bisection.is_defined_in(tip):
        raise UsageError(f"no function `{function}` is defined at the end of `{span}`")
    if format == "text":
        deed = f"changed {function}" if function else f"broke {name or 'a property'}"
        found = bisection.status is Status.FAILED
        finding = (
            f"{(suspects[-1].new or '')[:7]} is the first commit that" if found else "No commit"
        )
        doubt = ", unless an undecided one did" if len(suspects) > found else ""
        effort = f"{bisection.checked} of the {bisection.seen} commits searched could affect it"
        write_suspects(suspects, f"{finding} {deed}{doubt} ({effort}).", sys.stdout)
    else:
        FORMATS[format](suspects, sys.stdout)
    raise typer.Exit(bisection.status)
