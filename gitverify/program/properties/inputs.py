"""Declares a statement's `forall` in its file.

An array or a struct becomes a static variable, so that it is an object of known size, apart from
all others, with arbitrary content of which each run has a copy. A scalar becomes a parameter.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from gitverify.c.declaration import name_index
from gitverify.c.tokens import CONST_WORDS, is_name
from gitverify.errors import Unsupported
from gitverify.ir.ctype import leaves
from gitverify.program.properties.statement import Mistake, Words, replaced, spelt
from gitverify.program.properties.workbench import Workbench, blaming

_PREFIX = re.compile(r"__gitverify\d+_")


def as_declared(text: str) -> str:
    """Text that mentions inputs, with the names that the user gave them."""
    return _PREFIX.sub("", text)


class Inputs:
    def __init__(self, benches: Sequence[Workbench], forall: Sequence[Words], number: int) -> None:
        self.prefix = f"__gitverify{number}_"
        self.scalars: list[str] = []
        self.objects: list[str] = []
        self._benches = benches
        self._names: dict[str, Words] = {}
        with blaming("forall"):
            for words in forall:
                self._declare(words)

    def renamed(self, words: Words) -> Words:
        return replaced(words, self._names)

    def add_scalar(self, name: str) -> None:
        """For a name whose type is `NAME__type`. At file scope it serves only to find types."""
        for bench in self._benches:
            bench.add(["extern", f"{name}__type", name, ";"])

    def _declare(self, words: Words) -> None:
        if "*" not in words:
            words = [word for word in words if word not in CONST_WORDS]
        at = name_index(words)
        if not at or words[at] in self._names:
            raise Mistake("forall", f"`{spelt(words)}` needs a type and a name of its own")
        known = self._benches[0].unit.declarations
        for index, word in enumerate(words[:at]):
            tagged = " ".join(words[max(index - 1, 0) : index + 1])
            if is_name(word) and not known(word) and not known(tagged) and "*" not in words:
                raise Mistake("forall", f"`{tagged}` is not a type of {self._benches[0].unit.path}")
        name = self.prefix + words[at]
        self._names[words[at]] = [name]
        for bench in self._benches:
            bench.add(["typedef", *words[:at], f"{name}__type", *words[at + 1 :], ";"])
        own, *others = (bench.declared_type(f"{name}__type") for bench in self._benches)
        if own.is_scalar:
            self.scalars.append(name)
            self.add_scalar(name)
            return
        if own.kind not in ("array", "record") or not own.size:
            raise Mistake("forall", f"`{spelt(words)}` has no known size")
        if "const" in own.qualifiers or (own.inner and "const" in own.inner.qualifiers):
            raise Mistake("forall", f"`{spelt(words)}` is const; name its type without that")
        layouts = {
            tuple([(leaf.path, leaf.offset, leaf.type.sort, leaf.bits) for leaf in leaves(each.ir)])
            for each in ((own, *others) if others else ())
        }
        if len(layouts) > 1:
            raise Unsupported(f"the layout of `{spelt(words)}` differs between the versions")
        self.objects.append(name)
        for bench in self._benches:
            bench.add(["static", f"{name}__type", name, ";"])
