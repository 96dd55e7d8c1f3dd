"""Say what a trial showed: one sentence, and what each version did, side by side."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal

from gitverify.analysis.assertions import ABORTS
from gitverify.ir.ctype import Array, Pointer, Scalar
from gitverify.ir.graph import Fault
from gitverify.replay.inputs import described_inputs
from gitverify.replay.naming import SIDES, Names, member, quoted
from gitverify.replay.paths import abridged_path, parting
from gitverify.semantics.concrete.blocks import SLOT_BITS, Block, Garbage
from gitverify.semantics.concrete.compare import Difference
from gitverify.semantics.concrete.machine import VOLATILE_READ, Event, Failure
from gitverify.verdict import Observation, Place, Verdict, Witness

_Row = tuple[str, str, str]
_MOST_RESULTS = 8
_ENDS = "ends"


def _fault(failure: Failure) -> str:
    words = failure.fault.value
    if failure.fault is Fault.UNINITIALISED:
        if failure.edge is None:
            return "ends without returning a value"
        if failure.block and failure.block.kind != "local":
            words = "reads uninitialised memory"
    if failure.fault is Fault.INVALID and failure.block and not failure.block.writable:
        words = "writes to a constant"
    if failure.fault is Fault.ASSERT and failure.text:
        words = "aborts" if failure.text in ABORTS else f"fails assert({failure.text})"
    if failure.edge is None:
        return words
    joint = "in the loop at" if failure.fault is Fault.ENDLESS else "at"
    return f"{words} {joint} line {failure.edge.line}"


def _blocks(count: int) -> str:
    return f"{count} heap block{'' if count == 1 else 's'}"


class Description:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._trial = names.trial

    def reason(self) -> str:
        trial = self._trial
        if not self._names.problem.refinement:
            return "the property does not hold"
        if trial.verdict is Verdict.FIXED and trial.failure:
            return f"old {_fault(trial.failure)}, and new does not"
        if trial.failure and not trial.differences:
            return f"new {_fault(trial.failure)}"
        return self._sentence(trial.differences[0])

    def witness(self, replayed: Literal["native", "interpreter"]) -> Witness:
        trial, refinement = self._trial, self._names.problem.refinement
        old, new = trial.machines[0], trial.machines[-1]
        rows = [row for row in map(self._row, trial.differences) if row] if refinement else []
        if not any(what.startswith("returns") for what, _, _ in rows):
            rows += self._endings()
        edge = parting(old, new) if refinement else None
        return Witness(
            inputs=described_inputs(self._names),
            replayed=replayed,
            observations=[Observation(what=w, old=a, new=b) for w, a, b in rows],
            parts_at=edge and Place(file=edge.file, line=edge.line),
            old_path=abridged_path(old),
            new_path=abridged_path(new),
        )

    def _sentence(self, difference: Difference) -> str:
        row = self._row(difference)
        if row is None:
            if difference.kind == "halt":
                return f"new {self._ending(1)} where old {self._ending(0)}"
            if difference.kind == "lock":
                release = self._names.callee(difference.target or "")
                return f"new tests for a NULL that old dereferenced, and skips {release}()"
            return "the results differ"
        what, old, new = row
        match difference.kind:
            case "event":
                verbs = [self._deed(side, difference) for side in (0, 1)]
                if _ENDS in verbs:
                    side = verbs.index(_ENDS) ^ 1
                    if self._trial.machines[side ^ 1].stop:
                        verbs[side ^ 1] = self._ending(side ^ 1)
                        return f"new {verbs[1]} where old {verbs[0]}"
                    return f"only {SIDES[side]} goes on and {verbs[side]}"
                if verbs[0] == verbs[1]:
                    return f"new {verbs[1]} as old does, but at another address or width"
                return f"new {verbs[1]} where old {verbs[0]}"
            case "freed":
                return f"only {'old' if difference.amounts[0] else 'new'} frees {what}"
            case "leak":
                return f"new leaks {_blocks(difference.amounts[1] - difference.amounts[0])}"
            case "footprint":
                return f"new {Fault.FOOTPRINT.value}, through {what}"
        if what == "returns":
            return f"new returns {new} where old returns {old}"
        if difference.event is not None:
            event = self._trial.machines[1].events[difference.event]
            seen = self._label(difference)
            return f"{self._names.callee(event.callee)}() sees {seen} as {new}, where it saw {old}"
        return f"new leaves {what} as {new} where old leaves {old}"

    def _label(self, difference: Difference) -> str:
        whole = all(sight.text is not None for sight in difference.sights)
        return self._names.spot(difference.sights[0].spot, 0, whole)

    def _row(self, difference: Difference) -> _Row | None:
        names, amounts = self._names, difference.amounts
        if difference.kind == "lock":
            return None
        target = "" if difference.target is None else names.root(difference.target)[0]
        match difference.kind:
            case "value":
                whole = all(sight.text is not None for sight in difference.sights)
                old, new = (
                    quoted(s.text or b"") if whole else names.value(s.value, s.spot.type, side)
                    for side, s in enumerate(difference.sights)
                )
                what = self._label(difference)
                if difference.event is not None:
                    event = self._trial.machines[0].events[difference.event]
                    what += f" at {names.callee(event.callee)}() #{event.ordinal}"
                return "returns" if what == "result" else what, old, new
            case "event":
                assert difference.event is not None
                deeds = [self._deed(side, difference) for side in (0, 1)]
                return f"event #{difference.event + 1}", deeds[0], deeds[1]
            case "freed":
                return target, ("kept", "freed")[amounts[0]], ("kept", "freed")[amounts[1]]
            case "leak":
                return "leaks", _blocks(amounts[0]), _blocks(amounts[1])
            case "footprint" if amounts[1] < amounts[0]:
                return target, f"from byte {amounts[0]}", f"from byte {amounts[1]}"
            case "footprint":
                return target, f"needs {amounts[0]} bytes", f"needs {amounts[1]} bytes"
        return None

    def _deed(self, side: int, difference: Difference) -> str:
        assert difference.event is not None
        machine = self._trial.machines[side]
        if difference.event >= len(machine.events):
            return _ENDS
        event = machine.events[difference.event]
        shown = [
            self._scalar(side, *pair, event)
            for pair in zip(event.arguments, event.types, strict=True)
        ]
        if event.signature:
            return f"calls {self._names.callee(event.callee)}({', '.join(shown)})"
        place = f"*{shown[0]}"
        if ref := self._trial.inputs.locate(event.arguments[0]):
            pointer, start, ctype = self._names.root(ref.target, side)
            place = member(pointer, ctype, ref.offset - start, event.types[1])
        elif (home := event.home) and home.kind == "local":
            pointer = _own_object(home).removeprefix("&" * isinstance(home.type, Array))
            place = member(pointer, home.type, event.arguments[0] - home.base, event.types[1])
        return (
            f"reads {place}" if event.callee == VOLATILE_READ else f"writes {shown[1]} to {place}"
        )

    def _scalar(self, side: int, value: Any, ctype: Scalar | Pointer, at: Event | None) -> str:
        if isinstance(value, Garbage):
            return "uninitialised"
        if not isinstance(ctype, Pointer):
            return self._names.value(value, ctype)
        if ref := self._trial.inputs.locate(value):
            return self._names.value(ref, ctype, side)
        blocks = at.visible if at and at.visible else self._trial.machines[side].blocks
        block = blocks.get(value >> SLOT_BITS)
        return _own_object(block) if block else self._names.value(value, ctype)

    def _endings(self) -> Iterator[_Row]:
        machines = self._trial.machines
        if not self._names.problem.refinement:
            for side in range(len(machines)):
                yield f"run {side + 1} returns", "", self._results(side)
        elif all(machine.results is not None for machine in machines):
            if any(machine.results for machine in machines):
                yield "returns", self._results(0), self._results(1)
        else:
            yield "outcome", self._ending(0), self._ending(1)

    def _ending(self, side: int) -> str:
        machine = self._trial.machines[side]
        if early := machine.failure or machine.stop:
            return _fault(early)
        if machine.is_cut:
            return "goes on"
        return "ends the program" if machine.halted else f"returns {self._results(side)}".strip()

    def _results(self, side: int) -> str:
        outputs = self._names.problem.runs[side].function.results
        values = self._trial.machines[side].results or ()
        shown = [
            (f"{output.path} = " if output.path else "")
            + self._scalar(side, value, output.type, None)
            for output, value in zip(outputs[:_MOST_RESULTS], values, strict=False)
        ]
        shown += ["..."] * (len(values) > _MOST_RESULTS)
        return f"{{{', '.join(shown)}}}" if outputs and outputs[0].path else "".join(shown)


def _own_object(block: Block) -> str:
    if block.kind == "heap":
        return "freed memory" if block.freed else "a heap block"
    return "&" + str(block.name).lstrip("%").partition("#")[0]
