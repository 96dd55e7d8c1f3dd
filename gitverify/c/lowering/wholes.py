"""Code that treats merged structs as wholes, which any layout suits. See `exposure`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gitverify.c.lowering import declarators, evaluation, types
from gitverify.c.lowering.context import Context
from gitverify.c.lowering.exposure import is_merged, refuse
from gitverify.c.lowering.syntax import Node, c_ast
from gitverify.c.lowering.types import Type, innermost
from gitverify.c.lowering.values import Place, Value

_ALLOCATES = re.compile(r"(?i)(?<!de)alloc")
_RELEASES = re.compile(r"(?i)free(?!z)|dealloc")
_OBJECTS = {"memcpy": 2, "memmove": 2, "memset": 1, "bzero": 1, "explicit_bzero": 1}
"""How many of the first arguments are objects. The last is their size."""


def quotient(ctx: Context, node: Node) -> None:
    """An array's length, as a quotient of two sizes, is the same in any layout."""
    if ctx.file.has_twin and node.op == "/" and _is_size(node.left) and _is_size(node.right):
        whole, part = (_measure(ctx, side) for side in (node.left, node.right))
        if whole.ir is part.ir:
            ctx.harmless_sizes |= {node.left, node.right}


def pointer_to_part(ctx: Context, node: Node, pointer: Type) -> Type:
    """The type of `&node`. Cast to another, a member's address leads to its neighbours."""
    if not ctx.file.has_twin or type(node) is not c_ast.StructRef:
        return pointer
    whole = evaluation.type_of(ctx, node.name)
    whole = whole.target if node.type == "->" else whole
    return pointer._replace(origin=whole) if is_merged(whole) else pointer


@contextmanager
def calling(ctx: Context, node: Node) -> Iterator[list[Type]]:
    """Allows for calls that treat objects as wholes. It gives what an allocation is sized for."""
    operands = node.args.exprs if node.args else []
    name = _callee_name(node.name).removeprefix("__builtin_") if ctx.file.has_twin else ""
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
    filling = (evaluation.constant(ctx, each) for each in operands[objects:-1])
    if len(sizes) != 1 or not all(b and b.term.op == "const" and not b.term.value for b in filling):
        return []
    own = _measure(ctx, sizes[0])
    for node in operands[:objects]:
        while type(node) is c_ast.Cast:
            node = node.expr
        outer, ctx.is_handling_whole = ctx.is_handling_whole, True
        pointer = types.decayed(evaluation.type_of(ctx, node))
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
