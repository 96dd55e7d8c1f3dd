"""Finds the partners of functions and variables that were renamed or moved."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from gitverify.c.tokens import INLINE_WORDS
from gitverify.effort import Effort
from gitverify.impact.edits import Symbol

_ALIKE = 0.8
_ALIKE_GIVEN_A_HINT = 0.5
_SHORT = 30  # Tokens. Shorter functions resemble each other by chance.


def pair_up(
    removed: Sequence[Symbol],
    added: Sequence[Symbol],
    substitutions: Collection[tuple[str, str]],
    effort: Effort,
) -> list[tuple[Symbol, Symbol]]:
    """`substitutions` holds (old name, new name) where some user dropped one and took the other."""
    namesakes: dict[str, list[Symbol]] = {}
    for new in added:
        namesakes.setdefault(new.name, []).append(new)
    scored = []
    for old in removed:
        for new in namesakes.get(old.name, ()) if effort.is_spent else added:
            if old.name == new.name or not effort.is_spent:
                score = _score(old, new, (old.name, new.name) in substitutions)
                if score:
                    scored.append((score, old, new))
    pairs = []
    taken: set[Symbol] = set()
    for _, old, new in sorted(scored, key=lambda entry: -entry[0]):
        if old not in taken and new not in taken:
            taken |= {old, new}
            pairs.append((old, new))
    return pairs


def _score(old: Symbol, new: Symbol, substituted: bool) -> float:
    if old.declaration.has_body != new.declaration.has_body:
        return 0
    exported = [not symbol.unit.is_internal(symbol.name) for symbol in (old, new)]
    same_name = old.name == new.name
    if same_name and any(exported) and old.name != "main":
        return 4
    if not old.declaration.has_body:
        if same_name:
            return 2
        return float(substituted and not any(exported) and _shape(old) == _shape(new))
    before, after = _shape(old), _shape(new)
    needed = _ALIKE_GIVEN_A_HINT if same_name or substituted else _ALIKE
    if not (same_name or substituted) and len(before) < _SHORT:
        needed = 1
    if 2 * min(len(before), len(after)) < needed * (len(before) + len(after)):
        return 0
    from difflib import SequenceMatcher

    matcher = SequenceMatcher(None, before, after, autojunk=len(after) > 1000)
    if matcher.quick_ratio() < needed or matcher.ratio() < needed:
        return 0
    return matcher.ratio() + 2 * same_name + substituted


def _shape(symbol: Symbol) -> list[str]:
    words = (word for word in symbol.declaration.meaning if word not in INLINE_WORDS)
    return ["@" if word == symbol.name else word for word in words if word != "static"]
