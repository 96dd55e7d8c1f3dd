"""Find the command that the arguments name, run it, and explain its errors."""

import os
import signal
import sys
from contextlib import suppress
from importlib import import_module

import typer

from gitverify.cli.invocation import Invocation
from gitverify.errors import UsageError
from gitverify.pipeline.gate import Status
from gitverify.report.terminal import RED, Terminal, inert

_MODULES = {
    "bisect": "bisect",
    "check": "check",
    "demo": "demo",
    "explain": "explain",
    "init": "init",
    "linearize": "linearize",
    "log": "stored",
    "show": "stored",
}
"""Each named command is the function of its name in a module that is imported only for it."""


def dispatch(arguments: list[str], started: float) -> int:
    """Run the command that the arguments name, and give the exit status."""
    name = arguments[0] if arguments and arguments[0] in _MODULES else None
    paths: list[str] = []
    module, function = (_MODULES[name], name) if name else ("verify", "verify")
    arguments = arguments[1:] if name else arguments
    if "--" in arguments:
        split = arguments.index("--")
        arguments, paths = arguments[:split], arguments[split + 1 :]
    # Only the one command is built: a group could not take a revision in a command's place.
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command()(getattr(import_module(f"gitverify.cli.{module}"), function))
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    messages = Terminal(sys.stderr)
    command = typer.main.get_command(app)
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
            messages.print(f"{messages.paint('error:', RED)} {inert(_explain(error))}")
        return Status.ERROR
    finally:
        messages.clear_progress()
    return Status.PASSED


def _explain(error: Exception) -> str:
    if isinstance(error, UsageError):
        return str(error)
    if hasattr(error, "format_message"):  # From the option parser, whose classes typer hides.
        return f"{error.format_message()} (-h lists the options)"
    if os.environ.get("GITVERIFY_DEBUG") == "1":
        sys.excepthook(type(error), error, error.__traceback__)
    return f"unexpected {type(error).__name__}: {error} (GITVERIFY_DEBUG=1 shows where)"
