"""Expands the macros in an expression as if it stood at the end of a translation unit."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gitverify.errors import Unsupported
from gitverify.frontend.codebase import Codebase
from gitverify.frontend.tokens import LITERAL, Token, closing, tokenize, words_of
from gitverify.frontend.unit import Unit
from gitverify.tree import Tree

_HOLDER = "__gitverify_condition"


class _Extended:
    """A tree in which one file has more at its end."""

    def __init__(self, tree: Tree, path: str, ending: bytes) -> None:
        self._tree, self._path, self._ending = tree, path, ending

    def paths(self) -> Sequence[str]:
        return self._tree.paths()

    def read(self, path: str) -> bytes | None:
        content = self._tree.read(path)
        return content + self._ending if content and path == self._path else content


def expanded(codebase: Codebase, unit: Unit, text: str) -> list[Token]:
    """The expression's tokens, in brackets."""
    line = f"({' '.join(text.splitlines())})"
    words = words_of(line + ";")
    is_whole = closing(words, 0) == len(words) - 2
    if not is_whole or re.search(r"[;{}#\\]|/[/*]", re.sub(LITERAL, "", line)):
        raise Unsupported("it is not one expression")
    tree = _Extended(codebase.tree, unit.path, f"\n\nint {_HOLDER} = {line};\n".encode())
    other = Codebase(
        tree, codebase.toolchain, codebase.settings, codebase._generated, codebase._scratch
    )
    for declaration in other.unit(unit.path).declarations(_HOLDER):
        return tokenize(declaration)[3:-1]
    raise Unsupported("it is not one expression")
