"""Which library functions are modelled, and the translation unit that declares them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeVar

from gitverify.c.declaration import Declaration
from gitverify.ir.program import LIBC_PREFIX
from gitverify.ir.terms import Term

if TYPE_CHECKING:
    from gitverify.c.lowering.context import Context, Place, Value
    from gitverify.c.lowering.syntax import Node

Form: TypeAlias = "Callable[[Context, str, Sequence[Node]], Place | Value]"
"""Lowers something that only looks like a call, from its name and its operands as written."""
Lower: TypeAlias = Callable[..., Term | None]
"""Lowers a call, from the context and the converted arguments."""
_Decorated = TypeVar("_Decorated", bound=Lower)
_SUBJECTS = ("bits", "builtins", "characters", "maths", "memory")
TYPED_BY_HEADERS = "div", "ldiv", "lldiv", "imaxdiv"
"""Modelled as forms, since each returns a struct that the system's header defines."""
_NAME = re.compile(r"(\w+)\(")


class Model(NamedTuple):
    prototype: str
    """In C, with unnamed parameters."""
    lower: Lower


MODELS: dict[str, Model] = {}
_FORMS: dict[str, Form] = {}


def model(*prototypes: str) -> Callable[[_Decorated], _Decorated]:
    def register(lower: _Decorated) -> _Decorated:
        for prototype in prototypes:
            name = prototype.partition("(")[0].rpartition(" ")[2].lstrip("*")
            MODELS[name] = Model(prototype, lower)
        return lower

    return register


def special(*names: str) -> Callable[[Form], Form]:
    """A name that ends in `_` stands for all that start with it."""

    def register(lower: Form) -> Form:
        _FORMS.update(dict.fromkeys(names, lower))
        return lower

    return register


@cache
def _written() -> dict[str, tuple[str, int]]:
    """The text and line of each function in `models.c`. This also loads the other models."""
    for subject in _SUBJECTS:
        import_module(f"{__package__}.{subject}")
    found, line = {}, 1
    for block in Path(__file__).with_name("models.c").read_text().split("\n\n"):
        text = re.sub(r"//.*", "", block)
        if name := _NAME.search(text):
            found[name[1]] = text, line
        line += block.count("\n") + 2
    return found


def form(name: str) -> Form | None:
    _written()
    return _FORMS.get(name)


def family_form(name: str) -> Form | None:
    """The form for a name that nothing declares, by its prefix."""
    return form(name[: name.find("_", 2) + 1])


def is_modelled(name: str) -> bool:
    return name in _written() or name in MODELS


def names() -> frozenset[str]:
    return frozenset([*_written(), *MODELS, *TYPED_BY_HEADERS])


@cache
def only_reads(key: str) -> bool:
    """Whether this is the key of a model in C that cannot write or allocate."""
    if not key.startswith(LIBC_PREFIX) or key[len(LIBC_PREFIX) :] not in _written():
        return False
    text = _written()[key[len(LIBC_PREFIX) :]][0]
    parameters = text.partition("(")[2].partition(")")[0].split(",")
    return not re.search("malloc|strto", text) and all(
        "const" in each for each in parameters if "*" in each
    )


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
