"""What each hook does. Every stage gives whether it stops git.

pre-commit finds the verdicts but cannot see the message, which may claim equivalence or accept a
finding. So commit-msg decides, and post-commit stores the note, both from pre-commit's verdicts.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from gitverify.app.gate import blocks, commit_status, under_message
from gitverify.app.pending import Pending
from gitverify.app.records import store
from gitverify.app.run import Run
from gitverify.cli.failures import explain
from gitverify.cli.invocation import Invocation
from gitverify.cli.unattended import settings_of, standing_request
from gitverify.git import committing, revisions
from gitverify.git.hooks import Hooks
from gitverify.git.repository import Repository
from gitverify.git.revisions import Revision
from gitverify.report.terminal import inert
from gitverify.report.text import write_log, write_suspects, write_text
from gitverify.report.wording import conclusion
from gitverify.schedule.request import Request
from gitverify.settings import Settings
from gitverify.verdict import CommitReport, FunctionVerdict, Verdict, tally

_MOST_PUSHED = 100
"""The first push of an old project should not take hours."""


def is_in_ci() -> bool:
    """Whether the pre-commit framework runs outside any commit or push, as it does in CI."""
    return not (committing.is_committing() or "PRE_COMMIT_REMOTE_NAME" in os.environ)


def _may_yet_pass(function: FunctionVerdict) -> bool:
    """Whether the whole budget, which a claim earns, could prove it, or its callers."""
    has_callers = function.verdict is Verdict.CHANGED and bool(function.callers)
    return (has_callers or function.verdict is Verdict.UNKNOWN) and not function.accepted


class Stages:
    def __init__(
        self, repository: Repository, invocation: Invocation, budget: str | None, cc: str | None
    ) -> None:
        self._repository = repository
        self._invocation = invocation
        self._budget = budget
        self._cc = cc

    def pre_commit(self) -> bool:
        pending = Pending(self._repository)
        pending.discard()
        if committing.is_merging(self._repository):
            return False
        revision, tree = self._upcoming()
        report, settings = self._verify(revision), settings_of(revision)
        pending.put(report, tree, Request(settings))
        if not (committing.is_committing() and Hooks(self._repository).has("commit-msg")):
            write_text([report], sys.stdout)
            return self._blocks(report, settings)
        if report.functions or report.properties:
            write_suspects([report], f"{tally(report.functions, report.properties)}.", sys.stdout)
        return False

    def commit_msg(self, file: str) -> bool:
        if committing.is_merging(self._repository):
            return False
        message = committing.future_message(self._repository, Path(file))
        revision, tree = self._upcoming()
        settings = settings_of(revision)
        pending = Pending(self._repository)
        shown = pending.take(revision.old, tree)
        report = shown and under_message(shown, message, settings.claims)
        if not report or (report.claim and any(map(_may_yet_pass, report.functions))):
            report = self._verify(revision._replace(messages=[message]))._replace(new=None)
        if not shown or _verdicts(shown) != _verdicts(report):
            write_text([report], sys.stdout)
        elif status := commit_status(report):
            print(f"{status.name.capitalize()}: {inert(conclusion(report))}", flush=True)
        if self._blocks(report, settings):
            self._invocation.messages.print(f"Nothing was committed. Your message is in {file}.")
            return True
        pending.put(report, tree, Request(settings))
        return False

    def post_commit(self) -> bool:
        commit = revisions.one_commit(self._repository, "HEAD")
        if report := Pending(self._repository).take(commit.parent, str(commit.tree)):
            settings = settings_of(revisions.against_parent(self._repository, commit))
            report = under_message(report, commit.message, settings.claims)
            store(self._repository, report._replace(new=commit.id), Request(settings))
        return False

    def pre_push(self) -> bool:
        tips, known = [], []
        for line in sys.stdin.buffer:
            _, ours, ref, theirs = os.fsdecode(line).rsplit(maxsplit=3)
            if not (revisions.is_null(ours) or ref.startswith("refs/notes/")):
                tips.append(ours)
                if not revisions.is_null(theirs) and theirs in self._repository.objects:
                    known.append(theirs)
        return self._push(tips, known)

    def framework(self) -> bool:
        """The pre-commit framework says what it is doing only through the environment."""
        known = [ref] if (ref := os.environ.get("PRE_COMMIT_FROM_REF")) else []
        tip = os.environ.get("PRE_COMMIT_TO_REF") or os.environ.get("PRE_COMMIT_LOCAL_BRANCH")
        if tip:
            tip, *known = (revisions.one_commit(self._repository, r).id for r in (tip, *known))
            if not is_in_ci():
                return self._push([tip], known)
            return self._commits(revisions.added_commits(self._repository, [tip], known))
        if is_in_ci() and not revisions.staged(self._repository).change.files:
            self._invocation.warn("nothing is staged and no range is given, so HEAD is verified")
            return self._commits([revisions.one_commit(self._repository, "HEAD").id])
        return self.pre_commit()

    def _push(self, tips: Sequence[str], known: Sequence[str]) -> bool:
        ids = revisions.added_commits(self._repository, tips, [*known, "--remotes"]) if tips else []
        if len(ids) > _MOST_PUSHED:
            self._invocation.warn(
                f"only the last {_MOST_PUSHED} of {len(ids)} commits are verified"
            )
        blocked = False
        for id in ids[-_MOST_PUSHED:]:
            try:
                blocked |= self._commits([id])
            except Exception as error:  # It must not hide the findings on other commits.
                self._invocation.warn(f"{id[:7]} was not verified: {explain(error)}")
        return blocked

    def _commits(self, ids: Sequence[str]) -> bool:
        blocked = False
        for revision in revisions.each(self._repository, ids):
            report = self._verify(revision, notes=self._repository)
            if report.functions or report.properties:
                (write_text if commit_status(report) else write_log)([report], sys.stdout)
            blocked |= self._blocks(report, settings_of(revision))
        return blocked

    def _upcoming(self) -> tuple[Revision, str]:
        tree = revisions.staged_tree(self._repository)
        parent = committing.future_parent(self._repository)
        return revisions.uncommitted(self._repository, parent, tree), tree

    def _verify(self, revision: Revision, notes: Repository | None = None) -> CommitReport:
        invocation = self._invocation
        request = standing_request(self._budget, self._cc)
        progress = invocation.messages.progress
        run = Run(request, progress, invocation.warn, notes=notes, repository=self._repository)
        [report] = run.reports([revision])
        invocation.messages.clear_progress()
        return report

    def _blocks(self, report: CommitReport, settings: Settings) -> bool:
        status = commit_status(report)
        blocked = blocks(status, settings.strict)
        if status and not blocked:
            self._invocation.warn("this passes unproved; `strict = true` would stop it")
        return blocked


def _verdicts(report: CommitReport) -> list[str]:
    return [*(f.verdict for f in report.functions), *(p.new for p in report.properties)]
