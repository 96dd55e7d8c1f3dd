"""The lines that two runs went through, and where they part."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import groupby, zip_longest

from gitverify.ir.graph import Assign, Check, Edge, Fault, operands
from gitverify.ir.memory import LOCAL_PREFIX
from gitverify.ir.terms import Term, subterms
from gitverify.semantics.concrete.machine import Machine
from gitverify.semantics.concrete.translate import STRETCHES, is_library
from gitverify.verdict import Place

_SHOWN = 12
"""How many lines are kept from each end of a long path."""


def _edges(machine: Machine) -> Iterator[Edge]:
    last = len(machine.path) - 1
    for position, number in enumerate(machine.path):
        function, edges = STRETCHES[number]
        for edge in () if is_library(function) else edges:
            yield edge
            if position == last and machine.failure and edge is machine.failure.edge:
                return


def abridged_path(machine: Machine) -> list[Place]:
    lines = [line for line, _ in groupby((edge.file, edge.line) for edge in _edges(machine))]
    if len(lines) > 2 * _SHOWN:
        lines = lines[:_SHOWN] + lines[-_SHOWN:]
    return [Place(file=file, line=line) for file, line in lines]


@cache
def _shape(terms: tuple[Term, ...]) -> list[str]:
    """What terms compute, whatever their variables are called."""
    return sorted(
        f"{term.op} {term.sort} {term.value}"
        for term in subterms(terms)
        if term.op != "var" and not str(term.value).startswith(LOCAL_PREFIX)
    )


def _work(machine: Machine) -> Iterator[Edge]:
    """Without the steps that only name a value or guard an operation."""
    for edge in _edges(machine):
        action = edge.action
        if isinstance(action, Assign) and action.value.op == "var":
            continue
        if not isinstance(action, Check) or action.fault is Fault.ASSERT:
            yield edge


def parting(old: Machine, new: Machine) -> Edge | None:
    """The first step of the new run that is unlike the old run's."""
    latest = None
    for before, after in zip_longest(_work(old), _work(new)):
        if after is None:
            return new.failure.edge if new.failure else latest
        if before is None or type(before.action) is not type(after.action):
            return after
        if _shape(operands(before.action)) != _shape(operands(after.action)):
            return after
        latest = after
    return new.failure.edge if new.failure else None
