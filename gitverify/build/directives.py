"""A source file before preprocessing: what it includes, and which parts hang on an #if."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from functools import cached_property, lru_cache
from hashlib import blake2b
from typing import NamedTuple

from gitverify.c.line_numbers import with_stand_ins
from gitverify.c.tokens import LITERAL

_LITERAL = LITERAL.replace(r"\\.", r"\\[\s\S]")  # In a source file it can span lines.
# A quote that is not closed, as in `#error can't`, takes the rest of its line.
_COMMENT = re.compile(
    rf"/\*[^*]*+\*++(?:[^/][^*]*+\*++)*?/|//(?:.*\\\n)*.*|{_LITERAL}|'(?:.*\\\n)*.*|\"(?:.*\\\n)*.*|\\\n"
)
_DIALECTAL = re.compile(
    r"""R"[^\s()"]*\(|\?\?[/']|'(?<=\w')\w.*/[*/]|/\\\n|\*\\\n/|<[\w./]*/[*/]"""
)
"""Raw strings, trigraphs, digit separators and the like, which can move a comment's bounds."""
_DIRECTIVE = re.compile(r"\n[ \t\f\v\0]*(?:#|%\0*:|\?\?=)[ \t\f\v\0]*(\w[\w\0]*)(.*)")
_HEADER_NAME = re.compile(r'\s*(?:"([^"]+)"|<([^>]+)>)')
_INDIRECT_NAME = re.compile(r'"([\w./-]+\.(?:h|c|inc|def))"|<([\w./-]+\.h)>')
_NEEDS_LINES = re.compile(r"case[\s(]+__LINE__|##\s*__LINE__|(?:CAT|JOIN|PASTE)\w*\(.*__LINE__")
_CODE = re.compile(r"[^\s\0]")
_LOOK_BACK = 400
_JOIN = "\0"  # Stands for a line end that does not end the logical line.


class Include(NamedTuple):
    name: str
    quoted: bool
    certain: bool = True
    """False for a name in a #define or `__has_include`, which may never be included."""
    is_next: bool = False
    """For `#include_next`."""


class Branch(NamedTuple):
    """One arm of a conditional: from its directive's line up to that of the next one."""

    start: int
    end: int
    directive: str
    probe: str
    """A macro that the instrumented text defines in this arm."""


class SourceFile:
    def __init__(self, content: bytes) -> None:
        text = re.sub(r"\r\n?", "\n", content.removeprefix(BOM_UTF8).decode("latin-1"))
        self.text = re.sub(r"\\[ \t\f\v]+\n", r"\\\n", text)  # Compilers splice these lines too.
        self.digest = blake2b(self.text.encode("latin-1"), digest_size=10).hexdigest()
        self.includes: list[Include] = []
        self.branches: list[Branch] = []
        self.embeds = False
        self._rewrites: dict[int, str] = {}
        self.code = "\n" + _COMMENT.sub(_blank, self.text.replace(_JOIN, " "))
        self._scan()

    @cached_property
    def lines(self) -> list[str]:
        """Each line without its comments."""
        return self.code.replace(_JOIN, "\n").split("\n")[1:]

    @cached_property
    def needs_line_numbers(self) -> bool:
        """Whether `__LINE__` makes labels or pasted names, which have to stay distinct."""
        ends = (use.end() for use in re.finditer("__LINE__", self.text))
        return any(_NEEDS_LINES.search(self.text, end - _LOOK_BACK, end) for end in ends)

    def expands(self, macro: str) -> bool:
        """Whether code or another macro mentions it, and not merely a condition."""
        aside = rf"#[ \t]*(?:(?:if|el|undef|err|warn).*|define\s+{macro}\b)|{LITERAL}"
        return macro in self.code and bool(re.search(rf"\b{macro}\b", re.sub(aside, "", self.code)))

    def reads_like(self, other: SourceFile) -> bool:
        """Whether the two differ only in comments, indentation and blank lines."""
        if self.text == other.text:
            return True
        alike = _logical_lines(self.code) == _logical_lines(other.code)
        return alike and not any(file._has_unsure_comments for file in (self, other))

    @cached_property
    def _has_unsure_comments(self) -> bool:
        def kept(match: re.Match[str]) -> str:
            is_whole_comment = match[0][0] == "/" and not re.search(r"\*\\\n/|\?\?/", match[0])
            return match[0][:2] if is_whole_comment else match[0]

        return _DIALECTAL.search(_COMMENT.sub(kept, self.text)) is not None

    @cached_property
    def probes(self) -> str:
        return " ".join(branch.probe for branch in self.branches)

    @cached_property
    def instrumented(self) -> bytes:
        """The text with a probe in each branch, and with true line numbers despite any #line."""
        lines = with_stand_ins(self.text).split("\n")
        for line, template in self._rewrites.items():
            lines[line - 1] = template.replace("{}", lines[line - 1])
        return "\n".join([*lines, "", ""]).encode("latin-1")

    def _scan(self) -> None:
        opened: list[Branch] = []
        line = counted = 0
        for match in _DIRECTIVE.finditer(self.code):
            word, rest = match[1].replace(_JOIN, ""), match[2].replace(_JOIN, " ")
            line += sum(self.code.count(end, counted, match.end()) for end in ("\n", _JOIN))
            counted = match.end()
            first = line - match[0].count(_JOIN)
            if word.startswith(("el", "endif")) and opened:
                self.branches.append(opened.pop()._replace(end=first))
                # A directive after an include guard would have the file read again each time.
                if _CODE.search(self.code, match.end()):
                    self._rewrites[line] = f"{{}}\n#line {line + 1}"
            if word.startswith(("if", "el")):
                probe = f"__gitverify_{self.digest}_{first}"
                opened.append(Branch(first, 0, " ".join([f"#{word}", *rest.split()]), probe))
                self._rewrites[line] = f"{{}}\n#define {probe} taken{probe}\n#line {line + 1}"
            elif word == "line" or word.isdigit():  # It could pass code off as the system's.
                self._rewrites |= dict.fromkeys(range(first, line + 1), "")
            self.embeds |= word == "embed"
            if word in ("include", "include_next", "import"):
                if named := _HEADER_NAME.match(rest):
                    name, is_next = named[1] or named[2], word == "include_next"
                    self.includes.append(Include(name, bool(named[1]), is_next=is_next))
            elif word in ("define", "if", "elif") and "." in rest:
                self.includes += indirect_includes(rest)


@lru_cache(maxsize=4096)
def source_file(content: bytes) -> SourceFile:
    return SourceFile(content)


def indirect_includes(text: str) -> list[Include]:
    """File names in a macro's body, which a computed #include may use."""
    names = _INDIRECT_NAME.findall(text)
    return [Include(quoted or angled, bool(quoted), certain=False) for quoted, angled in names]


def _logical_lines(code: str) -> list[str]:
    return list(filter(None, (line.strip(" \t") for line in code.replace(_JOIN, "").split("\n"))))


def _blank(match: re.Match[str]) -> str:
    text = match[0]
    if text[0] in "\"'":
        return text.replace("\\\n", _JOIN)
    return " " * (text[0] == "/") + _JOIN * text.count("\n")
