"""Declares as incomplete the types of a missing header that the code holds by pointer.

Nothing is assumed about such a type: whatever needs its size or its members still fails.
"""

from __future__ import annotations

import re

from gitverify.c.tokens import KEYWORDS

_POINTED_TO = re.compile(
    r"[;{}(,]\s*(?:#.*\s*)*(?:(?:const|static|extern|inline|typedef)\s+)*"
    r"([A-Za-z]\w*)\s*\*[\s*]*[A-Za-z_),(]"
)
_TAGGED = re.compile(r"\b(?:struct|union|enum)\s+\Z")
_USED_AS_A_TYPE = re.compile(r"\s*(?:\*|(?!__)[A-Za-z_])")
_LOOK_BACK = 16


def with_opaque_types(text: str, header: str) -> str:
    names = [n for n in dict.fromkeys(_POINTED_TO.findall(text)) if _is_undeclared(n, text)]
    declarations = "".join(f"typedef struct __missing_{name} {name};\n" for name in names)
    return f'# 1 "{header}"\n{declarations}{text}' if names else text


def _is_undeclared(name: str, text: str) -> bool:
    """A name is declared before it is used, so its first mention tells."""
    for mention in re.finditer(rf"{name}\b(?<!\w{name})", text) if name not in KEYWORDS else ():
        if not _TAGGED.search(text, mention.start() - _LOOK_BACK, mention.start()):
            return _USED_AS_A_TYPE.match(text, mention.end()) is not None
    return False
