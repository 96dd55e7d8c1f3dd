"""Decide a formula by trying its readings, coarsest first, in growing slices of effort."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from math import inf
from typing import Literal, NamedTuple

from gitverify.effort import Effort
from gitverify.ir import memory
from gitverify.ir.sorts import BOOL, EXTENDED, INTEGER
from gitverify.ir.terms import FALSE, TRUE, Term, const, subterms
from gitverify.smt import backend
from gitverify.smt.bitvectors import BitVectors, is_hard
from gitverify.smt.integers import Integers
from gitverify.smt.memory import WRITES, lemmas
from gitverify.smt.printer import Printer, Reading, Topic

_BIT_OPS = ("band", "bor", "bxor", "shl", "shr")
_EFFORT_A_TERM = 0.0001
_FEW_TERMS = 200
_HIGHEST_DEGREE = 16
"""Longer products stay uninterpreted: z3 writes them out, and does not count that as work."""
_USUAL_DEGREE = 4
"""Beyond this z3's steps slow down as its numbers grow, and its search for the roots of
polynomials, which it hardly counts, can take minutes within any limit."""
_FIRST_SLICE = 0.15
_VALUE = re.compile(r"\(w(\d+)\s+(true|false|#[xb]\w+|\d+|\(- \d+\)|\(_ bv\d+ \d+\))\)")
_wasted = [0.0, 0.0]
"""What bit-vectors and integers have spent on no answer. One proof's queries are alike."""
_NOT_BITS = re.compile(r"declare-sort|FloatingPoint")
_outside: list[Callable[[str, float], str]] = []
_STANDARD = "(set-option :produce-models true)(set-logic ALL)"
_NOT_LINEAR = re.compile(r"\(\* [a-z]|\((?:div|mod) \w+ [a-z]")
_FLOAT_CIRCUIT = re.compile(r"fp\.(?:mul|div|sqrt)")
_PREPARE = "simplify propagate-values solve-eqs"
_WITHOUT_ROOTS = "(using-params smt :arith.nl.nra false :arith.nl.nra_check_assignment false)"


class Care(IntEnum):
    """How exact a reading must be before its model is believed."""

    INTEGERS = 0
    """Exact for integers, and for accesses that do not overlap in part."""
    VALUES = 1
    """Also for the order and signs of floats."""
    EXACT = 2


class Answer(NamedTuple):
    status: Literal["unsat", "sat", "unknown"]
    values: dict[Term, int | float] = {}  # noqa: RUF012
    """For `sat`: of the wanted terms, and if asked, of each read of memory and its address."""
    exact: bool = True
    """For `sat`: whether nothing that the formula uses was left uninterpreted."""


@contextmanager
def answered_by(solver: Callable[[str, float], str]) -> Iterator[None]:
    """Meanwhile `solver` is given each query, as standard SMT-LIB, with its effort."""
    _outside.append(solver)
    try:
        yield
    finally:
        _outside.pop()


def _readings(terms: Sequence[Term], care: Care) -> list[Reading]:
    ops = {term.op for term in terms}
    hard = any(map(is_hard, terms))
    if any(term.sort is INTEGER for term in terms):
        return [Reading(True, 1, 1, 0)]
    if hard and _degree(terms) > _HIGHEST_DEGREE:
        return [Reading(False, 0, 1, 1)]
    mixes_bits = any(term.op in _BIT_OPS and term.args[1].op != "const" for term in terms)
    bits, numbers = Reading(False, 1, 1, int(care > Care.INTEGERS)), Reading(True, 1, 1, 0)
    readings = [bits, numbers] if mixes_bits else [numbers, bits]
    readings.sort(key=lambda reading: _wasted[reading.integers] // _FIRST_SLICE)
    if hard or not ops.isdisjoint(WRITES):
        readings.insert(0, Reading(not mixes_bits or len(terms) > _FEW_TERMS, 0, 0, 0))
    if care is Care.EXACT:
        readings.append(Reading(False, 1, 2, 2))
    return readings


def _degree(terms: Sequence[Term]) -> int:
    """Of the longest product of products. Each term comes after its arguments."""
    degrees: dict[Term, int] = {}
    for term in terms:
        if term.op == "mul":
            degrees[term] = sum(degrees.get(factor, 1) for factor in term.args)
    return max(degrees.values(), default=1)


def solve(
    formula: Term,
    effort: Effort,
    care: Care = Care.EXACT,
    wanted: Sequence[Term] = (),
    with_reads: bool = False,
    doubt: float = inf,
) -> Answer:
    """After a model of an inexact reading, at most `doubt` of the effort goes to the finer ones."""
    if formula is FALSE:
        return Answer("unsat")
    if formula is TRUE and not wanted:
        return Answer("sat")
    terms = list(subterms((formula,)))
    parts = [formula, *lemmas(terms)]
    readings = _readings(terms, care)
    best = Answer("unknown")
    amount = max(_FIRST_SLICE, len(terms) * _EFFORT_A_TERM)
    is_plain = not any(term.op in _BIT_OPS or term.sort.kind == "float" for term in terms)
    while readings and not effort.is_spent:
        for reading in list(readings):
            if reading not in readings or effort.is_spent:
                continue
            printer = (Integers if reading.integers else BitVectors)(reading)
            # Where nothing looks at bits, bit-vectors seldom win.
            own = amount * (3 if reading.integers else 0.5) if is_plain else amount
            limit = effort.left if len(readings) == 1 else min(own, effort.left)
            shown = parts if reading.memory else parts[:1]
            answer = ask(printer, shown, wanted, limit, with_reads)
            if answer.status == "unsat":
                return answer
            if answer.status == "sat":
                gaps = printer.approximated
                best = answer
                effort = effort.within(doubt) if reading.memory else effort
                readings = [other for other in readings if _is_finer(other, reading, gaps)]
            elif answer.exact is False:
                readings.remove(reading)
            elif reading.memory == 1:
                _wasted[reading.integers] += 0 if is_plain else limit
        amount *= 4
    return best


def _is_finer(reading: Reading, than: Reading, topics: set[Topic]) -> bool:
    return any(getattr(reading, topic) > getattr(than, topic) for topic in topics)


def ask(
    printer: Printer,
    parts: Sequence[Term],
    wanted: Sequence[Term],
    amount: float,
    with_reads: bool = False,
) -> Answer:
    """An `unknown` that is not `exact` means that more effort would not help."""
    assertions = [printer.name(part) for part in parts]
    if with_reads:
        wanted = [*wanted, *printer.reads, *[read.args[1] for read in printer.reads]]
    wanted = [term for term in wanted if term.sort is not EXTENDED]
    outputs = []
    for index, term in enumerate(wanted):
        shown = memory.to_bits(term) if term.sort.kind == "float" else term
        assertions.append(f"(= w{index} {printer.name(shown)})")
        outputs.append(f"(declare-fun w{index} () {printer.sort(shown.sort)})")
    script = "".join((*printer.declarations, *outputs, f"(assert {printer.formula(*assertions)})"))
    allowed = Effort(amount * 0.8)
    names = [f"w{index}" for index in range(len(wanted))]
    is_polynomial = printer.reading.integers and not _is_linear(printer, script)
    degree = _degree(list(subterms(parts))) if is_polynomial else 1
    output = _run(printer, script, names, amount, degree)
    status = output.partition("\n")[0]
    if status == "unsat":
        return Answer("unsat")
    if status != "sat":
        return Answer("unknown", exact=allowed.is_spent)
    return Answer("sat", values_in(output, wanted), not printer.approximated)


def _run(printer: Printer, script: str, wanted: Sequence[str], amount: float, degree: int) -> str:
    """Bitwuzla gets the plain bit-vector queries that z3 does not answer in a first slice."""
    values = f"(get-value ({' '.join(wanted)}))" if wanted else ""
    if _outside:
        return _outside[-1](f"{_STANDARD}{script}(check-sat){values}\n", amount)
    commands = f"(check-sat-using {_tactic(printer, script, degree)}){values}"
    whole, effort = script + commands, Effort(amount)
    is_plain = not printer.reading.integers and not _NOT_BITS.search(script)
    if is_plain and amount > 2 * _FIRST_SLICE:
        with backend.scope():
            output = backend.run(whole, _FIRST_SLICE)
        if output.startswith(("sat", "unsat")):
            return output
        if other := backend.run_bit_vectors(script, wanted, effort.left):
            return other
    with backend.scope():
        return backend.run(whole, effort.left, rate=_rate(printer, script, degree))


def _rate(printer: Printer, script: str, degree: int) -> float:
    """How many of z3's steps make a unit of effort."""
    if _is_linear(printer, script):
        return backend.LINEAR_STEPS_A_UNIT
    if "(declare-sort" in script and _FLOAT_CIRCUIT.search(script):
        return backend.FLOAT_STEPS_A_UNIT
    return backend.STEPS_A_UNIT / max(1, degree / _USUAL_DEGREE)


def _is_linear(printer: Printer, script: str) -> bool:
    return printer.reading.integers and not _NOT_LINEAR.search(script)


def _tactic(printer: Printer, script: str, degree: int) -> str:
    if degree > _USUAL_DEGREE:
        return f"(then {_PREPARE} {_WITHOUT_ROOTS})"
    if _is_linear(printer, script):
        # z3's older arithmetic solver is about twice as fast on these.
        return f"(then {_PREPARE} (or-else (using-params smt :arith.solver 2 :relevancy 0) smt))"
    if printer.reading.integers or "(declare-sort" in script or not printer.reading.arithmetic:
        return f"(then {_PREPARE} smt)"
    if "FloatingPoint" in script:
        return f"(then {_PREPARE} fpa2bv simplify (if is-qfbv (then bit-blast sat) smt))"
    return f"(then {_PREPARE} (if is-qfbv qfbv smt))"


def values_in(output: str, wanted: Sequence[Term]) -> dict[Term, int | float]:
    """Reads the answer to `(get-value (w0 w1 ...))`."""
    return {wanted[int(n)]: _decode(text, wanted[int(n)]) for n, text in _VALUE.findall(output)}


def _decode(text: str, term: Term) -> int | float:
    if term.sort is BOOL:
        return text == "true"
    if text.startswith("(_"):
        number = int(text.split()[1][2:])
    else:
        number = int(text.replace("#", "0").strip("()").replace(" ", ""), 0)
    if term.sort.kind != "float":
        return term.sort.wrap(number)
    value: float = memory.from_bits(const(number, memory.to_bits(term).sort), term.sort).value
    return value
