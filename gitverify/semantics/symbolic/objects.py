"""Globals, literals and functions as terms that are equal only where two versions agree on them."""

from __future__ import annotations

from collections.abc import Callable

from gitverify.ir import memory
from gitverify.ir.ctype import Record
from gitverify.ir.program import Image, Program, Variable
from gitverify.ir.rewrite import substitute
from gitverify.ir.sorts import POINTER, U64
from gitverify.ir.terms import Term, address_of, apply, const, subterms


class Objects:
    """`distinct` says which keys must not be taken for their namesakes in other runs."""

    def __init__(self, program: Program, run: int, distinct: Callable[[str], bool]) -> None:
        self._program = program
        self._run = run
        self._distinct = distinct
        self._resolved: dict[str, Term] = {}
        self._open: list[str] = []
        self._cyclic: set[str] = set()
        self.functions: dict[str, None] = {}
        """The functions whose addresses were met, in tables too."""
        self.mutable: dict[str, Term] = {}

    def resolve(self, key: str) -> Term:
        if key in self._open:
            self._cyclic.update(self._open[self._open.index(key) :])
            return address_of(key)
        if key not in self._resolved:
            self._open.append(key)
            self._resolved[key] = self._build(key)
            self._open.pop()
        return self._resolved[key]

    def contents(self, image: Image) -> Term:
        pointers = [(place, self._relocated(target)) for place, target in image.pointers]
        return memory.table(image.data, tuple(pointers))

    def _relocated(self, term: Term) -> Term:
        objects = [part for part in subterms((term,)) if part.op == "object"]
        return substitute(term, {part: self.resolve(part.value) for part in objects})

    def _own_name(self, key: str) -> str:
        return f"{key}'{self._run}" if self._distinct(key) else key

    def _build(self, key: str) -> Term:
        variable = self._program.variable(key)
        if variable is None:
            self.functions[key] = None
            return address_of(self._own_name(key))
        if _has_no_known_extent(variable):
            return apply(f"address:{key}", POINTER)
        # An initialiser of a flexible array member makes an object larger than its type.
        length = max(variable.type.size, len(variable.image.data) if variable.image else 0)
        size = const(length, U64) if length else apply(f"size:{key}", U64)
        if not variable.read_only:
            self.mutable[key] = memory.placed(key, size)
            return self.mutable[key]
        if variable.image is None:
            return memory.placed(key, size)
        contents = self.contents(variable.image)
        if key in self._cyclic:
            # A term cannot contain itself, so such a table is read as unknown memory.
            return memory.placed(self._own_name(key), size)
        return memory.placed(key, size, contents)


def _has_no_known_extent(variable: Variable) -> bool:
    """Whether it is defined elsewhere, as an open-ended object or a linker's label like `_ebss`."""
    is_foreign = variable.image is None and not variable.internal
    last = variable.type
    while isinstance(last, Record) and last.fields:
        last = last.fields[-1].type
    return is_foreign and (not last.size or variable.name.startswith("_"))
