"""Which callers are verified for the sake of a function that was not proved."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from gitverify.effort import reading_within
from gitverify.errors import Cause, OutOfEffort, Unsupported
from gitverify.impact.edits import Edit
from gitverify.schedule.subjects import Subject
from gitverify.verdict import PROVED, Verdict

_MOST_CALLERS = 24
_FEW_CALLERS = 3
_MOST_READING = 0.5
_MOST_NAMED = 8
"""The callers of further exported functions are not looked up."""


class Roster:
    """The functions to report on, and the callers that have joined them."""

    def __init__(self, subjects: Iterable[Subject]) -> None:
        ordered = sorted(subjects, key=lambda subject: not subject.edit.text_changed)
        self._subjects = {_key(subject, subject.edit): subject for subject in ordered}
        self._followed: set[Subject] = set()
        self._joined = self._named = 0

    def __iter__(self) -> Iterator[Subject]:
        return iter(self._subjects.values())

    def admit_callers(self) -> bool:
        """Gives the unproved their callers, and tells whether any of those are now due."""
        while unproved := [subject for subject in self if self._needs_callers(subject)]:
            self._followed.update(unproved)
            for subject in unproved:
                self._follow(subject)
        needed = {caller: None for subject in self for caller in subject.callers_to_verify()}
        for caller in needed:
            caller.is_due = True
        return bool(needed)

    def fold_harmless_edits(self) -> None:
        """An edit that changes nothing itself, in a function that may reach one that is reported
        as changed or unknown, is reported there: a helper's change is reported once."""
        found = [s for s in self if s.is_reported and s.is_paired and not s.was_proved_alone]
        found = [s for s in found if s.report().verdict not in PROVED]
        for subject in (each for each in self if each.is_reported and each.was_proved_alone):
            if (
                subject.verdict.verdict is Verdict.UNKNOWN
                and subject.verdict.cause is not Cause.CLOCK
            ):
                holder = next((each for each in found if each.versions is subject.versions), None)
                if holder and subject.versions.reports_every_edit:
                    subject.is_reported = False
                    holder.harmless += [subject.edit.name] * subject.edit.text_changed

    def name_only_unreported_callers(self) -> None:
        reported = {subject.name for subject in self if subject.is_reported}
        for subject in self:
            subject.caller_names = [name for name in subject.caller_names if name not in reported]

    def _needs_callers(self, subject: Subject) -> bool:
        if subject in self._followed or subject.versions.request.function or subject.is_due:
            return False
        if subject.verdict.verdict in PROVED or not subject.edit.new_key:
            return False
        if subject.is_aside and subject.verdict.verdict is Verdict.UNKNOWN:
            return False  # Its callers contain it, and would have no more effort than it had.
        if subject.is_asked_for and subject.edit.is_static:
            return subject.was_tried or not subject.is_paired
        return subject.is_reported and subject.was_tried

    def _follow(self, subject: Subject) -> None:
        impact, key = subject.versions.impact, subject.edit.new_key
        assert key
        if subject.is_exposed:
            if not subject.is_reported or (named := self._named) >= _MOST_NAMED:
                return
            self._named = named + 1
            subject.caller_names = impact.caller_names(subject.edit)
            is_few = 0 < len(subject.caller_names) <= _FEW_CALLERS
            if not (is_few and subject.verdict.witness and subject.versions.request.insists):
                return
        try:
            with reading_within(_MOST_READING):
                edits = impact.callers(key)
                are_all = bool(edits) and not (subject.is_exposed or impact.has_other_callers(key))
        except (Unsupported, OutOfEffort):
            edits, are_all = [], False
        fresh = [edit for edit in edits if _key(subject, edit) not in self._subjects]
        subject.is_exposed = not are_all
        subject.is_private = are_all and self._joined + len(fresh) <= _MOST_CALLERS
        subject.caller_names = [edit.name for edit in edits]
        if subject.is_private or (subject.verdict.witness and len(fresh) <= _FEW_CALLERS):
            self._joined += len(fresh)
            for edit in fresh:
                self._subjects[_key(subject, edit)] = Subject(subject.versions, edit, False)
            subject.callers = [self._subjects[_key(subject, edit)] for edit in edits]
            for caller in subject.callers:
                caller.ask_for(subject)


def _key(subject: Subject, edit: Edit) -> object:
    return subject.versions, edit.old_key, edit.new_key
