"""Keeps `__LINE__` from making a difference where code pastes it into names or case labels.

There it cannot be one constant. So the preprocessor puts a mark before each line number, and the
marked numbers are replaced by their order, which an edit further up does not change.
"""

from __future__ import annotations

import re

from gitverify.c.tokens import LITERAL

_STAND_IN, _MARK = "__gitverify_line", "70008"
"""No end of the mark is also its start, so a number between two marks reads one way only."""
CONSTANT_FLAGS = f"-D{_STAND_IN}=1", "-D__LINE__=1"
MARKING_FLAGS = (
    f"-D{_STAND_IN}={_STAND_IN}_1(__LINE__)",
    f"-D{_STAND_IN}_1(n)={_STAND_IN}_2(n)",
    f"-D{_STAND_IN}_2(n)={_MARK}##n##{_MARK}",
)
_USE = re.compile(rf"{LITERAL}|##\s*__LINE__|(\b__LINE__\b)(?!\s*##)")
_MARKED = re.compile(rf"{_MARK}\d+?{_MARK}")
_WORD = re.compile(rf"{LITERAL}|\w*{_MARKED.pattern}\w*")


def with_stand_ins(source: str) -> str:
    if "__LINE__" not in source:
        return source
    return _USE.sub(lambda use: _STAND_IN if use[1] else use[0], source)


def renumbered(text: str, has_body: bool, names: list[str]) -> str:
    """One declaration. `names` has the marked names of file scope so far, and gains its own."""
    if _MARK not in text:
        return text
    inner: list[str] = []
    has_cases = re.search(rf"\bcase[\s(]*{_MARK}", text) is not None

    def replace(found: re.Match[str]) -> str:
        word = found[0]
        if word[-1] in "\"'" or (word[0].isdigit() and not has_cases):
            return _MARKED.sub("1", word)
        is_inner = has_body and word not in names and found.start() > text.index("{")
        known = inner if is_inner or word[0].isdigit() else names
        known += [] if word in known else [word]
        namesakes = [each for each in known if _MARKED.sub("", each) == _MARKED.sub("", word)]
        return _MARKED.sub(f"{1 + is_inner}{namesakes.index(word):04}", word)

    return _WORD.sub(replace, text)
