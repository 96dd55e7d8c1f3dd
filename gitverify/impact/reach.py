"""What an edit can reach in files that have not been read, going by the index alone."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from difflib import SequenceMatcher

from gitverify.c.attributes import pragmas_in
from gitverify.effort import Effort
from gitverify.program.index import Index, Mention
from gitverify.program.outline import Item

Place = tuple[str, str]
"""A file, and a name that it declares."""

Block = tuple[Sequence[Item], Sequence[Item]]
"""Items that went, and those that came in their place."""

_FEATURE = re.compile(r"_\w+_(?:SOURCE|BITS)\w*|__STDC_WANT\w+")
_SMALL_NUMBER = re.compile(r"\d{1,4}|0[xX][\da-fA-F]{1,3}")


def names_reaching(
    index: Index, roots: Iterable[Place], stops: Callable[[Place], bool], effort: Effort
) -> set[str] | None:
    """The names from which a chain of mentions leads to a root, and through none that `stops`.

    None if they cannot all be listed.
    """
    pending: list[tuple[str, str | None]] = []
    for home, name in roots:
        own = [item for _, item in index.mentions(name, [home]) if name in item.names]
        pending.append((name, _scope(Mention(home, own[0])) if own else None))
    seen = set(pending)
    for name, file in pending:
        if effort.is_spent:
            return None
        for mention in (*index.mentions(name, [file] if file else None), *index.pasting(name)):
            path, item = mention
            if file not in (None, path):
                continue
            if item.is_invocation and item.kind == "function":
                return None
            if item.kind == "function" and any(stops((path, each)) for each in item.names):
                continue
            is_prototype = (
                item.kind == "declaration" and name in item.names and "=" not in item.text
            )
            for user in () if is_prototype and not item.is_invocation else sorted(item.names):
                if (fresh := (user, _scope(mention))) not in seen and user != name:
                    seen.add(fresh)
                    pending.append(fresh)
    return {name for name, _ in seen}


def _scope(mention: Mention) -> str | None:
    """The one file that can name what an item declares, if only one can."""
    path, item = mention
    return path if path.endswith(".c") and (item.kind == "macro" or item.is_static) else None


def differing_items(old: Sequence[Item], new: Sequence[Item]) -> list[Block]:
    """The stretches of two versions of a file that differ in more than comments and layout."""
    before, after = ([(item.conditions, item.text) for item in side] for side in (old, new))
    blocks = []
    for change, *ends in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        block = old[ends[0] : ends[1]], new[ends[2] : ends[3]]
        if change != "equal":
            gone, come = ([(item.conditions, item.tokens) for item in side] for side in block)
            matcher = SequenceMatcher(None, gone, come, autojunk=False)
            changes = (each[1:] for each in matcher.get_opcodes() if each[0] != "equal")
            blocks += [(block[0][a:b], block[1][c:d]) for a, b, c, d in changes]
    return blocks


def changed_names(blocks: Iterable[Block]) -> set[str] | None:
    """The names that two versions of a header declare differently. None if that is not all."""
    names: set[str] = set()
    for gone, come in blocks:
        if any(_has_unnamed_effects(item) for item in (*gone, *come)):
            return None
        kept = map(_kept, gone, come) if len(gone) == len(come) else ()
        names |= set[str]().union(*(item.names for item in (*gone, *come))).difference(*kept)
    return names


def _has_unnamed_effects(item: Item) -> bool:
    if item.kind == "directive":
        return (
            item.head != "pragma"
            or "pack" in item.text
            or "macro" in item.text
            or bool(pragmas_in(item.text))
        )
    # The system's headers test the macros that select features.
    return item.is_invocation or (
        item.kind == "macro" and _FEATURE.fullmatch(item.head) is not None
    )


def _kept(old: Item, new: Item) -> Collection[str]:
    """The names that mean what they did. A function's body is no part of its callers' meaning."""
    if old.kind == new.kind == "function" and old.conditions == new.conditions:
        return old.names if old.head.split() == new.head.split() else ()
    return _kept_by_an_enum(old, new)


def _kept_by_an_enum(old: Item, new: Item) -> set[str]:
    """The type and the leading enumerators, where an enum changes only in small numbers after."""
    before, after = old.enumerators, new.enumerators
    outside = [re.sub(r"(?s)\{.*\}", "{}", item.text).split() for item in (old, new)]
    if not (before and after) or outside[0] != outside[1] or old.conditions != new.conditions:
        return set()
    if any("#" in item.text or "packed" in item.text for item in (old, new)):
        return set()
    pairs = enumerate(zip(before, after, strict=False))
    shared = next((n for n, (a, b) in pairs if a != b), min(len(before), len(after)))
    rest = [*before[shared:], *after[shared:]]
    if not all(len(each) == 1 or _SMALL_NUMBER.fullmatch(" ".join(each[2:])) for each in rest):
        return set()
    return set(old.names) - {each[0] for each in rest}


def units_using(
    index: Index,
    edits: Iterable[Mention],
    names: Iterable[str],
    units: Sequence[str],
    read: Iterable[str],
    effort: Effort,
) -> list[str]:
    """Those of a header's `units` on which a change of these names can tell, the nearest first.

    Those that are `read` anyway are among them. A header's `edits`, and its functions that use a
    name, are read in one unit, and in one more for each file that defines a macro for them to use.
    """
    candidates, found = set(units), dict.fromkeys(read)
    affected: dict[str, list[Item]] = defaultdict(list)
    for path, item in edits:
        affected[path].append(item)
    pending = sorted(names)
    seen = set(pending)
    for name in pending:
        if effort.is_spent:
            return list(found | dict.fromkeys(units))
        holders = index.having(name)
        found |= dict.fromkeys(filter(candidates.__contains__, holders))
        headers = (path for path in holders if not path.endswith(".c"))
        for path, item in (*index.mentions(name, headers), *index.pasting(name)):
            if path.endswith(".c") or item.kind == "directive" or item.is_invocation:
                found |= dict.fromkeys(filter(candidates.__contains__, index.units_of([path])))
                continue
            if item.kind == "function":
                affected[path].append(item)
                if name not in re.findall(r"\w+", " ".join([item.head, *item.conditions])):
                    continue
            if all(name != enumerator[0] for enumerator in item.enumerators):
                pending += sorted(item.names - seen)
                seen |= item.names
    for path, items in affected.items():
        for includer in (path, *_configuring(index, path, items)):
            showing = [unit for unit in index.units_of([includer]) if unit in candidates]
            if found.keys().isdisjoint(showing):
                found |= dict.fromkeys(sorted(showing, key=lambda unit: _distance(unit, path))[:1])
    return list(found)


def _configuring(index: Index, header: str, items: Iterable[Item]) -> list[str]:
    """The includers that define a macro on which these items of the header may depend."""
    words = {word for item in items if not item.is_prototype for word in item.words}
    others = [item for item in index.items(header) if not item.is_prototype]
    while used := [item for item in others if not words.isdisjoint(item.names)]:
        others = [item for item in others if words.isdisjoint(item.names)]
        words.update(*(item.words for item in used))
    includers = index.including(header) if words else ()
    return [path for path in includers if not words.isdisjoint(index.macros(path))]


def _distance(unit: str, header: str) -> tuple[bool, bool, str]:
    (folder, _, name), (own_folder, _, own_name) = (p.rpartition("/") for p in (unit, header))
    return not own_name.startswith(name.removesuffix(".c")), folder != own_folder, unit
