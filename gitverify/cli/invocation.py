"""What the commands share: how they were invoked, the change they name, and their output."""

import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gitverify.app.gate import Status, commit_status, worst
from gitverify.errors import UsageError
from gitverify.git import revisions
from gitverify.git.repository import Repository
from gitverify.report import FORMATS
from gitverify.report.terminal import YELLOW, Terminal, inert
from gitverify.schedule.request import Request
from gitverify.settings import FILE_NAME, PropertySettings
from gitverify.verdict import CommitReport


class Invocation(NamedTuple):
    """What every command gets beside its options."""

    paths: list[str]
    """What followed `--`."""
    started: float
    messages: Terminal

    def warn(self, text: str) -> None:
        self.messages.print(f"{self.messages.paint('warning:', YELLOW)} {inert(text)}")


def select(
    operands: list[str], paths: list[str], staged: bool, no_index: bool
) -> tuple[Repository | None, Iterable[revisions.Revision], list[str]]:
    """The changes that the command line names, with their repository and the narrowing paths."""
    if staged and (no_index or operands):
        raise UsageError("--staged takes no revision and no --no-index; paths go after `--`")
    if no_index:
        if not operands:
            operands, paths = paths[:2], paths[2:]
        if len(operands) != 2:
            raise UsageError("--no-index needs two files or two folders: --no-index OLD NEW")
        return None, [revisions.outside_git(*operands)], paths
    if len(operands) > 1:
        raise UsageError("name one revision or range (REV, A..B or A...B); paths go after `--`")
    repository = Repository()
    if operands:
        return repository, revisions.committed(repository, operands[0]), paths
    return repository, [(revisions.staged if staged else revisions.work_tree)(repository)], paths


def chosen_properties(request: Request, name: str | None) -> list[PropertySettings]:
    """The declared properties that the command line narrows a run to."""
    declared = request.settings.property
    if not declared:
        raise UsageError(f"no property is declared; add a [[property]] table to {FILE_NAME}")
    in_paths = Request(paths=request.paths).selects
    chosen = [
        each
        for each in declared
        if name in (None, each.name) and in_paths(each.file) and each.is_about(request.function)
    ]
    if not chosen:
        names = ", ".join(each.name for each in declared)
        raise UsageError(f"no declared property matches; {FILE_NAME} has {names}")
    return chosen


def write(reports: Iterable[CommitReport], format: str, messages: Terminal) -> Status:
    statuses = set()

    def judged() -> Iterator[CommitReport]:
        for report in reports:
            statuses.add(commit_status(report))
            messages.clear_progress()
            yield report

    FORMATS[format](judged(), sys.stdout)
    return worst(statuses)
