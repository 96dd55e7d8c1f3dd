"""Compile and run a trial's harness, and hold what happens against what the interpreter saw."""

from __future__ import annotations

import shlex
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from gitverify.effort import METER
from gitverify.errors import Unsupported
from gitverify.ir.graph import Call, Fault, written
from gitverify.ir.problem import Problem
from gitverify.ir.program import ASM_PREFIX
from gitverify.ir.sorts import INTEGER
from gitverify.limits import capped
from gitverify.replay.harness import Harness
from gitverify.replay.naming import Names
from gitverify.replay.spelling import Inexpressible
from gitverify.replay.stubs import ending_in_a_call
from gitverify.semantics.concrete.case import WITHOUT_ASSERTS
from gitverify.semantics.concrete.endings import spins
from gitverify.semantics.concrete.machine import Machine

_FLAGS = "-O0", "-w", "-ffp-contract=off", "-fno-builtin", "-fsanitize-undefined-trap-on-error"
_CHECKS = "signed-integer-overflow,shift-exponent,integer-divide-by-zero,float-cast-overflow"
_ALWAYS_VISIBLE = Fault.ASSERT, Fault.NULL, Fault.DOUBLE_FREE, Fault.ENDLESS
"""Faults that compiled code cannot hide, so their absence refutes the interpreter."""
_COST_OF_COMPILING = 0.08
_MILLISECONDS, _MILLISECONDS_IF_ENDLESS = 1000, 20


class Outcome(NamedTuple):
    replayed: Literal["native", "interpreter"]
    reproducer: str | None = None


_INTERPRETED = Outcome("interpreter")


def replay(names: Names, reason: str, meanwhile: Callable[[], object] = object) -> Outcome | None:
    """None if the compiled source contradicts the interpreter.

    `meanwhile` is called while the compiler runs, if it does.
    """
    problem, trial = names.problem, names.trial
    if any(map(_needs_interpreter, trial.machines)):
        return _INTERPRETED
    fault = trial.failure and trial.failure.fault
    checks = _CHECKS + (",bounds" if fault is Fault.BOUNDS else "")
    flags = [*_FLAGS, f"-fsanitize={checks}"]
    command = [*problem.runs[-1].program.compiler, *flags]
    harness = Harness(names)
    try:
        text = harness.text(_heading(problem, reason, command))
    except (Inexpressible, Unsupported):
        return _INTERPRETED
    milliseconds = _MILLISECONDS_IF_ENDLESS if fault is Fault.ENDLESS else _MILLISECONDS
    METER.reading += _COST_OF_COMPILING
    output = _compile_and_run(text, command, milliseconds, meanwhile)
    if output is None:
        return _INTERPRETED
    printed = [
        [line[len(side) + 2 :] for line in output if line.startswith(f"{side}: ")]
        for side in names.sides
    ]
    footprint = any(difference.kind == "footprint" for difference in trial.differences)
    for side, (machine, lines) in enumerate(zip(trial.machines, printed, strict=True)):
        may_stop = bool(side and footprint)
        if not _agrees(names, machine, lines, may_stop) or not set(harness.expected[side]) <= set(
            lines
        ):
            return None
    if fault is Fault.ENDLESS:
        return Outcome("interpreter", text)
    if footprint or not trial.differences:
        shown = any(lines[-1].startswith("stops") for lines in printed)
    else:
        shown = not problem.refinement or printed[0] != printed[1]
    return Outcome("native", text) if shown else _INTERPRETED


def _needs_interpreter(machine: Machine) -> bool:
    """Whether it touched a fixed address, or ran a function with asm or unbounded integers.

    Nor can compiled code be left anywhere but in a call, or do without its asserts.
    """
    answer = machine.inputs.answers.get(WITHOUT_ASSERTS)
    is_left_midway = spins(machine) or (machine.is_cut and not machine.events[-1].signature)
    if is_left_midway or (answer and answer.value):
        return True
    actions = [action for function in machine.functions() for action in function.actions()]
    callees = [str(action.callee.value) for action in actions if isinstance(action, Call)]
    return (
        machine.used_device
        or any(callee.startswith(ASM_PREFIX) for callee in callees)
        or any(register.sort is INTEGER for action in actions for register in written(action))
    )


def _agrees(names: Names, machine: Machine, lines: list[str], may_stop: bool) -> bool:
    """Whether the compiled version made the same calls, and ended alike."""
    if not lines:
        return False
    expected = [f"calls {names.callee(e.callee)}" for e in machine.events if e.signature]
    calls = [line for line in lines if line.startswith("calls ")]
    stopped = lines[-1].startswith("stops")
    if may_stop and stopped:
        return True
    if early := machine.failure or machine.stop:
        visible = early.fault in _ALWAYS_VISIBLE
        return calls[: len(expected)] == expected and (stopped or not visible)
    return calls == expected and lines[-1] == (ending_in_a_call(machine) or "returns")


def _heading(problem: Problem, reason: str, command: list[str]) -> str:
    compiler = [Path(command[0]).name, *command[1:]]
    lines = (
        [
            f"{problem.runs[-1].function.name}: {reason}.",
            "",
            "This file holds both versions and one input, which is set up in run() at its end.",
            "It prints what each version does, and exits with 1 while they differ. To run it:",
        ]
        if problem.refinement
        else [
            "This file holds an input that breaks a property, set up in run() at its end.",
            "It prints each run's result, and exits with 1 while they stay the same. To run it:",
        ]
    )
    lines += [
        "",
        f"  {shlex.join(compiler)} THIS_FILE.c -lm && ./a.out",
    ]
    text = "\n".join(f" * {line}".rstrip() for line in lines).replace("*/", "* /")
    return f"/*\n{text.encode('ascii', 'backslashreplace').decode()}\n */"


def _compile(
    text: str,
    command: list[str],
    program: Path,
    meanwhile: Callable[[], object],
) -> bool:
    (source := program.with_suffix(".c")).write_bytes(text.encode("latin-1"))
    # With a pipe to watch, waiting does not poll.
    with subprocess.Popen(
        capped([*command, "-pipe", str(source), "-o", str(program), "-lm"]),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as compiler:
        try:
            meanwhile()
            compiler.communicate()
        finally:
            compiler.kill()
    return not compiler.returncode


def _compile_and_run(
    text: str,
    command: list[str],
    milliseconds: int,
    meanwhile: Callable[[], object],
) -> list[str] | None:
    """What the harness prints. None if it cannot be built or started here, as for another CPU."""
    with tempfile.TemporaryDirectory(prefix="gitverify-") as folder:
        program = Path(folder, "replay")
        if not _compile(text, command, program, meanwhile):
            return None
        empty = Path(folder, "empty")
        empty.mkdir()
        try:
            ran = subprocess.run(
                [program, str(milliseconds)],
                cwd=empty,
                env={},
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
        except OSError:
            return None
    return ran.stdout.decode("latin-1").split("\n")
