"""The commands: bare `git verify`, and the named ones beside it."""

import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from time import monotonic
from typing import Annotated, NamedTuple

import typer

from gitverify import __version__
from gitverify.cli import options
from gitverify.errors import UsageError
from gitverify.git import revisions
from gitverify.git.repository import Repository
from gitverify.pipeline.gate import Status, commit_status, worst
from gitverify.pipeline.records import stored
from gitverify.pipeline.request import DEFAULT_BUDGET, Request
from gitverify.pipeline.run import Run
from gitverify.report import FORMATS
from gitverify.report.terminal import RED, YELLOW, Terminal, inert
from gitverify.report.text import write_log
from gitverify.verdict import CommitReport


class Invocation(NamedTuple):
    """What every command gets beside its options."""

    paths: list[str]
    """What followed `--`."""
    started: float
    messages: Terminal

    def warn(self, text: str) -> None:
        self.messages.print(f"{self.messages.paint('warning:', YELLOW)} {inert(text)}")


def verify(
    context: typer.Context,
    operands: Annotated[list[str] | None, typer.Argument(metavar="REV", hidden=True)] = None,
    staged: Annotated[bool, typer.Option("--staged", help="Compare the index with HEAD.")] = False,
    no_index: Annotated[
        bool, typer.Option("--no-index", help="Compare two files or folders.")
    ] = False,
    format: options.Format = "text",
    budget: options.Budget = DEFAULT_BUDGET,
    function: options.Function = None,
    expect: options.Expect = None,
    verifier: options.Verifier = "auto",
    jobs: options.Jobs = None,
    repro: options.Repro = None,
    cc: options.Compiler = None,
    no_notes: options.NoNotes = False,
    no_cache: options.NoCache = False,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Say which C functions a change provably left as they were, and how the others differ.

    \b
    git verify                     the work tree against HEAD
    git verify --staged            the index against HEAD
    git verify REV                 one commit against its first parent
    git verify A..B                each commit of the range, oldest first
    git verify A...B               the merge base against B, as one change
    git verify --no-index OLD NEW  two files or folders
    git verify ... -- PATH...      only the functions in these files
    git verify show [REV]          the stored verdicts on a commit
    git verify log [RANGE]         the stored verdicts, one line a commit
    git verify demo                see each verdict in a small repository

    Exit status: 0 passed, 1 failed, 2 could not run, 3 a claim of equivalence was left unknown.
    """
    if version:
        print(f"gitverify {__version__}")
        return
    invocation: Invocation = context.obj
    repository, changes, paths = _select(operands or [], invocation.paths, staged, no_index)
    request = Request(
        compiler=options.compiler_command(cc),
        budget=budget,
        jobs=jobs or options.all_cores(),
        function=function,
        paths=options.from_root(paths, repository.root if repository else None),
        verifier=verifier,
        repro=options.repro_folder(repro),
        cache=not no_cache,
    )
    notes = None if no_notes else repository
    run = Run(request, invocation.messages.progress, invocation.warn, bool(expect), notes)
    reports = run.reports(changes, spent=monotonic() - invocation.started)
    raise typer.Exit(_write(reports, format, invocation.messages))


def show(
    revision: Annotated[str, typer.Argument(metavar="REV", help="A commit.")] = "HEAD",
    format: options.Format = "text",
) -> None:
    """Show the verdicts that are stored on a commit."""
    repository = Repository()
    commit = revisions.one_commit(repository, revision)
    reports = list(stored(repository, commit))
    if not reports:
        short = commit.id[:7]
        raise UsageError(f"no verdicts are stored on {short}; run `git verify {short}`")
    # The text report leaves out a commit with no verdicts, but here one was asked for.
    brief = format == "text" and not any(report.functions for report in reports)
    (write_log if brief else FORMATS[format])(reports, sys.stdout)


def log(
    span: Annotated[str, typer.Argument(metavar="RANGE", help="As for git log.")] = "HEAD",
    format: options.Format = "text",
) -> None:
    """List the commits that have stored verdicts, newest first."""
    repository = Repository()
    commits = map(repository.commit, revisions.history(repository, span))
    reports = (report for commit in commits for report in stored(repository, commit))
    (write_log if format == "text" else FORMATS[format])(reports, sys.stdout)


def demo(
    context: typer.Context,
    format: options.Format = "text",
    budget: options.Budget = DEFAULT_BUDGET,
    cc: options.Compiler = None,
) -> None:
    """Build a small temporary repository and verify its commits, to show each verdict."""
    from gitverify.cli.demo import demo_repository

    invocation: Invocation = context.obj
    request = Request(
        compiler=options.compiler_command(cc), budget=budget, jobs=options.all_cores()
    )
    run = Run(request, invocation.messages.progress, invocation.warn)
    with demo_repository() as (repository, span):
        if format == "text":
            print(f"In a temporary repository:\n$ git verify {span}\n")
        _write(run.reports(revisions.committed(repository, span)), format, invocation.messages)


_NAMED_COMMANDS: dict[str, Callable[..., None]] = {"show": show, "log": log, "demo": demo}


def dispatch(arguments: list[str], started: float) -> int:
    """Run the command that the arguments name, and give the exit status."""
    name = arguments[0] if arguments and arguments[0] in _NAMED_COMMANDS else None
    paths: list[str] = []
    if name:
        arguments = arguments[1:]
    elif "--" in arguments:
        split = arguments.index("--")
        arguments, paths = arguments[:split], arguments[split + 1 :]
    # Only the one command is built: a group could not take a revision in a command's place.
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command()(_NAMED_COMMANDS[name] if name else verify)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    messages = Terminal(sys.stderr)
    command = typer.main.get_command(app)
    try:
        with command.make_context(
            f"git verify {name}" if name else "git verify",
            arguments,
            obj=Invocation(paths, started, messages),
            help_option_names=["-h", "--help"],
        ) as context:
            command.invoke(context)
    except typer.Exit as stop:
        return stop.exit_code
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except Exception as error:
        with suppress(OSError):
            messages.print(f"{messages.paint('error:', RED)} {inert(_explain(error))}")
        return Status.ERROR
    finally:
        messages.clear_progress()
    return Status.PASSED


def _explain(error: Exception) -> str:
    if isinstance(error, UsageError):
        return str(error)
    if hasattr(error, "format_message"):  # From the option parser, whose classes typer hides.
        return f"{error.format_message()} (-h lists the options)"
    if os.environ.get("GITVERIFY_DEBUG") == "1":
        sys.excepthook(type(error), error, error.__traceback__)
    return f"unexpected {type(error).__name__}: {error} (GITVERIFY_DEBUG=1 shows where)"


def _select(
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


def _write(reports: Iterable[CommitReport], format: str, messages: Terminal) -> Status:
    statuses = set()

    def judged() -> Iterator[CommitReport]:
        for report in reports:
            statuses.add(commit_status(report))
            messages.clear_progress()
            yield report

    FORMATS[format](judged(), sys.stdout)
    return worst(statuses)
