"""Gives each unit the compiler with its own flags, and keeps apart units that mean otherwise."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gitverify.build.project import Recipe
from gitverify.build.toolchain import Toolchain
from gitverify.errors import Cause, Unsupported

_CAUTIOUS = ("-fno-strict-aliasing", "-fno-delete-null-pointer-checks")
"""These only make the compiler assume less. No proof leans on what they turn off."""
_DEFAULTS = re.compile(
    r"-f(?:strict-aliasing|delete-null-pointer-checks|no-(?:wrapv|trapv|short-\w+))"
)
_SHOWN_BY_MACROS = re.compile(r"-m.*|--target=.*|-f(?:no-)?(?:un)?signed-char")
_TELLING_MACROS = ("__SIZEOF_POINTER__", "__SIZEOF_LONG__", "__CHAR_UNSIGNED__", "_WIN32")
_DRAFT_NAMES = {"23": "2x", "18": "17"}
_PREFIXED = re.compile(r"(\w+-[\w.-]+?|avr|msp430)-(?:g?cc|clang)(?:-[\d.]+)?(?:\.exe)?")
_ANOTHER_FAMILY = re.compile(r"(?:cl|clang-cl|armcc|icc\w+|sdcc|emcc)(?:\.exe)?")
_C23 = 202311
_ALIASES = {("arm64", "aarch64"), ("i686", "i386"), ("powerpc64le", "powerpc64"), ("armv7", "arm")}


def common(compiler: Toolchain, recipes: Sequence[Recipe]) -> Toolchain:
    """The first recipe's compiler, as cautious as any of them."""
    cautious = [flag for flag in _CAUTIOUS if any(flag in r.options.target for r in recipes)]
    first = recipes[0].options
    options = first._replace(target=tuple(dict.fromkeys([*first.target, *cautious])))
    found = _with_flags(compiler, recipes[0]._replace(options=options))
    return compiler if found.complaint else found


def for_unit(compiler: Toolchain, shared: Toolchain, recipe: Recipe, path: str) -> Toolchain:
    """Raises Unsupported unless the unit can be read as its recipe says, and linked to the rest."""

    def refusal(reason: str, remedy: str, cause: Cause = Cause.SETUP) -> Unsupported:
        return Unsupported(f"{recipe.origin} {reason}", path, 1, remedy, cause)

    compiler.macros  # noqa: B018 - raises if the compiler itself is at fault
    if _is_for_another_target(recipe.program, compiler):
        remedy = f"if you trust that program, run `git config verify.cc {recipe.program}`"
        raise refusal(f"builds it with {recipe.program}", remedy, Cause.PLATFORM)
    command = " ".join(compiler.command)
    if unknown := [flag for flag in recipe.options.unknown if f" {flag} " not in f"{command} "]:
        remedy = f"if it is safe to use, run `git config verify.cc '{command} {' '.join(unknown)}'`"
        reason = "gives it a flag that is not understood, or leads outside the project"
        raise refusal(f"{reason}: {', '.join(unknown)}", remedy)
    own = _with_flags(compiler, recipe)
    if own.complaint:
        remedy = "name the build's compiler with `git config verify.cc COMMAND`"
        raise refusal(f"gives it flags that the compiler refuses: {own.complaint}", remedy)
    if not recipe.is_listed:
        return shared
    if _meaning(own) != _meaning(shared):
        mine, theirs = ({*each.command, *each.dialect} for each in (own, shared))
        reason = (
            f"compiles it unlike the first changed file, as to {' '.join(sorted(mine ^ theirs))}"
        )
        raise refusal(reason, "commit the two files apart", Cause.UNSUPPORTED)
    return own


def _with_flags(compiler: Toolchain, recipe: Recipe) -> Toolchain:
    """The first spelling that the compiler accepts; else the one given."""
    options = recipe.options
    target = [flag for flag in (*options.target, *options.processor) if not _DEFAULTS.match(flag)]
    drafts = [re.sub(r"\d\d$", lambda n: _DRAFT_NAMES.get(n[0], n[0]), f) for f in options.dialect]
    spellings = [(target, list(options.dialect)), (target, drafts)]
    if not recipe.program:  # A build file's flags may have been meant for another compiler.
        spellings.append((target, []))
    found = [compiler.with_flags(*spelling) for spelling in spellings]
    return next((each for each in found if not each.complaint), found[0])


def _meaning(toolchain: Toolchain) -> object:
    macros = toolchain.macros
    return (
        {f for f in toolchain.command if not _SHOWN_BY_MACROS.match(f) and f not in _CAUTIOUS},
        [macros.get(name) for name in _TELLING_MACROS],
        toolchain.architecture,
        int(macros.get("__STDC_VERSION__", "0").rstrip("L")) >= _C23,
    )


def _is_for_another_target(program: str, compiler: Toolchain) -> bool:
    if compiler.command[0].rpartition("/")[2] == program:
        return False
    host = compiler.host
    if prefixed := _PREFIXED.fullmatch(program):
        processor, _, system = prefixed[1].partition("-")
        is_bare = bool(host.system) and bool(re.search(r"\b(?:none|elf|eabi)$", system))
        is_ours = processor == host.machine or (processor, host.machine) in _ALIASES
        return not is_ours or is_bare or host.is_alien(system)
    return _ANOTHER_FAMILY.fullmatch(program) is not None
