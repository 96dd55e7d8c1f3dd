"""The part of sed that builds use: addresses, blocks, and the commands s, d, p and q."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

_ADDRESS = r"\d+|\$|/(?:[^/\\]|\\.)*/"
_COMMAND = re.compile(
    rf"(?:[\s;]|#.*)*(?:({_ADDRESS})(?:\s*,\s*({_ADDRESS}))?)?\s*(!?)\s*"
    r"(?:s(.)((?:(?!\4)[^\\]|\\[\s\S])*)\4((?:(?!\4)[^\\]|\\[\s\S])*)\4([gp]*)|([{}dpq]|\Z))"
)
_REGEX_PIECE = re.compile(r"\[\^?\]?(?:\[:\w+:\]|[^]])*\]|\\.|.", re.DOTALL)
_CLASSES = {
    "space": r"\s", "blank": r" \t", "digit": "0-9", "alpha": "A-Za-z", "alnum": "A-Za-z0-9",
    "upper": "A-Z", "lower": "a-z",
}  # fmt: skip


class NotModelled(Exception):
    """A program or an option whose effect is not known here."""


@dataclass(eq=False)
class _Command:
    first: str | None
    last: str | None
    is_negated: bool
    name: str
    pattern: str
    replacement: str
    flags: str


@lru_cache(maxsize=1024)
def posix_regex(pattern: str, is_extended: bool) -> re.Pattern[str]:
    def piece(match: re.Match[str]) -> str:
        text = match[0]
        if text[0] == "[" and len(text) > 1:
            inside = text[1:].replace("\\", "\\\\").replace("\\\\t", "\t").replace("\\\\n", "\n")
            return "[" + re.sub(r"\[:(\w+):\]", lambda name: _CLASSES.get(name[1], ""), inside)
        if text[-1] in "(){}+?|" and not is_extended:
            return text[1:] or f"\\{text}"
        return r"\b" if text in (r"\<", r"\>") else text

    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(_REGEX_PIECE.sub(piece, pattern))
    except (re.error, OverflowError) as error:
        raise NotModelled from error


def sed(script: str, text: str, is_quiet: bool, is_extended: bool) -> Iterator[str]:
    """The lines that it prints."""
    commands, lines = _commands(script), text.removesuffix("\n").split("\n") if text else []
    in_range: set[_Command] = set()

    def matches(address: str) -> bool:
        if address[0] == "/":
            return posix_regex(address[1:-1], is_extended).search(line) is not None
        return address == str(number) or (address == "$" and number == len(lines))

    def applies(command: _Command) -> bool:
        if command in in_range:
            in_range.difference_update([command] * matches(command.last or "$"))
            return not command.is_negated
        starts = not command.first or matches(command.first)
        in_range.update([command] * bool(starts and command.last))
        return starts != command.is_negated

    for number, line in enumerate(lines, 1):  # noqa: B007 - `matches` reads the number
        skipped, ending = 0, ""
        for command in commands:
            if skipped or not applies(command):
                skipped += (command.name == "{") - (command.name == "}")
            elif command.name == "s":
                line, count = _substitute(command, line, is_extended)
                yield from [line] * (count > 0 and "p" in command.flags)
            elif command.name == "p":
                yield line
            elif command.name in "dq":
                ending = command.name
                break
        yield from [line] * (not is_quiet and ending != "d")
        if ending == "q":
            return


def _substitute(command: _Command, line: str, is_extended: bool) -> tuple[str, int]:
    def replacement(match: re.Match[str]) -> str:
        def piece(found: re.Match[str]) -> str:
            if found[0] == "&" or found[1].isdecimal():
                return "".join(filter(None, (match[0], *match.groups())[int(found[1] or 0) :][:1]))
            return {"n": "\n", "t": "\t"}.get(found[1], found[1])

        return re.sub(r"&|\\([\s\S])", piece, command.replacement)

    regex = posix_regex(command.pattern, is_extended)
    return regex.subn(replacement, line, count="g" not in command.flags)


@lru_cache(maxsize=256)
def _commands(script: str) -> list[_Command]:
    commands, position = [], 0
    while position < len(script):
        if not (match := _COMMAND.match(script, position)):
            raise NotModelled
        first, last, negated, slash, pattern, replacement, flags, name = match.groups()
        if slash or name:
            commands.append(
                _Command(first, last, bool(negated), name or "s", pattern, replacement, flags)
            )
        position = match.end()
    return commands
