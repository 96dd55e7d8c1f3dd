"""Run a loop's sketch on small random values, to see which relations are worth trying."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from random import Random
from typing import Any
from zlib import crc32

from gitverify.errors import Unsupported
from gitverify.ir.concrete import operator
from gitverify.ir.sorts import BOOL, POINTER
from gitverify.ir.terms import Term, subterms

Row = dict[Term, Any]
_OPAQUE = ("var", "object", "apply", "load", "store", "fill", "copy", "table")


class Sample:
    """One choice of values for all that is unknown, functions included."""

    def __init__(self, seed: int) -> None:
        self._random = Random(seed)
        self._chosen: dict[Hashable, Any] = {}

    def _choose(self, term: Term, args: list[Any]) -> Any:
        key = (term.op, term.value, term.sort, *args) if args else term
        if key not in self._chosen:
            kind = term.sort.kind
            if term.sort is BOOL:
                self._chosen[key] = self._random.random() < 0.5
            elif kind == "int":
                self._chosen[key] = term.sort.wrap(self._random.randint(9, 60))
            elif kind == "float":
                self._chosen[key] = self._random.randint(1, 64) / 8
            else:
                self._chosen[key] = crc32(b"%d" % len(self._chosen)) << 8 * (term.sort is POINTER)
        return self._chosen[key]

    def values(self, terms: Mapping[Term, Term], given: Row) -> Row:
        """The value of each of `terms`, under its key."""
        known = dict(given)
        for term in subterms(terms.values(), known):
            args = [known[arg] for arg in term.args]
            if term.op == "const":
                known[term] = term.value
            elif term.op in _OPAQUE:
                known[term] = self._choose(term, args)
            else:
                known[term] = self._compute(term, args)
        return {key: known[term] for key, term in terms.items()}

    def _compute(self, term: Term, args: list[Any]) -> Any:
        try:
            sorts = [arg.sort for arg in term.args]
            return operator(term.op, term.sort, term.value, *sorts)(*args)
        except (Unsupported, OverflowError):
            return self._choose(term, args)

    def trace(self, entry: Mapping[Term, Term], following: Mapping[Term, Term]) -> Iterator[Row]:
        """The state at each iteration, whether or not the loop would go on."""
        row = self.values(entry, {})
        while not any(isinstance(v, int) and v.bit_length() > 256 for v in row.values()):
            yield row
            row = self.values(following, row)
