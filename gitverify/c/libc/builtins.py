"""What only looks like a call: assertions, variadic access, queries about types, and asm."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from gitverify.c.lowering import (
    access,
    asserts,
    calls,
    declarators,
    evaluation,
    invocation,
    jumps,
    operators,
    places,
    sequencing,
    syntax,
    types,
)
from gitverify.c.lowering.context import Context
from gitverify.c.lowering.models import TYPED_BY_HEADERS, special
from gitverify.c.lowering.syntax import Node, c_ast
from gitverify.c.lowering.types import VOID
from gitverify.c.lowering.values import NOTHING, Place, Value
from gitverify.errors import Unsupported
from gitverify.ir.ctype import leaves
from gitverify.ir.graph import ORDER_PREFIX, Access, Fault, Fill
from gitverify.ir.integers import cast, mul, offset
from gitverify.ir.program import STATEMENT_PREFIX
from gitverify.ir.sorts import BOOL, U8, U64
from gitverify.ir.terms import FALSE, NULL, TRUE, const, ite, truth, var

_ANY_POINTER = types.pointer_to(VOID)
_SLOT = 8
_OPTIMISER_KNOWS = var(f"{ORDER_PREFIX}constant_p", BOOL)
_ANOTHER_LIBRARY = var(f"{ORDER_PREFIX}comparison", BOOL)


@special(*asserts.HANDLERS)
def _failed_assert(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    ctx.fail(Fault.ASSERT, syntax.spelt(ctx.tested) if ctx.tested else "0", ctx.is_asserting)
    return NOTHING


@special("__builtin_trap", "__builtin_unreachable")
def _stop(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    ctx.fail(*((Fault.ASSERT, name) if name == "__builtin_trap" else (Fault.UNREACHABLE, "")))
    return NOTHING


@special("__builtin_expect", "__builtin_expect_with_probability", "__builtin_assume_aligned")
def _hint(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    own = _ANY_POINTER if name.endswith("aligned") else ctx.target["long"]
    return operators.convert(ctx, calls.arguments(ctx, operands)[0], own)


@special("__builtin_prefetch", "__builtin_va_end")
def _no_effect(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    for operand in operands:
        ctx.discard(operand)
    return NOTHING


@special("__builtin_constant_p")
def _constant_p(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    found = evaluation.constant(ctx, operands[0], fold_variables=False)
    if found and found.term.op == "const":
        return operators.from_truth(ctx, TRUE)
    return operators.from_truth(ctx, FALSE if ctx.is_constant else _OPTIMISER_KNOWS)


@special("__builtin_difference")
def _difference(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    """What a comparison returns for two bytes. Only its sign is the same in every library."""
    gap = operators.binary(ctx, "-", *calls.arguments(ctx, operands, count=2))
    scaled = mul(gap.term, const(256, gap.term.sort))
    return gap._replace(term=ite(_ANOTHER_LIBRARY, scaled, gap.term))


@special("__builtin_choose_expr")
def _choose(ctx: Context, name: str, operands: Sequence[Node]) -> Place | Value:
    return ctx.evaluate(operands[1 if evaluation.integer_constant(ctx, operands[0]) else 2])


@special("__builtin_types_compatible_p")
def _compatible(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    a, b = (declarators.operand_type(ctx, each.expr).unqualified for each in operands)
    return operators.from_truth(ctx, truth(types.compatible(a, b)))


@special("__builtin_offsetof")
def _offsetof(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    part = places.offset_of(ctx, Place(NULL, declarators.resolve(ctx, operands[0])), operands[1])
    return operators.size(ctx, part.term)


@special("__builtin_alloca", "alloca")
def _alloca(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    if ctx.flow.continue_to or any(label.point for label in ctx.flow.labels.values()):
        raise Unsupported("alloca where it may run more than once")
    size = operators.convert(ctx, calls.arguments(ctx, operands, count=1)[0], ctx.target.size_t)
    own = types.array_of(ctx.target["unsigned char"], None, cast(size.term, U64))
    return Value(access.scratch(ctx, own, ".alloca").term, _ANY_POINTER)


@special("__builtin_label")
def _label(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    return Value(ctx.flow.label_address(operands[0].name), _ANY_POINTER)


@special("__goto")
def _computed_goto(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    jumps.goto(ctx, operators.convert(ctx, calls.arguments(ctx, operands)[0], _ANY_POINTER).term)
    return NOTHING


def _va_list(ctx: Context, node: Node) -> Place:
    """The whole object, however the target declares `va_list`."""
    found = ctx.evaluate(node)
    if found.type.kind == "array" or (found.type.inner and found.type.inner.kind == "record"):
        return places.pointee(evaluation.loaded(ctx, found, node))._replace(within=None)
    assert isinstance(found, Place)
    return found


def _cursor(whole: Place) -> Place:
    return whole._replace(type=_ANY_POINTER)


@special("__builtin_va_start", "__builtin_c23_va_start")
def _va_start(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    if (rest := ctx.flow.function.rest) is None:
        raise Unsupported("va_start in a function that is not variadic")
    whole = _va_list(ctx, operands[0])
    if whole.type.kind == "record":
        ctx.emit(Fill(whole.term, const(0, U8), whole.type.size_term))
    access.write(ctx, _cursor(whole), Value(rest, _ANY_POINTER))
    return NOTHING


@special("__builtin_va_copy")
def _va_copy(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    copy, original = (_va_list(ctx, operand) for operand in operands)
    access.write(ctx, copy, access.read(ctx, original))
    return NOTHING


@special("__builtin_va_arg")
def _va_arg(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    cursor, own = _cursor(_va_list(ctx, operands[0])), declarators.resolve(ctx, operands[1])
    scalars = [leaf.type for leaf in leaves(own.passed if own.kind == "record" else own.scalar)]
    if any(scalar.size > _SLOT for scalar in scalars):
        raise Unsupported("va_arg of a type that is wider than 64 bits")
    ctx.affect(("call", "va_arg"))
    first = access.read(ctx, cursor).term
    terms = tuple(
        access.load(ctx, offset(first, _SLOT * n), Access(scalar, copying=own.kind == "record"))
        for n, scalar in enumerate(scalars)
    )
    access.write(ctx, cursor, Value(offset(first, _SLOT * len(terms)), _ANY_POINTER))
    return Value(NULL, own, terms) if own.kind == "record" else Value(cast(terms[0], own.sort), own)


@special("__builtin_return_address", "__builtin_frame_address")
def _frame(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    levels, address = calls.arguments(ctx, operands, 1), types.pointer_to(VOID)
    return invocation.opaque_call(ctx, name, levels, [address], STATEMENT_PREFIX)[0]


@special("__asm")
def _asm(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    description = operands[0].value
    if "goto" in description.partition("'")[0]:
        raise Unsupported("asm goto")

    def operand(constraint: str, node: Node) -> tuple[Value | None, Place | None, str]:
        """What goes in, where an output goes, and the machine register that a variable names."""
        symbol = ctx.scope.find(node.name) if type(node) is c_ast.ID else None
        pinned = symbol and symbol.node and declarators.attributes(symbol.node).get("asm")
        register = "".join(token.text for token in pinned.argument) if pinned else ""
        if constraint.strip('"=+&') in ("m", "o", "Q"):
            return places.address(ctx, node), None, register
        if "=" not in constraint and "+" not in constraint:
            return evaluation.value(ctx, node), None, register
        place = places.place(ctx, node)
        return access.read(ctx, place) if "+" in constraint else None, place, register

    pairs = zip(operands[1::2], operands[2::2], strict=True)
    steps = [partial(operand, constraint.value, node) for constraint, node in pairs]
    found = sequencing.unsequenced(ctx, operands[0], ",", steps)
    inputs = [value for value, _, _ in found if value]
    outputs = [place for _, place, _ in found if place]
    kinds = [each.type.sort for each in inputs] + [each.type.sort for each in outputs]
    description += str([kinds, [register for _, _, register in found]])
    results = invocation.opaque_call(
        ctx, description, inputs, [place.type for place in outputs], STATEMENT_PREFIX
    )
    for place, result in zip(outputs, results, strict=True):
        access.write(ctx, place, result)
    return NOTHING


@special(*[f"__builtin_{name}" for name in TYPED_BY_HEADERS])
def _divide(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    symbol = ctx.file.find(name.removeprefix("__builtin_"))
    if symbol is None:
        raise Unsupported(f"{name} is not declared")
    pairs = zip(calls.arguments(ctx, operands, count=2), symbol.type.parameters or (), strict=True)
    a, b = (operators.convert(ctx, *pair) for pair in pairs)
    parts = {
        name: ctx.saved(operators.binary(ctx, op, a, b).term)
        for name, op in (("quot", "/"), ("rem", "%"))
    }
    result = symbol.type.target
    return Value(NULL, result, tuple(parts[each.name] for each in result.record.members))
