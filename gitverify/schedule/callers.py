"""Which callers are verified for the sake of a function that was not proved."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gitverify.errors import Unsupported
from gitverify.impact.edits import Edit
from gitverify.schedule.subjects import Subject

_MOST_CALLERS = 24
_FEW_CALLERS = 3


class Callers(NamedTuple):
    edits: list[Edit]
    are_all: bool
    """Whether nothing else can run the function."""


def callers_of(subject: Subject) -> Callers:
    """This may preprocess files, so it is a worker's job."""
    impact, edit = subject.versions.impact, subject.edit
    assert edit.new_key
    try:
        callers = impact.callers(edit.new_key)
        is_private = not subject.is_exposed and bool(callers)
        return Callers(callers, is_private and not impact.is_address_taken(edit.new_key))
    except Unsupported:
        return Callers([], False)


class Roster:
    """The functions to report on, and the callers that have joined them."""

    def __init__(self, subjects: Iterable[Subject]) -> None:
        self._subjects = {_key(subject, subject.edit): subject for subject in subjects}
        self._followed: set[Subject] = set()

    def __iter__(self) -> Iterator[Subject]:
        return iter(self._subjects.values())

    def starts_following(self, subject: Subject) -> bool:
        """True once for a function whose callers matter."""
        is_asked = any(subject in each.callers and each.is_private for each in self)
        is_wanted = subject.is_reported or (subject.edit.is_static and is_asked)
        if subject in self._followed or subject.versions.request.function or not is_wanted:
            return False
        self._followed.add(subject)
        return True

    def admit(self, subject: Subject, callers: Callers) -> list[Subject]:
        """Gives a function its callers, and returns those that are now to be verified."""
        known = [self._subjects.get(_key(subject, edit)) for edit in callers.edits]
        subject.callers = [
            each or Subject(subject.versions, edit, is_reported=False)
            for each, edit in zip(known, callers.edits, strict=True)
        ]
        fresh = [c for c in subject.callers if c not in known or c.rests_on is not None]
        extra = sum(not each.is_reported for each in self)
        subject.is_private = callers.are_all and extra + len(fresh) <= _MOST_CALLERS
        subject.is_exposed = not callers.are_all
        # A few callers of an exported function are tried too, to say if none of them can tell.
        differs = subject.is_reported and (subject.verdict.witness or subject.is_suspect)
        are_few = len(fresh) <= _FEW_CALLERS and not any(caller.is_minor for caller in fresh)
        is_cheap = subject.versions.request.insists or subject.may_hide()
        if not (subject.is_private or (differs and are_few and is_cheap)):
            return []
        for caller in fresh:
            self._subjects[_key(subject, caller.edit)] = caller
            caller.rests_on, caller.is_reported = None, False
        return [caller for caller in fresh if caller.is_paired]


def _key(subject: Subject, edit: Edit) -> object:
    return subject.versions, edit.old_key, edit.new_key
