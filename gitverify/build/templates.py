"""Makes a header that the build would generate out of its template, running nothing."""

from __future__ import annotations

import posixpath
import re

from gitverify.build.layout import Layout

SUFFIXES = (".in", ".cmake", ".cmakein", ".cmake.in", ".sh")
_SETTING = re.compile(r"^#\s*(?:cmakedefine(01)?|undef)[ \t]+(\w+).*", re.MULTILINE)
_PLACEHOLDER = re.compile(r"^#\s*define[ \t]+(\w+)[^\n\"]*(?:@\w+@|\$\{\w+\}).*", re.MULTILINE)
_ALWAYS_DEFINED = re.compile(r"^AC_DEFINE\(\[?(\w+)\]?,\s*\[?(\d+)\]?\s*[,)]", re.MULTILINE)
_ALWAYS_PRESENT = re.compile(
    r"STDC_HEADERS|HAVE_(?:(?:STD(?:ARG|BOOL|DEF|INT|IO|LIB)|STRINGS?|INTTYPES|LIMITS|ERRNO|FCNTL"
    r"|UNISTD|SYS_TYPES|SYS_STAT)_H|MEM(?:CPY|MOVE|SET))"
)
_COMPILER_TYPES = ("size_t", "ptrdiff_t", "wchar_t", "wint_t")
"""The compiler fixes these, and its word counts for more than a template that nothing has run."""
_TYPE_LINE = re.compile(r"^(TYPEDEF|STRUCT|UNION) (.*);$", re.MULTILINE)
_HERE_DOCUMENT = re.compile(
    r"<<\s*EOF(?:\\\n|'[^']*'|[^\n'])*\n(.*?)^EOF", re.MULTILINE | re.DOTALL
)


def expand(template: str, layout: Layout) -> bytes:
    def text_of(path: str) -> str:
        return (layout.read(path) or b"").decode("latin-1").replace("\r\n", "\n")

    text = text_of(template)
    if template.endswith(".sh"):
        text = "".join(_HERE_DOCUMENT.findall(text))
    if layout.is_freestanding:
        # A C library completes the processor's part with a generic one of the same name.
        generic = f"include/{posixpath.basename(template)}"
        text += text_of(generic) if generic != template else ""
        text += "".join(
            f"#define SYS_{call}\n" for call in re.findall(r"#define __NR_(\w+\s.*)", text)
        )
        return _TYPE_LINE.sub(_guarded_type, text).encode("latin-1")
    script = text_of(posixpath.join(posixpath.dirname(template), "configure.ac"))
    return _configured(text, dict(_ALWAYS_DEFINED.findall(script))).encode("latin-1")


def _configured(text: str, defaults: dict[str, str]) -> str:
    """Leaves every option off, but for those that any build on a hosted system turns on."""

    def setting(match: re.Match[str]) -> str:
        name = match[2]
        if name in defaults or _ALWAYS_PRESENT.fullmatch(name):
            return f"#define {name} {defaults.get(name, 1)}"
        if match[1]:
            return f"#define {name} 0"
        return "" if "cmakedefine" in match[0] else match[0]

    def placeholder(match: re.Match[str]) -> str:
        return f"#define {match[1]} {defaults[match[1]]}" if match[1] in defaults else ""

    return _PLACEHOLDER.sub(placeholder, _SETTING.sub(setting, text))


def _guarded_type(match: re.Match[str]) -> str:
    """musl's notation for a type that is defined once, and only if a header asks for it."""
    keyword, rest = match[1].lower(), match[2]
    name = rest.split()[-1] if keyword == "typedef" else f"{keyword}_{rest.split()[0]}"
    if name in _COMPILER_TYPES:
        rest = f"__{name.removesuffix('_t').upper()}_TYPE__ {name}"
    return (
        f"#if defined(__NEED_{name}) && !defined(__DEFINED_{name})\n"
        f"{keyword} {rest};\n#define __DEFINED_{name}\n#endif"
    )
