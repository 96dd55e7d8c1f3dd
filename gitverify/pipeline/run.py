"""One run: each change compared, judged by the gate, and stored."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from gitverify.deadline import Deadline
from gitverify.errors import UsageError
from gitverify.git.notes import NoteNotWritten
from gitverify.git.repository import Repository
from gitverify.git.revisions import Revision
from gitverify.pipeline.gate import find_claim, mark_accepted
from gitverify.pipeline.records import store
from gitverify.pipeline.request import Request
from gitverify.settings import FILE_NAME, load_settings
from gitverify.sources import could_affect_c
from gitverify.tree import Change, Tree
from gitverify.verdict import WORST_FIRST, CommitReport, FunctionVerdict, PropertyVerdict

Progress = Callable[[int, int, str], None]
_PROPERTIES_SHARE = 0.6
"""Of the budget. Functions get the rest, and whatever properties leave."""


class Run(NamedTuple):
    request: Request
    """Its settings are replaced by those of each change."""
    progress: Progress
    warn: Callable[[str], None]
    expect_equivalent: bool = False
    notes: Repository | None = None
    """Where to store the verdicts on commits."""

    def reports(self, revisions: Iterable[Revision], spent: float = 0) -> Iterator[CommitReport]:
        """A report on each change, as soon as it is ready. The first has `spent` seconds less."""
        notes = self.notes
        unmatched = set(self.request.paths)
        seen = False
        deadline = Deadline(self.request.budget - spent)
        for revision in revisions:
            change = revision.change
            seen = True
            unmatched = {path for path in unmatched if not _holds(change, path)}
            request = self.request._replace(settings=load_settings([change.new, change.generated]))
            report = self._report(revision, request, deadline)
            if notes and report.committed and not unmatched:
                try:
                    store(notes, report, request)
                except NoteNotWritten as failure:
                    self.warn(f"the verdicts were not stored as notes: {failure}")
                    notes = None
            yield report
            deadline = Deadline(self.request.budget)
        if seen and unmatched:
            raise UsageError(f"the path `{min(unmatched)}` matches no file; check its spelling")

    def _report(self, revision: Revision, request: Request, deadline: Deadline) -> CommitReport:
        change = revision.change
        claim = (
            "--expect equivalent"
            if self.expect_equivalent
            else find_claim(revision.messages, request.settings.claims)
        )
        request = request._replace(insists=bool(claim or request.function or request.explains))
        functions: list[FunctionVerdict] = []
        touches_c = could_affect_c(change, request.settings.define)
        properties = self._properties(revision, request, touches_c, deadline)
        if request.function is not None or touches_c:
            from gitverify.pipeline.compare import compare

            functions = compare(change, request, deadline, self.progress)
        functions.sort(key=lambda f: (WORST_FIRST.index(f.verdict), f.file, f.line, f.name))
        mark_accepted(functions, revision.messages, properties)
        for function in functions:
            _quote_source(function, change.new)
        return CommitReport(
            revision.old,
            revision.new,
            revision.subject,
            functions,
            claim,
            bool(revision.messages),
            properties=properties,
        )

    def _properties(
        self, revision: Revision, request: Request, touches_c: bool, deadline: Deadline
    ) -> list[PropertyVerdict]:
        change = revision.change
        before = request.settings
        if any(FILE_NAME in file for file in change.files):
            # A commit must be able to mend settings that its parent got wrong.
            with suppress(UsageError):
                before = load_settings([change.old])
        elif not touches_c:
            return []
        if request.function is not None or not (before.property or request.settings.property):
            return []
        from gitverify.pipeline.properties.guard import recheck

        share = deadline.share(_PROPERTIES_SHARE if touches_c else 1)
        return recheck(change, before, request, share, self.progress)


def _holds(change: Change, wanted: str) -> bool:
    selects = Request(paths=(wanted,)).selects
    return any(any(map(selects, tree.paths())) for tree in (change.new, change.old))


def _quote_source(function: FunctionVerdict, tree: Tree) -> None:
    if function.witness and (place := function.witness.parts_at):
        lines = (tree.read(place.file) or b"").splitlines()
        if 0 < place.line <= len(lines):
            place.text = lines[place.line - 1].decode("utf-8-sig", "replace").strip()
