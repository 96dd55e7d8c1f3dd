"""Colour, progress, and making users' text harmless to a terminal."""

from __future__ import annotations

import os
from typing import TextIO

BOLD, DIM, RED, GREEN, YELLOW, MAGENTA, CYAN = "1", "2", "1;31", "32", "1;33", "35", "36"

_PLAIN_WIDTH = 100
_LEAST_WIDTH = 40
_BAR_WIDTH = 16


def inert(text: str) -> str:
    """`text` on one line, with control and direction characters spelt out."""
    return "".join(
        character if character.isprintable() else ascii(character)[1:-1]
        for character in text.replace("\t", " ")
    )


def abridged(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


class Terminal:
    """An output stream, which need not really be a terminal."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.interactive = stream.isatty() and os.environ.get("TERM") != "dumb"
        self._coloured = self.interactive and not os.environ.get("NO_COLOR")
        columns = os.get_terminal_size(stream.fileno()).columns if self.interactive else 0
        self.width = max(columns or _PLAIN_WIDTH, _LEAST_WIDTH)
        self._progress_shown = False

    def paint(self, text: str, style: str) -> str:
        """`text`, made inert, in a style."""
        return f"\x1b[{style}m{inert(text)}\x1b[0m" if self._coloured and text else inert(text)

    def print(self, line: str = "") -> None:
        self.clear_progress()
        print(line.rstrip(), file=self._stream, flush=True)

    def progress(self, done: int, total: int, name: str) -> None:
        if self.interactive:
            filled = _BAR_WIDTH * done // max(total, done, 1)
            bar = f"[{'=' * filled:{_BAR_WIDTH}}] verifying {done}/{total}"
            line = abridged(inert(f"{bar if total else 'verifying'} {name}"), self.width - 1)
            print(f"\r{self.paint(line, DIM)}\x1b[K", end="", file=self._stream, flush=True)
            self._progress_shown = True

    def clear_progress(self) -> None:
        if self._progress_shown:
            print("\r\x1b[K", end="", file=self._stream, flush=True)
            self._progress_shown = False
