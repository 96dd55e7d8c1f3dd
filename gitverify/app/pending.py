"""The verdicts on a commit that is being made, handed from each of its hooks to the next."""

from __future__ import annotations

from gitverify.app.records import from_line, to_line
from gitverify.git.repository import Repository
from gitverify.schedule.request import Request
from gitverify.verdict import CommitReport


class Pending:
    """One record, with the staged tree's id where the commit's will be."""

    def __init__(self, repository: Repository) -> None:
        self._file = repository.git_dir / "gitverify-pending"

    def put(self, report: CommitReport, tree: str, request: Request) -> None:
        """A run that examined nothing has no verdicts to hand on."""
        if report.examined:
            self._file.write_text(to_line(report._replace(new=tree), request))

    def take(self, parent: str | None, tree: str) -> CommitReport | None:
        """Remove the verdicts, and give them if they are on this very change."""
        if not self._file.exists():
            return None
        report = from_line(self._file.read_text(errors="replace"))
        self.discard()
        return report if report and (report.old, report.new) == (parent, tree) else None

    def discard(self) -> None:
        self._file.unlink(missing_ok=True)
