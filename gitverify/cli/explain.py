"""`explain`: the verdicts on a change, each proof with its alignment and invariants."""

from typing import Annotated

import typer

from gitverify.cli import options
from gitverify.cli.invocation import Invocation, select, write
from gitverify.pipeline.request import DEFAULT_BUDGET
from gitverify.pipeline.run import Run


def explain(
    context: typer.Context,
    operands: Annotated[list[str] | None, typer.Argument(metavar="[REV]")] = None,
    staged: options.Staged = False,
    no_index: options.NoIndex = False,
    format: options.Format = "text",
    budget: options.Budget = DEFAULT_BUDGET,
    function: options.Function = None,
    expect: options.Expect = None,
    verifier: options.Verifier = "auto",
    jobs: options.Jobs = None,
    repro: options.Repro = None,
    cc: options.Compiler = None,
    no_notes: options.NoNotes = False,
    no_cache: options.NoCache = False,
) -> None:
    """Verify a change, and show how each proof aligned the loops and what held in them."""
    invocation: Invocation = context.obj
    repository, changes, paths = select(operands or [], invocation.paths, staged, no_index)
    request = options.request(context, paths, repository.root if repository else None)
    messages = invocation.messages
    run = Run(request._replace(explains=True), messages.progress, invocation.warn, bool(expect))
    raise typer.Exit(write(run.reports(changes), format, messages))
