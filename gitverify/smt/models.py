"""Many small queries over the integers, on z3's incremental solver, which starts far sooner."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf

from gitverify.effort import Effort
from gitverify.ir.sorts import BOOL
from gitverify.ir.terms import FALSE, Term
from gitverify.smt import backend
from gitverify.smt.integers import Integers
from gitverify.smt.printer import Reading
from gitverify.smt.solver import values_in

Model = dict[Term, int]


def models(
    formula: Term,
    effort: Effort,
    distinct: Sequence[Term] = (),
    wanted: Sequence[Term] = (),
    multiplies: bool = False,
) -> list[Model] | None:
    """One model for each valuation of the `distinct` terms, or None if z3 gives up.

    Unless it `multiplies`, products are uninterpreted, so that a model may be spurious.
    """
    if formula is FALSE:
        return []
    printer = Integers(Reading(True, int(multiplies), 1, 0))
    terms = [*distinct, *wanted]
    names = [f"w{index}" for index in range(len(terms))]
    parts = [printer.name(formula)]
    parts += [f"(= {name} {printer.name(term)})" for name, term in zip(names, terms, strict=True)]
    outputs = [f"(declare-fun w{n} () {printer.sort(term.sort)})" for n, term in enumerate(terms)]
    script = "".join((*printer.declarations, *outputs))
    script += f"(assert {printer.formula(*parts)})"
    found: list[Model] = []
    with backend.scope():
        while (status := backend.run(script + "(check-sat)", effort.left).strip()) == "sat":
            asked = f"(get-value ({' '.join(names)}))"
            values = values_in(backend.run(asked, inf), terms) if terms else {}
            if len(values) != len(set(terms)) or effort.is_spent:
                return None
            found.append({term: int(value) for term, value in values.items()})
            if not distinct:
                return found
            same = " ".join(
                f"(= w{n} {_spelt(printer, t, values[t])})" for n, t in enumerate(distinct)
            )
            script = f"(assert (not (and {same})))"
        return found if status == "unsat" else None


def _spelt(printer: Integers, term: Term, value: float) -> str:
    return str(value).lower() if term.sort is BOOL else printer.number(int(value), term.sort)
