"""Edits at file scope that are no declaration: assembly, unknown macros, and text that is not C."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from gitverify.c.declaration import Declaration
from gitverify.c.tokens import LITERAL, is_name, without_directives
from gitverify.errors import Cause
from gitverify.impact.comparison import UnitPair
from gitverify.impact.edits import Gap
from gitverify.program.unit import Unit

# gcc spells a no-break space as a universal character name.
_FOREIGN = re.compile(r"[\x01-\x08\x0e-\x1f@`]|\xc2\xa0|\\U000000a0|^(?:<{7}|>{7})", re.MULTILINE)
_SUPPLY = "make the header that defines it available, or give it in `define`"
_NOT_C = "a declaration is unfinished, or has characters that are not C"


def stray_gaps(pair: UnitPair) -> Iterator[Gap]:
    if pair.old and pair.new:
        old, new = pair.old, pair.new
        for block in [*_only_in(new, old, _is_asm), *_only_in(old, new, _is_asm)]:
            yield _gap(block, "assembly outside a function changed")
        # Such text swallows the functions around it, which would pass for removed.
        for broken in _only_in(new, old, _is_broken):
            yield _gap(broken, _NOT_C, "check that the file compiles")
        for mine, other in ((new, old), (old, new)):
            for call in _only_in(mine, other, _is_invocation):
                reason = f"{call.words[0]} looks like a macro, and is not defined"
                yield _gap(call, reason, _SUPPLY)._replace(cause=Cause.SETUP)
            # Only the last has a verdict. An unknown macro makes such twins: `ISR(TIMER) { ... }`.
            for twin in _only_in(mine, other, partial(_has_a_twin, mine)):
                reason = (
                    f"{min(twin.names)} is defined more than once, or is a macro that is missing"
                )
                yield _gap(twin, reason, _SUPPLY)._replace(cause=Cause.SETUP)


def _is_invocation(declaration: Declaration) -> bool:
    """As in `EXPORT(f);`, which C reads as a prototype."""
    if (
        declaration.is_system
        or declaration.has_body
        or not re.match(r"\w+\s*\((?!\s*\*)", declaration.text)
    ):
        return False
    return is_name(declaration.words[0]) and declaration.words[0] != "static_assert"


def _has_a_twin(unit: Unit, declaration: Declaration) -> bool:
    if not declaration.has_body or declaration.is_system:
        return False
    # GNU C lets a definition replace one that is `extern inline`.
    last = (unit.definition(each.name) for each in declaration.declarators)
    return not declaration.is_extern and any(each is not declaration for each in last)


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
