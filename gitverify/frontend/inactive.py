"""Finds edits in code that no unit compiles, which the preprocessor would hide."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from gitverify.frontend.directives import Branch, SourceFile
from gitverify.frontend.edits import Gap
from gitverify.frontend.tokens import KEYWORDS, WORD

_NEVER_C = re.compile(r"#(?:el)?if 0|#ifdef __cplusplus|#if defined ?\(? ?__cplusplus ?\)?")
_HARMLESS = re.compile(r"#\s*(?:endif|error|warning)\b")


class Version(NamedTuple):
    path: str
    file: SourceFile
    taken: Container[str]
    """The probes of the branches that some unit compiled."""


def inactive_edits(old: Version, new: Version) -> list[Gap]:
    """One gap for each function or macro with such an edit."""
    hidden = [_hidden_lines(version) for version in (old, new)]
    gaps: dict[str, Gap] = {}
    if any(hidden):
        for side, line in _edited_lines(old.file, new.file, *hidden):
            version = (old, new)[side]
            branch = hidden[side][line]
            name = _enclosing_name(version.file, line) or posixpath.basename(new.path)
            cause = f"the edit is under `{_condition(version.file, branch)}`, which is not compiled"
            remedy = "choose that branch with `define` in .gitverify.toml, or with another compiler"
            gaps.setdefault(name, Gap(new.path, line, name, cause, remedy))
    return list(gaps.values())


def _hidden_lines(version: Version) -> dict[int, Branch]:
    """The lines that some other configuration compiles, each with its outermost skipped branch."""
    skipped = [branch for branch in version.file.branches if branch.probe not in version.taken]
    hidden = {line: branch for branch in skipped for line in range(branch.start, branch.end)}
    for branch in skipped:
        if _NEVER_C.fullmatch(branch.directive):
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
        return f"{earlier.directive} ... #else"
    return branch.directive


def _enclosing_name(file: SourceFile, line: int) -> str | None:
    """Goes by the custom that a function's name and closing brace are on unindented lines."""
    first = line
    source = file.text.split("\n")
    while first > 1 and source[first - 2].endswith("\\"):
        first -= 1
    if macro := re.match(r"\s*#\s*define\s+(\w+)", file.lines[first - 1]):
        return macro[1]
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
