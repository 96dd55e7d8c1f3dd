"""Parses the POSIX shell's language. A token that is out of place is passed over."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeAlias

_BLANK = re.compile(r"(?:[ \t\r]+|\\\n|#.*)*")
_OPERATOR = re.compile(r"\d?(?:<<-?|>>|[<>]&|>\||[<>])|&&|\|\||;;|[;&|()\n]")
_PLAIN = re.compile(r"""(?:[^\s;&|()<>'"`$\\]+|\$(?![({]))*""")
_STOPS = {
    '"': re.compile(r'["`\\]|\$[({]'),
    "`": re.compile(r"[`\\]"),
    "${": re.compile(r"""[}'"`\\]|\$[({]"""),
    "$(": re.compile(r"""[()'"`\\]|\$[({]"""),
}
_CLOSERS = {'"': '"', "`": "`", "${": "}", "$(": ")"}
_ENDINGS = frozenset({"then", "elif", "else", "fi", "do", "done", "esac", "}", ")", ";;", ""})


@dataclass
class Redirection:
    operator: str
    word: str
    document: str = ""


class Simple(NamedTuple):
    words: list[str]
    redirections: list[Redirection]


class Chain(NamedTuple):
    left: Node
    operator: str
    """`&&`, `||` or `|`."""
    right: Node


class Negation(NamedTuple):
    command: Node


class Arm(NamedTuple):
    test: list[Node]
    body: list[Node]
    test_text: str


class If(NamedTuple):
    arms: list[Arm]


class While(NamedTuple):
    test: list[Node]
    body: list[Node]
    is_until: bool


class For(NamedTuple):
    name: str
    words: list[str]
    body: list[Node]


class Case(NamedTuple):
    word: str
    arms: list[tuple[list[str], list[Node]]]


class Group(NamedTuple):
    body: list[Node]
    is_subshell: bool
    redirections: list[Redirection]


class Function(NamedTuple):
    name: str
    body: Node


Node: TypeAlias = Simple | Chain | Negation | If | While | For | Case | Group | Function


@lru_cache(maxsize=4096)
def parse(text: str) -> list[Node]:
    parser = _Parser(text)
    nodes = parser.sequence()
    while parser.take():
        nodes += parser.sequence()
    return nodes


def end_of(text: str, start: int) -> int:
    """Where the quotation, escape or substitution that begins at `start` ends."""
    if text[start] == "\\":
        return start + 2
    if text[start] == "'":
        return text.find("'", start + 1) + 1 or len(text)
    opener = text[start : start + 2] if text[start] == "$" else text[start]
    kind, position = "$(" if opener == "(" else opener, start + len(opener)
    while stop := _STOPS[kind].search(text, position):
        if stop[0] == _CLOSERS[kind]:
            return stop.end()
        position = end_of(text, stop.start())
    return len(text)


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._start = self._end = 0
        self._documents: list[Redirection] = []
        self._token = ""
        self.take()

    def take(self) -> str:
        """Moves on, and returns the token that was next."""
        taken, text = self._token, self._text
        while taken == "\n" and self._documents:
            self._read_document(self._documents.pop(0))
        self._start = end = _end_of_match(_BLANK, text, self._end)
        if operator := _OPERATOR.match(text, end):
            end = operator.end()
        else:
            while (end := _end_of_match(_PLAIN, text, end)) < len(text) and text[end] in "'\"`$\\":
                end = end_of(text, end)
        self._end = max(end, self._start + 1)
        self._token = text[self._start : self._end]
        return taken

    def sequence(self) -> list[Node]:
        nodes = []
        while self._skip(";", "\n", "&") not in _ENDINGS:
            node = self._pipeline()
            while self._token in ("&&", "||"):
                node = Chain(node, self.take(), self._pipeline())
            nodes.append(node)
        return nodes

    def _pipeline(self) -> Node:
        if self._skip("\n") == "!":
            self.take()
            return Negation(self._pipeline())
        node = self._command()
        while self._token == "|":
            node = Chain(node, self.take(), self._command())
        return node

    def _command(self) -> Node:
        node: Node
        match self._skip("\n"):
            case "if":
                node = self._if()
            case "while" | "until":
                is_until = self.take() == "until"
                node = While(self.sequence(), self._block("done"), is_until)
            case "for":
                node = self._for()
            case "case":
                node = self._case()
            case "{" | "(" as opener:
                node = Group(self._block("}" if opener == "{" else ")"), opener == "(", [])
            case _:
                return self._simple()
        redirections = []
        while self._is_redirection():
            redirections.append(self._redirection())
        return Group([node], False, redirections) if redirections else node

    def _simple(self) -> Node:
        simple = Simple([], [])
        while self._is_word() or self._is_redirection():
            if self._is_word():
                simple.words.append(self.take())
            else:
                simple.redirections.append(self._redirection())
        if self._accept("(") and self._accept(")") and simple.words:
            return Function(simple.words[-1], self._command())
        return simple

    def _if(self) -> If:
        arms: list[Arm] = []
        while self._token in ("if", "elif", "else") and not (arms and self._token == "if"):
            is_else, start = self.take() == "else", self._start
            test = [] if is_else else self.sequence()
            middle = self._start
            self._accept("then")
            arms.append(Arm(test, self.sequence(), self._text[start:middle]))
        self._accept("fi")
        return If(arms)

    def _for(self) -> For:
        self.take()
        name, words = self.take(), ['"$@"']
        if self._skip("\n") == "in":
            words = self._words()[1:]
        self._skip(";", "\n")
        return For(name, words, self._block("done"))

    def _case(self) -> Case:
        self.take()
        node = Case(self.take(), [])
        self._skip("\n", "in")
        while self._skip("\n", ";;", "(") not in ("esac", "", "fi", "done"):
            patterns = [self.take()]
            while self._accept("|"):
                patterns.append(self.take())
            self._accept(")")
            node.arms.append((patterns, self.sequence()))
        self._accept("esac")
        return node

    def _block(self, closer: str) -> list[Node]:
        self.take()
        body = self.sequence()
        self._accept(closer)
        return body

    def _words(self) -> list[str]:
        words = []
        while self._is_word():
            words.append(self.take())
        return words

    def _redirection(self) -> Redirection:
        operator = self.take()
        redirection = Redirection(operator, self._token if self._is_word() else "")
        self._documents += [redirection] * ("<<" in operator)
        if redirection.word:
            self.take()
        return redirection

    def _read_document(self, redirection: Redirection) -> None:
        word = re.escape(re.sub(r"""['"\\]""", "", redirection.word))
        last = re.compile(rf"^\t*{word}$", re.MULTILINE).search(self._text, self._end)
        start, end = last.span() if last else (len(self._text), len(self._text))
        redirection.document, self._end = self._text[self._end : start], end + 1

    def _is_word(self) -> bool:
        return bool(self._token) and not _OPERATOR.fullmatch(self._token)

    def _is_redirection(self) -> bool:
        return not self._is_word() and ("<" in self._token or ">" in self._token)

    def _accept(self, token: str) -> bool:
        return self._token == token and bool(self.take())

    def _skip(self, *tokens: str) -> str:
        while self._token in tokens:
            self.take()
        return self._token


def _end_of_match(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start
