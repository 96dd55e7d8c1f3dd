"""The verdicts on one change, with a record of all that they depend on."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from gitverify.app import host
from gitverify.app.readings import Reading, journal_of
from gitverify.deadline import Deadline
from gitverify.errors import UsageError
from gitverify.schedule.request import Request
from gitverify.settings import FILE_NAME, Settings, load_settings
from gitverify.sources import could_affect_c
from gitverify.tree import Change, Tree
from gitverify.verdict import WORST_FIRST, FunctionVerdict, PropertyVerdict

Progress = Callable[[int, int, str], None]
_PROPERTIES_SHARE = 0.5
"""Of the effort, where there are functions to compare as well."""


class Basis(NamedTuple):
    readings: list[Reading]
    headers: dict[str, str]
    """The state of each path outside the project."""


class Judgement(NamedTuple):
    functions: list[FunctionVerdict]
    properties: list[PropertyVerdict]
    examined: bool = True
    basis: Basis | None = None


class Task(NamedTuple):
    change: Change
    request: Request
    compares: bool
    """Whether any function could have a verdict."""
    before: Settings | None
    """The parent's settings, if any property could have one."""

    def judge(self, deadline: Deadline, progress: Progress) -> Judgement:
        change, request = self.change, self.request
        functions: list[FunctionVerdict] = []
        whole = request._replace(insists=True).effort
        properties: list[PropertyVerdict] = []
        if self.before:
            from gitverify.schedule.properties.guard import recheck

            # A property is a claim, whatever the commit's message says.
            effort = whole * (_PROPERTIES_SHARE if self.compares else 1)
            properties = recheck(change, self.before, request, effort, deadline, progress)
        examined = True
        if self.compares:
            from gitverify.schedule.compare import compare, unexamined
            from gitverify.schedule.containment import Stopped

            effort = min(request.effort, whole * (1 - _PROPERTIES_SHARE if properties else 1))
            try:
                functions = compare(change, request, effort, deadline, progress)
            except Stopped as stop:
                functions, examined = unexamined(change, request, stop), False
        functions.sort(key=lambda f: (WORST_FIRST.index(f.verdict), f.file, f.line, f.name))
        for function in functions:
            _quote_source(function, change.new)
        return Judgement(functions, properties, examined)

    def judge_with_basis(
        self, compiler: host.Compiler, deadline: Deadline, progress: Progress
    ) -> Judgement:
        with journal_of(self.change) as journal:
            judgement = self._replace(change=journal.change).judge(deadline, progress)
            readings, names = journal.read_back()
        folders = dict.fromkeys(compiler.folders)
        # Any word of the compiler's command may be the operand of -include.
        names |= {word.removeprefix("-include") for word in self.request.compiler[1:]}
        for more_folders, forced in _outside_options(self.change, readings):
            folders |= dict.fromkeys(sorted(more_folders))
            names.update(forced)
        return judgement._replace(basis=Basis(readings, host.system_headers(names, [*folders])))


def task_for(change: Change, request: Request) -> Task | None:
    """None for a change that can have no verdict."""
    touches_c = could_affect_c(change, request.settings.define)
    before = request.settings
    resets = any(FILE_NAME in file for file in change.files)
    if resets:
        # A commit must be able to mend settings that its parent got wrong.
        with suppress(UsageError):
            before = load_settings([change.old])
    declares = before.property or request.settings.property
    rechecks = request.function is None and (resets or touches_c) and declares
    compares = request.function is not None or touches_c
    if not (compares or rechecks):
        return None
    return Task(change, request, compares, before if rechecks else None)


def _outside_options(
    change: Change, readings: list[Reading]
) -> Iterator[tuple[set[str], set[str]]]:
    """The header folders and forced headers that each compilation database names."""
    from gitverify.build.compile_commands import NAME, outside_inputs

    for side, path, answer in readings:
        if answer and path and path.endswith(NAME):
            yield outside_inputs(getattr(change, side).read(path) or b"[]")


def _quote_source(function: FunctionVerdict, tree: Tree) -> None:
    if function.witness and (place := function.witness.parts_at):
        lines = (tree.read(place.file) or b"").splitlines()
        if 0 < place.line <= len(lines):
            place.text = lines[place.line - 1].decode("utf-8-sig", "replace").strip()
