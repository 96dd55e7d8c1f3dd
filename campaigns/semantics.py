"""What gitverify takes C to mean: the interpreter and both SMT readings against gcc and clang."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from random import Random

from campaigns import grammar
from campaigns.generator import Generator, Pair
from campaigns.judging import Score, versions_of
from campaigns.native import CLEAN, EXHAUSTED, Oracle, Subject, Trial, output_of
from campaigns.verdicts import named, run_natively
from gitverify.effort import Effort
from gitverify.engines.bounded import Unroll
from gitverify.errors import Unsupported
from gitverify.ir.integers import eq
from gitverify.ir.problem import result
from gitverify.ir.sorts import I64
from gitverify.ir.terms import and_, const, not_, or_
from gitverify.kernel.product import Product
from gitverify.schedule.versions import Versions
from gitverify.semantics.concrete.case import Case
from gitverify.semantics.concrete.inputs import Inputs
from gitverify.semantics.concrete.linking import Links
from gitverify.semantics.concrete.machine import Machine
from gitverify.semantics.concrete.oracle import simplest
from gitverify.semantics.symbolic.flow import prepare
from gitverify.semantics.symbolic.inline import Policy
from gitverify.smt.bitvectors import BitVectors
from gitverify.smt.integers import Integers
from gitverify.smt.printer import Reading
from gitverify.smt.solver import ask

_INPUTS = 24
_STEPS = 5_000_000
_BINARY = ("+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^")
_TESTS = ("<", "<=", ">", ">=", "==", "!=", "&&", "||")
_READINGS = {
    "bit-vectors": (BitVectors, Reading(False, 1, 2, 2)),
    "integers": (Integers, Reading(True, 1, 1, 0)),
}


def operator_functions() -> list[str]:
    """Every operator at every type, or pair of types."""
    uses = [f"return x {op} y" for op in (*_BINARY, *_TESTS)]
    uses += [f"return x {op}= y" for op in _BINARY] + ["return c & 1 ? x : y", "return x = y"]
    unary = [f"return {op}x" for op in ("-", "~", "!", "++", "--")] + ["x++; return x"]
    floating = [use for use in (*uses, *unary) if not re.search(r" (%|<<|>>|[&|^])=? |~", use)]
    integers, floats = grammar.INTEGERS, ("float", "double")
    cases = [
        *product(integers, integers, uses),
        *product(integers, ["int"], unary),
        *product(floats, (*integers, *floats), floating),
        *product(integers, floats, floating),
    ]
    return [f"{grammar.SIGNATURE} {{ {x} x = a; {y} y = b; {use}; }}\n" for x, y, use in cases]


def random_functions(seed: int, size: int) -> list[str]:
    chance = Random(seed)
    return [Generator(chance, grammar.CLOSED_BODY).root.function() for _ in range(size)]


def _interpreted(versions: Versions, name: str, arguments: Sequence[int]) -> int | None:
    """None for a fault."""
    machine = Machine(Links(versions.old, []), Inputs(Case({}), simplest), _STEPS)
    machine.run(versions.functions(name, name)[0], arguments)
    return machine.results[0] if machine.results else None


def _solved(versions: Versions, name: str, trial: Trial, seconds: float) -> dict[str, str]:
    """Each reading must allow the native result, and an exact one no other."""
    problem = versions.problem(*versions.functions(name, name), lambda key: True)
    pins = zip(problem.inputs, trial.arguments, strict=False)
    problem = problem._replace(
        runs=problem.runs[:1],
        refinement=False,
        assumes=and_(*[eq(given.register, const(value, I64)) for given, value in pins]),
    )
    flows = prepare(problem, [Policy(lambda key: False, depth=4)], versions.effects)
    is_native = eq(result(0, 0, I64), const(trial.old.result, I64))
    found = {}
    for row, (printer, reading) in _READINGS.items():
        answers = []
        for ensures in (not_(is_native), is_native):
            run = Product(problem._replace(ensures=ensures), flows, Effort(60))
            run.execute(Unroll(8))
            answers.append(ask(printer(reading), [run.violation()], (), seconds))
        allows, strays = answers
        is_whole = allows.status != "unsat" or run.facts.excludes(or_(*run.abandoned))
        if (allows.status == "unsat" and is_whole) or (strays.status == "sat" and strays.exact):
            found[row] = "disagree"
        else:
            found[row] = "agree" if allows.status == "sat" else "unknown"
    return found


def examine(oracle: Oracle, functions: Sequence[str], seconds: float) -> Score:
    score, source = Score(), grammar.PRELUDE + named(functions)
    idle = f"{grammar.SIGNATURE} {{ return 0; }}\n"
    natively = run_natively(oracle, [Pair(text, idle, False) for text in functions], _INPUTS)
    with versions_of("a.c", source, source + "\n") as versions:
        for number, (text, trials) in enumerate(zip(functions, natively, strict=True)):
            name, clean = f"f{number}", []
            for both in (b for b in trials if EXHAUSTED not in (b[0].old.status, b[1].old.status)):
                results = [t.old.result if t.old.status == CLEAN else None for t in both]
                found = _interpreted(versions, name, (*both[0].arguments, 0, 0))
                # gcc folds some faults away, and clang lets an index reach one past the end.
                agrees = None in results if found is None else results == [found, found]
                score.counts["interpreter", "agree" if agrees else "disagree"] += 1
                if not agrees:
                    score.contradictions.append(f"{text}is interpreted as {found}, but {both}")
                clean += [both[0]] if agrees and found is not None else []
            wildest = max(clean, key=lambda trial: min(map(abs, trial.arguments[:2])), default=None)
            for row, column in _solved(versions, name, wildest, seconds).items() if wildest else ():
                score.counts[row, column] += 1
                if column == "disagree":
                    score.contradictions.append(f"{text}is misread as {row}, given {wildest}")
    return score


def csmith(oracle: Oracle, seed: int) -> Score:
    """The checksum of one of csmith's programs, which have no undefined behaviour."""
    score = Score()
    options = "--no-argc", "--no-volatiles", "--max-funcs", "4", "--concise"
    text = output_of("csmith", "--seed", str(seed), *options, folder=oracle.scratch).decode()
    text = text.replace('"csmith.h"', "<csmith/csmith.h>").replace(
        "int main (void)", "long f(void)"
    )
    text = text.replace("platform_main_end(", "return crc32_context; (void)(")
    entry = "static long run(const long *v) { return f(); }\n"
    ((trial,),) = oracle.trials(text + entry, [Subject("run", "run", "")], ["gcc"], 1)
    column = "unknown"
    if trial.old.status == CLEAN:
        with versions_of("a.c", text, text + "\n") as versions, suppress(Unsupported):
            column = "agree" if _interpreted(versions, "f", ()) == trial.old.result else "disagree"
    score.counts["csmith", column] += 1
    score.contradictions += [f"csmith's program {seed} is misread"] if column == "disagree" else []
    return score
