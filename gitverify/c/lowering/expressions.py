"""Expressions. Their effects go into the graph, and their values are terms."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from gitverify.c.lowering import (
    access,
    calls,
    conditions,
    declarators,
    evaluation,
    exposure,
    initialisers,
    invocation,
    literals,
    operators,
    places,
    sequencing,
    statements,
    types,
    wholes,
)
from gitverify.c.lowering.context import Context
from gitverify.c.lowering.syntax import Node, c_ast
from gitverify.c.lowering.types import Target, Type
from gitverify.c.lowering.values import NOTHING, Place, Value
from gitverify.errors import Unsupported
from gitverify.ir import integers
from gitverify.ir.sorts import U64, Sort, unsigned
from gitverify.ir.terms import const


class Lowering(Context):
    def evaluate(self, node: Node) -> Place | Value:
        return _evaluate(self, node)

    def discard(self, node: Node) -> None:
        _discard(self, node)


def _evaluate(ctx: Context, node: Node) -> Place | Value:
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


def _discard(ctx: Context, node: Node) -> None:
    ctx.discarded = node
    match node:
        case c_ast.FuncCall():
            found: Place | Value = calls.call(ctx, node, is_used=False)
        case c_ast.UnaryOp(op="p++" | "p--"):
            found = _step(ctx, node, node.op[1], keep_old=False)
        case c_ast.ExprList():
            for each in node.exprs:
                ctx.unsettled.clear()
                ctx.discard(each)
            return
        case c_ast.Cast() if declarators.resolve(ctx, node.to_type).kind == "void":
            ctx.discard(node.expr)
            return
        case _:
            with ctx.optional_if_an_assert(node):
                found = ctx.evaluate(node)
    if access.is_volatile(found.type):
        evaluation.loaded(ctx, found, node)


@lru_cache(maxsize=8192)
def _literal(text: str, target: Target) -> Value:
    return Value(*(literals.character if text[-1] == "'" else literals.number)(text, target))


def _binary(ctx: Context, node: Node) -> Value:
    if node.op in ("&&", "||"):
        return conditions.logical(ctx, node)
    wholes.quotient(ctx, node)
    for side in (node.left, node.right) if node.op in ("<", "<=", ">", ">=") else ():
        if type(side) is c_ast.UnaryOp and side.op == "sizeof":
            with ctx.unevaluated():
                measured = declarators.operand_type(ctx, side.expr)
            ctx.overlaid |= {measured.size} if measured.kind == "record" else set()
    # GCC moves a lone variable to the right of an operator that can be turned around.
    symbol = ctx.scope.find(node.left.name) if type(node.left) is c_ast.ID else None
    is_number = symbol is not None and symbol.type.kind in ("int", "float")
    swaps = is_number and node.op not in ("-", "/", "%", "<<", ">>")
    steps = [lambda: evaluation.value(ctx, node.left), lambda: evaluation.value(ctx, node.right)]
    left, right = sequencing.unsequenced(ctx, node, node.op, steps, backwards=swaps)
    ctx.at = node.coord or ctx.at
    return operators.binary(ctx, node.op, left, right)


def _unary(ctx: Context, node: Node) -> Place | Value:
    match node.op:
        case "*":
            return places.pointee(evaluation.value(ctx, node.expr))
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
    return operators.unary(ctx, node.op, evaluation.value(ctx, node.expr))


def _step(ctx: Context, node: Node, op: str, keep_old: bool) -> Value:
    target = places.place(ctx, node.expr)
    one = _literal("1", ctx.target)
    if exposure.is_idle_update(ctx, node, target):
        return access.write(ctx, target, one)
    if "_Atomic" in target.type.qualifiers:
        return _atomic_update(ctx, target, op, one)[0 if keep_old else 1]
    old = evaluation.loaded(ctx, target, node)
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
    steps = [lambda: places.place(ctx, node.lvalue), lambda: evaluation.value(ctx, node.rvalue)]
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
    return invocation.opaque_call(
        ctx, f"{step} {op} {operand.type.name}", [address, operand], [own, own]
    )


def _cast(ctx: Context, node: Node) -> Value:
    to = declarators.resolve(ctx, node.to_type)
    if to.kind == "void":
        ctx.discard(node.expr)
        return NOTHING
    operand = evaluation.value(ctx, node.expr)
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
        ctx.discard(each)
        ctx.unsettled.clear()
    return evaluation.value(ctx, node.exprs[-1])


def _generic(ctx: Context, node: Node) -> Place | Value:
    controlling = types.decayed(evaluation.type_of(ctx, node.expr)).unqualified
    for each in sorted(node.associations, key=lambda each: each.type is None):
        if not each.type or types.compatible(controlling, declarators.resolve(ctx, each.type)):
            return ctx.evaluate(each.expr)
    raise Unsupported("a _Generic that has no match")


_HANDLERS: dict[type, Callable[[Context, Node], Place | Value]] = {
    c_ast.BinaryOp: _binary,
    c_ast.UnaryOp: _unary,
    c_ast.Assignment: _assignment,
    c_ast.Cast: _cast,
    c_ast.ExprList: _comma,
    c_ast.GenericSelection: _generic,
}
