"""Find the functions in a C file by their look, and make one small edit in the text of one."""

from __future__ import annotations

import re
from random import Random
from typing import NamedTuple

_NOT_CODE = re.compile(
    r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|^[ \t]*#(?:\\\n|[^\n])*""",
    re.DOTALL | re.MULTILINE,
)
_CONDITIONAL = re.compile(r"^[ \t]*#\s*if.*?^[ \t]*#\s*endif", re.DOTALL | re.MULTILINE)
_DEFINITION = re.compile(
    r"^\w[^;{}=]*?\b(?P<name>\w+)\s*\((?P<parameters>[^(){};]*)\)\s*(?P<body>\{\s*\n.*?^\})",
    re.DOTALL | re.MULTILINE,
)
_NUMBER_TYPE = re.compile(
    r"\b(char|short|int|long|unsigned|double|float|bool|\w*(int\d+|size)_t)\b"
)
_STATEMENT = r"(?<=\n)[ \t]+[\w*(][\w*()\[\]>.-]* ?[-+|&^]?[=(+][^;{}\n]*;[ \t]*\n"
_EDITS = [
    (re.compile(pattern), replacements)
    for pattern, *replacements in (
        (" < ", " <= ", " != "),
        (" > ", " >= ", " != "),
        (" <= ", " < ", " == "),
        (" >= ", " > ", " == "),
        (" == ", " <= ", " >= "),
        (" != ", " < ", " > "),
        (r" \+(=? )", r" -\1", r" |\1"),
        (r" -(=? )", r" +\1", r" ^\1"),
        (r" \|(=? )", r" ^\1", r" +\1"),
        (r" \^(=? )", r" |\1"),
        (" & ", " | ", " && "),
        (" && ", " || ", " & "),
        (r" \|\| ", " && ", " | "),
        (" << ", " >> "),
        (" >> ", " << "),
        (r"\b\d+\b(?!\.)", r"(\g<0> + 1)", r"(\g<0> - 1)", r"\g<0>u"),
        (r"\b(int|size_t|uint32_t|unsigned)(?= \w+[ ,;]|\))", "unsigned short", "long"),
        (r"\b(break|continue|return\b[^;]*);", ";"),
        (_STATEMENT, ";\n", r"\g<0>\g<0>"),
        (f"({_STATEMENT})({_STATEMENT})", r"\2\1"),
    )
]


class Function(NamedTuple):
    name: str
    shape: str
    """A letter for each parameter, as driver.c describes."""
    head: str
    """With `@` for its name."""
    body: str
    end: int


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text)


def _kind(parameter: str) -> str:
    if "*" in parameter or "[" in parameter:
        return "p"
    return "n" if _NUMBER_TYPE.search(parameter) else "?"


def functions(source: str) -> list[Function]:
    """Those that can be copied and called: they have no static locals, and are not variadic."""
    found = []
    for match in _DEFINITION.finditer(_blanked(_NOT_CODE, source)):
        if "..." not in match["parameters"] and not re.search(r"\bstatic\b", match["body"]):
            listed = match["parameters"].split(",")
            shape = "".join(_kind(each) for each in listed if each.strip() not in ("", "void"))
            head = match[0][: match.start("body") - match.start()]
            head = re.sub(rf"\b{match['name']}(?=\s*\()", "@", head)
            body = source[match.start("body") : match.end()]
            found.append(Function(match["name"], shape, head, body, match.end()))
    return found


def mutated(body: str, chance: Random) -> str | None:
    code = _blanked(_NOT_CODE, _blanked(_CONDITIONAL, body))
    places = [
        (match, texts)
        for pattern, texts in _EDITS
        for match in pattern.finditer(code)
        if match[0] == body[match.start() : match.end()]
    ]
    if not places:
        return None
    match, texts = chance.choice(places)
    return body[: match.start()] + match.expand(chance.choice(texts)) + body[match.end() :]
