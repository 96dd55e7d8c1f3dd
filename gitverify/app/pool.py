"""What verifies many changes at once, on this machine or on a cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Protocol

from gitverify.app.judging import Judgement
from gitverify.app.steps import Step
from gitverify.errors import UsageError

if TYPE_CHECKING:
    from gitverify.schedule.workers import Workers

Outcome = Judgement | Exception

_SOLVERS = ("z3", "bitwuzla")
"""Only loaded: a solver that has run has threads, which a fork would lose."""
_WARMED = ("c", "program", "engines", "kernel", "replay", "semantics", "smt", "schedule")


class Pool(Protocol):
    width: int
    """How many changes it verifies at once."""

    def submit(self, step: Step) -> None: ...

    def next_finished(self) -> tuple[Step, Outcome]: ...


def quietly(done: int, total: int, name: str) -> None:
    """The progress of one change among many is not shown."""


def caught(verify: Callable[[], Judgement]) -> Callable[[], Iterator[list[Outcome]]]:
    """A job for `next_outcome`. `Workers` would raise a bare `UsageError` out of its turn."""

    def job() -> Iterator[list[Outcome]]:
        try:
            yield [verify()]
        except UsageError as error:
            yield [error]

    return job


def next_outcome(workers: Workers) -> tuple[int, Outcome]:
    handle, item = next(workers.results())
    workers.cancel(handle)
    return handle, item[0] if isinstance(item, list) else RuntimeError(item.reason)


def warm_up() -> None:
    """Imports what a fork would otherwise import anew for every function."""
    import pkgutil

    names = list(_SOLVERS)
    for package in (import_module(f"gitverify.{name}") for name in _WARMED):
        below = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        names += [module.name for module in below]
    for name in names:
        with suppress(ImportError):  # Bitwuzla is optional.
            import_module(name)
