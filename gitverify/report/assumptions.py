"""Puts assumptions into words. Verdicts carry only topics and names, which keeps notes short."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

from gitverify.verdict import Assumption, CommitReport, FunctionVerdict, PropertyVerdict, Topic

_Entry = TypeVar("_Entry", FunctionVerdict, PropertyVerdict)

_WORDS = {
    Topic.REQUIRES: "the inputs satisfy what is required of them",
    Topic.PARENT: "the executions that this change left alone were safe in the parent",
    Topic.VERIFIER: "an outside verifier is right",
    Topic.UNCHECKED: "an argument that the kernel does not check is right",
    Topic.CALLERS: "it has no callers but these",
    Topic.ALIKE: "what it uses unopened behaves alike in every run",
    Topic.BODILESS: "functions with no body may give any result, and are known only by their calls",
    Topic.INDIRECT: "a call through a pointer does the same for the same pointer and state",
    Topic.ASSEMBLY: "the same assembly or barrier does the same in the same state",
    Topic.UNBOUNDED: "integers are unbounded",
    Topic.STRUCTS: "a struct pointer that is dereferenced points to a whole struct",
    Topic.LAYOUTS: "a struct that is passed as `void *` within the project is only a handle",
    Topic.OBJECTS: "an object has no holes, and what can be read can be written",
    Topic.ADDRESSES: "behaviour does not depend on where an object lies",
    Topic.PROVENANCE: "a pointer computed from an object's address reaches only that object",
    Topic.LOCALS: "a callee that is not inlined keeps no pointer to a local",
    Topic.UNINITIALISED: "reading unset memory matters only if it changes a value",
    Topic.PRINTERS: "printing writes nothing of the program's",
    Topic.FUNCTION_POINTERS: "to store or return a function's address is not to run it",
    Topic.LIBC: "libc behaves as it is modelled, in the C locale",
    Topic.FLOATS: "floats round to nearest, are not fused, and all NaNs are one",
    Topic.ERRNO: "no caller reads the `errno` that allocation or libm sets",
    Topic.OPTIMISER: "the optimiser exploits only what the commit adds",
    Topic.CALLS: "calls keep one convention, and `va_arg` asks for the types that were passed",
    Topic.WEAK: "no constant is replaced from outside the repository",
    Topic.ALONE: "there is one thread, no signal handler, and an unbounded stack",
}


def with_worded_assumptions(report: CommitReport) -> CommitReport:
    """The formats for people show only the assumptions that have words."""
    return report._replace(
        functions=[_worded(each) for each in report.functions],
        properties=[_worded(each) for each in report.properties],
    )


def _worded(entry: _Entry) -> _Entry:
    worded = [replace(each, text=_sentence(each)) for each in entry.assumptions]
    return replace(entry, assumptions=worded)


def _sentence(assumption: Assumption) -> str:
    return ": ".join(filter(None, (_WORDS[assumption.about], ", ".join(assumption.names))))
