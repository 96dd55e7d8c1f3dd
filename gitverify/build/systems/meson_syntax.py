"""Turns Meson's language into Python's syntax trees, since their expressions are nearly alike."""

from __future__ import annotations

import ast
import re
import warnings
from functools import lru_cache

_TOKEN = re.compile(r"""#.*|f?'''[\s\S]*?'''|f?'(?:[^'\\\n]|\\.)*'|\w+|\\\n|[=!<>+]=|\S|\n""")
_RENAMED = {"true": "True", "false": "False", "foreach": "for"}
_RESERVED = ("import", "from", "with", "as", "is", "class", "global", "lambda", "pass", "assert")
_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")


@lru_cache(maxsize=256)
def parse(text: str) -> list[ast.stmt]:
    """Nothing if it does not parse."""
    lines: list[str] = []
    depth = 0
    for words in _statements(text):
        first = words[0]
        depth = max(0, depth - (first in ("endif", "endforeach", "elif", "else")))
        if first == "for" and ":" in words:
            words[words.index(":")] = "in"
        if first not in ("endif", "endforeach"):
            is_header = first in ("if", "elif", "else", "for")
            lines.append(" " * depth + " ".join(words) + (":" if is_header else ""))
            depth += is_header
            lines += [" " * depth + "pass"] * is_header
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse("\n".join(lines)).body
    except (SyntaxError, ValueError, MemoryError):
        return []


def _statements(text: str) -> list[list[str]]:
    statements: list[list[str]] = [[]]
    brackets = [""]
    for word in _TOKEN.findall(text):
        if word == "\n" and len(brackets) == 1:
            statements.append([])
        elif word[0] not in "#\\\n":
            statements[-1].append(_translated(word, brackets))
    return [words for words in statements if words]


def _translated(word: str, brackets: list[str]) -> str:
    """`a ? b : c` becomes `a and _chosen(b) or c`, in which the mark keeps `b` true."""
    if word in (*_OPENERS, "?"):
        brackets.append(word)
    elif word in _CLOSERS and len(brackets) > 1:
        brackets.pop()
    elif word == ":" and brackets[-1] == "?":
        brackets.pop()
        return ") or"
    elif word == ":" and brackets[-1] == "(":
        return "="
    elif word.startswith("f'"):
        return f"_interpolated({word[1:]})"
    if word == "?":
        return "and _chosen("
    return f"{word}_" if word in _RESERVED else _RENAMED.get(word, word)
