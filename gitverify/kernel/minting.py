"""The one constructor of theorems. import-linter lets nothing outside the kernel import it."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from gitverify.kernel.theorem import Theorem
from gitverify.verdict import Assumption


def mint(rule: str, statement: object, survey: Callable[[], Iterable[Assumption]]) -> Theorem:
    theorem = object.__new__(Theorem)
    vars(theorem).update(rule=rule, statement=statement, _survey=survey)
    return theorem
