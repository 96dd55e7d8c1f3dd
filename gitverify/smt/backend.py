"""Run SMT-LIB text in process: on z3, or on Bitwuzla where that is installed and quicker.

Set GITVERIFY_QUERIES to a folder to keep a copy of each query.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Any

from gitverify.effort import METER

STEPS_A_UNIT, LINEAR_STEPS_A_UNIT = 4_000_000, 14_000_000
"""Of z3's count of its own work, `rlimit`. Steps of linear arithmetic are the quicker."""
FLOAT_STEPS_A_UNIT = 300_000
"""Where z3's core turns floats into circuits, a step stands for many gates."""
_MOST_MEGABYTES = 400
"""Past this z3 answers `unknown`. Otherwise its worker would be killed, and all its work lost."""
_POLLS_A_UNIT = 120_000
"""How often Bitwuzla asks whether to stop."""
_COST_OF_A_QUERY, _COST_OF_A_CHARACTER = 4e-4, 2e-7
_MOST_STEPS = 2**32 - 1
_numbers = count()


@cache
def _context() -> Any:
    import z3  # Most comparisons are settled without it.

    z3.set_param("memory_high_watermark_mb", _MOST_MEGABYTES)
    return z3.Context()


def load_solver() -> None:
    """It starts no thread until it has a query, so a fork may inherit it."""
    _context()


def _keep(script: str) -> None:
    if folder := os.environ.get("GITVERIFY_QUERIES"):
        Path(folder, f"{os.getpid()}-{next(_numbers)}.smt2").write_text(script)


def run_bit_vectors(script: str, wanted: Sequence[str], effort: float) -> str | None:
    """What `run` would print if the script went on to check, and to get the `wanted` values.

    None if Bitwuzla is not installed, or the script uses an operator of z3's own.
    """
    if not find_spec("bitwuzla"):
        return None
    import bitwuzla

    _keep(f"{script}(check-sat)")
    options = bitwuzla.Options()
    options.set(bitwuzla.Option.PRODUCE_MODELS, True)
    parser = bitwuzla.Parser(bitwuzla.TermManager(), options)
    try:
        parser.parse(f"(set-logic ALL){script}", True, False)
    except bitwuzla.BitwuzlaException:
        return None
    solver = parser.bitwuzla()
    end = METER.solving + effort
    METER.solving += _COST_OF_A_QUERY + 5 * _COST_OF_A_CHARACTER * len(script)

    def is_spent() -> bool:
        METER.solving += 1 / _POLLS_A_UNIT
        return METER.solving >= end

    solver.configure_terminator(is_spent)
    status = str(solver.check_sat())
    names = wanted if status == "sat" else ()
    return "\n".join([status, *[f"({n} {solver.get_value(parser.parse_term(n))})" for n in names]])


@contextmanager
def scope() -> Iterator[None]:
    """What scripts declare and assert meanwhile is forgotten afterwards.

    An assertion that outlived its query could prove the next one. So a push and a pop have no
    limit, and if one fails all the same, z3 starts afresh.
    """
    pushed = not _evaluate(_context(), "(push)")
    try:
        yield
    finally:
        if not pushed or _evaluate(_context(), "(pop)"):
            _context.cache_clear()


def run(script: str, effort: float, context: Any = None, rate: float = STEPS_A_UNIT) -> str:
    """What z3 prints for a script, within a `scope` or in a context of the caller's."""
    _keep(script)
    context, steps = context or _context(), min(effort * rate, _MOST_STEPS)
    before = _steps_taken(context)
    printed = _evaluate(context, f"(set-option :rlimit {max(1, round(steps))}){script}")
    METER.solving += (_steps_taken(context) - before) / rate
    METER.solving += _COST_OF_A_QUERY + _COST_OF_A_CHARACTER * len(script)
    return printed


def _steps_taken(context: Any) -> int:
    """So far. This also lifts the limit of the last script."""
    printed = _evaluate(context, "(set-option :rlimit 0)(get-info :rlimit)")
    return int(printed.partition(":rlimit")[2].strip("() \n"))


def _evaluate(context: Any, script: str) -> str:
    import z3

    try:
        return str(z3.Z3_eval_smtlib2_string(context.ref(), script))
    except z3.Z3Exception as failure:
        # Asking for values after `unsat` is an error, and z3 then raises with all that it printed.
        printed = failure.value
        return str(printed.decode() if isinstance(printed, bytes) else printed)
