"""CMake's variables, conditions and control flow. Each `do_` method is one of its commands."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from gitverify.build.reader import Choices, Reader, place
from gitverify.build.systems.cmake_syntax import Argument, Statement
from gitverify.build.systems.configured import Skipped

_PIECE = re.compile(r"\\[\s\S]|\$(?:ENV|CACHE)?\{|\}")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": "", ";": ";"}
_FALSE = re.compile(r"0*|off|no|false|n|ignore|(?:.*-)?notfound", re.IGNORECASE)
_TRUE = re.compile(r"-?\d+|on|yes|true|y", re.IGNORECASE)
_RELATIONS = {
    "EQUAL": operator.eq, "LESS": operator.lt, "GREATER": operator.gt,
    "LESS_EQUAL": operator.le, "GREATER_EQUAL": operator.ge,
}  # fmt: skip
_MOST_TURNS = 10_000


class Leave(Exception):
    """Raised by `break`, `continue` and `return`."""


class Break(Leave):
    pass


class Continue(Leave):
    pass


class Unavailable(Exception):
    """A required package is missing, so a user would turn off the option that asks for it."""


def is_true(value: str) -> bool:
    return not _FALSE.fullmatch(value)


def items(value: str) -> list[str]:
    return [item for item in value.split(";") if item]


class Language:
    def __init__(self, reader: Reader, choices: Choices) -> None:
        self.reader = reader
        self.scopes: list[dict[str, str]] = [{}]
        self.cache: dict[str, str] = {}
        self.targets: dict[str, dict[str, list[str]]] = {}
        """The properties of each."""
        self.skipped: list[Skipped] = []
        self.conditions = 0
        """How many surround the present command."""
        self._fixed = dict(choices)
        self._definitions: dict[str, Statement] = {}
        self._macro_arguments: dict[str, str] = {}

    def get(self, name: str) -> str | None:
        return self._fixed.get(name, self.scopes[-1].get(name, self.cache.get(name)))

    def text(self, name: str) -> str:
        return self.get(name) or ""

    def set(self, name: str, value: str) -> None:
        self.reader.step(len(value) >> 10)
        self.scopes[-1][name] = value

    def place(self, path: str) -> str:
        return place(place("", self.text("CMAKE_CURRENT_SOURCE_DIR")), path)

    def expand(self, text: str) -> str:
        if "$" not in text and "\\" not in text:
            return text
        levels, position = [""], 0
        for piece in _PIECE.finditer(text):
            levels[-1] += text[position : piece.start()]
            position, mark = piece.end(), piece[0]
            if mark[0] == "\\":
                levels[-1] += _ESCAPES.get(mark[1], mark[1])
            elif mark[0] == "$":
                levels.append("ENV " if "ENV" in mark else "")
            elif len(levels) > 1:
                name = levels.pop()
                levels[-1] += self._macro_arguments.get(name, self.text(name))
                self.reader.step(len(levels[-1]) >> 10)
            else:
                levels[-1] += mark
        return "".join(levels) + text[position:]

    def run(self, statements: Sequence[Statement]) -> None:
        for statement in statements:
            self.reader.step()
            name, arguments, body = statement
            if name == "if":
                self._if(body)
            elif name in ("macro", "function") and arguments:
                self._definitions[self.expand(arguments[0].text).lower()] = statement
            elif name == "foreach" and arguments:
                self._foreach(self._words(arguments), body)
            elif name == "while":
                turns = iter(lambda: self.holds(self._expanded(arguments)), False)  # noqa: B023
                self._loop(zip(range(_MOST_TURNS), turns, strict=False), body)
            elif name in self._definitions:
                self._call(self._definitions[name], self._words(arguments))
            elif command := getattr(self, f"do_{name}", None):
                # A command with the wrong arguments is an error that the build's owner will see.
                with suppress(ValueError, IndexError, re.error):
                    command(self._words(arguments))

    @contextmanager
    def scope(self) -> Iterator[None]:
        self.scopes.append(dict(self.scopes[-1]))
        outer, self._macro_arguments = self._macro_arguments, {}
        try:
            with suppress(Leave):
                yield
        finally:
            self.scopes.pop()
            self._macro_arguments = outer

    def do_return(self, _: list[str]) -> None:
        raise Leave

    def do_break(self, _: list[str]) -> None:
        raise Break

    def do_continue(self, _: list[str]) -> None:
        raise Continue

    def holds(self, words: Sequence[Argument]) -> bool:
        texts = [word.text if word.kind == "plain" else "" for word in words]
        if ")" in texts and "(" in texts[: (end := texts.index(")"))]:
            start = end - texts[end::-1].index("(")
            inner = Argument(str(int(self.holds(words[start + 1 : end]))), "quoted")
            return self.holds([*words[:start], inner, *words[end + 1 :]])
        for cut in reversed(range(len(texts))):
            if texts[cut] in ("AND", "OR"):
                sides = map(self.holds, (words[:cut], words[cut + 1 :]))
                return all(sides) if texts[cut] == "AND" else any(sides)
        if texts[:1] == ["NOT"]:
            return not self.holds(words[1:])
        if len(words) == 3:
            return self._compare(self._value(words[0]), texts[1], words[2])
        if len(words) == 2:
            return self._test(texts[0], words[1].text)
        if len(words) != 1 or not is_true(words[0].text):
            return False
        return bool(_TRUE.fullmatch(words[0].text)) or is_true(self.text(texts[0]))

    def _test(self, test: str, operand: str) -> bool:
        if test in ("EXISTS", "IS_DIRECTORY"):
            path = self.place(operand)
            return bool(operand) and (path in self.reader.written or bool(self.reader.glob(path)))
        return {
            "DEFINED": self.get(operand) is not None,
            "TARGET": operand in self.targets,
            "COMMAND": operand.lower() in self._definitions
            or hasattr(self, f"do_{operand.lower()}"),
            "IS_ABSOLUTE": operand.startswith("/"),
            "POLICY": True,
        }.get(test, False)

    def _compare(self, left: str, relation: str, operand: Argument) -> bool:
        right = self._value(operand)
        if relation == "IN_LIST":
            return left in items(right)
        if relation == "MATCHES":
            with suppress(re.error):
                return self.matched(re.search(operand.text, left))
        if compare := _RELATIONS.get(relation.removeprefix("STR").removeprefix("VERSION_")):
            if relation.startswith("STR"):
                return bool(compare(left, right))
            mine, theirs = ([*map(int, re.findall(r"\d{1,20}", each))] for each in (left, right))
            return bool(mine and theirs and compare(mine, theirs))
        return False

    def matched(self, match: re.Match[str] | None) -> bool:
        for number, text in enumerate([match[0], *match.groups()] if match else ()):
            self.set(f"CMAKE_MATCH_{number}", text or "")
        return match is not None

    def _value(self, word: Argument) -> str:
        value = self.get(word.text) if word.kind == "plain" else None
        return word.text if value is None else value

    def _expanded(self, arguments: Sequence[Argument]) -> list[Argument]:
        found = []
        for text, kind in arguments:
            value = text if kind == "raw" else self.expand(text)
            found += [
                Argument(item, kind) for item in (items(value) if kind == "plain" else [value])
            ]
        return found

    def _words(self, arguments: Sequence[Argument]) -> list[str]:
        return [word.text for word in self._expanded(arguments)]

    def _if(self, arms: Sequence[Statement]) -> None:
        holding = (a for a in arms if a.name == "else" or self.holds(self._expanded(a.arguments)))
        taken = next(holding, None)
        for arm in arms:
            if arm is not taken and arm.name != "else":
                self._note_skipped(arm, ())
        self.conditions += 1
        try:
            with suppress(Unavailable):
                self.run(taken.body if taken else ())
        finally:
            self.conditions -= 1

    def _note_skipped(self, arm: Statement, outer: Choices) -> None:
        texts = [each.text for statement in arm.body for each in statement.arguments]
        inner = [
            each for statement in arm.body if statement.name == "if" for each in statement.body
        ]
        if inner or any(text.endswith(".c") for text in texts):
            choices = (*outer, *self._choices_for([each.text for each in arm.arguments]))
            self.skipped.append(Skipped(" ".join(texts), choices))
            for each in inner:
                self._note_skipped(each, choices)

    def _choices_for(self, words: list[str]) -> Choices:
        """For the first alternative of a condition that is not for another system."""
        ways = []
        for alternative in " ".join(words).split(" OR "):
            way = []
            for test in (each.strip("() ").split() for each in alternative.split(" AND ")):
                match test:
                    case [name, "STREQUAL" | "MATCHES", value]:
                        way.append((name.strip("${}"), value))
                    case [name] | ["NOT", name] if name.isidentifier():
                        way.append((name, "ON" if len(test) == 1 else ""))
            ways.append(tuple(way))
        excludes = self.reader.host.excludes
        return next((w for w in ways if not any(v and excludes(f"{n} {v}") for n, v in w)), ways[0])

    def _foreach(self, words: list[str], body: Sequence[Statement]) -> None:
        name, *values = words or [""]
        if values[:1] == ["RANGE"]:
            bounds = [int(each[:9]) for each in values[1:3] if each.isdecimal()] or [-1]
            values = [*map(str, range(sum(bounds[:-1]), bounds[-1] + 1)[:_MOST_TURNS])]
        elif values[:1] == ["IN"]:
            cut = values.index("ITEMS") if "ITEMS" in values else len(values)
            listed = (item for each in values[2:cut] for item in items(self.text(each)))
            values = [*listed, *values[cut + 1 :]]
        self._loop(map(partial(self.set, name), values), body)

    def _loop(self, turns: Iterator[object], body: Sequence[Statement]) -> None:
        with suppress(Break):
            for _ in turns:
                self.reader.step()
                with suppress(Continue):
                    self.run(body)

    def _call(self, definition: Statement, words: list[str]) -> None:
        names = [each.text for each in definition.arguments[1:]]
        bound = dict(zip(names, words, strict=False))
        bound |= {f"ARGV{number}": word for number, word in enumerate(words)}
        bound |= {"ARGV": ";".join(words), "ARGN": ";".join(words[len(names) :])}
        bound["ARGC"] = str(len(words))
        if definition.name == "function":
            with self.scope():
                self.scopes[-1].update(bound)
                self.run(definition.body)
            return
        outer, self._macro_arguments = self._macro_arguments, bound
        try:
            self.run(definition.body)
        finally:
            self._macro_arguments = outer
