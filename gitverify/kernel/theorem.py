"""What a rule of the kernel has established, and what that took for granted."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import final

from gitverify.verdict import Assumption, merged


@final
@dataclass(frozen=True, init=False, eq=False)
class Theorem:
    """Anyone may hold and read one. Only `minting`, which only the kernel imports, makes one."""

    rule: str
    statement: object
    """A `Problem`, two graphs that are the same, or a system and a formula that it satisfies."""
    _survey: Callable[[], Iterable[Assumption]]

    def __init__(self, *_: object, **__: object) -> None:
        raise TypeError("only a rule of the kernel makes a theorem")

    @cached_property
    def assumptions(self) -> list[Assumption]:
        """Found on demand, since most theorems are lemmas that no report shows."""
        return merged(self._survey())
