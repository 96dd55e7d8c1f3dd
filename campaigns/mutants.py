"""Mutants of real functions: each one that is proved equivalent is run against its original.

Mutants are copies, set after their original in its own file. So one reading of the file serves
many of them, and none is called by another.
"""

from __future__ import annotations

import io
import os
import re
import subprocess
import tarfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from difflib import unified_diff
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

from campaigns.judging import PROVED, Score, judge, versions_of
from campaigns.mutator import Function, functions, mutated
from campaigns.native import CLEAN, Oracle, Subject, output_of

_FILES_TRIED, _FILES_TAKEN = 20, 5
_INPUTS = 3000
_LENIENT = ("-Wno-error=int-conversion",)


class Source(NamedTuple):
    repository: str
    path: str
    text: str
    headers: dict[str, str]
    compiler: tuple[str, ...]
    functions: list[Function]


class Mutant(NamedTuple):
    name: str
    original: Function
    body: str

    def copy(self, name: str, body: str) -> str:
        return f'\n#line 1 "{self.name}"\n{self.original.head.replace("@", name)}{body}\n'

    def runnable(self) -> str:
        arguments = ", ".join(f"v[{index}]" for index in range(len(self.original.shape)))
        text = ""
        for side, body in (("old", self.original.body), ("new", self.body)):
            name = f"{side}_{self.name}"
            call = f"{name}({arguments})"
            is_void = f"__builtin_types_compatible_p(__typeof__({call}), void)"
            text += self.copy(name, body) + f"static long run_{name}(const long *v) {{"
            text += f" return __builtin_choose_expr({is_void}, ({call}, 0), {call}); }}\n"
        return text


def sources(folder: Path, scratch: Path) -> Iterator[Source]:
    """From each git repository at most two levels down, the largest files that compile alone."""
    places = [*folder.glob("*/"), *folder.glob("*/*/")]
    for number, place in enumerate(sorted(places)):
        if (place / ".git").exists() or (place.name != ".git" and (place / "objects").is_dir()):
            root = scratch / f"tree{number}"
            with suppress(RuntimeError):  # It has no C.
                archive = output_of("git", "-C", place, "archive", "HEAD", "*.[ch]")
                _unpack(archive, root)
            largest = sorted(root.rglob("*.c"), key=lambda file: (-file.stat().st_size, file))
            name = place.relative_to(folder).parts[0]
            found = (_source(name, root, file) for file in largest[:_FILES_TRIED])
            yield from islice(filter(None, found), _FILES_TAKEN)


def _unpack(archive: bytes, root: Path) -> None:
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        for member in tar:
            file = (root / member.name).resolve()
            if member.isfile() and file.is_relative_to(root.resolve()):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(tar.extractfile(member).read())


def _source(repository: str, root: Path, file: Path) -> Source | None:
    text = file.read_text("latin-1")
    if re.search(r"\bmain\s*\(", text):
        return None
    folders = [each for each in file.parents if each.is_relative_to(root)]
    compiler = "gcc", *_LENIENT, *[f"-iquote{f / sub}" for f in folders for sub in ("", "include")]
    try:
        strict = "-Werror=implicit-function-declaration"
        assembly = output_of(*compiler, strict, "-S", "-o", "-", file).decode("latin-1")
    except RuntimeError:
        return None
    compiled = [each for each in functions(text) if f"\n{each.name}:" in assembly]
    if "#APP" in assembly or not compiled:  # No stub could stand in for an asm statement.
        return None
    read = output_of(*compiler, "-MM", file).decode().split()
    headers = [Path(os.path.normpath(word)) for word in read if word.endswith(".h")]
    texts = {str(header.relative_to(root)): header.read_text("latin-1") for header in headers}
    return Source(repository, str(file.relative_to(root)), text, texts, compiler, compiled)


def _with(source: Source, mutants: Sequence[Mutant], spelt: Callable[[Mutant], str]) -> str:
    text = source.text
    for mutant in sorted(mutants, key=lambda each: -each.original.end):
        text = text[: mutant.original.end] + spelt(mutant) + text[mutant.original.end :]
    return text


def _compiling(source: Source, mutants: Sequence[Mutant]) -> list[Mutant]:
    text = _with(source, mutants, Mutant.runnable).encode("latin-1")
    command = *source.compiler, "-w", "-fsyntax-only", "-xc", "-"
    errors = subprocess.run(command, input=text, capture_output=True).stderr.decode("latin-1")
    kept = [mutant for mutant in mutants if f"{mutant.name}:" not in errors]
    # One mutant's syntax error can hide another's.
    return kept if len(kept) == len(mutants) else _compiling(source, kept)


def batch(oracle: Oracle, source: Source, seed: int, size: int, seconds: float) -> Score:
    score, chance, row = Score(), Random(seed), source.repository
    originals = chance.choices(source.functions, k=size)
    drawn = dict.fromkeys((each, mutated(each.body, chance)) for each in originals)
    mutants = [Mutant(f"mutant{n}", each, body) for n, (each, body) in enumerate(drawn) if body]
    mutants = _compiling(source, mutants)
    old = _with(source, mutants, lambda each: each.copy(each.name, each.original.body))
    new = _with(source, mutants, lambda each: each.copy(each.name, each.body))
    proved = []
    with versions_of(source.path, old, new, source.headers) as versions:
        for mutant in mutants:
            verdict = judge(versions, mutant.name, "provers first", seconds)
            score.count(row, verdict)
            proved += [mutant] if verdict.verdict in PROVED else []
    if not proved:
        return score
    subjects = [Subject(f"run_old_{m.name}", f"run_new_{m.name}", m.original.shape) for m in proved]
    text = _with(source, proved, Mutant.runnable)
    natively = oracle.trials(text, subjects, source.compiler, _INPUTS)
    for mutant, trials in zip(proved, natively, strict=True):
        score.counts[row, "proved, ran cleanly"] += any(t.old.status == CLEAN for t in trials)
        if difference := next((trial for trial in trials if trial.differs), None):
            edit = unified_diff(mutant.original.body.splitlines(), mutant.body.splitlines())
            place = f"{row}: {source.path}: {mutant.original.name}"
            score.contradictions.append("\n".join([place, *edit, f"is proved, but {difference}"]))
    return score
