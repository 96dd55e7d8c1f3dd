"""A top-level declaration of preprocessed C: the unit of hashing, parsing and failure.

What it declares is read from the tokens alone, with no table of typedefs, so that any one
declaration can be examined without those before it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from gitverify.c.attributes import pragmas_in
from gitverify.c.tokens import (
    CONST_WORDS,
    TAG_WORDS,
    TYPEOF_WORDS,
    closing,
    is_name,
    split_at,
    tokenize,
    without_attributes,
    words_of,
)

# Most of a system header is plain prototypes, which need no tokenising.
_PLAIN_PROTOTYPE = re.compile(
    r"(\w[\w\s*]*)[\s*](\w+)\s*"
    r"\(\w[^(){}]*\)\s*(?:(?:__attribute__|__asm__)\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\s*)*;"
)
_ALIAS = re.compile(r'\b(?:__)?(?:alias|ifunc|weakref)(?:__)?\s*\(\s*"([\w$.]+)"')
_ASM_LABEL = re.compile(r'[\w)\]]\s*\b(?:__)?asm(?:__)?\s*\(\s*(?:""\s*)?"([\w$.]+)"\s*\)')
_ASSERT_HANDLERS = frozenset({"__assert_fail", "__assert_rtn", "__assert_func", "__assert"})
_NO_TYPE_WORDS = CONST_WORDS | {"typedef", "static", "extern", "volatile", "__extension__"}
_AFTER_A_NAME = frozenset({"(", ")", "[", ";", ":"})


class Declarator(NamedTuple):
    name: str
    is_function: bool
    is_const: bool = False
    initialiser: tuple[str, ...] = ()
    plain_type: str | None = None
    """The typedef or `typeof` operand whose type it has, if it adds no pointer or array to that."""


class _Outline(NamedTuple):
    names: frozenset[str]
    declarators: tuple[Declarator, ...]
    specifiers: frozenset[str]


class Declaration:
    def __init__(self, text: str, file: str, line: int, body: int = 0, pack: int | None = None):
        self.text = text
        """The preprocessor's output for it, line markers included, decoded as Latin-1."""
        self.file = file
        """Where `text` starts: a path in the tree, or an absolute one for a system header."""
        self.line = line
        self.head = text[:body] if body else text
        """The text without a function's body."""
        self.has_body = body > 0
        """Whether it is a function definition."""
        self.pack = pack
        """The `#pragma pack` in force."""
        self.pragmas: tuple[str, ...] = ()
        """The others that bear on it, less the harmless."""
        self._outline = _outline(self.head, self.has_body)

    def __repr__(self) -> str:
        return f"<{', '.join(sorted(self.names))} at {self.file}:{self.line}>"

    @property
    def written(self) -> object:
        return self.text, self.pack, self.pragmas

    @property
    def names(self) -> frozenset[str]:
        """What it declares: identifiers and enumerators, and `struct x` for a tag it defines."""
        return self._outline.names

    @property
    def declarators(self) -> Sequence[Declarator]:
        return self._outline.declarators

    @property
    def is_typedef(self) -> bool:
        return "typedef" in self._outline.specifiers

    @property
    def is_static(self) -> bool:
        return "static" in self._outline.specifiers

    @property
    def is_extern(self) -> bool:
        return "extern" in self._outline.specifiers

    @property
    def is_system(self) -> bool:
        return self.file.startswith("/")

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.text)

    @cached_property
    def uses(self) -> frozenset[str]:
        """The identifiers and tags that it mentions, without those after `.` or `->`."""
        return mentions(self.words).union(filter(None, [self.alias]))

    @cached_property
    def meaning(self) -> tuple[str, ...]:
        """The tokens that count when versions are compared: all but the text of asserts."""
        words = list(self.words)
        if "__assert" in self.text:
            for index in [i for i, word in enumerate(words) if word in _ASSERT_HANDLERS]:
                for inner in range(index + 1, closing(words, index + 1)):
                    if words[inner].endswith('"'):
                        words[inner] = '""'
        if self.pack and ("struct" in words or "union" in words):
            words.append(f"#pack {self.pack}")
        if self.has_body and "#pragma" in self.text:
            words += re.findall(r"#pragma\s+pack\b.*", self.text) + pragmas_in(self.text)
        return *words, *self.pragmas

    @cached_property
    def alias(self) -> str | None:
        """The symbol that an `alias` attribute or the project's own asm label makes this."""
        if self.has_body or self.is_system or '"' not in self.text:
            return None
        found = _ALIAS.search(self.text) or _ASM_LABEL.search(self.text)
        return found[1] if found and self.names and found[1] not in self.names else None

    def declarator(self, name: str) -> Declarator | None:
        return next((each for each in self.declarators if each.name == name), None)

    def initialiser(self, name: str) -> tuple[str, ...]:
        declarator = self.declarator(name)
        return declarator.initialiser if declarator else ()

    def defines(self, name: str) -> bool:
        """Whether it gives a function its body or a variable its storage."""
        declarator = self.declarator(name)
        if declarator is None or self.is_typedef:
            return False
        if declarator.is_function:
            return self.has_body
        return bool(declarator.initialiser) or not self.is_extern

    def place_of(self, name: str) -> tuple[str, int]:
        tokens = tokenize(Declaration(self.head, self.file, self.line))
        places = ((token.file, token.line) for token in tokens if token.text == name)
        return next(places, (self.file, self.line))


def mentions(words: Sequence[str]) -> frozenset[str]:
    found = set()
    for before, word in set(zip(["", *words], words, strict=False)):
        if before not in (".", "->") and is_name(word):
            found.add(f"{before} {word}" if before in TAG_WORDS else word)
        elif before in TAG_WORDS and word != "{":  # An attribute comes before the tag.
            plain = without_attributes(words)
            found.update(f"{before} {tag}" for tag in _following(plain, before) if is_name(tag))
    return frozenset(found)


def name_index(words: Sequence[str]) -> int | None:
    """Where a declarator, with or without its specifiers, has its name. It has no attributes."""
    padded = [*words, ";", ";", ";", ";"]
    index = 0
    while index < len(words):
        word, after = words[index], padded[index + 1]
        if word in ("{", "["):
            index = closing(words, index)
        elif after == "(" and (word in TYPEOF_WORDS or word in ("_Atomic", "_Static_assert")):
            index = closing(words, index + 1)
        elif word == ":" and "enum" not in words[:index]:  # An unnamed bit-field.
            return None
        elif word in TAG_WORDS and after != "{":
            index += 1
        elif after in _AFTER_A_NAME and is_name(word):
            brackets_a_declarator = after == "(" and (
                padded[index + 2] in ("*", "(", "^")
                or (padded[index + 3] == ")" and padded[index + 4] in ("(", "["))
            )
            if not brackets_a_declarator:
                return index
        index += 1
    return None


def declarators_of(words: Sequence[str]) -> Iterator[Declarator]:
    """What the tokens of one declaration, without attributes or semicolon, declare."""
    const_base = False
    base = None
    for position, part in enumerate(split_at(words, ",")):
        left, *right = split_at(part, "=")
        index = name_index(left)
        if index is None:
            continue
        before = _outside_braces(left[:index])
        stars = [i for i, word in enumerate(before) if word == "*"]
        if position == 0:
            specifiers = before[: stars[0]] if stars else before
            # In `typeof(f())` the name is not the whole operand.
            named = TAG_WORDS.isdisjoint(specifiers) and specifiers.count("(") <= 1
            base = next(filter(is_name, specifiers), None) if named and "&" not in before else None
            const_base = not CONST_WORDS.isdisjoint(specifiers)
        is_const = not CONST_WORDS.isdisjoint(before[stars[-1] :]) if stars else const_base
        initialiser = tuple(part[len(left) + 1 :]) if right else ()
        plain_type = None if stars or "[" in left else base
        yield Declarator(left[index], _is_function(left, index), is_const, initialiser, plain_type)


@lru_cache(maxsize=1 << 18)
def _outline(head: str, has_body: bool) -> _Outline:
    if (plain := _PLAIN_PROTOTYPE.fullmatch(head)) and is_name(name := plain[2]):
        leading = plain[1].replace("*", " ").split()
        if leading[-1] not in TAG_WORDS and not set(leading) <= _NO_TYPE_WORDS:
            return _Outline(frozenset([name]), (Declarator(name, True),), frozenset(leading))
    words = split_at(without_attributes(words_of(head)), ";")[0]
    declarators = tuple(declarators_of(words))[: 1 if has_body else None]
    names = {declarator.name for declarator in declarators}
    if "{" in words:
        names.update(_tags_and_enumerators(words))
    first = words.index(declarators[0].name) if declarators else len(words)
    leading = words[:first] if "{" not in words else _outside_braces(words)
    return _Outline(frozenset(names), declarators, frozenset(leading))


def _is_function(words: Sequence[str], index: int) -> bool:
    distance = 1
    while index + distance < len(words) and words[index + distance] == ")":
        if words[index - distance] != "(":
            return False
        distance += 1
    return index + distance < len(words) and words[index + distance] == "("


def _outside_braces(words: Sequence[str]) -> Sequence[str]:
    if "{" not in words:
        return words
    opening = words.index("{")
    return [*words[:opening], *words[closing(words, opening) + 1 :]]


def _following(words: Sequence[str], keyword: str) -> list[str]:
    return [words[i + 1] for i in range(len(words) - 1) if words[i] == keyword]


def _tags_and_enumerators(words: Sequence[str]) -> Iterator[str]:
    padded = [*words, ";", ";"]
    for index, word in enumerate(words):
        if word not in TAG_WORDS:
            continue
        tagged = is_name(padded[index + 1])
        brace = index + 1 + tagged
        if word == "enum" and padded[brace] == ":":
            while padded[brace] not in ("{", ";"):
                brace += 1
        if padded[brace] != "{":
            continue
        if tagged:
            yield f"{word} {words[index + 1]}"
        if word == "enum":
            members = split_at(words[brace + 1 : closing(words, brace)], ",")
            yield from (member[0] for member in members if member)
