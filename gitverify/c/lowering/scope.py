"""File scope, where a declaration is parsed when one of its names is first used."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from os.path import isabs
from typing import NamedTuple

from gitverify.c.declaration import Declaration
from gitverify.c.lowering import context, declarators, expressions, initialisers, merging, syntax
from gitverify.c.lowering.names import File, Linker, Source, Symbol
from gitverify.c.lowering.syntax import Node, c_ast
from gitverify.c.lowering.types import Target, Type
from gitverify.errors import Unsupported
from gitverify.ir.terms import NULL


class Twin(NamedTuple):
    """Leads to the other version's structs, so that layouts can be merged."""

    is_old: bool
    """Whether this is the old version."""
    scope_of: Callable[[str], FileScope | None]
    """The scope that has the other version of a name or tag, unless it is unchanged."""


class FileScope(File):
    def __init__(
        self, source: Source, target: Target, linker: Linker, twin: Twin | None = None
    ) -> None:
        super().__init__(source, target, linker, twin is not None)
        self.twin = twin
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

    def new_context(self, declaration: Declaration) -> context.Context:
        at = syntax.located(declaration.file, declaration.line)
        return expressions.Lowering(self, at, self.source.packing(declaration))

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
