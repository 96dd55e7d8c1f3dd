"""The nonlinear guards of one file, their proved linear forms, and the file with those in it."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gitverify.analysis.assertions import with_optional_asserts
from gitverify.analysis.liveness import registers_in
from gitverify.build.build import Build
from gitverify.build.toolchain import Toolchain
from gitverify.c.operands import Operand, operands_near
from gitverify.deadline import Deadline
from gitverify.effort import Effort
from gitverify.engines.linearize.guards import Guard, find_guards, is_temporary, without_temporaries
from gitverify.engines.linearize.rewriting import Rewrite, prove
from gitverify.errors import Unsupported, UsageError
from gitverify.ir.graph import Assign, Assume, Call, Check, Function, Load
from gitverify.ir.integers import cast
from gitverify.ir.rewrite import substitute
from gitverify.ir.sorts import BOOL
from gitverify.ir.spelling import c_expression
from gitverify.ir.terms import Term, by_age, not_, var
from gitverify.kernel.segments import predecessors
from gitverify.program.codebase import Codebase
from gitverify.program.source import SourceProgram
from gitverify.schedule.containment import Progress, contained
from gitverify.schedule.request import CORES, Request
from gitverify.schedule.workers import Finished, Workers
from gitverify.semantics.symbolic.scalars import scalar_graph
from gitverify.tree import Tree

_PROBE = "__VERIFIER_operand"
_MOST_TRIES = 8
_NOT_FOUND = "no linear form was proved"


class Edit(NamedTuple):
    start: int
    end: int
    text: str

    def applied_to(self, source: str) -> str:
        """Later lines keep their numbers."""
        breaks = "".join(c for c in source[self.start : self.end] if c in "\r\n")
        return source[: self.start] + self.text + breaks + source[self.end :]


class Finding(NamedTuple):
    function: str
    line: int
    original: str
    linear: str | None = None
    invariants: Sequence[str] = ()
    reason: str | None = _NOT_FOUND
    """Why `linear` is None."""
    edit: Edit | None = None


class Listing(NamedTuple):
    file: str
    guards: list[Finding]
    skipped: dict[str, str]
    """The functions that could not be examined, each with the cause."""
    source: bytes
    """The file, with each guard's `edit` made."""


class _Edited(NamedTuple):
    tree: Tree
    path: str
    content: bytes

    def paths(self) -> Sequence[str]:
        return self.tree.paths()

    def read(self, path: str) -> bytes | None:
        return self.content if path == self.path else self.tree.read(path)


class _File:
    def __init__(
        self, tree: Tree, path: str, request: Request, toolchain: Toolchain, scratch: Path
    ):
        self._tree, self._path, self._request = tree, path, request
        self._toolchain, self._scratch = toolchain, scratch
        # Latin-1 gives every byte back as it was.
        self.text = (tree.read(path) or b"").decode("latin-1")
        codebase = Codebase(Build(tree, toolchain, request.settings, tree, scratch))
        self._unit = codebase.unit(path)
        codebase.focus_on(self._unit)
        self._program = SourceProgram(codebase)
        self.functions = [
            name for name, found in self._unit.functions.items() if found.file == path
        ]

    def edited(self, edit: Edit) -> _File:
        tree = _Edited(self._tree, self._path, edit.applied_to(self.text).encode("latin-1"))
        return _File(tree, self._path, self._request, self._toolchain, self._scratch)

    def graph(self, name: str) -> tuple[Function, list[Guard]]:
        """A function and its own guards. Only `main` starts with the globals' initial values."""
        function = self._program.function(self._unit.key(name))
        if function is None:
            raise Unsupported("it has no body")
        guards = find_guards(function)
        if name == "main" and any(isinstance(a, Load | Call) for a in function.actions()):
            with suppress(Unsupported):
                whole = scalar_graph(self._program, function).function
                callees = [a.callee.value for a in whole.actions() if isinstance(a, Call)]
                # Any other function without a body might write to a global.
                if all(callee.startswith("__VERIFIER_") for callee in callees):
                    own = {(guard.file, guard.line) for guard in guards}
                    return whole, [g for g in find_guards(whole) if (g.file, g.line) in own]
        return function, guards


def linearize_file(
    tree: Tree, path: str, request: Request, deadline: Deadline, with_edits: bool
) -> Listing:
    return contained(partial(_linearize_file, tree, path, request, deadline, with_edits), deadline)


def _linearize_file(
    tree: Tree,
    path: str,
    request: Request,
    deadline: Deadline,
    with_edits: bool,
    progress: Progress,
) -> Listing:
    with tempfile.TemporaryDirectory(prefix="gitverify-") as scratch:
        try:
            file = _File(tree, path, request, Toolchain(request.compiler), Path(scratch))
        except Unsupported as error:
            raise UsageError(f"cannot read {path} as C: {_explained(error)}") from None
        names = [name for name in file.functions if request.function in (None, name)]
        if request.function is not None and not names:
            raise UsageError(f"no function `{request.function}` is defined in {path}")
        progress(0, len(names), path)
        found: dict[str, list[Finding]] = {}
        skipped: dict[str, str] = {}
        with Workers(request.jobs, deadline) as workers:
            workers.submit(partial(_survey, file, names))
            for _, item in workers.results():
                if isinstance(item, Finished):
                    unseen = [name for name in names if name not in found and name not in skipped]
                    skipped |= dict.fromkeys(unseen, item.reason or "")
                elif isinstance(item[1], str):
                    skipped[item[0]] = item[1]
                else:
                    found[item[0]] = item[1]
            wanted = [name for name in found if found[name]]
            effort = request._replace(insists=True).effort / max(len(wanted), CORES)
            jobs = {
                workers.submit(partial(_prove, file, name, effort, with_edits)): found[name]
                for name in wanted
            }
            for handle, item in workers.results():
                findings = jobs[handle]
                if not isinstance(item, Finished):
                    findings[item[0]] = item[1]
                elif item.reason:
                    findings[:] = [
                        f if f.linear else f._replace(reason=item.reason) for f in findings
                    ]
    guards = sorted((f for each in found.values() for f in each), key=lambda f: f.line)
    return Listing(path, guards, skipped, _spliced(file.text, guards))


def _explained(error: Unsupported) -> str:
    return f"{error.reason} ({error.file}:{error.line})" if error.line else error.reason


def _survey(file: _File, names: Sequence[str]) -> Iterator[tuple[str, list[Finding] | str]]:
    for name in names:
        try:
            yield name, [Finding(name, g.line, g.spell(g.plain)) for g in file.graph(name)[1]]
        except Unsupported as error:
            yield name, _explained(error)


def _prove(
    file: _File, name: str, effort: float, with_edits: bool
) -> Iterator[tuple[int, Finding]]:
    function, guards = file.graph(name)
    function = with_optional_asserts(function) if with_edits else function
    for index, rewrite in prove(function, guards, Effort(effort)):
        invariants = list(dict.fromkeys(map(c_expression, rewrite.invariants)))
        finding = Finding(
            name, rewrite.line, rewrite.original_text, rewrite.linear_text, invariants, None
        )
        yield index, finding
        if with_edits:
            yield index, finding._replace(edit=_edit(file, name, rewrite))


def _spliced(text: str, guards: Sequence[Finding]) -> bytes:
    for edit in sorted((guard.edit for guard in guards if guard.edit), reverse=True):
        text = edit.applied_to(text)
    return text.encode("latin-1")


def _comparable(term: Term, names: dict[Term, str]) -> Term:
    """The term with its loaded values named alike in every version of the file."""
    return substitute(
        term, {register: var(name, register.sort) for register, name in names.items()}
    )


def _effects(function: Function) -> Counter[object]:
    return Counter(
        action.target if isinstance(action, Assign) else type(action)
        for action in function.actions()
        if not isinstance(action, Assume | Check)
        and not (isinstance(action, Load) and not action.access.volatile)
        and not (isinstance(action, Assign) and _is_internal(action.target))
    )


def _is_internal(register: Term) -> bool:
    return is_temporary(register) or "?" in register.value


def _edit(file: _File, name: str, rewrite: Rewrite) -> Edit | None:
    """An edit of the source that makes this rewrite and nothing else, as compiling it shows.

    The graph knows a guard by its line only, so nearby operands are tried in turn.
    """

    def places(guards: Sequence[Guard]) -> list[tuple[int, set[Term]]]:
        terms = [_comparable(guard.plain, guard.names) for guard in guards]
        return [(g.line, {term, not_(term)}) for g, term in zip(guards, terms, strict=True)]

    function, guards = file.graph(name)
    (own,) = places([rewrite.guard])
    others = [place[1] for place in places(guards) if place != own]
    if len(others) != len(guards) - 1:
        return None
    for operand in operands_near(file.text, rewrite.line)[:_MOST_TRIES]:
        with suppress(Unsupported):
            if edit := _replacement(file, name, rewrite, operand):
                changed, remaining = file.edited(edit).graph(name)
                left = places(remaining)
                is_gone = own not in left and [place[1] for place in left] == others
                if is_gone and _effects(changed) == _effects(function):
                    return edit
    return None


def _replacement(file: _File, name: str, rewrite: Rewrite, operand: Operand) -> Edit | None:
    """If the operand is the guard or its negation, and the linear form's variables are in scope."""
    guard, linear = rewrite.guard, rewrite.linear
    assert linear
    used = sorted(registers_in(linear), key=by_age)
    arguments = [f"!!({file.text[operand.start : operand.end]})", *map(guard.spell, used)]
    call = f"({{ int {_PROBE}(int, ...); {_PROBE}({', '.join(arguments)}); }})"
    function = file.edited(Edit(operand.start, operand.end, call)).graph(name)[0]
    sources = predecessors(function)
    seen = [
        _comparable(*without_temporaries(function, sources, node, argument))
        for node, edges in enumerate(function.edges)
        for action in [edge.action for edge in edges]
        if isinstance(action, Call) and action.callee.value == _PROBE
        for argument in action.arguments
    ]
    meant = [_comparable(register, guard.names) for register in used]
    if len(seen) != len(arguments) or any(
        cast(register, found.sort) is not found
        for register, found in zip(meant, seen[1:], strict=True)
    ):
        return None
    original = _comparable(guard.plain, guard.names)
    chosen = {original: linear, not_(original): not_(linear)}.get(cast(seen[0], BOOL))
    if chosen is None:
        return None
    text = guard.spell(chosen, exact=True)
    is_whole = operand.is_bracketed or not ("&&" in text or "||" in text or "?" in text)
    return Edit(operand.start, operand.end, text if is_whole else f"({text})")
