"""`action`: all that the GitHub Action does once gitverify is installed."""

import json
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from gitverify.app.gate import Status, blocks, commit_status, worst
from gitverify.app.run import Run
from gitverify.cli.failures import explain
from gitverify.cli.unattended import settings_of, standing_request
from gitverify.errors import UsageError
from gitverify.git import events
from gitverify.git.notes import push_notes
from gitverify.git.repository import GitFailed, Repository
from gitverify.git.revisions import Revision
from gitverify.git.trees import read_file
from gitverify.report import FORMATS
from gitverify.report.github import workflow_command
from gitverify.report.terminal import inert
from gitverify.verdict import CommitReport


def action() -> None:
    """Verify what a GitHub event is about. The inputs are GITVERIFY_* variables."""
    try:
        blocked = _run()
    except Exception as error:
        _annotate("error", f"gitverify could not run: {explain(error)}")
        raise typer.Exit(Status.ERROR) from None
    raise typer.Exit(Status.FAILED if blocked else Status.PASSED)


def _run() -> bool:
    strict, each_commit, shares = map(_switch, ("strict", "each-commit", "push-notes"))
    if _input("expect") not in ("", "equivalent"):
        raise UsageError(f"the input `expect` takes `equivalent`, not `{_input('expect')}`")
    request = standing_request(_input("budget"), _input("cc"))
    event = json.loads(read_file(_runner_path("GITHUB_EVENT_PATH")))
    repository = Repository()
    changes = (
        events.named_changes(repository, _input("range"))
        if _input("range")
        else events.event_changes(repository, event, each_commit, _warn)
    )
    strict_at: dict[str | None, bool] = {}

    def noting_strictness() -> Iterator[Revision]:
        for change in changes:
            strict_at[change.new] = strict or settings_of(change).strict
            yield change

    run = Run(request, lambda *_: None, _warn, bool(_input("expect")), repository)
    reports = list(run.reports(noting_strictness()))
    status = worst(map(commit_status, reports))
    blocked = any(blocks(commit_status(report), strict_at[report.new]) for report in reports)
    _publish(reports, status)
    if status is Status.UNDECIDED and not blocked:
        _warn("a claim or a property is unproved; `strict` would fail this step")
    if shares:
        _share(repository, event)
    if status is Status.ERROR:
        raise UsageError("nothing of a change could be examined")
    return blocked


def _publish(reports: Iterable[CommitReport], status: Status) -> None:
    with _commands_off():
        FORMATS["text"](reports, sys.stdout)
    FORMATS["github"](reports, sys.stdout)
    folder = Path(tempfile.mkdtemp(prefix="gitverify-", dir=_runner_path("RUNNER_TEMP")))
    files = {
        "markdown": _runner_path("GITHUB_STEP_SUMMARY"),
        "sarif": folder / "report.sarif",
        "json": folder / "report.json",
    }
    for format, file in files.items():
        with file.open("a", encoding="utf-8", errors="backslashreplace") as stream:
            FORMATS[format](reports, stream)
    with _runner_path("GITHUB_OUTPUT").open("a", encoding="utf-8") as outputs:
        print(f"gate={status.name.lower()}", file=outputs)
        print(f"sarif-file={files['sarif']}", f"json-file={files['json']}", sep="\n", file=outputs)


@contextmanager
def _commands_off() -> Iterator[None]:
    """The runner would obey a workflow command in a commit's subject or a quoted line."""
    token = os.urandom(16).hex()
    print(workflow_command("stop-commands", token), flush=True)
    try:
        yield
    finally:
        print(workflow_command(token, ""), flush=True)


def _share(repository: Repository, event: events.Payload) -> None:
    if events.is_from_fork(event):
        _annotate("notice", "notes are not pushed for a pull request from a fork")
        return
    try:
        push_notes(repository, events.REMOTE)
    except GitFailed as failure:
        _warn(f"the notes were not pushed, which needs `contents: write`: {failure}")


def _input(name: str) -> str:
    return os.environ.get(f"GITVERIFY_{name.upper().replace('-', '_')}", "").strip()


def _switch(name: str) -> bool:
    if (value := _input(name).lower()) not in ("", "true", "false"):
        raise UsageError(f"the input `{name}` takes true or false, not `{value}`")
    return value == "true"


def _runner_path(variable: str) -> Path:
    if not os.environ.get(variable):
        raise UsageError(f"{variable} is not set; outside GitHub Actions, run `git verify A...B`")
    return Path(os.environ[variable])


def _warn(text: str) -> None:
    _annotate("warning", text)


def _annotate(level: str, text: str) -> None:
    print(workflow_command(level, inert(text)), flush=True)
