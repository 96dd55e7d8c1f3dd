"""Run SMT-LIB text on z3, in process.

Set GITVERIFY_QUERIES to a folder to keep a copy of each query.
"""

from __future__ import annotations

import os
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

_numbers = count()


@cache
def _context() -> Any:
    import z3  # Most comparisons are settled without it.

    return z3.Context()


def run(script: str, seconds: float) -> str:
    """What z3 prints for a script, which must undo its own declarations."""
    import z3

    if folder := os.environ.get("GITVERIFY_QUERIES"):
        Path(folder, f"{os.getpid()}-{next(_numbers)}.smt2").write_text(script)
    limit = f"(set-option :timeout {max(1, round(seconds * 1000))})"
    try:
        return str(z3.Z3_eval_smtlib2_string(_context().ref(), limit + script))
    except z3.Z3Exception as failure:
        # Asking for values after `unsat` is an error, and z3 then raises with all that it printed.
        printed = failure.value
        return str(printed.decode() if isinstance(printed, bytes) else printed)
