"""`&&`, `||` and `?:`: pure terms where the operands allow it, and branches where they do not."""

from __future__ import annotations

from gitverify.c.lowering import access, evaluation, operators, sequencing, types
from gitverify.c.lowering.context import Context
from gitverify.c.lowering.syntax import OMITTED, Node, c_ast
from gitverify.c.lowering.types import Type
from gitverify.c.lowering.values import NOTHING, Value
from gitverify.ir.graph import Assign
from gitverify.ir.terms import FALSE, NULL, TRUE, Term, and_, ite, not_, or_


def branch(ctx: Context, node: Node, yes: int, no: int) -> None:
    """Lower a controlling expression, which leaves for one of two nodes."""

    def run() -> None:
        condition = _test(ctx, node, yes, no)
        ctx.fork(ctx.here, condition, yes, no)
        ctx.here = ctx.node()

    sequencing.full(ctx, run)


def _is_pure(ctx: Context, start: int, end: int) -> bool:
    return start == end and start not in ctx.entered


def _test(ctx: Context, node: Node, yes: int, no: int) -> Term:
    """The term that decides the condition, for runs that have not already left for yes or no."""
    if type(node) is c_ast.UnaryOp and node.op == "!":
        return not_(_test(ctx, node.expr, no, yes))
    if type(node) is not c_ast.BinaryOp or node.op not in ("&&", "||"):
        result = operators.truth(evaluation.value(ctx, node))
        ctx.at = node.coord or ctx.at
        return result
    second, is_and = ctx.node(), node.op == "&&"
    targets = (second, no) if is_and else (yes, second)
    left = _test(ctx, node.left, *targets)
    goes_on = left if is_and else not_(left)
    ctx.unsettled.clear()
    ctx.tested = node.left
    if second not in ctx.entered and goes_on.op == "const":
        return _test(ctx, node.right, yes, no) if goes_on is TRUE else left
    before, at, ctx.here = ctx.here, ctx.at, second
    right = _test(ctx, node.right, yes, no)
    if _is_pure(ctx, second, ctx.here):
        ctx.here = before
        ctx.absorb(second, goes_on)
        return and_(left, right) if is_and else or_(left, right)
    at, ctx.at = ctx.at, at
    ctx.fork(before, left, *targets)
    ctx.at = at
    return right


def logical(ctx: Context, node: Node) -> Value:
    yes, no = ctx.node(), ctx.node()
    condition = _test(ctx, node, yes, no)
    if yes not in ctx.entered and no not in ctx.entered:
        return operators.from_truth(ctx, condition)
    ctx.fork(ctx.here, condition, yes, no)
    result, after = ctx.temporary(condition.sort), ctx.node()
    ctx.link(yes, Assign(result, TRUE), after)
    ctx.link(no, Assign(result, FALSE), after)
    ctx.here = after
    return operators.from_truth(ctx, result)


def conditional(ctx: Context, node: Node) -> Value:
    starts = yes, no = ctx.node(), ctx.node()
    first = None
    if type(node.iftrue) is c_ast.ID and node.iftrue.name == OMITTED:
        first = evaluation.value(ctx, node.cond)
        condition = operators.truth(first)
    else:
        condition = _test(ctx, node.cond, yes, no)
    before, at = ctx.here, ctx.at
    has_left = yes in ctx.entered or no in ctx.entered
    arms, ends = [], []
    for start, arm in zip(starts, (node.iftrue, node.iffalse), strict=True):
        ctx.unsettled.clear()
        ctx.here, ctx.tested = start, node.cond
        found = first if first and start == yes else evaluation.value(ctx, arm)
        if found.type.kind == "record":
            found = Value(access.in_memory(ctx, found).term, found.type.unqualified)
        arms.append(found)
        ends.append(ctx.here)
    common = _common(ctx, *arms)
    terms = [operators.convert(ctx, arm, common).term for arm in arms]
    guards = condition, not_(condition)
    live = [side for side in (0, 1) if has_left or guards[side] is not FALSE]
    if not has_left and all(starts[side] == ends[side] for side in live):
        ctx.here = before
        for side in live:
            ctx.absorb(starts[side], guards[side])
        return Value(ite(condition, *terms), common)
    ctx.at = at
    ctx.fork(before, condition, yes, no)
    if len(live) == 1:
        ctx.here = ends[live[0]]
        return Value(terms[live[0]], common)
    result = NOTHING if common.kind == "void" else Value(ctx.temporary(common.sort), common)
    after = ctx.node()
    for end, term in zip(ends, terms, strict=True):
        ctx.here = end
        if result is not NOTHING:
            ctx.emit(Assign(result.term, term))
        ctx.move(after)
    return result


def _common(ctx: Context, a: Value, b: Value) -> Type:
    kinds = a.type.kind, b.type.kind
    if "void" in kinds:
        return types.VOID
    if "record" in kinds:
        return a.type
    if "pointer" not in kinds:
        return ctx.target.common(a.type, b.type)
    for one, other in ((a, b), (b, a)):
        if one.type.kind != "pointer" or (one.term is NULL and one.type.target.kind == "void"):
            return other.type if other.type.kind == "pointer" else one.type
    x, y = a.type.target, b.type.target
    target = y if y.kind == "void" or (x.length is None and y.length is not None) else x
    return types.pointer_to(target.qualified(x.qualifiers | y.qualifiers))
