"""One graph as the body of a C function: assignments, tests and gotos."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import count
from typing import NamedTuple, assert_never

from gitverify.analysis.liveness import Registers, registers_in, solve_liveness
from gitverify.analysis.loops import Region, nest
from gitverify.analysis.walk import callee_of, is_temporary
from gitverify.errors import Unsupported
from gitverify.ir.ctype import BYTE, CType, Leaf, leaves
from gitverify.ir.graph import (
    ENTRY,
    EXIT,
    HALT,
    ORDER_PREFIX,
    Action,
    Allocate,
    Assign,
    Assume,
    Call,
    Check,
    Copy,
    Declare,
    Edge,
    Expire,
    Fault,
    Fill,
    Free,
    Function,
    Load,
    Store,
    operands,
    written,
)
from gitverify.ir.integers import add, cast, le, linear, mul, sub
from gitverify.ir.program import NONDET
from gitverify.ir.sorts import BOOL, I64, INTEGER, Sort, integer
from gitverify.ir.spelling import c_expression, c_type, source_name
from gitverify.ir.terms import FALSE, TRUE, Term, and_, by_age, const, not_, subterms

INPUT = "input_"
"""With its index among the parameters, the name of an input of `main`."""
_MOST_CELLS = 4096
_LIBRARY = {
    "abort": "void abort(void) __attribute__((noreturn));",
    "malloc": "void *malloc(unsigned long);",
    "realloc": "void *realloc(void *, unsigned long);",
    "free": "void free(void *);",
    "memmove": "void *memmove(void *, const void *, unsigned long);",
    "memset": "void *memset(void *, int, unsigned long);",
}
_RESERVED = """
    alignas alignof asm assert auto bool break case cell char const constexpr continue default do
    double else enum extern false float for goto if inline int linux long main nullptr reach_error
    register restrict return short signed sizeof static struct switch true typedef typeof union unix
    unsigned void volatile while
"""
_NONDET_NAMES = {"_Bool": "bool", "void *": "pointer", "signed char": "char"}
_ENDINGS = {Fault.ASSERT: "reach_error", Fault.ASSUMPTION: "abort"}


def declared(sort: Sort | None, name: str) -> str:
    if sort is INTEGER:
        raise Unsupported('C has no type for `integers = "unbounded"`')
    return f"{c_type(sort) if sort else 'void'} {name}".replace("* ", "*", 1)


def cells_of(ctype: CType) -> list[Leaf]:
    """An object's scalars if they are alike and leave no gaps, else its bytes; none if large."""
    if ctype.size > 8 * _MOST_CELLS:
        return []
    parts = list(leaves(ctype))
    is_uniform = len({part.type.sort for part in parts}) == 1 and not any(p.bits for p in parts)
    if is_uniform and len(parts) * parts[0].type.size == ctype.size:
        return parts
    return [Leaf("", BYTE, place) for place in range(ctype.size)]


class _Object(NamedTuple):
    name: str
    sort: Sort
    length: int | None
    """None for a scalar."""
    align: int


class Names:
    """The identifiers of one file, and the declarations that its statements have called for."""

    def __init__(self) -> None:
        self.taken = {*_RESERVED.split(), *_LIBRARY}
        self.functions: dict[str, str] = {}
        self.objects: dict[str, _Object] = {}
        self.library: dict[str, str] = {}
        self.spills: dict[str, str] = {}

    def fresh(self, wish: str, taken: set[str]) -> str:
        stem = re.sub(r"\W+", "_", wish, flags=re.ASCII).strip("_")[:40]
        stem = stem if stem[:1].isalpha() and not f"{stem}_".startswith(INPUT) else f"t{stem}"
        names = (f"{stem}_{n}" if n > 1 else stem for n in count(1))
        name = next(name for name in names if name not in taken and name not in self.taken)
        taken.add(name)
        return name

    def function(self, key: str, wish: str, is_outside: bool = False) -> str:
        plain = is_outside and re.fullmatch(r"\w+", wish, re.ASCII)
        self.taken.add(name := wish if plain else self.fresh(wish, set()))
        return self.functions.setdefault(key, name)

    def place(self, key: str, wish: str, ctype: CType, taken: set[str] | None = None) -> None:
        cells = cells_of(ctype)
        name = self.fresh("text" if key[0] == '"' else wish, self.taken if taken is None else taken)
        length = None if len(cells) == 1 else len(cells) or max(ctype.size, 1)
        self.objects[key] = _Object(
            name, (cells[0].type if cells else BYTE).sort, length, ctype.align
        )

    def definition(self, key: str) -> str:
        name, sort, length, align = self.objects[key]
        text = declared(sort, name if length is None else f"{name}[{length}]")
        return text + f" __attribute__((aligned({align})))" * (align > sort.size)

    def call(self, function: str, *arguments: str) -> str:
        if function in _LIBRARY:
            self.library[function] = _LIBRARY[function]
        return f"{function}({', '.join(arguments)})"

    def arbitrary(self, sort: Sort) -> str:
        spelt = c_type(sort)
        name = NONDET + _NONDET_NAMES.get(spelt, re.sub(r"nsigned |[ _]", "", spelt))
        self.library.setdefault(name, f"{declared(sort, name)}(void);")
        return f"{name}()"

    def spill(self, index: int, sort: Sort) -> str:
        """The variable that carries a further part of a returned struct."""
        name = f"result_{index}_{sort.name}"
        self.spills[name] = f"{declared(sort, name)};"
        return name


def _needs(edge: Edge, after: Registers) -> Registers:
    if _is_idle(edge.action, after):
        return after
    return after.difference(written(edge.action)).union(*map(registers_in, operands(edge.action)))


def _is_idle(action: Action, live: Registers) -> bool:
    match action:
        case Assign(target):
            return target not in live
        case Check(condition, fault):
            return condition is TRUE or fault not in _ENDINGS
        case Declare(_, size):
            return size.op == "const"
    return isinstance(action, Expire) or action == Assume(TRUE)


def _is_one_operation(term: Term) -> bool:
    """Whether C's operator overflows only where the term has no value anyway."""
    if not term.sort.signed or term.sort.bits not in (32, 64) or term.op not in ("sum", "mul"):
        return False
    if term.op == "mul":
        return len(term.args) == 2
    constant, atoms = linear(term)
    factors = sorted(atoms.values())
    if not constant:
        return factors in ([1, 1], [-1, 1], [-1]) or (len(factors) == 1 and factors[0] > 0)
    return abs(constant) <= term.sort.high and (
        factors == [1] or (factors == [-1] and constant > 0)
    )


def _widened(fits: Term) -> Term:
    """Not every verifier knows the compilers' overflow built-ins."""
    sort = fits.args[0].sort
    wide = integer(max(64, 2 * sort.bits), True)
    value = {"+": add, "-": sub, "*": mul}[fits.value](*[cast(arg, wide) for arg in fits.args])
    return and_(le(const(int(sort.low), wide), value), le(value, const(int(sort.high), wide)))


def _in_order(region: Region) -> Iterator[int]:
    """Each loop's nodes stay together: k-induction goes wrong where a `goto` enters past a head."""
    for node in region.order:
        yield from _in_order(region.loops[node]) if node in region.loops else (node,)


class Body:
    def __init__(self, function: Function, names: Names, is_main: bool = False) -> None:
        if function.rest:
            raise Unsupported("a variadic function", function.file, function.line)
        function = copy(function)
        function.edges = [list(edges) for edges in function.edges]
        self._root = nest(function)
        self._function, self._names, self._is_main = function, names, is_main
        self._results = [] if is_main else [result.register for result in function.results]
        self._live = solve_liveness(function.edges, _needs, {EXIT: frozenset(self._results)})
        self._taken: set[str] = set()
        self._parameters = [parameter.register for parameter in function.parameters]
        self._registers = {r: f"{INPUT}{n}" for n, r in enumerate(self._parameters) if is_main}
        self._is_guarded = True

    @property
    def name(self) -> str:
        return self._names.functions[self._function.key]

    def reads(self, register: Term) -> bool:
        return register in self._live[ENTRY]

    def heading(self) -> str:
        listed = ", ".join(declared(r.sort, self.spell(r)) for r in self._parameters) or "void"
        return f"{declared(self._results[0].sort if self._results else None, self.name)}({listed})"

    def inputs(self, all_of_them: bool = False) -> list[str]:
        """Declares the registers that are read before they are set, with arbitrary values."""
        chosen = self._parameters if all_of_them else self._unset()
        arbitrary = self._names.arbitrary
        return [f"{declared(r.sort, self.spell(r))} = {arbitrary(r.sort)};" for r in chosen]

    def _unset(self) -> list[Term]:
        live = sorted(self._live[ENTRY], key=by_age)
        return [r for r in live if self._is_main or r.value.startswith(ORDER_PREFIX)]

    def lines(self) -> list[str]:
        names, function = self._names, self._function
        for term, local in function.locals.items():
            names.place(term.value, local.name, local.type, self._taken)
        statements = list(self._statements())
        inputs = self.inputs()
        given = set(self._unset()) if self._is_main else {*self._unset(), *self._parameters}
        groups: dict[str, list[str]] = {}
        for register, name in self._registers.items():
            if register not in given:
                kind, _, declarator = declared(register.sort, name).rpartition(" ")
                groups.setdefault(kind, []).append(declarator)
        objects = [f"{names.definition(term.value)};" for term in function.locals]
        return [
            *inputs,
            *(f"{k} {', '.join(v)};" for k, v in groups.items()),
            *objects,
            *statements,
        ]

    def spell(self, term: Term) -> str:
        # The normal form reorders `&&`, so an operand could be evaluated ahead of its guard.
        self._is_guarded = not any(part.op == "and" for part in subterms((term,)))
        return self._spelt(term)

    def _spelt(self, term: Term) -> str:
        if self._is_guarded and _is_one_operation(term):
            return c_expression(term, lambda part: None if part is term else self._operand(part))
        if term.op == "fits" and term.args[0].sort.signed:
            return self._spelt(_widened(term))
        if term.op == "offset":
            return (
                f"(char *){self._operand(term.args[0])} + {self._operand(cast(term.args[1], I64))}"
            )
        return c_expression(term, self._special, exact=True)

    def _operand(self, term: Term) -> str:
        text = self._spelt(term)
        return text if re.fullmatch(r"\w+", text) else f"({text})"

    def _special(self, term: Term) -> str | None:
        names = self._names
        if term.op == "var":
            if term not in self._registers:
                wish = source_name(term).replace("return", "result")
                wish = f"t{wish[1:]}" if is_temporary(term) else wish
                self._registers[term] = names.fresh(wish, self._taken)
            return self._registers[term]
        if term.op == "object":
            known = names.objects.get(term.value)
            return f"(void *)&{known.name if known else names.functions[term.value]}"
        if term.op == "offset":
            return f"(void *){self._operand(term)}"
        is_rewritten = term.op == "fits" and term.args[0].sort.signed
        is_plain = self._is_guarded and _is_one_operation(term)
        return self._operand(term) if is_rewritten or is_plain else None

    def _at(self, address: Term, sort: Sort) -> str:
        known = self._names.objects.get(address.value) if address.op == "object" else None
        if known and known.sort is sort:
            return known.name if known.length is None else f"{known.name}[0]"
        return f"*({declared(sort, '*')})({self.spell(address)})"

    def _onward(self, node: int) -> int:
        """The first node from here on that has anything to say."""
        for _ in self._function.edges:
            match self._function.edges[node]:
                case [Edge(action, target)] if _is_idle(action, self._live[target]):
                    node = target
                case _:
                    break
        return node

    def _statements(self) -> Iterator[str]:
        edges = self._function.edges
        targets = {self._onward(edge.target) for leaving in edges for edge in leaving}
        targets.add(start := self._onward(ENTRY))
        order = [n for n in _in_order(self._root) if n in targets and edges[n]]
        labels: dict[int, str] = {}

        def jump(node: int, following: int | None = None) -> list[str]:
            node = self._onward(node)
            if node == EXIT:
                return self._return()
            if node == HALT or not edges[node]:
                return [f"{self._names.call('abort')};"]
            if node == following:
                return []
            return [f"goto {labels.setdefault(node, f'L{len(labels) + 1}')};"]

        blocks = {ENTRY - 1: jump(start, order[0] if order else None)}
        for node, following in zip(order, [*order[1:], None], strict=False):
            *others, last = sorted(edges[node], key=lambda e: self._onward(e.target) == following)
            block = blocks[node] = []
            for edge in others:
                assert isinstance(edge.action, Assume)
                block.append(self._when(edge.action.condition, jump(edge.target)))
            block += [] if others else self._action(last)
            if not (isinstance(last.action, Check) and last.action.condition is FALSE and block):
                block += jump(last.target, following)
        for node, block in blocks.items():
            if node in labels:
                block[:1] = [f"{labels[node]}: {''.join(block[:1]) or ';'}"]
            yield from block

    def _when(self, condition: Term, statements: Sequence[str]) -> str:
        text = " ".join(statements)
        if condition is TRUE:
            return text
        return f"if ({self.spell(condition)}) {f'{{ {text} }}' if statements[1:] else text}"

    def _return(self) -> list[str]:
        if not self._results:
            return ["return 0;" if self._is_main else "return;"]
        first, *others = self._results
        spills = [
            f"{self._names.spill(n, r.sort)} = {self.spell(r)};" for n, r in enumerate(others)
        ]
        return [*spills, f"return {self.spell(first)};"]

    def _action(self, edge: Edge) -> list[str]:
        action, spell, call = edge.action, self.spell, self._names.call
        match action:
            case Assume() | Expire():
                return []
            case Assign(target, value):
                return [f"{spell(target)} = {spell(value)};"]
            case Check(condition, fault):
                if fault not in _ENDINGS:
                    return []
                return [self._when(not_(condition), [f"{call(_ENDINGS[fault])};"])]
            case Load(target, address, access):
                is_device = access.volatile
                read = (
                    self._names.arbitrary(target.sort)
                    if is_device
                    else self._at(address, target.sort)
                )
                return [f"{spell(target)} = {read};"]
            case Store(address, value):
                return [f"{self._at(address, value.sort)} = {spell(value)};"]
            case Copy() | Fill() | Free():
                name = {Copy: "memmove", Fill: "memset", Free: "free"}[type(action)]
                return [f"{call(name, *map(spell, operands(action)))};"]
            case Allocate(target, size, old):
                made = (
                    call("realloc", spell(old), spell(size)) if old else call("malloc", spell(size))
                )
                # Some verifiers take it that allocation never fails.
                return [f"{spell(target)} = {self._names.arbitrary(BOOL)} ? {made} : 0;"]
            case Declare(_, size):
                if size.op != "const":
                    raise Unsupported("a variable-length array", edge.file, edge.line)
                return []
            case Call():
                return self._call(action)
        assert_never(action)

    def _call(self, call: Call) -> list[str]:
        if key := callee_of(call):
            callee = self._names.functions[key]
        else:
            result = next((leaf.type.sort for leaf in leaves(call.signature.result)), None)
            listed = ", ".join(c_type(argument.sort) for argument in call.arguments) or "void"
            callee = f"(({declared(result, '(*)')}({listed}))({self.spell(call.callee)}))"
        text = f"{callee}({', '.join(map(self.spell, call.arguments))});"
        if not call.targets:
            return [text]
        first, *others = call.targets
        spills = [
            f"{self.spell(r)} = {self._names.spill(n, r.sort)};" for n, r in enumerate(others)
        ]
        return [f"{self.spell(first)} = {text}", *spills]
