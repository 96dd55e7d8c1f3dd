"""Initialisers: matched to the parts of an object, then stored or turned into an image."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

from gitverify.c.lowering import (
    access,
    declarators,
    evaluation,
    exposure,
    literals,
    operators,
    types,
)
from gitverify.c.lowering.context import Context
from gitverify.c.lowering.control import Life
from gitverify.c.lowering.syntax import Node, c_ast, range_ends
from gitverify.c.lowering.types import RETYPED, UNPAIRED, Type
from gitverify.c.lowering.uninitialised import zero
from gitverify.c.lowering.values import Place, Value
from gitverify.errors import Unsupported
from gitverify.ir.graph import Copy, Fill
from gitverify.ir.integers import cast, offset, split
from gitverify.ir.memory import to_bits
from gitverify.ir.program import Image, Variable
from gitverify.ir.sorts import EXTENDED, POINTER, U8, U64
from gitverify.ir.terms import Term, address_of, const

_LARGEST_IMAGE = 1 << 28


class _Part(NamedTuple):
    type: Type
    offset: int
    bits: tuple[int, int] | None = None

    @property
    def span(self) -> tuple[int, int]:
        """Its first bit, and the bit after its last."""
        first, width = self.bits or (0, 8 * self.type.size)
        return 8 * self.offset + first, 8 * self.offset + first + width

    def child(self, index: int) -> _Part | None:
        if self.type.kind == "array":
            element, length = self.type.target, self.type.length
            is_inside = length is None or index < length
            return _Part(element, self.offset + index * element.size) if is_inside else None
        self.type.record.require_complete()
        for _, own, start, bits in self.type.record.members[index : index + 1]:
            if self.type.record.is_union:
                exposure.union(self.type)
            marks = self.type.qualifiers & {UNPAIRED, RETYPED}
            return _Part(own.qualified(marks), self.offset + start, bits)
        return None


def _is_text(own: Type, node: Node) -> bool:
    is_string = type(node) is c_ast.Constant and node.type == "string"
    return is_string and own.kind == "array" and own.target.kind == "int"


class _Matcher:
    """Pairs each expression of an initialiser with the scalar, struct or string that it sets."""

    def __init__(self, ctx: Context, whole: Type, initialiser: Node) -> None:
        self.ctx = ctx
        self.items: list[tuple[_Part, Node]] = []
        self._end = 0
        self._chosen: dict[tuple[int, object], int] = {}
        self.length = self._match(_Part(whole, 0), initialiser)

    def _forget(self, part: _Part) -> None:
        """A later initialiser replaces the earlier ones of the same part."""
        start, end = part.span
        if start < self._end:
            self.items = [i for i in self.items if i[0].span[0] < start or i[0].span[1] > end]

    def _match(self, part: _Part, node: Node) -> int:
        """Returns how many elements an array gets."""
        is_list = type(node) is c_ast.InitList
        self._forget(part)
        if is_list and node.exprs and (part.type.is_scalar or _is_text(part.type, node.exprs[0])):
            return self._match(part, node.exprs[0])
        if is_list:
            return self._match_list(part, node)
        length = 0
        if _is_text(part.type, node):
            length = literals.string(node.value, self.ctx.target)[1].length or 0
            if part.type.length is None:
                part = part._replace(type=types.array_of(part.type.target, length))
        self.items.append((part, node))
        self._end = max(self._end, part.span[1])
        return length

    def _match_list(self, whole: _Part, node: Node) -> int:
        length = 0
        # For each aggregate that is being filled, the position that comes next.
        stack = [(whole, 0)]
        for path, item in self._designated(whole, node):
            if path:
                stack = [(whole, path[0])]
                for position in path[1:]:
                    stack.append((self._take(stack), position))
            while stack and stack[-1][0].child(stack[-1][1]) is None:
                stack.pop()
            if not stack:
                stack = [(whole, 1 << 64)]
                continue
            if not path and stack[-1][0].type.kind == "record":
                stack[-1][0].type.record.is_listed = True
            part = self._take(stack)
            while type(item) is not c_ast.InitList and not self._takes_whole(part.type, item):
                stack.append((part, 0))
                part = self._take(stack)
            self._match(part, item)
            length = max(length, stack[0][1])
        return length

    def _take(self, stack: list[tuple[_Part, int]]) -> _Part:
        parent, position = stack[-1]
        if (part := parent.child(position)) is None:
            raise Unsupported("an initialiser for a part that does not exist")
        stack[-1] = parent, position + 1
        if parent.type.kind == "record" and parent.type.record.is_union:
            stack[-1] = parent, len(parent.type.record.members)
            if self._chosen.get((parent.offset, parent.type.ir), position) != position:
                self._forget(parent)
            self._chosen[parent.offset, parent.type.ir] = position
        return part

    def _takes_whole(self, own: Type, item: Node) -> bool:
        if own.kind == "record":
            is_literal = type(item) is c_ast.Constant
            return not is_literal and evaluation.type_of(self.ctx, item).ir is own.ir
        return own.kind != "array" or _is_text(own, item)

    def _designated(self, whole: _Part, node: Node) -> Iterator[tuple[tuple[int, ...], Node]]:
        for item in node.exprs:
            if type(item) is not c_ast.NamedInitializer:
                yield (), item
                continue
            own = whole.type
            steps: list[range] = []
            for designator in item.name:
                if type(designator) is c_ast.ArrayDesignator:
                    ends = range_ends(designator.expr)
                    first, last = (evaluation.integer_constant(self.ctx, end) for end in ends)
                    steps.append(range(first, last + 1))
                    own = own.target
                else:
                    for position in own.record.path(designator.name):
                        steps.append(range(position, position + 1))
                        own = own.record.members[position].type
            yield from ((path, item.expr) for path in product(*steps))


def sized(ctx: Context, declared: Type, initialiser: Node) -> Type:
    """The declared type, with the length that the initialiser gives an array."""
    if declared.kind != "array" or declared.length is not None or not initialiser:
        return declared
    return types.array_of(declared.target, _Matcher(ctx, declared, initialiser).length)


def initialise(ctx: Context, place: Place, initialiser: Node) -> None:
    """Give a local its first value."""
    own = place.type
    items = _Matcher(ctx, own, initialiser).items
    if own.is_scalar:
        first = evaluation.value(ctx, items[0][1]) if items else Value(zero(own.sort), own)
        access.write(ctx, place, first)
        return
    stored = (item for item in items if not (item[0].bits or UNPAIRED in item[0].type.qualifiers))
    covered = sum(_stored_size(ctx, *item) for item in stored)
    if covered != own.size or any(a[0].span[1] > b[0].span[0] for a, b in pairwise(items)):
        ctx.emit(Fill(place.term, const(0, U8), own.size_term))
    values: dict[Node, Value] = {}
    for part, node in items:
        address = offset(place.term, part.offset)
        if node not in values:
            values[node] = evaluation.value(ctx, node)
        target = Place(address, part.type, bits=part.bits)
        if not _is_text(part.type, node):
            access.write(ctx, target, values[node])
        elif not exposure.is_dropped(ctx, target, values[node]):
            ctx.emit(Copy(address, values[node].term, const(_stored_size(ctx, part, node), U64)))
        ctx.unsettled.clear()


def _stored_size(ctx: Context, part: _Part, node: Node) -> int:
    if _is_text(part.type, node):
        return min(part.type.size, len(literals.string(node.value, ctx.target)[0]))
    return part.type.size


def compound_literal(ctx: Context, node: Node) -> Place:
    own = sized(ctx, declarators.resolve(ctx, node.type), node.init)
    if ctx.is_constant and ctx.scope is ctx.file:
        if node not in ctx.statics:
            define_static(ctx, node, "(literal)")
            fill_static(ctx, node, "(literal)", own)
        return Place(ctx.statics[node], own, is_bounded=True)
    place = access.scratch(ctx, own, ".literal")
    initialise(ctx, place, node.init)
    if hasattr(ctx, "flow"):
        ctx.flow.lives += (Life(place, is_named=False),)
    return place


def define_static(ctx: Context, node: Node, name: str) -> Term:
    """The address of an object of static duration that belongs to the function or variable."""
    if node not in ctx.statics:
        key = f"{ctx.key}.{name}"
        earlier = sum(term.value.partition("#")[0] == key for term in ctx.statics.values())
        ctx.statics[node] = address_of(f"{key}#{earlier + 1}" if earlier else key)
    return ctx.statics[node]


def fill_static(ctx: Context, node: Node, name: str, own: Type) -> None:
    made: Variable | Unsupported
    try:
        made = variable(name, own, image(ctx, own, node.init), internal=True)
    except Unsupported as error:
        made = error
    ctx.file.linker.adopt(ctx.statics[node].value, made)


def variable(name: str, own: Type, data: Image | None, internal: bool) -> Variable:
    read_only = "const" in own.qualifiers and not access.is_volatile(own)
    return Variable(name, own.passed if own.is_scalar else own.ir, data, read_only, internal)


def image(ctx: Context, own: Type, initialiser: Node) -> Image:
    with ctx.placing_errors():
        if own.size > _LARGEST_IMAGE:
            raise Unsupported(f"a variable of {own.size} bytes")
        data = bytearray(own.size)
        pointers: dict[int, Term] = {}
        outer, ctx.is_constant = ctx.is_constant, True
        try:
            with ctx.unevaluated():
                if initialiser:
                    _draw(ctx, _Part(own, 0), initialiser, data, pointers)
        finally:
            ctx.is_constant = outer
    return Image(bytes(data), tuple(sorted(pointers.items())))


def _draw(
    ctx: Context, whole: _Part, initialiser: Node, data: bytearray, pointers: dict[int, Term]
) -> None:
    for part, node in _Matcher(ctx, whole.type, initialiser).items:
        if UNPAIRED in part.type.qualifiers and RETYPED not in part.type.qualifiers:
            continue
        exposure.use(part.type)
        part = part._replace(offset=whole.offset + part.offset)
        first, end = part.span
        start, stop = first // 8, (end + 7) // 8
        data += bytes(max(0, stop - len(data)))
        if _is_text(part.type, node):
            text = literals.string(node.value, ctx.target)[0][: stop - start]
            data[start : start + len(text)] = text
            continue
        if type(node) is c_ast.CompoundLiteral and not part.type.is_scalar:
            _draw(ctx, part, node.init, data, pointers)
            continue
        before = ctx.here
        term = operators.convert(ctx, evaluation.value(ctx, node), part.type).term
        if ctx.here != before or not part.type.is_scalar or term.sort is EXTENDED:
            raise Unsupported("an initialiser that cannot be computed")
        term = cast(term, part.type.scalar.sort)
        if term.op == "const":
            mask = (1 << end - first) - 1 << first % 8
            known = int.from_bytes(data[start:stop], "little") & ~mask
            bits = known | to_bits(term).value << first % 8 & mask
            data[start:stop] = bits.to_bytes(stop - start, "little")
        elif part.type.size == 8 and _is_address(pointer := cast(term, POINTER)):
            pointers[start] = pointer
        else:
            raise Unsupported("an initialiser that cannot be computed")


def _is_address(term: Term) -> bool:
    root, moved = split(term)
    return root.op == "object" and moved.op == "const"
