"""Write a trial as one C file: both versions, the input, scripted stubs and what to print."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from gitverify.ir.ctype import VOID, Pointer, Record, Scalar, Void, leaves
from gitverify.ir.graph import operands
from gitverify.ir.program import STRING_PREFIX, Excerpt
from gitverify.ir.terms import subterms
from gitverify.replay.naming import Names
from gitverify.replay.spelling import (
    Inexpressible,
    Mirrors,
    at,
    literal,
    part,
    scalar_type,
    string,
)
from gitverify.replay.stubs import Stubs, argument_leaves
from gitverify.semantics.concrete.blocks import SLOT_BITS
from gitverify.semantics.concrete.case import Output, Ref, Target
from gitverify.semantics.concrete.compare import DANGLING, Difference, Sight, Spot
from gitverify.semantics.concrete.layout import pairing
from gitverify.semantics.concrete.machine import VARIADIC_AREA, Machine
from gitverify.semantics.concrete.memory import Supplied
from gitverify.semantics.concrete.translate import is_library

_LONG_RUN = 4
_HEADERS = {
    "arpa/inet.h": "hton|ntoh",
    "ctype.h": "is[a-z]{5,6}\\b|tolower|toupper|__ctype",
    "inttypes.h": "imaxabs|imaxdiv",
    "sys/sysmacros.h": "gnu_dev_",
    "wctype.h": "iswdigit",
    "wchar.h": "wcs|wmem",
}


class Harness:
    """`expected` holds, for each version, the lines that the interpreter says it will print."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self.mirrors = Mirrors()
        self.expected: list[list[str]] = [[] for _ in names.sides]
        self._trial = names.trial
        functions = set().union(*[machine.functions() for machine in names.trial.machines])
        terms = [term for f in functions for action in f.actions() for term in operands(action)]
        self.uses_floats = any(term.sort.kind == "float" for term in subterms(terms))
        self._objects: dict[Target, str] = {}
        self._probes: dict[tuple[int, int | None], list[str]] = {}

    def text(self, heading: str) -> str:
        trial, labels = self._trial, self.names.sides
        sides = range(len(labels))
        for difference in trial.differences:
            for side in sides:
                self._probe(difference, side)
        stubs = [Stubs(self, side) for side in sides]
        calls = [self._call(side) for side in sides]
        contents = self._contents()
        excerpts = [self._excerpt(side) for side in sides]
        stubbed = [line for side in sides for line in stubs[side].definitions(excerpts[side])]
        bindings = list(self._bindings(stubs))
        failing = [
            key[1] + 1 for key, a in trial.case.answers.items() if key[0] == "fails" and a.value
        ]
        fails = " || ".join(f"ordinal == {ordinal}" for ordinal in failing) or "0"
        run = [*bindings, *contents]
        for side in sides:
            run += [f"if (side == {labels[side].upper()}_SIDE) {{", *_indented(calls[side]), "}"]
        return "\n".join(
            [
                heading,
                "#define _GNU_SOURCE",
                *[f"#include <{header}>" for header in self._headers(excerpts)],
                Path(__file__).with_name("prelude.c").read_text(),
                *[
                    f"\n/* The source of {labels[side]}. */\n{excerpts[side].text}"
                    for side in sides
                ],
                *self._settings(),
                Path(__file__).with_name("runtime.c").read_text(),
                "/* The input, and the functions that have no body here. */\n",
                *self.mirrors.definitions,
                "static long i;",
                *[f"static char *{name};" for name in self._objects.values()],
                *stubbed,
                *[
                    f"#define {name.upper()}_FUNCTION {cut.names[each.function.key]}"
                    for name, cut, each in zip(
                        labels, excerpts, self.names.problem.runs, strict=True
                    )
                ],
                f"\nstatic int allocation_fails(int ordinal) {{ return {fails}; }}",
                "\nstatic void run(int side)\n{",
                *_indented(run),
                "}\n",
            ]
        )

    def _settings(self) -> Iterator[str]:
        """What the runtime needs to know."""
        labels = self.names.sides
        yield f"\nenum {{ {''.join(f'{label.upper()}_SIDE, ' for label in labels)}SIDE_COUNT }};"
        yield f"#define SIDE_NAMES {{{', '.join(map(string, labels))}}}"
        if not self.names.problem.refinement:
            results = (string("".join(f"{line}\n" for line in lines)) for lines in self.expected)
            if failure := self._trial.machines[-1].failure:
                results = (string(f"stops: {failure.fault.value}") for _ in labels)
            yield f"#define FAILING_RESULTS {{{', '.join(results)}}}"

    def _headers(self, excerpts: list[Excerpt]) -> list[str]:
        """The optional ones that the excerpts need. Each costs milliseconds."""
        text = "".join(excerpt.text for excerpt in excerpts)
        needed = [header for header, names in _HEADERS.items() if re.search(rf"\b({names})", text)]
        return needed + ["math.h"] * self.uses_floats

    def object(self, target: Target) -> str:
        """The harness's variable that points to an input object, a global or a function."""
        if isinstance(target, str) and target.startswith(STRING_PREFIX):
            raise Inexpressible
        if target not in self._objects:
            self._objects[target] = f"object{len(self._objects) + 1}"
        return self._objects[target]

    def value(self, value: Any, ctype: Scalar | Pointer) -> str:
        if not isinstance(ctype, Pointer):
            return literal(value)
        ref = value if isinstance(value, Ref) else self._trial.inputs.locate(value)
        if ref is None:
            return f"(void *){value}" if value else "NULL"
        return (
            f"(void *){self.object(ref.target)}"
            if not ref.offset
            else f"(void *)({self.object(ref.target)} + {ref.offset})"
        )

    def probes(self, side: int, event: int | None) -> list[str]:
        return self._probes.get((side, event), [])

    def stores(self, pointer: str, cells: list[tuple[int, Supplied]]) -> Iterator[str]:
        """Statements that write cells, given with the run that read each, into one object."""
        cells = sorted(cells, key=lambda pair: pair[1].offset)
        for _, group in groupby(
            enumerate(cells), lambda p: (p[1][1].data, p[1][1].offset - p[0] * len(p[1][1].data))
        ):
            row = [pair for _, pair in group]
            for side, cell in row[:1] if len(row) >= _LONG_RUN else row:
                value = self.value(self.names.content(cell), cell.type)
                note = f"/* {self.names.cell(self.names.machines[side], cell)}"
                if len(row) < _LONG_RUN:
                    yield f"{at(pointer, cell.offset, cell.type)} = {value}; {note} */"
                else:
                    place = f"(&{at(pointer, cell.offset, cell.type)})[i]"
                    yield f"for (i = 0; i < {len(row)}; i++) {place} = {value}; {note} on */"

    def _excerpt(self, side: int) -> Excerpt:
        machine = self._trial.machines[side]
        program = machine.links.program
        functions = sorted(f.key for f in machine.functions() if not is_library(f))
        keys = [target for target in self._objects if isinstance(target, str)]
        variables = [key for key in keys if (known := program.variable(key)) and known.image]
        return program.excerpt(functions, variables, f"{self.names.sides[side]}_")

    def _contents(self) -> list[str]:
        """The initial memory. A struct whose layout changed is filled for each version apart."""
        machines = self.names.machines
        relaid: dict[Target, bool] = {}
        cells: dict[tuple[Target, int | None], dict[int, tuple[int, Supplied]]] = {}
        for side, machine in enumerate(machines):
            for cell in machine.supplied:
                if cell.usual or isinstance(cell.origin, Output):
                    continue
                if cell.origin not in relaid:
                    ends = 0, int(self.names.problem.refinement)
                    before, after = (self.names.root(cell.origin, each)[2] for each in ends)
                    relaid[cell.origin] = pairing(before, after) is not None
                only = int(side == 1) if relaid[cell.origin] else None
                known = cells.setdefault((cell.origin, only), {})
                if cell.offset not in known or len(known[cell.offset][1].data) < len(cell.data):
                    known[cell.offset] = side, cell
        lines = []
        for (target, only), known in cells.items():
            guard = "" if only is None else f"if (side == {self.names.sides[only].upper()}_SIDE) "
            limit = self._guard(target)
            kept = [
                p for p in known.values() if limit is None or p[1].offset + len(p[1].data) <= limit
            ]
            lines += [guard + line for line in self.stores(self.object(target), kept)]
        return lines

    def _guard(self, target: Target) -> int | None:
        """Where an input object ends, if new goes past that."""
        for difference in self._trial.differences:
            if difference.kind == "footprint" and difference.target == target:
                return difference.amounts[0] if difference.amounts[1] > 0 else None
        return None

    def _bindings(self, stubs: list[Stubs]) -> Iterator[str]:
        spans: dict[object, list[int]] = {}
        for machine in self.names.machines:
            for cell in machine.supplied:
                spans.setdefault(cell.origin, []).extend(
                    (cell.offset, cell.offset + len(cell.data))
                )
        for target, variable in self._objects.items():
            name = string(self.names.root(target)[0])
            addresses = [side.address(target) for side in stubs]
            if isinstance(target, str) or any(addresses):
                size = max(self.names.root(target, side)[2].size for side in range(len(stubs)))
                unused = f'roomy("unused", 0, {size})'
                *others, last = (f"(void *){address or unused}" for address in addresses)
                chosen = "".join(f"side == {n} ? {each} : " for n, each in enumerate(others)) + last
                yield f"{variable} = known({name}, {chosen}, 0, {max(size - 1, 0)});"
                continue
            offsets = spans.get(target, [])
            for machine in self.names.machines:
                if block := machine.find(self._trial.inputs.address(target)):
                    ends = block.start, block.last_start, block.extent
                    offsets += [end - block.base for end in ends]
            low, high = min(offsets), max(offsets)
            low = min(low, 0) if low < 1 << 20 else low
            if (limit := self._guard(target)) is not None:
                yield f"{variable} = guarded({name}, {min(low, limit)}, {limit});"
            else:
                yield f"{variable} = roomy({name}, {low}, {high});"

    def _call(self, side: int) -> list[str]:
        function = self.names.problem.runs[side].function
        machine = self._trial.machines[side]
        signature = function.signature
        lines: list[str] = []
        arguments: list[str] = []
        values = iter(zip(function.parameters, machine.arguments, strict=False))
        types = signature.parameters or [p.type for p in function.parameters]
        for position, ctype in enumerate(types):
            if isinstance(ctype, Scalar | Pointer):
                parameter, value = next(values)
                arguments.append(f"/* {parameter.name} */ {self.value(value, ctype)}")
                continue
            name = f"argument{position + 1}"
            lines.append(f"{self.mirrors.declare(ctype, name)} = {{0}};")
            for leaf in leaves(ctype):
                parameter, value = next(values)
                note = f"/* {parameter.name}{parameter.path} */"
                lines.append(f"{part(name, leaf)} = {self.value(value, leaf.type)}; {note}")
            arguments.append(name)
        if function.rest:
            arguments += self._further_arguments(side)
        callee = f"{self.names.sides[side].upper()}_FUNCTION"
        if any(isinstance(ctype, Record) for ctype in types):
            listed = ", ".join([*map(self.mirrors.declare, types), *["..."] * signature.variadic])
            callee = f"(({self.mirrors.declare(signature.result)} (*)({listed})){callee})"
        call = f"{callee}({', '.join(arguments)});"
        lines.append(call if isinstance(signature.result, Void) else f"__auto_type result = {call}")
        if not self._trial.differences and machine.results and isinstance(signature.result, Scalar):
            lines.append(_show("result", "result", signature.result))
        return lines + self.probes(side, None)

    def _further_arguments(self, side: int) -> list[str]:
        machine = self._trial.machines[side]
        area = self._trial.inputs.locate(machine.arguments[-1])
        read = {c.offset: c for c in machine.supplied if area and c.origin == area.target}
        cells = [read.get(offset) for offset in range(0, max(read, default=-1) + 1, 8)]
        return [
            f"({scalar_type(c.type)}){self.value(self.names.content(c), c.type)}" if c else "0L"
            for c in cells
        ]

    def _probe(self, difference: Difference, side: int) -> None:
        machine = self._trial.machines[side]
        if machine.failure and difference.event is None:
            return
        if difference.sights and _is_through_a_va_list(machine, difference, side):
            return  # Compiled code lays its arguments out in another way.
        lines = self._probes.setdefault((side, difference.event), [])
        is_result = difference.kind == "ensures" and not self.names.problem.refinement
        if is_result or difference.kind == "value":
            sight = self._result(side) if is_result else difference.sights[side]
            label = "result" if is_result else self.names.spot(difference.sights[0].spot, 0)
            lines.append(_show(label, self._place(sight, side, difference.event), sight.spot.type))
            self.expected[side].append(f"{label} = {self._printed(sight, side)}")
        elif difference.kind == "freed" and difference.target is not None:
            label = f"freed({self.names.root(difference.target)[0]})"
            state = f"object_at({self.object(difference.target)})->freed"
            lines.append(f'report("%s = %d\\n", {string(label)}, {state});')
            self.expected[side].append(f"{label} = {difference.amounts[side]}")
        elif difference.kind == "leak":
            live = sum(b.kind == "heap" and not b.freed for b in machine.blocks.values())
            lines.append("show_live_blocks();")
            self.expected[side].append(f"heap blocks not freed = {live}")

    def _result(self, side: int) -> Sight:
        """The one scalar that a run of a property returns."""
        outputs = self.names.problem.runs[side].function.results
        values = self._trial.machines[side].results
        if len(outputs) != 1 or not values:
            raise Inexpressible
        value, ctype = values[0], outputs[0].type
        ref = isinstance(ctype, Pointer) and self._trial.inputs.locate(value)
        return Sight(Spot("result", 0, ctype), ref or value)

    def _place(self, sight: Sight, side: int, event: int | None) -> str:
        root, which, ctype, steps = sight.spot
        if root == "object":
            place = self.object(which)
        elif root == "result":
            result = self.names.problem.runs[side].function.signature.result
            place = part("result", list(leaves(result))[int(which)])
        else:
            assert event is not None
            place = part(
                *argument_leaves(self._trial.machines[side].events[event].signature)[int(which)]
            )
        for index, (offset, _) in enumerate(steps, 1):
            place = at(place, offset, ctype if index == len(steps) else Pointer(VOID))
        return place

    def _printed(self, sight: Sight, side: int) -> str:
        value = sight.value
        if DANGLING in str(value):
            raise Inexpressible
        if isinstance(value, Ref):
            if isinstance(value.target, str) and value.target.startswith(STRING_PREFIX):
                return "another object"
            self.object(value.target)
            return f"{self.names.root(value.target)[0]}{value.offset:+} bytes"
        if isinstance(sight.spot.type, Pointer):
            return (
                "NULL"
                if not value
                else "freed memory"
                if "freed" in str(value)
                else "another object"
            )
        return f"{value:.17g}" if isinstance(value, float) else str(value)


def _show(label: str, place: str, ctype: Scalar | Pointer) -> str:
    name = string(label)
    if isinstance(ctype, Pointer):
        return f"show_pointer({name}, {place});"
    if ctype.sort.kind == "float":
        return f"show_real({name}, {place});"
    scalar_type(ctype)
    code, cast = ("lld", "long long") if ctype.sort.signed else ("llu", "unsigned long long")
    return f'report("%s = %{code}\\n", {name}, ({cast}){place});'


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _is_through_a_va_list(machine: Machine, difference: Difference, side: int) -> bool:
    spot = difference.sights[side].spot
    if difference.event is None or spot.root != "argument":
        return False
    event = machine.events[difference.event]
    visible = event.visible or {}
    cursor = visible.get(event.arguments[int(spot.which)] >> SLOT_BITS) if spot.steps else None
    areas = (visible.get(address >> SLOT_BITS) for address in cursor.pointers()) if cursor else ()
    return any(block and block.name == VARIADIC_AREA for block in (cursor, *areas))
