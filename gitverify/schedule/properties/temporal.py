"""Check a `ctl` property, or the preset `terminates`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from gitverify.effort import Effort
from gitverify.engines.temporal.evidence import Narrator
from gitverify.engines.temporal.search import Proof, Search
from gitverify.errors import OutOfEffort, UsageError
from gitverify.ir import ctl
from gitverify.kernel.temporal import constant
from gitverify.program.marked import MarkedProgram
from gitverify.schedule.properties.task import Outcome, Task
from gitverify.semantics.symbolic.scalars import ScalarGraph, scalar_graph
from gitverify.semantics.symbolic.system import System
from gitverify.verdict import Place, Truth

_SEARCH_SHARE = 0.9
_REWRITING_SHARE = 0.5
_FAULT_EFFORT = 1.0
_MOST_SUSPECTS = 3


class Checker:
    def __init__(self, task: Task, budget: Effort) -> None:
        self._task = task

    def decide(self, effort: Effort) -> Iterator[Outcome]:
        """One search proves either the formula or its negation."""
        return check(self._task, effort)


def check(task: Task, effort: Effort) -> Iterator[Outcome]:
    effort = effort.share(_SEARCH_SHARE)
    source, function = task.subject()
    program = MarkedProgram(source.codebase)
    try:
        formula = ctl.TERMINATES if task.declared.ctl is None else ctl.parse(task.declared.ctl)
        texts = list(dict.fromkeys(part.text for part in ctl.subformulas(formula) if part.text))
        lowered = program.atoms(function.key, texts) if texts else []
    except UsageError as mistake:
        raise task.mistake(f"`ctl`: {mistake}") from None
    atoms = {atom.name: scalar_graph(program, atom).function for atom in lowered}
    entry = program.started(program.function(function.key) or function)
    graph = scalar_graph(program, entry, formula is ctl.TERMINATES and function.name != "main")
    search = Search(System(graph.function, atoms, formula), formula)
    remarks: list[str] = []
    proof, is_exhausted = None, False
    with suppress(OutOfEffort):
        proof = search.by_walks(effort)
        if not proof:
            graph, remarks = _linearized(graph, search.system, effort.share(_REWRITING_SHARE))
            if remarks:
                search = Search(System(graph.function, atoms, formula), formula)
            proof, is_exhausted = search.by_abstraction(effort), True
    if proof:
        yield _decided(search, formula, proof, remarks, effort)
    else:
        yield _undecided(search, remarks, is_exhausted)


def _linearized(
    graph: ScalarGraph, system: System, effort: Effort
) -> tuple[ScalarGraph, list[str]]:
    if not system.multiplies:
        return graph, []
    from gitverify.engines.linearize import (
        linearize,  # Few programs need it, and it is slow to import.
    )

    graph, rewrites = linearize(graph, effort, system.observed)
    return graph, [
        f"At {each.file}:{each.line}, `{each.original_text}` is proved to be `{each.linear_text}`."
        for each in rewrites
        if each.linear
    ]


def _decided(
    search: Search, formula: ctl.Formula, proof: Proof, remarks: list[str], effort: Effort
) -> Outcome:
    proved = formula if proof.holds else ctl.negation(formula)
    evidence = list(Narrator(search.system).proof(proved, proof.certificate))
    afterwards = effort.within(_FAULT_EFFORT)
    if search.is_vacuous(afterwards):
        remarks.append("Every run breaks an assumption, so there are no paths at all.")
    search.rule_out_faults(afterwards)
    if faults := _faults(search):
        remarks.append(f"This result does not depend on it, but {faults[0]}.")
    reason = f"its negation is proved: {ctl.spelt(proved)}"
    reason = "some run never ends" if formula is ctl.TERMINATES else reason
    return Outcome(
        truth=Truth.HOLDS if proof.holds else Truth.FAILS,
        method="ctl",
        reason=None if proof.holds else reason,
        evidence=evidence,
        assumptions=proof.theorem.assumptions,
        remarks=remarks,
    )


def _undecided(search: Search, remarks: list[str], is_exhausted: bool) -> Outcome:
    outcome = Outcome(reason="neither the formula nor its negation was proved", remarks=remarks)
    if faults := _faults(search) if search.walks.faults or search.is_blocked else None:
        outcome.reason, outcome.cause_at = faults
        outcome.remedy = "rule the fault out with `__VERIFIER_assume`, or change `integers`"
    inputs = search.system.inputs
    for run in list(search.walks.faults.values())[:1]:
        steps = [(at, tuple(map(constant, drawn, inputs[at.location]))) for at, drawn in run]
        outcome.evidence = Narrator(search.system).run(steps)
    if is_exhausted:
        outcome.method = "none"
    return outcome


def _faults(search: Search) -> tuple[str, Place] | None:
    """A clause on the faults that a run met, or else on those that are not ruled out."""
    met = search.walks.faults
    found = [search.system.faults[node] for node in met or sorted(search.suspects, reverse=True)]
    listed = list(dict.fromkeys(f"{fault.value} at {file}:{line}" for fault, file, line in found))
    if not listed:
        return None
    listed[_MOST_SUSPECTS:] = ["faults elsewhere"] * (len(listed) > _MOST_SUSPECTS)
    clause = (
        f"a run {listed[0]}" if met else f"it is not ruled out that a run {', or '.join(listed)}"
    )
    return clause, Place(file=found[0][1], line=found[0][2])
