"""What a header's includers gain or lose when its #include lines change."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gitverify.impact.conditions import condition_at
from gitverify.impact.reach import Block
from gitverify.program.codebase import Codebase
from gitverify.program.outline import Item

_NAMED = re.compile(r'#\s*include\s*["<]([^">]+)')
_MOST_HEADERS = 200


def with_includes_opened(
    old: Codebase, new: Codebase, path: str, blocks: list[Block]
) -> list[Block]:
    """In place of an #include stand the items that it brings, and that the other version lacks.

    One that may bring in a header from outside the tree stays.
    """

    def opened(item: Item, mine: Codebase, other: Codebase) -> list[Item]:
        if not _is_include(item):
            return [item]
        # If one #include replaces another, or moves, the order of all their items may change.
        known = _headers(other, path, other.index.items(path), True) if is_one_way else set()
        fresh = sorted(_headers(mine, path, [item], False) - known - {path})
        if any(mine.layout.read(header) is None for header in fresh):
            return [item]
        return [i for header in fresh for i in mine.index.items(header) if not _is_include(i)]

    is_one_way = not all(any(_is_include(i) for b in blocks for i in b[side]) for side in (0, 1))
    return [
        (
            [each for item in gone for each in opened(item, old, new)],
            [each for item in come for each in opened(item, new, old)],
        )
        for gone, come in blocks
    ]


def _headers(codebase: Codebase, path: str, items: Sequence[Item], surely: bool) -> set[str]:
    """Those that the items may, or `surely` do, bring in. One from outside is in <>."""
    found: set[str] = set()
    pending = [(path, item) for item in items]
    for includer, item in pending:
        if not _is_include(item) or (
            surely and condition_at(codebase.source(includer), item.lines[0])
        ):
            continue
        name = named[1] if (named := _NAMED.match(item.text)) else ""
        headers = codebase.layout.ending_in(name.rpartition("../")[2], includer) if name else []
        if len(found) > _MOST_HEADERS or (surely and (headers[1:] or not name)):
            found |= set() if surely else {"<>"}
            continue
        for header in [h for h in headers if h not in found] if headers else [f"<{name}>"]:
            found.add(header)
            pending += [(header, each) for each in codebase.index.items(header)]
    return found


def _is_include(item: Item) -> bool:
    return item.kind == "directive" and item.head == "include"
