"""`linearize`: the linear form of each nonlinear guard in a file."""

import sys
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Annotated

import typer

from gitverify.app.linearize import linearize_file
from gitverify.cli import options
from gitverify.cli.invocation import Invocation
from gitverify.deadline import Deadline
from gitverify.errors import UsageError
from gitverify.git.repository import GitFailed, run_git
from gitverify.git.trees import FolderTree, LoneFile, read_file
from gitverify.report.linearize import FORMATS, write_source
from gitverify.schedule.request import Request
from gitverify.settings import load_settings
from gitverify.tree import Tree


@options.verifying
def linearize(
    context: typer.Context,
    format: str,
    budget: float,
    function: str | None,
    jobs: int | None,
    cc: str | None,
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="A C file.")] = None,
    source: Annotated[
        bool, typer.Option("--source", help="Print the rewritten C, not the report.")
    ] = False,
) -> None:
    """Replace each nonlinear guard in a file with a linear one that is proved to branch alike.

    The file itself is never changed. Exit status: 0 it ran, 2 could not run.
    """
    invocation: Invocation = context.obj
    files = [*filter(None, [file]), *map(Path, invocation.paths)]
    if len(files) != 1:
        raise UsageError("name one C file: git verify linearize FILE")
    if source and format != "text":
        raise UsageError(f"--source prints C, so it takes no --format {format}")
    if format not in FORMATS:
        raise UsageError(f"linearize writes {' or '.join(FORMATS)}, not {format}")
    tree, path = _project_of(files[0])
    request = Request(
        settings=load_settings([tree]),
        compiler=options.compiler_command(cc),
        jobs=jobs or options.all_cores(),
        function=function,
        budget=budget,
    )
    deadline = Deadline(budget - (monotonic() - invocation.started))
    listing = linearize_file(tree, path, request, deadline, with_edits=source)
    for name, cause in listing.skipped.items():
        invocation.warn(f"{name} was not examined: {cause}")
    for guard in listing.guards:
        if source and not guard.edit:
            cause = (
                guard.reason
                or f"it equals `{guard.linear}`, but that could not be put in its place"
            )
            invocation.warn(f"{path}:{guard.line}: `{guard.original}` stays: {cause}")
    (write_source if source else FORMATS[format])(listing, sys.stdout)


def _project_of(file: Path) -> tuple[Tree, str]:
    """The work tree that the file is in, or else its folder; and its path there."""
    read_file(file)
    file = file.resolve()
    with suppress(GitFailed, ValueError):
        root = Path(run_git("rev-parse", "--show-toplevel", folder=file.parent)).resolve()
        return FolderTree(root), file.relative_to(root).as_posix()
    return LoneFile(file, file.name), file.name
