"""`doctor`: say how much of a project can be read, and what would cure the rest."""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import typer

from gitverify.build.build import Build
from gitverify.build.diagnosis import Diagnosis, cures, diagnose
from gitverify.build.toolchain import Toolchain
from gitverify.cli import options
from gitverify.cli.init import setting
from gitverify.errors import Cause
from gitverify.git import revisions
from gitverify.git.repository import Repository
from gitverify.program.guesses import sources_of
from gitverify.report.terminal import Terminal, inert
from gitverify.schedule.request import Request
from gitverify.settings import FILE_NAME, load_settings

_MOST_CAUSES = 8
_INSTALL = "install the package that has it, or run the build once if that generates it"
_DEFINE = "add the macro to `define`, or have the build write compile_commands.json"


def doctor(context: typer.Context, cc: options.Compiler = None) -> None:
    """Say which of the project's files can be read, and what would cure the rest.

    It reads the work tree. Paths after -- narrow it.
    """
    repository = Repository()
    change = revisions.work_tree(repository).change
    settings = load_settings([change.new])
    request = Request(settings, paths=options.from_root(context.obj.paths, repository.root))
    toolchain = Toolchain(options.compiler_command(cc))
    found = []
    with tempfile.TemporaryDirectory(prefix="gitverify-") as scratch:
        build = Build(change.new, toolchain, settings, change.generated, Path(scratch))
        paths = [*filter(request.selects, sources_of(build))]
        for done, path in enumerate(paths):
            context.obj.messages.progress(done, len(paths), path)
            found.append(diagnose(build.focused([path], ()), path))
        origins = dict.fromkeys(build.recipe(path).origin for path in paths)
    context.obj.messages.clear_progress()
    for line in _lines(found, [*filter(None, origins)]):
        Terminal(sys.stdout).print(inert(line))


def _lines(found: Sequence[Diagnosis], origins: Sequence[str]) -> Iterator[str]:
    refused = [each.refusal for each in found if each.refusal]
    foreign = sum(refusal.cause == Cause.PLATFORM for refusal in refused)
    partly = sum(each.error is not None for each in found)
    whole, unread = len(found) - len(refused) - partly, len(refused) - foreign
    yield (
        f"Of {len(found)} files, {whole} can be read in full, {partly} in part and {unread} not at"
        f" all; {foreign} are for another system."
    )
    more = f" and {len(origins) - 3} more" * (len(origins) > 3)
    yield f"Flags come from {', '.join(origins[:3])}{more}." if origins else "No build was found."
    causes = defaultdict(list)
    for each in found:
        if cause := _cause(each):
            causes[cause].append(each.path)
    ranked = sorted(causes.items(), key=lambda item: -len(item[1]))
    for (reason, remedy), paths in ranked[:_MOST_CAUSES]:
        others = f" and {len(paths) - 1} more" * (len(paths) > 1)
        yield from ("", f"{paths[0]}{others}: {reason}", f"  {remedy}")
    if rest := ranked[_MOST_CAUSES:]:
        yield from ("", f"There are {len(rest)} rarer causes. Name a path after -- to see its own.")
    if chosen := [(k, v) for k, v in zip(("include", "define"), cures(found), strict=True) if v]:
        yield from ("", f"These were guessed. Correct them in {FILE_NAME}; `init` writes one.")
        yield from (f"  {setting(*each)}" for each in chosen)


def _cause(found: Diagnosis) -> tuple[str, str] | None:
    if found.refusal:
        is_foreign = found.refusal.cause == Cause.PLATFORM
        return None if is_foreign else (found.refusal.reason, found.refusal.remedy)
    if found.error and found.missing:
        return f"missing {', '.join(found.missing[:3])}", _INSTALL
    if found.error:
        return f"{found.error.file}:{found.error.line}: {found.error.reason}", _DEFINE
    return None
