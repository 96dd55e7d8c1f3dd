"""Find the command that the arguments name, run it, and explain its errors."""

import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import typer

from gitverify.cli.failures import explain
from gitverify.cli.invocation import Invocation
from gitverify.pipeline.gate import Status
from gitverify.report.terminal import RED, Terminal, inert

_MODULES = {
    "action": "action",
    "bisect": "bisect",
    "check": "check",
    "completion": "completion",
    "demo": "demo",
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


def build(name: str) -> Any:
    """A command, or with no name the bare one. A group could not take a revision for a name."""
    module, function = (_MODULES[name], name) if name else ("verify", "verify")
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command()(getattr(import_module(f"gitverify.cli.{module}"), function))
    return typer.main.get_command(app)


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
    command = build(name)
    try:
        with command.make_context(
            f"git verify {name}" if name else "git verify",
            arguments,
            obj=Invocation(paths, started, messages),
            help_option_names=["-h", "--help"],
        ) as context:
            command.invoke(context)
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
