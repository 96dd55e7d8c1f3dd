"""`notes`: exchange stored verdicts with a remote."""

from typing import Annotated

import typer

from gitverify.errors import UsageError
from gitverify.git.notes import fetch_notes, push_notes
from gitverify.git.repository import Repository


def notes(
    action: Annotated[str, typer.Argument(metavar="push|fetch")],
    remote: Annotated[str, typer.Argument(metavar="REMOTE", help="A name or URL.")] = "origin",
) -> None:
    """Share the stored verdicts. Both directions merge, so nobody's records are lost."""
    if action == "push":
        sent = push_notes(Repository(), remote)
        print(f"Pushed verdicts to {remote}." if sent else f"No new verdicts for {remote}.")
    elif action == "fetch":
        got = fetch_notes(Repository(), remote)
        print(f"Merged verdicts from {remote}." if got else f"No new verdicts on {remote}.")
    else:
        raise UsageError("write `git verify notes push` or `git verify notes fetch`")
