"""What a name stands for in one program: a translated function, a body-less one, or a variable."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Protocol

from gitverify.errors import Unsupported
from gitverify.ir.concrete import operator
from gitverify.ir.graph import Function
from gitverify.ir.program import ASM_PREFIX, INERT_PREFIX, STATEMENT_PREFIX, Program, Variable
from gitverify.ir.sorts import Sort
from gitverify.semantics.concrete.case import Abandoned, Target
from gitverify.semantics.concrete.translate import Site, translate

Callee = Callable[..., tuple[Any, ...] | None]


class _Caller(Protocol):
    def slots(self, values: Sequence[Any], sorts: Sequence[Sort]) -> int: ...


class Links(dict[Site, Callee]):
    """The callee of each direct call, found when the call first runs."""

    def __init__(
        self,
        program: Program,
        others: Sequence[Program],
        traced: bool = False,
        is_scripted: Callable[[str], bool] = lambda key: False,
    ) -> None:
        self._is_scripted = is_scripted
        self.program = program
        self.traced = traced
        self._others = others
        self._indirect: dict[tuple[Site, Target], Callee] = {}
        self._shared: dict[str, tuple[bool, bool]] = {}

    def __missing__(self, site: Site) -> Callee:
        self[site] = callee = self._link(site, site.call.callee.value)
        return callee

    def indirect(self, site: Site, target: Target) -> Callee:
        if (site, target) not in self._indirect:
            self._indirect[site, target] = self._link(site, target)
        return self._indirect[site, target]

    def _link(self, site: Site, target: Target) -> Callee:
        if isinstance(target, str):
            if target.startswith(INERT_PREFIX):
                return lambda machine, *_: ()
            if target.startswith(ASM_PREFIX) and not target.startswith(STATEMENT_PREFIX):
                raise Unsupported("this builtin cannot be run", site.edge.file, site.edge.line)
            if self._is_scripted(target):
                return self._scripted(site, target)
            if function := self.program.function(target):
                return _fitted(site, function, self.traced)
        return lambda machine, *arguments: machine.call_outside(target, site, arguments)

    def _scripted(self, site: Site, target: str) -> Callee:
        """It is answered like a body-less function, until it is opened."""
        opened = cache(lambda: self._link(site, target))

        def call(machine: Any, *arguments: Any) -> tuple[Any, ...] | None:
            if not self._is_scripted(target):
                return opened()(machine, *arguments)
            results: tuple[Any, ...] = machine.call_outside(target, site, arguments)
            return results

        return call

    def sharing(self, key: str, variable: Variable) -> tuple[bool, bool]:
        """Whether every program has a variable, and whether its first value is an input."""
        if key not in self._shared:
            others = [program.variable(key) for program in self._others]
            alike = all(other and other.image == variable.image for other in others)
            writable = not any(other.read_only for other in (variable, *others) if other)
            is_input = (alike and writable) or variable.image is None
            self._shared[key] = all(others) and writable, is_input
        return self._shared[key]


def _fitted(site: Site, function: Function, traced: bool) -> Callee:
    """The function, adapted if it is variadic or the call saw no prototype."""
    run = translate(function, traced)
    given = [argument.sort for argument in site.call.arguments]
    wanted = [parameter.register.sort for parameter in function.parameters]
    taken = [target.sort for target in site.call.targets]
    results = [result.register.sort for result in function.results]
    if given == wanted and not function.rest and (not taken or taken == results):
        return run
    if len(given) < len(wanted) or (taken and len(taken) != len(results)):
        raise Abandoned(f"a call does not fit {function.name}")

    def adapted(machine: _Caller, *arguments: Any) -> tuple[Any, ...] | None:
        values = list(map(_converted, arguments, given, wanted))
        if function.rest:
            values.append(machine.slots(arguments[len(wanted) :], given[len(wanted) :]))
        returned = run(machine, *values)
        return returned and tuple(map(_converted, returned, results, taken))

    return adapted


def _converted(value: Any, source: Sort, sort: Sort) -> Any:
    if source is sort:
        return value
    if (source.kind == "float") != (sort.kind == "float"):
        raise Abandoned("a call confuses an integer with a float")
    return (
        operator("convert", sort, None, source)(value) if sort.kind == "float" else sort.wrap(value)
    )
