"""A codebase in which some files have more text at their end."""

from __future__ import annotations

import re
from collections.abc import Mapping

from gitverify.frontend.codebase import Codebase
from gitverify.frontend.lowering.expansion import _Extended
from gitverify.frontend.tokens import LITERAL, closing, words_of


def is_enclosed(text: str) -> bool:
    """Whether the text, put in brackets, cannot end them or hide what follows."""
    line = f"({' '.join(text.splitlines())})"
    words = words_of(line + ";")
    is_whole = closing(words, 0) == len(words) - 2
    return is_whole and not re.search(r"[;{}#\\]|/[/*]", re.sub(LITERAL, "", line))


def with_endings(codebase: Codebase, endings: Mapping[str, str]) -> Codebase:
    tree = codebase.tree
    for path, ending in endings.items():
        tree = _Extended(tree, path, f"\n\n{ending}\n".encode())
    return Codebase(
        tree, codebase.toolchain, codebase.settings, codebase._generated, codebase._scratch
    )
