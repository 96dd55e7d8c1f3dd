"""Feeds damaged text to each parser that gitverify has of its own.

    python -m campaigns.parsers TARGET FOLDER [-max_total_time=60 and other options of libFuzzer]

That needs atheris. A target may accept its text or refuse it with one of gitverify's own errors;
any other exception, and a hang, is a fault. `mutants` drives the same targets without atheris.
"""

from __future__ import annotations

import io
import json
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

from gitverify.app.records import from_line
from gitverify.build.build import Build
from gitverify.build.directives import SourceFile
from gitverify.build.preprocess import Output
from gitverify.build.toolchain import Toolchain
from gitverify.c.lowering.syntax import parse_text
from gitverify.c.rewriting import Rewriting
from gitverify.c.split import split
from gitverify.errors import Unsupported, UsageError
from gitverify.git.trees import FolderTree
from gitverify.impact.comparison import UnitPair
from gitverify.ir import ctl
from gitverify.program.codebase import Codebase
from gitverify.program.properties.clauses import claims
from gitverify.program.properties.statement import Mistake
from gitverify.program.unit import Unit
from gitverify.report import FORMATS
from gitverify.settings import PropertySettings, Settings

_DECLARATIONS = (
    '# 1 "a.c"\ntypedef struct s { int a : 3, *b[2]; } T;\nenum e : int { A = 1, B };\n',
    "#pragma pack(push, p, 2)\nstruct p { char c; };\n#pragma pack(pop, p)\nT (*h(int))(void);",
    "static int old(a, b) int a; char *b; { static int n = 1; return a ?: n; }",
    'extern int g(void) __asm__("h") __attribute__((weak, alias("k")));\nint t[]={[0 ... 2]=1};',
    'int f(T x) { __label__ l; void *p = &&l; asm volatile("" : "=r"(x)); goto *p; l: return 0; }',
    '[[nodiscard]] int v = __builtin_types_compatible_p(T, typeof(int)) + sizeof u8"a\\"" + \'b\';',
    "struct { int a; } __attribute__((packed, aligned(8))) w, z __attribute__((mode(QI)));",
)
_DIRECTIVES = (
    '#if A /* a\n b */ && B\n#include "a.h"\n#elif C \\\n\n#line 7\n#else\nint f(void);\n#endif\n',
    '#ifdef X\n#define H <b.h> // c\\\nd\n#endif\nchar *s = "/*\\\n";',
)
_FORMULAS = ("AG(!(held == 1) || AF(held == 0))", "EU(a ? b : c, AX(c == ')') && !EG(f(x, y)))")
_PROPERTIES = (
    "int n, int a[4]\nn <= 3 && f(n) > 0\nsign(f(n)) == -sign(old(f)(n)) || sum(a, n) < total",
    "struct s v, const char *p\n\nv.a ? f(v.a) >= (int)sizeof(v) : !*p && f(f(1)) == 1",
)
_SUBJECT = """struct s { int a; }; int total;
int f(int x) { return x / 2; }
int sum(const int *a, int n) { return total += a[n]; }
"""
_WITNESS = {"inputs": {"x": "1"}, "replayed": "native", "parts_at": {"file": "a.c", "line": 1}}
_NOTE = {
    "note": 1,
    "summary": "",
    "old": None,
    "new": "1" * 40,
    "tool": "1",
    "settings": "",
    "scope": [],
    "claim": "NFC",
    "properties": [{"name": "p", "file": "a.c", "new": "fails"}],
    "functions": [
        {"file": "a.c", "name": "f", "line": 1, "verdict": "changed", "witness": _WITNESS}
    ],
}
_PIECE = re.compile(r"\w+|[\s\S]")


def _unit(text: str) -> Unit:
    return Unit("a.c", Output(text, frozenset(), frozenset(), ()), (), {})


def splitter(text: str) -> None:
    old, new = _unit("\n".join(_DECLARATIONS)), _unit(text)
    list(UnitPair(old, new).edited_symbols())
    for name in new.names:
        new.digest(name), new.key(name), new.is_weak(name)
    for declaration in new.contents:
        assert declaration.text in text
        declaration.place_of("f")


def extensions(text: str) -> None:
    for each in split(text):
        for skip_body in {False, each.has_body}:
            with suppress(Unsupported):
                parse_text(each.text, each.file, each.line, frozenset("T"), True, skip_body)
                rewriting = Rewriting(each)
                rewriting.drop_attributes({"weak"})
                rewriting.drop_asm_labels(0, rewriting.body)
                rewriting.text(), rewriting.identifiers


def directives(text: str) -> None:
    file = SourceFile(text.encode("latin-1"))
    assert len(file.lines) == file.text.count("\n") + 1
    assert file.instrumented and file.reads_like(file)


def formulas(text: str) -> None:
    with suppress(UsageError):
        ctl.spelt(ctl.negation(ctl.parse(text)))


@cache
def _project() -> tuple[Codebase, tempfile.TemporaryDirectory[str]]:
    folder = tempfile.TemporaryDirectory()
    root = Path(folder.name)
    (root / "a.c").write_text(_SUBJECT)
    return Codebase(
        Build(FolderTree(root), Toolchain(("cc",)), Settings(), None, root / "runs")
    ), folder


def properties(text: str) -> None:
    keys = dict(zip(("forall", "requires", "ensures"), text.split("\n", 2), strict=False))
    try:
        declared = PropertySettings(name="p", file="a.c", **keys)
    except ValueError:
        return
    with suppress(Mistake, Unsupported):
        claims(declared, _project()[0], _project()[0])


def notes(text: str) -> None:
    if report := from_line(text):
        for write in FORMATS.values():
            write([report], io.StringIO())


class Target(NamedTuple):
    run: Callable[[str], None]
    samples: tuple[str, ...]


TARGETS = {
    "splitter": Target(splitter, _DECLARATIONS),
    "extensions": Target(extensions, _DECLARATIONS),
    "directives": Target(directives, _DIRECTIVES),
    "ctl": Target(formulas, _FORMULAS),
    "properties": Target(properties, _PROPERTIES),
    "notes": Target(notes, (json.dumps(_NOTE),)),
}


def mutated(text: str, samples: tuple[str, ...], random: Random) -> str:
    """With a few runs of tokens dropped, or replaced by those of the samples."""
    pieces, spare = _PIECE.findall(text), _PIECE.findall("".join(samples))
    for _ in range(random.randint(1, 3)):
        start, source = random.randint(0, len(pieces)), random.randrange(len(spare))
        dropped, added = (random.choice((0, 1, 1, 2, 8)) for _ in range(2))
        pieces[start : start + dropped] = spare[source : source + added]
    return "".join(pieces)


def mutants(target: Target, seed: int, count: int) -> Iterator[str]:
    random = Random(seed)
    return (mutated(random.choice(target.samples), target.samples, random) for _ in range(count))


def main(name: str, folder: Path, options: list[str]) -> None:
    import atheris

    target = TARGETS[name]

    def mutate(data: bytes, most: int, seed: int) -> bytes:
        if seed % 2:
            return bytes(atheris.Mutate(data, most))
        return mutated(data.decode("latin-1"), target.samples, Random(seed)).encode("latin-1")[
            :most
        ]

    corpus = folder / name
    corpus.mkdir(parents=True, exist_ok=True)
    tempfile.tempdir = str(folder.absolute())  # libFuzzer exits without cleaning up.
    for number, sample in enumerate(target.samples):
        (corpus / str(number)).write_text(sample)
        target.run(sample)  # Imports what the target loads late.
    atheris.instrument_all()
    arguments = [name, str(corpus), "-timeout=10", "-max_total_time=60", *options]
    atheris.Setup(arguments, lambda data: target.run(data.decode("latin-1")), custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in TARGETS:
        sys.exit(f"name a target ({', '.join(TARGETS)}) and a folder for its corpus")
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
