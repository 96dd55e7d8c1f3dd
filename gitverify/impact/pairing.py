"""Finds the partners of functions and variables that were renamed or moved.

Namesakes and equal shapes are found by hashing, so a commit that renames thousands of functions
costs time in proportion. Only what is left is compared for likeness, each with a few candidates.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache

from gitverify.c.tokens import INLINE_WORDS
from gitverify.impact.edits import Symbol

Pair = tuple[Symbol, Symbol]

_ALIKE = 0.8
_ALIKE_GIVEN_A_HINT = 0.5
_SHORT = 30  # Tokens. Shorter functions resemble each other by chance.
_MOST_CANDIDATES = 4
_COMMON = 32
"""A run of tokens that more functions have says nothing about any of them."""


def pair_up(
    removed: Sequence[Symbol], added: Sequence[Symbol], substitutions: Collection[tuple[str, str]]
) -> list[Pair]:
    """`substitutions` holds (old name, new name) where some user dropped one and took the other."""
    old_names, new_names = ({symbol.name for symbol in side} for side in (removed, added))
    unsettled = old_names ^ new_names

    @cache
    def shape(symbol: Symbol) -> tuple[str, ...]:
        """Its tokens, less the names that came or went, since its callees may be renamed too."""
        words = (w for w in symbol.declaration.meaning if w not in INLINE_WORDS and w != "static")
        return tuple(["@" if word == symbol.name or word in unsettled else word for word in words])

    def score(old: Symbol, new: Symbol) -> float:
        return _score(old, new, shape(old), shape(new), (old.name, new.name) in substitutions)

    pairs: list[Pair] = []
    taken: set[Symbol] = set()

    def take_best(candidates: Iterable[Pair]) -> None:
        scored = [(score(*pair), pair) for pair in dict.fromkeys(candidates)]
        for points, pair in sorted(scored, key=lambda entry: -entry[0]):
            if points and taken.isdisjoint(pair):
                taken.update(pair)
                pairs.append(pair)

    def left() -> list[list[Symbol]]:
        return [[each for each in side if each not in taken] for side in (removed, added)]

    take_best(_sharing(left(), lambda symbol: symbol.name))
    hinted, named = ({symbol.name: symbol for symbol in side} for side in left())
    same = _sharing(left(), lambda symbol: (symbol.declaration.file, shape(symbol)))
    hints = [(hinted[a], named[b]) for a, b in sorted(substitutions) if a in hinted and b in named]
    take_best([*same, *(pair for pair in hints if shape(pair[0]) == shape(pair[1]))])
    take_best(_sharing(left(), shape))
    take_best([*(pair for pair in hints if taken.isdisjoint(pair)), *_resembling(left(), shape)])
    return pairs


def _sharing(sides: list[list[Symbol]], key: Callable[[Symbol], Hashable]) -> Iterator[Pair]:
    """Those with equal keys. Where many share one, they go in order."""
    groups: dict[Hashable, tuple[list[Symbol], list[Symbol]]] = defaultdict(lambda: ([], []))
    for side, symbols in enumerate(sides):
        for symbol in symbols:
            groups[key(symbol)][side].append(symbol)
    for removed, added in groups.values():
        yield from zip(removed, added, strict=False)
        if len(added) <= _MOST_CANDIDATES:
            yield from ((old, new) for old in removed for new in added)


def _resembling(
    sides: list[list[Symbol]], shape: Callable[[Symbol], tuple[str, ...]]
) -> Iterator[Pair]:
    """For each removed function, the added ones that share the most runs of tokens with it."""

    def runs(symbol: Symbol) -> Iterable[tuple[str, ...]]:
        words = shape(symbol) if symbol.declaration.has_body else ()
        return dict.fromkeys(zip(words, words[1:], words[2:], strict=False))

    holders = defaultdict(list)
    for new in sides[1] if sides[0] else ():
        for run in runs(new):
            holders[run].append(new)
    for old in sides[0] if holders else ():
        shared = Counter(
            n for run in runs(old) if len(holders[run]) < _COMMON for n in holders[run]
        )
        yield from ((old, new) for new, _ in shared.most_common(_MOST_CANDIDATES))


def _score(
    old: Symbol, new: Symbol, before: Sequence[str], after: Sequence[str], substituted: bool
) -> float:
    if old.declaration.has_body != new.declaration.has_body:
        return 0
    exported = [not symbol.unit.is_internal(symbol.name) for symbol in (old, new)]
    same_name = old.name == new.name
    if same_name and any(exported) and old.name != "main":
        return 4
    if not old.declaration.has_body:
        return 2 if same_name else float(substituted and not any(exported) and before == after)
    needed = _ALIKE_GIVEN_A_HINT if same_name or substituted else _ALIKE
    if not (same_name or substituted) and len(before) < _SHORT:
        needed = 1
    likeness = 1.0 if before == after else _likeness(before, after, needed)
    return likeness + 2 * same_name + substituted if likeness >= needed else 0


def _likeness(before: Sequence[str], after: Sequence[str], needed: float) -> float:
    matcher = SequenceMatcher(None, before, after, autojunk=len(after) > 1000)
    is_possible = matcher.real_quick_ratio() >= needed and matcher.quick_ratio() >= needed
    return matcher.ratio() if is_possible else 0
