"""Narrows a question about the whole tree to a few files, by their text alone.

The answers err towards more files; preprocessing them settles it.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from gitverify.build.directives import source_file
from gitverify.build.layout import SOURCE_SUFFIXES, Layout
from gitverify.c.tokens import LITERAL

_PLAINLY_CODE = re.compile(
    rb"\n[ \t]+(?:(?:if|else|while|for|return)\b[^\r\n]*|\w[^/{}\r\n]*\);)(?=\r?\n)"
)
"""An indented line on which no function's definition starts."""


class TextSearch:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._includers: dict[str, list[str]] = {}
        self._definers: dict[str, list[str]] = {}

    def defining(self, name: str) -> list[str]:
        """The .c files that seem to define a name, themselves or in a file that they include."""
        if name not in self._definers:
            self._definers[name] = self.units_of(self.files_defining(name))
        return self._definers[name]

    def neighbours_defining(self, name: str, near: str) -> list[str]:
        """The .c files in one folder that seem to define it themselves."""
        word = name.encode("latin-1", "replace")
        sources = (path for path in self._neighbours(near) if path.endswith(".c"))
        return [
            p for p in sources if word in self._read(p) and _seems_to_define(self._read(p), name)
        ]

    def files_defining(self, name: str) -> list[str]:
        return [path for path in self._having(name) if _seems_to_define(self._read(path), name)]

    def using(self, name: str) -> list[str]:
        """The .c files that mention a name, or include a header that does more than declare it."""
        word = re.escape(name)
        declaration = re.compile(
            rf"^(?:\w|\s*extern\b)[^{{}}=\n]*\b{word}\b[^{{}}=;]*;"
            rf"|#\s*define\s+{word}\b|#\s*pragma\s+map\b.*",
            re.M,
        )
        return self.units_of(
            path
            for path in self._having(name)
            if path.endswith(".c")
            or re.search(rf"\b{word}\b", declaration.sub("", self._code(path)))
        )

    def is_expanded(self, macro: str) -> bool:
        """Whether code or another macro mentions it, and not merely a condition."""
        aside = re.compile(rf"#[ \t]*(?:(?:if|el|undef|err|warn).*|define\s+{macro}\b)|{LITERAL}")
        word = re.compile(rf"\b{macro}\b")
        return any(word.search(aside.sub("", self._code(path))) for path in self._having(macro))

    def units_of(self, paths: Iterable[str]) -> list[str]:
        """The .c files among `paths`, and those that may include one of the others."""
        reached = dict.fromkeys(paths)
        pending = [path for path in reached if not path.endswith(".c")]
        while pending:
            fresh = [path for path in self.including(pending.pop()) if path not in reached]
            reached.update(dict.fromkeys(fresh))
            pending += [path for path in fresh if not path.endswith(".c")]
        return sorted(path for path in reached if path.endswith(".c"))

    def including(self, path: str) -> list[str]:
        """The files that name this one as an #include does."""
        if path not in self._includers:
            self._includers[path] = self._including(path, self._files)
        return self._includers[path]

    def neighbours_including(self, path: str) -> list[str]:
        """Like `including`, for the price of reading one folder."""
        return self._including(path, self._neighbours(path))

    def _neighbours(self, path: str) -> list[str]:
        return self._folders.get(posixpath.dirname(path), [])

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {}
        for path in self._files:
            folders.setdefault(path.rpartition("/")[0], []).append(path)
        return folders

    def _including(self, path: str, candidates: Iterable[str]) -> list[str]:
        name = os.fsencode(posixpath.basename(path))
        spelling = re.compile(rb'["<]((?:[^"<>\n]*/)?%b)[">]' % re.escape(name))
        found = []
        for candidate in candidates:
            content = self._read(candidate)
            if name in content and candidate != path:
                for spelled in spelling.findall(content):
                    tail = posixpath.normpath(os.fsdecode(spelled)).rpartition("../")[2]
                    if f"/{path}".endswith(f"/{tail}"):
                        found.append(candidate)
                        break
        return found

    @cached_property
    def _files(self) -> list[str]:
        sources = (path for path in self._layout.paths if path.endswith(SOURCE_SUFFIXES))
        return [path for path in sources if not self._layout.is_foreign(path)]

    def _having(self, name: str) -> list[str]:
        word = name.encode("latin-1", "replace")
        whole = re.compile(rb"%b\b(?<!\w%b)" % (re.escape(word), re.escape(word)))
        contents = self._contents.items()
        return [path for path, content in contents if word in content and whole.search(content)]

    @cached_property
    def _contents(self) -> dict[str, bytes]:
        return {path: self._read(path) for path in self._files}

    def _read(self, path: str) -> bytes:
        return self._layout.read(path) or b""

    def _code(self, path: str) -> str:
        return source_file(self._read(path)).code


def _only_calls(content: bytes, name: str) -> bool:
    """Whether each mention is plainly a call, as is seen without taking the comments out."""
    word = name.encode("latin-1", "replace")
    return content.count(word) == b"".join(_PLAINLY_CODE.findall(content)).count(word + b"(")


@lru_cache(maxsize=4096)
def _seems_to_define(content: bytes, name: str) -> bool:
    """Whether the name occurs outside all braces, other than in a plain declaration."""
    if _only_calls(content, name):
        return False
    code = source_file(content).code
    depth = counted = 0
    for found in re.finditer(rf"{re.escape(name)}\b(?<!\w{re.escape(name)})", code):
        before = code[code.rfind("\n", 0, found.start()) + 1 : found.start()]
        after = code[found.end() : found.end() + 2000]
        if before.lstrip().startswith("#") or re.match(
            r"\s*\((?:[^{}();]|\([^()]*\))*\)\s*;", after
        ):
            continue
        if re.match(r"\s*(?:OF|__P|Z_ARG)\s*\(\(", after) or re.search(
            r"\b(?:struct|union)\s+$", before
        ):
            continue
        # Conditionals can unbalance the braces, so an unindented line counts as well.
        depth += code.count("{", counted, found.start()) - code.count("}", counted, found.start())
        counted = found.start()
        declares = re.match(r"\s*extern\b[^={]*;", before + after)
        if (depth <= 0 or not before[:1].isspace()) and not declares:
            return True
    return False
