"""<ctype.h> in the C locale, with the very values that the host's library returns."""

from __future__ import annotations

import os
from functools import partial

from gitverify.c.lowering.context import Context
from gitverify.c.lowering.models import model
from gitverify.ir.graph import Fault
from gitverify.ir.integers import add, cast, eq, le
from gitverify.ir.terms import Term, and_, const, ite, or_

_CLASSES = {
    "upper": (0x100, "AZ"), "lower": (0x200, "az"), "alpha": (0x400, "AZaz"),
    "digit": (0x800, "09"), "xdigit": (0x1000, "09AFaf"), "space": (0x2000, "\t\r  "),
    "print": (0x4000, " ~"), "graph": (0x8000, "!~"), "blank": (0x1, "\t\t  "),
    "cntrl": (0x2, "\0\x1f\x7f\x7f"), "punct": (0x4, "!/:@[`{~"), "alnum": (0x8, "09AZaz"),
}  # fmt: skip
"""Each class's bit in glibc's table, and the first and last character of each of its ranges."""
_HAS_GLIBC = "CS_GNU_LIBC_VERSION" in os.confstr_names


def _between(c: Term, first: int, last: int) -> Term:
    low, high = const(first, c.sort), const(last, c.sort)
    return eq(c, low) if first == last else and_(le(low, c), le(c, high))


def _flag(c: Term, ranges: str, bit: int) -> Term:
    ends = ranges.encode()
    inside = or_(*[_between(c, *pair) for pair in zip(ends[::2], ends[1::2], strict=True)])
    return ite(inside, const(bit, c.sort), const(0, c.sort))


def _classify(bit: int, ranges: str, ctx: Context, c: Term) -> Term:
    if _HAS_GLIBC:
        ctx.check(_between(c, -128, 255), Fault.BOUNDS)
    return _flag(c, ranges, bit if _HAS_GLIBC else 1)


def _recased(first: str, step: int, ctx: Context, c: Term) -> Term:
    def moved(distance: int) -> Term:
        # Outside its range the sum could overflow, so it is made where sums wrap.
        word = ctx.target["unsigned int"].sort
        return cast(
            cast(add(cast(c, word), const(distance, word)), ctx.target.int.scalar.sort), c.sort
        )

    other = ite(_between(c, -128, -2), moved(256), c) if _HAS_GLIBC else c
    return ite(_between(c, ord(first), ord(first) + 25), moved(step), other)


for _name, (_bit, _ranges) in _CLASSES.items():
    model(f"int is{_name}(int)")(partial(_classify, _bit, _ranges))
model("int isascii(int)")(lambda ctx, c: _between(c, 0, 127))
model("int tolower(int)")(partial(_recased, "A", 32))
model("int toupper(int)")(partial(_recased, "a", -32))
