"""One version of a codebase as a `Program`: functions and variables are lowered when asked for."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from gitverify.build.blame import blamed
from gitverify.c.declaration import Declaration
from gitverify.c.libc import registry
from gitverify.c.lowering import calls, functions, initialisers, literals
from gitverify.c.lowering.names import File
from gitverify.c.lowering.scope import FileScope
from gitverify.c.lowering.types import Target, Type, array_of
from gitverify.c.traits import Traits
from gitverify.errors import Unsupported, UsageError
from gitverify.ir.graph import Function
from gitverify.ir.program import ASM_PREFIX, ERRNO, LIBC_PREFIX, STRING_PREFIX, Excerpt, Variable
from gitverify.ir.terms import Term, address_of
from gitverify.program.codebase import Codebase, Definition
from gitverify.program.expansion import expanded
from gitverify.program.unit import Unit

if TYPE_CHECKING:
    from gitverify.c.rewriting import Rewriting

_Made = TypeVar("_Made", Function, Variable)
_RECURSION_LIMIT = 50_000
"""Parsing and lowering recurse on each arm of an else-if chain."""


def _remembered(
    cache: dict[str, _Made | Unsupported | None], key: str, make: Callable[[str], _Made | None]
) -> _Made | None:
    if key not in cache:
        try:
            cache[key] = make(key)
        except Unsupported as error:
            cache[key] = error
        except RecursionError:
            cache[key] = Unsupported(f"{key} is nested too deeply")
    found = cache[key]
    if isinstance(found, Unsupported):
        raise found.again() from found
    return found


def _as_written(unit: Unit, declaration: Declaration) -> object:
    return unit.path, declaration.file, declaration.line, declaration.written


def _split(key: str) -> tuple[str, str]:
    """A key's function or variable, and the `.name` of a static local in it, if any."""
    path, colon, name = key.rpartition(":")
    owner, dot, inner = name.partition(".")
    return path + colon + owner, dot + inner


class Lender(NamedTuple):
    """The other version, whose graphs serve for the functions that a change left alone."""

    program: SourceProgram
    is_edited: Callable[[str], bool]


_Dealing = Callable[["SourceProgram", File], bool]
"""Repeats in another program what lowering asked of its linker; False if the answer differs."""


class SourceProgram:
    def __init__(
        self,
        codebase: Codebase,
        renames: Mapping[str, str] | None = None,
        lender: Lender | None = None,
    ) -> None:
        self._lender = lender
        self._dealings: dict[str, list[_Dealing]] = {}
        """Those of each function that was lowered."""
        self._journal: list[_Dealing] = []
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
        self.codebase = codebase
        self._renames = dict(renames or {})
        self._originals = {shown: own for own, shown in self._renames.items()}
        self._scopes: dict[Unit, FileScope] = {}
        self._users: dict[str, tuple[Unit, str]] = {}
        """For each key, the first unit that referred to it, and the name that it has there."""
        self._externs: dict[str, Type] = {}
        self._functions: dict[str, Function | Unsupported | None] = {}
        self._variables: dict[str, Variable | Unsupported | None] = {}

    @property
    def compiler(self) -> tuple[str, ...]:
        wraps = self.codebase.settings.integers == "wrap"
        return (*self.codebase.toolchain.command, *(["-fwrapv"] if wraps else []))

    def key(self, own_key: str) -> str:
        """The key that this program presents for one of its codebase's."""
        owner, inner = _split(own_key)
        return self._renames.get(owner, owner) + inner

    def _own_key(self, key: str) -> str:
        owner, inner = _split(key)
        return self._originals.get(owner, owner) + inner

    def function(self, key: str) -> Function | None:
        return _remembered(self._functions, key, self._lower_function)

    def variable(self, key: str) -> Variable | None:
        return _remembered(self._variables, key, self._lower_variable)

    def is_at_hand(self, key: str) -> bool:
        """Whether its definition, or that it has none, is known without opening another file."""
        if key not in self._users:
            own = self._own_key(key)
            is_unlinked = ":" in own or not own.isidentifier() or key == ERRNO
            return is_unlinked or self.codebase.is_compared(own)
        unit, name = self._users[key]
        return self.codebase.is_at_hand(name, unit)

    def as_declared(self, key: str) -> Variable | None:
        """A variable of another file, going by its declaration. None for a function."""
        return self._undefined(key, self._users[key][1]) if key in self._externs else None

    def condition(self, function_key: str, text: str) -> Function:
        """A function of the same parameters that returns whether the C expression holds."""
        found = self._definition(function_key)
        if found is None or not found[1].has_body:
            raise UsageError(f"`requires` names {function_key}, which is not a function here")
        unit, declaration = found
        scope, key = self._scope(unit), f"{function_key}.requires"
        try:
            tokens = expanded(self.codebase, unit, text)
            return functions.lower(scope, declaration, key, key, scope.expression(tokens))
        except Unsupported as error:
            raise UsageError(f"`requires = {text!r}` for {function_key}: {error.reason}") from None

    def excerpt(
        self, functions: Collection[str], variables: Collection[str], prefix: str
    ) -> Excerpt:
        from gitverify.program.excerpt import excerpt

        if self._target.word < 8:
            raise Unsupported("code for a 32-bit target is not run natively")

        def own(keys: Collection[str]) -> list[str]:
            foreign = (LIBC_PREFIX, STRING_PREFIX, ASM_PREFIX)
            return [self._own_key(key) for key in keys if not key.startswith(foreign)]

        native = registry.names()
        cut = excerpt(self.codebase, own(functions), own(variables), prefix, native, self._respell)
        names, undefined = (
            {self.key(key): name for key, name in table.items()}
            for table in (cut.names, cut.undefined)
        )
        return Excerpt(cut.text, names, undefined)

    def _respell(self, unit: Unit, rewriting: Rewriting) -> None:
        """A declaration is compiled as it stands, unless a subclass lays structs out anew."""

    # What lowering asks of its linker.

    @cached_property
    def library(self) -> FileScope:
        return FileScope(registry.Library(), self._target, self)

    def address(self, file: File, name: str, declared: Type) -> Term:
        unit, is_function, written = file.source, declared.kind == "function", name
        if not isinstance(unit, Unit) or (is_function and calls.is_library(file, name, declared)):
            key = LIBC_PREFIX + name
        elif unit.stubs and is_function and declared.parameters is None and name not in unit.names:
            raise Unsupported(f"{name} is not declared")  # It may be a macro of a missing header.
        else:
            # Two names of one variable must have one address.
            name = name if is_function else unit.alias(name) or name
            key = self.key(unit.key(name))
            self._users.setdefault(key, (unit, name))
        if is_function:
            self._variables[key] = None
        else:
            self._functions[key] = None
            self._externs.setdefault(key, declared)
        term, is_own = address_of(key), isinstance(unit, Unit)
        self._journal.append(
            lambda other, scope: (
                other.address(scope if is_own else other.library, written, declared) is term
            )
        )
        return term

    def defines(self, file: File, name: str) -> bool:
        unit = file.source
        if not isinstance(unit, Unit):
            return False
        answer = self.codebase.definition(name, unit) is not None
        self._journal.append(lambda other, scope: other.defines(scope, name) is answer)
        return answer

    def may_define(self, file: File, name: str) -> bool:
        is_here = any(each.has_body for each in file.source.declarations(name))
        return is_here or bool(self.codebase.index.defining(name))

    def adopt(self, key: str, variable: Variable | Unsupported) -> None:
        def repeat(other: SourceProgram, _: File) -> bool:
            other.adopt(key, variable)
            return True

        self._variables[key] = variable
        self._journal.append(repeat)

    # Lowering on demand.

    @cached_property
    def _target(self) -> Target:
        toolchain = self.codebase.toolchain
        return Target(toolchain.macros, toolchain.command, self.codebase.settings.integers)

    def _scope(self, unit: Unit) -> FileScope:
        if unit not in self._scopes:
            self._scopes[unit] = FileScope(unit, self._target, self)
        return self._scopes[unit]

    def _definition(self, key: str) -> Definition | None:
        if key in self._users:
            unit, name = self._users[key]
            return self.codebase.definition(name, unit)
        if key.startswith((LIBC_PREFIX, ASM_PREFIX, STRING_PREFIX)) or _split(key)[1]:
            return None
        return self.codebase.locate(self._own_key(key))

    def _lower_function(self, key: str) -> Function | None:
        if key.startswith(LIBC_PREFIX):
            for declaration in self.library.source.declarations(key.removeprefix(LIBC_PREFIX)):
                return functions.lower(self.library, declaration, key, key)
        found = self._definition(key)
        if found is None or not found[1].has_body:
            return None
        unit, declaration = found
        owner = self.key(unit.key(declaration.declarators[0].name))
        if key == owner and (borrowed := self._borrowed(key, unit, declaration)):
            return borrowed
        self._journal = self._dealings[key] = []
        try:
            function = functions.lower(self._scope(unit), declaration, key, owner)
            function.traits = Traits(unit, function.name, self)
            return function
        except Unsupported as error:
            raise blamed(error, unit.stubs, unit.contents, self.codebase.toolchain) from None
        finally:
            self._journal = []

    def _borrowed(self, key: str, unit: Unit, declaration: Declaration) -> Function | None:
        """The lender's graph, if this program would make the very same, line numbers included."""
        if self._lender is None:
            return None
        lender, is_edited = self._lender
        with suppress(Unsupported):
            found = lender._definition(key)
            if not found or _as_written(*found) != _as_written(unit, declaration):
                return None
            if not is_edited(self._own_key(key)) and (function := lender.function(key)):
                scope = self._scope(unit)
                if all(repeat(self, scope) for repeat in lender._dealings[key]):
                    return function
        return None

    def _lower_variable(self, key: str) -> Variable | None:
        if key.startswith(STRING_PREFIX):
            return literals.string_variable(key, self._target)
        if key == ERRNO and key not in self._users:
            return Variable(key, self._target.int.ir, None, read_only=False, internal=False)
        owner, inner = _split(key)
        if inner:
            if self.function(owner) is None:
                self.variable(owner)
            return self.variable(key) if key in self._variables else None
        name = self._own_key(key).rpartition(":")[2]
        found = self._definition(key)
        if found is None:
            return self._undefined(key, name)
        unit, declaration = found
        scope = self._scope(unit)
        name = name if declaration.declarator(name) else unit.alias(name) or name
        symbol = None if declaration.has_body else scope.find(name)
        if symbol is None:
            return None
        ctx = scope.new_context(declaration)
        ctx.key, own = key, symbol.type
        if own.kind == "array" and own.length is None:
            own = array_of(own.target, 1)
        image = initialisers.image(ctx, own, symbol.node.init)
        return initialisers.variable(name, own, image, unit.is_internal(name))

    def _undefined(self, key: str, name: str) -> Variable | None:
        """An extern that the repository only declares."""
        if key in self._externs:
            return initialisers.variable(name, self._externs[key], None, internal=False)
        for scope in list(self._scopes.values()):
            symbol = scope.find(name)
            if symbol and symbol.kind == "linked" and symbol.type.kind != "function":
                return initialisers.variable(name, symbol.type, None, internal=False)
        return None
