"""The functions of a unit that run before `main` or after it, with no call in the source."""

from __future__ import annotations

from collections.abc import Sequence

from gitverify.c.attributes import attributes_in
from gitverify.c.tokens import words_of
from gitverify.errors import Unsupported
from gitverify.program.unit import Unit

_DEFAULT_PRIORITY = 65535


def marked(unit: Unit, attribute: str) -> list[str]:
    """Those with `constructor` or `destructor`, by priority and then in the order of the source."""
    priorities = {
        name: int(digits) if (digits := "".join(each.arguments)).isdigit() else _DEFAULT_PRIORITY
        for name in unit.functions
        for declaration in unit.declarations(name)
        if attribute in declaration.head
        for each in attributes_in(words_of(declaration.head))
        if each.name == attribute
    }
    return sorted(priorities, key=priorities.__getitem__)


def refuse_any(unit: Unit, attributes: Sequence[str] = ("constructor", "destructor")) -> None:
    for attribute in attributes:
        for name in marked(unit, attribute):
            reason = f"the {attribute} {name} runs too, which is not modelled"
            raise Unsupported(reason, *unit.functions[name].place_of(name))
