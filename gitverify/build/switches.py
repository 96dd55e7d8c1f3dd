"""Works out which plain macros to define or undefine so that a skipped branch is compiled.

The answers are guesses, since a header may set a macro itself. The preprocessor has the last word.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Container, Sequence
from itertools import product

from gitverify.build.directives import Branch, SourceFile
from gitverify.build.platforms import Host
from gitverify.build.toolchain import Toolchain
from gitverify.c.tokens import WORD, closing, split_at

Choice = dict[str, int | None]
"""The value to give each macro; None to undefine it, and True if any value will do."""
_MOST_CHOICES = 3
# The rest belong to a compiler, whose builtins and types would be missing.
_SETTABLE = re.compile(r"(?!__|_MSC|_M_|NDEBUG$|defined$)[A-Za-z_]\w*", re.ASCII)
_NUMBER = re.compile(r"(0[xX][\da-fA-F]+|0|[1-9]\d*)[uUlL]*")
_RELATIONS = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt,
    "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip


def switches_for(
    file: SourceFile, branch: Branch, taken: Container[str], host: Host
) -> list[tuple[str, ...]]:
    """Sets of `-D` and `-U` flags, the likeliest first. The branch's surroundings are compiled."""
    demands = [] if branch.directive == "#else" else [_choices(_test(branch), True)]
    for earlier in reversed(file.branches):
        if earlier.end == branch.start:
            branch = earlier
            if earlier.probe in taken:
                demands.append(_choices(_test(earlier), False))
    return _ways(demands, host)


def switches_against(file: SourceFile, branch: Branch, host: Host) -> list[tuple[str, ...]]:
    """Sets of flags with which a branch that is compiled may be skipped."""
    ways = [] if branch.directive == "#else" else _ways([_choices(_test(branch), False)], host)
    for earlier in reversed(file.branches):
        if earlier.end == branch.start:
            branch = earlier
            ways += _ways([_choices(_test(earlier), True)], host)
    return ways


def _ways(demands: Sequence[list[Choice]], host: Host) -> list[tuple[str, ...]]:
    choices = _all_of([[c for c in each if not _leaves(c, host)] for each in demands])
    return [flags for choice in choices if (flags := _flags(choice))]


def is_for_another_platform(file: SourceFile, branch: Branch, toolchain: Toolchain) -> bool:
    """Whether the macros that name systems, processors and compilers rule the branch out."""
    if branch.directive != "#else" and _truth(_test(branch), toolchain) is False:
        return True
    for earlier in reversed(file.branches):
        if earlier.end == branch.start:
            branch = earlier
            if _truth(_test(earlier), toolchain):
                return True
    return False


def _truth(words: Sequence[str], toolchain: Toolchain) -> bool | None:
    """None if the platform alone does not decide it."""
    for joint, decisive in (("||", True), ("&&", False)):
        if len(parts := split_at(words, joint)) > 1:
            each = [_truth(part, toolchain) for part in parts]
            return decisive if decisive in each else None if None in each else not decisive
    match words:
        case ["(", *inner, ")"] if closing(words, 0) == len(words) - 1:
            return _truth(inner, toolchain)
        case ["!", *rest]:
            return None if (truth := _truth(rest, toolchain)) is None else not truth
        case ["defined", name] | ["defined", "(", name, ")"] | [name] | [name, ">" | ">=", _]:
            if name in toolchain.macros:
                return True if len(words) != 3 and toolchain.host.is_named_in(name) else None
            return False if toolchain.host.excludes(name) else None
        case [order, "==", wanted] if "BYTE_ORDER" in order and wanted.strip("_").endswith(
            "ENDIAN"
        ):
            return ("BIG" in wanted) == ("BIG" in toolchain.macros.get("__BYTE_ORDER__", ""))
    return None


def _leaves(choice: Choice, host: Host) -> bool:
    """Another system's code would be read with this one's headers and sizes."""
    return any(value and host.excludes(name) for name, value in choice.items())


def _flags(choice: Choice) -> tuple[str, ...]:
    """Most macros are undefined already, so `-U` is tried only where it has to do the work."""
    defined = [f"-D{n}{'' if v == 1 else f'={v}'}" for n, v in choice.items() if v is not None]
    return tuple(defined or [f"-U{name}" for name in choice])


def _test(branch: Branch) -> list[str]:
    _, keyword, *words = WORD.findall(branch.directive)
    return ["!"] * keyword.endswith("ndef") + ["defined"] * keyword.endswith("def") + words


def _all_of(demands: Sequence[list[Choice]]) -> list[Choice]:
    joined: list[Choice] = [{}]
    for choices in demands:
        pairs = product(joined, choices)
        joined = [both for pair in pairs if (both := _both(*pair)) is not None][:_MOST_CHOICES]
    return joined


def _both(one: Choice, other: Choice) -> Choice | None:
    joined = dict(one)
    for name, value in other.items():
        had = joined.get(name, value)
        if had != value and (None in (had, value) or not (had is True or value is True)):
            return None
        joined[name] = value if had is True else had
    return joined


def _choices(words: Sequence[str], wanted: bool) -> list[Choice]:
    """Ways to give a condition this truth value. An empty one hopes that it has it already."""
    for joint in ("||", "&&"):
        if len(parts := split_at(words, joint)) > 1:
            each = [_choices(part, wanted) for part in parts]
            if wanted == (joint == "&&"):
                return _all_of(each)
            return sorted((c for choices in each for c in choices), key=lambda c: not c)
    match words:
        case ["(", *inner, ")"] if closing(words, 0) == len(words) - 1:
            return _choices(inner, wanted)
        case ["!", *rest]:
            return _choices(rest, not wanted)
        case ["defined", name] | ["defined", "(", name, ")"]:
            if _SETTABLE.fullmatch(name):
                return [{name: True if wanted else None}]
            return [] if wanted else [{}]
        case [name] | [name, "-" | "+", "0"] if _SETTABLE.fullmatch(name):
            return [{name: int(wanted)}]
        case (
            ["(", name, ")", relation, limit]
            | [name, relation, "(", limit, ")"]
            | [name, relation, limit]
        ) if _SETTABLE.fullmatch(name) and relation in _RELATIONS:
            if number := _NUMBER.fullmatch(limit):
                bound = int(number[1], 0)
                near = (bound, bound + 1, bound - 1)
                return [{name: next(n for n in near if _RELATIONS[relation](n, bound) == wanted)}]
    return [{}]
