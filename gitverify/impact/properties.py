"""Which properties a change can reach, through functions, types, macros and tables."""

from __future__ import annotations

from collections.abc import Sequence

from gitverify.effort import Effort
from gitverify.errors import Unsupported
from gitverify.impact.impact import Impact
from gitverify.program.codebase import Codebase
from gitverify.program.endings import enclosed, with_endings
from gitverify.settings import PropertySettings
from gitverify.tree import FileChange


def affected(
    properties: Sequence[PropertySettings],
    old: Codebase,
    new: Codebase,
    files: Sequence[FileChange],
    effort: Effort,
) -> list[PropertySettings]:
    """Each property stands in both versions as a function that mentions all that it mentions."""
    if not properties:
        return []
    holders = [f"__gitverify_reach_{index}" for index in range(len(properties))]
    endings: dict[str, str] = {}
    for holder, each in zip(holders, properties, strict=True):
        parts = (each.function, each.element, each.forall, each.requires, each.ensures, each.ctl)
        body = " ".join(f"{enclosed(part)};" for part in parts if part)
        endings[each.file] = f"{endings.get(each.file, '')}void {holder}(void) {{ {body} }}\n"
    old, new = with_endings(old, endings), with_endings(new, endings)
    impact = Impact(old, new, files, list(endings), effort)

    def is_affected(holder: str, file: str) -> bool:
        try:
            new.focus_on(new.unit(file))
        except Unsupported:
            return True
        return impact.is_affected(holder)

    return [e for holder, e in zip(holders, properties, strict=True) if is_affected(holder, e.file)]
