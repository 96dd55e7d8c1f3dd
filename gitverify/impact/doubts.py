"""An edit that this configuration cannot show, with the ways to one that may."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitverify.errors import Cause
from gitverify.impact.edits import Gap
from gitverify.impact.inactive import HiddenEdit, skipped_around
from gitverify.impact.macros import Dormant, Macros
from gitverify.impact.survey import Survey

CONFIGURE = "choose such a build with a [[configuration]] in .gitverify.toml, or with --cc"


class Doubt(NamedTuple):
    gap: Gap
    hidden: Sequence[HiddenEdit] = ()
    """Lines that a configuration has to compile in order to settle it."""
    switches: Sequence[tuple[str, ...]] = ()
    """Or else flags that may."""


def uses_elsewhere(
    survey: Survey, macros: Macros, about: Gap, discarded_too: bool = True
) -> Iterator[Doubt]:
    """The unedited code that uses a changed name, and that is skipped or discarded here."""
    names = macros.leading_to({about.name})
    edits = [
        HiddenEdit(version, line, skipped_around(version.file, line, version.taken)[0])
        for version, line in macros.skipped_mentions(names)
        if survey.is_unedited(version.path, version.file.lines[line - 1])
    ]
    yield from skipped_use(about, edits, "it is used by")
    mentions = macros.dormant_mentions(names) if discarded_too else ()
    dormant = {each.macro: each for _, _, each in mentions}
    for each in (each for macro, each in dormant.items() if macro not in names):
        yield from asleep(survey, about, each)


def skipped_use(about: Gap, edits: Sequence[HiddenEdit], how: str) -> Iterator[Doubt]:
    if edits:
        edit = min(edits, key=lambda each: each.is_for_another_platform)
        place = f"{edit.version.path}:{edit.line}"
        reason = f"{how} {place}, under `{edit.branch.directive}`, which is not compiled"
        yield Doubt(about._replace(reason=reason, remedy=CONFIGURE, cause=_cause(edits)), edits)


def asleep(survey: Survey, about: Gap, dormant: Dormant) -> Iterator[Doubt]:
    if all(dormant.switch not in each.new.build.switches for each in survey.variants):
        reason = f"the edit bears on {dormant.macro}, which differs in another configuration"
        gap = about._replace(reason=reason, remedy=CONFIGURE, cause=_cause(dormant.rivals))
        yield Doubt(gap, dormant.rivals, [(dormant.switch,)] if dormant.switch else [])


def _cause(edits: Sequence[HiddenEdit]) -> Cause:
    is_foreign = edits and all(each.is_for_another_platform for each in edits)
    return Cause.PLATFORM if is_foreign else Cause.INACTIVE
