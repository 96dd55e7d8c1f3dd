"""Emits a call, once its callee and arguments have values."""

from __future__ import annotations

from collections.abc import Sequence
from hashlib import blake2b

from gitverify.c.lowering import (
    access,
    exposure,
    models,
    operators,
    types,
)
from gitverify.c.lowering.context import Context
from gitverify.c.lowering.types import VOID
from gitverify.c.lowering.values import NOTHING, Value
from gitverify.errors import Unsupported
from gitverify.ir.ctype import Field, Record, Signature, leaves
from gitverify.ir.graph import Call
from gitverify.ir.integers import cast
from gitverify.ir.program import ASM_PREFIX
from gitverify.ir.terms import NULL, Term, address_of


def invoke(ctx: Context, callee: Value, values: Sequence[Value], is_used: bool) -> Value:
    own = callee.type.target
    if own.kind != "function":
        raise Unsupported(own.reason or "a call of something that is not a function")
    wanted = list(own.parameters or ())
    if len(values) < len(wanted):
        raise Unsupported("a call with too few arguments")
    if own.variadic or own.parameters is None:
        wanted += [operators.argument_type(ctx, each.type) for each in values[len(wanted) :]]
    terms: list[Term] = []
    read_only: list[int] = []
    for value, parameter in zip(values, wanted, strict=False):
        if parameter.kind == "pointer" and "const" in parameter.target.qualifiers:
            read_only.append(len(terms))
        terms += access.parts(ctx, operators.convert(ctx, value, parameter))
    result = own.target
    signature = Signature(result.passed, tuple([each.passed for each in wanted]), own.variadic)
    parts = leaves(result.passed) if is_used else ()
    targets = tuple([ctx.temporary(leaf.type.sort) for leaf in parts])
    key = callee.term.value if callee.term.op == "object" else "*"
    if models.only_reads(key):
        ctx.effects.append(("memory", None))
    else:
        ctx.affect(("call", key.rpartition(":")[2]))
    ctx.emit(Call(targets, callee.term, tuple(terms), signature, tuple(read_only)))
    if result.kind == "void" or not is_used:
        return NOTHING
    return Value(NULL, result, targets) if result.kind == "record" else Value(targets[0], result)


def opaque_call(
    ctx: Context,
    description: str,
    inputs: Sequence[Value],
    outputs: Sequence[types.Type],
    prefix: str = ASM_PREFIX,
) -> list[Value]:
    """A call to a function that is known by its description alone."""
    digest = blake2b(description.encode(), digest_size=8).hexdigest()
    result = Record("asm outputs", is_union=False)
    result.fields = tuple(Field(f"o{n}", own.scalar, 16 * n) for n, own in enumerate(outputs))
    result.size = 16 * len(outputs)
    returned = result if len(outputs) > 1 else outputs[0].scalar if outputs else VOID.ir
    targets = tuple(ctx.temporary(own.scalar.sort) for own in outputs)
    terms = tuple(term for value in inputs for term in access.parts(ctx, value))
    signature = Signature(returned, tuple(value.type.passed for value in inputs))
    for value in inputs:
        exposure.shown(value.type)
    ctx.affect(("call", "asm"))
    ctx.emit(
        Call(
            targets,
            address_of(prefix + digest),
            terms,
            signature,
        )
    )
    return [Value(cast(t, own.sort), own) for t, own in zip(targets, outputs, strict=True)]
