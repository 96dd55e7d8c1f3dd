"""Saying in one line why a command could not go on."""

import os
import sys

from gitverify.errors import UsageError


def explain(error: Exception) -> str:
    if isinstance(error, UsageError):
        return str(error)
    if hasattr(error, "format_message"):  # From the option parser, whose classes typer hides.
        return f"{error.format_message()} (-h lists the options)"
    if isinstance(error, OSError) and error.strerror:  # A full disk, a lack of permission.
        return ": ".join(str(part) for part in (error.filename, error.strerror) if part)
    if os.environ.get("GITVERIFY_DEBUG") == "1":
        sys.excepthook(type(error), error, error.__traceback__)
    return f"unexpected {type(error).__name__}: {error} (GITVERIFY_DEBUG=1 shows where)"
