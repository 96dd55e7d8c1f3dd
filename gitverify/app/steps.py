"""One change on its way through a run: planned, then found in the cache or verified."""

from __future__ import annotations

from pathlib import Path

from gitverify.app.cache import Cache, is_reusable, key_of
from gitverify.app.host import Compiler
from gitverify.app.judging import Judgement, Progress, Task
from gitverify.deadline import Deadline
from gitverify.git.revisions import Revision
from gitverify.schedule.request import Request


class Step:
    def __init__(
        self, revision: Revision, request: Request, claim: str | None, task: Task | None
    ) -> None:
        self.revision = revision
        self.request = request
        self.claim = claim
        self.task = task
        """What is left to do."""
        self.judgement: Judgement | None = None
        self._commits = [revision.old, revision.new]
        self._compiler: Compiler | None = None
        self._place: tuple[Cache, str] | None = None

    def look_up(self, folder: Path, compiler: Compiler | None) -> None:
        if self.task and compiler and is_reusable(self.task):
            self._compiler = compiler
            self._place = cache, key = Cache(folder), key_of(self.task, compiler)
            if found := cache.find(key, self.task, self._commits):
                self.task, self.judgement = None, found

    def verify(self, jobs: int, progress: Progress, spent: float = 0) -> Judgement:
        """The budget starts now."""
        assert self.task
        builds = self._place[0].build_folder() if self._place else None
        task = self.task._replace(request=self.request._replace(jobs=jobs, build_cache=builds))
        deadline = Deadline(self.request.budget - spent)
        if self._compiler:
            return task.judge_with_basis(self._compiler, deadline, progress)
        return task.judge(deadline, progress)

    def settle(self, judgement: Judgement) -> None:
        if self._place:
            cache, key = self._place
            cache.keep(key, self._commits, judgement)
        self.task, self.judgement = None, judgement._replace(basis=None)
