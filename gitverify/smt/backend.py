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

AMPLE_SECONDS = 600
_numbers = count()


@cache
def _context() -> Any:
    import z3  # Most comparisons are settled without it.

    return z3.Context()


def load_solver() -> None:
    """It starts no thread until it has a query, so a fork may inherit it."""
    _context()


def _keep(script: str) -> None:
    if folder := os.environ.get("GITVERIFY_QUERIES"):
        Path(folder, f"{os.getpid()}-{next(_numbers)}.smt2").write_text(script)


def run_bit_vectors(script: str, wanted: Sequence[str], seconds: float) -> str | None:
    """What `run` would print if the script went on to check, and to get the `wanted` values.

    None if Bitwuzla is not installed, or the script uses an operator of z3's own.
    """
    if not find_spec("bitwuzla"):
        return None
    import bitwuzla

    _keep(f"{script}(check-sat)")
    options = bitwuzla.Options()
    options.set(bitwuzla.Option.PRODUCE_MODELS, True)
    options.set(bitwuzla.Option.TIME_LIMIT_PER, max(1, round(seconds * 1000)))
    parser = bitwuzla.Parser(bitwuzla.TermManager(), options)
    try:
        parser.parse(f"(set-logic ALL){script}", True, False)
    except bitwuzla.BitwuzlaException:
        return None
    solver = parser.bitwuzla()
    status = str(solver.check_sat())
    names = wanted if status == "sat" else ()
    return "\n".join([status, *[f"({n} {solver.get_value(parser.parse_term(n))})" for n in names]])


@contextmanager
def scope() -> Iterator[None]:
    """What scripts declare and assert meanwhile is forgotten afterwards.

    A short time limit can interrupt a push or a pop, and an assertion that outlived its query could
    prove the next one. So these get ample time, and if one fails all the same, z3 starts afresh.
    """
    pushed = not _evaluate("(push)", AMPLE_SECONDS)
    try:
        yield
    finally:
        if not pushed or _evaluate("(pop)", AMPLE_SECONDS):
            _context.cache_clear()


def run(script: str, seconds: float) -> str:
    """What z3 prints for a script, within a `scope`."""
    _keep(script)
    return _evaluate(script, seconds)


def _evaluate(script: str, seconds: float) -> str:
    import z3

    limit = f"(set-option :timeout {max(1, round(seconds * 1000))})"
    try:
        return str(z3.Z3_eval_smtlib2_string(_context().ref(), limit + script))
    except z3.Z3Exception as failure:
        # Asking for values after `unsat` is an error, and z3 then raises with all that it printed.
        printed = failure.value
        return str(printed.decode() if isinstance(printed, bytes) else printed)
