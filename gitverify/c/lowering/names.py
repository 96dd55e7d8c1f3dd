"""What names mean, and what lowering needs of the unit and the program around it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Protocol

from gitverify.c.attributes import attributes_in
from gitverify.c.declaration import Declaration
from gitverify.c.lowering import syntax
from gitverify.c.lowering.syntax import Node
from gitverify.c.lowering.types import Aggregate, Target, Type
from gitverify.c.tokens import Token, words_of
from gitverify.errors import Unsupported
from gitverify.ir.program import Variable
from gitverify.ir.terms import NULL, Term


class Source(Protocol):
    """What lowering needs of a translation unit."""

    def declarations(self, name: str) -> Sequence[Declaration]: ...

    def is_typedef(self, name: str) -> bool: ...

    def packing(self, declaration: Declaration) -> int | None: ...


class Linker(Protocol):
    """What lowering needs of the program around a unit."""

    @property
    def library(self) -> File:
        """The scope in which the models of libc are declared."""

    def address(self, file: File, name: str, declared: Type) -> Term:
        """The address of a function or variable that `file` refers to."""

    def defines(self, file: File, name: str) -> bool:
        """Whether the repository has a body for it. This may preprocess another file."""

    def may_define(self, file: File, name: str) -> bool:
        """Whether it seems to, which takes no preprocessing."""

    def adopt(self, key: str, variable: Variable | Unsupported) -> None:
        """Take in a static local or another object that has no declaration at file scope."""


class Symbol(NamedTuple):
    kind: Literal["typedef", "constant", "register", "memory", "static", "linked"]
    type: Type
    term: Term = NULL
    """A constant's value, a register, or an address. A linked name has none until it is used."""
    node: Node = None
    """The declaration; of several, the one with the initialiser."""
    attributes: frozenset[str] = frozenset()


class Scope:
    def __init__(self, parent: Scope | None) -> None:
        self.parent = parent
        self.names: dict[str, Symbol] = {}
        self.tags: dict[str, Type] = {}
        self.defined: dict[Node, Type] = {}
        """The type that each specifier with a body made: several declarators may share it."""

    def find(self, name: str) -> Symbol | None:
        return self.names.get(name) or (self.parent.find(name) if self.parent else None)

    def find_tag(self, tag: str) -> Type | None:
        return self.tags.get(tag) or (self.parent.find_tag(tag) if self.parent else None)


class File(Scope):
    """The outermost scope. `scope.FileScope` fills it."""

    def __init__(self, source: Source, target: Target, linker: Linker, has_twin: bool) -> None:
        super().__init__(None)
        self.source = source
        self.target = target
        self.linker = linker
        self.has_twin = has_twin
        """Whether its structs may share merged layouts with the other version's."""
        self.records: list[Aggregate] = []
        """The structs and unions that it defines, as far as they have been met."""

    def expression(self, tokens: Sequence[Token]) -> Node:
        typedefs = {token.text for token in tokens if self.source.is_typedef(token.text)}
        return syntax.parse_expression(tokens, typedefs, self.target.is_c23)

    def never_null(self, name: str) -> Callable[[int], bool]:
        """Which of a function's parameters, from 0, the project declares `nonnull`."""
        listed = [
            each.arguments
            for declaration in self.source.declarations(name)
            if "nonnull" in declaration.head and not declaration.is_system
            for each in attributes_in(words_of(declaration.head))
            if each.name == "nonnull"
        ]
        return lambda position: any(not own or str(position + 1) in own for own in listed)
