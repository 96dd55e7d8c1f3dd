"""Cuts the preprocessor's output into top-level declarations, looking only at `{`, `}` and `;`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

from gitverify.c.attributes import Pragmas
from gitverify.c.declaration import Declaration
from gitverify.c.line_numbers import renumbered
from gitverify.c.tokens import (
    LITERAL,
    MARKER,
    TAG_WORDS,
    marked_path,
    split_at,
    without_attributes,
    words_of,
)
from gitverify.effort import METER

_START = re.compile(r"#.*|[^\s;]")
_LANDMARK = re.compile(rf"\{{|\}}|;|#.*|{LITERAL}")
_BRACE = re.compile(rf"\{{|\}}|#.*|{LITERAL}")
_PACK = re.compile(r"#\s*pragma\s+pack\s*\((.*)\)")
_OLD_STYLE_HEAD = re.compile(r"\w \( \w+(?: , \w+)* \)(?: \) \( [^()]*\))? \w")


_CHANGE_OF_FILE = re.compile(r'\n(?=# \d+ "[^\n]*" [12]\b)')
_COST_OF_A_BYTE = 1.2e-7


class _State(NamedTuple):
    """What the pragmas so far have put in force, and have pushed."""

    pack: int | None = None
    saved_packs: tuple[tuple[str, int | None], ...] = ()
    pragmas: tuple[str, ...] = ()
    saved_pragmas: tuple[tuple[str, ...], ...] = ()
    numbered: tuple[str, ...] = ()
    """The names that were made from line numbers."""


class _Piece(NamedTuple):
    declarations: list[Declaration]
    naming: dict[str, tuple[str, ...]]
    following: _State
    is_whole: bool
    """False if its last declaration goes on in another file."""


_PIECES: dict[tuple[str, _State], _Piece] = {}


def split(text: str) -> list[Declaration]:
    """Units share most of their headers, so each stretch of one file is split only once."""
    pieces = list(_pieces(_CHANGE_OF_FILE.split(text)))
    found = [each for piece in pieces for each in piece.declarations]
    for name, pragmas in (each for piece in pieces for each in piece.naming.items()):
        for index in (index for index, each in enumerate(found) if name in each.names):
            found[index] = copy(found[index])  # Other units may lack the pragma.
            vars(found[index]).pop("meaning", None)
            found[index].pragmas += pragmas
    return found


def _pieces(stretches: list[str]) -> Iterator[_Piece]:
    met: set[tuple[str, _State]] = set()
    state = _State()
    unfinished: list[str] = []
    for number, stretch in enumerate(stretches, 1):
        unfinished.append(stretch)
        # Trying again only at powers of two keeps a function with many #includes linear.
        if len(unfinished).bit_count() > 1 and number < len(stretches):
            continue
        key = "\n".join(unfinished), state
        # A header that is included twice makes two declarations of each.
        piece = None if key in met else _PIECES.get(key)
        if piece is None:
            METER.reading += _COST_OF_A_BYTE * len(key[0])
            _PIECES.setdefault(key, piece := _Splitter(*key).run())
        if piece.is_whole or number == len(stretches):
            met.add(key)
            state, unfinished = piece.following, []
            yield piece


class _Splitter:
    def __init__(self, text: str, state: _State) -> None:
        self.text = text
        self.file = ""
        self.line = 1
        self.counted = 0  # The offset that `line` is true of.
        self.pack, self.saved_packs = state.pack, list(state.saved_packs)
        self.pragmas = Pragmas(state.pragmas, state.saved_pragmas)
        self.numbered = list(state.numbered)
        self.is_whole = True
        self.found: list[tuple[int, Declaration]] = []

    def run(self) -> _Piece:
        position = 0
        while first := _START.search(self.text, position):
            if first[0][0] == "#":
                self._obey(first)
                if not self.file.startswith("/"):
                    self.pragmas.obey(first[0])
                position = first.end()
            else:
                position = self._take(first.start())
        pragmas = self.pragmas
        packs = self.pack, tuple(self.saved_packs)
        state = _State(*packs, pragmas.in_force, tuple(pragmas.saved), tuple(self.numbered))
        return _Piece([each for _, each in self.found], pragmas.naming, state, self.is_whole)

    def _take(self, start: int) -> int:
        """Records the declaration that begins at `start`, and returns its end."""
        self.line += self.text.count("\n", self.counted, start)
        self.counted = start
        file, line, pack = self.file, self.line, self.pack
        end, body = self._find_end(start)
        if body == start and (head := self._take_back_old_style_head()):
            start, file, line = head[0], head[1].file, head[1].line
        text = renumbered(self.text[start:end], bool(body), self.numbered)
        offset = len(renumbered(self.text[start:body], False, self.numbered)) if body else 0
        self.found.append((start, Declaration(text, file, line, offset, pack)))
        self.found[-1][1].pragmas = () if file.startswith("/") else self.pragmas.in_force
        return end

    def _find_end(self, start: int) -> tuple[int, int]:
        """Where the declaration ends, and where its body starts if it has one."""
        position = start
        while mark := _LANDMARK.search(self.text, position):
            position = mark.end()
            if mark[0] == ";":
                return position, 0
            if mark[0] == "{":
                position = self._skip_block(position)
                if _opens_a_body(self.text[start : mark.start()]):
                    return position, mark.start()
            elif mark[0][0] == "#":
                self._obey(mark)
        self.is_whole = False
        return len(self.text), 0

    def _skip_block(self, position: int) -> int:
        depth = 1
        for mark in _BRACE.finditer(self.text, position):
            if mark[0] == "{":
                depth += 1
            elif mark[0] == "}":
                depth -= 1
                if depth == 0:
                    return mark.end()
            elif mark[0][0] == "#":
                self._obey(mark)
        self.is_whole = False
        return len(self.text)

    def _take_back_old_style_head(self) -> tuple[int, Declaration] | None:
        """A K&R definition's parameter declarations end in `;`, so they were cut off as well."""
        for index in reversed(range(len(self.found))):
            declaration = self.found[index][1]
            if declaration.has_body:
                break
            if _OLD_STYLE_HEAD.search(" ".join(without_attributes(declaration.words))):
                head = self.found[index]
                del self.found[index:]
                return head
        return None

    def _obey(self, directive: re.Match[str]) -> None:
        if marker := MARKER.match(directive[0]):
            self.file, self.line = marked_path(marker[2]), int(marker[1]) - 1
            self.counted = directive.end()
        elif pragma := _PACK.match(directive[0]):
            self._repack([argument.strip() for argument in pragma[1].split(",")])

    def _repack(self, arguments: list[str]) -> None:
        label = next((each for each in arguments[1:] if each.isidentifier()), "")
        if arguments[0] == "push":
            self.saved_packs.append((label, self.pack))
        elif arguments[0] == "pop":
            while self.saved_packs:
                saved_label, self.pack = self.saved_packs.pop()
                if label in ("", saved_label):
                    break
        elif arguments == [""]:
            self.pack = None
        if size := re.match(r"0[xX][0-9a-fA-F]+|[1-9][0-9]{0,8}|0", arguments[-1]):
            self.pack = int(size[0], 0) or None


def _opens_a_body(head: str) -> bool:
    words = without_attributes(words_of(head))
    if not words:
        return True
    if not TAG_WORDS.isdisjoint(words[-2:]) and words[-1] != ")":
        return False
    balanced = words.count("(") == words.count(")") and words.count("[") == words.count("]")
    return balanced and words[-1] in (")", "]") and len(split_at(words, "=")) == 1
