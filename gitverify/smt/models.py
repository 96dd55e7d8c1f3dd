"""Many small queries over the integers, on z3's incremental solver, which starts far sooner."""

from __future__ import annotations

from collections.abc import Sequence

from gitverify.deadline import Deadline
from gitverify.ir.terms import FALSE, Term
from gitverify.smt import backend
from gitverify.smt.integers import Integers
from gitverify.smt.printer import Reading
from gitverify.smt.solver import _VALUE, _decode

Model = dict[Term, int]
_AMPLE_SECONDS = 600


def models(
    formula: Term,
    deadline: Deadline,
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
    # A time limit can interrupt a push too, and the assertions would then outlive this call.
    backend.run("(push)", _AMPLE_SECONDS)
    try:
        while (status := backend.run(script + "(check-sat)", deadline.left).strip()) == "sat":
            shown = backend.run(f"(get-value ({' '.join(names)}))", _AMPLE_SECONDS) if terms else ""
            values = [text for _, text in _VALUE.findall(shown)]
            if len(values) != len(terms) or deadline.passed:
                return None
            found.append({t: int(_decode(v, t)) for t, v in zip(terms, values, strict=True)})
            if not distinct:
                return found
            same = " ".join(f"(= w{n} {value})" for n, value in enumerate(values[: len(distinct)]))
            script = f"(assert (not (and {same})))"
        return found if status == "unsat" else None
    finally:
        backend.run("(pop)", _AMPLE_SECONDS)
