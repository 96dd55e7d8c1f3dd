"""What an edit does to a function's statements as they are written, whichever way each #if goes."""

from __future__ import annotations

import re
from collections import Counter

from gitverify.c.tokens import WORD
from gitverify.program.outline import Item

_TARGET = re.compile(r"(\w+) (?:[-+*/%&|^]?=|<<=|>>=|\+\+|--)(?: |$)|(?:\+\+|--|[(,] &) (\w+)")


def statements(code: str) -> list[str]:
    pieces = re.split(r"[;{}]|(?m:^\s*#.*)", code.replace("\0", " "))
    return list(filter(None, (" ".join(WORD.findall(piece)) for piece in pieces)))


def reordered(old: Item, new: Item) -> set[str]:
    """The statements that both have once, and that have changed places with another such."""
    sides = [Counter(statements(item.text)) for item in (old, new)]
    before, after = ([s for s in side if sides[0][s] == sides[1][s] == 1] for side in sides)
    places, furthest, found = {each: n for n, each in enumerate(after)}, -1, set()
    for place, statement in enumerate(before):
        if furthest > places[statement] or places[statement] != place:
            found.add(statement)
        furthest = max(furthest, places[statement])
    return found


def assigned_otherwise(old: Item, new: Item) -> set[str]:
    """The variables and members that a statement of one version alone may set."""
    edited = set(statements(old.text)) ^ set(statements(new.text))
    return {name for each in edited for names in _TARGET.findall(each) for name in names if name}
