"""The `git-verify` program: its start and its end."""

from __future__ import annotations

import gc
import os
import signal
import sys
from contextlib import suppress
from time import monotonic
from typing import NoReturn

_STOPPING = signal.SIGINT, signal.SIGTERM


def _stop(number: int, _: object) -> NoReturn:
    # git passes the signal on, so a second one would interrupt the removal of temporary files.
    for each in _STOPPING:
        signal.signal(each, signal.SIG_IGN)
    sys.exit(128 + number)


def main() -> NoReturn:
    started = monotonic()
    # Importing makes many objects and no garbage.
    gc.disable()
    for number in _STOPPING:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _stop)
    status: object = 128 + signal.SIGINT
    try:
        with suppress(KeyboardInterrupt):
            from gitverify.cli.dispatch import dispatch

            gc.freeze()
            gc.enable()
            status = dispatch(sys.argv[1:], started)
    except SystemExit as stop:
        status = stop.code
    with suppress(OSError):
        sys.stdout.flush()
    # Tearing down the interpreter would take as long as a small run.
    os._exit(status if isinstance(status, int) else 0)
