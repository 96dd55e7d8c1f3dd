"""The tokens of preprocessed C, and the line markers that say where they came from."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

LITERAL = r""""[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'"""
_WORD = (
    rf"(?:u8|[uUL])?(?:{LITERAL})"
    r"|[A-Za-z_$\x80-\xff\\][\w$\x80-\xff\\]*"
    r"|\.?\d(?:[eEpP][+-]|[\w.]|'\w)*"
    r"|\.\.\.|<<=|>>=|->|\+\+|--|<<|>>|&&|\|\||[-+*/%&|^<>=!]=|\S"
)
TOKEN = re.compile(rf"\n(?:[ \t]*#.*)?|{_WORD}", re.ASCII)
"""Matches a token, or a line's end with any directive that follows it."""
WORD = re.compile(_WORD, re.ASCII)
MARKER = re.compile(r'# ([0-9]{1,10}) "(.*)"([ \d]*)')
_DIRECTIVE = re.compile(r"\n[ \t]*#.*")

ATTRIBUTE_WORDS = frozenset({"__attribute__", "__attribute", "__declspec", "_Alignas", "alignas"})
ASM_WORDS = frozenset({"asm", "__asm", "__asm__"})
TYPEOF_WORDS = frozenset({"typeof", "__typeof", "__typeof__", "typeof_unqual", "_BitInt"})
TAG_WORDS = frozenset({"struct", "union", "enum"})
INLINE_WORDS = frozenset({"inline", "__inline", "__inline__"})
CONST_WORDS = frozenset({"const", "__const", "__const__"})
KEYWORDS = (ATTRIBUTE_WORDS | ASM_WORDS | TYPEOF_WORDS | TAG_WORDS | INLINE_WORDS).union(
    CONST_WORDS,
    re.findall(
        r"\w+",
        """auto break case char continue default do double else extern float for goto if int long
        register restrict return short signed sizeof static switch typedef unsigned void volatile
        while _Alignof _Atomic _Bool _Complex _Generic _Noreturn _Static_assert _Thread_local
        __alignof __alignof__ __complex__ __extension__ __imag__ __int128 __label__ __real__
        __restrict __restrict__ __signed __signed__ __thread __volatile __volatile__ __auto_type""",
    ),
)
OPENERS = frozenset("([{")
CLOSERS = frozenset(")]}")


class Token(NamedTuple):
    text: str
    file: str
    line: int


class Located(Protocol):
    text: str
    file: str
    line: int


def tokenize(declaration: Located) -> list[Token]:
    """The tokens with their places. Pragmas are dropped."""
    file, line = declaration.file, declaration.line
    tokens = []
    for text in TOKEN.findall(declaration.text):
        if text[0] != "\n":
            tokens.append(Token(text, file, line))
        elif marker := MARKER.match(text, 1):
            file, line = marked_path(marker[2]), int(marker[1]) - 1
        else:
            line += 1
    return tokens


def words_of(text: str) -> list[str]:
    """The tokens without their places, which is several times faster."""
    return WORD.findall(without_directives(text))


def without_directives(text: str) -> str:
    return _DIRECTIVE.sub("", text) if "#" in text else text


@lru_cache(maxsize=4096)
def marked_path(spelling: str) -> str:
    """The path that a line marker spells as the inside of a C string."""
    unescaped = spelling.encode("latin-1").decode("unicode_escape", "ignore")
    return posixpath.normpath(os.fsdecode(unescaped.encode("latin-1", "replace")))


def is_name(word: str) -> bool:
    """Whether a token is an identifier other than a keyword."""
    first = word[0]
    starts_a_name = first.isalpha() or first in "_$\\" or first >= "\x80"
    return starts_a_name and word[-1] not in "\"'" and word not in KEYWORDS


def closing(words: Sequence[str], opening: int) -> int:
    """The index of the bracket that closes the one at `opening`, or else the last index."""
    depth = 0
    for index in range(opening, len(words)):
        if words[index] in OPENERS:
            depth += 1
        elif words[index] in CLOSERS:
            depth -= 1
            if depth == 0:
                return index
    return len(words) - 1


def split_at(words: Sequence[str], separator: str) -> list[list[str]]:
    """The stretches between those separators that are outside all brackets."""
    parts: list[list[str]] = [[]]
    depth = 0
    for word in words:
        if word == separator and depth == 0:
            parts.append([])
        else:
            depth += (word in OPENERS) - (word in CLOSERS)
            parts[-1].append(word)
    return parts


def without_attributes(words: Sequence[str]) -> list[str]:
    return [words[index] for index in indices_without_attributes(words)]


def indices_without_attributes(words: Sequence[str]) -> list[int]:
    """Where the tokens are that are no part of an attribute, alignment specifier or asm label."""
    kept = []
    index = 0
    while index < len(words):
        word = words[index]
        if word in ATTRIBUTE_WORDS or word in ASM_WORDS:
            index = closing(words, index + 1)
        elif word == "[" and index + 1 < len(words) and words[index + 1] == "[":
            index = closing(words, index)
        else:
            kept.append(index)
        index += 1
    return kept
