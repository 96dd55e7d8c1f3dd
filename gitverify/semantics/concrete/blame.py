"""Whose doing a fault is: whether it makes a regression, and whether its end makes a fix."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Protocol

from gitverify.analysis.assertions import ABORTS, assertions
from gitverify.ir.ctype import Pointer
from gitverify.ir.graph import Fault, Function
from gitverify.ir.problem import Problem
from gitverify.semantics.concrete.case import Case, Key, Ref, Target, Value
from gitverify.semantics.concrete.endings import asserts_of
from gitverify.semantics.concrete.inputs import Inputs
from gitverify.semantics.concrete.machine import Failure, Machine
from gitverify.semantics.concrete.translate import STRETCHES, is_library

_REGRESSIONS = {
    Fault.DIVISION, Fault.BOUNDS, Fault.USE_AFTER_FREE, Fault.DOUBLE_FREE, Fault.ENDLESS,
    Fault.USE_AFTER_SCOPE,
}  # fmt: skip
"""Faults that are regressions wherever old is clean. Three more are under conditions."""
_MOST_REPAIRS = 12
_OLD, _NEW = 0, 1


class Runs(Protocol):
    """Both versions on one input."""

    @property
    def case(self) -> Case: ...

    @property
    def inputs(self) -> Inputs: ...

    @property
    def machines(self) -> list[Machine]: ...


class Blame:
    def __init__(self, problem: Problem, alone: Callable[[int, Case], Machine | None]) -> None:
        """`alone` runs one version on an input; it gives None if that shows nothing."""
        self._problem = problem
        self._alone = alone

    def is_grave(self, trial: Runs, failure: Failure) -> bool:
        """Whether a fault of the new version is of a kind that makes a regression."""
        match failure.fault:
            case Fault.ASSERT:
                return failure.text not in ABORTS and self._had_assert(trial, failure.text)
            case Fault.NULL:
                return self._tested_null(trial, _NEW)
            case Fault.UNINITIALISED:
                return not _read_heap_garbage(failure)
        return failure.fault in _REGRESSIONS

    def excuse(self, trial: Runs, vouched: int) -> str | None:
        """Why the input, and not the commit, may be to blame for a grave fault.

        The old version asked for the first `vouched` answers.
        """
        old = trial.machines[_OLD]
        if old.stop and old.stop.fault is Fault.ASSERT and old.stop.text not in ABORTS:
            return "old asserted that this input does not occur"
        if old.met_its_end and not self._calls_for_that_input(trial):
            return "old faults too, after a call that it also makes on sound inputs"
        answers = trial.case.answers.values()
        if self._problem.is_test and any(a.usual not in (None, a.value) for a in answers):
            return "it is a test, and faults only after a failed allocation or from altered globals"
        if callee := self._callee_with_unmet_need(trial, vouched):
            return f"the fault is in {callee.name}, which is unchanged, on data that old never read"
        faulty = trial.machines[_NEW]
        for oddity, repair in _oddities(trial, vouched):
            repaired = self._alone(_NEW, trial.case.changing(repair))
            if _goes_on(faulty, repaired) or (repaired and not repaired.failure):
                return f"the fault needs {oddity}"
        return None

    def can_be_mended(self, failure: Failure) -> bool:
        """Whether it would be a fix for the new version to be free of this fault of the old."""
        return not (
            failure.fault in (Fault.ASSUMPTION, Fault.INVALID) or _read_heap_garbage(failure)
        )

    def is_mended(self, trial: Runs, failure: Failure) -> bool:
        """Given that the new version was clean."""
        return failure.fault is not Fault.NULL or self._tested_null(trial, _OLD)

    def _calls_for_that_input(self, trial: Runs) -> bool:
        """Whether some value makes new fault and old make its last call, as after `if (!n)`."""
        old, new = trial.machines
        last = old.events[-1][:2]
        for key in list(trial.case.answers)[-_MOST_REPAIRS:]:
            for value in _plain_values(trial.case, key):
                repaired = trial.case.changing({key: value})
                other = self._alone(_NEW, repaired)
                usual = self._alone(_OLD, repaired) if other and _goes_on(new, other) else None
                if usual and last not in [event[:2] for event in usual.events]:
                    return True
        return False

    def _callee_with_unmet_need(self, trial: Runs, vouched: int) -> Function | None:
        """The unchanged callee that faulted, if it is for a value that only unchanged code read.

        That old is clean says nothing of a value that it never read, and the edit never saw this
        one. So the input is taken to break a rule on which all the callee's callers rely.
        """
        faulty = trial.machines[_NEW]
        ran = (STRETCHES[number].function for number in reversed(faulty.path))
        home = next(function for function in ran if not is_library(function))
        if not self._is_unchanged(home):
            return None
        for repair in self._unseen_values(trial, vouched):
            if _goes_on(faulty, self._alone(_NEW, trial.case.changing(repair))):
                return home
        return None

    def _unseen_values(self, trial: Runs, vouched: int) -> Iterator[dict[Key, Value]]:
        """Another value for each of the last answers for which only unchanged code asked."""
        path, case = trial.machines[_NEW].path, trial.case
        for key in reversed(list(case.answers)[vouched:][-_MOST_REPAIRS:]):
            steps = trial.inputs.asked_after[key]
            if steps and self._is_unchanged(STRETCHES[path[steps - 1]].function):
                yield {key: _plain_values(case, key)[0]}

    def _is_unchanged(self, function: Function) -> bool:
        is_entry = function is self._problem.runs[_NEW].function
        return not (is_entry or is_library(function) or self._problem.differs(function.key))

    def _had_assert(self, trial: Runs, text: str) -> bool:
        """Whether old has the assert that new failed: in the same function, or it moved."""
        old, new = self._problem.runs
        home = STRETCHES[trial.machines[_NEW].path[-1]].function
        partner = old.function if home is new.function else old.program.function(home.key)
        if partner and any(each.text == text for each in assertions(partner, lambda key: None)):
            return True
        before, after = asserts_of(self._problem, trial.machines).counts(text)
        return before >= after

    def _tested_null(self, trial: Runs, faulty: int) -> bool:
        """Whether the other version tested the very NULL that the faulty one dereferenced.

        That NULL is the one whose replacement by an object lets the faulty run go on.
        """
        careful = 1 - faulty
        if not trial.machines[careful].nulls_seen:
            return False
        if repaired := self._without_the_null(trial, faulty):
            before, after = trial.machines[careful], self._alone(careful, repaired)
            return not after or (after.nulls_seen, after.path) != (before.nulls_seen, before.path)
        return True

    def _without_the_null(self, trial: Runs, faulty: int) -> Case | None:
        fresh = Ref(trial.case.unused_object())
        repairs: list[dict[Key, Value]] = [
            {key: fresh if key[0] != "fails" else 0}
            for key, (ctype, value, _) in trial.case.answers.items()
            if (isinstance(ctype, Pointer) and not value) or (key[0] == "fails" and value)
        ]
        cases = map(trial.case.changing, reversed(repairs[-_MOST_REPAIRS:]))
        machine = trial.machines[faulty]
        return next((case for case in cases if _goes_on(machine, self._alone(faulty, case))), None)

    def usual_run(self, trial: Runs) -> Machine | None:
        """New's clean run without the NULL that old dereferenced and that new tests for."""
        old, new = trial.machines
        if new.nulls_seen <= old.nulls_seen or not (case := self._without_the_null(trial, _OLD)):
            return None
        usual = self._alone(_NEW, case)
        return usual if usual and not usual.failure else None


def _plain_values(case: Case, key: Key) -> list[Value]:
    """Some other than the one that an answer has."""
    ctype, value, _ = case.answers[key]
    if isinstance(ctype, Pointer):
        return [Ref(case.unused_object())]
    return [number for number in (0, 1) if number != value]


def _oddities(trial: Runs, vouched: int) -> list[tuple[str, dict[Key, Value]]]:
    """What is unusual in the part of the input that old never read, each with its plain form."""
    found: list[tuple[str, dict[Key, Value]]] = []
    known: set[Target] = set()
    for index, (key, (_, value, usual)) in enumerate(trial.case.answers.items()):
        is_unseen = index >= vouched
        if isinstance(value, Ref) and isinstance(value.target, int):
            if is_unseen and value.target in known:
                fresh = Ref(trial.case.unused_object())
                found.append(("a cycle or an overlap in data that old never read", {key: fresh}))
            known.add(value.target)
        elif is_unseen and key[0] == "writes" and value and not usual:
            found.append(("a new call to overwrite what it is given", {key: 0}))
    return found[-_MOST_REPAIRS:]


def _goes_on(faulty: Machine, repaired: Machine | None) -> bool:
    """Whether the second run took the same way as the first, and got past its fault."""
    assert faulty.failure
    if repaired is None:
        return True
    if repaired.path == faulty.path:
        return not repaired.failure or repaired.failure[:3] != faulty.failure[:3]
    # A failed assert may have a branch of its own.
    length = len(faulty.path) - (faulty.failure.fault is Fault.ASSERT)
    return repaired.path[:length] == faulty.path[:length]


def _read_heap_garbage(failure: Failure) -> bool:
    block = failure.block
    return failure.fault is Fault.UNINITIALISED and block is not None and block.kind != "local"
