"""Recognises what the `assert` of each C library expands to."""

from __future__ import annotations

from gitverify.c.lowering.syntax import Node, c_ast

HANDLERS = "__assert_fail", "__assert_rtn", "__assert_func", "__assert"


def tested_by(node: Node) -> Node:
    """The condition, if this `if`, `?:` or `||` is an assert."""
    if type(node) in (c_ast.If, c_ast.TernaryOp):
        return node.cond if _fails(node.iftrue) or _fails(node.iffalse) else None
    is_or = type(node) is c_ast.BinaryOp and node.op == "||"
    return node.left if is_or and _fails(node.right) else None


def _fails(arm: Node) -> bool:
    if type(arm) is c_ast.ExprList:
        arm = arm.exprs[0]
    return type(arm) is c_ast.FuncCall and getattr(arm.name, "name", None) in HANDLERS


def has_effects(node: Node) -> bool:
    """Whether an expression assigns, or calls what is not the compiler's own."""
    if type(node) is c_ast.UnaryOp and node.op == "sizeof":
        return False
    steps = type(node) is c_ast.UnaryOp and node.op.endswith(("++", "--"))
    is_call = type(node) is c_ast.FuncCall
    calls = is_call and not str(getattr(node.name, "name", "")).startswith("__builtin_")
    return steps or calls or type(node) is c_ast.Assignment or any(map(has_effects, node))
