"""What the text of one file says, worked out once for every version that has the same blob."""

from __future__ import annotations

import os
import posixpath
import re
from functools import cached_property, lru_cache

from gitverify.build.directives import source_file
from gitverify.effort import METER
from gitverify.program.outline import Item, outline

_COST_OF_READING_A_BYTE, _COST_OF_OUTLINING_A_BYTE = 1e-8, 7e-8
_COST_OF_A_BLOB = 3e-5
_BODY = re.compile(rb"\)[ \t\r\n]*\{[ \t\r]*\n")
_UNINDENTED = re.compile(rb"\n(?:[A-Za-z_]\w*+(?!:)|#\s*define)")
_DEFINE = re.compile(rb"#[ \t]*define(?:.*\\\r?\n)*.*")
_FILE_NAME = re.compile(rb'[#%][^\n"<]*["<]([^"<>\n]+)[">]')


class Blob:
    def __init__(self, content: bytes) -> None:
        METER.reading += _COST_OF_A_BLOB + _COST_OF_READING_A_BYTE * len(content)
        self.content = content

    @cached_property
    def file_scope(self) -> bytes:
        """The text less what are plainly the bodies of functions, which is most of it."""
        parts = self.content.split(b"\n}")
        for number, part in enumerate(parts[:-1]):
            opening = _BODY.search(part)
            if opening and not _UNINDENTED.search(part, end := opening.end() - 1):
                is_closed = part.count(b"{", 0, end) == part.count(b"}", 0, end) + 1
                if is_closed and part.count(b"/*", end) == part.count(b"*/", end):
                    parts[number] = part[:end]
        return b"\n}".join(parts)

    @cached_property
    def _declarations(self) -> list[Item]:
        return items_of(self.file_scope)

    @cached_property
    def macros(self) -> list[Item]:
        """Its #define lines, which cost far less to find than all its items do."""
        return items_of(b"\n".join(_DEFINE.findall(self.content)))

    def definitions(self, name: str) -> list[Item]:
        """The items that may define it. Their bodies are left out."""
        if not _may_declare(self.file_scope, name):
            return []
        return [item for item in self._declarations if name in item.text and item.may_define(name)]

    def spells_an_include(self, name: str) -> bool:
        return any(each.name.endswith(name) for each in source_file(self.content).includes)

    @cached_property
    def included(self) -> set[str]:
        """The ends of the paths that its directives name, in a macro's body too."""
        spellings = map(os.fsdecode, _FILE_NAME.findall(self.content))
        return {posixpath.normpath(each).rpartition("../")[2] for each in spellings}


def has_word(content: bytes, name: str) -> bool:
    word, at = name.encode("latin-1", "replace"), -1
    while (at := content.find(word, at + 1)) >= 0:
        around = content[max(at - 1, 0) : at] + content[at + len(word) : at + len(word) + 1]
        if not re.search(rb"\w", around):
            return True
    return False


def _may_declare(file_scope: bytes, name: str) -> bool:
    """False if each mention is plainly in a comment, a macro's body or an expression."""
    word = re.escape(name.encode("latin-1", "replace"))
    for found in re.finditer(rb"%b(?<![\w.>]%b)\b\s*(?:[^\sa-z]|asm)" % (word, word), file_scope):
        start = file_scope.rfind(b"\n", 0, found.start()) + 1
        line = file_scope[start : file_scope.find(b"\n", found.start())].strip()
        if not (line.startswith((b"* ", b"//", b"#")) or line.endswith(b"\\")):
            return True
    return False


def users_of(name: str, content: bytes) -> list[Item]:
    return [
        item
        for item in (items_of(content) if has_word(content, name) else ())
        if (name in item.text or name in " ".join(item.conditions)) and name in item.words
    ]


@lru_cache(maxsize=4096)
def items_of(content: bytes) -> list[Item]:
    METER.reading += _COST_OF_OUTLINING_A_BYTE * len(content)
    return outline(source_file(content).code)
