"""`hook`: install and remove git's hooks, and be what they run."""

import os
import sys
from typing import Annotated

import typer

from gitverify.cli import options
from gitverify.cli.failures import explain
from gitverify.cli.invocation import Invocation
from gitverify.cli.stages import Stages, is_in_ci
from gitverify.errors import UsageError
from gitverify.git.hooks import STAGES, Hooks
from gitverify.git.repository import Repository

_BLOCKED = 10
"""The status that stops git. It is not 1, which a Python that cannot start also gives."""


def hook(
    context: typer.Context,
    action: Annotated[str, typer.Argument(metavar="install|uninstall|run")],
    operands: Annotated[list[str] | None, typer.Argument(metavar="STAGE", hidden=True)] = None,
    budget: Annotated[
        str | None,
        typer.Option(
            "--budget",
            metavar="SECONDS",
            help="For run: as for verify. [default: git config verify.budget, 40]",
        ),
    ] = None,
    cc: options.Compiler = None,
) -> None:
    """Verify each commit and push. Earlier hooks still run, and uninstall puts them back."""
    invocation: Invocation = context.obj
    if action == "run":
        _run(invocation, operands or [""], budget, cc)
    elif action not in ("install", "uninstall") or operands:
        raise UsageError("write `git verify hook install` or `git verify hook uninstall`")
    elif budget or cc:
        raise UsageError("hooks take these from `git config verify.budget` and `verify.cc`")
    else:
        try:
            (_install if action == "install" else _uninstall)(Hooks(Repository()))
        except OSError as error:
            raise UsageError(f"cannot change {error.filename}: {error.strerror}") from None


def _install(hooks: Hooks) -> None:
    moved = hooks.install(os.path.abspath(sys.argv[0]))
    print(f"Installed {', '.join(STAGES)} in {hooks.folder}.")
    if moved:
        print(f"Your own {', '.join(moved)} will run first, from {hooks.earlier}.")


def _uninstall(hooks: Hooks) -> None:
    print(
        f"{'Removed the' if hooks.uninstall() else 'Found no'} gitverify hooks in {hooks.folder}."
    )


def _run(invocation: Invocation, operands: list[str], budget: str | None, cc: str | None) -> None:
    stage, *arguments = operands
    if stage not in (*STAGES, "framework"):
        raise UsageError(f"`hook run` takes one of {', '.join(STAGES)} and framework")
    if stage == "commit-msg" and not arguments:
        raise UsageError("`hook run commit-msg` needs the file that holds the message")
    try:
        stages = Stages(Repository(), invocation, budget, cc)
        blocked = {
            "pre-commit": stages.pre_commit,
            "commit-msg": lambda: stages.commit_msg(arguments[0]),
            "post-commit": stages.post_commit,
            "pre-push": stages.pre_push,
            "framework": stages.framework,
        }[stage]()
    except Exception as error:
        if stage == "framework" and is_in_ci():
            raise
        invocation.warn(f"gitverify's {stage} hook was skipped: {explain(error)}")
        return
    raise typer.Exit(_BLOCKED if blocked else 0)
