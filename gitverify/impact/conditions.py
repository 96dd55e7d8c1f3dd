"""When a line is compiled, as a formula over the tests of the #ifs around it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product, takewhile
from typing import NamedTuple

from gitverify.build.directives import Branch, SourceFile
from gitverify.c.tokens import WORD, closing, split_at
from gitverify.program.outline import Item

Condition = tuple[str, ...]
"""Expressions that must all be true, the outermost first."""

_MOST_ATOMS = 8
_KNOWN = {"0": False, "1": True, "defined __cplusplus": False, "__cplusplus": False}


class Line(NamedTuple):
    number: int
    condition: Condition
    owner: str


def condition_at(file: SourceFile, line: int) -> Condition:
    return tuple(test for arm, test in _tests(file) if arm.start < line < arm.end)


def is_conditional(file: SourceFile) -> bool:
    return bool(_tests(file))


def only_under(one: Condition, other: Condition) -> str | None:
    """An expression that is true where `one` holds and `other` does not. None if none can be."""
    own, others = [t for t in one if t not in other], [t for t in other if t not in one]
    if not others:
        return None
    text = _both([*own, _negated(_both(others))])
    words = WORD.findall(text)
    atoms = [atom for atom in dict.fromkeys(_atoms(words)) if atom not in _KNOWN]
    if len(atoms) > _MOST_ATOMS:
        return text
    worlds = (
        dict(zip(atoms, each, strict=True)) for each in product((False, True), repeat=len(atoms))
    )
    possible = (w for w in worlds if all(w.get(f"defined {a}", True) for a in atoms if w[a]))
    return text if any(_holds(words, world | _KNOWN) for world in possible) else None


def paired_lines(
    old: SourceFile, new: SourceFile, gone: Sequence[Item], come: Sequence[Item]
) -> Iterator[tuple[Line, Line]]:
    """The lines of edited items that stand for one another, and whose conditions differ."""
    before, after = _lines_by_item(old, gone), _lines_by_item(new, come)
    for key in (key for key in before if key in after):
        rest: tuple[list[Line], list[Line]] = [], []
        for text in dict.fromkeys([*before[key], *after[key]]):
            olds, news = before[key][text], after[key][text]
            for line in list(olds):
                if twin := next((each for each in news if _is_alike(line, each)), None):
                    olds.remove(line)
                    news.remove(twin)
            yield from zip(olds, news, strict=False)
            rest[0].extend(olds[len(news) :])
            rest[1].extend(news[len(olds) :])
        # Lines that were rewritten as well: each side's own conditions against the other's.
        olds, news = ([*{line.condition: line for line in side}.values()] for side in rest)
        olds, news = (
            [line for line in mine if not any(_is_alike(line, each) for each in others)]
            for mine, others in ((olds, news), (news, olds))
        )
        yield from zip(olds, news, strict=False)


def _is_alike(one: Line, other: Line) -> bool:
    pair = one.condition, other.condition
    return not (only_under(*pair) or only_under(*pair[::-1]))


def _lines_by_item(file: SourceFile, items: Iterable[Item]) -> dict[object, dict[str, list[Line]]]:
    found: dict[object, dict[str, list[Line]]] = defaultdict(lambda: defaultdict(list))
    for item in (item for item in items if not item.is_prototype):
        for number in item.lines:
            text = " ".join(WORD.findall(file.lines[number - 1]))
            if text and (text[0] != "#" or item.kind in ("macro", "directive")):
                line = Line(number, condition_at(file, number), item.name)
                found[item.names or item.text][text].append(line)
    return found


@lru_cache(maxsize=256)
def _tests(file: SourceFile) -> list[tuple[Branch, str]]:
    """Each arm with what selects it, but for guards, which hold wherever they matter."""
    by_end = {branch.end: branch for branch in file.branches}
    found = []
    for arm in sorted(each for each in file.branches if not _is_a_guard(file, each)):
        tests, earlier = [] if arm.directive == "#else" else [_test(arm)], arm
        while earlier.start in by_end:
            earlier = by_end[earlier.start]
            tests.append(_negated(_test(earlier)))
        found.append((arm, _both(tests) or "1"))
    return found


def _is_a_guard(file: SourceFile, branch: Branch) -> bool:
    """Of a header, or of a macro's default."""
    tested = re.fullmatch(r"#if(?:ndef | ! ?defined[ (]*)(\w+) ?\)?", branch.directive)
    if not tested:
        return False
    lines = [line.strip() for line in file.lines[branch.start : branch.end - 1] if line.strip()]
    leading = takewhile(lambda line: line[0] == "#", lines)
    return any(re.match(rf"#\s*define\s+{tested[1]}\b", line) for line in leading)


def _both(tests: Sequence[str]) -> str:
    return " && ".join(map(_operand, tests) if tests[1:] else tests)


def _negated(test: str) -> str:
    return test[1:] if _operand(test) == test and test[:1] == "!" else f"!{_operand(test)}"


def _operand(test: str) -> str:
    return test if re.fullmatch(r"!?(?:defined ?)?(?:\w+|\(\w+\))", test) else f"({test})"


def _test(branch: Branch) -> str:
    keyword, _, rest = branch.directive.partition(" ")
    return "!" * keyword.endswith("ndef") + "defined " * keyword.endswith("def") + rest


def _parts(words: Sequence[str]) -> tuple[str, Sequence[Sequence[str]]]:
    """The outermost operator and its operands. An atom stands for itself, and has none."""
    for joint in ("||", "&&"):
        if len(parts := split_at(words, joint)) > 1:
            return joint, parts
    match words:
        case ["(", *inner, ")"] if closing(words, 0) == len(words) - 1:
            return _parts(inner)
        case ["!", *rest] if (
            len(split_at(rest, "==") + split_at(rest, "<") + split_at(rest, ">")) == 3
        ):
            return "!", [rest]
        case ["defined", "(", name, ")"]:
            return f"defined {name}", []
        case [name, "!=", "0"]:
            return name, []
    return " ".join(words), []


def _atoms(words: Sequence[str]) -> Iterator[str]:
    head, parts = _parts(words)
    yield from (atom for part in parts for atom in _atoms(part)) if parts else [head]


def _holds(words: Sequence[str], world: Mapping[str, bool]) -> bool:
    head, parts = _parts(words)
    if not parts:
        return world[head]
    values = (_holds(part, world) for part in parts)
    return any(values) if head == "||" else all(values) != (head == "!")
