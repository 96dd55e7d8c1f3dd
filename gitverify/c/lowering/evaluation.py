"""The value or the type of an operand, whatever its form."""

from __future__ import annotations

from gitverify.c.lowering import (
    access,
    operators,
)
from gitverify.c.lowering.context import Context
from gitverify.c.lowering.syntax import Node, c_ast
from gitverify.c.lowering.types import Type
from gitverify.c.lowering.values import Place, Value
from gitverify.errors import Unsupported


def value(ctx: Context, node: Node) -> Value:
    return loaded(ctx, ctx.evaluate(node), node)


def loaded(ctx: Context, found: Place | Value, node: Node) -> Value:
    if isinstance(found, Value):
        return found
    ctx.at = node.coord or ctx.at
    if ctx.is_constant and (known := _constant_variable(ctx, found, node)):
        return known
    return access.read(ctx, found)


def type_of(ctx: Context, node: Node) -> Type:
    with ctx.unevaluated():
        result = ctx.evaluate(node).type
    part: Type | None = result
    while part and part.kind != "function":
        if part.extent and part.extent not in ctx.extents:
            raise Unsupported("a variable-length array type in an operand that is not evaluated")
        part = part.inner
    return result


def constant(ctx: Context, node: Node, fold_variables: bool = True) -> Value | None:
    """The value, if it needs no action. Like GCC, this can see through const variables."""
    outer, ctx.is_constant = ctx.is_constant, fold_variables
    try:
        with ctx.unevaluated():
            start = ctx.here
            result = value(ctx, node)
            return result if ctx.here == start else None
    finally:
        ctx.is_constant = outer


def integer_constant(ctx: Context, node: Node) -> int:
    found = constant(ctx, node)
    if found is None or found.term.op != "const" or found.type.kind != "int":
        raise Unsupported("an integer constant is needed here")
    return int(found.term.value)


def _constant_variable(ctx: Context, found: Place, node: Node) -> Value | None:
    if type(node) is c_ast.ID and found.type.is_scalar and found.type.qualifiers == {"const"}:
        symbol = ctx.scope.find(node.name)
        if symbol and symbol.kind in ("linked", "static") and symbol.node.init:
            outer, ctx.scope = ctx.scope, ctx.file if symbol.kind == "linked" else ctx.scope
            try:
                return operators.convert(ctx, value(ctx, symbol.node.init), found.type)
            finally:
                ctx.scope = outer
    return None
