"""Expands m4 as Autoconf sets it up, with square brackets for quotes."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import zip_longest

from gitverify.build.arithmetic import calculate
from gitverify.build.reader import Reader

_TOKEN = re.compile(r"[A-Za-z_]\w*|\[|#.*\n?")
_TOKEN_IN_ARGUMENTS = re.compile(r"[A-Za-z_]\w*|[][(),]|#.*\n?")
_BRACKET = re.compile(r"[][]")
_RESERVED = re.compile(r"_?(?:A[CHMSUX]|LT|PKG|gl|m4)_\w+")
_DEFINER = re.compile(r"^\s*(?:A[CU]_DEFUN\w*|m4_def(?:ine|un))\(\s*\[?(\w+)", re.MULTILINE)
_QUADRIGRAPHS = {"@<:@": "[", "@:>@": "]", "@S|@": "$", "@%:@": "#", "@&t@": ""}
_ALIASES = {
    "define": "m4_define", "AC_DEFUN": "m4_define", "AC_DEFUN_ONCE": "m4_define",
    "AU_DEFUN": "m4_define", "m4_defun": "m4_define", "m4_pushdef": "m4_define",
    "ifelse": "m4_if", "ifdef": "m4_ifdef", "m4_sinclude": "m4_include", "sinclude": "m4_include",
}  # fmt: skip
_NEED_ARGUMENTS = ("define", "ifelse", "ifdef", "sinclude")


class M4:
    def __init__(self, reader: Reader, folder: str) -> None:
        self._reader = reader
        self._folder = folder
        self._macros: dict[str, str] = {}
        self._offered: dict[str, str] = {}
        """The text of the file that defines each macro, which is read on first use."""
        self._required: set[str] = set()

    def offer(self, text: str) -> None:
        self._offered |= dict.fromkeys(_DEFINER.findall(text), text)

    def output(self, text: str) -> str:
        output = self._expand(text)
        for spelling, character in _QUADRIGRAPHS.items():
            output = output.replace(spelling, character)
        return output

    def _expand(self, text: str) -> str:
        return self._scan(text, 0, in_arguments=False)[0][0]

    def _scan(self, text: str, position: int, in_arguments: bool) -> tuple[list[str], int]:
        """The expanded text; in a call, each argument up to the closing bracket."""
        tokens, depth = _TOKEN_IN_ARGUMENTS if in_arguments else _TOKEN, 0
        found: list[list[str]] = [[]]
        while token := tokens.search(text, position):
            word = token[0]
            plain, position = text[position : token.start()], token.end()
            found[-1].append(plain if any(found[-1]) or not in_arguments else plain.lstrip())
            if word == "[":
                position = _end_of_quotation(text, position)
                found[-1].append(text[token.end() : position - 1])
            elif word == "dnl":
                position = text.find("\n", position) + 1 or len(text)
            elif word == "," and not depth:
                found.append([])
            elif word == ")" and not depth:
                return ["".join(each) for each in found], position
            elif self._is_macro(word, has_arguments := text.startswith("(", position)):
                arguments: list[str] = []
                if has_arguments:
                    arguments, position = self._scan(text, position + 1, in_arguments=True)
                made = self._call(word, arguments)
                self._reader.step(1 + (len(made) >> 8))
                found[-1].append(self._expand(made))
            else:
                depth += (word == "(") - (word == ")")
                found[-1].append(word)
        found[-1].append(text[position:])
        return ["".join(each) for each in found], len(text)

    def _is_macro(self, name: str, has_arguments: bool) -> bool:
        if name in self._offered:
            text = self._offered[name]
            self._offered = {n: other for n, other in self._offered.items() if other is not text}
            self._expand(text)
        if name in _NEED_ARGUMENTS:
            return has_arguments
        is_reserved = has_arguments and _RESERVED.fullmatch(name)
        return name in self._macros or bool(is_reserved)

    def _call(self, name: str, arguments: list[str]) -> str:
        def argument(match: re.Match[str]) -> str:
            if match[1] == "#":
                return str(len(arguments))
            if match[1] in "@*":
                return ",".join(f"[{each}]" if match[1] == "@" else each for each in arguments)
            return "".join([f"[{name}]", *arguments][int(match[1]) :][:1])

        if name in self._macros:
            return re.sub(r"\$([\d@*#])", argument, self._macros[name])
        return self._built_in(_ALIASES.get(name, name), arguments)

    def _built_in(self, name: str, arguments: list[str]) -> str:
        first, second, third, *_ = *arguments, "", "", ""
        if change := _TEXT_MACROS.get(name):
            return change(first)
        match name:
            case "m4_define":
                self._macros[first] = second
            case "AC_REQUIRE" if first not in self._required:
                self._required.add(first)
                return f"{first}()\n" if self._is_macro(first, has_arguments=False) else ""
            case "m4_ifdef" | "m4_ifndef":
                is_defined = first in self._macros or first in self._offered
                return second if is_defined == (name == "m4_ifdef") else third
            case "m4_ifval" | "m4_ifvaln" | "m4_ifnblank":
                return second if first.strip() else third
            case "m4_default":
                return first if first.strip() else second
            case "m4_if":
                while len(arguments) > 2 and arguments[0] != arguments[1]:
                    arguments = arguments[3:]
                return arguments[2] if len(arguments) > 2 else "".join(arguments[:1])
            case "m4_include":
                return self._reader.text(f"{self._folder or '.'}/{first}") or ""
            case "m4_foreach" | "m4_foreach_w":
                items = re.findall(r"[^][,\s\\]+", second)
                return "".join(f"m4_define([{first}], [{item}]){third}" for item in items)
            case "AS_IF":
                return _conditional(arguments)
            case "AS_CASE":
                return _selection(first, arguments[1:])
        return "" if name.startswith("m4_") else ": "


def macro_name(text: str) -> str:
    """As Autoconf's AS_TR_CPP."""
    return re.sub(r"\W", "_", text.strip().upper().replace("*", "P"))


_TEXT_MACROS: dict[str, Callable[[str], str]] = {
    "m4_normalize": lambda text: " ".join(text.replace("\\\n", "").split()),
    "m4_strip": str.strip,
    "m4_toupper": str.upper,
    "m4_tolower": str.lower,
    "m4_eval": calculate,
    "m4_quote": lambda text: f"[{text}]",
    "AS_TR_CPP": lambda text: f'`__macro_name "{text}"`' if "$" in text else macro_name(text),
    "AS_TR_SH": lambda text: f'`__name "{text}"`' if "$" in text else re.sub(r"\W", "_", text),
}


def _conditional(arguments: list[str]) -> str:
    arms = (
        f"{test}\nthen :\n{body}\n" if body is not None else f":\nthen :\n{test}\n"
        for test, body in zip_longest(arguments[::2], arguments[1::2])
    )
    return f"if {'elif '.join(arms)}fi"


def _selection(word: str, arguments: list[str]) -> str:
    arms = (
        f"{pattern})\n{body}\n;;\n" if body is not None else f"*)\n{pattern}\n;;\n"
        for pattern, body in zip_longest(arguments[::2], arguments[1::2])
    )
    return f"case {word} in\n{''.join(arms)}esac"


def _end_of_quotation(text: str, position: int) -> int:
    depth = 1
    for bracket in _BRACKET.finditer(text, position):
        depth += 1 if bracket[0] == "[" else -1
        if depth == 0:
            return bracket.end()
    return len(text) + 1
