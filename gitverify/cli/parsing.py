"""Parse a command's arguments, on another core if that saves time.

To check the values typer imports pydantic, which takes as long as importing the engines. So a fork
does the one while this process does the other.
"""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable, Iterable
from importlib import import_module
from select import select
from typing import Any

import typer

Values = dict[str, Any]


def command_of(function: Callable[..., None]) -> Any:
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command()(function)
    return typer.main.get_command(app)


def parse(function: Callable[..., None], title: str, arguments: list[str]) -> Values:
    """The value of each parameter. Prints help, and raises typer's errors."""
    command = command_of(function)
    return dict(command.make_context(title, arguments, help_option_names=["-h", "--help"]).params)


def while_importing(modules: Iterable[str], work: Callable[[], Values]) -> Values:
    """What `work` gives. The modules are imported until then; should it raise, it runs again."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            with open(writing, "wb") as pipe:
                pickle.dump(work(), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as answer:
        for module in modules:
            if not select([answer], [], [], 0)[0]:
                import_module(module)
        sent = answer.read()
    os.waitpid(child, 0)
    values: Values = pickle.loads(sent) if sent else work()
    return values
