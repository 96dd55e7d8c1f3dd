"""One run: each change looked up or verified, judged by the gate, and stored."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from gitverify.app.gate import find_claim, mark_accepted
from gitverify.app.host import Compiler, ask_compiler
from gitverify.app.judging import Progress, task_for
from gitverify.app.ranges import finish
from gitverify.app.records import store
from gitverify.app.steps import Step
from gitverify.errors import UsageError
from gitverify.git.notes import NoteNotWritten
from gitverify.git.repository import GitFailed, Repository, run_git
from gitverify.git.revisions import Revision
from gitverify.git.trees import StoredTree
from gitverify.schedule.request import Request
from gitverify.settings import load_settings
from gitverify.tree import Change
from gitverify.verdict import CommitReport

CACHE = "gitverify/cache"
"""Below the git directory."""


class Run:
    """The request's settings are replaced by those of each change.

    Verdicts on commits are stored in `notes`. The cache is that of `repository`, or else of the
    repository around the current folder. `cluster` is the address of a Dask scheduler.
    """

    def __init__(
        self,
        request: Request,
        progress: Progress,
        warn: Callable[[str], None],
        expect_equivalent: bool = False,
        notes: Repository | None = None,
        repository: Repository | None = None,
        cluster: str | None = None,
    ) -> None:
        self._request = request
        self._progress = progress
        self._warn = warn
        self._expect_equivalent = expect_equivalent
        self._notes = notes
        self._repository = repository or notes
        self._cluster = cluster

    def reports(
        self, revisions: Iterable[Revision], spent: float = 0, total: int = 0, draws: bool = False
    ) -> Iterator[CommitReport]:
        """A report on each change, in order, as soon as it is ready.

        A lone change has `spent` seconds less. `total`, if known, is the number of changes.
        With `draws`, the reports carry exhibits.
        """
        unmatched = set(self._request.paths)
        seen = False
        steps = map(self._plan, revisions)
        for step in finish(steps, self._progress, self._warn, spent, total, self._cluster):
            seen = True
            change = step.revision.change
            unmatched = {path for path in unmatched if not _holds(change, path)}
            report = _report(step)
            if self._notes and report.committed and report.examined and not unmatched:
                try:
                    store(self._notes, report, step.request)
                except NoteNotWritten as failure:
                    self._warn(f"the verdicts were not stored as notes: {failure}")
                    self._notes = None
            if draws and report.functions:
                from gitverify.app.exhibits import exhibits

                shown = [(function.file, function.name) for function in report.functions]
                report = report._replace(exhibits=exhibits(change, step.request, shown))
            yield report
        if seen and unmatched:
            raise UsageError(f"the path `{min(unmatched)}` matches no file; check its spelling")

    def _plan(self, revision: Revision) -> Step:
        change, request = revision.change, self._request
        settings = load_settings([change.new, change.generated])
        claim = (
            "--expect equivalent"
            if self._expect_equivalent
            else find_claim(revision.messages, settings.claims)
        )
        insists = bool(claim or request.function or request.explains)
        request = request._replace(settings=settings, insists=insists)
        step = Step(revision, request, claim, task_for(change, request))
        in_repository = isinstance(change.old, StoredTree)
        if step.task and request.cache and in_repository and self._cache_folder:
            step.look_up(self._cache_folder, self._compiler)
        return step

    @cached_property
    def _compiler(self) -> Compiler | None:
        return ask_compiler(self._request.compiler)

    @cached_property
    def _cache_folder(self) -> Path | None:
        """Linked work trees share it."""
        git = self._repository.git if self._repository else run_git
        try:
            return Path(git("rev-parse", "--path-format=absolute", "--git-common-dir"), CACHE)
        except GitFailed:
            return None


def _report(step: Step) -> CommitReport:
    revision = step.revision
    functions, properties = step.judgement[:2] if step.judgement else ([], [])
    mark_accepted(functions, revision.messages, properties)
    committed = bool(revision.messages)
    return CommitReport(
        revision.old,
        revision.new,
        revision.subject,
        functions,
        step.claim,
        committed,
        properties=properties,
        examined=not step.judgement or step.judgement.examined,
    )


def _holds(change: Change, wanted: str) -> bool:
    selects = Request(paths=(wanted,)).selects
    return any(any(map(selects, tree.paths())) for tree in (change.new, change.old))
