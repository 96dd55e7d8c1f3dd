"""Edits at file scope that are no declaration: assembly, and text that is not C."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from gitverify.c.declaration import Declaration
from gitverify.c.tokens import LITERAL, without_directives
from gitverify.impact.comparison import UnitPair
from gitverify.impact.edits import Gap
from gitverify.program.unit import Unit

# gcc spells a no-break space as a universal character name.
_FOREIGN = re.compile(r"[\x01-\x08\x0e-\x1f@`]|\xc2\xa0|\\U000000a0|^(?:<{7}|>{7})", re.MULTILINE)
_NOT_C = "a declaration is unfinished, or has characters that are not C"


def stray_gaps(pair: UnitPair) -> Iterator[Gap]:
    if pair.old and pair.new:
        old, new = pair.old, pair.new
        for block in [*_only_in(new, old, _is_asm), *_only_in(old, new, _is_asm)]:
            yield _gap(block, "assembly outside a function changed")
        # Such text swallows the functions around it, which would pass for removed.
        for broken in _only_in(new, old, _is_broken):
            yield _gap(broken, _NOT_C, "check that the file compiles")


def _only_in(unit: Unit, other: Unit, test: Callable[[Declaration], bool]) -> list[Declaration]:
    texts = {each.text for each in other.contents}
    found = [each for each in unit.contents if each.text not in texts and test(each)]
    meanings = {each.meaning for each in other.contents if test(each)} if found else set()
    return [each for each in found if each.meaning not in meanings]


def _is_asm(declaration: Declaration) -> bool:
    return declaration.text.lstrip("_").startswith("asm") and not declaration.names


def _is_broken(declaration: Declaration) -> bool:
    if declaration.is_system:
        return False
    code = re.sub(LITERAL, "", without_directives(declaration.text))
    is_whole = code.count("{") == code.count("}") and (declaration.has_body or code.endswith(";"))
    return not is_whole or _FOREIGN.search(code) is not None


def _gap(declaration: Declaration, reason: str, remedy: str = "") -> Gap:
    file = declaration.file
    return Gap(file, declaration.line, file.rpartition("/")[2], reason, remedy)
