"""Answers the questions that a configure step asks of the compiler, in batches.

A script is followed with every open question answered yes. The questions are then put to the
compiler in one file, and the script is followed again. Nothing that is compiled is ever run.
"""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple, TypeVar

from gitverify.build.directives import source_file
from gitverify.build.search import first_in
from gitverify.build.toolchain import Toolchain

_Result = TypeVar("_Result")
_MOST_BATCHES = 4
_DIRECTIVE = re.compile(r"^[ \t\f\v]*(?:#|%:|\?\?=)[ \t]*(\w*)(.*)", re.MULTILINE)
_PLAIN_DIRECTIVES = ("define", "undef", "if", "ifdef", "ifndef", "elif", "else", "endif")
_DEFINED_FUNCTION = re.compile(r"^[ \t]*(?:\w+[\s*]+)+(\w+)\s*\([^;{}()]*\)\s*\{", re.MULTILINE)
_ERROR = re.compile(r"^probe(\d+):\d+:(?:\d+:)? (?:fatal )?error: (.*)", re.MULTILINE)
_CLASH = re.compile(r"redefinition|redeclar|conflicting types")
"""Between two tests of one batch."""
_IMPLICIT = re.compile(r"(?:implicit declaration of|undeclared) function '(\w+)'")
_ARRAY_SIZE = re.compile(r"char ?\(\*\)\[(\d+)\]")
_USUAL_HEADERS = "stdio stddef stdlib string inttypes stdint strings sys/types sys/stat unistd"


class Answers(NamedTuple):
    errors: dict[str, str]
    """For each program its errors."""
    links: dict[str, bool]
    headers: dict[str, bool]


class Probes:
    def __init__(
        self, toolchain: Toolchain, cache: Path | None, answers: Answers | None = None
    ) -> None:
        """Without a folder for the answers, none is sought: every test passes."""
        self._toolchain = toolchain
        self._cache = cache
        self.answers = answers or Answers({}, {}, {})
        self._errors, self._links, self._headers = self.answers
        self._open_programs: dict[str, None] = {}
        self._open_functions: dict[str, None] = {}
        self._hope = True

    def settled(self, evaluate: Callable[[Probes], _Result]) -> _Result:
        """The result once its questions have their answers."""
        for _ in range(_MOST_BATCHES):
            result = evaluate(self)
            if not (self._open_programs or self._open_functions):
                return result
            self._ask()
        self._hope = False
        return evaluate(self)

    @property
    def version(self) -> str:
        family = "clang" if "__clang__" in self._toolchain.macros else "gcc"
        version = re.search(r"\d+\.\d+\.\d+", self._toolchain.macros.get("__VERSION__", ""))
        return f"{family} version {version[0] if version else '0.0.0'}"

    @property
    def pointer_size(self) -> str:
        return self._toolchain.macros.get("__SIZEOF_POINTER__", "8")

    def has_header(self, name: str) -> bool:
        return self._headers.setdefault(name, first_in(self._toolchain.folders, name) is not None)

    def has_package(self, name: str) -> bool:
        """Goes by the headers that a package of this name would install."""
        base = re.sub(r"[-_]?[\d.]*$", "", name.lower())
        stems = {name.lower(), base, base.removeprefix("lib"), f"{base.removeprefix('lib')}lib"}
        return any(
            self.has_header(h) for s in stems for h in (f"{s}.h", f"{s}/{s}.h", f"{s}/ssl.h")
        )

    def has_function(self, name: str) -> bool:
        """In the C library."""
        if not (name.isidentifier() and name.isascii()):
            return False
        if name not in self._links:
            self._open_functions[name] = None
        return self._links.get(name, self._hope)

    def compiles(self, program: str, macros: Iterable[str] = ()) -> bool:
        """`macros` are `-D` flags."""
        lines = (
            f"#define {(flag[2:] + '=1').replace('=', ' ', 1).removesuffix('=1')}\n"
            for flag in macros
        )
        error = self._error_in("".join(lines) + program)
        return self._hope if error is None else not error

    def declares(self, symbol: str, preamble: str) -> bool:
        return self.compiles(
            f"{preamble}\nint main(void) {{\n#ifndef {symbol}\n(void) {symbol};\n#endif\n}}"
        )

    def has_member(self, record: str, member: str, preamble: str) -> bool:
        return self.compiles(
            f"{preamble}\nint main(void) {{ static {record} s; (void) &s.{member}; }}"
        )

    def size(self, type_name: str, preamble: str) -> int | None:
        """The compiler spells the size out when it complains of the initialiser."""
        test = f"int main(void) {{ char (*size)[sizeof({type_name})] = 1.0; }}"
        error = self._error_in(f"{preamble}\n{test}")
        if error is None:
            return int(self.pointer_size) if self._hope else None
        return int(found[1]) if (found := _ARRAY_SIZE.search(error)) else None

    def usual_headers(self) -> str:
        names = (f"{name}.h" for name in _USUAL_HEADERS.split())
        return including(filter(self.has_header, names))

    def _error_in(self, program: str) -> str | None:
        if self._cache is None:
            return None
        if program not in self._errors:
            self._open_programs[program] = None
        return self._errors.get(program)

    def _ask(self) -> None:
        programs, names = list(self._open_programs), list(self._open_functions)
        self._open_programs, self._open_functions = {}, {}
        batch = "".join(self._isolated(program, n) for n, program in enumerate(programs))
        declared = "".join(f"char {name}();\n" for name in names if name != "main")
        linked = f"{declared}int main() {{ void *volatile all[] = {{ 0, {', '.join(names)} }}; }}"
        limit = "-ferror-limit=0" if "__clang__" in self._toolchain.macros else "-fmax-errors=0"
        checks = ["-fsyntax-only", "-D_GNU_SOURCE", "-Werror=implicit-function-declaration", limit]
        links = ["-w", "-fno-builtin", "-lm", "-pthread"]
        said, unlinked = self._logs([(batch, checks), (linked if names else "", links)])
        missing = set(re.findall(r"(?:[`']|symbol: |\"_)(\w+)", unlinked))
        is_linker_working = "undefined" in unlinked.lower() or "error" not in unlinked
        self._links |= {name: is_linker_working and name not in missing for name in names}
        # Only the first call of an undeclared function is reported, unless its name is poisoned.
        implicit = sorted(set(_IMPLICIT.findall(said)))
        if shared := [name for name in implicit if sum(name in each for each in programs) > 1]:
            said += self._logs([(f"#pragma GCC poison {' '.join(shared)}\n{batch}", checks)])[0]
        self._errors |= dict.fromkeys(programs, "")
        for number, message in _ERROR.findall(said):
            for program in programs[int(number) :][:1] if not _CLASH.search(message) else ():
                self._errors[program] += f"{message}\n"

    def _isolated(self, program: str, number: int) -> str:
        """The test in a form that reads only the system's headers, and leaves the next alone."""

        def directive(match: re.Match[str]) -> str:
            named = re.fullmatch(r'\s*[<"]([\w./+-]+)[>"]\s*', match[2])
            if match[1] == "include" and named and self.has_header(named[1]):
                return f"#include <{named[1]}>"
            if match[1] in _PLAIN_DIRECTIVES:
                return match[0]
            return "" if match[1] in ("pragma", "warning", "") else "#error refused"

        code = source_file(os.fsencode(program)).code.replace("\0", "").replace("??/", "")
        code = _DIRECTIVE.sub(directive, code.replace("\\\n", "\n"))
        words = [word for word, _ in _DIRECTIVE.findall(code)]
        is_closed = sum(word.startswith("if") for word in words) == words.count("endif")
        if (
            not is_closed
            or "/*" in code
            or ("if" not in "".join(words) and code.count("{") != code.count("}"))
        ):
            code = "#error refused"
        own = sorted({"main", *_DEFINED_FUNCTION.findall(code)} - {"if", "while", "switch"})
        defined = re.findall(r"^\s*#\s*define\s+(\w+)", code, re.MULTILINE)
        return "".join(
            [
                *(f"#define {name} {name}_{number}\n" for name in own),
                f'#line 1 "probe{number}"\n{code}\n#line 1 "between"\n;\n',
                *(f"#undef {name}\n" for name in dict.fromkeys([*own, *defined]) if name[0] != "_"),
            ]
        )

    def _logs(self, jobs: Sequence[tuple[str, Sequence[str]]]) -> list[str]:
        """What the compiler says of each source. A batch is kept whole: its tests may interact."""
        assert self._cache
        toolchain = self._toolchain
        names = [name_on_this_system(job, toolchain) for job in jobs]
        places = [self._cache / name for name in names]
        with tempfile.TemporaryDirectory(prefix="gitverify-") as work:
            running = {}
            for name, place, (source, flags) in zip(names, places, jobs, strict=True):
                if source and not place.exists():
                    Path(work, f"{name}.c").write_bytes(os.fsencode(source))
                    arguments = [f"{name}.c", "-o", name, *flags]
                    running[place] = toolchain.start(
                        arguments, subprocess.DEVNULL, subprocess.PIPE, Path(work)
                    )
            logs = {place: _kept(place, process) for place, process in running.items()}
        return [
            os.fsdecode(logs[place] if place in logs else place.read_bytes()) if source else ""
            for place, (source, _) in zip(places, jobs, strict=True)
        ]


def name_on_this_system(question: object, toolchain: Toolchain) -> str:
    """It changes when the compiler does, or when a package adds or replaces headers."""
    stamps = [os.stat(folder).st_mtime_ns for folder in toolchain.folders]
    system = toolchain.command, sorted(toolchain.macros.items()), stamps
    return blake2b(ascii((system, question)).encode(), digest_size=12).hexdigest()


def keep(place: Path, content: bytes) -> None:
    """Does nothing where it cannot write."""
    with suppress(OSError):
        place.parent.mkdir(parents=True, exist_ok=True)
        draft = place.with_suffix(f".{os.getpid()}")
        draft.write_bytes(content)
        draft.replace(place)


def including(headers: Iterable[str]) -> str:
    return "".join(f"#include <{name}>\n" for name in headers)


def _kept(place: Path, process: subprocess.Popen[bytes]) -> bytes:
    log = process.communicate()[1]
    if process.returncode in (0, 1):
        keep(place, log)
    return log
