"""The types that declarations spell."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from gitverify.c.lowering import (
    asserts,
    evaluation,
    exposure,
    operators,
    types,
)
from gitverify.c.lowering.context import Context
from gitverify.c.lowering.layout import placed
from gitverify.c.lowering.names import Scope, Symbol
from gitverify.c.lowering.syntax import Attribute, Node, attributes_on, c_ast
from gitverify.c.lowering.types import TYPE_WORDS, VOID, Aggregate, Plan, Request, Type
from gitverify.errors import Unsupported
from gitverify.ir import integers
from gitverify.ir.ctype import Scalar
from gitverify.ir.graph import Fault
from gitverify.ir.sorts import U64
from gitverify.ir.terms import const

_QUALIFIERS = frozenset({"const", "restrict", "volatile", "_Atomic"})
_MODES = {"QI": 1, "byte": 1, "HI": 2, "SI": 4, "DI": 8, "TI": 16}
_DECLARATORS = (c_ast.TypeDecl, c_ast.PtrDecl, c_ast.ArrayDecl, c_ast.FuncDecl)


def resolve(ctx: Context, node: Node) -> Type:
    match node:
        case c_ast.TypeDecl():
            return _qualified(resolve(ctx, node.type), node.quals)
        case c_ast.IdentifierType():
            return _named(ctx, node.names)
        case c_ast.PtrDecl():
            pointer = types.pointer_to(resolve(ctx, node.type))
            return _qualified(ctx.target.with_real_size(pointer), node.quals)
        case c_ast.Typename():
            return declared(ctx, node)
        case c_ast.ArrayDecl():
            return _array(ctx, node)
        case c_ast.FuncDecl():
            return _function(ctx, node)
        case c_ast.Struct() | c_ast.Union() | c_ast.Enum():
            return _tagged(ctx, node)
        case c_ast.AttributedType():
            return resolve(ctx, node.type)
        case c_ast.TypeOf():
            return operand_type(ctx, node.expr)
    raise Unsupported(f"a type of the form {type(node).__name__}")


def operand_type(ctx: Context, node: Node) -> Type:
    """The type that `sizeof` or `typeof` is applied to."""
    if type(node) is c_ast.Typename:
        return resolve(ctx, node)
    exposure.use(own := evaluation.type_of(ctx, node))
    return ctx.target.with_real_size(own)


def _qualified(base: Type, written: list[str] | None) -> Type:
    known = _QUALIFIERS.intersection(written or ())
    return base.qualified(known | {"volatile"} if "_Atomic" in known else known)


def _named(ctx: Context, words: list[str]) -> Type:
    if words[0] in TYPE_WORDS:
        return ctx.target[" ".join(words)]
    if words[0] == "__builtin_va_list":
        return _va_list(ctx)
    try:
        symbol = ctx.scope.find(words[0])
    except Unsupported as error:
        return types.opaque(f"the type {words[0]}: {error.reason}")
    is_type = symbol and symbol.kind == "typedef"
    return symbol.type if symbol and is_type else types.opaque(f"the type {words[0]}")


def _va_list(ctx: Context) -> Type:
    """It has the real size, and a cursor over the arguments in its first word."""
    cursor = ctx.target.with_real_size(types.pointer_to(VOID))
    is_x86 = "__x86_64__" in ctx.target.macros
    if not is_x86 and ("__APPLE__" in ctx.target.macros or "__aarch64__" not in ctx.target.macros):
        return cursor
    rest = types.array_of(ctx.target.size_t, 2 if is_x86 else 3)
    tag = "struct __va_list_tag"
    members = Plan([Request("cursor", cursor), Request("reserved", rest)])
    state = ctx.file.tags.setdefault(tag, record(tag, lambda: members))
    return types.array_of(state, 1) if is_x86 else state


def attributes(declaration: Node) -> dict[str, Attribute]:
    found: dict[str, Attribute] = {}
    node = declaration
    while node is declaration or isinstance(node, (*_DECLARATORS, c_ast.AttributedType)):
        for attribute in attributes_on(node):
            if attribute == "aligned" and found.get(attribute, attribute) is not attribute:
                raise Unsupported("two alignments on one declaration")
            found[str(attribute)] = attribute
        node = getattr(node, "type", None)
    return found


def function_attributes(declaration: Node) -> frozenset[str]:
    keyword = ["noreturn"] if "_Noreturn" in declaration.funcspec else []
    return frozenset([*attributes(declaration), *keyword])


def declared(ctx: Context, node: Node) -> Type:
    """The type of a declaration or type name, as its attributes leave it."""
    found = attributes(node)
    result = resolve(ctx, node.type)
    if "vector_size" in found:
        size = _argument(ctx, found["vector_size"])
        return types.opaque("vector types", size if result.is_scalar else 0, min(size, 16))
    if "ext_vector_type" in found:
        return types.opaque("vector types")
    if "mode" in found:
        return _in_mode(ctx, result, found["mode"])
    return result


def _in_mode(ctx: Context, own: Type, attribute: Attribute) -> Type:
    mode = attribute.argument[0].text.strip("_")
    sizes = _MODES | dict.fromkeys(("word", "pointer"), ctx.target.word)
    if mode not in sizes or own.kind != "int":
        return types.opaque(f"the machine mode {mode}")
    return ctx.target.sized(sizes[mode], own.sort.signed).qualified(own.qualifiers)


def typedef(ctx: Context, node: Node) -> Type:
    result = declared(ctx, node)
    found = attributes(node)
    if isinstance(result.ir, Aggregate) and result.ir.name in ("struct", "union"):
        result.ir.name = node.name
    if "transparent_union" in found or "transparent_union" in attributes(node.type.type):
        return result.qualified(["transparent"])
    return result._replace(aligned=_alignment(ctx, found)) if "aligned" in found else result


def _argument(ctx: Context, attribute: Attribute) -> int:
    return evaluation.integer_constant(ctx, ctx.file.expression(attribute.argument))


def _alignment(ctx: Context, found: dict[str, Attribute], specifiers: Iterable[Node] = ()) -> int:
    wanted = [
        resolve(ctx, each.alignment).align
        if type(each.alignment) is c_ast.Typename
        else evaluation.integer_constant(ctx, each.alignment)
        for each in specifiers
    ]
    if (attribute := found.get("aligned")) is not None:
        wanted.append(
            _argument(ctx, attribute) if attribute.argument else ctx.target.largest_alignment
        )
    return max(wanted, default=0)


def _array(ctx: Context, node: Node) -> Type:
    element = resolve(ctx, node.type)
    if node.dim is None:
        return types.array_of(element, None)
    length = evaluation.constant(ctx, node.dim, fold_variables=ctx.scope is ctx.file)
    if length and length.term.op == "const":
        if element.extent is None:
            return types.array_of(element, length.term.value)
    elif ctx.scope is ctx.file:
        raise Unsupported("an array whose length is not a known constant")
    count = evaluation.value(ctx, node.dim)
    ctx.check(integers.le(const(0, count.term.sort), count.term), Fault.BOUNDS)
    size = integers.mul(integers.cast(count.term, U64), element.size_term)
    ctx.extents.append(ctx.saved(size))
    return types.array_of(element, None, ctx.extents[-1])


def parameter_nodes(node: Node) -> list[Node]:
    listed = node.args.params if node.args else []
    return [each for each in listed if type(each) is not c_ast.EllipsisParam]


def parameter(ctx: Context, node: Node) -> Type:
    """A parameter's type, in which arrays and functions have become pointers."""
    if type(node.type) is c_ast.ArrayDecl:
        if node.type.dim and asserts.has_effects(node.type.dim):
            raise Unsupported("a side effect in a parameter's array size")
        return _qualified(types.pointer_to(resolve(ctx, node.type.type)), node.type.dim_quals)
    result = declared(ctx, node)
    if "transparent" in result.qualifiers and result.record.members:
        return result.record.members[0].type
    return types.decayed(result)


def _function(ctx: Context, node: Node) -> Type:
    result = resolve(ctx, node.type)
    nodes = parameter_nodes(node)
    if not node.args or (nodes and type(nodes[0]) is c_ast.ID):
        return types.function_of(result, None)
    outer = ctx.scope
    ctx.scope = Scope(outer)
    parameters = []
    try:
        with ctx.unevaluated():
            for each in nodes:
                parameters.append(parameter(ctx, each))
                register = ctx.temporary(parameters[-1].sort)
                ctx.scope.names[each.name] = Symbol("register", parameters[-1], register)
    finally:
        ctx.scope = outer
    variadic = len(nodes) < len(node.args.params)
    return types.function_of(result, [p for p in parameters if p.kind != "void"], variadic)


def definition_parameters(definition: Node) -> list[Node]:
    """The declaration of each parameter of a function definition, in either style."""
    listed = {each.name: each for each in definition.param_decls or ()}

    def implicit(name: str) -> Node:
        spelling = c_ast.TypeDecl(name, [], None, c_ast.IdentifierType(["int"]))
        return c_ast.Decl(name, [], [], [], [], spelling, None, None, definition.coord)

    return [
        (listed.get(each.name) or implicit(each.name)) if type(each) is c_ast.ID else each
        for each in parameter_nodes(definition.decl.type)
    ]


def defined_function(ctx: Context, definition: Node) -> Type:
    """A K&R definition takes its parameters promoted."""
    result = declared(ctx, definition.decl)
    if result.parameters is not None:
        return result
    own = [parameter(ctx, each) for each in definition_parameters(definition)]
    return types.function_of(result.target, [operators.argument_type(ctx, p) for p in own])


def tag_of(node: Node) -> str:
    return f"{type(node).__name__.lower()} {node.name or ''}".rstrip()


def record(tag: str, members: Callable[[], Plan | None]) -> Type:
    return Type("record", Aggregate(tag, tag.startswith("union"), members, placed))


def _tagged(ctx: Context, node: Node) -> Type:
    home, tag = ctx.scope, tag_of(node)
    is_enum = type(node) is c_ast.Enum
    if node in home.defined:
        return home.defined[node]
    if (node.values if is_enum else node.decls) is None or (
        home is ctx.file and node.name and not is_enum
    ):
        if found := home.find_tag(tag):
            return found
        if is_enum:
            return types.opaque(f"{tag} is incomplete")
        owner = home if hasattr(ctx, "flow") else ctx.file
        return owner.tags.setdefault(tag, record(tag, lambda: None))
    if is_enum:
        result = _enumeration(ctx, node)
    elif home is ctx.file:
        result = record(tag, lambda: plan(type(ctx)(ctx.file, node.coord, ctx.packing), node))
        ctx.file.records.append(result.record)
    else:
        result = home.tags.get(tag) or record(tag, lambda: None)
    home.defined[node] = result
    if node.name:
        home.tags[tag] = result
    if not is_enum and home is not ctx.file:
        result.record.complete(lambda: plan(ctx, node))
    return result


def plan(ctx: Context, node: Node) -> Plan:
    found = attributes(node)
    with ctx.placing_errors():
        for name in found.keys() & {"scalar_storage_order", "ms_struct"}:
            raise Unsupported(f"the attribute {name}")
        requests = list(_requests(ctx, node, "packed" in found))
    macros = ctx.target.macros
    is_arm = ("__aarch64__" in macros or "__arm__" in macros) and "__APPLE__" not in macros
    return Plan(requests, _alignment(ctx, found), ctx.packing, is_arm)


def _requests(ctx: Context, node: Node, packed: bool) -> Iterator[Request]:
    for member in node.decls:
        if type(member) is not c_ast.Decl:
            continue
        is_bare = not isinstance(member.type, _DECLARATORS)
        own = declared(ctx, member)
        if is_bare and (own.kind != "record" or getattr(member.type, "name", True)):
            continue
        own = _qualified(own, member.quals) if is_bare else own
        found = attributes(member)
        width = member.bitsize and evaluation.integer_constant(ctx, member.bitsize)
        aligned = _alignment(ctx, found, member.align or ())
        yield Request(member.name or "", own, width, packed or "packed" in found, aligned)


def enumerator_names(node: Node) -> list[str]:
    return [each.name for each in node.values.enumerators]


def _enumeration(ctx: Context, node: Node) -> Type:
    target, names = ctx.target, ctx.scope.names
    fixed = node.underlying_type and resolve(ctx, node.underlying_type)
    values: dict[str, int] = {}
    number, own = -1, target.int
    for each in node.values.enumerators:
        number += 1
        if each.value:
            number = evaluation.integer_constant(ctx, each.value)
        if -(2**31) <= number < 2**31:
            own = target.int
        elif each.value:
            own = evaluation.type_of(ctx, each.value)
        values[each.name] = number
        names[each.name] = Symbol("constant", fixed or own, const(number, own.sort))
    low, high = min(values.values()), max(values.values())
    is_short = target.short_enums or "packed" in attributes(node)
    candidates = (target.sized(size, low < 0) for size in (1, 2, 4, 8, 16)[0 if is_short else 2 :])
    base: Type = fixed or next(
        t for t in candidates if t.scalar.sort.low <= low and high <= t.scalar.sort.high
    )
    if mode := attributes(node).get("mode"):
        base = _in_mode(ctx, base, mode)
    assert isinstance(base.scalar, Scalar)
    result = base._replace(ir=base.scalar._replace(enumerators=tuple(values.items())))
    for name, number in values.items():
        if fixed or names[name].type is not target.int:
            names[name] = Symbol("constant", result, const(number, result.sort))
    return result
