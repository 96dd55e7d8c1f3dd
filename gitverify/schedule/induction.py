"""Finishes a change by induction on the depth of calls (Godlin and Strichman's rule).

Each proof takes some callees to be alike, unread: its premises. If every edited function is proved
so, they all hold, and no callee is ever opened. Otherwise a proof stands only if none of its
premises can reach an edit that is not proved.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from gitverify.effort import Effort, reading_within
from gitverify.impact.frontier import Frontier
from gitverify.schedule.subjects import Subject
from gitverify.schedule.versions import Versions


def unfounded(versions: Versions, subjects: Sequence[Subject], effort: Effort) -> list[Subject]:
    """The proved subjects whose premises may be false. Later proofs will not presume these."""
    impact = versions.impact
    own = [subject for subject in subjects if subject.versions is versions]
    standing = [subject for subject in own if subject.is_alike]
    fallen: list[Subject] = []
    while resting := [each for each in own if each.premises and each not in fallen]:
        alike = {subject.edit.new_key for subject in standing}
        places = {(subject.edit.file, subject.edit.name) for subject in standing}
        places -= {
            (each.edit.file, each.edit.name) for each in own if each.edit.new_key not in alike
        }
        if not (unproved := impact.unproved(places)) and impact.is_complete:
            break
        impact.frontier = Frontier(partial(impact.reaching, unproved, places, effort))
        with reading_within(0):
            fresh = {
                subject: None
                for subject in resting
                if any(impact.is_affected(key, alike.__contains__) for key in subject.premises)
            }
        if not fresh:
            break
        fallen += fresh
        standing = [subject for subject in standing if subject not in fresh]
    return fallen
