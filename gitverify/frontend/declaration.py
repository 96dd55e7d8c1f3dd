"""A top-level declaration of preprocessed C: the unit of hashing, parsing and failure."""

from __future__ import annotations

from typing import Protocol


class Declaration(Protocol):
    @property
    def text(self) -> str:
        """The preprocessor's output for it, line markers included, decoded as Latin-1."""

    @property
    def file(self) -> str:
        """Where `text` starts: a path in the tree, or an absolute one for a system header."""

    @property
    def line(self) -> int: ...

    @property
    def names(self) -> frozenset[str]:
        """What it declares: identifiers and enumerators, and `struct x` for a tag it defines."""

    @property
    def uses(self) -> frozenset[str]:
        """The identifiers and tags that it mentions, without those after `.` or `->`."""

    @property
    def is_typedef(self) -> bool: ...

    @property
    def is_static(self) -> bool: ...

    @property
    def has_body(self) -> bool:
        """Whether it is a function definition."""
