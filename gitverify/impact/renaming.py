"""Whether two definitions have the same tokens, but for consistent changes of name.

Such a function needs no parsing, so a wide renaming costs little more than reading it does.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise

from gitverify.c.tokens import ASM_WORDS, ATTRIBUTE_WORDS, TAG_WORDS, is_name
from gitverify.impact.edits import Symbol
from gitverify.program.unit import Unit

_TYPE_WORDS = frozenset(
    {"char", "short", "int", "long", "signed", "unsigned", "float", "double", "void", "_Bool"}
)
_QUALIFIERS = frozenset({"*", "const", "volatile", "restrict", "__restrict", "__restrict__"})
_HAVE_OTHER_NAMES = ASM_WORDS | ATTRIBUTE_WORDS | {"extern", "static", "__builtin_offsetof"}
"""In a body, these bring names that mean something beyond it."""


def differ_in_names(old: Symbol, new: Symbol, renames: Mapping[str, str]) -> bool:
    """Only locals may be renamed, and the functions whose new keys `renames` takes to old ones."""
    before, after = old.declaration.meaning, new.declaration.meaning
    if len(before) != len(after):
        return False
    pairs = {(a, b) for a, b in zip(before, after, strict=True) if a != b or is_name(a)}
    renamed = {(a, b) for a, b in pairs if a != b}
    if len(pairs) != len({a for a, _ in pairs}) or len(pairs) != len({b for _, b in pairs}):
        return False
    names = {a for a, _ in renamed}
    if any(b in names and (a in (".", "->") or a in TAG_WORDS) for a, b in pairwise(before)):
        return False
    body = before[before.index("{") :]
    if not _HAVE_OTHER_NAMES.isdisjoint(body) or _defines_a_type(before):
        return False
    for a, b in renamed:
        if old.unit.is_function(a) and new.unit.is_function(b):
            if renames.get(new.unit.key(b)) != old.unit.key(a):
                return False
        elif not (_is_local(old.unit, before, a) and _is_local(new.unit, after, b)):
            return False
    return True


def _defines_a_type(words: Sequence[str]) -> bool:
    return any(w in TAG_WORDS and "{" in words[n : n + 3] for n, w in enumerate(words))


def _is_local(unit: Unit, words: Sequence[str], name: str) -> bool:
    """Whether the file scope lacks the name, and its first mention declares a variable."""
    if not is_name(name) or unit.declarations(name) or name.startswith("__"):
        return False
    first = words.index(name)
    start = next(n for n in range(first - 1, -2, -1) if words[n] not in _QUALIFIERS)
    has_type = words[start] in _TYPE_WORDS or words[start - 1] in TAG_WORDS
    has_type = has_type or unit.is_typedef(words[start])
    return has_type and words[first + 1] in (",", ")", "=", ";", "[")
