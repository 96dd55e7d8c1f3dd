"""Finds edits in code that no unit compiles, which the preprocessor would hide."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from gitverify.build.directives import Branch, SourceFile
from gitverify.build.switches import is_for_another_platform
from gitverify.c.tokens import KEYWORDS, WORD
from gitverify.errors import Cause
from gitverify.impact.edits import Gap
from gitverify.program.codebase import Codebase

_NEVER_C = re.compile(
    r"#(?:el)?if 0|#ifdef __cplusplus|#if defined ?\(? ?__cplusplus ?\)?"
    r"|#ifndef __cplusplus \.\.\. #else"
)
_HARMLESS = re.compile(r"\s*(?:#\s*(?:endif|error|warning)\b|$)")


class Version(NamedTuple):
    """One version of an edited file."""

    codebase: Codebase
    path: str
    file: SourceFile
    reader: str
    """A unit that includes it, or the file itself."""
    taken: frozenset[str]
    """The probes of the branches that some unit compiled."""


class HiddenEdit(NamedTuple):
    version: Version
    line: int
    branch: Branch
    """The outermost skipped one."""

    @property
    def place(self) -> tuple[str, str]:
        """The same for the lines that one configuration would show together."""
        innermost = skipped_around(self.version.file, self.line, self.version.taken)[-1]
        return self.version.path, innermost.probe

    @property
    def is_for_another_platform(self) -> bool:
        codebase, _, file, _, taken = self.version
        around = skipped_around(file, self.line, taken)
        return any(is_for_another_platform(file, each, codebase.toolchain) for each in around)


def skipped_around(file: SourceFile, line: int, taken: Container[str]) -> list[Branch]:
    """The outermost first."""
    around = (each for each in file.branches if each.start <= line < each.end)
    return sorted(each for each in around if each.probe not in taken)


def hidden_edits(old: Version, new: Version) -> list[HiddenEdit]:
    hidden = [hidden_lines(version) for version in (old, new)]
    lines = _edited_lines(old.file, new.file, *hidden) if any(hidden) else ()
    return [HiddenEdit((old, new)[side], line, hidden[side][line]) for side, line in lines]


def inactive_gaps(path: str, edits: Iterable[HiddenEdit]) -> list[Gap]:
    """One for each function, one for each macro that code uses, and one for all else."""
    file_name = posixpath.basename(path)
    gaps: dict[str, Gap] = {}
    for edit in edits:
        name = _enclosing_name(edit.version, edit.line) or file_name
        # Code for another platform must not hide, in the same function, an edit for this one.
        if name not in gaps or gaps[name].cause == Cause.PLATFORM:
            gap = _gap(path, name, edit)
            gaps[name] = gaps.get(name, gap) if gap.cause == Cause.PLATFORM else gap
    # A new branch's directive is outside its function or macro, but is no second edit.
    if [gap.reason for gap in gaps.values()].count(
        gaps[file_name].reason if file_name in gaps else ""
    ) > 1:
        del gaps[file_name]
    return list(gaps.values())


def missing_header_gaps(path: str, old: Version, new: Version) -> Iterator[Gap]:
    """A header that came or went may define macros that change the rest of the file."""
    names = [{each.name for each in version.file.includes} for version in (old, new)]
    if names[0] != names[1]:
        before, after = (set(each.codebase.unit(each.reader).stubs) for each in (old, new))
        for name in sorted((before ^ after) & (names[0] ^ names[1]))[:1]:
            reason = f"the edit is to an #include of {name}, which is missing"
            remedy = "install it, or generate it in the work tree"
            yield Gap(path, 1, posixpath.basename(path), reason, remedy, Cause.SETUP)


def _gap(path: str, name: str, edit: HiddenEdit) -> Gap:
    version, line, branch = edit
    reason = f"the edit is under `{_condition(version.file, branch)}`, which is not compiled"
    if edit.is_for_another_platform:
        remedy = "verify it with a compiler for that system, named by --cc"
        return Gap(path, line, name, reason, remedy, Cause.PLATFORM)
    if refusal := version.codebase.build.refusals.get(edit.place[1]):
        reason = f"{reason}; {refusal.reason}"
        if refusal.cause == Cause.PLATFORM:
            return Gap(path, line, name, reason, refusal.remedy, refusal.cause)
    remedy = "choose that branch with a [[configuration]] in .gitverify.toml, or with --cc"
    return Gap(path, line, name, reason, remedy, Cause.INACTIVE)


def hidden_lines(version: Version) -> dict[int, Branch]:
    """The lines that some other configuration compiles, each with its outermost skipped branch."""
    skipped = [branch for branch in version.file.branches if branch.probe not in version.taken]
    hidden = {line: branch for branch in skipped for line in range(branch.start, branch.end)}
    for branch in skipped:
        inside = version.file.lines[branch.start : branch.end - 1]
        if _NEVER_C.fullmatch(_condition(version.file, branch)) or all(
            map(_HARMLESS.match, inside)
        ):
            for line in range(branch.start, branch.end):
                hidden.pop(line, None)
    return hidden


def _edited_lines(
    old: SourceFile, new: SourceFile, *wanted: Container[int]
) -> Iterator[tuple[int, int]]:
    """(0, line) for each wanted line that went and (1, line) for each that came, new ones first."""
    numbered = [
        [(number, text) for number, line in enumerate(file.lines, 1) if (text := line.strip())]
        for file in (old, new)
    ]
    before, after = ([text for _, text in side] for side in numbered)
    start = len(posixpath.commonprefix([before, after]))
    tail = len(posixpath.commonprefix([before[start:][::-1], after[start:][::-1]]))
    numbered = [side[start : len(side) - tail] for side in numbered]
    if not any(number in wanted[side] for side in (0, 1) for number, _ in numbered[side]):
        return
    from difflib import SequenceMatcher

    tokens = ([" ".join(WORD.findall(text)) for _, text in side] for side in numbered)
    blocks = SequenceMatcher(None, next(tokens), next(tokens)).get_opcodes()
    for side in (1, 0):
        for kind, *bounds in blocks:
            for number, text in numbered[side][bounds[2 * side] : bounds[2 * side + 1]]:
                if kind != "equal" and number in wanted[side] and not _HARMLESS.match(text):
                    yield side, number


def _condition(file: SourceFile, branch: Branch) -> str:
    earlier = next((each for each in file.branches if each.end == branch.start), None)
    if branch.directive == "#else" and earlier:
        return f"{_condition(file, earlier)} ... #else"
    return branch.directive if len(branch.directive) <= 70 else f"{branch.directive[:66]} ..."


def _enclosing_name(version: Version, line: int) -> str | None:
    """Goes by the custom that a function's name and closing brace are on unindented lines."""
    file, first = version.file, line
    source = file.text.split("\n")
    while first > 1 and source[first - 2].endswith("\\"):
        first -= 1
    if macro := re.match(r"\s*#\s*define\s+(\w+)", file.lines[first - 1]):
        return macro[1] if version.codebase.index.is_expanded(macro[1]) else None
    for number in range(line, 0, -1):
        text = file.lines[number - 1].rstrip()
        if not re.match(r"[\w}]", text) or (number == line and text[0] == "}"):
            continue
        if text[0] == "}" or (text.endswith(";") and "(" in text):
            return None
        names = [name for name in re.findall(r"(\w+)\s*\(", text) if name not in KEYWORDS]
        if names:
            return str(next((name for name in names if not name.isupper()), names[-1]))
    return None
