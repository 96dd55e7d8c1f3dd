"""The top-level items of a file as it is written, whichever way each #if goes.

No preprocessor is run, so an item's names are a guess that errs towards more.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

from gitverify.c.tokens import (
    KEYWORDS,
    LITERAL,
    TAG_WORDS,
    WORD,
    closing,
    is_name,
    split_at,
    without_attributes,
)

Kind = Literal["function", "declaration", "macro", "directive"]

_DIRECTIVE = r"\n[ \t\0]*#[ \t\0]*(\w*)(.*)"
_LANDMARK = re.compile(rf'{_DIRECTIVE}|extern\s*"C"\s*\{{|[{{}};]|{LITERAL}')
_LANDMARK_IN_A_BLOCK = re.compile(rf"{_DIRECTIVE}|[{{}}]|{LITERAL}")
_IDENTIFIER = re.compile(r"[A-Za-z_$][\w$]*")
_SPACE = re.compile(rf"({LITERAL})|[\s\0]{{2,}}|[^\S ]|\0")
_BLANK = re.compile(r"[\s\0]*")
_STRING = re.compile(LITERAL)
_OLD_STYLE_HEAD = re.compile(r"\w\s*\(\s*\w+(?:\s*,\s*\w+)*\s*\)\s*\w")
_AFTER_A_NAME = frozenset("(;,=[:{")
_MOST_OLD_STYLE_PARAMETERS = 30


class Item:
    def __init__(
        self, kind: Kind, head: str, text: str, conditions: tuple[str, ...], lines: range
    ) -> None:
        self.lines = lines
        self.kind = kind
        self.head = head
        """The text without a function's body. Of a macro, its name."""
        self.text = text
        self.conditions = conditions
        """The directives that decide whether it is compiled."""

    @cached_property
    def words(self) -> frozenset[str]:
        """Every identifier on which its meaning can hang."""
        code = _STRING.sub(" ", self.text) if '"' in self.text and self.kind != "directive" else ""
        # An alias names its target in a string.
        text = code if code and "alias" not in code and "asm" not in code else self.text
        return frozenset(_IDENTIFIER.findall(" ".join([text, *self.conditions])))

    @cached_property
    def names(self) -> frozenset[str]:
        """What it may declare: identifiers, enumerators and bare tags."""
        if self.kind in ("macro", "directive"):
            return frozenset([self.head] if self.kind == "macro" else [])
        arguments = filter(is_name, self._head) if self.is_invocation else ()
        return frozenset([*_declared(self._head), *arguments])

    @property
    def name(self) -> str:
        """The one by which a reader knows it, if any."""
        return max(sorted(self.names), key=self.head.rfind, default="")

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        # Space decides whether a macro takes arguments, and shows in what it stringifies.
        is_macro = self.kind == "macro"
        return (self.text,) if is_macro else tuple(WORD.findall(self.text.replace("\0", "")))

    @property
    def makes_code(self) -> bool:
        """Whether it may put a function or a variable in the object file."""
        return (
            self.kind == "function" or self.is_invocation or any(map(self.may_define, self.names))
        )

    @property
    def is_prototype(self) -> bool:
        """Whether it only says that a function or variable exists."""
        is_plain = self.kind == "declaration" and {"{", "typedef"}.isdisjoint(self._head)
        return is_plain and not self.makes_code

    @property
    def is_static(self) -> bool:
        return "static" in self._head

    @cached_property
    def is_invocation(self) -> bool:
        """Whether it starts by calling a macro, which may declare names of its own making."""
        words = [word for word in self._head[:4] if word not in ("static", "extern", "const")]
        return len(words) > 2 and is_name(words[0]) and words[1] == "(" and words[2] != "*"

    def may_define(self, name: str) -> bool:
        """Whether it could give a function its body, or a variable its storage."""
        if name not in self.names or self.kind == "macro":
            return False
        words = self._head
        if self.kind == "function":
            return True
        if self.is_invocation and closing(words, words.index("(")) >= len(words) - 2:
            return True
        if "alias" in self.text or "=" in words:
            return "typedef" not in words
        if not {"typedef", "extern"}.isdisjoint(words) or name not in words:
            return False
        at = words.index(name)
        following = [word for word in words[at + 1 : at + 3] if word != ")"][:1]
        is_prototype = following == ["("] and words[at - 2 : at] != ["(", "*"]
        return not is_prototype and words[at - 1] not in TAG_WORDS

    @cached_property
    def enumerators(self) -> list[list[str]]:
        """Each with its value, if the item defines one enum and nothing else with braces."""
        words = self._head
        if words.count("{") != 1 or "enum" not in words[: (start := words.index("{"))]:
            return []
        return list(filter(None, split_at(words[start + 1 : closing(words, start)], ",")))

    @cached_property
    def _head(self) -> list[str]:
        code = re.sub(_DIRECTIVE, "", self.head) if "#" in self.head else self.head
        return without_attributes(WORD.findall(code.replace("\0", " ")))


def outline(code: str) -> list[Item]:
    """`code` has no comments, and starts with a line's end."""
    return _Outliner(code).run()


class _Outliner:
    def __init__(self, code: str) -> None:
        self._code = code
        self._items: list[Item] = []
        self._start = self._depth = self._body = self._counted = self._line = 0
        self._open: list[tuple[int, str]] = []
        """For each #if: the depth of braces at its start, and its directives so far."""

    def run(self) -> list[Item]:
        position = 0
        while mark := (_LANDMARK_IN_A_BLOCK if self._depth else _LANDMARK).search(
            self._code, position
        ):
            position = mark.end()
            if mark[1] is not None:
                self._directive(mark)
            elif mark[0] == "{":
                self._body = self._body if self._depth else self._body_at(mark.start())
                self._depth += 1
            elif mark[0] == "}" and self._depth:
                self._depth -= 1
                if not self._depth and self._body:
                    self._take(position)
            elif mark[0][-1] in ";{}":
                self._take(position)
        self._take(len(self._code))
        return self._items

    def _body_at(self, brace: int) -> int:
        head = re.sub(_DIRECTIVE, "", self._code[self._start : brace]).strip(" \t\n\0")
        is_tagged = re.search(r"\b(?:struct|union|enum)\s+(?:\w+\s*)?(?:__attribute.*)?$", head)
        is_function = not head or ("(" in head and "=" not in head and not is_tagged)
        return brace if is_function else 0

    def _take(self, end: int) -> None:
        text = self._code[self._start : end]
        head = self._code[self._start : self._body] if self._body else text
        if self._body and not head.strip(" \t\n\0"):
            head = self._take_back_old_style_head()
            text = head + text
        if text.strip(" \t\n\0;"):
            kind: Kind = "function" if self._body else "declaration"
            self._items.append(
                Item(kind, head, text, self._conditions, self._lines(self._start, end))
            )
        self._start, self._body = end, 0

    def _lines(self, start: int, end: int) -> range:
        """Those from the first token on. Items are taken in the order of their ends."""
        blank = _BLANK.match(self._code, start, end)
        self._line += self._line_ends(self._counted, end)
        self._counted = end
        return range(
            self._line - self._line_ends(blank.end() if blank else start, end), self._line + 1
        )

    def _line_ends(self, start: int, end: int) -> int:
        return self._code.count("\n", start, end) + self._code.count("\0", start, end)

    def _take_back_old_style_head(self) -> str:
        for back, item in enumerate(self._items[: -_MOST_OLD_STYLE_PARAMETERS - 1 : -1], 1):
            if item.kind == "declaration" and _OLD_STYLE_HEAD.search(item.text):
                del self._items[-back]
                return item.text
        return ""

    @property
    def _conditions(self) -> tuple[str, ...]:
        return tuple([directives for _, directives in self._open])

    def _directive(self, mark: re.Match[str]) -> None:
        word, text = mark[1], _SPACE.sub(lambda each: each[1] or " ", mark[0]).strip()
        lines = self._lines(*mark.span())
        if word.startswith("if"):
            self._open.append((self._depth, text))
        elif word.startswith("el") and self._open:
            # Each arm may open the same brace.
            self._depth, earlier = self._open.pop()
            self._open.append((self._depth, f"{earlier} {text}"))
        elif word == "endif":
            del self._open[-1:]
        elif word in ("define", "undef") and (name := _IDENTIFIER.search(mark[2])):
            self._items.append(Item("macro", name[0], text, self._conditions, lines))
        elif word not in ("error", "warning", ""):
            self._items.append(Item("directive", word, text, self._conditions, lines))
        if not self._depth and not self._code[self._start : mark.start()].strip(" \t\n\0"):
            self._start = mark.end()


def _declared(words: Sequence[str]) -> Iterator[str]:
    padded, index = [*words, ";", ";", ";", ";"], 0
    while index < len(words):
        word, after = padded[index : index + 2]
        if word == "=":
            index += len(split_at(words[index:], ",")[0]) - 1
        elif word == "{":
            end = closing(words, index)
            yield from _nested(words[max(index - 2, 0) : end + 1])
            index = end
        elif word == "(" and (after in ("*", "(") or padded[index + 2 : index + 4] == [")", "("]):
            pass  # A bracketed declarator.
        elif word in ("(", "["):
            index = closing(words, index)
        elif is_name(word) and _ends_a_declarator(padded, index):
            yield word
        index += 1


def _ends_a_declarator(words: Sequence[str], index: int) -> bool:
    after = words[index + 1]
    if words[index - 1] in TAG_WORDS:
        return after in ("{", ";", ":")
    if after == "(" and words[index + 2] == "*":
        return False
    # An attribute may hide in a macro.
    has_type = words[index - 1] in KEYWORDS or words[index - 1] == "*" or index > 0
    is_adorned = is_name(after) and (after.isupper() or after.startswith("__"))
    return after in _AFTER_A_NAME or after == ")" or (has_type and is_adorned)


def _nested(words: Sequence[str]) -> Iterator[str]:
    """The tags and enumerators that braces define."""
    for index in (index for index, word in enumerate(words) if word == "{"):
        before = words[max(index - 2, 0) : index]
        if len(before) == 2 and before[0] in TAG_WORDS:
            yield before[1]
        if "enum" in before:
            members = split_at(words[index + 1 : closing(words, index)], ",")
            for member in filter(None, members):
                yield from filter(is_name, split_at(member, "=")[0])
