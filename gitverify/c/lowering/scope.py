"""What names mean: in blocks, and at file scope, where a declaration is parsed when first used."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from os.path import isabs
from typing import Literal, NamedTuple, Protocol

from gitverify.c.attributes import attributes_in
from gitverify.c.declaration import Declaration
from gitverify.c.lowering import context, declarators, initialisers, merging, syntax
from gitverify.c.lowering.layout import Aggregate
from gitverify.c.lowering.syntax import Node, c_ast
from gitverify.c.lowering.types import Target, Type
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
    def library(self) -> FileScope:
        """The scope in which the models of libc are declared."""

    def address(self, file: FileScope, name: str, declared: Type) -> Term:
        """The address of a function or variable that `file` refers to."""

    def defines(self, file: FileScope, name: str) -> bool:
        """Whether the repository has a body for it. This may preprocess another file."""

    def may_define(self, file: FileScope, name: str) -> bool:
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


class Twin(NamedTuple):
    """Leads to the other version's structs, so that layouts can be merged."""

    is_old: bool
    """Whether this is the old version."""
    scope_of: Callable[[str], FileScope | None]
    """The scope that has the other version of a name or tag, unless it is unchanged."""


class FileScope(Scope):
    def __init__(
        self, source: Source, target: Target, linker: Linker, twin: Twin | None = None
    ) -> None:
        super().__init__(None)
        self.source = source
        self.target = target
        self.linker = linker
        self.twin = twin
        self.records: list[Aggregate] = []
        """The structs and unions that it defines, as far as they have been met."""
        self._pending: set[str] = set()

    def parsed(self, declaration: Declaration, with_body: bool = False) -> list[Node]:
        is_reordered = any(each.startswith("scalar_storage_order") for each in declaration.pragmas)
        if is_reordered and not {"struct", "union"}.isdisjoint(declaration.words):
            raise Unsupported("#pragma scalar_storage_order", declaration.file, declaration.line)
        own = declaration.names if declaration.is_typedef else ()
        typedefs = frozenset(filter(self.source.is_typedef, declaration.uses.difference(own)))
        place = declaration.text, declaration.file, declaration.line
        skip_body = declaration.has_body and not with_body
        return syntax.parse_text(*place, typedefs, self.target.is_c23, skip_body)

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

    def new_context(self, declaration: Declaration) -> context.Context:
        at = syntax.located(declaration.file, declaration.line)
        return context.Context(self, at, self.source.packing(declaration))

    def find(self, name: str) -> Symbol | None:
        if name not in self.names and name not in self._pending:
            self._pending.add(name)
            try:
                self._declare(name)
            except Unsupported:
                self.names.pop(name, None)
                raise
            finally:
                self._pending.remove(name)
        return self.names.get(name)

    def _declare(self, name: str) -> None:
        for declaration in self.source.declarations(name):
            nodes = self.parsed(declaration)
            own = [node for node in nodes if _declared_name(node) == name]
            ctx = self.new_context(declaration)
            if own and self.twin and "{" in declaration.head:
                self._pair_anonymous(declaration, nodes)
            for node in own:
                self._merge(ctx, name, node, is_system=isabs(declaration.file))
            for enum in () if own else _specifiers(nodes):
                if type(enum) is c_ast.Enum and name in declarators.enumerator_names(enum):
                    declarators.resolve(ctx, enum)

    def _pair_anonymous(self, declaration: Declaration, nodes: Sequence[Node]) -> None:
        """A struct without a tag goes by the typedefs and variables that are declared with it."""
        assert self.twin
        for name in filter(None, map(_declared_name, nodes)):
            if other := self.twin.scope_of(name):
                mine = self._spelt(declaration, name)
                for each in other.source.declarations(name):
                    if mine and (theirs := other._spelt(each, name)):
                        merging.pair_anonymous(*(mine, theirs)[:: 1 if self.twin.is_old else -1])

    def _spelt(self, declaration: Declaration, name: str) -> Type | None:
        """The struct that a declaration of a typedef or variable defines, not yet laid out."""
        for node in self.parsed(declaration):
            if _declared_name(node) == name and type(node) is not c_ast.FuncDef:
                while hasattr(node, "type"):
                    node = node.type
                if type(node) in (c_ast.Struct, c_ast.Union) and node.decls is not None:
                    return declarators.resolve(self.new_context(declaration), node)
        return None

    def _merge(self, ctx: context.Context, name: str, node: Node, is_system: bool) -> None:
        known = self.names.get(name)
        if type(node) is c_ast.Typedef:
            self.names[name] = known or Symbol("typedef", declarators.typedef(ctx, node))
            return
        if type(node) is c_ast.FuncDef:
            declared = declarators.defined_function(ctx, node)
            node = node.decl
        else:
            declared = declarators.declared(ctx, node)
        attributes = declarators.function_attributes(node)
        if "asm" in attributes and not is_system:
            raise Unsupported(f"{name} has an assembler name", ctx.at.file, ctx.at.line)
        if known:
            attributes |= known.attributes
            if known.type.parameters is not None or known.type.length is not None:
                declared = known.type
        symbol = Symbol("linked", declared, NULL, node, attributes)
        self.names[name] = symbol._replace(node=known.node) if known and not node.init else symbol
        if node.init:
            self.names[name] = symbol._replace(type=initialisers.sized(ctx, declared, node.init))

    def find_tag(self, tag: str) -> Type | None:
        if tag not in self.tags:
            for declaration in self.source.declarations(tag)[:1]:
                if tag.startswith("enum "):
                    declarators.resolve(self.new_context(declaration), self._body(declaration, tag))
                else:
                    self.tags[tag] = declarators.record(
                        tag,
                        lambda found=declaration: declarators.plan(  # type: ignore[misc]
                            self.new_context(found), self._body(found, tag)
                        ),
                    )
                    self._pair_tagged(tag)
        return self.tags.get(tag)

    def _pair_tagged(self, tag: str) -> None:
        mine = self.tags[tag].record
        self.records.append(mine)
        if self.twin and (other := self.twin.scope_of(tag)) and (theirs := other.find_tag(tag)):
            merging.pair(*(mine, theirs.record)[:: 1 if self.twin.is_old else -1])

    def _body(self, declaration: Declaration, tag: str) -> Node:
        for node in _specifiers(self.parsed(declaration)):
            if declarators.tag_of(node) == tag:
                return node
        raise Unsupported(f"{tag} is defined out of reach", declaration.file, declaration.line)


def _declared_name(node: Node) -> str | None:
    return getattr(node.decl if type(node) is c_ast.FuncDef else node, "name", None)


def _specifiers(nodes: Iterable[Node]) -> Iterable[Node]:
    """The struct, union and enum specifiers that have bodies."""
    return (
        node
        for root in nodes
        for node in syntax.descendants(root)
        if (type(node) is c_ast.Enum and node.values)
        or (type(node) in (c_ast.Struct, c_ast.Union) and node.decls is not None)
    )
