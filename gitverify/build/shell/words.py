"""The shell's expansions: parameters, commands, arithmetic, and the splitting into fields."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Literal, NamedTuple

from gitverify.build.arithmetic import calculate
from gitverify.build.shell.syntax import end_of

Context = Literal["word", "quoted", "document"]
_SPECIAL: dict[Context, re.Pattern[str]] = {
    "word": re.compile(r"""['"`]|\\.|\$(?:[({]|[A-Za-z_]\w*|[\d@*#?$])""", re.DOTALL),
    "quoted": re.compile(r"""`|\\[\\$`"\n]|\$(?:[({]|[A-Za-z_]\w*|[\d@*#?$])"""),
    "document": re.compile(r"`|\\[\\$`\n]|\$(?:[({]|[A-Za-z_]\w*|[\d@*#?$])"),
}
_BRACED = re.compile(r"(\w+|[@*#?$])(:?[-=+?]|##?|%%?|)(.*)", re.DOTALL)
_LONGEST_TRIMMED = 4096


class _Part(NamedTuple):
    kind: Literal["text", "parameter", "command", "sum"]
    text: str
    is_quoted: bool


class Expander:
    def __init__(self, capture: Callable[[str], str], charge: Callable[[str], None]) -> None:
        self.variables: dict[str, str] = {}
        self.arguments: list[str] = []
        self.status = 0
        self._capture = capture
        self._charge = charge

    def text(self, word: str, context: Context = "word") -> str:
        return "".join(map(self._value, _parts(word, context)))

    def pattern(self, word: str) -> str:
        """For `fnmatch`, in which what was quoted stands for itself."""
        values = ((self._value(part), part.is_quoted) for part in _parts(word, "word"))
        return "".join(re.sub(r"[*?[]", r"[\g<0>]", v) if quoted else v for v, quoted in values)

    def fields(self, word: str) -> list[str]:
        if word in ('"$@"', '"${@}"', '${1+"$@"}'):
            return list(self.arguments)
        fields: list[str | None] = [None]
        separators = re.escape(self.variables.get("IFS", " \t\n"))
        for part in _parts(word, "word"):
            value = self._value(part)
            is_whole = part.is_quoted or part.kind == "text" or not separators
            first, *rest = [value] if is_whole else re.split(f"[{separators}]+", value)
            if first or part.is_quoted:
                fields[-1] = (fields[-1] or "") + first
            fields += [each or None for each in rest]
        return [field for field in fields if field is not None]

    def _value(self, part: _Part) -> str:
        if part.kind == "text":
            return part.text
        if part.kind == "parameter":
            value = self._parameter(part.text, "quoted" if part.is_quoted else "word")
        elif part.kind == "command":
            value = self._capture(part.text).rstrip("\n")
        else:
            named = self.text(part.text, "quoted")
            value = calculate(re.sub(r"\b[A-Za-z_]\w*", lambda n: self._get(n[0]) or "0", named))
        self._charge(value)
        return value

    def _get(self, name: str) -> str | None:
        if name.isdecimal():
            return next(iter(["./configure", *self.arguments][int(name[:4]) :]), None)
        if name in ("@", "*"):
            return " ".join(self.arguments)
        numbers = {"#": len(self.arguments), "?": self.status, "$": 1}
        return str(numbers[name]) if name in numbers else self.variables.get(name)

    def _parameter(self, inside: str, context: Context) -> str:
        if not (match := _BRACED.fullmatch(inside)):
            return ""
        name, operator, operand = match.groups()
        value = self._get(name)
        is_set = bool(value) if operator.startswith(":") else value is not None
        match operator.lstrip(":"):
            case "-" if not is_set:
                return self.text(operand, context)
            case "=" if not is_set:
                value = self.variables[name] = self.text(operand, context)
            case "+":
                return self.text(operand, context) if is_set else ""
            case "#" | "##" | "%" | "%%" if value and len(value) < _LONGEST_TRIMMED:
                return _trimmed(value, operator, self.pattern(operand))
        return value or ""


def _trimmed(value: str, operator: str, pattern: str) -> str:
    cuts = range(len(value) + 1)
    for cut in cuts if operator in ("#", "%%") else reversed(cuts):
        gone, kept = (value[:cut], value[cut:])[:: 1 if "#" in operator else -1]
        if fnmatchcase(gone, pattern):
            return kept
    return value


@lru_cache(maxsize=8192)
def _parts(word: str, context: Context) -> tuple[_Part, ...]:
    return tuple(_scan(word, context))


def _scan(word: str, context: Context) -> Iterator[_Part]:
    is_quoted, position = context != "word", 0
    while special := _SPECIAL[context].search(word, position):
        start, mark = special.start(), special[0]
        if start > position:
            yield _Part("text", word[position:start], is_quoted)
        position = end_of(word, start) if mark in ("'", '"', "`", "$(", "${") else special.end()
        inside = word[start + len(mark) : position - 1]
        if mark == "'":
            yield _Part("text", inside, True)
        elif mark == '"':
            yield from _parts(inside, "quoted") or [_Part("text", "", True)]
        elif mark == "`":
            escaped = r'\\([\\$`"])' if context == "quoted" else r"\\([\\$`])"
            yield _Part("command", re.sub(escaped, r"\1", inside), is_quoted)
        elif mark == "$(":
            is_sum = inside.startswith("(") and inside.endswith(")")
            yield _Part("sum" if is_sum else "command", inside, is_quoted)
        elif mark[0] == "$":
            yield _Part("parameter", inside if mark == "${" else mark[1:], is_quoted)
        elif mark != "\\\n":
            yield _Part("text", mark[1], True)
    if position < len(word):
        yield _Part("text", word[position:], is_quoted)
