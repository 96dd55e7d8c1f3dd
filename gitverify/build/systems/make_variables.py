"""Make's variables and their expansion. No command is run: a few well-known ones are answered."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from gitverify.build.reader import ROOT, Reader, place
from gitverify.build.shell.interpreter import Shell
from gitverify.build.systems.make_text import FUNCTIONS, arguments, patsubst, pieces

_CALL = re.compile(r"([a-z-]+)[ \t]+(.*)", re.DOTALL)
_FIRM = ("command line", "override")
_MANY = 99
_CHARACTERS_IN_A_STEP = 256


class Variable(NamedTuple):
    text: str
    is_recursive: bool = False
    origin: str = "file"


class Variables:
    def __init__(
        self,
        reader: Reader,
        folder: str,
        table: Mapping[str, Variable],
        evaluate: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.reader = reader
        self.folder = folder
        self.table = dict(table)
        self.fallbacks: dict[str, str] = {}
        """For variables that the user or a configure script is meant to set."""
        self._evaluate = evaluate
        self._open: set[str] = set()

    def assign(self, name: str, operator: str, text: str, origin: str = "file") -> None:
        old = self.table.get(name)
        if old and (operator == "?=" or (origin == "file" and old.origin in _FIRM)):
            return
        if operator == "+=" and old:
            added = text if old.is_recursive else self.expand(text)
            self.table[name] = Variable(f"{old.text} {added}".lstrip(), old.is_recursive, origin)
        elif operator == "!=":
            self.table[name] = Variable(self._shell(self.expand(text)), False, origin)
        elif operator.startswith(":"):
            self.table[name] = Variable(self.expand(text), False, origin)
        else:
            self.table[name] = Variable(text, True, origin)

    def value(self, name: str) -> str:
        variable = self.table.get(name)
        if variable is None or name in self._open:
            return self.fallbacks.get(name, "")
        if not variable.is_recursive:
            return variable.text or self.fallbacks.get(name, "")
        self._open.add(name)
        try:
            return self.expand(variable.text) or self.fallbacks.get(name, "")
        finally:
            self._open.remove(name)

    def expand(self, text: str) -> str:
        if "$" not in text:
            return text
        parts = list(pieces(text))
        for index in range(1, len(parts), 2):
            parts[index] = self._reference(parts[index])
            self.reader.step(1 + len(parts[index]) // _CHARACTERS_IN_A_STEP)
        return "".join(parts)

    def place(self, path: str) -> str:
        """From the tree's root."""
        return place(self.folder, path)

    def _reference(self, inside: str) -> str:
        if call := _CALL.fullmatch(inside):
            return self._call(call[1], call[2])
        name, colon, rest = self.expand(inside).partition(":")
        old, equals, new = rest.partition("=")
        if colon and equals:
            wild = "" if "%" in old else "%"
            return patsubst(wild + old, wild + new, self.value(name))
        return self.value(name)

    def _call(self, function: str, text: str) -> str:
        if function in FUNCTIONS:
            count, apply = FUNCTIONS[function]
            given = arguments(text, count)
            return apply(*map(self.expand, given)) if len(given) == count else ""
        match function, arguments(text, 3 if function in ("if", "foreach") else _MANY):
            case "if", (condition, then, *otherwise):
                return self.expand(then if self.expand(condition).strip() else "".join(otherwise))
            case "or", given:
                return next(filter(None, (self.expand(each).strip() for each in given)), "")
            case "and", (*first, last):
                return self.expand(last) if all(self.expand(e).strip() for e in first) else ""
            case "foreach", (name, words, body):
                name = self.expand(name).strip()
                return " ".join(self._with({name: w}, body) for w in self.expand(words).split())
            case "call", given:
                name, *values = map(self.expand, given)
                numbered = dict(enumerate([name, *values, *[""] * (9 - len(values))]))
                body = self.table.get(name.strip(), Variable("")).text
                return self._with({str(number): v for number, v in numbered.items()}, body)
            case "error" | "warning" | "info", _:
                return ""
        return self._apply(function, self.expand(text))

    def _apply(self, function: str, text: str) -> str:
        variable = self.table.get(text.strip())
        match function:
            case "eval":
                self._evaluate(text)
            case "shell":
                return self._shell(text)
            case "value":
                return variable.text if variable else ""
            case "origin":
                return variable.origin if variable else "undefined"
            case "flavor" if variable:
                return "recursive" if variable.is_recursive else "simple"
            case "flavor":
                return "undefined"
            case "abspath" | "realpath":
                return " ".join(posixpath.join(ROOT, self.place(word)) for word in text.split())
            case "wildcard":
                return " ".join(
                    path for word in text.split() for path in self.reader.matches(self.folder, word)
                )
        return ""

    def _with(self, values: Mapping[str, str], body: str) -> str:
        with self._bound(values):
            self.reader.step()
            return self.expand(body)

    @contextmanager
    def _bound(self, values: Mapping[str, str]) -> Iterator[None]:
        hidden = {name: self.table[name] for name in values if name in self.table}
        self.table.update({name: Variable(v, False, "automatic") for name, v in values.items()})
        try:
            yield
        finally:
            for name in values:
                self.table.pop(name, None)
            self.table.update(hidden)

    def _shell(self, command: str) -> str:
        """What it would print. A test of the compiler is taken to pass."""
        return " ".join(Shell(self.reader, self.folder).output_of(command).split())
