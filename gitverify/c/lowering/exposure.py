"""Refuses code that could tell a merged layout from the real one.

Such code looks at the bytes of a struct that changed, or reads a member that has no partner. It
raises `Unsupported`, and can still be lowered in the real layouts. Where no struct is merged,
nothing here has any effect.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from gitverify.c.lowering import declarators, expressions, types
from gitverify.c.lowering.context import Context, Place, Value
from gitverify.c.lowering.syntax import Node, c_ast
from gitverify.c.lowering.types import RETYPED, UNPAIRED, Type, has_pointers, innermost
from gitverify.errors import Unsupported

_ALLOCATES = re.compile(r"(?i)(?<!de)alloc")
_RELEASES = re.compile(r"(?i)free(?!z)|dealloc")
_OBJECTS = {"memcpy": 2, "memmove": 2, "memset": 1, "bzero": 1, "explicit_bzero": 1}
"""How many of the first arguments are objects. The last is their size."""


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


def quotient(ctx: Context, node: Node) -> None:
    """An array's length, as a quotient of two sizes, is the same in any layout."""
    if ctx.file.twin and node.op == "/" and _is_size(node.left) and _is_size(node.right):
        whole, part = (_measure(ctx, side) for side in (node.left, node.right))
        if whole.ir is part.ir:
            ctx.harmless_sizes |= {node.left, node.right}


def pointer_to_part(ctx: Context, node: Node, pointer: Type) -> Type:
    """The type of `&node`. Cast to another, a member's address leads to its neighbours."""
    if not ctx.file.twin or type(node) is not c_ast.StructRef:
        return pointer
    whole = expressions.type_of(ctx, node.name)
    whole = whole.target if node.type == "->" else whole
    return pointer._replace(origin=whole) if is_merged(whole) else pointer


def converted(ctx: Context, value: Value, to: Type) -> Type:
    """The type of a converted scalar. A `void *` remembers what it pointed to."""
    source = value.type
    if not ctx.file.twin or value.term.op == "const" or to.name == "_Bool":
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


@contextmanager
def calling(ctx: Context, node: Node) -> Iterator[list[Type]]:
    """Allows for calls that treat objects as wholes. It gives what an allocation is sized for."""
    operands = node.args.exprs if node.args else []
    name = _callee_name(node.name).removeprefix("__builtin_") if ctx.file.twin else ""
    made: list[Type] = []
    sizes: list[Node] = []
    if _ALLOCATES.search(name) and not _has_size_classes(ctx, name):
        sizes = [size for operand in operands for size in _sizes(operand, ("*", "+"))]
        made = [_measure(ctx, size) for size in sizes] or [ctx.target["char"]]
    elif name in _OBJECTS and len(operands) > _OBJECTS[name]:
        sizes = _whole_sizes(ctx, operands, _OBJECTS[name])
    ctx.harmless_sizes.update(sizes)
    outer = ctx.is_handling_whole
    ctx.is_handling_whole = bool(made or sizes or _RELEASES.search(name))
    try:
        yield made
    finally:
        ctx.is_handling_whole = outer


def allocated(result: Place | Value, made: Sequence[Type]) -> Place | Value:
    if not made or not isinstance(result, Value):
        return result
    if result.type.kind != "pointer":
        for each in made:
            refuse("it takes the size of", each)
    elif result.type.target.kind == "void":
        return result._replace(type=result.type._replace(origin=max(made, key=is_merged)))
    elif not is_merged(result.type.target):
        for each in made:
            refuse("it takes the size of", each)
    return result


def passed(
    ctx: Context, values: Sequence[Value], callee: Type, is_foreign: Callable[[], bool]
) -> None:
    """A function with no body sees the real layout. So does one given a `void *` and a length."""
    if not ctx.file.twin or ctx.is_handling_whole:
        return
    if any(is_merged(_object_of(value)) for value in values) and is_foreign():
        for value in values:
            shown(value)
    for position, (value, to) in enumerate(zip(values, callee.parameters or (), strict=False)):
        if value.type.kind == to.kind == "pointer" and to.target.kind == "void":
            has_length = any(each.type.kind == "int" for each in values[position + 1 :])
            own = value.type.origin or value.type.target
            if has_length:
                refuse("it passes the bytes of", own)


def shown(value: Value) -> None:
    """Code that is not compiled with the change is given this value."""
    refuse("it passes to outside code", _object_of(value))


def _object_of(value: Value) -> Type:
    own = value.type
    if own.kind != "pointer":
        return own
    return own.origin if own.origin and own.target.kind == "void" else own.target


def _keeps_head(own: Type) -> bool:
    members = own.record.members
    first = innermost(members[0].type) if members else types.VOID
    return own.record.keeps_head and (first.kind != "record" or _keeps_head(first))


def _has_size_classes(ctx: Context, name: str) -> bool:
    """Whether it is an allocator in this unit that holds a parameter against a limit."""
    for declaration in filter(lambda each: each.has_body, ctx.file.source.declarations(name)):
        parameters = "|".join(re.findall(r"(\w+)\s*[,)]", declaration.head))
        test = rf"\b(?:{parameters}) [<>]=? (?:\( )*(?:[1-9]|0x|sizeof)"
        if re.search(test, " ".join(declaration.words)):
            return True
    return False


def _callee_name(node: Node) -> str:
    while type(node) is c_ast.UnaryOp:
        node = node.expr
    node = node.field if type(node) is c_ast.StructRef else node
    return node.name if type(node) is c_ast.ID else ""


def _is_size(node: Node) -> bool:
    return type(node) is c_ast.UnaryOp and node.op == "sizeof"


def _measure(ctx: Context, size: Node) -> Type:
    return innermost(declarators.operand_type(ctx, size.expr))


def _sizes(node: Node, operators: Sequence[str]) -> Iterator[Node]:
    if _is_size(node):
        yield node
    elif type(node) is c_ast.BinaryOp and node.op in operators:
        yield from _sizes(node.left, operators)
        yield from _sizes(node.right, operators)


def _whole_sizes(ctx: Context, operands: Sequence[Node], objects: int) -> list[Node]:
    """The `sizeof` of a call that clears objects, or copies them to others of their type."""
    sizes = list(_sizes(operands[-1], ("*",)))
    filling = (expressions.constant(ctx, each) for each in operands[objects:-1])
    if len(sizes) != 1 or not all(b and b.term.op == "const" and not b.term.value for b in filling):
        return []
    own = _measure(ctx, sizes[0])
    for node in operands[:objects]:
        while type(node) is c_ast.Cast:
            node = node.expr
        outer, ctx.is_handling_whole = ctx.is_handling_whole, True
        pointer = types.decayed(expressions.type_of(ctx, node))
        ctx.is_handling_whole = outer
        target = innermost(pointer.inner or pointer)
        if pointer.origin and is_merged(pointer.origin):
            # It is a `void *`, or a member's address, and then one member's size is all there is.
            fits = target.ir == own.ir and operands[-1] is sizes[0]
            if not (fits or (target.kind == "void" and pointer.origin.ir == own.ir)):
                return []
        elif target.ir != own.ir and (is_merged(own) or is_merged(target)):
            return []
    return sizes


def _starts_with(whole: Type, part: Type) -> bool:
    """Whether a struct is the other, or starts with it in both versions."""
    if whole.ir == part.ir:
        return True
    if whole.kind != "record" or part.kind != "record" or whole.record.is_union:
        return False
    members = whole.record.members
    return bool(members) and whole.record.keeps_head and _starts_with(members[0].type, part)
