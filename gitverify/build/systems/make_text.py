"""Make's functions on words, and the bracket matching that its syntax needs."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable
from functools import lru_cache

_BRACKETS = {"(": re.compile(r"[()]"), "{": re.compile(r"[{}]")}
_MOST_CHARACTERS = 1 << 22


def closing(text: str, start: int) -> int:
    """Where the bracket at `start` is closed; else the text's end."""
    depth = 0
    for bracket in _BRACKETS[text[start]].finditer(text, start):
        depth += 1 if bracket[0] == text[start] else -1
        if depth == 0:
            return bracket.start()
    return len(text)


def outside_brackets(text: str, wanted: str, start: int = 0) -> int:
    """The first of these characters that no reference or bracket hides; else -1."""
    marks = re.compile(rf"[({{{wanted}]")
    while mark := marks.search(text, start):
        if mark[0] in wanted:
            return mark.start()
        start = closing(text, mark.start()) + 1
    return -1


@lru_cache(maxsize=8192)
def arguments(text: str, most: int) -> tuple[str, ...]:
    found: list[str] = []
    start = 0
    while len(found) < most - 1 and (comma := outside_brackets(text, ",", start)) >= 0:
        found.append(text[start:comma])
        start = comma + 1
    return (*found, text[start:])


@lru_cache(maxsize=8192)
def pieces(text: str) -> tuple[str, ...]:
    """Plain text and the insides of references, by turns."""
    found = [""]
    start = 0
    while 0 <= (dollar := text.find("$", start)) < len(text) - 1:
        found[-1] += text[start:dollar]
        first, start = text[dollar + 1], dollar + 2
        if first in "({":
            start = closing(text, dollar + 1) + 1
            found += [text[dollar + 2 : start - 1], ""]
        elif first == "$":
            found[-1] += "$"
        else:
            found += [first, ""]
    found[-1] += text[start:]
    return tuple(found)


def stem(pattern: str, word: str) -> str | None:
    """What the pattern's % stands for in the word."""
    before, percent, after = pattern.partition("%")
    if not percent:
        return "" if word == pattern else None
    fits = word.startswith(before) and word.endswith(after) and len(word) >= len(pattern) - 1
    return word[len(before) : len(word) - len(after)] if fits else None


def patsubst(pattern: str, replacement: str, text: str) -> str:
    pattern, replacement = pattern.strip(), replacement.strip()
    return " ".join(
        word if (part := stem(pattern, word)) is None else replacement.replace("%", part, 1)
        for word in text.split()
    )


def _filter(patterns: str, text: str, keep: bool) -> str:
    exact = set(patterns.split())
    wild = [pattern for pattern in exact if "%" in pattern]
    return " ".join(
        word
        for word in text.split()
        if keep == (word in exact or any(stem(each, word) is not None for each in wild))
    )


def _subst(old: str, new: str, text: str) -> str:
    return text.replace(old, new, _MOST_CHARACTERS // (len(new) + 1)) if old else text + new


def _wordlist(first: str, last: str, text: str) -> str:
    if not (first.strip().isdecimal() and last.strip().isdecimal()):
        return ""
    return " ".join(text.split()[max(int(first[:9]) - 1, 0) : int(last[:9])])


def _each(change: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: " ".join(map(change, text.split()))


FUNCTIONS: dict[str, tuple[int, Callable[..., str]]] = {
    "addprefix": (2, lambda prefix, text: " ".join(prefix.strip() + w for w in text.split())),
    "addsuffix": (2, lambda suffix, text: " ".join(w + suffix.strip() for w in text.split())),
    "basename": (1, _each(lambda word: posixpath.splitext(word)[0])),
    "dir": (1, _each(lambda word: word[: word.rfind("/") + 1] or "./")),
    "filter": (2, lambda patterns, text: _filter(patterns, text, keep=True)),
    "filter-out": (2, lambda patterns, text: _filter(patterns, text, keep=False)),
    "findstring": (2, lambda part, text: part if part in text else ""),
    "firstword": (1, lambda text: "".join(text.split()[:1])),
    "lastword": (1, lambda text: "".join(text.split()[-1:])),
    "notdir": (1, _each(posixpath.basename)),
    "patsubst": (3, patsubst),
    "sort": (1, lambda text: " ".join(sorted(set(text.split())))),
    "strip": (1, _each(str)),
    "subst": (3, _subst),
    "suffix": (1, _each(lambda word: posixpath.splitext(word)[1])),
    "word": (2, lambda number, text: _wordlist(number, number, text)),
    "wordlist": (3, _wordlist),
    "words": (1, lambda text: str(len(text.split()))),
}
"""Each with the number of its arguments."""
