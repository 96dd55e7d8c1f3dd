"""Allocation, block operations, errno and the ways in which a program gives up."""

from __future__ import annotations

from functools import partial

from gitverify.c.lowering.context import Context
from gitverify.c.lowering.models import model
from gitverify.ir.graph import Allocate, Assign, Copy, Fault, Fill, Free
from gitverify.ir.integers import cast, eq, fits, mul, offset
from gitverify.ir.program import ERRNO
from gitverify.ir.sorts import BOOL, POINTER, U8
from gitverify.ir.terms import NULL, Term, address_of, and_, const, not_


@model("void *malloc(size_t)")
def _malloc(ctx: Context, size: Term) -> Term:
    ctx.affect(("ordered", "malloc"))
    ctx.emit(Allocate(pointer := ctx.temporary(POINTER), size))
    return pointer


@model("void *calloc(size_t, size_t)")
def _calloc(ctx: Context, count: Term, size: Term) -> Term:
    ctx.affect(("ordered", "malloc"))
    pointer = ctx.temporary(POINTER)
    allocate, clear, refuse, after = (ctx.node() for _ in range(4))
    word = ctx.target.size_t.sort
    ctx.fork(ctx.here, fits("*", cast(count, word), cast(size, word)), allocate, refuse)
    ctx.link(refuse, Assign(pointer, NULL), after)
    ctx.here = allocate
    ctx.emit(Allocate(pointer, mul(count, size)))
    ctx.fork(ctx.here, not_(eq(pointer, NULL)), clear, after)
    ctx.link(clear, Fill(pointer, const(0, U8), mul(count, size)), after)
    ctx.here = after
    return pointer


@model("void *realloc(void *, size_t)")
def _realloc(ctx: Context, old: Term, size: Term) -> Term:
    ctx.affect(("call", "realloc"))
    pointer = ctx.temporary(POINTER)
    release, resize, after = (ctx.node() for _ in range(3))
    # As in glibc, a size of zero frees the block.
    ctx.fork(ctx.here, and_(eq(size, const(0, size.sort)), not_(eq(old, NULL))), release, resize)
    ctx.link(resize, Allocate(pointer, size, old), after)
    ctx.here = release
    ctx.emit(Free(old))
    ctx.emit(Assign(pointer, NULL))
    ctx.move(after)
    return pointer


@model("void free(void *)")
def _free(ctx: Context, pointer: Term) -> None:
    ctx.affect(("call", "free"))
    ctx.emit(Free(pointer))


@model("void *memmove(void *, const void *, size_t)")
def _memmove(
    ctx: Context, destination: Term, source: Term, size: Term, apart: bool = False
) -> Term:
    ctx.affect(("call", "memmove"))
    ctx.emit(Copy(destination, source, size, apart))
    return destination


@model("void *memcpy(void *, const void *, size_t)")
def _memcpy(ctx: Context, destination: Term, source: Term, size: Term) -> Term:
    return _memmove(ctx, destination, source, size, apart=True)


@model("void *mempcpy(void *, const void *, size_t)")
def _mempcpy(ctx: Context, destination: Term, source: Term, size: Term) -> Term:
    return offset(_memcpy(ctx, destination, source, size), size)


@model("void bcopy(const void *, void *, size_t)")
def _bcopy(ctx: Context, source: Term, destination: Term, size: Term) -> None:
    _memmove(ctx, destination, source, size)


@model("void *memset(void *, int, size_t)")
def _memset(ctx: Context, destination: Term, byte: Term, size: Term) -> Term:
    ctx.affect(("call", "memset"))
    ctx.emit(Fill(destination, cast(byte, U8), size))
    return destination


@model("void bzero(void *, size_t)")
def _bzero(ctx: Context, destination: Term, size: Term) -> None:
    _memset(ctx, destination, const(0, U8), size)


@model("int *__errno_location(void)", "int *__error(void)")
def _errno(ctx: Context) -> Term:
    return address_of(ERRNO)


@model("void __VERIFIER_assume(long)")
def _assume(ctx: Context, condition: Term) -> None:
    ctx.check(cast(condition, BOOL), Fault.ASSUMPTION)


def _give_up(name: str, ctx: Context) -> None:
    ctx.fail(Fault.ASSERT, name)


for _name in ("abort", "reach_error", "__VERIFIER_error"):
    model(f"void {_name}(void)")(partial(_give_up, _name))
