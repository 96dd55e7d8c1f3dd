"""The compiler's atomic builtins: each is an event, and does what it would with one thread."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gitverify.c.lowering import access, calls, invocation, operators
from gitverify.c.lowering.context import Context
from gitverify.c.lowering.models import special
from gitverify.c.lowering.syntax import Node
from gitverify.c.lowering.types import VOID, Type
from gitverify.c.lowering.values import NOTHING, Place, Value
from gitverify.ir.integers import cast, eq
from gitverify.ir.program import ASM_PREFIX, INERT_PREFIX
from gitverify.ir.terms import ite

_OPERATORS = {"add": "+", "sub": "-", "and": "&", "or": "|", "xor": "^"}
_UPDATE = re.compile(
    r"__(?:atomic|sync)_(fetch_(?:and_)?)?(add|sub|and|or|xor)(?:(?:_and)?_fetch)?"
)
_OPERANDS = {
    "__atomic_load_n": 2,
    "__atomic_store_n": 3,
    "__atomic_exchange_n": 3,
    "__atomic_compare_exchange_n": 6,
    "__sync_lock_test_and_set": 2,
    "__sync_bool_compare_and_swap": 3,
    "__sync_val_compare_and_swap": 3,
}


@special("__atomic_", "__sync_", "__c11_")
def _atomic(ctx: Context, name: str, operands: Sequence[Node]) -> Value:
    values = calls.arguments(ctx, operands)
    first = values[0].type if values else VOID
    held = first.target.unqualified if first.kind == "pointer" else VOID
    is_update = _UPDATE.fullmatch(name) and held.kind != "pointer" and len(values) > 1
    if not held.is_scalar or not (is_update or _OPERANDS.get(name) == len(values)):
        return _opaque(ctx, name, values, held)
    invocation.opaque_call(ctx, f"{name} {held.size}", values, [], INERT_PREFIX)
    return _effect(ctx, name, Place(values[0].term, held), values[1:])


def _effect(ctx: Context, name: str, place: Place, rest: Sequence[Value]) -> Value:
    def held(value: Value) -> Value:
        return operators.convert(ctx, value, place.type)

    if "store" in name:
        access.write(ctx, place, rest[0])
        return NOTHING
    before = access.read(ctx, place)
    if update := _UPDATE.fullmatch(name):
        # Atomic arithmetic wraps, even on signed types.
        wide = ctx.target["unsigned long long"]
        a, b = (Value(cast(each.term, wide.sort), wide) for each in (before, held(rest[0])))
        after = access.write(ctx, place, operators.binary(ctx, _OPERATORS[update[2]], a, b))
        return before if update[1] else after
    if "compare" in name:
        expected = Place(rest[0].term, place.type) if "exchange" in name else None
        matches = eq(before.term, held(access.read(ctx, expected) if expected else rest[0]).term)
        access.write(
            ctx, place, before._replace(term=ite(matches, held(rest[1]).term, before.term))
        )
        if expected:
            access.write(ctx, expected, before)
        return before if "_val_" in name else operators.from_truth(ctx, matches)
    if "load" not in name:
        access.write(ctx, place, rest[0])
    return before


def _opaque(ctx: Context, name: str, values: Sequence[Value], held: Type) -> Value:
    """Known by its name alone, so it cannot be run."""
    if name.endswith(("_n", "lock_test_and_set", "val_compare_and_swap")) or "fetch" in name:
        result = VOID if "store" in name else held
    else:
        result = held if name.startswith("__c11") and name.endswith(("load", "exchange")) else VOID
    answers = ("compare_exchange", "bool_compare", "atomic_test_and_set", "lock_free")
    result = ctx.target["_Bool"] if any(word in name for word in answers) else result
    outputs = [] if result is VOID else [result]
    prefix = INERT_PREFIX if "fence" in name or name == "__sync_synchronize" else ASM_PREFIX
    results = invocation.opaque_call(ctx, f"{name} {held.size}", values, outputs, prefix)
    return results[0] if results else NOTHING
