"""Expressions that designate objects: names, members, elements and what pointers point to."""

from __future__ import annotations

from gitverify.c.lowering import (
    access,
    evaluation,
    exposure,
    literals,
    operators,
    sequencing,
    types,
    wholes,
)
from gitverify.c.lowering.context import Context
from gitverify.c.lowering.syntax import Node, c_ast
from gitverify.c.lowering.values import Place, Value
from gitverify.errors import Unsupported
from gitverify.ir.integers import offset
from gitverify.ir.memory import distance
from gitverify.ir.terms import NULL, TRUE, address_of

_FUNCTION_NAMES = ("__func__", "__FUNCTION__", "__PRETTY_FUNCTION__")


def place(ctx: Context, node: Node) -> Place:
    found = ctx.evaluate(node)
    if type(found) is Place:
        return found
    raise Unsupported("an object is needed here")


def identifier(ctx: Context, node: Node) -> Place | Value:
    symbol = ctx.scope.find(node.name)
    if symbol is None or symbol.kind == "typedef":
        if node.name in _FUNCTION_NAMES:
            return string(ctx, '"function"')
        if node.name == "__builtin_nullptr":
            return Value(NULL, types.pointer_to(types.VOID))
        raise Unsupported(f"{node.name} is not declared")
    if symbol.kind == "register":
        return Place(symbol.term, symbol.type, "register")
    if symbol.kind == "constant":
        return Value(symbol.term, symbol.type)
    if symbol.kind == "memory":
        return Place(symbol.term, symbol.type, is_bounded=True)
    term = symbol.term
    if symbol.kind == "linked":
        if "weak" in symbol.attributes and not ctx.file.linker.defines(ctx.file, node.name):
            raise Unsupported(f"{node.name} is weak and may be absent")
        is_merged = ctx.file.has_twin and exposure.is_merged(symbol.type)
        if is_merged and not ctx.file.linker.defines(ctx.file, node.name):
            exposure.shown(symbol.type)
        term = ctx.file.linker.address(ctx.file, node.name, symbol.type)
    return Place(term, symbol.type, "static", is_bounded=True)


def string(ctx: Context, text: str) -> Place:
    data, array = literals.string(text, ctx.target)
    key = literals.string_key(data, array.target, ctx.target)
    return Place(address_of(key), array, is_bounded=True)


def pointee(pointer: Value) -> Place:
    own = pointer.type.target
    if own.kind == "record" and not own.record.is_open_ended:
        return Place(pointer.term, own, within=(0, own.size))
    return Place(pointer.term, own)


def address(ctx: Context, node: Node) -> Value:
    found = place(ctx, node)
    if found.storage == "register":
        # This graph is void: the function is lowered again, with the variable in memory.
        ctx.in_memory.add(ctx.flow.declarations[found.term])
        found = found._replace(term=ctx.temporary(NULL.sort))
    exposure.use(found.type)
    return Value(found.term, wholes.pointer_to_part(ctx, node, types.pointer_to(found.type)))


def member(ctx: Context, node: Node) -> Place:
    if node.type == "->":
        whole = pointee(evaluation.value(ctx, node.name))
    elif type(found := ctx.evaluate(node.name)) is Place:
        whole = found
    else:
        assert type(found) is Value
        whole = access.in_memory(ctx, found)
    for position in whole.type.record.path(node.field.name):
        whole = _member_at(whole, position)
    return whole


def _member_at(whole: Place, position: int) -> Place:
    exposure.member(whole)
    record = whole.type.record
    _, own, start, bits = record.members[position]
    is_last = record.is_union or position == len(record.members) - 1
    return Place(
        offset(whole.term, start),
        own.qualified(whole.type.qualifiers),
        "memory",
        bits,
        whole.within and (whole.within[0] + start, whole.within[1]),
        (own.length or 0) > (1 if is_last else 0),
        whole.bounds,
    )


def element(ctx: Context, node: Node) -> Place:
    def operand(side: Node) -> Place | Value:
        found = ctx.evaluate(side)
        return found if found.type.kind == "array" else evaluation.loaded(ctx, found, side)

    steps = [lambda: operand(node.name), lambda: operand(node.subscript)]
    base, index = sequencing.unsequenced(ctx, node, "[]", steps)
    if base.type.kind == "int":
        base, index = index, base
    assert type(index) is Value
    start = Value(base.term, types.decayed(base.type))
    if start.type.kind != "pointer":
        raise Unsupported(base.type.reason or "an array or pointer is needed here")
    moved = operators.binary(ctx, "+", start, index)
    if type(base) is not Place:
        return pointee(moved)
    bounds, within = base.bounds, None
    if base.is_bounded and base.type.length:
        inside = operators.in_range(operators.promote(ctx, index).term, base.type.length)
        bounds += () if inside is TRUE else (inside,)
    gap = base.within and distance(base.term, moved.term)
    if base.within and gap is not None and 0 <= gap < base.type.size:
        within = base.within[0] + gap, base.within[1]
    return Place(moved.term, base.type.target, "memory", None, within, base.is_bounded, bounds)


def offset_of(ctx: Context, whole: Place, designator: Node) -> Place:
    """The part of `whole` that the second operand of `offsetof` names."""
    if type(designator) is c_ast.ArrayRef:
        array = offset_of(ctx, whole, designator.name)
        index = evaluation.value(ctx, designator.subscript)
        return pointee(operators.binary(ctx, "+", access.read(ctx, array), index))
    if type(designator) is c_ast.StructRef:
        whole, designator = offset_of(ctx, whole, designator.name), designator.field
    for position in whole.type.record.path(designator.name):
        whole = _member_at(whole, position)
    return whole
