"""Statements and the declarations among them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gitverify.c.lowering import (
    access,
    conditions,
    control,
    declarators,
    evaluation,
    initialisers,
    jumps,
    operators,
    sequencing,
    syntax,
    types,
)
from gitverify.c.lowering.context import Context
from gitverify.c.lowering.names import Scope, Symbol
from gitverify.c.lowering.syntax import Node, c_ast
from gitverify.c.lowering.types import Type
from gitverify.c.lowering.values import NOTHING, Place, Value
from gitverify.errors import Unsupported
from gitverify.ir.graph import EXIT, MAY_BE_ENDLESS
from gitverify.ir.integers import eq, le
from gitverify.ir.terms import FALSE, NULL, TRUE, and_, const, not_, var


def lower(ctx: Context, node: Node) -> None:
    ctx.at = node.coord or ctx.at
    if handler := _HANDLERS.get(type(node)):
        with ctx.optional_if_an_assert(node):
            handler(ctx, node)
    elif type(node) not in _IGNORED:
        sequencing.full(ctx, lambda: ctx.discard(node))


@contextmanager
def block(ctx: Context) -> Iterator[None]:
    outer, lives = ctx.scope, ctx.flow.lives
    ctx.scope = Scope(outer)
    try:
        yield
        jumps.cross(ctx, ctx.flow.lives, lives, returns=outer is ctx.file)
    finally:
        ctx.scope, ctx.flow.lives = outer, lives


def _compound(ctx: Context, node: Node) -> None:
    with block(ctx):
        for item in node.block_items or ():
            lower(ctx, item)


def statement_expression(ctx: Context, node: Node) -> Value:
    if not hasattr(ctx, "flow"):
        raise Unsupported("a statement expression outside a function")
    flow, items = ctx.flow, node.block_items or []
    # It may be lowered more than once, and nothing jumps into it: its labels are its own.
    own = [each.name for each in syntax.descendants(node) if type(each) is c_ast.Label]
    outer = {name: flow.label(name) for name in own}
    flow.labels |= {name: control.Label(name) for name in own}
    result = NOTHING
    with block(ctx):
        for item in items[:-1]:
            lower(ctx, item)
        last = items[-1] if items else c_ast.EmptyStatement()
        while type(last) is c_ast.Label:
            _mark(ctx, last.name)
            last = last.stmt
        if type(last) in _HANDLERS or type(last) in _IGNORED:
            lower(ctx, last)
        else:
            result = evaluation.value(ctx, last)
            if result.type.kind == "record":
                result = result._replace(parts=access.parts(ctx, result))
    flow.labels |= outer
    ctx.unsettled.clear()
    return result


def declare_local(ctx: Context, node: Node, name: str, own: Type) -> Place:
    """Bring a local or a parameter into scope, under a unique name."""
    is_plain = own.is_scalar and not access.is_volatile(own)
    if is_plain and node not in ctx.in_memory and "cleanup" not in declarators.attributes(node):
        place = Place(var(name, own.sort), own, "register")
        ctx.flow.declarations[place.term] = node
        ctx.scope.names[node.name] = Symbol("register", own, place.term, node)
    else:
        place = Place(ctx.local(name, own.ir), own)
        ctx.scope.names[node.name] = Symbol("memory", own, place.term, node)
    return place


def _declared(ctx: Context, node: Node) -> Type:
    if type(getattr(node.type, "type", None)) is c_ast.InferredType:
        return types.decayed(evaluation.type_of(ctx, node.init)).unqualified
    own = declarators.declared(ctx, node)
    if own.kind == "array" and own.length is None and node.init:
        ctx.scope.names[node.name] = Symbol("memory", own)
    return initialisers.sized(ctx, own, node.init)


def _declaration(ctx: Context, node: Node) -> None:
    if node.name is None:
        if type(node.type) in (c_ast.Struct, c_ast.Union) and node.type.decls is None:
            tag = declarators.tag_of(node.type)
            ctx.scope.tags.setdefault(tag, declarators.record(tag, lambda: None))
        declarators.resolve(ctx, node.type)
        return
    own = _declared(ctx, node)
    if own.kind == "function" or "extern" in node.storage:
        linked = Symbol("linked", own, NULL, node, declarators.function_attributes(node))
        ctx.scope.names[node.name] = ctx.file.find(node.name) or linked
    elif "static" in node.storage:
        address = initialisers.define_static(ctx, node, node.name)
        ctx.scope.names[node.name] = Symbol("static", own, address, node)
        initialisers.fill_static(ctx, node, node.name, own)
    else:
        cleanup = None
        if attribute := declarators.attributes(node).get("cleanup"):
            cleanup = evaluation.value(ctx, c_ast.ID(attribute.argument[0].text))
        place = declare_local(ctx, node, ctx.unique(node.name), own)
        jumps.begin(ctx, place)
        if node.init:
            sequencing.full(ctx, lambda: initialisers.initialise(ctx, place, node.init))
        ctx.flow.lives += (control.Life(place, cleanup),)


def _declarations(ctx: Context, node: Node) -> None:
    for each in node.decls:
        lower(ctx, each)


def _typedef(ctx: Context, node: Node) -> None:
    ctx.scope.names[node.name] = Symbol("typedef", declarators.typedef(ctx, node))


def _if(ctx: Context, node: Node) -> None:
    yes, no, after = ctx.node(), ctx.node(), ctx.node()
    conditions.branch(ctx, node.cond, yes, no)
    for start, arm in ((yes, node.iftrue), (no, node.iffalse)):
        ctx.here, ctx.tested = start, node.cond
        if arm:
            lower(ctx, arm)
        ctx.move(after)


def _loop(ctx: Context, node: Node) -> None:
    flow = ctx.flow
    with block(ctx):
        if getattr(node, "init", None):
            lower(ctx, node.init)
        head, body, step, after = (ctx.node() for _ in range(4))
        ctx.move(head)
        tests_last = type(node) is c_ast.DoWhile
        if node.cond and not tests_last:
            conditions.branch(ctx, node.cond, body, after)
            ctx.here = body
        outer = flow.break_to, flow.continue_to
        flow.break_to = control.Point(after, flow.lives)
        flow.continue_to = control.Point(step, flow.lives)
        lower(ctx, node.stmt)
        flow.break_to, flow.continue_to = outer
        ctx.move(step)
        if _is_always_true(ctx, node.cond):
            ctx.emit(MAY_BE_ENDLESS)
        if tests_last:
            conditions.branch(ctx, node.cond, head, after)
        else:
            if getattr(node, "next", None):
                lower(ctx, node.next)
            ctx.jump(head)
        ctx.here = after


def _is_always_true(ctx: Context, condition: Node) -> bool:
    if condition is None:
        return True
    if type(condition) is c_ast.ExprList:
        return _is_always_true(ctx, condition.exprs[-1])
    parts = list(syntax.descendants(condition))
    symbols = (ctx.scope.find(part.name) for part in parts if type(part) is c_ast.ID)
    if not all(symbol and symbol.kind == "constant" for symbol in symbols):
        return False
    found = evaluation.constant(ctx, condition)
    return found is not None and operators.truth(found) is TRUE


def _switch(ctx: Context, node: Node) -> None:
    flow, at = ctx.flow, ctx.at
    term = sequencing.full(
        ctx, lambda: operators.promote(ctx, evaluation.value(ctx, node.cond)).term
    )
    assert term is not None
    source, after = control.Point(ctx.here, flow.lives), control.Point(ctx.node(), flow.lives)
    switch = control.Switch(term, [])
    outer = flow.switch, flow.break_to
    flow.switch, flow.break_to, ctx.here = switch, after, ctx.node()
    lower(ctx, node.stmt)
    flow.switch, flow.break_to = outer
    ctx.jump(after.node)
    default = after, at
    for condition, point, place in switch.cases:
        if condition is None:
            default = point, place
        else:
            ctx.at = place
            jumps.dispatch(ctx, source, condition, point)
    ctx.at = default[1]
    jumps.dispatch(ctx, source, and_(*[not_(c) for c, _, _ in switch.cases if c]), default[0])
    ctx.here = after.node


def _case(ctx: Context, node: Node) -> None:
    if (switch := ctx.flow.switch) is None:
        raise Unsupported("a case label outside a switch")
    condition = None
    if type(node) is c_ast.Case:
        term = switch.value
        ends = dict.fromkeys(syntax.range_ends(node.expr))
        limits = [const(evaluation.integer_constant(ctx, end), term.sort) for end in ends]
        low, high = limits[0], limits[-1]
        condition = eq(term, low) if low is high else and_(le(low, term), le(term, high))
        condition = FALSE if low.value > high.value else condition
    ctx.move(ctx.node())
    switch.cases.append((condition, control.Point(ctx.here, ctx.flow.lives), ctx.at))
    for item in node.stmts:
        lower(ctx, item)


def _mark(ctx: Context, name: str) -> None:
    label = ctx.flow.label(name)
    if label.point:
        raise Unsupported(f"two labels named {name}")
    ctx.move(ctx.node())
    label.point = control.Point(ctx.here, ctx.flow.lives)


def _label(ctx: Context, node: Node) -> None:
    _mark(ctx, node.name)
    lower(ctx, node.stmt)


def _return(ctx: Context, node: Node) -> None:
    flow = ctx.flow

    def give() -> None:
        result = operators.convert(ctx, evaluation.value(ctx, node.expr), flow.result)
        for slot, term in zip(flow.function.results, access.parts(ctx, result), strict=True):
            ctx.assign(slot.register, term)

    if node.expr and flow.result.kind == "void":
        lower(ctx, c_ast.ExprList([node.expr]))
    elif node.expr:
        sequencing.full(ctx, give)
    else:
        flow.bare_returns.append(ctx.node())
    ctx.at = node.coord
    jumps.cross(ctx, flow.lives, (), returns=True)
    ctx.jump(EXIT if node.expr else flow.bare_returns[-1])


_IGNORED = (c_ast.EmptyStatement, c_ast.StaticAssert, c_ast.AttributeDeclaration)
_HANDLERS: dict[type, Callable[[Context, Node], None]] = {
    c_ast.Compound: _compound,
    c_ast.Decl: _declaration,
    c_ast.DeclList: _declarations,
    c_ast.Typedef: _typedef,
    c_ast.If: _if,
    c_ast.While: _loop,
    c_ast.DoWhile: _loop,
    c_ast.For: _loop,
    c_ast.Switch: _switch,
    c_ast.Case: _case,
    c_ast.Default: _case,
    c_ast.Label: _label,
    c_ast.Return: _return,
    c_ast.Goto: lambda ctx, node: jumps.goto(ctx, ctx.flow.label(node.name)),
    c_ast.Break: lambda ctx, node: jumps.leave(ctx, ctx.flow.break_to),
    c_ast.Continue: lambda ctx, node: jumps.leave(ctx, ctx.flow.continue_to),
}
