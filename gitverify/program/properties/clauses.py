"""Turns a relational property into problems for the engines.

C evaluates only some of the calls in `a && b` or `c ? a : b`, and a call that is not made cannot
fault. So there is one problem, a clause, for each set of runs on which `ensures` can be false.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from gitverify.analysis.effects import Effects
from gitverify.errors import Unsupported
from gitverify.ir.graph import ORDER_PREFIX, Call, Load, Parameter, operands
from gitverify.ir.integers import cast, eq
from gitverify.ir.problem import Problem, Run, result
from gitverify.ir.rewrite import substitute
from gitverify.ir.sorts import BOOL
from gitverify.ir.terms import FALSE, TRUE, Term, and_, not_, or_, var, variables
from gitverify.program.codebase import Codebase
from gitverify.program.properties.inputs import Inputs, as_declared
from gitverify.program.properties.presets import statements
from gitverify.program.properties.runs import Cutter
from gitverify.program.properties.statement import Statement, Words, conjunction, conjuncts
from gitverify.program.properties.workbench import Workbench, blaming
from gitverify.semantics.symbolic.sketch import Path, sketch
from gitverify.settings import PropertySettings


class Clause(NamedTuple):
    problem: Problem
    calls: Sequence[str]
    """How the property spells each run."""


class Claim:
    """One statement, lowered."""

    def __init__(self, benches: Sequence[Workbench], statement: Statement, number: int) -> None:
        self.statement = statement
        self.effects = Effects(benches)
        self.can_fault = False
        """Whether the arithmetic in `ensures` itself can."""
        self._benches = benches
        inputs = Inputs(benches, statement.forall, number)
        self.objects = [benches[0].unit.key(name) for name in inputs.objects]
        self._cutter = cutter = Cutter(benches, inputs)
        self._inputs = tuple(map(_as_input, cutter.predicate(["1"]).parameters))
        self._symbols = tuple([each.register for each in self._inputs])
        with blaming("requires"):
            parts = conjuncts(self._resolved(statement.requires))
            shared = conjunction([part for part in parts if cutter.is_one_run(part)])
            functions = [cutter.predicate(shared)] if shared else []
            self._requires = tuple([Run(benches[0], each, self._symbols) for each in functions])
            # Calls that could disturb one another get runs of their own, like those in `ensures`.
            self._premise = cutter.skeleton(
                conjunction([p for p in parts if not cutter.is_one_run(p)])
            )
        with blaming("ensures"):
            self._ensures = self._resolved(statement.ensures)
            if statement.forbids_faults:
                self._ensures = [*self._ensures, ",", "0"]
            self.clauses = self._clauses(self._ensures)
            """The statement is true if and only if all of these are."""

    @property
    def has_premise(self) -> bool:
        """Whether part of `requires` is folded into the clauses' `ensures`."""
        return bool(self._premise)

    @cached_property
    def separately(self) -> list[Clause]:
        """Each conjunct of `ensures` without the runs of the others: stronger, and smaller."""
        parts = conjuncts(self._ensures)
        return [clause for part in parts for clause in self._clauses(part)] if parts[1:] else []

    @cached_property
    def unsatisfiable(self) -> list[Clause]:
        """These are true only if no input satisfies `requires`."""
        return self._clauses(["0"])

    def _resolved(self, words: Words) -> Words:
        words = self._cutter.resolved(words)
        self._cutter.check_calls(words)
        return words

    def _clauses(self, ensures: Words) -> list[Clause]:
        words = self._cutter.skeleton(ensures)
        if self._premise:
            words = ["!", "(", *self._premise, ")", "||", "(", *words, ")"]
        skeleton = self._cutter.predicate(words)
        if skeleton.locals or any(isinstance(action, Load) for action in skeleton.actions()):
            raise Unsupported("outside a call, read memory as `p->x`, `p[i]` or `*p`, unbracketed")
        start = {p.register: own for p, own in zip(skeleton.parameters, self._symbols, strict=True)}
        # Runs cannot see one another, so their order is no matter.
        used = variables(*[term for action in skeleton.actions() for term in operands(action)])
        start |= {term: FALSE for term in used if term.value.startswith(ORDER_PREFIX)}
        groups: dict[frozenset[Call], list[Path]] = {}
        for path in sketch(skeleton, start, lambda key: True):
            self.can_fault |= path.checks is not TRUE
            if path.results and _violation(path) is not FALSE:
                groups.setdefault(frozenset(path.calls), []).append(path)
        return [self._clause(paths) for paths in groups.values()]

    def _clause(self, paths: Sequence[Path]) -> Clause:
        order = list(self._cutter.pieces)
        if any(call.callee.value not in order for call in paths[0].calls):
            raise Unsupported("it calls something that is not a function of the program")
        calls = sorted(set(paths[0].calls), key=lambda call: order.index(call.callee.value))
        pieces = [self._cutter.pieces[call.callee.value] for call in calls]
        inputs, runs = list(self._inputs), []
        links: list[Term] = []
        results: dict[Term, Term] = {}
        for index, (call, piece) in enumerate(zip(calls, pieces, strict=True)):
            # What one run passes to another is a further input, which must equal that result.
            formals = piece.function.parameters[len(self._symbols) :]
            further = [_as_input(each)._replace(position=-1) for each in formals]
            passed = [each.register for each in further]
            links += map(eq, passed, call.arguments)
            inputs += further
            runs.append(Run(piece.bench, piece.function, (*self._symbols, *passed)))
            results |= {target: result(index, 0, target.sort) for target in call.targets}
        violation = substitute(and_(*links, or_(*map(_violation, paths))), results)
        is_one_version = len(self._benches) == 1
        problem = Problem(
            tuple(inputs),
            tuple(runs) or (Run(self._benches[0], self._cutter.predicate(["1"]), self._symbols),),
            not_(violation),
            refinement=False,
            requires=self._requires,
            differs=lambda key: not is_one_version,
        )
        return Clause(problem, [piece.text for piece in pieces])


def _violation(path: Path) -> Term:
    assert path.results
    return and_(path.guard, path.checks, not_(cast(path.results[0], BOOL)))


def _as_input(parameter: Parameter) -> Parameter:
    name = as_declared(parameter.name)
    return parameter._replace(name=name, register=var(f"input:{name}", parameter.register.sort))


def claims(declared: PropertySettings, codebase: Codebase, parent: Codebase | None) -> list[Claim]:
    """Raises `Mistake` for a fault in the declaration."""
    texts = {key: getattr(declared, key) for key in ("forall", "requires", "ensures", "element")}
    benches = [Workbench(codebase, declared.file, texts)]
    if declared.mentions_parent():
        if parent is None or parent.tree.read(declared.file) is None:
            raise Unsupported(f"`old` needs a parent version of {declared.file}, and there is none")
        benches.append(Workbench(parent, declared.file, texts))
    listed = statements(benches[0], declared)
    return [Claim(benches, statement, number) for number, statement in enumerate(listed)]
