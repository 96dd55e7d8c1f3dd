"""C expressions for the objects and values of a trial, as the user's source would name them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Any

from gitverify.ir.concrete import operator
from gitverify.ir.ctype import VOID, Array, CType, Pointer, Record, Scalar
from gitverify.ir.problem import Problem
from gitverify.ir.program import STRING_PREFIX
from gitverify.ir.sorts import F32, F64
from gitverify.semantics.concrete.blocks import codec
from gitverify.semantics.concrete.case import Origin, Output, Ref, Target
from gitverify.semantics.concrete.compare import Spot
from gitverify.semantics.concrete.layout import element, leaf_at
from gitverify.semantics.concrete.machine import Machine
from gitverify.semantics.concrete.memory import Supplied
from gitverify.semantics.concrete.trial import Trial

SIDES = "old", "new"
_LONGEST_NAME = 48
_ESCAPES = {9: r"\t", 10: r"\n", 13: r"\r", 92: "\\\\"}


def quoted(text: bytes, quote: str = '"') -> str:
    """A C literal in ASCII, which is safe inside a comment too."""
    spelt = "".join(
        _ESCAPES.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}") for byte in text
    )
    spelt = spelt.replace(quote, "\\" + quote).replace("??", "?\\?").replace("*/", "*\\057")
    return quote + spelt + quote


def number(value: Any, ctype: Scalar | Pointer) -> str:
    if isinstance(value, float):
        return _real(value, ctype)
    if isinstance(ctype, Pointer):
        return f"(void *){value:#x}" if value else "NULL"
    for name, enumerated in ctype.enumerators:
        if enumerated == value:
            return name
    if ctype.name == "_Bool":
        return "true" if value else "false"
    if ctype.name == "char" and (32 <= value < 127 or value in _ESCAPES):
        return quoted(bytes([value]), "'")
    return f"{value:#x}" if not ctype.sort.signed and value >= 1 << 20 else str(value)


def _real(value: float, ctype: Scalar | Pointer) -> str:
    if not math.isfinite(value):
        return "NAN" if value != value else "INFINITY" if value > 0 else "-INFINITY"
    if ctype.sort is not F32:
        return repr(value)
    single = operator("convert", F32, None, F64)
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 10))
    return f"{next(short for short in candidates if single(short) == value)!r}f"


def _operand(expression: str) -> str:
    return f"({expression})" if expression[0] in "*&" else expression


def member(pointer: str, ctype: CType, offset: int, held: Scalar | Pointer | None = None) -> str:
    """What lies at an offset from a pointer to `ctype`: `p->x`, `p[2]`."""
    leaf = leaf_at(ctype, offset)
    fits = leaf and leaf.offset == offset and (held is None or held.size == leaf.type.size)
    if leaf is None or not (fits or leaf.bits):
        cast = f"{held.name} *" if isinstance(held, Scalar) else "void **" if held else "char *"
        if held and not offset % held.size and not isinstance(ctype, Record):
            return f"(({cast}){pointer})[{offset // held.size}]"
        return f"*({cast})((char *){pointer} + {offset})"
    if pointer.startswith("&") and leaf.path.startswith("[0]"):
        return pointer[1:] + leaf.path.removeprefix("[0]")
    return _operand(pointer) + re.sub(r"^\[0\]\.", "->", leaf.path)


class Names:
    """An input object is named after the first pointer that led to it."""

    def __init__(self, problem: Problem, trial: Trial) -> None:
        self.problem = problem
        self.trial = trial
        self.machines = [*trial.machines, *trial.granted]
        count = len(problem.runs)
        self.sides = SIDES if problem.refinement else tuple([f"run{n + 1}" for n in range(count)])
        self._pointers: dict[Target, tuple[str, int]] = {}
        self._taken: set[str] = set()
        for index, parameter in enumerate(problem.inputs):
            value = trial.case.answers["argument", index].value
            self._introduce(parameter.name + parameter.path, value)
        for machine in self.machines:
            for event in machine.events:
                for index, value in enumerate(event.results):
                    if ref := trial.inputs.locate(value) if isinstance(value, int) else None:
                        name = f"{self.callee(event.callee)}_result"
                        numbered = event.ordinal > 1 or index
                        self._introduce(f"{name}{len(self._pointers)}" if numbered else name, ref)
            for cell in machine.supplied:
                if isinstance(cell.type, Pointer):
                    self._introduce(self.cell(machine, cell), self.content(cell))

    def _introduce(self, name: str, value: object) -> None:
        if isinstance(value, Ref) and isinstance(value.target, int):
            if len(name) > _LONGEST_NAME or " " in name.replace(" *)", ""):
                name = f"object{len(self._pointers)}"
            if value.target not in self._pointers:
                if name in self._taken:
                    name = f"object{len(self._pointers)}"
                self._pointers[value.target] = name, value.offset
                self._taken.add(name)

    def content(self, cell: Supplied) -> Any:
        value = codec(cell.type).unpack(cell.data, 0)[0]
        return (isinstance(cell.type, Pointer) and self.trial.inputs.locate(value)) or value

    def callee(self, target: Target) -> str:
        if isinstance(target, int):
            return self._pointers.get(target, ("callback",))[0]
        return re.sub(r"#\d+$", "", target.rpartition(":")[2])

    def root(self, origin: Origin, side: int = 0) -> tuple[str, int, CType]:
        """A pointer into an object, the offset that it points at, and the type that is there."""
        machine = self.machines[side]
        if isinstance(origin, Output):
            if isinstance(origin.through, str):
                return self.root(origin.through, side)
            ctype = machine.views.get(origin, VOID)
            # The events after the one that differs have been dropped.
            event = next((e for e in machine.events if e[:2] == origin[:2]), None)
            if event and (ref := self.trial.inputs.locate(event.arguments[origin.through])):
                name, start, held = self.root(ref.target, side)
                return name, start - ref.offset, held
            return f"arg{origin.through + 1}", 0, ctype
        if isinstance(origin, int):
            name, offset = self._pointers.get(origin, (f"object{origin}", 0))
            ctype = machine.views.get(origin, self.trial.inputs.types[origin])
            block = machine.find(self.trial.inputs.address(origin))
            if (
                block
                and block.structs.get(block.base, 0) > ctype.size
                and isinstance(ctype, Record)
            ):
                ctype = VOID  # It was cast to a larger struct, so these fields are not its own.
            return name, offset, ctype
        variable = machine.links.program.variable(origin)
        if variable is None:
            return self.callee(origin), 0, VOID
        if origin.startswith(STRING_PREFIX) and variable.image:
            return quoted(variable.image.data[:-1]), 0, variable.type
        is_array = isinstance(variable.type, Array)
        return variable.name if is_array else f"&{variable.name}", 0, variable.type

    def cell(self, machine: Machine, cell: Supplied) -> str:
        pointer, start, ctype = self.root(cell.origin, self.machines.index(machine))
        return member(pointer, ctype, cell.offset - start, cell.type)

    def value(self, value: Any, ctype: Scalar | Pointer, side: int = 0) -> str:
        if isinstance(value, str):
            return value
        if not isinstance(value, Ref):
            return number(value, ctype)
        pointer, start, held = self.root(value.target, side)
        distance, size = value.offset - start, element(held).size or 1
        if not distance:
            return pointer
        if isinstance(element(held), Record) and distance % size:
            return f"&{member(pointer, held, distance)}"
        if distance % size:
            pointer, size = f"(char *){pointer}", 1
        return f"{pointer} {'+' if distance > 0 else '-'} {abs(distance) // size}"

    def spot(self, spot: Spot, side: int, whole_string: bool = False) -> str:
        """With `whole_string`, the pointer to the string and not the character."""
        steps = list(spot.steps[:-1] if whole_string else spot.steps)
        if spot.root == "object":
            name, start, _ = self.root(spot.which, side)
            steps[0] = steps[0][0] - start, steps[0][1]
        elif spot.root == "result":
            name = "result" + self.problem.runs[side].function.results[int(spot.which)].path
        else:
            name = f"arg{int(spot.which) + 1}"
        for index, (offset, ctype) in enumerate(steps):
            last = index == len(spot.steps) - 1
            name = member(name, ctype, offset, spot.type if last else Pointer(VOID))
        return name

    def supplied(self) -> Iterator[tuple[Machine, Supplied]]:
        """Each scalar from outside once, with a run that read it."""
        seen = set()
        for machine in self.machines:
            for cell in machine.supplied:
                if not cell.usual and cell[:2] not in seen:
                    seen.add(cell[:2])
                    yield machine, cell
