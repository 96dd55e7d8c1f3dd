"""Expressions. Their effects go into the graph, and their values are terms."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from gitverify.c.lowering import (
    access,
    calls,
    conditions,
    declarators,
    exposure,
    initialisers,
    literals,
    operators,
    places,
    sequencing,
    statements,
    types,
)
from gitverify.c.lowering.context import NOTHING, Context, Place, Value
from gitverify.c.lowering.syntax import Node, c_ast
from gitverify.c.lowering.types import Target, Type
from gitverify.errors import Unsupported
from gitverify.ir import integers
from gitverify.ir.sorts import U64, Sort, unsigned
from gitverify.ir.terms import const


def evaluate(ctx: Context, node: Node) -> Place | Value:
    """An lvalue stays a place, which has not been read yet."""
    match type(node):
        case c_ast.ID:
            return places.identifier(ctx, node)
        case c_ast.Constant:
            if node.type == "string":
                return places.string(ctx, node.value)
            return _literal(node.value, ctx.target)
        case c_ast.StructRef:
            return places.member(ctx, node)
        case c_ast.ArrayRef:
            return places.element(ctx, node)
        case c_ast.FuncCall:
            return calls.call(ctx, node)
        case c_ast.TernaryOp:
            return conditions.conditional(ctx, node)
        case c_ast.CompoundLiteral:
            return initialisers.compound_literal(ctx, node)
        case c_ast.Compound:
            return statements.statement_expression(ctx, node)
    if type(node) not in _HANDLERS:
        raise Unsupported(f"an expression of the form {type(node).__name__}")
    return _HANDLERS[type(node)](ctx, node)


def value(ctx: Context, node: Node) -> Value:
    return loaded(ctx, evaluate(ctx, node), node)


def loaded(ctx: Context, found: Place | Value, node: Node) -> Value:
    if isinstance(found, Value):
        return found
    ctx.at = node.coord or ctx.at
    if ctx.is_constant and (known := _constant_variable(ctx, found, node)):
        return known
    return access.read(ctx, found)


def discard(ctx: Context, node: Node) -> None:
    """Evaluate for the effects alone."""
    ctx.discarded = node
    match node:
        case c_ast.FuncCall():
            found: Place | Value = calls.call(ctx, node, is_used=False)
        case c_ast.UnaryOp(op="p++" | "p--"):
            found = _step(ctx, node, node.op[1], keep_old=False)
        case c_ast.ExprList():
            for each in node.exprs:
                ctx.unsettled.clear()
                discard(ctx, each)
            return
        case c_ast.Cast() if declarators.resolve(ctx, node.to_type).kind == "void":
            discard(ctx, node.expr)
            return
        case _:
            with ctx.optional_if_an_assert(node):
                found = evaluate(ctx, node)
    if access.is_volatile(found.type):
        loaded(ctx, found, node)


def type_of(ctx: Context, node: Node) -> Type:
    with ctx.unevaluated():
        result = evaluate(ctx, node).type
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


@lru_cache(maxsize=8192)
def _literal(text: str, target: Target) -> Value:
    return Value(*(literals.character if text[-1] == "'" else literals.number)(text, target))


def _binary(ctx: Context, node: Node) -> Value:
    if node.op in ("&&", "||"):
        return conditions.logical(ctx, node)
    exposure.quotient(ctx, node)
    # GCC moves a lone variable to the right of an operator that can be turned around.
    symbol = ctx.scope.find(node.left.name) if type(node.left) is c_ast.ID else None
    is_number = symbol is not None and symbol.type.kind in ("int", "float")
    swaps = is_number and node.op not in ("-", "/", "%", "<<", ">>")
    steps = [lambda: value(ctx, node.left), lambda: value(ctx, node.right)]
    left, right = sequencing.unsequenced(ctx, node, node.op, steps, backwards=swaps)
    ctx.at = node.coord or ctx.at
    return operators.binary(ctx, node.op, left, right)


def _unary(ctx: Context, node: Node) -> Place | Value:
    match node.op:
        case "*":
            return places.pointee(value(ctx, node.expr))
        case "&":
            return places.address(ctx, node.expr)
        case "!":
            return conditions.logical(ctx, node)
        case "sizeof":
            exposure.measured(ctx, node, own := declarators.operand_type(ctx, node.expr))
            return operators.size(ctx, own.size_term)
        case "_Alignof":
            if type(node.expr) is not c_ast.Typename:
                raise Unsupported("the alignment of an expression")
            exposure.measured(ctx, node, own := declarators.resolve(ctx, node.expr))
            return operators.size(ctx, const(own.align, U64))
        case "++" | "--" | "p++" | "p--":
            return _step(ctx, node, node.op[-1], keep_old=node.op[0] == "p")
    return operators.unary(ctx, node.op, value(ctx, node.expr))


def _step(ctx: Context, node: Node, op: str, keep_old: bool) -> Value:
    target = places.place(ctx, node.expr)
    one = _literal("1", ctx.target)
    if exposure.is_idle_update(ctx, node, target):
        return access.write(ctx, target, one)
    if "_Atomic" in target.type.qualifiers:
        return _atomic_update(ctx, target, op, one)[0 if keep_old else 1]
    old = loaded(ctx, target, node)
    own = target.type
    # Where the step can be undone exactly, the old value needs no register of its own.
    is_exact = own.kind == "pointer" or (
        own.kind == "int" and own.size >= 4 and not (own.sort.signed and ctx.target.wraps)
    )
    if keep_old and target.storage == "register" and not is_exact:
        old = old._replace(term=ctx.saved(old.term))
    new = access.write(ctx, target._replace(bounds=()), operators.binary(ctx, op, old, one))
    if not keep_old or old.term is not target.term or target.storage != "register":
        return old if keep_old else new
    back = "-" if op == "+" else "+"
    if own.kind == "pointer":
        return operators.binary(ctx, back, new, one)
    return Value((integers.sub if op == "+" else integers.add)(new.term, const(1, own.sort)), own)


def _assignment(ctx: Context, node: Node) -> Value:
    steps: list[Callable[[], Place | Value]]
    steps = [lambda: places.place(ctx, node.lvalue), lambda: value(ctx, node.rvalue)]
    # GCC computes the address first only if the right side is nothing but a call or a name.
    left_first = node.op == "=" and type(node.rvalue) in (c_ast.FuncCall, c_ast.ID)
    target, source = sequencing.unsequenced(ctx, node, node.op, steps, backwards=not left_first)
    assert isinstance(target, Place) and isinstance(source, Value)
    ctx.at = node.coord or ctx.at
    if target.storage == "register" and target.term in ctx.unsettled:
        raise sequencing.unsequenced_write(target.term)
    if node.op != "=" and "_Atomic" in target.type.qualifiers:
        return _atomic_update(ctx, target, node.op[:-1], source)[1]
    cannot_fault = node.op[0] in "+-|&^" and source.type.kind == "int" and source.type.size <= 4
    cannot_fault |= node.op[0] in "+-" and source.type.name.startswith("unsigned")
    if node.op != "=" and not (cannot_fault and exposure.is_idle_update(ctx, node, target)):
        source = operators.binary(ctx, node.op[:-1], access.read(ctx, target), source)
        target = target._replace(bounds=())
    return access.write(ctx, target, source)


def _atomic_update(ctx: Context, target: Place, op: str, operand: Value) -> list[Value]:
    """The values before and after one indivisible step, which no load and store can equal."""
    own = target.type.unqualified
    exposure.use(target.type)
    access.touch(ctx, target)
    step = own.target.size if own.kind == "pointer" else own.name
    address = Value(target.term, types.pointer_to(own))
    return calls.opaque_call(
        ctx, f"{step} {op} {operand.type.name}", [address, operand], [own, own]
    )


def _cast(ctx: Context, node: Node) -> Value:
    to = declarators.resolve(ctx, node.to_type)
    if to.kind == "void":
        discard(ctx, node.expr)
        return NOTHING
    operand = value(ctx, node.expr)
    if operand.type.kind == to.kind == "pointer" and type(node.expr) is not c_ast.FuncCall:
        before, after = map(_number_pointed_to, (operand.type, to))
        ctx.casts |= {after} if after and after is not before and after.size > 1 else set()
    return operators.convert(ctx, operand, to.unqualified)


def _number_pointed_to(pointer: Type) -> Sort | None:
    own = pointer.target
    if own.kind not in ("int", "float"):
        return None
    return unsigned(own.scalar.sort) if own.kind == "int" else own.sort


def _comma(ctx: Context, node: Node) -> Value:
    for each in node.exprs[:-1]:
        discard(ctx, each)
        ctx.unsettled.clear()
    return value(ctx, node.exprs[-1])


def _generic(ctx: Context, node: Node) -> Place | Value:
    controlling = types.decayed(type_of(ctx, node.expr)).unqualified
    for each in sorted(node.associations, key=lambda each: each.type is None):
        if not each.type or types.compatible(controlling, declarators.resolve(ctx, each.type)):
            return evaluate(ctx, each.expr)
    raise Unsupported("a _Generic that has no match")


_HANDLERS: dict[type, Callable[[Context, Node], Place | Value]] = {
    c_ast.BinaryOp: _binary,
    c_ast.UnaryOp: _unary,
    c_ast.Assignment: _assignment,
    c_ast.Cast: _cast,
    c_ast.ExprList: _comma,
    c_ast.GenericSelection: _generic,
}
