"""The Python interface. Everything else in the package may change without notice.

from gitverify import api

for report in api.verify("main..HEAD", folder="path/to/project"):
    print(report.subject, api.status(report).name)
"""

from __future__ import annotations

import io
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import TypedDict, Unpack

from gitverify.app.gate import Status
from gitverify.app.gate import commit_status as status
from gitverify.app.pool import quietly
from gitverify.app.run import Run
from gitverify.errors import UsageError
from gitverify.git import revisions
from gitverify.git.repository import Repository
from gitverify.report import FORMATS
from gitverify.schedule.request import DEFAULT_BUDGET, Request
from gitverify.verdict import CommitReport, FunctionVerdict, PropertyVerdict, Truth, Verdict

__all__ = [
    "CommitReport",
    "FunctionVerdict",
    "Options",
    "PropertyVerdict",
    "Status",
    "Truth",
    "UsageError",
    "Verdict",
    "compare",
    "render",
    "status",
    "verify",
]


class Options(TypedDict, total=False):
    """As the command's options of the same names, except that `jobs` is 1 unless given."""

    budget: float
    function: str
    paths: Sequence[str]
    """From the project's root."""
    expect_equivalent: bool
    compiler: Sequence[str]
    jobs: int
    cache: bool


def verify(
    revision: str | None = None,
    *,
    folder: str | PathLike[str] = ".",
    notes: bool = False,
    **options: Unpack[Options],
) -> Iterator[CommitReport]:
    """A report on each change that REV, A..B or A...B names; with none, on the work tree."""
    if not Path(folder).is_dir():
        raise UsageError(f"{folder}: no such folder")
    repository = Repository(Path(folder).absolute())
    if revision is None:
        return _run(options, repository, notes).reports([revisions.work_tree(repository)])
    return _run(options, repository, notes).reports(revisions.committed(repository, revision))


def compare(
    old: str | PathLike[str], new: str | PathLike[str], **options: Unpack[Options]
) -> CommitReport:
    """Two files or two folders, outside any repository."""
    [report] = _run(options).reports([revisions.outside_git(fspath(old), fspath(new))])
    return report


def render(reports: Iterable[CommitReport], format: str = "text") -> str:
    """The reports in any format of `--format`."""
    if format not in FORMATS:
        raise UsageError(f"the format is one of {', '.join(FORMATS)}, not `{format}`")
    FORMATS[format](reports, stream := io.StringIO())
    return stream.getvalue()


def _run(options: Options, repository: Repository | None = None, notes: bool = False) -> Run:
    if unknown := options.keys() - Options.__annotations__:
        raise TypeError(f"there is no option `{min(unknown)}`")
    if any(isinstance(options.get(name), str) for name in ("compiler", "paths")):
        raise TypeError("`compiler` and `paths` take lists of strings")
    request = Request(
        compiler=tuple(options.get("compiler") or ["cc"]),
        budget=options.get("budget", DEFAULT_BUDGET),
        jobs=options.get("jobs", 1),
        function=options.get("function"),
        paths=tuple(options.get("paths", ())),
        cache=options.get("cache", True),
    )
    if not 0 < request.budget < math.inf or request.jobs < 1:
        raise UsageError("`budget` and `jobs` must be positive")
    claims = options.get("expect_equivalent", False)
    return Run(request, quietly, warnings.warn, claims, repository if notes else None, repository)
