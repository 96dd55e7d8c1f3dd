"""The options that commands share, and how they become a `Request`."""

from __future__ import annotations

import inspect
import math
import os
import shlex
from collections.abc import Callable, Sequence
from functools import wraps
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

import typer

from gitverify.errors import UsageError
from gitverify.git.repository import configured
from gitverify.report import FORMATS
from gitverify.schedule.request import DEFAULT_BUDGET, VERIFIERS, Request
from gitverify.schedule.verifiers import checked


def _choice(flag: str, choices: Sequence[str], help: str) -> Any:
    def check(value: str | None) -> str | None:
        if value is not None and value not in choices:
            raise UsageError(f"{flag} takes {' or '.join(choices)}, not `{value}`")
        return value

    return typer.Option(flag, metavar="|".join(choices), callback=check, help=help)


def _positive(seconds: float) -> float:
    if not 0 < seconds < math.inf:
        raise UsageError(f"--budget takes a positive number of seconds, not {seconds:g}")
    return seconds


Format = Annotated[str, _choice("--format", list(FORMATS), "How to write the report.")]
Verifier = Annotated[
    str,
    typer.Option(
        "--verifier",
        metavar="NAME[,NAME...]",
        callback=checked,
        help=f"Prove by {', '.join(VERIFIERS)} or an outside tool, or by several at once.",
    ),
]
Expect = Annotated[
    str | None, _choice("--expect", ["equivalent"], "Fail if any behaviour changed.")
]
Budget = Annotated[
    float,
    typer.Option(
        "--budget",
        metavar="SECONDS",
        callback=_positive,
        help="Sets one commit's effort, and caps its time.",
    ),
]
Function = Annotated[
    str | None,
    typer.Option("--function", metavar="NAME", help="Judge this function alone, changed or not."),
]
Property = Annotated[
    str | None, typer.Option("--property", metavar="NAME", help="Only this declared property.")
]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", metavar="N", min=1, help="Workers at once. [default: all cores]"),
]
Repro = Annotated[
    Path | None,
    typer.Option("--repro", metavar="DIR", help="Write a standalone C file for each witness."),
]
Compiler = Annotated[
    str | None,
    typer.Option(
        "--cc", metavar="COMMAND", help="The C compiler. [default: git config verify.cc, $CC, cc]"
    ),
]
Staged = Annotated[bool, typer.Option("--staged", help="Compare the index with HEAD.")]
NoIndex = Annotated[bool, typer.Option("--no-index", help="Compare two files or folders.")]
NoNotes = Annotated[bool, typer.Option("--no-notes", help="Do not store the verdicts.")]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Reuse nothing from earlier runs.")]
Cluster = Annotated[
    str | None,
    typer.Option("--cluster", metavar="ADDRESS", help="Verify on this Dask scheduler's workers."),
]

_OF_VERIFYING: dict[str, tuple[object, object]] = {
    "format": (Format, "text"),
    "budget": (Budget, DEFAULT_BUDGET),
    "function": (Function, None),
    "expect": (Expect, None),
    "verifier": (Verifier, "auto"),
    "jobs": (Jobs, None),
    "repro": (Repro, None),
    "cc": (Compiler, None),
    "no_notes": (NoNotes, False),
    "no_cache": (NoCache, False),
}


def verifying(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of all that verify. It names those that it needs by itself."""
    own = inspect.signature(command).parameters
    shared = [
        Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
        for name, (annotation, default) in _OF_VERIFYING.items()
    ]
    others = [p.replace(kind=p.KEYWORD_ONLY) for p in own.values() if p.name not in _OF_VERIFYING]

    @wraps(command)
    def with_options(**given: object) -> None:
        command(**{name: given[name] for name in own})

    vars(with_options)["__signature__"] = inspect.Signature([*others, *shared])
    with_options.__annotations__ = {}  # The plain types of `command` would hide the options.
    return with_options


def request(context: typer.Context, paths: Sequence[str], root: Path | None) -> Request:
    """From the options of a `verifying` command."""
    given = context.params
    return Request(
        compiler=compiler_command(given["cc"]),
        budget=given["budget"],
        jobs=given["jobs"] or all_cores(),
        function=given["function"],
        paths=from_root(paths, root),
        verifier=given["verifier"],
        repro=repro_folder(given["repro"] and Path(given["repro"])),
        cache=not given["no_cache"],
    )


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def compiler_command(option: str | None) -> tuple[str, ...]:
    text = option or configured("verify.cc") or os.environ.get("CC", "")
    try:
        program, *arguments = shlex.split(text) or ["cc"]
    except ValueError as error:
        raise UsageError(f"cannot read the compiler command `{text}`: {error}") from None
    # Compilers run in scratch folders, where a relative path would mean something else.
    return (os.path.abspath(program) if os.sep in program else program, *arguments)


def repro_folder(option: Path | None) -> Path | None:
    if option is None:
        return None
    try:
        option.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"--repro: cannot make the folder {option}: {error.strerror}") from None
    return option.resolve()


def from_root(paths: Sequence[str], root: Path | None) -> tuple[str, ...]:
    """Paths as the user typed them, made relative to the root. With no root, they already are."""
    relative = [os.path.relpath(path, root) for path in paths]
    for typed, path in zip(paths, relative, strict=True):
        if path.split(os.sep)[0] == os.pardir:
            raise UsageError(f"the path `{typed}` is outside the project")
    return () if os.curdir in relative else tuple(relative)
