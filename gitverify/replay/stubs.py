"""Stand-ins for all that a version's excerpt leaves undefined, so that no real function is called.

Each has a name of its own and takes the place of the user's through an asm label, so its prototype
need not match the user's declaration.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Protocol

from gitverify.ir.ctype import Leaf, Pointer, Scalar, Signature, Void, leaves
from gitverify.ir.program import LIBC_PREFIX, Excerpt
from gitverify.replay.naming import Names
from gitverify.replay.spelling import Inexpressible, Mirrors, part, string
from gitverify.semantics.concrete.case import Output, Target
from gitverify.semantics.concrete.machine import Event, Machine
from gitverify.semantics.concrete.memory import Supplied

_ASSERTS = "__assert_fail", "__assert_rtn", "__assert_func", "__assert"
_CHARACTER_TABLES = "__ctype_b_loc", "__ctype_tolower_loc", "__ctype_toupper_loc"
_LIBRARY = {name: ("const void *", "void", f"return {name}();") for name in _CHARACTER_TABLES}
_LIBRARY |= dict.fromkeys(_ASSERTS, ("void", "void", "fails_assert();"))
"""What the system's headers expand `assert` and the `ctype` macros to."""
_OUT_OF_SCRIPT = "void", "void", 'finish("leaves the script");'


def ending_in_a_call(machine: Machine) -> str | None:
    """What the stub of its last call reports, if that is not to return."""
    if machine.is_cut:
        return "goes on"
    return "ends the program" if machine.halted and not machine.stop else None


def argument_leaves(signature: Signature | None) -> list[tuple[str, Leaf]]:
    """Each scalar that a call passes, with the stub's variable that holds it."""
    if signature is None:
        raise Inexpressible
    return [
        (f"arg{position + 1}", leaf)
        for position, ctype in enumerate(signature.parameters or ())
        for leaf in leaves(ctype)
    ]


class _Harness(Protocol):
    """What stubs need of the file that they are part of."""

    names: Names
    mirrors: Mirrors

    def object(self, target: Target) -> str: ...

    def value(self, value: Any, ctype: Scalar | Pointer) -> str: ...

    def probes(self, side: int, event: int | None) -> list[str]: ...

    def stores(self, pointer: str, cells: list[tuple[int, Supplied]]) -> Iterator[str]: ...


class Stubs:
    """For one version."""

    def __init__(self, harness: _Harness, side: int) -> None:
        self._harness = harness
        self._side = side
        self._machine = machine = harness.names.trial.machines[side]
        self._outputs: dict[tuple[Target, int], dict[int | str, list[tuple[int, Supplied]]]] = {}
        for cell in machine.supplied:
            if isinstance(cell.origin, Output):
                by_argument = self._outputs.setdefault(cell.origin[:2], {})
                by_argument.setdefault(cell.origin.through, []).append((side, cell))
        calls: dict[Target, list[tuple[int, Event]]] = {}
        for index, event in enumerate(machine.events):
            if event.signature:
                calls.setdefault(event.callee, []).append((index, event))
        self._scripts = {callee: self._script(events) for callee, events in calls.items()}
        self._addresses: dict[Target, str] = {}

    def address(self, target: Target) -> str | None:
        """C for the address of a global or a function, once `definitions` has run."""
        known = self._addresses.get(target)
        if known is None and isinstance(target, str):
            if target == "errno":
                return "&errno"
            variable = self._machine.links.program.variable(target)
            if variable and variable.image:
                raise Inexpressible
        return known

    def definitions(self, excerpt: Excerpt) -> Iterator[str]:
        program = self._machine.links.program
        self._addresses.update({key: f"&{name}" for key, name in excerpt.names.items()})
        labels: dict[Target, str] = dict.fromkeys(self._scripts, "")
        labels.update({key: f' STANDS_FOR("{name}")' for key, name in excerpt.undefined.items()})
        for number, (key, label) in enumerate(labels.items(), 1):
            name = f"stub_{self._harness.names.sides[self._side]}{number}"
            self._addresses[key] = f"&{name}"
            if isinstance(key, str) and (variable := program.variable(key)):
                yield f"_Alignas(64) char {name}[{variable.type.size or 1}]{label} = {{0}};"
                continue
            if key in self._scripts:
                result, parameters, body = self._scripts[key]
            else:
                known = _LIBRARY.get(str(key).removeprefix(LIBC_PREFIX), _OUT_OF_SCRIPT)
                result, parameters, body = known
            head = f"{result} {name}({parameters})"
            yield f"\n{head}{label};\n{head}\n{{\n    {body}\n}}"

    def _script(self, events: list[tuple[int, Event]]) -> tuple[str, str, str]:
        """A stub's result type, parameters and body."""
        mirrors, first = self._harness.mirrors, events[0][1]
        assert first.signature
        types = first.signature.parameters or ()
        varies = first.signature.variadic
        fixed = types[:1] if varies else types
        parameters = [mirrors.declare(ctype, f"arg{n}") for n, ctype in enumerate(fixed, 1)]
        result = first.signature.result
        returns = not isinstance(result, Void)
        lines = ["static int count;"]
        lines += [f"{mirrors.declare(result, 'result')} = {{0}};"] * returns
        lines += ["va_list rest;", "va_start(rest, arg1);"] * varies
        name = string(self._harness.names.callee(first.callee))
        lines.append(f"switch (called({name}, &count)) {{")
        for index, event in events:
            if steps := list(self._steps(index, event, len(fixed))):
                lines += [f"case {event.ordinal}: {{", *[f"    {step}" for step in steps]]
                lines += ["    break;", "}"]
        lines += ["}", *["return result;"] * returns]
        listed = ", ".join(parameters + ["..."] * varies) or "void"
        return mirrors.declare(result), listed, "\n    ".join(lines)

    def _steps(self, index: int, event: Event, fixed: int) -> Iterator[str]:
        harness, machine = self._harness, self._machine
        assert event.signature
        outputs = self._outputs.get((event.callee, event.ordinal), {})
        probes = harness.probes(self._side, index)
        if probes or outputs:
            for position, ctype in enumerate((event.signature.parameters or ())[fixed:], fixed + 1):
                declare = harness.mirrors.declare
                yield f"{declare(ctype, f'arg{position}')} = va_arg(rest, {declare(ctype)});"
        yield from probes
        for through, cells in outputs.items():
            if isinstance(through, str):
                yield from harness.stores(harness.object(through), cells)
            else:
                yield from harness.stores(part(*argument_leaves(event.signature)[through]), cells)
        for leaf, value in zip(leaves(event.signature.result), event.results, strict=False):
            if repr(value) != "0":
                yield f"{part('result', leaf)} = {harness.value(value, leaf.type)};"
        if index == len(machine.events) - 1 and (ending := ending_in_a_call(machine)):
            yield f"finish({string(ending)});"
