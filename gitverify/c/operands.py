"""Find the stretches of a source file that could be one operand of a condition."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from gitverify.c.tokens import CLOSERS, LITERAL, OPENERS, WORD

_COMMENT = re.compile(rf"{LITERAL}|(/\*.*?\*/|//[^\n]*)", re.DOTALL)
_SEPARATORS = frozenset(
    {"&&", "||", "?", ":", ";", ",", "return", "=", "+=", "-=", "*=", "|=", "&="}
)
_COMPARISONS = frozenset({"<", "<=", ">", ">=", "==", "!="})
_NEAR_LINES = 8


class Operand(NamedTuple):
    start: int
    end: int
    compares: bool
    is_bracketed: bool


def _operands(text: str) -> Iterator[Operand]:
    code = _COMMENT.sub(lambda found: " " * len(found[0]) if found[1] else found[0], text)
    levels: list[list[re.Match[str]]] = [[]]
    """At each depth of brackets: the last separator or opening bracket, and the tokens since."""
    for token in WORD.finditer(code):
        word = token[0]
        if word in _SEPARATORS or word in CLOSERS:
            first, *inner = levels[-1] or [token]
            if inner:
                compares = any(each[0] in _COMPARISONS for each in inner)
                is_bracketed = first[0] == "(" and word == ")"
                yield Operand(inner[0].start(), inner[-1].end(), compares, is_bracketed)
            levels[-1] = [token]
        if word in CLOSERS and len(levels) > 1:
            levels.pop()
        if word not in _SEPARATORS:
            levels[-1].append(token)
        if word in OPENERS:
            levels.append([token])


def operands_near(text: str, line: int) -> list[Operand]:
    """The likeliest first. Only compiling one of them tells what it means."""
    starts = [0, *[found.end() for found in re.finditer("\n", text)], len(text) + 1]
    if not 0 < line < len(starts):
        return []
    low, high = (
        starts[max(0, line - 1 - _NEAR_LINES)],
        starts[min(line + _NEAR_LINES, len(starts) - 1)],
    )

    def unlikeliness(operand: Operand) -> tuple[bool, bool, bool]:
        is_on_line = operand.start < starts[line] and operand.end > starts[line - 1]
        multiplies = not set("*/%").isdisjoint(text[operand.start : operand.end])
        return not is_on_line, not multiplies, not operand.compares

    near = [each for each in _operands(text) if low <= each.start and each.end <= high]
    return sorted(near, key=unlikeliness)
