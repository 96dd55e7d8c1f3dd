"""A program as temporal properties see it: with each statement marked, and with their atoms."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from functools import cached_property

from gitverify.c.declaration import Declaration
from gitverify.c.lowering import evaluation, operators, syntax, tidy
from gitverify.c.lowering.scope import FileScope
from gitverify.c.lowering.syntax import Node, c_ast
from gitverify.errors import Unsupported, UsageError
from gitverify.ir.ctl import STEP
from gitverify.ir.ctype import BYTE, VOID, Signature
from gitverify.ir.graph import ENTRY, EXIT, Assign, Call, Function, Parameter
from gitverify.ir.rewritten import opened
from gitverify.ir.sorts import BOOL
from gitverify.ir.terms import address_of, var
from gitverify.program import startup
from gitverify.program.expansion import expanded
from gitverify.program.source import SourceProgram
from gitverify.program.unit import Unit

_EFFECTS = ("++", "--", "p++", "p--")
_NOT_STEPS = (c_ast.EmptyStatement, c_ast.Typedef, c_ast.StaticAssert, c_ast.AttributeDeclaration)


def _mark(node: Node) -> Node:
    return c_ast.FuncCall(c_ast.ID(STEP, node.coord), None, node.coord)


def _marked_test(test: Node, owner: Node) -> Node:
    test = test or c_ast.Constant("int", "1", owner.coord)
    return c_ast.ExprList([_mark(test if test.coord else owner), test], test.coord)


def _block(node: Node) -> Node:
    return node and c_ast.Compound(_marked(node), node.coord)


def _marked(node: Node) -> list[Node]:
    """The statements that replace one. Parsed trees are shared, so nothing is changed in place."""
    made = copy(node)
    match type(node):
        case c_ast.Compound:
            made.block_items = [each for item in node.block_items or () for each in _marked(item)]
        case c_ast.Case | c_ast.Default:
            made.stmts = [each for item in node.stmts for each in _marked(item)]
        case c_ast.Label:
            made.stmt = c_ast.EmptyStatement(node.coord)
            return [made, *_marked(node.stmt)]
        case c_ast.If:
            made.cond = _marked_test(node.cond, node)
            made.iftrue, made.iffalse = _block(node.iftrue), _block(node.iffalse)
        case c_ast.While | c_ast.DoWhile | c_ast.Switch:
            made.cond, made.stmt = _marked_test(node.cond, node), _block(node.stmt)
        case c_ast.For:
            made.cond, made.stmt = _marked_test(node.cond, node), _block(node.stmt)
            made.next = _block(node.next)
            return [_mark(node), made] if node.init else [made]
        case c_ast.Decl if not node.init or "static" in node.storage:
            return [node]
        case _:
            return [node] if type(node) in _NOT_STEPS else [_mark(node), node]
    return [made]


class _MarkingScope(FileScope):
    @cached_property
    def _first(self) -> list[str]:
        assert isinstance(self.source, Unit)
        return startup.marked(self.source, "constructor")

    def parsed(self, declaration: Declaration, with_body: bool = False) -> list[Node]:
        nodes = list(super().parsed(declaration, with_body))
        for index, node in enumerate(nodes):
            if with_body and type(node) is c_ast.FuncDef and node.decl.name not in self._first:
                nodes[index] = copy(node)
                [nodes[index].body] = _marked(node.body)
        return nodes


class MarkedProgram(SourceProgram):
    """Each statement, and each test of a condition, starts with a call of `STEP`."""

    def function(self, key: str) -> Function | None:
        return None if key == STEP else super().function(key)

    def started(self, function: Function) -> Function:
        """The function after its file's constructors, whose statements are no steps."""
        found = self._definition(function.key)
        assert found
        unit = found[0]
        startup.refuse_any(unit, ["destructor"])
        first = [address_of(unit.key(name)) for name in startup.marked(unit, "constructor")]
        return opened(function, [Call((), callee, (), Signature(VOID, ())) for callee in first])

    def _scope(self, unit: Unit) -> FileScope:
        if unit not in self._scopes:
            self._scopes[unit] = _MarkingScope(unit, self._target, self)
        return self._scopes[unit]

    def atoms(self, function_key: str, texts: Sequence[str]) -> list[Function]:
        """For each C expression, a function of one step that returns whether it holds.

        Names mean what they do at the end of the file that defines the function.
        """
        found = self._definition(function_key)
        assert found
        unit, declaration = found
        scope = self._scope(unit)
        try:
            # One run of the preprocessor serves them all.
            listed = "".join(f"({text}), " for text in texts)
            nodes = scope.expression(expanded(self.codebase, unit, listed + "0, 0")).exprs
        except Unsupported as error:
            for text in texts if len(texts) > 1 else ():
                self.atoms(function_key, [text])
            raise UsageError(f"`{texts[0]}` is not a C expression: {error.reason}") from None
        pairs = zip(texts, nodes, strict=False)
        return [_atom(scope, declaration, text, node) for text, node in pairs]


def _atom(scope: FileScope, place: Declaration, text: str, node: Node) -> Function:
    parts = list(syntax.descendants(node))
    members = {part.field for part in parts if type(part) is c_ast.StructRef}
    for part in parts:
        if type(part) in (c_ast.Assignment, c_ast.FuncCall) or getattr(part, "op", "") in _EFFECTS:
            raise UsageError(f"`{text}` assigns or calls, which a formula must not")
        if type(part) is c_ast.ID and part not in members and not scope.find(part.name):
            raise UsageError(f"in `{text}`, {part.name} is not a file-scope variable")
    result = var("return", BOOL)
    ctx = scope.new_context(place)
    try:
        ctx.discard(c_ast.FuncCall(c_ast.ID(STEP), None))
        ctx.emit(Assign(result, operators.truth(evaluation.value(ctx, node))))
    except Unsupported as error:
        raise UsageError(f"`{text}`: {error.reason}") from None
    ctx.jump(EXIT)
    function = Function(text, text, place.file, place.line, Signature(BYTE, ()))
    function.results = [Parameter("", "", 0, result, BYTE)]
    function.edges = tidy.tidied(ctx.edges, ENTRY)
    return function
