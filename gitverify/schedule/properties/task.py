"""What every kind of property is given, and what it gives back.

Each kind has a `Checker(task, effort)`, whose methods are its strategies. One may be killed,
so it yields as it goes: an `unknown` says how far it got, and `holds` or `fails` ends the check.
It raises `task.mistake(...)` for a fault in the declaration, and `Unsupported` for code that
cannot be modelled.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gitverify.errors import UsageError
from gitverify.ir.graph import Function
from gitverify.program.codebase import Codebase
from gitverify.program.source import SourceProgram
from gitverify.schedule.request import VERIFIERS, Request
from gitverify.schedule.verifiers import checked
from gitverify.settings import FILE_NAME, PropertySettings
from gitverify.tree import FileChange
from gitverify.verdict import Assumption, Grounds, Topic, Truth, merged


@dataclass(kw_only=True)
class Outcome(Grounds):
    truth: Truth = Truth.UNKNOWN


class Task(NamedTuple):
    """One property of one version."""

    declared: PropertySettings
    codebase: Codebase
    parent: Codebase | None
    """The version that `old(f)` means."""
    request: Request
    changed: Sequence[FileChange] | None = None
    """If the parent declared the same, under the same settings: the files that differ from it."""

    @property
    def verifier(self) -> str:
        """The command line's choice, or else the property's."""
        chosen = self.request.verifier
        return self.declared.verifier or chosen if chosen == "auto" else chosen

    def assuming(self, assumptions: Iterable[Assumption]) -> list[Assumption]:
        """Those of a proof, with the precondition as it was declared."""
        requires = self.declared.requires
        return merged(
            [*assumptions, *([Assumption(Topic.REQUIRES, (requires,))] if requires else [])]
        )

    def mistake(self, reason: str) -> UsageError:
        return UsageError(f"{FILE_NAME}: property `{self.declared.name}`: {reason}")

    def check_verifier(self, kind: str) -> None:
        try:
            checked(self.verifier)
        except UsageError as error:
            choices = f"{', '.join(VERIFIERS)} or an outside verifier"
            raise self.mistake(f"`verifier`: a {kind} property takes {choices}: {error}") from None

    def subject(self) -> tuple[SourceProgram, Function]:
        """The program around the property's `file`, and its `function`."""
        file, name = self.declared.file, self.declared.function or ""
        unit = self.codebase.unit(file)
        self.codebase.focus_on(unit)
        program = SourceProgram(self.codebase)
        function = program.function(unit.key(name)) if unit.is_function(name) else None
        if function is None:
            raise self.mistake(f"`function`: {file} has no function `{name}` with a body")
        return program, function
