"""What gitverify makes of a project that has no settings: the raw material of `init`."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

from gitverify.build.build import Build
from gitverify.build.diagnosis import cures, diagnose
from gitverify.build.directives import source_file
from gitverify.build.layout import is_auxiliary
from gitverify.build.switches import switches_for
from gitverify.program.codebase import Codebase

_MOST_UNITS = 24
_MOST_MACROS = 3


class Guesses(NamedTuple):
    include: list[str]
    define: list[str]
    exclude: list[str]
    """Patterns for the folders of tests, examples and the like."""
    optional: list[str]
    """The macros that would switch on the most code."""
    remarks: list[str]
    """What had to be assumed, and which files do not preprocess."""


def sources_of(build: Build) -> list[str]:
    layout = build.layout
    sources = (path for path in layout.paths if path.endswith(".c") and not layout.is_foreign(path))
    return [path for path in sources if not build.settings.excludes(path)]


def guess(codebase: Codebase) -> Guesses:
    """From a sample of the product's own files."""
    sources = sources_of(codebase.build)
    own = [path for path in sources if not is_auxiliary(path)] or sources
    found = [diagnose(codebase.build, path) for path in own[:: len(own) // _MOST_UNITS + 1]]
    read = [each.path for each in found if not each.refusal]
    lines = sum((_skipped_lines(codebase, path) for path in read), Counter[str]())
    remarks = [remark for each in found for remark in each.remarks]
    remarks += [f"{e.path} does not preprocess: {e.refusal.reason}" for e in found if e.refusal]
    parts = (path.split("/") for path in sources if path not in own)
    above = (("/".join(each[:end]) + "/" for end in range(1, len(each))) for each in parts)
    auxiliary = {folder for each in above if (folder := next(filter(is_auxiliary, each), ""))}
    return Guesses(
        *cures(found),
        [f"{folder}**" for folder in sorted(auxiliary)],
        [macro for macro, _ in lines.most_common(_MOST_MACROS)],
        list(dict.fromkeys(remarks)),
    )


def _skipped_lines(codebase: Codebase, path: str) -> Counter[str]:
    """How many lines of a file each macro would bring in. Those of a platform are left out."""
    file, taken = source_file(codebase.layout.read(path) or b""), codebase.unit(path).taken
    lines: Counter[str] = Counter()
    for branch in (each for each in file.branches if each.probe not in taken):
        for flags in switches_for(file, branch, taken, codebase.toolchain.host)[:1]:
            if len(flags) == 1 and re.match(r"-D[A-Z]\w*_", flags[0]):
                lines[flags[0].removeprefix("-D")] += branch.end - branch.start
    return lines
