"""A relational property as C tokens, with its macros expanded."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from gitverify.c.tokens import TAG_WORDS, closing, split_at

Words: TypeAlias = list[str]
SIGN = "__gitverify_sign"
"""The built-in `sign`, even in a file that has its own."""
TOGETHER = "__gitverify_together"
"""Presets put this round an expression to make all of it one run."""


class Mistake(Exception):
    """A fault in a declaration. The message starts with the key that holds it."""

    def __init__(self, key: str, reason: str) -> None:
        super().__init__(f"`{key}`: {reason}")


class Statement(NamedTuple):
    forall: list[Words]
    requires: Words
    ensures: Words
    title: str = ""
    """For one of a preset's statements: what it asks, as in `the order is transitive`."""
    forbids_faults: bool = False
    """Whether it asks only that the one call in `ensures` does not fault."""


def conjuncts(words: Words) -> list[Words]:
    """The operands of the outermost `&&`."""
    while words and words[0] == "(" and closing(words, 0) == len(words) - 1:
        words = words[1:-1]
    parts = split_at(words, "&&")
    if len(parts) == 1 or any(len(split_at(words, weaker)) > 1 for weaker in ("||", "?", ",", "=")):
        return [words] if words else []
    return [each for part in parts for each in conjuncts(part or ["&&", "?"])]


def joined(parts: Sequence[Words], separator: str) -> Words:
    return [word for part in parts for word in (separator, *part)][1:]


def conjunction(parts: Sequence[Words]) -> Words:
    return joined([["(", *part, ")"] for part in parts if part], "&&")


def is_free(words: Words, index: int) -> bool:
    """Whether the word there is neither a member nor a tag."""
    return not index or not (words[index - 1] in (".", "->") or words[index - 1] in TAG_WORDS)


def replaced(words: Words, replacements: Mapping[str, Words]) -> Words:
    return [
        each
        for index, word in enumerate(words)
        for each in (replacements.get(word, [word]) if is_free(words, index) else [word])
    ]


def spelt(words: Words) -> str:
    """The words spaced as a person would write them."""
    text = " ".join(words)
    for gap in (r" (?=[])[,.]|->)", r"(?<=[([.!~]) |(?<=->) ", r"(?<=[\w)]) (?=\()"):
        text = re.sub(gap, "", text)
    return re.sub(r"(^|\(|, )([-&*]) ", r"\1\2", text)
