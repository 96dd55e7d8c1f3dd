"""Respells a struct's definition so that the compiler gives it the merged layout.

Gaps become unnamed bit-fields, which an initialiser passes over.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from gitverify.c.rewriting import Rewriting
from gitverify.c.tokens import CONST_WORDS, closing, indices_without_attributes
from gitverify.errors import Unsupported

if TYPE_CHECKING:
    from gitverify.c.lowering.types import Aggregate

_IN_A_DECLARATOR = CONST_WORDS | {"*", "(", "volatile", "restrict", "__restrict"}


def pad(rewriting: Rewriting, records: Iterable[Aggregate]) -> None:
    """A definition is known by its tag, if it has one, and the names of its members."""
    known = {
        (record.name if record.has_tag else "", *(m.name for m in record.members)): record
        for record in records
    }
    words, output = rewriting.words, rewriting.output
    plain = indices_without_attributes(words[: rewriting.body]) if known else []
    for before, brace in reversed(list(pairwise(plain))):
        keyword = rewriting.tags.get(before, words[before])
        if words[brace] != "{" or keyword not in ("struct", "union"):
            continue
        end = closing(words, brace)
        members = list(_members(rewriting, brace + 1, end))
        tag = f"{keyword} {words[before]}" if before in rewriting.tags else ""
        if record := known.get((tag, *(name for name, _ in members))):
            body = " ".join(_padded(record, [text for _, text in members]))
            rewriting.delete(brace, end + 1)
            output[brace] = f"{{ {body} }} __attribute__((aligned({record.align})))"


def _members(rewriting: Rewriting, start: int, end: int) -> Iterator[tuple[str, str]]:
    """Each member's name, and a declaration of it alone."""
    words = rewriting.words
    for statement in filter(None, rewriting.parts(start, end, ";")):
        specifiers = ""
        for part in rewriting.parts(statement.start, statement.stop, ","):
            text = f"{specifiers} {rewriting.text(part.start, part.stop)};"
            name, _ = next(rewriting.declarators(part.start, statement.stop + 1), (0, 0))
            if name in part and name > statement.start:
                yield words[name], text
                while name > part.start and words[name - 1] in _IN_A_DECLARATOR:
                    name -= 1
                specifiers = specifiers or rewriting.text(part.start, name)
            elif words[part.stop - 1] == "}":
                yield "", text


def _padded(record: Aggregate, declarations: list[str]) -> Iterator[str]:
    if record.is_union:
        yield from (*declarations, f"char merged_room[{record.size}];")
        return
    spans = [
        (8 * member.offset + first, width, text)
        for member, text in zip(record.members, declarations, strict=True)
        for first, width in [member.bits or (0, 8 * member.type.size)]
    ]
    if record.is_listed and spans != sorted(spans):
        raise Unsupported(f"an initialiser goes by the order of the members of {record.name}")
    bit = width = 0
    for start, width, text in sorted(spans):
        yield from (*_gap(bit, start), text)
        bit = start + width
    if width:  # Nothing may follow a flexible array.
        yield from _gap(bit, 8 * record.size)


def _gap(bit: int, end: int) -> Iterator[str]:
    while bit < end:
        width = 64 if bit % 64 == 0 and end - bit >= 64 else min(8 - bit % 8, end - bit)
        yield f"{'long long' if width == 64 else 'char'} :{width};"
        bit += width
