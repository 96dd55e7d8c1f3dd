"""One version of a whole program, as engines see it. Its parts are lowered when first asked for."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple, Protocol

from gitverify.ir.ctype import CType
from gitverify.ir.graph import Function
from gitverify.ir.terms import Term

LIBC_PREFIX = "libc:"
"""Starts the key of a modelled library function, such as `libc:strlen`."""
ASM_PREFIX = "asm:"
"""Starts the key of the body-less function that stands for what the compiler provides."""
INERT_PREFIX = f"{ASM_PREFIX}barrier:"
"""Likewise for a fence, or the order of an atomic operation. A run passes these."""
STATEMENT_PREFIX = f"{ASM_PREFIX}statement:"
"""Likewise for assembly as the source has it. Its outputs are inputs of a run."""
STRING_PREFIX = '"'
"""Starts the key of a string literal, which is named by its content."""
BUILT_IN_PREFIXES = LIBC_PREFIX, ASM_PREFIX, STRING_PREFIX
"""Keys that start so mean the same in every program."""
ERRNO = "errno"
"""The key of the variable behind the macro."""

NONDET = "__VERIFIER_nondet_"
"""Starts the names of SV-COMP's sources of arbitrary values, which touch no memory."""
PRINTERS = {"printf", "fprintf", "puts", "fputs", "putchar", "fputc", "putc", "perror", "fflush"}
"""Body-less, but known to touch none of the program's globals other than errno."""
SETJMPS = {"setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp"}


class Image(NamedTuple):
    """A variable's initial content."""

    data: bytes
    pointers: tuple[tuple[int, Term], ...] = ()
    """The offsets that hold addresses, each with its term: an object, perhaps with an offset."""


class Variable(NamedTuple):
    """An object of static duration: a global, a static local or a string literal."""

    name: str
    type: CType
    image: Image | None
    """None if the repository does not define it."""
    read_only: bool
    internal: bool
    """Whether only its own file can name it."""


class Excerpt(NamedTuple):
    """The user's own source for part of a program, renamed so that versions can share a file."""

    text: str
    names: Mapping[str, str]
    """The C identifier of each function and variable that `text` defines, by key."""
    undefined: Mapping[str, str]
    """Likewise for those that it declares and leaves for a harness to define."""


class Program(Protocol):
    """Keys name functions and variables. Partners in two versions have one key, even if renamed."""

    @property
    def compiler(self) -> tuple[str, ...]:
        """The command, with any flags that change C's meaning."""

    def function(self, key: str) -> Function | None:
        """None if it has no body in the repository. Raises `Unsupported`."""

    def variable(self, key: str) -> Variable | None:
        """None if the key names a function. Raises `Unsupported`."""

    def excerpt(
        self, functions: Collection[str], variables: Collection[str], prefix: str
    ) -> Excerpt: ...
