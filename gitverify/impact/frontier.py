"""Where the search for an edit among a function's callees stops, and presumes none."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import cached_property


class Frontier:
    def __init__(self, exposed: Callable[[], Collection[str] | None] = lambda: None) -> None:
        """`exposed` gives the names that may reach an unproved edit, or None for all names."""
        self._find_exposed = exposed
        self.presumed: dict[str, None] = {}
        """The functions of other files that were taken to be alike, unread."""
        self.unaffected: set[tuple[str, str]] = set()
        """Units and their names from which no edit is reached on this side of the frontier."""

    @cached_property
    def _exposed(self) -> Collection[str] | None:
        return self._find_exposed()

    def presumes(self, name: str) -> bool:
        if self._exposed is None or name in self._exposed:
            return False
        self.presumed[name] = None
        return True

    def stop_presuming(self) -> None:
        if self._exposed is not None:
            self._exposed, self.unaffected = None, set()

    def afresh(self) -> Frontier:
        """The same frontier, for a proof that must record its own presumptions."""
        return Frontier(lambda: self._exposed)
