"""The builds of a change's two versions, and what a change to the build files does to the units."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from gitverify.build.build import Build
from gitverify.build.flags import Options
from gitverify.build.toolchain import Toolchain
from gitverify.settings import Settings
from gitverify.sources import is_build_file, is_c
from gitverify.tree import Change, FileChange

_MOST_FOCUSED = 32


class Rebuilt(NamedTuple):
    """A source that the two versions compile in different ways."""

    path: str
    macros: frozenset[str]
    """Those that come out differently, from flags or from a header that the build writes."""
    reads_otherwise: bool
    """Whether folders, forced headers or the dialect differ, so that any token may."""
    flags: tuple[str, ...]
    """Those that one version alone has and that change the meaning of the same tokens."""


def builds_of(
    change: Change,
    toolchain: Toolchain,
    settings: Settings,
    scratch: Path,
    cache: Path | None = None,
) -> tuple[Build, Build]:
    """Old and new, both with the options on that the changed files are only compiled under."""
    toolchain.ask_ahead()
    builds = [
        Build(tree, toolchain, settings, change.generated, scratch, cache)
        for tree in (change.old, change.new)
    ]
    files = [file for file in change.files if is_c(file.new or file.old or "")][:_MOST_FOCUSED]
    sides = [[path for file in files if (path := file[side])] for side in (0, 1)]
    choices: dict[str, str] = {}
    for build, paths in zip(builds, sides, strict=True):
        for path in (path for path in paths if path.endswith(".c")):
            choices = dict(build.recipe(path).choices) | choices
    old, new = (
        build.focused(paths, tuple(sorted(choices.items())))
        for build, paths in zip(builds, sides, strict=True)
    )
    return old, new


def rebuilt_sources(old: Build, new: Build, files: Sequence[FileChange]) -> list[Rebuilt]:
    """Costs nothing unless a build file is among the changed ones."""
    if not any(path and is_build_file(path) for file in files for path in file):
        return []
    found = []
    common = set(old.layout.paths).intersection(new.layout.paths)
    configured = _differing(*(build.project.definitions() for build in (old, new)))
    for path in sorted(path for path in common if path.endswith(".c")):
        before, after = (build.recipe(path, explores=False).options for build in (old, new))
        if configured or before != after:
            macros = _differing(*(_definitions(each.macros) for each in (before, after)))
            flags = tuple(sorted({*before.target} ^ {*after.target}))
            reads_otherwise = _search(before) != _search(after)
            if macros or configured or flags or reads_otherwise:
                found.append(Rebuilt(path, macros | configured, reads_otherwise, flags))
    return found


def _search(options: Options) -> Options:
    return options._replace(macros=(), target=())


def _definitions(flags: Iterable[str]) -> dict[str, str]:
    return {re.split(r"[=(]", flag[2:])[0]: flag for flag in flags}


def _differing(one: dict[str, str], other: dict[str, str]) -> frozenset[str]:
    return frozenset(name for name, _ in one.items() ^ other.items())
