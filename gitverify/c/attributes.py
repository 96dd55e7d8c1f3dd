"""Attributes and pragmas: those that are known to be harmless, and all the others.

Any other is a *trait* of its declaration. Lowering cannot say what a trait does, so no proof
stands across a change to one.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitverify.c.tokens import ASM_WORDS, closing, split_at


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_HARMLESS = _words("""
    always_inline artificial cold counted_by deprecated designated_init enum_extensibility error
    externally_visible fallthrough flag_enum flatten format format_arg hot leaf likely maybe_unused
    no_icf no_instrument_function no_profile_instrument_function no_sanitize no_sanitize_address
    no_sanitize_thread no_sanitize_undefined noclone nodebug nodiscard noinline noipa nonstring
    noplt nothrow sentinel unavailable unlikely unused warn_unused_result warning
""")
"""These draw or silence diagnostics, or guide the optimiser without promising it anything."""
LOWERED = _words("""
    aligned cleanup ext_vector_type mode ms_struct noreturn packed returns_twice
    scalar_storage_order transparent_union vector_size weak
""")
"""Lowering reads these."""
_SHOWN_BY_GRAPHS = (LOWERED - {"aligned", "weak"}) | {"nonnull"}
PROMISES = _words("""
    access alloc_align alloc_size assume assume_aligned const malloc pure restrict returns_nonnull
""")
"""These let the optimiser assume something. To drop one is harmless; to add one is not."""
OF_THE_DEFINITION = _words(
    "constructor destructor optimize retain section target used visibility weak"
)
"""These say nothing to a function's callers."""

_KEYWORDS = {
    "_Thread_local": "thread_local", "__thread": "thread_local", "thread_local": "thread_local",
    "restrict": "restrict", "__restrict": "restrict", "__restrict__": "restrict",
    "__builtin_assume_aligned": "assume_aligned", "__builtin_assume": "assume",
}  # fmt: skip
_SIGNS = re.compile(r"attribute|declspec|\[\s*\[|lignas|[Tt]hread|restrict|assume|asm|#\s*pragma")
_PRAGMA = re.compile(r"#\s*pragma\s+(.*)")
_HARMLESS_PRAGMA = re.compile(
    r"(?:(?:GCC|clang) )?(?:diagnostic|system_header|poison|warning|message|(?:no)?unroll|novector"
    r"|deprecated|once|mark|(?:end)?region|(?:push|pop)_macro|pack)\b"
)
_NAMING_PRAGMA = re.compile(r"(?:weak|redefine_extname) ([\w$]+)")
_SAVES = re.compile(r"GCC push_options|GCC visibility push|clang attribute push")
_RESTORES = re.compile(r"GCC pop_options|GCC visibility pop|clang attribute pop")


class Trait(NamedTuple):
    name: str
    arguments: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}({' '.join(self.arguments)})" if self.arguments else self.name


def may_have_traits(text: str) -> bool:
    """Much cheaper than finding them."""
    return _SIGNS.search(text) is not None


def attributes_in(words: Sequence[str]) -> Iterator[Trait]:
    """All of them, with the keywords that do an attribute's job."""
    for index, word in enumerate(words[:-1]):
        if word in _KEYWORDS:
            yield Trait(_KEYWORDS[word])
        elif word in ("_Alignas", "alignas"):
            yield Trait("aligned", tuple(words[index + 2 : closing(words, index + 1)]))
        elif word == "__declspec":
            yield from _listed(words[index + 2 : closing(words, index + 1)])
        elif word in ("__attribute__", "__attribute"):
            yield from _listed(words[index + 3 : closing(words, index + 1) - 1])
        elif word == words[index + 1] == "[":
            yield from _listed(words[index + 2 : closing(words, index) - 1])


def _listed(words: Sequence[str]) -> Iterator[Trait]:
    for part in split_at(words, ","):
        if part := part[3:] if part[1:2] == [":"] else part:
            yield Trait(part[0].strip("_"), tuple(part[2:-1]))


def traits_in(words: Sequence[str]) -> list[Trait]:
    found = attributes_in(words)
    return [
        each for each in found if each.name not in _HARMLESS and each.name not in _SHOWN_BY_GRAPHS
    ]


def assembler_names(head: Sequence[str]) -> list[Trait]:
    """The symbols that a declaration stands for, where they are not its own name."""
    starts = (index for index, word in enumerate(head) if word in ASM_WORDS)
    labels = ("".join(head[index + 2 : closing(head, index + 1)]) for index in starts)
    return [Trait("asm", (label.replace('"', ""),)) for label in labels]


def pragmas_in(text: str) -> list[str]:
    """Those that are not known to be harmless."""
    found = (" ".join(each.split()) for each in _PRAGMA.findall(text))
    return [each for each in found if not _HARMLESS_PRAGMA.match(each)]


class Pragmas:
    """Follows those that stand between a unit's declarations."""

    def __init__(self, in_force: tuple[str, ...], saved: Sequence[tuple[str, ...]]) -> None:
        self.in_force = in_force
        self.naming: dict[str, tuple[str, ...]] = {}
        """Those that are about one symbol, wherever it is declared."""
        self.saved = list(saved)

    def obey(self, directive: str) -> None:
        for pragma in pragmas_in(directive):
            if named := _NAMING_PRAGMA.match(pragma):
                self.naming[named[1]] = (*self.naming.get(named[1], ()), pragma)
            elif _SAVES.match(pragma):
                self.saved.append(self.in_force)
                self.in_force += () if pragma.endswith("_options") else (pragma,)
            elif _RESTORES.match(pragma) and self.saved:
                self.in_force = self.saved.pop()
            elif pragma == "GCC reset_options":
                self._forget("GCC optimize", "GCC target")
            elif pragma == "scalar_storage_order default":
                self._forget("scalar_storage_order")
            else:
                self.in_force += (pragma,)

    def _forget(self, *starts: str) -> None:
        self.in_force = tuple(each for each in self.in_force if not each.startswith(starts))
