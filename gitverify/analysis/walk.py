"""DiffCond's parallel walk over two control-flow graphs (Beyer, Jakobs and Lemberger, 2020).

It follows edges with equal actions in both graphs, and stops a path where the new one deviates.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from gitverify.ir.graph import HALT, Action, Call, Function, operands, written
from gitverify.ir.rewrite import Substitution, map_action
from gitverify.ir.terms import Term, subterms, var

Position = tuple[int, int]
"""A node of the old graph and one of the new."""


class Move(NamedTuple):
    source: Position
    branch: int
    """Which of the new node's edges is taken."""
    target: Position | None
    """None if the old graph has no such edge: a deviation."""


def is_temporary(term: Term) -> bool:
    return term.op == "var" and term.value.startswith(".")


class Walk:
    """`differs` says which callees and variables are not the same in both versions.

    With `enters_calls`, a call of one function is the same edge even if that function differs.
    """

    def __init__(
        self,
        old: Function,
        new: Function,
        differs: Callable[[str], bool],
        enters_calls: bool = False,
    ) -> None:
        self._old, self._new = old, new
        self._differs = differs
        self._enters_calls = enters_calls
        self._temporaries: dict[Term, Term] = {}
        """They may be renamed, one for one. This maps the new to the old."""

    def moves(
        self, start: Position, stops: Callable[[Position], bool] = lambda position: False
    ) -> Iterator[Move]:
        seen, pending = {start}, [start]
        while pending:
            here, there = source = pending.pop()
            for branch, theirs in enumerate(self._new.edges[there]):
                alike = (e for e in self._old.edges[here] if self._alike(e.action, theirs.action))
                mine = next(alike, None)
                if mine is None or (mine.target == HALT) != (theirs.target == HALT):
                    yield Move(source, branch, None)
                    continue
                target = mine.target, theirs.target
                yield Move(source, branch, target)
                if target not in seen and not stops(target):
                    seen.add(target)
                    pending.append(target)

    def _alike(self, old: Action, new: Action) -> bool:
        temporaries = self._temporaries
        for mine, theirs in zip(written(old), written(new), strict=False):
            if is_temporary(mine) and is_temporary(theirs) and mine.sort is theirs.sort:
                if theirs not in temporaries and mine in temporaries.values():
                    return False
                temporaries.setdefault(theirs, mine)
        mentioned = list(subterms(data_operands(new) if self._enters_calls else operands(new)))
        if any(is_temporary(term) and term not in temporaries for term in mentioned):
            return False
        own = (*mentioned, *written(new))
        rename = Substitution({term: temporaries[term] for term in own if term in temporaries})
        return _essence(old) == _essence(map_action(new, rename, rename)) and not any(
            term.op == "object" and term not in self._new.locals and self._differs(term.value)
            for term in mentioned
        )


def callee_of(action: Action) -> str | None:
    """The key of the function that an action calls by name."""
    is_direct = isinstance(action, Call) and action.callee.op == "object"
    return str(operands(action)[0].value) if is_direct else None


def data_operands(action: Action) -> tuple[Term, ...]:
    """What an action evaluates, but for the name of its callee."""
    return operands(action)[callee_of(action) is not None :]


def _essence(action: Action) -> object:
    """An action without the C types, which belong to one version."""
    access = getattr(action, "access", None)
    rest = [field for field in action if not isinstance(field, tuple)]
    parts = (*written(action), *operands(action)) if isinstance(action, Call) else rest
    return type(action), *parts, access and access[1:]


def label(action: Action) -> object:
    """Equal for actions that the walk could take together."""
    terms = subterms((*operands(action), *written(action)))
    anonymous = Substitution({t: var(".", t.sort) for t in terms if is_temporary(t)})
    return _essence(map_action(action, anonymous, anonymous))
