"""`residual`: what a change leaves to verify of one function's asserts."""

import sys
from itertools import islice
from typing import Annotated, cast

import typer

from gitverify.cli import options
from gitverify.cli.invocation import Invocation, select
from gitverify.errors import UsageError
from gitverify.schedule.request import DEFAULT_BUDGET, Request
from gitverify.schedule.residual import Form, residual_of
from gitverify.settings import load_settings

_FORMS = ("c", "automaton", "dot")


def residual(
    context: typer.Context,
    operands: Annotated[list[str] | None, typer.Argument(metavar="[REV]")] = None,
    function: Annotated[
        str, typer.Option("--function", metavar="NAME", help="Where executions start.")
    ] = "main",
    format: Annotated[
        str,
        typer.Option(
            "--format",
            metavar="|".join(_FORMS),
            help="The residual program, or the condition for CPAchecker or for Graphviz.",
        ),
    ] = "c",
    staged: Annotated[bool, typer.Option("--staged", help="Compare the index with HEAD.")] = False,
    no_index: Annotated[
        bool, typer.Option("--no-index", help="Compare two files or folders.")
    ] = False,
    budget: options.Budget = DEFAULT_BUDGET,
    cc: options.Compiler = None,
) -> None:
    """Print a C program that has the executions which a change modified, for any verifier.

    The change is named as for `git verify`. Exit status: 0 it was printed, 2 could not run.
    """
    if format not in _FORMS:
        raise UsageError(f"--format takes {' or '.join(_FORMS)}, not `{format}`")
    invocation: Invocation = context.obj
    repository, revisions, paths = select(operands or [], invocation.paths, staged, no_index)
    changes = [revision.change for revision in islice(revisions, 2)]
    if len(changes) != 1:
        raise UsageError("a residual is of one change: name one commit, or A...B for a branch")
    request = Request(
        settings=load_settings([changes[0].new, changes[0].generated]),
        compiler=options.compiler_command(cc),
        budget=budget,
        function=function,
        paths=options.from_root(paths, repository.root if repository else None),
    )
    text, warning = residual_of(changes[0], request, cast(Form, format))
    if warning:
        invocation.warn(warning)
    sys.stdout.write(text)
