"""Edits to what a name is bound to: aliases, overrides and constructors."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping

from gitverify.c.attributes import attributes_in
from gitverify.c.tokens import words_of
from gitverify.impact.comparison import symbol_in
from gitverify.impact.edits import Gap, Partners, Symbol
from gitverify.impact.survey import Survey
from gitverify.program.codebase import Codebase
from gitverify.program.unit import Unit

_BY_HAND = "review it by hand"


def linkage_gaps(
    survey: Survey, partners: Iterable[Partners], renames: Mapping[str, str]
) -> Iterator[Gap]:
    exported: tuple[dict[str, Symbol], dict[str, Symbol]] = {}, {}
    for pair in survey.pairs.values():
        for name in sorted(pair.edited):
            if pair.old and pair.new:
                yield from _alias_gaps(pair.old, pair.new, name, renames)
            for side, symbol in enumerate(pair.symbols(name)):
                if symbol and not (symbol.unit.is_internal(name) or symbol.unit.is_weak(name)):
                    exported[side][name] = symbol
    for side in (0, 1):
        for name, symbol in exported[side].items():
            if name not in exported[1 - side] and (reason := _rebinding(survey, symbol, side)):
                yield _gap(symbol, reason)
    for old, new in partners:
        if (lone := new or old) and not (old and new) and _runs_unasked(lone):
            yield _gap(lone, "this constructor or destructor is in one version only")


def _gap(symbol: Symbol, reason: str) -> Gap:
    place = symbol.declaration.place_of(symbol.name)
    return Gap(*place, _entry_for(symbol.name), reason, _BY_HAND)


def _entry_for(name: str) -> str:
    """Under the symbol's own name a gap would be a remark on `added` or `removed`, which pass."""
    return f"{name}@link"


def _runs_unasked(symbol: Symbol) -> bool:
    heads = (words_of(each.head) for each in symbol.unit.declarations(symbol.name))
    return any(t.name in ("constructor", "destructor") for h in heads for t in attributes_in(h))


def _rebinding(survey: Survey, symbol: Symbol, side: int) -> str | None:
    """How it matters to other files that only one side exports a symbol."""
    if file := _weak_definer(survey.new, symbol):
        return f"it {('no longer', 'now')[side]} overrides the weak definition in {file}"
    if symbol.declaration.has_body and (file := _unedited_caller(survey, symbol)):
        return f"{file} calls it in both versions, and only one of them exports it"
    if not (symbol.declaration.has_body or side) and (file := _unedited_sharer(survey, symbol)):
        return f"{file} still declares it, and it is no longer exported from here"
    return None


def _unedited_sharer(survey: Survey, variable: Symbol) -> str | None:
    index = survey.new.index
    sources = (path for path in index.having(variable.name) if path.endswith(".c"))
    for path, item in index.mentions(
        variable.name, sorted(set(sources) - survey.new.changed_files)
    ):
        is_declared = item.kind == "declaration" and variable.name in item.names
        if is_declared and not (item.is_static or "=" in item.text):
            return path
    return None


def _unedited_caller(survey: Survey, symbol: Symbol) -> str | None:
    name, index = symbol.name, survey.new.index
    paths = [path for path in index.having(name) if path not in survey.new.changed_files]
    call = re.compile(rf"(?<![\w.>]){re.escape(name)}\s*\(")
    callers = [
        path
        for path, item in index.mentions(name, paths)
        if item.kind == "function" and call.search(item.text, len(item.head))
    ]
    # Another definition, or a macro, may be what those calls mean.
    others = (m for m in index.mentions(name) if name in m.item.names and not m.item.is_prototype)
    rivals = (m for m in others if m.path != symbol.declaration.file or m.item.kind == "macro")
    return callers[0] if callers and not any(rivals) else None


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
        *declaration.place_of(name), _entry_for(name) if is_defined else name, reason, _BY_HAND
    )


def _weak_definer(codebase: Codebase, symbol: Symbol) -> str | None:
    """Another file that has a default for the symbol. A macro may spell the attribute."""
    name, index = symbol.name, codebase.index
    paths = (path for path in index.having(name) if path != symbol.declaration.file)
    for path in (path for path in paths if b"weak" in (codebase.layout.read(path) or b"").lower()):
        for _, item in index.mentions(name, [path]):
            text = item.text if item.kind == "directive" else item.head * (name in item.names)
            if re.search(r"(?i)(?<![a-z])weak(?![a-z])", text.replace(name, "")):
                return path
    return None
