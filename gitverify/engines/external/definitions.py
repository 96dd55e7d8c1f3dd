"""What an outside verifier is: a preset, a section of git config, or a Python plug-in."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from typing import Literal, NamedTuple, get_args

from gitverify.errors import UsageError

Kind = Literal["smt", "chc", "c"]
ENTRY_POINTS = "gitverify.verifiers"


class Definition(NamedTuple):
    """The patterns are regular expressions, searched for in all that the tool prints."""

    kind: Kind
    command: str
    """Split as a shell would, but run without one. `{file}` is the task and is added if it is
    missing; `{spec}` is SV-COMP's property file for `reach_error`."""
    true: str = ""
    """That no assert can fail. A solver's `sat` and `unsat` need no pattern."""
    unless: str = ""
    """What takes `true` back."""
    false: str = ""
    input: str = r"\binput_(\d+)\s*=\s*(-?\d+)"
    """An input's number and its value, in a counterexample."""


_VERDICT = {"true": "^VERIFICATION SUCCESSFUL$", "false": "^VERIFICATION FAILED$"}
PRESETS = {
    "z3": Definition("smt", "z3 -smt2 {file}"),
    "cvc5": Definition("smt", "cvc5 --lang=smt2 {file}"),
    "spacer": Definition("chc", "z3 -smt2 {file}"),
    "eldarica": Definition("chc", "eld {file}"),
    "golem": Definition("chc", "golem -l QF_LIA --input {file}"),
    "cbmc": Definition("c", "cbmc --unwind 65 --unwinding-assertions --trace {file}", **_VERDICT),
    "esbmc": Definition("c", "esbmc {file} --k-induction", **_VERDICT),
    "cpachecker": Definition(
        "c",
        "cpachecker --default --64 --spec {spec} {file}",
        true="^Verification result: TRUE",
        false="^Verification result: FALSE",
    ),
    "ultimate": Definition(
        "c",
        "Ultimate.py --spec {spec} --architecture 64bit --file {file}",
        true=r"^Result:\s+TRUE$",
        false=r"^Result:\s+FALSE",
    ),
    "frama-c": Definition(
        "c",
        "frama-c -machdep gcc_x86_64 -eva -eva-slevel 300 -eva-domains equality,octagon"
        " -warn-special-float none {file}",
        # The only logical property is the precondition, false, of what `reach_error` calls.
        true=r"^\s*0 alarms generated[\s\S]*^\s*No logical properties have been reached",
        unless="Values at end of function reach_error",
    ),
}


def defined(name: str, section: Mapping[str, str]) -> Definition | None:
    """`section` is git config's `verifier.NAME`, whose keys replace a preset's or a plug-in's."""
    base = PRESETS.get(name) or (None if {"kind", "command"} <= section.keys() else _plug_in(name))
    if base is None and not section:
        return None
    where = f"git config verifier.{name}"
    if stray := section.keys() - set(Definition._fields):
        raise UsageError(
            f"{where}.{min(stray)} is no key; the keys are {', '.join(Definition._fields)}"
        )
    definition = (base or Definition("c", ""))._replace(**section)  # type: ignore[arg-type]
    if fault := _fault(definition):
        raise UsageError(f"{where}: {fault}")
    return definition


def _plug_in(name: str) -> Definition | None:
    from importlib.metadata import entry_points  # It reads every installed package's metadata.

    for point in entry_points(group=ENTRY_POINTS, name=name):
        try:
            found = point.load()
        except Exception as error:
            raise UsageError(f"the plug-in `{name}` cannot be loaded: {error}") from None
        if not isinstance(found, Definition):
            raise UsageError(f"the plug-in `{name}` must be a {__name__}.Definition")
        return found
    return None


def _fault(definition: Definition) -> str | None:
    if definition.kind not in get_args(Kind):
        return f"`kind` is smt, chc or c, not `{definition.kind}`"
    try:
        if not shlex.split(definition.command):
            return "it has no `command`"
    except ValueError as error:
        return f"`command` cannot be read: {error}"
    if definition.kind == "c" and not definition.true:
        return "a C verifier needs `true`, the pattern of its proof; a solver needs its `kind`"
    for key in ("true", "unless", "false", "input"):
        try:
            pattern = re.compile(getattr(definition, key))
        except re.error as error:
            return f"`{key}` is not a regular expression: {error}"
    return None if pattern.groups == 2 else "`input` needs two groups: a number and a value"
