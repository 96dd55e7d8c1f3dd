"""Calls: to the program's functions, to the models of libc, and to the compiler's builtins."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from gitverify.c.lowering import (
    access,
    evaluation,
    exposure,
    invocation,
    models,
    operators,
    sequencing,
    types,
    wholes,
)
from gitverify.c.lowering.context import Context
from gitverify.c.lowering.names import File
from gitverify.c.lowering.syntax import Node, c_ast
from gitverify.c.lowering.types import Type
from gitverify.c.lowering.values import NOTHING, Place, Value
from gitverify.errors import Unsupported
from gitverify.ir.ctype import BYTE
from gitverify.ir.graph import HALT, Access, Fault
from gitverify.ir.integers import cast, eq, offset, split
from gitverify.ir.program import STRING_PREFIX
from gitverify.ir.sorts import POINTER, U64
from gitverify.ir.terms import NULL, not_

_BUILTIN = "__builtin_"
_NEVER_RETURN = frozenset({"exit", "_exit", "_Exit", "quick_exit", "longjmp", "siglongjmp"})
_RETURN_TWICE = frozenset({"vfork", "getcontext", "savectx"})
"""Not `setjmp`: a body-less call returns anything and may change memory, which covers a jump."""


def call(ctx: Context, node: Node, is_used: bool = True) -> Place | Value:
    ctx.at = node.coord or ctx.at
    with wholes.calling(ctx, node) as made:
        return wholes.allocated(_call(ctx, node, is_used), made)


def _call(ctx: Context, node: Node, is_used: bool) -> Place | Value:
    operands = node.args.exprs if node.args else []
    if type(node.name) is not c_ast.ID:
        return _indirect(ctx, node, operands, is_used)
    spelling = node.name.name
    if form := models.form(spelling):
        return form(ctx, spelling, operands)
    symbol = ctx.scope.find(spelling)
    if symbol is None and (form := models.family_form(spelling)):
        return form(ctx, spelling, operands)
    if symbol and (symbol.kind != "linked" or symbol.type.kind != "function"):
        return _indirect(ctx, node, operands, is_used)
    name = spelling if symbol else spelling.removeprefix(_BUILTIN)
    linker = ctx.file.linker
    form = models.form(_BUILTIN + name) if name in models.TYPED_BY_HEADERS else None
    if form and symbol and all(each.is_system for each in ctx.file.source.declarations(name)):
        return form(ctx, name, operands)
    is_model = name != spelling or is_library(ctx.file, name, symbol and symbol.type)
    if is_model and (modelled := linker.library.find(name)):
        return _model(ctx, operands, name, modelled.type, is_used)
    if name != spelling and not (symbol := ctx.file.find(name)):
        raise Unsupported(f"the builtin {spelling}")
    attributes = symbol.attributes if symbol else frozenset()
    if name.lstrip("_") in _RETURN_TWICE or "returns_twice" in attributes:
        raise Unsupported(f"{name} returns twice")
    own = symbol.type if symbol else types.function_of(ctx.target.int, None)
    callee = Value(linker.address(ctx.file, name, own), types.pointer_to(own))
    values = arguments(ctx, operands)
    exposure.passed(ctx, values, own, lambda: not linker.may_define(ctx.file, name))
    never_null = ctx.file.never_null(name)
    for position, value in enumerate(values[: len(own.parameters or ())]):
        if value.type.kind == "pointer" and never_null(position):
            ctx.check(not_(eq(value.term, NULL)), Fault.PROMISE)
    result = invocation.invoke(ctx, callee, values, is_used)
    if "noreturn" in attributes or name in _NEVER_RETURN:
        ctx.jump(HALT)
    return result


def is_library(file: File, name: str, declared: Type | None) -> bool:
    """Whether a name means a modelled function, and not another that is spelt alike."""
    symbol = file.linker.library.find(name) if models.is_modelled(name) else None
    if symbol is None or file.linker.defines(file, name):
        return False
    if declared is None or declared.parameters is None:
        return True
    modelled = symbol.type
    own, known = ([each.kind for each in t.parameters or ()] for t in (declared, modelled))
    return own == known and declared.target.kind in (modelled.target.kind, "void")


def _operand(ctx: Context, node: Node) -> Value:
    found = evaluation.value(ctx, node)
    return found._replace(parts=access.parts(ctx, found)) if found.type.kind == "record" else found


def arguments(ctx: Context, operands: Sequence[Node], count: int | None = None) -> list[Value]:
    if count not in (None, len(operands)):
        raise Unsupported(f"a call with {len(operands)} arguments, where {count} are needed")
    at = ctx.at
    steps = [partial(_operand, ctx, operand) for operand in operands]
    values = sequencing.unsequenced(ctx, operands and operands[0], ",", steps, backwards=True)
    ctx.at = at
    ctx.unsettled.clear()
    return values


def _indirect(ctx: Context, node: Node, operands: Sequence[Node], is_used: bool) -> Value:
    # GCC finds the callee before it turns to the last argument.
    *values, callee = arguments(ctx, [*operands, node.name])
    exposure.passed(ctx, values, callee.type.target, lambda: False)
    return invocation.invoke(ctx, callee, values, is_used)


def _model(ctx: Context, operands: Sequence[Node], name: str, own: Type, is_used: bool) -> Value:
    values = arguments(ctx, operands, len(own.parameters or ()))
    exposure.passed(ctx, values, own, lambda: True)
    if name in ("memcmp", "bcmp"):
        _touch_whole(ctx, values)
    model = models.MODELS.get(name)
    if model is None:
        linker = ctx.file.linker
        address = linker.address(linker.library, name, own)
        return invocation.invoke(ctx, Value(address, types.pointer_to(own)), values, is_used)
    pairs = zip(values, own.parameters or (), strict=True)
    terms = [operators.convert(ctx, *pair).term for pair in pairs]
    if "size_t" in model.prototype:  # Actions take their sizes in 64 bits, whatever the target.
        is_size = ["size_t" in each for each in model.prototype.partition("(")[2].split(",")]
        terms = [cast(t, U64) if wide else t for t, wide in zip(terms, is_size, strict=True)]
    term = model.lower(ctx, *terms)
    return NOTHING if term is None else Value(cast(term, own.target.sort), own.target)


def _touch_whole(ctx: Context, values: Sequence[Value]) -> None:
    """What is compared with a literal may be a shorter string, and `memcmp` may read past it."""
    *pointers, size = (each.term for each in values)
    is_literal = [str(split(each)[0].value).startswith(STRING_PREFIX) for each in pointers]
    if any(is_literal) and size.op == "const" and size.value > 1:
        other = pointers[is_literal[0]]
        if other.sort is POINTER:
            access.load(ctx, offset(other, size.value - 1), Access(BYTE, copying=True))
