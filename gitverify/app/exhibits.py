"""The source and the graphs of edited functions, for the reports that draw them."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from gitverify.analysis.pair import GraphPair
from gitverify.c.tokens import LITERAL
from gitverify.deadline import Deadline
from gitverify.effort import Effort
from gitverify.errors import Unsupported
from gitverify.export.drawing import pair_drawings
from gitverify.impact.edits import Edit
from gitverify.impact.frontier import Frontier
from gitverify.program.codebase import Codebase
from gitverify.schedule.callees import Callees
from gitverify.schedule.compare import codebases_of
from gitverify.schedule.containment import Stopped, contained
from gitverify.schedule.request import Request
from gitverify.schedule.versions import Misfit, Versions
from gitverify.schedule.workers import Workers
from gitverify.tree import Change
from gitverify.verdict import Exhibit, Source

Name = tuple[str, str]
"""A function's file and name."""

_MOST_SHOWN = 40
_MOST_LINES = 2000
_BRACES = re.compile(rf"/\*(?s:.*?)\*/|//.*|{LITERAL}|[{{}}]")


def exhibits(
    change: Change, request: Request, shown: Sequence[Name] | None = None
) -> dict[Name, Exhibit]:
    """Of the first of `shown`, or else of every edit. Drawing has a budget of its own."""
    try:
        # Workers that end with the budget must leave time to hand over the other drawings.
        drawing = partial(_exhibits, change, request, shown, Deadline(0.9 * request.budget))
        return contained(lambda _: drawing(), Deadline(request.budget))
    except Stopped:
        return {}


def _exhibits(
    change: Change, request: Request, shown: Sequence[Name] | None, deadline: Deadline
) -> dict[Name, Exhibit]:
    found: dict[Name, Exhibit] = {}
    with tempfile.TemporaryDirectory(prefix="gitverify-") as scratch:
        versions = Versions(
            codebases_of(change, request, Path(scratch)),
            change.files,
            request,
            Effort(request.effort),
        )
        impact = versions.impact
        impact.frontier = Frontier(frozenset)
        listed = impact.edits if request.function is None else impact.find(request.function)
        edits = {(edit.file, edit.name): edit for edit in listed}
        wanted = edits if shown is None else [name for name in shown if name in edits][:_MOST_SHOWN]
        with Workers(request.jobs, deadline) as workers:
            names = {workers.submit(partial(_exhibit, versions, edits[n])): n for n in wanted}
            for handle, item in workers.results():
                if isinstance(item, Exhibit):
                    found[names[handle]] = item
    return {name: found[name] for name in wanted if name in found}


def _exhibit(versions: Versions, edit: Edit) -> Iterator[Exhibit]:
    """The source comes first, in case the graphs take too long."""
    old, new = versions.codebases
    exhibit = Exhibit(_source(old, edit.old_key), _source(new, edit.new_key))
    yield exhibit
    if edit.old_key and edit.new_key:
        with suppress(Unsupported, Misfit):
            functions = versions.functions(edit.old_key, versions.new.key(edit.new_key))
            pair = GraphPair(*functions, Callees(versions, lambda key: False).differs)
            yield exhibit._replace(drawings=pair_drawings(pair))


def _source(codebase: Codebase, key: str | None) -> Source | None:
    if not key or not (definition := codebase.locate(key)):
        return None
    file, first = definition[1].place_of(key.rpartition(":")[2])
    content = codebase.tree.read(file) or b""
    written = content.splitlines()[first - 1 : first - 1 + _MOST_LINES]
    lines = [line.decode("utf-8-sig", "replace") for line in written]
    text, depth = "\n".join(lines), 0
    for token in _BRACES.finditer(text):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        # Conditionals can unbalance the braces, so an unindented one ends it as well.
        if token[0] == "}" and (depth <= 0 or text[token.start() - 1] == "\n"):
            return Source(file, first, lines[: text.count("\n", 0, token.end()) + 1])
    return Source(file, first, lines[:1])
