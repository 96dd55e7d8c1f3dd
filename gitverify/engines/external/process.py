"""One run of an outside tool on one task, and the reading of its answer.

The tool stays in the caller's process group, so whatever it starts ends with the worker. It runs
in an empty folder, and prints to a file, which nothing that outlives it can hold open against us.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from time import sleep
from typing import NamedTuple, Self

from gitverify.deadline import Deadline
from gitverify.engines.external.definitions import Definition
from gitverify.errors import Unsupported

_PROPERTY = "CHECK( init(main()), LTL(G ! call(reach_error())) )\n"
_MOST_BYTES = 32 << 20
_POLL_SECONDS = 0.002
_QUOTED = 120


class Reply(NamedTuple):
    holds: bool | None
    reason: str = ""
    """Why it is neither."""
    inputs: dict[int, int] = {}  # noqa: RUF012
    """What a counterexample says of the inputs."""


def command_of(name: str, definition: Definition) -> list[str]:
    program, *arguments = shlex.split(definition.command)
    found = shutil.which(os.path.expanduser(program))
    if found is None:
        remedy = f"install it, or set git config verifier.{name}.command"
        raise Unsupported(f"{name} is missing: `{program}` was not found", remedy=remedy)
    has_file = any("{file}" in argument for argument in arguments)
    return [os.path.abspath(found), *arguments, *["{file}"] * (not has_file)]


class Process:
    """Starts the tool. Leaving the `with` block ends it."""

    def __init__(self, name: str, definition: Definition, task: str) -> None:
        self.name, self._definition = name, definition
        command = command_of(name, definition)
        self._folder = Path(tempfile.mkdtemp(prefix="gitverify-"))
        file = self._folder / ("task.c" if definition.kind == "c" else "task.smt2")
        spec = self._folder / "unreach-call.prp"
        self._output = self._folder / "output.txt"
        file.write_text(task)
        spec.write_text(_PROPERTY)
        command = [w.replace("{file}", str(file)).replace("{spec}", str(spec)) for w in command]
        try:
            with self._output.open("wb") as output:
                self._child = subprocess.Popen(
                    command,
                    cwd=self._folder,
                    env=os.environ | {"PWD": str(self._folder)},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                )
        except OSError as error:
            shutil.rmtree(self._folder)
            raise Unsupported(f"{name} could not be started: {error.strerror}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._child.kill()
        self._child.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def has_ended(self, within: float = 0) -> bool:
        """A tool that prints without end is stopped before it fills the disk."""
        deadline = Deadline(within)
        while self._child.poll() is None and self._output.stat().st_size <= _MOST_BYTES:
            if deadline.passed:
                return False
            sleep(_POLL_SECONDS)
        return True

    def printed(self) -> str:
        """Of a tool that has ended. Raises `Unsupported` if it did not end by itself."""
        status = self._child.returncode
        if status is None or self._output.stat().st_size > _MOST_BYTES:
            raise Unsupported(f"{self.name} printed more than {_MOST_BYTES >> 20} MB")
        if status < 0:
            raise Unsupported(f"{self.name} crashed: {signal.strsignal(-status)}")
        return self._output.read_text(errors="replace")

    def nonsense(self) -> str:
        """The cause to give for output that is no answer."""
        lines = [line.strip() for line in self.printed().splitlines() if line.strip()]
        shown = next((line for line in lines if "error" in line.lower()), "".join(lines[-1:]))
        said = f"printed `{shown[:_QUOTED]}`" if shown else "printed nothing"
        if status := self._child.returncode:
            return f"{self.name} exited with status {status}, and {said}"
        return f"{self.name} gave no answer: it {said}"

    def reply(self) -> Reply:
        """Of a C verifier or a Horn solver that has ended."""
        try:
            output = self.printed()
        except Unsupported as failure:
            return Reply(None, failure.reason)
        definition = self._definition
        if definition.kind == "chc":
            # A solver that rejects a clause and goes on has solved another problem.
            usual = Definition("chc", "", "^sat$", r"^\(error|^unknown$", "^unsat$")
            definition = Definition._make(a or b for a, b in zip(definition, usual, strict=True))
        true, unless, false = (
            bool(pattern and re.search(pattern, output, re.MULTILINE))
            for pattern in (definition.true, definition.unless, definition.false)
        )
        if false and not true:
            found = re.findall(definition.input, output, re.MULTILINE)
            numbers = [
                pair for pair in found if re.fullmatch(r"\d{1,9} -?\d{1,40}", " ".join(pair))
            ]
            return Reply(False, inputs={int(index): int(value) for index, value in numbers})
        if true and not (false or unless or self._child.returncode):
            return Reply(True)
        if unless and not self._child.returncode and "(error" not in output:
            return Reply(None, f"{self.name} could not prove it")
        return Reply(None, self.nonsense())
