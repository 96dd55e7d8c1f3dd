"""`explain`: the verdicts on a change, each proof with its alignment and invariants."""

from collections.abc import Iterable
from typing import Annotated

import typer

from gitverify.app.run import Run
from gitverify.cli import options
from gitverify.cli.invocation import Invocation, select, write
from gitverify.errors import UsageError
from gitverify.git.revisions import Revision
from gitverify.report.assumptions import with_worded_assumptions
from gitverify.schedule.request import Request
from gitverify.settings import load_settings


@options.verifying
def explain(
    context: typer.Context,
    format: str,
    expect: str | None,
    operands: Annotated[list[str] | None, typer.Argument(metavar="[REV]")] = None,
    staged: options.Staged = False,
    no_index: options.NoIndex = False,
    dot: Annotated[
        bool, typer.Option("--dot", help="Print the edited functions' graphs for Graphviz.")
    ] = False,
) -> None:
    """Verify a change, and show how each proof aligned the loops and what held in them."""
    invocation: Invocation = context.obj
    repository, changes, paths = select(operands or [], invocation.paths, staged, no_index)
    request = options.request(context, paths, repository.root if repository else None)
    if dot:
        if format != "text":
            raise UsageError(f"--dot prints graphs, so it takes no --format {format}")
        _print_graphs(changes, request, invocation)
        return
    messages = invocation.messages
    run = Run(request._replace(explains=True), messages.progress, invocation.warn, bool(expect))
    reports = map(with_worded_assumptions, run.reports(changes, draws=format == "html"))
    raise typer.Exit(write(reports, format, messages))


def _print_graphs(changes: Iterable[Revision], request: Request, invocation: Invocation) -> None:
    from gitverify.app.exhibits import exhibits
    from gitverify.export.drawing import Drawing, as_dot

    drawings: list[Drawing] = []
    for change in (revision.change for revision in changes):
        settings = load_settings([change.new, change.generated])
        found = exhibits(change, request._replace(settings=settings))
        for (_, name), exhibit in found.items():
            drawings += exhibit.drawings
            if exhibit.old and exhibit.new and not exhibit.drawings:
                invocation.warn(f"{name} could not be drawn")
    if not drawings:
        raise UsageError("there is no edited function to draw; --function NAME draws any")
    print(as_dot(drawings), end="")
