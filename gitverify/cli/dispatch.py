"""Find the command that the arguments name, run it, and explain its errors."""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from inspect import signature
from types import SimpleNamespace

import typer

from gitverify.app.gate import Status
from gitverify.cli.failures import explain
from gitverify.cli.invocation import Invocation
from gitverify.cli.options import all_cores
from gitverify.cli.parsing import parse, while_importing
from gitverify.report.terminal import RED, Terminal, inert
from gitverify.settings import FILE_NAME

_MODULES = {
    "action": "action",
    "bisect": "bisect",
    "check": "check",
    "completion": "completion",
    "demo": "demo",
    "doctor": "doctor",
    "explain": "explain",
    "hook": "hook",
    "init": "init",
    "linearize": "linearize",
    "log": "stored",
    "notes": "notes",
    "residual": "residual",
    "show": "stored",
}
"""Each named command is the function of its name in a module that is imported only for it."""
NAMES = tuple(_MODULES)
_ENGINES = [
    f"gitverify.{name}"
    for name in (
        *("schedule.compare", "impact.impact", "c.lowering.syntax", "program.source"),
        *("semantics.concrete", "kernel.product", "engines.prover", "engines.fuzz"),
        "schedule.functions",
    )
]
"""In short steps, since a change with no C should not wait for them."""


def function_of(name: str) -> Callable[..., None]:
    """A command, or with no name the bare one. A group could not take a revision for a name."""
    module, function = (_MODULES[name], name) if name else ("verify", "verify")
    found: Callable[..., None] = getattr(import_module(f"gitverify.cli.{module}"), function)
    return found


def dispatch(arguments: list[str], started: float) -> int:
    """Run the command that the arguments name, and give the exit status."""
    name = arguments[0] if arguments and arguments[0] in _MODULES else ""
    paths: list[str] = []
    arguments = arguments[1:] if name else arguments
    if "--" in arguments:
        split = arguments.index("--")
        arguments, paths = arguments[:split], arguments[split + 1 :]
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    messages = Terminal(sys.stderr)
    try:
        function = function_of(name)
        parsing = partial(parse, function, f"git verify {name}".strip(), arguments)
        # A settings file needs pydantic in this process as well.
        overlaps = not name and all_cores() > 1 and not os.path.exists(FILE_NAME)
        values = while_importing(_ENGINES, parsing) if overlaps else parsing()
        if "context" in signature(function).parameters:
            invocation = Invocation(paths, started, messages)
            values["context"] = SimpleNamespace(obj=invocation, params=dict(values))
        function(**values)
    except typer.Exit as stop:
        return stop.exit_code
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except Exception as error:
        with suppress(OSError):
            messages.print(f"{messages.paint('error:', RED)} {inert(explain(error))}")
        return Status.ERROR
    finally:
        messages.clear_progress()
    return Status.PASSED
