"""How well a source can be read, and which settings would state what had to be guessed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gitverify.build.build import Build
from gitverify.build.loading import stubs_of
from gitverify.errors import Unsupported


class Diagnosis(NamedTuple):
    path: str
    refusal: Unsupported | None = None
    """Why it does not preprocess."""
    error: Unsupported | None = None
    """The compiler's first complaint, which costs the functions that it touches."""
    missing: Sequence[str] = ()
    folders: Sequence[str] = ()
    macros: Sequence[str] = ()
    remarks: Sequence[str] = ()


def diagnose(build: Build, path: str) -> Diagnosis:
    try:
        loading = build.start(path)
        output, remarks = loading.finish()
    except Unsupported as error:
        return Diagnosis(path, error)
    errors = build.toolchain.errors_in(output.text)
    folders = loading.inputs.guessed_folders(output.files)
    first = errors[0] if errors else None
    return Diagnosis(path, None, first, stubs_of(output), folders, loading.assumed, remarks)


def cures(found: Sequence[Diagnosis]) -> tuple[list[str], list[str]]:
    """`include` and `define`, with what most files need first."""
    folders = Counter(folder for each in found for folder in each.folders)
    macros = Counter(macro for each in found for macro in each.macros)
    return [name for name, _ in folders.most_common()], [name for name, _ in macros.most_common()]
