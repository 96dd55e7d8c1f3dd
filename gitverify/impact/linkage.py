"""Edits to what a name is bound to: aliases, and definitions that override a weak one."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from gitverify.impact.comparison import symbol_in
from gitverify.impact.edits import Gap, Symbol
from gitverify.impact.survey import Survey
from gitverify.program.codebase import Codebase
from gitverify.program.unit import Unit

_BY_HAND = "review it by hand"


def linkage_gaps(survey: Survey, renames: Mapping[str, str]) -> Iterator[Gap]:
    exported: tuple[dict[str, Symbol], dict[str, Symbol]] = {}, {}
    for pair in survey.pairs.values():
        for name in sorted(pair.edited):
            if pair.old and pair.new:
                yield from _alias_gaps(pair.old, pair.new, name, renames)
            for side, symbol in enumerate(pair.symbols(name)):
                if symbol and not (symbol.unit.is_internal(name) or symbol.unit.is_weak(name)):
                    exported[side][name] = symbol
    for side, how in enumerate(("no longer", "now")):
        for name, symbol in exported[side].items():
            other = (survey.new, survey.old)[side]
            if name not in exported[1 - side] and (file := _weak_definer(other, symbol)):
                reason = f"it {how} overrides the weak definition in {file}"
                # Under its own name this would be a remark on `added` or `removed`, which pass.
                place = symbol.declaration.place_of(name)
                yield Gap(*place, f"weak {name}", reason, _BY_HAND)


def _alias_gaps(old: Unit, new: Unit, name: str, renames: Mapping[str, str]) -> Iterator[Gap]:
    before, after = old.alias(name), new.alias(name)
    if not (before or after) or not old.declarations(name):
        return
    if before and after and renames.get(new.key(after), new.key(after)) == old.key(before):
        if old.is_weak(name) == new.is_weak(name):
            return
        reason = f"this alias of {after} is weak in one version only"
    else:
        was, now = (f"an alias of {each}" if each else "no alias" for each in (before, after))
        reason = f"it was {was}, and is now {now}"
    declaration = (new.declarations(name) or old.declarations(name))[-1]
    is_defined = symbol_in(old, name) or symbol_in(new, name)
    yield Gap(
        *declaration.place_of(name), f"alias {name}" if is_defined else name, reason, _BY_HAND
    )


def _weak_definer(codebase: Codebase, symbol: Symbol) -> str | None:
    """Another file that has a default for the symbol. A macro may spell the attribute."""
    name, index = symbol.name, codebase.search
    paths = (path for path in index.having(name) if path != symbol.declaration.file)
    for path in (path for path in paths if b"weak" in (codebase.layout.read(path) or b"").lower()):
        for _, item in index.mentions(name, [path]):
            text = item.text if item.kind == "directive" else item.head * (name in item.names)
            if re.search(r"(?i)(?<![a-z])weak(?![a-z])", text.replace(name, "")):
                return path
    return None
