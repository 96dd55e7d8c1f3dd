"""Parses CMake's language into commands, with the bodies of blocks nested."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_COMMENT = r"#\[(?P<c>=*)\[[\s\S]*?\](?P=c)\]|#.*"
_START = re.compile(rf"{_COMMENT}|(?P<name>\w+)[ \t]*\(")
_ARGUMENT = re.compile(
    rf'{_COMMENT}|\[(?P<b>=*)\[\n?(?P<raw>[\s\S]*?)\](?P=b)\]|"(?P<quoted>(?:[^"\\]+|\\[\s\S])*+)"'
    r'|(?P<plain>[()]|(?:[^\s()#"\\]|\\.)(?:[^\s()#"\\]+|\\.|"[^"\n]*")*+)'
)
_BLOCKS = ("if", "foreach", "while", "macro", "function")


class Argument(NamedTuple):
    text: str
    kind: str
    """`plain`, `quoted` or `raw`."""


class Statement(NamedTuple):
    name: str
    arguments: list[Argument]
    body: list[Statement]
    """For an `if`, its arms: each a statement with a body of its own."""


@lru_cache(maxsize=256)
def parse(text: str) -> list[Statement]:
    top: list[Statement] = []
    opened: list[Statement] = []
    for name, arguments in _commands(text):
        statement = Statement(name, arguments, [])
        if name.removeprefix("end") in _BLOCKS and name.startswith("end"):
            del opened[-2 if name == "endif" else -1 :]
        elif name in ("elseif", "else") and len(opened) > 1:
            opened[-2].body.append(statement)
            opened[-1] = statement
        else:
            (opened[-1].body if opened else top).append(statement)
            opened += [statement] * (name in _BLOCKS)
            if name == "if":
                statement.body.append(Statement("elseif", arguments, []))
                opened += statement.body
    return top


def _commands(text: str) -> Iterator[tuple[str, list[Argument]]]:
    position = 0
    while start := _START.search(text, position):
        position, depth = start.end(), 1
        arguments: list[Argument] = []
        while start["name"] and (found := _ARGUMENT.search(text, position)):
            position, kind = found.end(), found.lastgroup
            depth += (found[0] == "(") - (found[0] == ")")
            if depth == 0:
                yield start["name"].lower(), arguments
                break
            if kind in ("plain", "quoted", "raw"):
                arguments.append(Argument(found[kind], kind))
