"""Graphs as a self-contained C program, in the conventions of SV-COMP.

A failed assert calls `reach_error`, a broken assumption calls `abort`, and inputs come from the
`__VERIFIER_nondet_` functions. Other checks are left out, which only adds executions. Nothing of
the user's text is copied but identifiers, reduced to letters, digits and underscores.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from gitverify.analysis.walk import callee_of
from gitverify.errors import Unsupported
from gitverify.export.residual import MAIN, Parts
from gitverify.export.statements import Body, Names, cells_of, declared
from gitverify.ir import memory
from gitverify.ir.ctype import BYTE, Leaf, leaves
from gitverify.ir.graph import HALT, Call, Store
from gitverify.ir.program import ASM_PREFIX, LIBC_PREFIX, NONDET, Variable
from gitverify.ir.sorts import BOOL, POINTER
from gitverify.ir.spelling import c_type
from gitverify.ir.terms import Term

_FAILURE = """\
/*@ requires \\false; */
void __assert_fail(const char *, const char *, unsigned, const char *);
void reach_error(void) { __assert_fail("0", "", 0, ""); }"""


class Listing(NamedTuple):
    text: str
    omission: str | None
    """Why a proof of the text would not cover every execution of the program, if it would not."""


class _Writer:
    def __init__(self, parts: Parts) -> None:
        self._parts, self._entry, self._premises = parts, parts.entry, parts.premises
        self._names = Names()
        self._setup: list[str] = []
        self.omission: str | None = None
        self._is_closed = parts.entry.key == MAIN
        used = {*parts.pointed_to, *(callee_of(edge.action) for _, edge in parts.edges())}
        self._is_main = self._is_closed and not parts.premises and MAIN not in used
        """Whether the entry can be `main` itself, with no harness around it."""
        self._functions = [*parts.functions.values()][self._is_main :]
        if any(isinstance(a, Call | Store) for each in parts.premises for a in each.actions()):
            self.omission = "`requires` calls a function, or writes to memory"

    def text(self) -> str:
        names = self._names
        self._declare_outside()
        for key, variable in self._parts.variables.items():
            names.place(key, variable.name, variable.type)
        for function in self._functions:
            is_model = function.key.startswith(LIBC_PREFIX)
            names.function(function.key, function.key if is_model else function.name)
        bodies = [Body(function, names) for function in reversed(self._functions)]
        variables = [self._variable(*each) for each in self._parts.variables.items()]
        definitions = [f"{body.heading()} {{\n{_indented(body.lines())}}}" for body in bodies]
        main = self._main()
        prototypes = [
            f"{body.heading()};"
            for index, body in enumerate(bodies)
            if re.search(rf"\b{body.name}\b", "".join([*variables, *definitions[:index]]))
        ]
        sections = [_FAILURE, *names.library.values(), *prototypes, *variables]
        return "\n".join([*sections, *names.spills.values(), *definitions, main, ""])

    def _declare_outside(self) -> None:
        """The functions that have no body."""
        calls: dict[str, list[Call]] = defaultdict(list)
        for _, edge in self._parts.edges():
            key, call = callee_of(edge.action), edge.action
            if isinstance(call, Call) and key and key not in self._parts.functions:
                if key.startswith(ASM_PREFIX):
                    raise Unsupported("an asm statement", edge.file, edge.line)
                calls[key].append(call)
                if not key.startswith(NONDET) and edge.target != HALT:
                    self._note_call(key, call)
        bodiless = self._parts.pointed_to.keys() - self._parts.functions.keys() - calls.keys()
        for key in sorted(bodiless):
            name = self._names.function(key, key, is_outside=True)
            self._names.library[name] = f"void {name}(void);"
            self.omission = f"{key} has no body, and its address is taken"
        for key, (call, *_) in calls.items():
            name, is_variadic = self._names.function(key, key, True), call.signature.variadic
            sorts = [argument.sort for argument in call.arguments[: 1 if is_variadic else None]]
            listed = ", ".join([*map(c_type, sorts), *["..."] * is_variadic]) or "void"
            results = [leaf.type.sort for leaf in leaves(call.signature.result)]
            if len(results) > 1 or results == [POINTER]:
                self.omission = f"{key} has no body, and returns a pointer or a struct"
            is_flag = getattr(call.signature.result, "name", "") == "_Bool"
            result = BOOL if is_flag else next(iter(results), None)
            self._names.library[name] = f"{declared(result, name)}({listed});"

    def _note_call(self, key: str, call: Call) -> None:
        """Verifiers take a function with no body to write nothing and to call nothing."""
        variables = self._parts.variables

        def is_constant(pointer: Term) -> bool:
            variable = variables.get(pointer.value) if pointer.op == "object" else None
            image = variable.image if variable and variable.read_only else None
            return pointer.op == "const" or bool(image and not image.pointers)

        is_exposed = not self._is_closed and any(not v.read_only for v in variables.values())
        if is_exposed or not all(is_constant(a) for a in call.arguments if a.sort is POINTER):
            self.omission = f"{key} has no body, and could write to the program's memory"

    def _variable(self, key: str, variable: Variable) -> str:
        names, cells = self._names, cells_of(variable.type)
        name, image = names.objects[key].name, variable.image
        if image is None or not (variable.read_only or self._is_closed):
            if not cells or any(leaf.type.sort is POINTER for leaf in leaves(variable.type)):
                self.omission = f"{variable.name} is an input that is large or holds pointers"
            elif len(cells) == 1:
                self._setup.append(f"{name} = {names.arbitrary(cells[0].type.sort)};")
            else:
                fill = f"{name}[cell] = {names.arbitrary(cells[0].type.sort)};"
                self._setup.append(f"for (int cell = 0; cell < {len(cells)}; cell++) {fill}")
            return f"{names.definition(key)};"
        contents = memory.table(image.data, ())
        spell = Body(self._entry, names).spell
        for place, target in image.pointers:
            self._setup.append(f"*(void **)((char *)&{name} + {place}) = {spell(target)};")
        used = len(image.data.rstrip(b"\0"))
        cells = cells or [Leaf("", BYTE, place) for place in range(used)]
        values = ", ".join(
            spell(memory.table_entry(contents, cell.offset, cell.type.sort))
            for cell in cells
            if cell.offset < used
        )
        values = values if names.objects[key].length is None else values and f"{{{values}}}"
        return f"{names.definition(key)}{values and ' = '}{values};"

    def _main(self) -> str:
        entry, names = self._entry, self._names
        body = Body(entry, names, is_main=True)
        if any(p.register.sort is POINTER for p in entry.parameters if body.reads(p.register)):
            self.omission = f"{entry.name} takes a pointer, and the memory behind it is an input"
        if self._is_main:
            lines = [*self._setup, *body.lines()]
        else:
            lines = [*self._setup, *body.inputs(all_of_them=True)]
            arguments = ", ".join(body.spell(p.register) for p in entry.parameters)
            for premise in self._premises:
                lines.append(f"if (!{names.functions[premise.key]}({arguments})) return 0;")
            lines.append(f"{names.functions[entry.key]}({arguments});")
        return f"int main(void) {{\n{_indented(lines)}}}"


def _indented(lines: Iterable[str]) -> str:
    return "".join(f"{'' if re.match(r'L[0-9]+:', line) else '  '}{line}\n" for line in lines)


def listing(parts: Parts) -> Listing:
    """Unless the entry is `main`, the globals are inputs, as its parameters are."""
    writer = _Writer(parts)
    return Listing(writer.text(), writer.omission)
