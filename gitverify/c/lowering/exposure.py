"""Refuses code that could tell a merged layout from the real one.

Such code looks at the bytes of a struct that changed, or reads a member that has no partner. It
raises `Unsupported`, and can still be lowered in the real layouts. Where no struct is merged,
nothing here has any effect.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gitverify.c.lowering import types
from gitverify.c.lowering.context import Context
from gitverify.c.lowering.syntax import Node
from gitverify.c.lowering.types import RETYPED, UNPAIRED, Type, has_pointers, innermost
from gitverify.c.lowering.values import Place, Value
from gitverify.errors import Unsupported


def is_merged(own: Type) -> bool:
    own = innermost(own)
    return own.kind == "record" and own.record.is_merged


def refuse(deed: str, own: Type) -> None:
    if is_merged(own):
        raise Unsupported(f"{deed} {innermost(own).record.name}, whose layout changed")


def use(own: Type) -> None:
    """The value or the address of a place of this type is needed."""
    if RETYPED in own.qualifiers:
        raise Unsupported("it uses a struct member whose type or name changed")
    if UNPAIRED in own.qualifiers:
        raise Unsupported("it reads a struct member that only one version has")


def is_dropped(ctx: Context, place: Place, value: Value) -> bool:
    """Whether a store is to a member that the other version lacks, so that nobody compares it."""
    if place.type.qualifiers.isdisjoint((UNPAIRED, RETYPED)):
        return False
    if place.type.qualifiers & {RETYPED, "volatile"}:
        use(place.type)
    # The only pointer to a new block must not be lost: that would look like a leak.
    is_parameter = hasattr(ctx, "flow") and any(
        value.term is each.register for each in ctx.flow.function.parameters
    )
    is_code = place.type.kind == "pointer" and place.type.target.kind == "function"
    is_borrowed = is_parameter or is_code or value.term.op in ("const", "object")
    if has_pointers(place.type) and not is_borrowed:
        raise Unsupported("it keeps a pointer in a struct member that only one version has")
    return True


def is_idle_update(ctx: Context, node: Node, place: Place) -> bool:
    """Whether `++` or `+=` on such a member can neither fault nor be seen."""
    own = place.type
    wraps = own.kind == "int" and not own.sort.signed and own.size >= 4 and not place.bits
    return UNPAIRED in own.qualifiers and wraps and node is ctx.discarded


def union(own: Type) -> None:
    for each in own.record.members:
        refuse("it uses a union that holds", each.type)


def member(whole: Place) -> None:
    """A member of this place is named."""
    if not whole.type.record.is_merged:
        return
    if whole.type.record.is_union:
        union(whole.type)
    if whole.type.record.is_fixed:
        refuse("it relies on the real layout of", whole.type)
    elif whole.term.op == "const":
        refuse("it takes an offset in", whole.type)
    elif "volatile" in whole.type.qualifiers and not has_pointers(whole.type):
        refuse("it makes a volatile access to", whole.type)


def measured(ctx: Context, node: Node, own: Type) -> None:
    if node not in ctx.harmless_sizes:
        refuse("it takes the size of", own)


def converted(ctx: Context, value: Value, to: Type) -> Type:
    """The type of a converted scalar. A `void *` remembers what it pointed to."""
    source = value.type
    if not ctx.file.has_twin or value.term.op == "const" or to.name == "_Bool":
        return to
    if source.kind != "pointer" or to.kind != "pointer":
        for each in (source, to):
            if each.kind == "pointer":
                refuse("it converts between a number and a pointer to", each.origin or each.target)
        return to
    old, new = innermost(source.target), innermost(to.target)
    origin = innermost(source.origin or old)
    if new.kind == "void":
        # What takes the `void *` may take it for the first member.
        is_handle = has_pointers(origin) and (origin.kind != "record" or _keeps_head(origin))
        if not ctx.is_handling_whole and not is_handle:
            refuse("it makes a `void *` of", origin)
        return to._replace(origin=None if origin.kind == "void" else origin)
    if origin.kind == "void":
        # A struct that holds pointers is no image of outside data, so this is a mere handle.
        if not has_pointers(new):
            refuse("it takes a `void *` for", new)
    elif old.ir != new.ir and not (_starts_with(origin, new) or _starts_with(new, origin)):
        refuse("it casts a pointer to", origin)
        refuse("it casts a pointer to", new)
    return to


def passed(
    ctx: Context, values: Sequence[Value], callee: Type, is_foreign: Callable[[], bool]
) -> None:
    """A function with no body sees the real layout. So does one given a `void *` and a length."""
    if not ctx.file.has_twin or ctx.is_handling_whole:
        return
    exchanged = [own for value in values for own in _objects_of(value.type)]
    exchanged += _objects_of(callee.inner) if callee.inner else []
    if (merged := next(filter(is_merged, exchanged), None)) and is_foreign():
        refuse("it shares with outside code", merged)
    for position, (value, to) in enumerate(zip(values, callee.parameters or (), strict=False)):
        if value.type.kind == to.kind == "pointer" and to.target.kind == "void":
            has_length = any(each.type.kind == "int" for each in values[position + 1 :])
            own = value.type.origin or value.type.target
            if has_length:
                refuse("it passes the bytes of", own)


def shown(own: Type) -> None:
    """Code that is not compiled with the change is given a value of this type, or defines it."""
    for each in _objects_of(own):
        refuse("it shares with outside code", each)


def _objects_of(own: Type) -> list[Type]:
    """What a value is or points to, and what that points to in turn unless it is a handle."""
    if own.kind == "pointer" and own.origin and own.target.kind == "void":
        return [own.origin]
    first = innermost(own.target if own.kind == "pointer" else own)
    members = first.record.members if first.kind == "record" else ()
    return [first, *(each.type.target for each in members if each.type.kind == "pointer")]


def _keeps_head(own: Type) -> bool:
    members = own.record.members
    first = innermost(members[0].type) if members else types.VOID
    return own.record.keeps_head and (first.kind != "record" or _keeps_head(first))


def _starts_with(whole: Type, part: Type) -> bool:
    """Whether a struct is the other, or starts with it in both versions."""
    if whole.ir == part.ir:
        return True
    if whole.kind != "record" or part.kind != "record" or whole.record.is_union:
        return False
    members = whole.record.members
    return bool(members) and whole.record.keeps_head and _starts_with(members[0].type, part)
