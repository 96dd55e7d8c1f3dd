"""Run the clauses on small numbers, for examples of the arguments that each predicate meets."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from random import Random
from typing import Any

from gitverify.effort import Effort
from gitverify.engines.horn.pairing import Pairing
from gitverify.errors import Unsupported
from gitverify.ir.concrete import operator
from gitverify.ir.graph import ORDER_PREFIX
from gitverify.ir.terms import Term
from gitverify.kernel.horn.clauses import Clause, Predicate
from gitverify.kernel.horn.procedures import Procedure, System, is_clean

_DRAWS = 1500
_RUNS = 40
_MOST_ROWS = 160
_DEEPEST = 45
_MOST_CALLS = 4000


class NoValue(Exception):
    """A term depends on memory or on something unknown, or takes too long."""


class Calls:
    """What procedures give for concrete arguments."""

    def __init__(self, system: System) -> None:
        self.system = system
        self._known: dict[tuple[Any, ...], list[Any] | None] = {}
        self._depth = 0

    def outputs(self, procedure: Procedure, arguments: list[Any]) -> list[Any] | None:
        """None if the call faults."""
        key = procedure, *arguments
        if key not in self._known:
            if self._depth == _DEEPEST or len(self._known) > _MOST_CALLS:
                raise NoValue
            slots = procedure.slots(0)
            checks, values = procedure.body(procedure.call(slots))
            row = Row(self, dict(zip(slots, arguments, strict=True)))
            self._depth += 1
            try:
                clean = all(row[check.condition] for check in checks if row[check.guard])
                self._known[key] = [row[value] for value in values] if clean else None
            finally:
                self._depth -= 1
        return self._known[key]


class Row(dict[Term, Any]):
    """The values of variables, from which those of other terms are worked out when asked for."""

    def __init__(self, calls: Calls, values: dict[Term, Any]) -> None:
        super().__init__(values)
        self._calls = calls

    def __missing__(self, term: Term) -> Any:
        self[term] = value = self._compute(term)
        return value

    def _compute(self, term: Term) -> Any:
        match term.op:
            case "const":
                return term.value
            case "and":
                return all(self[arg] for arg in term.args)
            case "ite":
                return self[term.args[1 if self[term.args[0]] else 2]]
            case "apply":
                return self._output(term)
            case "var" if term.value.startswith(ORDER_PREFIX):
                return False
            case "var" | "object" | "load" | "store" | "fill" | "copy" | "table":
                raise NoValue
        try:
            compute = operator(term.op, term.sort, term.value, *[arg.sort for arg in term.args])
            return compute(*[self[arg] for arg in term.args])
        except (Unsupported, ArithmeticError, RecursionError) as failure:
            raise NoValue from failure

    def _output(self, term: Term) -> Any:
        procedure = self._calls.system.callee(is_clean(term.args[0])) if term.args else None
        if procedure is None:
            raise NoValue
        call = term.args[0]
        outputs = self._calls.outputs(procedure, [self[arg] for arg in call.args[1:]])
        if term is is_clean(call):
            return outputs is not None
        return outputs[procedure.results(call).index(term)] if outputs else 0

    def denies(self, claim: Term) -> bool:
        with suppress(NoValue):
            return not self[claim]
        return False


def sample(pairing: Pairing, calls: Calls, effort: Effort) -> dict[Predicate, list[Row]]:
    rows: dict[Predicate, dict[tuple[Any, ...], Row]] = defaultdict(dict)

    def follow(clause: Clause, row: Row) -> None:
        for when, folds in pairing.choices[clause]:
            reached = [fold for fold in folds if row[when] and row[fold.reached]]
            # Where there is a choice, only a solver's view of all inputs can make it.
            if len(reached) == 1 and len(known := rows[reached[0].predicate]) < _MOST_ROWS:
                predicate = reached[0].predicate
                values = tuple(row[reached[0].at(slot)] for slot in predicate.slots)
                inner = Row(calls, dict(zip(predicate.slots, values, strict=True)))
                if values not in known and all(inner[is_clean(c)] for c in predicate.calls):
                    known[values] = inner
                    follow(pairing.clauses[predicate], inner)

    inputs = [p.register for p in calls.system.problem.inputs if p.register.sort.kind == "int"]
    facts = pairing.query.product.facts.entries
    random, runs = Random(0), 0
    for _ in range(_DRAWS if inputs else 1):
        numbers: list[int] = []
        for _ in inputs:
            repeats = numbers and random.random() < 0.2
            numbers.append(random.choice(numbers) if repeats else random.randint(-2, 11))
        row = Row(calls, {i: i.sort.wrap(n) for i, n in zip(inputs, numbers, strict=True)})
        try:
            if all(row[condition] for guard, condition in facts if row[guard]):
                runs += 1
                follow(pairing.query, row)
        except (NoValue, RecursionError):
            runs += 1
        if runs == _RUNS or effort.is_spent:
            break
    return {predicate: list(known.values()) for predicate, known in rows.items()}
