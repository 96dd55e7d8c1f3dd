"""Meson's values and control flow. What is not known evaluates to None, which counts as false."""

from __future__ import annotations

import ast
import operator
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from gitverify.build.reader import Reader

_MISUSE = (TypeError, ValueError, LookupError, AttributeError, ZeroDivisionError)
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le,
    ast.Gt: operator.gt, ast.GtE: operator.ge, ast.Sub: operator.sub,
    ast.In: lambda a, b: a in b, ast.NotIn: lambda a, b: a not in b,
    ast.Mult: lambda a, b: int(a) * int(b) % 2**64, ast.Mod: lambda a, b: int(a) % int(b),
    ast.Div: lambda a, b: posixpath.join(a, b) if isinstance(a, str) else a // b,
}  # fmt: skip
_METHODS: dict[str, Callable[..., Any]] = {
    "contains": lambda own, part: part in own,
    "endswith": str.endswith,
    "format": lambda own, *given: re.sub(r"@(\d+)@", lambda n: str(given[int(n[1])]), own),
    "get": lambda own, key, otherwise=None: own.get(key, otherwise),
    "has_key": lambda own, key: key in own,
    "join": lambda own, *parts: own.join(flat(parts)),
    "keys": sorted,
    "length": len,
    "split": lambda own, *glue: own.split(*glue),
    "startswith": str.startswith,
    "strip": str.strip,
    "to_int": int,
    "to_lower": str.lower,
    "to_string": str,
    "to_upper": str.upper,
    "underscorify": lambda own: re.sub(r"\W", "_", own),
    "version_compare": lambda own, wanted: wanted.startswith(">"),
}


class Object(NamedTuple):
    """Its methods are the evaluator's `KIND_METHOD`."""

    kind: str
    data: Any = None


class Leave(Exception):
    """Raised by `break`, `continue` and `subdir_done`."""


def flat(value: Any) -> Iterator[Any]:
    if isinstance(value, list) or type(value) is tuple:
        for item in value:
            yield from flat(item)
    elif value is not None:
        yield value


class Language:
    """Each `function_` method is one of Meson's functions."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.variables: dict[str, Any] = {}

    def run(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            match statement:
                case ast.Assign([ast.Name(name)], value):
                    self.variables[name] = self.value(value)
                case ast.AugAssign(ast.Name(name), _, value):
                    self.variables[name] = self.value(ast.BinOp(ast.Name(name), ast.Add(), value))
                case ast.If(test, body, otherwise):
                    self.run(body if self.value(test) else otherwise)
                case ast.For(target, source, body):
                    self._loop(target, self.value(source), body)
                case ast.Break() | ast.Continue():
                    raise Leave(type(statement))
                case ast.Expr(value):
                    self.value(value)

    def value(self, node: ast.expr) -> Any:
        self.reader.step()
        with suppress(*_MISUSE):
            return self._value(node)
        return None

    def function__chosen(self, value: Any) -> Object:
        return Object("chosen", value)

    def function__interpolated(self, text: str) -> str:
        return re.sub(r"@(\w+)@", lambda name: str(self.variables[name[1]]), text)

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self.variables.get(name)
            case ast.List(items):
                return [*map(self.value, items)]
            case ast.Dict(keys, values):
                return {
                    key and self.value(key): self.value(v)
                    for key, v in zip(keys, values, strict=True)
                }
            case ast.Subscript(owner, index):
                return self.value(owner)[self.value(index)]
            case ast.UnaryOp(kind, operand):
                return (
                    -self.value(operand) if isinstance(kind, ast.USub) else not self.value(operand)
                )
            case ast.BoolOp(ast.And(), operands):
                return all(map(self.value, operands[:-1])) and self.value(operands[-1])
            case ast.BoolOp(_, (*first, last)):
                found = next(filter(None, map(self.value, first)), None) or self.value(last)
                return found.data if isinstance(found, Object) and found.kind == "chosen" else found
            case ast.BinOp(left, ast.Add(), right):
                return self._sum(self.value(left), self.value(right))
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
                return _OPERATORS[type(sign)](self.value(left), self.value(right))
            case ast.Call(callee, given, named):
                keywords = {each.arg or "": self.value(each.value) for each in named}
                return self._call(callee, [*map(self.value, given)], keywords)
        return None

    def _call(self, callee: ast.expr, given: list[Any], keywords: dict[str, Any]) -> Any:
        match callee:
            case ast.Name(name):
                return getattr(self, f"function_{name}")(*given, **keywords)
            case ast.Attribute(owner, name):
                own = self.value(owner)
                if isinstance(own, Object):
                    return getattr(self, f"{own.kind}_{name}")(own.data, *given, **keywords)
                return _METHODS[name](own, *given)
        return None

    def _sum(self, left: Any, right: Any) -> Any:
        if isinstance(left, dict):
            return left | right
        total = left + (
            [right] if isinstance(left, list) and not isinstance(right, list) else right
        )
        self.reader.step(0 if isinstance(total, int) else len(total) >> 6)
        return total

    def _loop(self, target: ast.expr, source: Any, body: Sequence[ast.stmt]) -> None:
        names = [each.id for each in ast.walk(target) if isinstance(each, ast.Name)]
        listed = [[item] for item in source] if isinstance(source, list) else []
        for values in source.items() if isinstance(source, dict) else listed:
            self.variables.update(zip(names, values, strict=False))
            try:
                self.run(body)
            except Leave as leave:
                if leave.args != (ast.Continue,):
                    break
