"""Finds the first commit of a range that broke a property or changed a function.

Behaviour can change and change back, so halving the range could miss the first such commit. The
commits are taken in order instead, and those that cannot reach the subject cost no solver time.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from gitverify.app.gate import Status, property_status, worst
from gitverify.app.judging import Progress
from gitverify.build.layout import Layout
from gitverify.build.toolchain import Toolchain
from gitverify.deadline import Deadline
from gitverify.git.revisions import Revision
from gitverify.program.index import Index
from gitverify.schedule.compare import compare, unexamined
from gitverify.schedule.containment import Stopped
from gitverify.schedule.properties.guard import recheck
from gitverify.schedule.request import Request
from gitverify.settings import PropertySettings
from gitverify.sources import could_affect_c
from gitverify.tree import Tree
from gitverify.verdict import CommitReport, Verdict

_OF_FUNCTIONS = {
    Verdict.REGRESSION: Status.FAILED,
    Verdict.CHANGED: Status.FAILED,
    Verdict.UNKNOWN: Status.UNDECIDED,
}


class Bisection:
    def __init__(
        self, request: Request, properties: Sequence[PropertySettings], progress: Progress
    ) -> None:
        """With no properties, the subject is the request's function."""
        settings = replace(request.settings, property=list(properties))
        self._request = request._replace(settings=settings, insists=True)
        self._progress = progress
        self.seen = 0
        self.checked = 0
        self.status = Status.PASSED
        """`FAILED` once the commit is found, or else `UNDECIDED` if one could not be cleared."""

    def suspects(self, revisions: Iterable[Revision]) -> Iterator[CommitReport]:
        """Each commit that could not be cleared, and last the one that is sought."""
        for revision in revisions:
            self.seen += 1
            if not could_affect_c(revision.change, self._request.settings.define):
                continue
            report = self._report(revision)
            self.checked += bool(report.functions or report.properties)
            statuses = [_OF_FUNCTIONS.get(f.verdict, Status.PASSED) for f in report.functions]
            status = worst([*statuses, *map(property_status, report.properties)])
            if status is not Status.PASSED:
                self.status = status
                yield report
            if status is Status.FAILED:
                return

    def is_defined_in(self, tree: Tree) -> bool:
        """Whether some file seems to define the request's function."""
        search = Index(tree, Layout(tree, Toolchain(self._request.compiler)))
        return any(search.files_defining(self._request.function or ""))

    def _report(self, revision: Revision) -> CommitReport:
        request, change = self._request, revision.change
        report = CommitReport(revision.old, revision.new, revision.subject)
        limits = request.effort, Deadline(request.budget)
        if not request.settings.property:
            try:
                functions = compare(change, request, *limits, self._progress, if_affected=True)
            except Stopped as stop:
                functions = unexamined(change, request, stop)
            return report._replace(functions=functions)
        verdicts = recheck(change, request.settings, request, *limits, self._progress, True)
        return report._replace(properties=verdicts)
