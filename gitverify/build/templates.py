"""Fills in a header's template by its names alone, where no build file says how."""

from __future__ import annotations

import re
from collections.abc import Callable

SUFFIXES = (".in", ".cmake", ".cmakein", ".cmake.in", ".sh", ".example", ".dist", ".default")
_SETTING = re.compile(r"^#\s*(?:cmakedefine(01)?|mesondefine|undef)[ \t]+(\w+).*", re.MULTILINE)
_DEFINITION = re.compile(r"^#\s*define[ \t]+\w+[^\n\"]*(?:@\w+@|\$\{\w+\}).*", re.MULTILINE)
_CONDITION = re.compile(r"^(#\s*(?:el)?if\b.*?)(?:@\w+@|\$\{\w+\})", re.MULTILINE)
_HEADER_TEST = re.compile(r"HAVE_(\w+)_H")


def expand(text: str, has_header: Callable[[str], bool]) -> str:
    """Leaves every option off, but for those that say that the system has a header."""

    def setting(match: re.Match[str]) -> str:
        name = match[2]
        stem = tested[1].lower() if (tested := _HEADER_TEST.fullmatch(name)) else ""
        spellings = (f"{stem}.h", f"{stem.replace('_', '/', 1)}.h")
        if name == "STDC_HEADERS" or (stem and any(map(has_header, spellings))):
            return f"#define {name} 1"
        return f"#define {name} 0" if match[1] else ""

    return _CONDITION.sub(r"\g<1>0", _DEFINITION.sub("", _SETTING.sub(setting, text)))
