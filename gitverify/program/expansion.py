"""Expands the macros in an expression as if it stood at the end of a translation unit."""

from __future__ import annotations

from gitverify.c.tokens import Token, tokenize
from gitverify.errors import Unsupported
from gitverify.program.codebase import Codebase
from gitverify.program.endings import enclosed, with_endings
from gitverify.program.unit import Unit

_HOLDER = "__gitverify_condition"


def expanded(codebase: Codebase, unit: Unit, text: str) -> list[Token]:
    """The expression's tokens, in brackets."""
    if line := enclosed(text):
        other = with_endings(codebase, {unit.path: f"int {_HOLDER} = {line};"})
        for declaration in other.unit(unit.path).declarations(_HOLDER):
            return tokenize(declaration)[3:-1]
    raise Unsupported("it is not one expression")
