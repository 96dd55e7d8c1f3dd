"""A trial's input as assignments in C: `p->len = 3`, `s = "ab"`, `read() #1 returns = -1`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain, groupby
from typing import Any

from gitverify.ir.ctype import Pointer, Scalar, leaves
from gitverify.replay.naming import Names, member, number, quoted
from gitverify.semantics.concrete.case import WITHOUT_ASSERTS, Origin, Output, Ref
from gitverify.semantics.concrete.layout import element, is_bytes, leaf_at
from gitverify.semantics.concrete.machine import Machine
from gitverify.semantics.concrete.memory import Supplied

_MOST_INPUTS = 60
_LONGEST_STRING = 200
_LONG_RUN = 8
_Entry = tuple[str, Any, Scalar | Pointer, int]
"""An lvalue, its value and type, and the run whose names apply."""


def described_inputs(names: Names) -> dict[str, str]:
    cells: dict[Origin, list[tuple[Machine, Supplied]]] = {}
    for machine, cell in names.supplied():
        cells.setdefault(cell.origin, []).append((machine, cell))
    shown: dict[str, str] = {}
    for name, value, ctype, side in chain(_arguments(names), _memory(names, cells), _calls(names)):
        if len(shown) == _MOST_INPUTS:
            return shown | {"...": f"{len(names.trial.case.answers)} values in all"}
        text = names.value(value, ctype, side)
        if text != name:
            shown[name] = text
        elif not isinstance(value, Ref) or value.target not in cells:
            shown[name] = "non-NULL"
    return shown


def _arguments(names: Names) -> Iterator[_Entry]:
    for index, parameter in enumerate(names.problem.inputs):
        if parameter.position >= 0:
            value = names.trial.case.answers["argument", index].value
            yield parameter.name + parameter.path, value, parameter.type, 0


def _memory(names: Names, cells: dict[Origin, list[tuple[Machine, Supplied]]]) -> Iterator[_Entry]:
    for origin, group in cells.items():
        when = f" after {_call(names, *origin[:2])}" if isinstance(origin, Output) else ""
        group.sort(key=lambda pair: pair[1].offset)
        entries = [entry for pair in group for entry in _entries(names, *pair)]
        alone = len(entries) == 1 and not isinstance(origin, str)
        for array, members in groupby(entries, _array_of):
            row = list(members)
            if array and (len(row) > 1 or _is_text(row[0][2])):
                yield array + when, _initialiser(row), *row[0][2:]
                continue
            for name, value, ctype, side in row:
                starred = re.sub(r"^(\w+)\[0\]$", r"*\1", name) if alone and array else name
                yield starred + when, value, ctype, side


def _calls(names: Names) -> Iterator[_Entry]:
    """What calls, allocations and devices gave, less the calls that came too late to matter."""
    trial = names.trial
    end = trial.differences[0].event if trial.differences else None
    timely = {event[:2] for machine in names.machines for event in machine.events[:end]}
    for key, (ctype, value, _) in trial.case.answers.items():
        if key[0] == "result" and key[1:3] in timely:
            part = f" (part {key[3] + 1})" if key[3] else ""
            part += f" in call {key[4] + 1}" if key[4:] and isinstance(key[4], int) else ""
            yield f"{_call(names, *key[1:3])} returns{part}", value, ctype, 0
        elif key[0] == "fails" and value:
            yield f"allocation #{key[1] + 1} returns", "NULL", ctype, 0
        elif key == WITHOUT_ASSERTS and value:
            yield "NDEBUG", "defined", ctype, 0
        elif key[0] == "device":
            yield f"volatile access #{key[1] + 1} reads", value, ctype, 0


def _call(names: Names, callee: Any, ordinal: Any) -> str:
    return f"{names.callee(callee)}() #{ordinal}"


def _entries(names: Names, machine: Machine, cell: Supplied) -> Iterator[_Entry]:
    """The cell, or each bit-field in it."""
    side = names.machines.index(machine)
    pointer, start, ctype = names.root(cell.origin, side)
    offset = cell.offset - start
    leaf = leaf_at(ctype, offset)
    if not leaf or not leaf.bits:
        yield member(pointer, ctype, offset, cell.type), names.content(cell), cell.type, side
        return
    record = element(ctype)
    index, inside = divmod(offset, record.size)
    holder = pointer[1:] if pointer.startswith("&") else f"{pointer}[{index}]"
    for field in leaves(record):
        if field.bits and isinstance(field.type, Scalar):
            first, width = 8 * (field.offset - inside) + field.bits[0], field.bits[1]
            if 0 <= first <= 8 * len(cell.data) - width:
                value = int.from_bytes(cell.data, "little") >> first & (1 << width) - 1
                value -= (value >> width - 1 << width) * field.type.sort.signed
                yield (holder + field.path).replace("[0].", "->", 1), value, field.type, side


def _array_of(entry: _Entry) -> str:
    found = re.fullmatch(r"(.*)\[\d+\]", entry[0])
    return found[1] if found and isinstance(entry[2], Scalar) else ""


def _is_text(ctype: Scalar | Pointer) -> bool:
    return isinstance(ctype, Scalar) and ctype.name == "char"


def _initialiser(row: list[_Entry]) -> str:
    values = {int(name.rpartition("[")[2][:-1]): value for name, value, _, _ in row}
    ctype = row[0][2]
    if is_bytes(ctype) and list(values) == list(range(len(values))) and len(row) < _LONGEST_STRING:
        *text, last = [value & 255 for value in values.values()]
        legible = _is_text(ctype) or (text and all(32 <= byte < 127 for byte in text))
        if not last and legible and 0 not in text:
            return quoted(bytes(text))
    parts, expected = [], 0
    for (text_of, _), run in groupby(
        enumerate(values), lambda pair: (number(values[pair[1]], ctype), pair[1] - pair[0])
    ):
        indices = [index for _, index in run]
        if len(indices) >= _LONG_RUN:
            parts.append(f"[{indices[0]} ... {indices[-1]}] = {text_of}")
        else:
            parts.append(text_of if indices[0] == expected else f"[{indices[0]}] = {text_of}")
            parts += [text_of] * (len(indices) - 1)
        expected = indices[-1] + 1
    return f"{{{', '.join(parts)}}}"
