"""Enters all the models, and is the translation unit that declares them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from gitverify.c.declaration import Declaration
from gitverify.c.libc import atomics, bits, builtins, characters, maths, memory
from gitverify.c.lowering.models import IN_C, MODELS, TYPED_BY_HEADERS

SUBJECTS = atomics, bits, builtins, characters, maths, memory
"""Importing these enters their models."""
_NAME = re.compile(r"(\w+)\(")


@cache
def _written() -> dict[str, tuple[str, int]]:
    """The text and line of each function in `models.c`."""
    found, line = {}, 1
    for block in Path(__file__).with_name("models.c").read_text().split("\n\n"):
        text = re.sub(r"//.*", "", block)
        if name := _NAME.search(text):
            found[name[1]] = text, line
        line += block.count("\n") + 2
    return found


def names() -> frozenset[str]:
    return frozenset([*_written(), *MODELS, *TYPED_BY_HEADERS])


def _only_reads(text: str) -> bool:
    parameters = text.partition("(")[2].partition(")")[0].split(",")
    return not re.search("malloc|strto", text) and all(
        "const" in each for each in parameters if "*" in each
    )


IN_C.update({name: _only_reads(text) for name, (text, _) in _written().items()})


def _definition(text: str, line: int) -> Declaration:
    text = text.replace("size_t", "unsigned long").replace("wchar_t", "int")
    return Declaration(text, "<libc>", line, body=text.index("{"))


def _wrapper(name: str) -> str:
    """A definition that lets a model be called through a pointer."""
    head, _, listed = MODELS[name].prototype[:-1].partition("(")
    parameters = [] if listed == "void" else listed.split(",")
    declared = ",".join(f"{each} a{index}" for index, each in enumerate(parameters))
    passed = ",".join(f"a{index}" for index in range(len(parameters)))
    return f"{head}({declared or 'void'}) {{ return __builtin_{name}({passed}); }}"


class Library:
    """The models as a translation unit."""

    def declarations(self, name: str) -> Sequence[Declaration]:
        if name in _written():
            return [_definition(*_written()[name])]
        return [_definition(_wrapper(name), 1)] if name in MODELS else []

    def is_typedef(self, name: str) -> bool:
        return False

    def packing(self, declaration: Declaration) -> int | None:
        return None
