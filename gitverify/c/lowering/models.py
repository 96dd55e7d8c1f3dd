"""The tables in which `c.libc` enters the library's functions, and lowering looks them up."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from gitverify.c.lowering.context import Context
from gitverify.c.lowering.syntax import Node
from gitverify.c.lowering.values import Place, Value
from gitverify.ir.program import LIBC_PREFIX
from gitverify.ir.terms import Term

Form: TypeAlias = Callable[[Context, str, Sequence[Node]], Place | Value]
"""Lowers something that only looks like a call, from its name and its operands as written."""
Lower: TypeAlias = Callable[..., Term | None]
"""Lowers a call, from the context and the converted arguments."""
_Decorated = TypeVar("_Decorated", bound=Lower)
TYPED_BY_HEADERS = "div", "ldiv", "lldiv", "imaxdiv"
"""Modelled as forms, since each returns a struct that the system's header defines."""


class Model(NamedTuple):
    prototype: str
    """In C, with unnamed parameters."""
    lower: Lower


MODELS: dict[str, Model] = {}
IN_C: dict[str, bool] = {}
"""The functions in `models.c`, each with whether it only reads."""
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


def form(name: str) -> Form | None:
    return _FORMS.get(name)


def family_form(name: str) -> Form | None:
    """The form for a name that nothing declares, by its prefix."""
    return form(name[: name.find("_", 2) + 1])


def is_modelled(name: str) -> bool:
    return name in IN_C or name in MODELS


def only_reads(key: str) -> bool:
    """Whether this is the key of a model in C that cannot write or allocate."""
    return key.startswith(LIBC_PREFIX) and IN_C.get(key.removeprefix(LIBC_PREFIX), False)
