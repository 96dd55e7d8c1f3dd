"""Which files a C compiler might read."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from posixpath import basename

from gitverify.tree import Change

_C_SUFFIXES = (".c", ".h", ".inc", ".inl", ".def", ".i", ".x", ".tbl", ".h.in", ".H")
_FOREIGN = re.compile(
    r"(\.(md|rst|adoc|html|tex|py|sh|pl|rb|yml|yaml|toml|cmake|mk|am|ac|m4|png|jpg|svg|pdf)"
    r"|(^|/)(Makefile|CMakeLists\.txt|README|LICENSE|COPYING|\.git\w+))$"
)
_TEMPLATE = re.compile(r"(.*\.h)\.(?:in|cmake|cmakein|cmake\.in|sh|example|dist|default)")
_YIELDS_C = re.compile(r"\.(?:y|l|lex|C|re|rl|gperf|c\.(?:in|cmake|m4|tmpl|template|j2|jinja))$")
_BUILD_FILE = re.compile(
    r"(?:^|/)(?:(?:GNU)?[Mm]akefile[^/]*|CMakeLists\.txt|meson(?:\.build|\.options|_options\.txt)"
    r"|configure[^/]*|K(?:build|config)[^/]*|compile_commands\.json|auto/[^.]*"
    r"|[^/]*\.(?:mk|mak|make|am|m4|cmake|sed)(?:\.[^/ch]\w*)?)$"
)


def is_build_file(path: str) -> bool:
    """Whether the name is one that the readers of build systems look at."""
    return _BUILD_FILE.search(path) is not None


def is_c(path: str) -> bool:
    return path.endswith(_C_SUFFIXES)


def is_assembly(path: str) -> bool:
    return path.endswith((".s", ".S", ".sx", ".asm"))


def is_submodule(path: str) -> bool:
    """A change lists one with a final slash."""
    return path.endswith("/")


def is_template(path: str) -> bool:
    return _TEMPLATE.fullmatch(path) is not None


def made_from(path: str) -> str:
    """The header that a template gives. Any other file is itself."""
    return found[1] if (found := _TEMPLATE.fullmatch(path)) else path


def yields_c(path: str) -> bool:
    """Whether it holds C for a generator, such as yacc, or under a suffix that means C++."""
    return _YIELDS_C.search(path) is not None


def cannot_be_c(path: str) -> bool:
    """Whether the name says that the file is in a language that no C compiler accepts."""
    return _FOREIGN.search(path) is not None and not (is_template(path) or yields_c(path))


def could_affect_c(change: Change, macros: list[str]) -> bool:
    """Whether a changed file goes into a C build, or is one that C source or `macros` name.

    Any mention counts, not only one in `#include`, since the name may get there through a macro.
    """
    paths = {path for file in change.files for path in file if path}
    kinds = is_c, is_assembly, is_template, yields_c, is_submodule, is_build_file
    if any(is_such(path) for path in paths for is_such in kinds):
        return True
    changed = {path for path in paths if not cannot_be_c(path)}
    names = {os.fsencode(basename(path)) for path in changed}
    if not names:
        return False
    mention = re.compile(b"|".join(map(re.escape, names)))
    if mention.search(os.fsencode(" ".join(macros))):
        return True
    # No source changed, so the new version's sources stand for both.
    unread: list[str] = []
    others: dict[bytes, list[str]] = defaultdict(list)
    for path in change.new.paths():
        (unread if is_c(path) else others[os.fsencode(basename(path))]).append(path)
    while unread:
        content = change.new.read(unread.pop()) or b""
        if mention.search(content):
            return True
        for included in re.findall(rb'include\s*["<]([^">\n]+)', content):
            unread += others.pop(basename(included), [])
    return False
