"""What gitverify makes of a project that has no settings: the raw material of `init`."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

from gitverify.build.directives import source_file
from gitverify.build.layout import is_auxiliary
from gitverify.build.switches import switches_for
from gitverify.errors import Unsupported
from gitverify.program.codebase import Codebase, load

_MOST_UNITS = 24
_MOST_MACROS = 3


class Guesses(NamedTuple):
    include: list[str]
    exclude: list[str]
    """Patterns for the folders of tests, examples and the like."""
    optional: list[str]
    """The macros that would switch on the most code."""
    remarks: list[str]
    """What had to be assumed, and which files do not preprocess."""


def guess(codebase: Codebase) -> Guesses:
    """From a sample of the product's own files."""
    layout = codebase.layout
    sources = [path for path in layout.paths if path.endswith(".c") and not layout.is_foreign(path)]
    own = [path for path in sources if not is_auxiliary(path)] or sources
    sample = own[:: len(own) // _MOST_UNITS + 1]
    load((codebase, path) for path in sample)
    folders: list[str] = []
    remarks: list[str] = []
    lines: Counter[str] = Counter()
    for path in sample:
        try:
            loading = codebase.build.start(path)
            loading.finish()
            folders += loading.inputs.guessed_folders
            remarks += codebase.unit(path).remarks
        except Unsupported as error:
            remarks.append(f"{path} does not preprocess: {error.reason}")
        else:
            lines.update(_skipped_lines(codebase, path))
    parts = (path.split("/") for path in sources if path not in own)
    above = (("/".join(each[:end]) + "/" for end in range(1, len(each))) for each in parts)
    auxiliary = {folder for each in above if (folder := next(filter(is_auxiliary, each), ""))}
    return Guesses(
        list(dict.fromkeys(folders)),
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
