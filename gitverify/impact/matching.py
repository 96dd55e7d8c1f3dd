"""Gives each edited function and variable its partner in the other version."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product

from gitverify.c.declaration import Declaration
from gitverify.impact.comparison import symbol_in
from gitverify.impact.edits import Partners, Symbol
from gitverify.impact.pairing import pair_up
from gitverify.impact.survey import Survey

_MOST_SUBSTITUTIONS = 100


def partners_of(survey: Survey) -> list[Partners]:
    found = [each for pair in survey.pairs.values() for each in pair.edited_symbols()]
    kept = [(old, new) for old, new in found if old and new]
    removed = [old for old, new in found if old and not new and _is_alone(old, survey, True)]
    added = [new for old, new in found if new and not old and _is_alone(new, survey, False)]
    substitutions = {
        (dropped, taken)
        for old, new in (kept if removed and added else ())
        for dropped, taken in _substitutions(old.declaration, new.declaration)
    }
    paired = pair_up(_once(removed), _once(added), substitutions)
    taken = {(symbol.declaration.file, symbol.name) for each in paired for symbol in each[:1]}
    given = {(symbol.declaration.file, symbol.name) for each in paired for symbol in each[1:]}
    return [
        *kept,
        *paired,
        *((old, None) for old in removed if (old.declaration.file, old.name) not in taken),
        *((None, new) for new in added if (new.declaration.file, new.name) not in given),
    ]


def _is_alone(symbol: Symbol, survey: Survey, is_old: bool) -> bool:
    """False for what a unit gains or loses merely by including a file or ceasing to."""
    file = symbol.declaration.file
    if file == symbol.unit.path:
        return True
    others = (pair.new if is_old else pair.old for pair in survey.pairs.values())
    twins = (symbol_in(unit, symbol.name) for unit in others)
    if any(twin and twin.declaration.file == file for twin in twins):
        return False
    changed = file in survey.old.changed_files or file in survey.new.changed_files
    return changed or not symbol.unit.is_internal(symbol.name)


def _substitutions(old: Declaration, new: Declaration) -> Iterable[tuple[str, str]]:
    """Each name that a user dropped, with those that may have taken its place."""
    dropped, taken = old.uses - new.uses, new.uses - old.uses
    if len(dropped) * len(taken) > _MOST_SUBSTITUTIONS:
        before, after = ([*dict.fromkeys(each.words)] for each in (old, new))
        return zip(
            filter(dropped.__contains__, before), filter(taken.__contains__, after), strict=False
        )
    return product(dropped, taken)


def _once(symbols: Sequence[Symbol]) -> list[Symbol]:
    return list({(each.declaration.file, each.name): each for each in reversed(symbols)}.values())
