"""Lowers a function definition: its parameters, its results and the ways in which it ends."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from gitverify.analysis.escape import returns_twice
from gitverify.analysis.liveness import live_registers
from gitverify.analysis.reachability import closure
from gitverify.c.declaration import Declaration
from gitverify.c.lowering import (
    access,
    control,
    declarators,
    evaluation,
    jumps,
    scope,
    statements,
    tidy,
    types,
    uninitialised,
)
from gitverify.c.lowering.context import Context
from gitverify.c.lowering.syntax import Coord, Node, c_ast
from gitverify.c.lowering.types import Type
from gitverify.c.lowering.values import Value
from gitverify.errors import Unsupported
from gitverify.ir.ctype import Signature, leaves
from gitverify.ir.graph import (
    ENTRY,
    EXIT,
    Assign,
    Declare,
    Edge,
    Fault,
    Function,
    Load,
    Parameter,
    Store,
    written,
)
from gitverify.ir.integers import eq
from gitverify.ir.sorts import BOOL, POINTER
from gitverify.ir.terms import FALSE, NULL, TRUE, not_, var


def lower(
    file: scope.FileScope, declaration: Declaration, key: str, owner: str, condition: Node = None
) -> Function:
    """`owner` is the key that its static locals go under. A `condition` replaces the body."""
    nodes = file.parsed(declaration, with_body=condition is None)
    definition = next((node for node in nodes if type(node) is c_ast.FuncDef), None)
    if definition is None:
        raise Unsupported("a definition that cannot be parsed", declaration.file, declaration.line)
    in_memory: set[Node] = set()
    known = -1
    # Which scalars have their address taken shows only while lowering; then it starts again.
    while known != len(in_memory):
        known = len(in_memory)
        ctx = file.new_context(declaration)
        ctx.key, ctx.in_memory, ctx.at = owner, in_memory, definition.coord
        with ctx.placing_errors():
            _lower_body(ctx, definition, key, condition)
        if known == len(in_memory):
            function = _finished(ctx, definition.coord)
            in_memory.update(_resumed(ctx, function))
    return function


def _resumed(ctx: Context, function: Function) -> Iterator[Node]:
    """The locals that may have changed by the time that `setjmp` returns again."""
    edges = function.edges
    starts = [edge.target for own in edges for edge in own if returns_twice(edge.action)]
    if starts:
        later = closure(starts, lambda node: [edge.target for edge in edges[node]])
        changed = {each for node in later for edge in edges[node] for each in written(edge.action)}
        live = live_registers(function)
        for register, node in ctx.flow.declarations.items():
            if register in changed and any(register in live[start] for start in starts):
                yield node


def _lower_body(ctx: Context, definition: Node, key: str, condition: Node) -> None:
    name, at = definition.decl.name, ctx.at
    symbol = ctx.file.find(name)
    if symbol is None or symbol.type.kind != "function":
        raise Unsupported(f"the declaration of {name}")
    own, body = symbol.type, definition.body.block_items or []
    if condition:
        own = types.function_of(ctx.target.int, own.parameters, own.variadic)
        body = [c_ast.Return(c_ast.UnaryOp("!", c_ast.UnaryOp("!", condition)), at)]
    assert isinstance(own.ir, Signature)
    function = Function(key, name, at.file, at.line, own.ir)
    function.results = [
        Parameter("", leaf.path, 0, var(f"return{leaf.path}", leaf.type.sort), leaf.type)
        for leaf in leaves(own.target.passed)
    ]
    function.rest = var("...", POINTER) if own.variadic else None
    function.is_weak = "weak" in symbol.attributes
    ctx.flow = control.Flow(function, own.target)
    with statements.block(ctx):
        nodes = declarators.definition_parameters(definition)
        for position, (node, passed) in enumerate(zip(nodes, own.parameters or (), strict=False)):
            function.parameters += _receive(ctx, position, node, passed)
        never_null = ctx.file.never_null(name)
        for parameter in function.parameters:
            if (
                parameter.register.sort is POINTER
                and not parameter.path
                and never_null(parameter.position)
            ):
                ctx.check(not_(eq(parameter.register, NULL)), Fault.PROMISE)
        for item in body:
            statements.lower(ctx, item)
    if name == "main" and own.target.kind == "int":
        statements.lower(ctx, c_ast.Return(c_ast.Constant("int", "0"), ctx.at))
    ctx.flow.bare_returns.append(ctx.here)
    end = ctx.at
    jumps.resolve_gotos(ctx)
    ctx.at = end


def _receive(ctx: Context, position: int, node: Node, passed: Type) -> Iterator[Parameter]:
    own = declarators.parameter(ctx, node)
    length = _promised_length(ctx, node)
    name = ctx.unique(node.name or f".{position}.unnamed")
    place = statements.declare_local(ctx, node, name, own)
    is_direct = place.storage == "register" and own.name == passed.name
    stem = name if is_direct or place.storage != "register" else f"{name}.promoted"
    read_only = own.kind == "pointer" and "const" in own.target.qualifiers
    registers = []
    for path, leaf, _, _ in leaves(passed.passed):
        registers.append(var(stem + path, leaf.sort))
        restrict = "restrict" in own.qualifiers
        yield Parameter(name, path, position, registers[-1], leaf, restrict, read_only, length)
    if not is_direct:
        jumps.begin(ctx, place)
        if own.kind == "record":
            access.scatter(ctx, place, registers)
        else:
            access.write(ctx, place, Value(registers[0], passed))


def _promised_length(ctx: Context, node: Node) -> int | None:
    if type(node.type) is c_ast.ArrayDecl:
        found = node.type.dim and evaluation.constant(ctx, node.type.dim)
        return found.term.value if found and found.term.op == "const" else None
    with ctx.unevaluated():
        return declarators.declared(ctx, node).length


def _partial(edge: Edge, sizes: Collection[int]) -> Edge:
    """An access to a struct of such a size says nothing of the struct's other members."""
    action = edge.action
    if (
        isinstance(action, Load | Store)
        and action.access.within
        and action.access.within[1] in sizes
    ):
        return edge._replace(action=action._replace(access=action.access._replace(within=None)))
    return edge


def _finished(ctx: Context, at: Coord) -> Function:
    function = ctx.flow.function
    reachable = set(tidy.postorder(ctx.edges, ENTRY))
    if function.results and reachable.intersection(ctx.flow.bare_returns):
        function.returned = var("return?", BOOL)
    for node in ctx.flow.bare_returns:
        ctx.here = node
        if function.returned:
            ctx.emit(Assign(function.returned, FALSE))
            for result in function.results:
                ctx.emit(Assign(result.register, uninitialised.zero(result.register.sort)))
        ctx.jump(EXIT)
    uninitialised.guard_reads(ctx)
    start = ctx.here = ctx.node()
    ctx.at = at
    if function.returned:
        ctx.emit(Assign(function.returned, TRUE))
    ctx.jump(ENTRY)
    tidy.drop_idle_expiries(ctx.edges, start)
    function.casts = frozenset(ctx.casts)
    function.edges = tidy.tidied(ctx.edges, start)
    for edges in function.edges if ctx.overlaid else ():
        edges[:] = [_partial(edge, ctx.overlaid) for edge in edges]
    declared = {action.local for action in function.actions() if type(action) is Declare}
    function.locals = {term: local for term, local in ctx.locals.items() if term in declared}
    return function
