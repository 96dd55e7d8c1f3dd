"""Parses one declaration with pycparser, after spelling GNU extensions in syntax that it knows.

| source | as parsed |
|---|---|
| an attribute that matters | a C23 attribute, or a qualifier, that is an `Attribute` |
| `asm volatile ("text" : "=r" (x))` | `__asm("volatile text", "=r", (x))` |
| `a ?: b` | `a ? __omitted : b` |
| `case 1 ... 5`, `[1 ... 5]` | a binary operator `...` |
| `&&label`, `goto *p` | `__builtin_label(label)`, `__goto(p)` |
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, TypeAlias

from pycparser import c_ast as c_ast  # type: ignore[import-untyped, unused-ignore]
from pycparser import c_generator, c_lexer, c_parser

from gitverify.c.attributes import LOWERED
from gitverify.c.lowering.types import TYPE_WORDS
from gitverify.c.tokens import (
    ASM_WORDS,
    OPENERS,
    TAG_WORDS,
    Token,
    closing,
    is_name,
    split_at,
    tokenize,
)
from gitverify.effort import METER
from gitverify.errors import Unsupported

Node: TypeAlias = Any
"""pycparser's nodes carry no annotations."""
Coord: TypeAlias = Any
"""A file and a line."""
OMITTED = "__omitted"


class Attribute(str):
    """An attribute's name, with the tokens of its argument."""

    argument: Sequence[Token] = ()


def _table(text: str) -> dict[str, str]:
    words = text.split()
    return dict(zip(words[::2], words[1::2], strict=True))


_COST_OF_A_TOKEN = 2e-5
"""To parse it, and to lower it afterwards."""
_SYNONYMS = _table("""
    __const const  __const__ const  __volatile volatile  __volatile__ volatile
    __restrict restrict  __restrict__ restrict  __inline inline  __inline__ inline
    __signed signed  __signed__ signed  __thread _Thread_local  __complex__ _Complex
    __typeof typeof  __typeof__ typeof  __alignof _Alignof  __alignof__ _Alignof  __auto_type auto
""")
_C23_SYNONYMS = _SYNONYMS | _table("""
    bool _Bool  alignas _Alignas  alignof _Alignof  static_assert _Static_assert  constexpr const
    thread_local _Thread_local  true __true  false __false  nullptr __builtin_nullptr
""")
_KINDS = _table("""
    ... ELLIPSIS  <<= LSHIFTEQUAL  >>= RSHIFTEQUAL  ++ PLUSPLUS  -- MINUSMINUS  -> ARROW  && LAND
    || LOR  << LSHIFT  >> RSHIFT  <= LE  >= GE  == EQ  != NE  *= TIMESEQUAL  /= DIVEQUAL
    %= MODEQUAL  += PLUSEQUAL  -= MINUSEQUAL  &= ANDEQUAL  |= OREQUAL  ^= XOREQUAL  = EQUALS
    + PLUS  - MINUS  * TIMES  / DIVIDE  % MOD  | OR  & AND  ~ NOT  ^ XOR  ! LNOT  < LT  > GT
    ? CONDOP  ( LPAREN  ) RPAREN  [ LBRACKET  ] RBRACKET  { LBRACE  } RBRACE  , COMMA  . PERIOD
    ; SEMI  : COLON  __builtin_offsetof OFFSETOF  _Alignof SIZEOF  __builtin_va_list INT
""")
_KINDS |= dict.fromkeys(TYPE_WORDS, "INT")
_KINDS |= {
    word: word.upper()
    for word in re.findall(
        r"\w+",
        """auto break case const continue default do else enum extern for goto if inline register
        restrict return sizeof static struct switch typedef typeof union volatile while _Generic
        _Noreturn _Thread_local _Static_assert _Atomic _Alignas __builtin_va_arg""",
    )
}
_DROPPED = frozenset({"__extension__", "_Nullable", "_Nonnull", "_Null_unspecified"})
_BEFORE_AN_OPERAND = frozenset({"=", "(", ",", "{", "?", ":", "-", "*", "return"})
_REWRITTEN = frozenset(
    {"__attribute__", "__attribute", "[", "?", "...", "&&", "goto", "__label__", *ASM_WORDS}
    | {"static", "register", "extern", "__builtin_types_compatible_p", *_DROPPED}
    | {"__true", "__false"}
)


@cache
def _kind(word: str) -> str:
    if word[-1] in "\"'":
        return "STRING_LITERAL" if word[-1] == '"' else "CHAR_CONST"
    # `literals` tells the kinds of number apart; pycparser checks least of this one.
    return _KINDS.get(word) or ("CHAR_CONST" if word[0] in ".0123456789" else "ID")


class _Rewriter:
    def __init__(self, tokens: Sequence[Token], is_c23: bool) -> None:
        synonyms = _C23_SYNONYMS if is_c23 else _SYNONYMS
        self.tokens = tokens
        self.words = [synonyms.get(token.text, token.text) for token in tokens] + ["", ""]
        self.output: list[c_lexer.Token] = []
        self.place = tokens[0]
        for token in (each for each in tokens if is_c23 and each.text.startswith('u8"')):
            raise Unsupported("a u8 string, whose type C23 changed", token.file, token.line)

    def made(self, word: str, kind: str = "") -> c_lexer.Token:
        return c_lexer.Token(kind or _kind(word), word, self.place.line, 0, self.place.file)

    def put(self, *words: str) -> None:
        self.output += map(self.made, words)

    def copy(self, index: int, end: int) -> None:
        words, tokens, append = self.words, self.tokens, self.output.append
        while index < end:
            word, token = words[index], tokens[index]
            if word in _REWRITTEN:
                self.place = token
                if resume := self.rewrite(word, index):
                    index = resume
                    continue
            append(c_lexer.Token(_kind(word), word, token.line, 0, token.file))
            index += 1

    def rewrite(self, word: str, index: int) -> int:
        """Translate an extension, and say where to go on; 0 if there is none here."""
        words = self.words
        before, after = words[index - 1], words[index + 1]
        if word in _DROPPED:
            return index + 1
        if self.starts_attribute(index):
            return self.attributes(index)
        if word in ASM_WORDS and (after == "(" or after in ("volatile", "inline", "goto")):
            return self.asm(index) if self.starts_statement() else self.attributes(index)
        match word:
            case "?" if after == ":":
                self.put("?", OMITTED)
            case "..." if before not in ("(", ","):
                self.output.append(self.made(word, "LOR"))
            case "&&" if before in _BEFORE_AN_OPERAND or self.ends_with_pointer_cast():
                self.put("__builtin_label", "(", after, ")")
                return index + 2
            case "static" | "register" | "extern" if words[index + 2] in (";", ",", "="):
                self.put(word, "int")
            case "__true" | "__false":
                self.put("(", "(", "_Bool", ")", str(int(word == "__true")), ")")
            case "__label__":
                return words.index(";", index) + 1
            case "goto" if after == "*":
                return self.wrapped(["__goto"], index + 2, words.index(";", index))
            case "__builtin_types_compatible_p":
                end = closing(words, index + 1)
                comma = index + 2 + len(split_at(words[index + 2 : end], ",")[0])
                self.wrapped([word, "(", "sizeof"], index + 2, comma)
                return self.wrapped([",", "sizeof"], comma + 1, end)
            case _:
                return 0
        return index + 1

    def wrapped(self, head: list[str], start: int, end: int) -> int:
        self.put(*head, "(")
        self.copy(start, end)
        self.put(")")
        return end

    def opening(self) -> int:
        """Where in the output the bracket opens that its last token closes."""
        depth = 0
        for index in reversed(range(len(self.output))):
            word = self.output[index].value
            depth += (word in (")", "]", "}")) - (word in OPENERS)
            if not depth:
                return index
        return 0

    def ends_with_pointer_cast(self) -> bool:
        is_type = [token.value for token in self.output[-2:]] == ["*", ")"]
        return is_type and self.output[self.opening() - 1].value in _BEFORE_AN_OPERAND

    def starts_statement(self) -> bool:
        last = self.output[-1].value if self.output else ";"
        if last == ")":
            return self.output[self.opening() - 1].value in ("if", "while", "for", "switch")
        return last in (";", "{", "}", ":", "else", "do")

    def starts_attribute(self, index: int) -> bool:
        word = self.words[index]
        return word.startswith("__attribute") or word == self.words[index + 1] == "["

    def attributes(self, index: int) -> int:
        words = self.words
        found: list[Attribute] = []
        while self.starts_attribute(index) or words[index] in ASM_WORDS:
            opening = index + (words[index] != "[")
            end = closing(words, opening)
            if words[index] in ASM_WORDS:
                found.append(Attribute("asm"))
                found[-1].argument = self.tokens[opening + 1 : end]
            else:
                found += self.listed(opening + 2, end - 1)
            index = end + 1
        if not found:
            return index
        last = self.output[-1].value if self.output else ""
        place = len(self.output)
        if last == "}" and (after_keyword := self.specifier_start()):
            place = after_keyword
        elif last not in TAG_WORDS and words[index] not in (";", ",", "=", ")", ":", "{"):
            self.output += [self.made(each, "CONST") for each in found]
            return index
        elif self.output[-2:-1] and self.output[-2].value == ":":
            place -= 2
        for each in found:
            kinds = ("[[", "ATTRIBUTE_BEGIN"), (each, "ID"), ("]]", "ATTRIBUTE_END")
            self.output[place:place] = [self.made(*pair) for pair in kinds]
        return index

    def specifier_start(self) -> int:
        """If the output ends with a struct, union or enum's body: the place after its keyword."""
        place = self.opening()
        while place and self.output[place - 1].type in ("ID", "ATTRIBUTE_BEGIN", "ATTRIBUTE_END"):
            place -= 1
        return place if self.output[place - 1].value in TAG_WORDS else 0

    def listed(self, start: int, end: int) -> Iterator[Attribute]:
        for part in split_at(self.words[start:end], ","):
            skipped = 3 if part[1:2] == [":"] else 0
            if part[skipped:] and (name := part[skipped].strip("_")) in LOWERED:
                attribute = Attribute(name)
                attribute.argument = self.tokens[start + skipped + 2 : start + len(part) - 1]
                yield attribute
            start += len(part) + 1

    def asm(self, index: int) -> int:
        words = self.words
        opening = words.index("(", index)
        end = closing(words, opening)
        description = words[index + 1 : opening]
        operands = []
        position = opening + 1
        while position < end:
            if words[position] == "(":
                operands.append((position, closing(words, position)))
                position = operands[-1][1]
            description.append(words[position])
            position += 1
        self.put("__asm", "(", '"{}"'.format(" ".join(description).replace('"', "'")))
        for start, stop in operands:
            first = start
            while words[first - 1].endswith('"'):
                first -= 1
            self.wrapped([",", *words[first:start], ","], start + 1, stop)
        self.put(")")
        return end + 1


class _Feed(c_lexer.CLexer):  # type: ignore[misc]
    """Hands the parser tokens that are already cut."""

    pending: Iterator[c_lexer.Token]

    def token(self) -> c_lexer.Token | None:
        return next(self.pending, None)


def parse(tokens: Sequence[Token], typedefs: Collection[str], is_c23: bool) -> list[Node]:
    """What the tokens declare, given which of their names are types."""
    rewriter = _Rewriter(tokens, is_c23)
    typedefs = [name for name in typedefs if _kind(name) == "ID" and name not in _SYNONYMS]
    for name in typedefs:
        rewriter.put("typedef", "int", name, ";")
    first = rewriter.words[0]
    if is_name(first) and _kind(first) == "ID" and first not in typedefs:
        rewriter.put("int")
    parser = c_parser.CParser(lexer=_Feed, dialect="c23")
    assert isinstance(parser.clex, _Feed)
    try:
        rewriter.copy(0, len(tokens))
        parser.clex.pending = iter(rewriter.output)
        return list(parser.parse("").ext[len(typedefs) :])
    except (c_parser.ParseError, ValueError, AssertionError, AttributeError, IndexError) as error:
        # pycparser gives some errors no place, and meets a few oddities with Python's own.
        unread = len(list(getattr(parser.clex, "pending", ())))
        stop = rewriter.output[-unread - 1] if rewriter.output[unread:] else rewriter.made("?")
        reason = f"syntax that cannot be parsed, near `{stop.value[:40]}`"
        raise Unsupported(reason, stop.filename, stop.lineno) from error


def parse_expression(tokens: Sequence[Token], typedefs: Collection[str], is_c23: bool) -> Node:
    before = [tokens[0]._replace(text=word) for word in ("int", "__value", "=", "(")]
    after = [tokens[-1]._replace(text=word) for word in ");"]
    return parse([*before, *tokens, *after], typedefs, is_c23)[0].init


class _Text:
    """Source text at a place."""

    def __init__(self, text: str, file: str, line: int) -> None:
        self.text, self.file, self.line = text, file, line


@lru_cache(maxsize=4096)
def parse_text(
    text: str, file: str, line: int, typedefs: frozenset[str], is_c23: bool, skip_body: bool
) -> list[Node]:
    """The nodes are shared between units and versions, so they must not be changed."""
    tokens = tokenize(_Text(text, file, line))
    if not skip_body and (pragma := re.search(r"#pragma\s+(?:pack|omp|acc)\b", text)):
        raise Unsupported(f"{pragma[0]} inside a declaration or function", file, line)
    if skip_body:
        words = [token.text for token in tokens]
        start = words.index("{")
        while (end := closing(words, start)) < len(words) - 1 and "{" in words[end:]:
            start = words.index("{", end)
        del tokens[start + 1 : end]
    METER.reading += _COST_OF_A_TOKEN * len(tokens)
    return parse(tokens, typedefs, is_c23)


def located(file: str, line: int) -> Coord:
    return c_parser.Coord(file, line)


def descendants(node: Node) -> Iterator[Node]:
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack += node


def attributes_on(node: Node) -> Iterator[Attribute]:
    """The attributes written on this node itself."""
    yield from (each for each in getattr(node, "quals", None) or () if type(each) is Attribute)
    for group in getattr(node, "attributes", None) or ():
        yield from (each.name for each in group.attributes)


def spelt(expression: Node) -> str:
    """An expression as C, in one spelling whatever its layout was."""
    return " ".join(c_generator.CGenerator(reduce_parentheses=True).visit(expression).split())


def range_ends(node: Node) -> tuple[Node, Node]:
    """The first and last of `a ... b`, or twice a single expression."""
    is_range = type(node) is c_ast.BinaryOp and node.op == "..."
    return (node.left, node.right) if is_range else (node, node)
