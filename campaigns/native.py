"""The oracle: compile pairs of functions with UBSan, and run both on the same inputs.

It shares no code with gitverify. A subject reaches nothing outside its process: each function that
it does not define is replaced by a stub, unless it is on a short list of pure ones.
"""

from __future__ import annotations

import re
import struct
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

CLEAN, FAULTED, EXHAUSTED = range(3)
_FAULTS = "signed-integer-overflow,shift-exponent,integer-divide-by-zero,bounds,float-cast-overflow"
_FLAGS = (
    *("-w", "-O0", "-fno-builtin", "-fno-pie", "-fno-stack-protector", "-ffp-contract=off"),
    *(f"-fsanitize={_FAULTS}", "-fsanitize-undefined-trap-on-error"),
    *("-fsanitize-coverage=trace-pc", "-ftrivial-auto-var-init=pattern"),
)
_HARMLESS = re.compile(
    r"mem(cpy|move|set|cmp|chr)|str(n?len|n?(case)?cmp|n?cpy|n?cat|r?chr|str|c?spn)|to(low|upp)er"
    r"|(fabs|sqrt|floor|ceil|pow|exp|log|sin|cos)f?|l*abs|__ctype_\w+|__errno_location|__\w+[dt]i[23]"
    r"|__sanitizer_cov_trace_pc|event"
)
_REPLACED = {"malloc": "arena_malloc", "free": "arena_free"} | dict.fromkeys(
    ("abort", "exit", "__assert_fail"), "fault"
)
_RECORD = struct.Struct("10q")


class Subject(NamedTuple):
    """Two C functions `long (const long *arguments)`, and the shape that driver.c describes."""

    old: str
    new: str
    shape: str


class Outcome(NamedTuple):
    status: int
    result: int
    digest: int


class Trial(NamedTuple):
    arguments: tuple[int, ...]
    """The first three."""
    old: Outcome
    new: Outcome

    @property
    def differs(self) -> bool:
        return self.old.status == CLEAN and self.new.status != EXHAUSTED and self.new != self.old


def output_of(*command: str | Path, folder: Path | None = None) -> bytes:
    done = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stderr.decode(errors='replace')[:2000]}")
    return done.stdout


class Oracle:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        driver = Path(__file__).with_name("driver.c")
        self._run("gcc", "-O2", "-fno-pie", "-c", driver, "-o", "driver.o")

    def _run(self, *command: str | Path) -> bytes:
        return output_of(*command, folder=self.scratch)

    def trials(
        self, source: str, subjects: Sequence[Subject], compiler: Sequence[str], inputs: int
    ) -> list[list[Trial]]:
        """For each subject. Every compiler gets the same inputs."""
        rows = "".join(f'{{{old}, {new}, "{shape}"}},\n' for old, new, shape in subjects)
        table = "const struct { long (*old)(const long *), (*new)(const long *); char *shape; }"
        text = f"{source}\n{table} subjects[] = {{{rows}{{0}}}};\n"
        (self.scratch / "subjects.c").write_text(text, "latin-1")
        self._run(*compiler, *_FLAGS, "-c", "subjects.c", "-o", "subjects.o")
        self._link(source)
        found: list[list[Trial]] = [[] for _ in subjects]
        for index, *row in _RECORD.iter_unpack(self._run(self.scratch / "run", str(inputs))):
            found[index].append(Trial(tuple(row[:3]), Outcome(*row[3:6]), Outcome(*row[6:])))
        return found

    def _link(self, source: str) -> None:
        needed = self._run("nm", "--undefined-only", "-j", "subjects.o").decode().split()
        stubs = {
            name: _REPLACED.get(name) or f"stub{min(_arity(name, source), 3)}"
            for name in needed
            if not _HARMLESS.fullmatch(name)
        }
        renames = [f"--redefine-sym={name}=stubbed_{name}" for name in stubs]
        self._run("objcopy", "--keep-global-symbol=subjects", *renames, "subjects.o")
        aliases = [f"-Wl,--defsym=stubbed_{name}={stub}" for name, stub in stubs.items()]
        objects = "driver.o", "subjects.o"
        self._run("gcc", "-no-pie", "-Wl,-z,now", *objects, *aliases, "-lm", "-o", "run")


def _arity(name: str, source: str) -> int:
    """No more than the number of arguments in any call."""
    calls = re.findall(rf"\b{re.escape(name)}\s*\((?!void\))([^()\"]*)", source)
    return min((len(call.split(",")) if call.strip() else 0 for call in calls), default=0)
