"""Edits to a header's macros and enumerators that nothing in the tree uses.

No function has a verdict for them, yet the header's own users would get another value.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from gitverify.build.arithmetic import calculate
from gitverify.c.tokens import WORD
from gitverify.impact.data import changed
from gitverify.impact.edits import Gap
from gitverify.program.index import Index
from gitverify.program.outline import Item
from gitverify.verdict import FunctionVerdict, Observation

_SUFFIX = re.compile(r"(?i)\b(0x[\da-f]+|\d+)[ul]+\b")


def unused_constants(
    index: Index, path: str, gone: Sequence[Item], come: Sequence[Item]
) -> Iterator[FunctionVerdict | Gap]:
    before = {name: item for item in gone for name in sorted(item.names)}
    for new in come:
        for old in dict.fromkeys(before[name] for name in sorted(new.names) if name in before):
            if old.conditions != new.conditions or old.tokens == new.tokens:
                continue
            values = _values(old), _values(new)
            differences = [
                Observation(what=name, old=values[0][name], new=value)
                for name, value in values[1].items()
                if values[0].get(name, value) != value
            ]
            if differences and not _is_used(index, values[1]):
                yield changed(path, new.lines[0], differences[0].what, differences)
            elif _is_redefined(old, new) and not all(values) and not _is_used(index, new.names):
                reason = "this macro changed, and nothing in the tree expands it"
                remedy = "use it in a function, such as a test"
                yield Gap(path, new.lines[0], new.head, reason, remedy)


def _is_used(index: Index, names: Iterable[str]) -> bool:
    """Whether a chain of macros leads from one of them to code or to a condition."""
    reached = list(names)
    for name in reached:
        for path in index.having(name):
            for _, item in (*index.mentions(name, [path]), *index.pasting(name)):
                is_tested = any(name in WORD.findall(each) for each in item.conditions[1:])
                if item.kind == "macro" and not is_tested:
                    reached += item.names.difference(reached)
                elif is_tested or name not in item.names or item.kind == "function":
                    return True
    return False


def _is_redefined(old: Item, new: Item) -> bool:
    return old.kind == new.kind == "macro" and _shape(old) != _shape(new)


def _shape(macro: Item) -> list[str | int]:
    """Its tokens, with numbers for its parameters, and without brackets around one."""
    listed, body = re.findall(r"#\s*\w+ [\w$]+(\([^)]*\))?(.*)", macro.text)[0]
    numbers = {name: n for n, name in enumerate(re.findall(r"\w+", listed))}
    body = re.sub(r"(?<![\w)])\( ?(\w+) ?\)", r" \1 ", body)
    return [len(numbers), *(numbers.get(word, word) for word in WORD.findall(body))]


def _values(item: Item) -> dict[str, str]:
    """The numbers that it names, as far as they are written out."""
    if item.kind == "macro":
        plain = re.fullmatch(r"#\s*define \w+ (.+)", item.text)
        return {item.head: value} if plain and (value := _number(plain[1])) else {}
    values, value = {}, "-1"
    for name, *rest in item.enumerators:
        value = _number(" ".join(rest[1:])) if rest else value and str(int(value) + 1)
        values[name] = value
    return {name: value for name, value in values.items() if value}


def _number(text: str) -> str:
    # Python rounds a quotient otherwise, and wraps nothing.
    is_plain = re.fullmatch(r"(?:[\w\s()|+*]|<<)+|[ (]*- ?\d+[ )]*", text)
    return calculate(_SUFFIX.sub(r"\1", text)) if is_plain else ""
