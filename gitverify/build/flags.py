"""Reads a compiler's command line as data. Only flags that are known here ever reach a compiler."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

_WORD = re.compile(r"""(?:[^\s'"\\]+|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+""", re.DOTALL)
_QUOTING = re.compile(r"""\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)\"""", re.DOTALL)
_MACRO = re.compile(r"[A-Za-z_$][\w$]*(?:\([\w\s,.]*\))?(?:=[^\0\r\n]*)?(?<!\\)")
_WITH_OPERAND = re.compile(
    r"(-[IDUox]|-isystem|-iquote|-idirafter|-include(?!-)|-imacros|-isysroot|--sysroot"
    r"|-M[FTQJ]|-arch|--?target|-Xlinker|-Xassembler|--param|-[Llz]|-framework)=?(.*)",
    re.DOTALL,
)
_FOLDER_KINDS = {"-I": "plain", "-isystem": "system", "-idirafter": "late", "-iquote": "quote"}
_DIALECT = re.compile(
    r"-std=[\w:]+|-ansi|-pthread|-trigraphs|-undef"
    r"|-f(?:freestanding|hosted|(?:no-)?(?:gnu89-inline|asm|dollars-in-identifiers))"
)
_TARGET = re.compile(
    r"-f(?:no-)?(?:wrapv|trapv|(?:un)?signed-char|short-enums|short-wchar|strict-aliasing"
    r"|delete-null-pointer-checks)|-fpack-struct(?:=\d+)?|-m(?:32|64)"
)
_PROCESSOR = re.compile(
    r"-m(?:arch|cpu|fpu|float-abi)=[\w.+-]+|-m(?:no-)?(?:s?sse[\d.a]*|avx\w*|bmi2?|popcnt|lzcnt"
    r"|aes|pclmul|sha|fma|f16c|crc32|cx16|mmx|thumb|arm)"
)
"""These choose instructions, and so predefine macros."""
_SYNONYMS = {"-fno-strict-overflow": "-fwrapv", "-fstrict-overflow": "-fno-wrapv"}
_HARMLESS = re.compile(
    r"-(?:[cESsvwHP]|W.*|O\w*(?<!Ofast)|g.*|M\w*|pipe|pedantic.*|pg|shared|static.*|rdynamic"
    r"|(?:no-)?pie|nostdlib|nostartfiles|nodefaultlibs|save-temps.*|Qunused-arguments|-?coverage"
    r"|no-canonical-prefixes|-)"
    r"|-f(?:no-)?(?:pic|PIC|pie|PIE|plt|common|lto.*|fat-lto-objects|visibility.*|stack-.*|ident"
    r"|(?:function|data)-sections|omit-frame-pointer|(?:asynchronous-)?unwind-tables|exceptions"
    r"|diagnostics-.*|color-diagnostics|message-length=.*|max-errors=.*|error-limit=.*|builtin.*"
    r"|(?:debug|file|macro)-prefix-map=.*|sanitize.*|profile-.*|test-coverage|coverage-mapping"
    r"|cf-protection.*|inline.*|unroll-.*|tree-.*|vect.*|align-.*|optimize-sibling-calls|use-ld=.*"
    r"|semantic-interposition|math-errno|trapping-math|strict-flex-arrays.*|jump-tables|analyzer"
    r"|var-tracking.*|merge-constants|ipa-.*|reorder-.*|tls-model=.*|zero-call-used-regs=.*"
    r"|record-gcc-switches|syntax-only|excess-precision=standard|fp-contract=off|conserve-stack)"
    r"|-fno-(?:fast-math|ms-extensions)"
    r"|-m(?:tune=.*|(?:no-)?(?:omit-leaf-frame-pointer|red-zone|outline-atomics|strict-align)"
    r"|cmodel=.*|branch-protection=.*|macosx?-version-min=.*|general-regs-only|fpmath=sse)"
)


class Options(NamedTuple):
    """How one file is compiled. Paths are relative to the tree's root, or absolute."""

    folders: tuple[str, ...] = ()
    forced: tuple[str, ...] = ()
    """Files named by -include."""
    macro_files: tuple[str, ...] = ()
    """Those named by -imacros."""
    quote_folders: tuple[str, ...] = ()
    late_folders: tuple[str, ...] = ()
    search: tuple[str, ...] = ()
    """`-nostdinc`, if it is given."""
    macros: tuple[str, ...] = ()
    """`-D` and `-U` flags."""
    dialect: tuple[str, ...] = ()
    target: tuple[str, ...] = ()
    """Flags that change what types and operators mean."""
    processor: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()


def split_command(command: str) -> list[str]:
    """As `shlex.split`, which takes fifty times as long. A stray quote is passed over."""

    def unquoted(match: re.Match[str]) -> str:
        return match[1] or match[2] or re.sub(r'\\([\\"$`])', r"\1", match[3] or "")

    return [_QUOTING.sub(unquoted, word) for word in _WORD.findall(command)]


def parse(words: Iterable[str], locate: Callable[[str, bool], str | None]) -> Options:
    """`locate` places a folder, or a file (True), and gives None if it may not be read."""
    found: dict[str, list[str]] = defaultdict(list)
    for flag, operand in _flags(words):
        if flag in ("-D", "-U"):
            # The driver hands `-D@x` on as `-D @x`, which reads more flags from the file x.
            found["macros" if _MACRO.fullmatch(operand) else "unknown"].append(flag + operand)
        elif flag in _FOLDER_KINDS or flag in ("-include", "-imacros"):
            if "\0" not in operand and (place := locate(operand, flag not in _FOLDER_KINDS)):
                found[_FOLDER_KINDS.get(flag, flag)].append(place)
            else:
                found["unknown"].append(f"{flag} {operand}")
        elif flag in ("-target", "--target"):
            is_triple = re.fullmatch(r"\w[\w.-]*", operand)
            found["target" if is_triple else "unknown"].append(f"--target={operand}")
        elif flag in ("--sysroot", "-isysroot", "-arch") or (flag == "-x" and operand != "c"):
            found["unknown"].append(f"{flag} {operand}")
        elif not operand:
            found[flag if flag == "-nostdinc" else _kind(flag)].append(flag)
    # A folder that is named both ways is searched where -isystem puts it.
    plain = [folder for folder in found["plain"] if folder not in found["system"]]
    return Options(
        folders=tuple(dict.fromkeys(plain + found["system"])),
        forced=tuple(found["-include"]),
        macro_files=tuple(found["-imacros"]),
        quote_folders=tuple(found["quote"]),
        late_folders=tuple(found["late"]),
        search=tuple(found["-nostdinc"]),
        macros=tuple(found["macros"]),
        dialect=_last_words(found["dialect"]),
        target=_last_words(found["target"]),
        processor=_last_words(found["processor"]),
        unknown=tuple(found["unknown"]),
    )


def _kind(flag: str) -> str:
    kinds = {"dialect": _DIALECT, "target": _TARGET, "processor": _PROCESSOR, "": _HARMLESS}
    return next((kind for kind, pattern in kinds.items() if pattern.fullmatch(flag)), "unknown")


def _last_words(flags: list[str]) -> tuple[str, ...]:
    """Of a flag and its opposite, the later counts."""

    def subject(flag: str) -> str:
        return re.sub(r"(?<=^-[fm])(?:no-|un(?=signed))|(?<=^-std)=.*|(?<=^-m)(?:32|64)$", "", flag)

    return tuple({subject(flag): flag for flag in flags}.values())


def _flags(words: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each with its operand. What is passed on to the preprocessor counts like the rest."""
    passed_on = (
        part
        for word in words
        if word not in ("-Xclang", "-Xpreprocessor")
        for part in (word.split(",")[1:] if word.startswith("-Wp,") else [word])
    )
    for word in passed_on:
        if word.startswith("@"):
            yield word, ""
        elif word.startswith("-") and len(word) > 1:
            if match := _WITH_OPERAND.fullmatch(word):
                yield match[1], match[2] or next(passed_on, "")
            else:
                yield _SYNONYMS.get(word, word.replace("--std=", "-std=")), ""
