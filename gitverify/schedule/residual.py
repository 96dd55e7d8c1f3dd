"""From two versions of a codebase to the condition and the residual program of one function."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from gitverify.analysis.condition import Condition
from gitverify.build.build import Build
from gitverify.build.toolchain import Toolchain
from gitverify.deadline import Deadline
from gitverify.effort import Effort
from gitverify.errors import Unsupported, UsageError
from gitverify.export.residual import Parts, abort_as_assumption, residual
from gitverify.impact.impact import Impact
from gitverify.ir.graph import Function
from gitverify.ir.program import ASM_PREFIX, LIBC_PREFIX, Program
from gitverify.ir.rewritten import Rewritten
from gitverify.program.codebase import Codebase
from gitverify.program.source import SourceProgram
from gitverify.schedule.containment import contained
from gitverify.schedule.request import Request
from gitverify.tree import Change

Form = Literal["c", "automaton", "dot"]


class Subject(NamedTuple):
    """A function whose asserts are to be checked."""

    program: SourceProgram
    function: Function
    requires: Sequence[str]

    @property
    def premises(self) -> list[Function]:
        return [self.program.condition(self.function.key, text) for text in self.requires]

    @property
    def asserting(self) -> Program:
        """The program, with only what counts as an assert left as one."""
        found = self.program.codebase.locate(self.function.key)
        if found and any(map(found[0].is_symbol, ("reach_error", "__VERIFIER_error"))):
            return Rewritten(self.program, abort_as_assumption)
        return self.program

    def residual(self, condition: Condition | None) -> Parts:
        covered = condition.covered if condition else ()
        return residual(self.asserting, self.function.key, covered, self.premises)


def subject_of(program: SourceProgram, function: Function, requires: str | None = None) -> Subject:
    declared = program.codebase.settings.function
    texts = [requires, *(each.requires for each in declared if each.name == function.name)]
    return Subject(program, function, [text for text in texts if text])


def condition_of(subject: Subject, parent: Codebase, impact: Impact) -> Condition | None:
    """None if the inputs that count may have changed, so that no execution is known from before."""
    codebase, entry = subject.program.codebase, subject.function.key
    renamed = {*impact.renames, *impact.renames.values()}

    def is_affected(key: str) -> bool:
        if key.startswith((LIBC_PREFIX, ASM_PREFIX)):
            return False
        lost_its_body = not codebase.locate(key) and parent.locate(key)
        return key in renamed or bool(lost_its_body) or impact.is_affected(key)

    try:
        found = parent.locate(entry)
        if found:
            parent.focus_on(found[0])
        program = SourceProgram(parent)
        function = found and program.function(entry)
        if not function:
            return None
        before = Subject(program, function, subject.requires)
        premises = list(zip(before.premises, subject.premises, strict=True))
    except (Unsupported, UsageError):
        return None
    if type(before.asserting) is not type(subject.asserting):
        return None
    condition = Condition(program, subject.program, entry, is_affected)
    return None if any(condition.deviates(*pair) for pair in premises) else condition


def residual_of(change: Change, request: Request, form: Form) -> tuple[str, str | None]:
    """The text for the request's function, and a warning if it needs one."""
    return contained(lambda _: _residual_of(change, request, form), Deadline(request.budget))


def _residual_of(change: Change, request: Request, form: Form) -> tuple[str, str | None]:
    from gitverify.export.automaton import assumption_automaton
    from gitverify.export.drawing import as_dot, condition_drawings
    from gitverify.export.listing import listing

    with tempfile.TemporaryDirectory(prefix="gitverify-") as scratch:
        toolchain = Toolchain(request.compiler)
        old, new = (
            Codebase(Build(tree, toolchain, request.settings, change.generated, Path(scratch)))
            for tree in (change.old, change.new)
        )
        try:
            impact = Impact(old, new, change.files, request.paths, Effort(request.effort))
            subject = _find(request.function or "", new, impact)
            condition = condition_of(subject, old, impact)
            if form == "c":
                parts = subject.residual(condition)
                text, omission = listing(parts)
                if not parts.has_asserts:
                    return text, "no modified execution can reach an assert"
                return text, omission and f"a verifier would miss executions: {omission}"
            if condition is None:
                raise UsageError(f"every execution of {request.function} is new: no condition")
            if form == "dot":
                return as_dot(condition_drawings(condition)), None
            return assumption_automaton(condition), None
        except Unsupported as failure:
            place = f"{failure.file}:{failure.line}: " if failure.line else ""
            raise UsageError(f"{place}no residual program: {failure.reason}") from None


def _find(name: str, codebase: Codebase, impact: Impact) -> Subject:
    edits = [edit for edit in impact.find(name) if edit.new_key]
    if len(edits) > 1:
        files = ", ".join(edit.file for edit in edits)
        raise UsageError(f"`{name}` is defined in {files}; name one after `--`")
    key = edits[0].new_key if edits else None
    if found := key and codebase.locate(key):
        codebase.focus_on(found[0])
    program = SourceProgram(codebase)
    if not (function := key and program.function(key)):
        raise UsageError(f"no function `{name}` is defined in the new version")
    return subject_of(program, function)
