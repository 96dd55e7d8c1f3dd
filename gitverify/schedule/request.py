"""What the user asked for: everything but the change itself that a comparison depends on."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from gitverify.settings import Settings

VERIFIERS = ("auto", "bounded", "lockstep", "horn")
DEFAULT_BUDGET = 40.0
CORES = 2
"""The effort that a budget buys is reckoned for so many, however many there are."""
_USABLE_SHARE = 0.3
"""Of the budget's seconds. The rest is slack for a slow or busy machine."""
_ORDINARY_SHARE = 0.5


class Request(NamedTuple):
    settings: Settings = Settings()
    compiler: tuple[str, ...] = ("cc",)
    """From the command line, git config or the environment; never from a tracked file."""
    budget: float = DEFAULT_BUDGET
    """Seconds of wall time for one commit."""
    jobs: int = 1
    function: str | None = None
    paths: tuple[str, ...] = ()
    """Files, folders or globs, relative to the root. None at all means everything."""
    verifier: str = "auto"
    repro: Path | None = None
    cache: bool = True
    build_cache: Path | None = None
    """Where what was learnt about the build is kept. It never changes a verdict."""
    insists: bool = False
    """Whether to spend all the effort: equivalence was claimed, or one function asked for."""
    explains: bool = False
    """Whether proved verdicts should carry their invariants."""

    @property
    def effort(self) -> float:
        """What one change may spend."""
        return self.budget * _USABLE_SHARE * CORES * (1 if self.insists else _ORDINARY_SHARE)

    def selects(self, path: str) -> bool:
        """Whether the functions of this file are to be reported, by `paths` and `exclude`."""
        from fnmatch import fnmatchcase

        named = not self.paths or any(
            path == wanted or path.startswith(f"{wanted}/") or fnmatchcase(path, wanted)
            for wanted in self.paths
        )
        return named and not self.settings.excludes(path)
