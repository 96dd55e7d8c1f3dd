"""Sums of whole numbers, as the shell, `expr`, m4 and CMake write them."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable

_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul,
    ast.Div: operator.floordiv, ast.Mod: operator.mod, ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_, ast.RShift: operator.rshift,
    ast.LShift: lambda value, count: value << min(count, 64),
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le,
    ast.Gt: operator.gt, ast.GtE: operator.ge,
}  # fmt: skip


def calculate(text: str) -> str:
    """Empty if it is not such a sum."""
    try:
        return str(_value(ast.parse(" ".join(text.split()), mode="eval").body))
    except (SyntaxError, ValueError, KeyError, ZeroDivisionError, MemoryError):
        return ""


def _value(node: ast.expr) -> int:
    match node:
        case ast.Constant(int(number)):
            return number
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand)
        case ast.BinOp(left, kind, right):
            return _OPERATORS[type(kind)](_value(left), _value(right))
        case ast.Compare(left, [relation], [right]):
            return int(_OPERATORS[type(relation)](_value(left), _value(right)))
    raise ValueError
