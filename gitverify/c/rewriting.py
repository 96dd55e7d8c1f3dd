"""Edits a declaration token by token, keeping the author's line breaks and indentation."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import pairwise

from gitverify.c.declaration import Declaration, name_index
from gitverify.c.tokens import (
    ASM_WORDS,
    ATTRIBUTE_WORDS,
    OPENERS,
    TAG_WORDS,
    WORD,
    closing,
    indices_without_attributes,
    is_name,
    tokenize,
    without_directives,
)


class Rewriting:
    """`words` is the original; `output` has what to write in place of each word."""

    def __init__(self, declaration: Declaration) -> None:
        self.words = declaration.words
        self.output = list(self.words)
        self._spaces = list(_spaces(declaration))
        self.body = len(self.words)
        """Where a function's body opens."""
        if declaration.has_body:
            self.body = len(WORD.findall(without_directives(declaration.head)))

    def text(self, start: int = 0, end: int | None = None) -> str:
        pieces: list[str] = []
        skipped = None  # The space before words that were deleted.
        for space, word in zip(self._spaces[start:end], self.output[start:end], strict=True):
            if not word:
                skipped = space if skipped is None else skipped
                continue
            keeps_its_own = (
                skipped is None or "\n" in space or (word == ";" and "\n" not in skipped)
            )
            pieces += [space if keeps_its_own else skipped or space, word]
            skipped = None
        return "".join(pieces).strip()

    def delete(self, start: int, end: int) -> None:
        self.output[start:end] = [""] * (end - start)

    def parts(self, start: int, end: int, separator: str) -> Iterator[range]:
        """The stretches between those separators that are outside all brackets."""
        index = start
        while index < end:
            if self.words[index] in OPENERS:
                index = closing(self.words, index)
            elif self.words[index] == separator:
                yield range(start, index)
                start = index + 1
            index += 1
        yield range(start, end)

    def declarators(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """For the declaration in this stretch: where each name is, and its declarator's end."""
        for part in self.parts(start, end, ","):
            left = next(self.parts(part.start, part.stop, "="))
            plain = [
                left.start + i
                for i in indices_without_attributes(self.words[left.start : left.stop])
            ]
            found = name_index([self.words[index] for index in plain])
            if found is not None:
                yield plain[found], plain[-1]

    def statement_end(self, start: int) -> int:
        return next(self.parts(start, len(self.words), ";")).stop

    def block_end(self, start: int) -> int:
        return next(self.parts(start, len(self.words), "}")).stop

    @cached_property
    def tags(self) -> dict[int, str]:
        """The keyword of each word that is a tag."""
        plain = indices_without_attributes(self.words)
        return {
            index: self.words[before]
            for before, index in pairwise(plain)
            if self.words[before] in TAG_WORDS and is_name(self.words[index])
        }

    @cached_property
    def identifiers(self) -> list[int]:
        """The words that name a variable, function, type or enumerator."""
        others = {*self.tags, *self._members()}
        others.update(attribute.start for _, each in self._attribute_lists() for attribute in each)
        return [
            index
            for index, word in enumerate(self.words)
            if is_name(word) and index not in others and self.words[index - 1] not in (".", "->")
        ]

    def drop_attributes(self, names: Collection[str]) -> None:
        for whole, attributes in self._attribute_lists():
            dropped = [each for each in attributes if self.words[each.start].strip("_") in names]
            for each in dropped:  # An attribute list may have empty entries.
                self.delete(each.start, each.stop)
            if len(dropped) == len(attributes):
                self.delete(whole.start, whole.stop)

    def drop_asm_labels(self, start: int, end: int) -> None:
        for index in range(start, end):
            if self.words[index] in ASM_WORDS:
                self.delete(index, closing(self.words, index + 1) + 1)

    def _attribute_lists(self) -> Iterator[tuple[range, list[range]]]:
        for index, word in enumerate(self.words):
            if word in ATTRIBUTE_WORDS and self.words[index + 1 : index + 3] == ["(", "("]:
                end = closing(self.words, index + 1)
                yield range(index, end + 1), list(filter(None, self.parts(index + 3, end - 1, ",")))

    def _members(self) -> Iterator[int]:
        """Members where they are declared, and where `offsetof` names them."""
        plain = [
            index for index in indices_without_attributes(self.words) if index not in self.tags
        ]
        for before, index in pairwise(plain):
            if self.words[index] == "{" and self.words[before] in ("struct", "union"):
                for member in self.parts(index + 1, closing(self.words, index), ";"):
                    declared = self.declarators(member.start, member.stop)
                    # An unnamed bit-field has only its type's name.
                    yield from (name for name, _ in declared if name > member.start)
            elif self.words[before] == "__builtin_offsetof":
                yield list(self.parts(index + 1, closing(self.words, index), ","))[-1].start


def _spaces(declaration: Declaration) -> Iterator[str]:
    """The space before each token, less the breaks that line markers put in the middle of lines."""
    text = without_directives(declaration.text)
    end, line = 0, declaration.line
    for match, token in zip(WORD.finditer(text), tokenize(declaration), strict=True):
        space = text[end : match.start()]
        if "\n" in space:
            joined = "" if token.text in (";", ",", ")") else " "
            space = joined if token.line == line else space[space.rindex("\n") :]
        yield space
        end, line = match.end(), token.line
