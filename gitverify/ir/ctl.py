"""CTL formulas, in negation normal form, and their parser."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from gitverify.errors import UsageError

STEP = "__gitverify_step"
"""The function without a body whose call marks the start of a statement in a graph."""


class Formula(NamedTuple):
    op: str
    """A key of `_DUALS`. `W` is weak until: its second operand need never come true."""
    args: tuple[Formula, ...] = ()
    text: str = ""
    """For `is` and `is not`: a C expression."""

    @property
    def is_universal(self) -> bool:
        return self.op[0] == "A"

    @property
    def kind(self) -> str:
        """`X`, `U` or `W`; nothing unless the operator is temporal."""
        return self.op[1] if self.op.isupper() else ""


_DUALS = {
    "true": "false", "is": "is not", "ended": "running", "may be cut": "cannot be cut",
    "and": "or", "AX": "EX", "AU": "EW", "AW": "EU",
}  # fmt: skip
_DUALS |= {dual: op for op, dual in _DUALS.items()}
ALWAYS, NEVER = Formula("true"), Formula("false")
TERMINATES = Formula("AU", (ALWAYS, Formula("ended")))


def negation(formula: Formula) -> Formula:
    args = tuple(map(negation, formula.args))
    if formula.kind in ("U", "W"):
        broken, missed = args
        is_plain = broken == NEVER or missed == ALWAYS
        args = missed, broken if is_plain else Formula("and", args)
    return Formula(_DUALS[formula.op], args, formula.text)


def subformulas(formula: Formula) -> Iterator[Formula]:
    yield formula
    for operand in formula.args:
        yield from subformulas(operand)


def spelt(formula: Formula) -> str:
    if not formula.args:
        return f"!({formula.text})" if formula.op == "is not" else formula.text or formula.op
    parts = [spelt(operand) for operand in formula.args]
    if not formula.kind:
        parts = [f"({part})" if re.search(r"&&|\|\|", part) else part for part in parts]
        return (" && " if formula.op == "and" else " || ").join(parts)
    if formula.kind == "U" and formula.args[0] == ALWAYS:
        return f"{formula.op[0]}F({parts[1]})"
    if formula.kind == "W" and formula.args[1] == NEVER:
        return f"{formula.op[0]}G({parts[0]})"
    return f"{formula.op}({', '.join(parts)})"


_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|\w+|&&|\|\||!=|\S""")
_OPERATOR = re.compile(r"[AE][XFGUW]")


def parse(text: str) -> Formula:
    """Raises `UsageError`, with the column."""
    return _Parser(text).whole()


class _Parser:
    """Works on ranges of tokens. A range with no temporal operator in it is one C expression."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = list(_TOKEN.finditer(text))
        self._words = [token[0] for token in self._tokens] + [""]
        self._closing: dict[int, int] = {}

    def _error(self, index: int, problem: str) -> UsageError:
        column = self._tokens[index].start() if index < len(self._tokens) else len(self._text)
        return UsageError(f"column {column + 1} of {self._text!r}: {problem}")

    def whole(self) -> Formula:
        opened: list[int] = []
        for index, word in enumerate(self._words):
            if word == "(":
                opened.append(index)
            elif word == ")" and not opened:
                raise self._error(index, "this `)` closes nothing")
            elif word == ")":
                self._closing[opened.pop()] = index
        if opened:
            raise self._error(opened[-1], "this `(` is never closed")
        return self._formula(0, len(self._tokens))

    def _is_operator(self, index: int) -> bool:
        return bool(_OPERATOR.fullmatch(self._words[index])) and self._words[index + 1] == "("

    def _split(self, start: int, end: int, separator: str) -> list[tuple[int, int]]:
        parts, index = [], start
        while index < end:
            if self._words[index] == separator:
                parts.append((start, index))
                start = index + 1
            index = self._closing.get(index, index) + 1
        return [*parts, (start, end)]

    def _formula(self, start: int, end: int) -> Formula:
        if start == end:
            raise self._error(start, "a formula is missing")
        operators = list(filter(self._is_operator, range(start, end)))
        for looser in ("?", ","):
            if len(parts := self._split(start, end, looser)) > 1 and (operators or looser == ","):
                raise self._error(parts[0][1], f"`{looser}` cannot join formulas")
        if self._words[start] == "!" and self._closing.get(start + 1) == end - 1:
            return negation(self._formula(start + 2, end - 1))
        if not operators:
            text = self._text[self._tokens[start].start() : self._tokens[end - 1].end()]
            return Formula("is", text=text)
        for separator, op in (("||", "or"), ("&&", "and")):
            if len(parts := self._split(start, end, separator)) > 1:
                return Formula(op, tuple(self._formula(*part) for part in parts))
        if self._words[start] == "!":
            return negation(self._formula(start + 1, end))
        if self._closing.get(start) == end - 1:
            return self._formula(start + 1, end - 1)
        if operators[0] != start or self._closing[start + 1] != end - 1:
            problem = "a temporal formula can only be combined by `!`, `&&` and `||`"
            raise self._error(operators[0], problem)
        return self._temporal(start, end)

    def _temporal(self, start: int, end: int) -> Formula:
        name = self._words[start]
        parts = self._split(start + 2, end - 1, ",")
        if len(parts) != (2 if name[1] in "UW" else 1):
            wanted = "two operands" if name[1] in "UW" else "one operand"
            raise self._error(start, f"{name} takes {wanted}")
        args = tuple(self._formula(*part) for part in parts)
        if name[1] == "F":
            return Formula(f"{name[0]}U", (ALWAYS, *args))
        return Formula(f"{name[0]}W", (*args, NEVER)) if name[1] == "G" else Formula(name, args)
