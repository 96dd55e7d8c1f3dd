"""Whether a function depends on which numbers an enum's names have."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from gitverify.ir.ctype import CType, Scalar
from gitverify.ir.enums import typed_values
from gitverify.ir.graph import Assign, Function, operands, written
from gitverify.ir.terms import Term, subterms


def ignores_numbers(function: Function, moved: Mapping[str, tuple[int, int]]) -> bool:
    """Whether it only hands such values on, and tests them for names that did not move."""
    numbers = {number for pair in moved.values() for number in pair}

    def is_moved(ctype: CType) -> bool:
        return isinstance(ctype, Scalar) and any(name in moved for name, _ in ctype.enumerators)

    held = {
        each.register for each in (*function.parameters, *function.results) if is_moved(each.type)
    }
    for action in function.actions():
        held.update(_bare(value) for value, own in typed_values(action) if is_moved(own))
    copies = [(a.target, _bare(a.value)) for a in function.actions() if isinstance(a, Assign)]
    while (
        more := {t for pair in copies if not held.isdisjoint(map(_register, pair)) for t in pair}
        - held
    ):
        held |= more
    if not all(t.op == "var" or (t.op == "const" and t.value not in numbers) for t in held):
        return False
    registers = {term for term in held if term.op == "var"}

    def is_test(term: Term) -> bool:
        sides = list(map(_bare, term.args))
        fixed = (s in registers or (s.op == "const" and s.value not in numbers) for s in sides)
        return term.op == "eq" and all(fixed)

    def opened(term: Term) -> tuple[Term, ...]:
        return () if is_test(term) else term.args

    def other_uses() -> Iterator[Term]:
        for action in function.actions():
            typed = list(typed_values(action))
            yield from (value for value, own in typed if not is_moved(own))
            is_copy = isinstance(action, Assign) and written(action)[0] in registers
            values = [value for value, _ in typed]
            yield from () if is_copy else (t for t in operands(action) if t not in values)
        ends = (*function.parameters, *function.results)
        yield from (each.register for each in ends if not is_moved(each.type))

    return registers.isdisjoint(subterms(other_uses(), (), opened))


def _bare(term: Term) -> Term:
    return _bare(term.args[0]) if term.op == "cast" else term


def _register(term: Term) -> Term | None:
    """A constant that two registers are given does not link them."""
    return term if term.op == "var" else None
