"""What aligning loops gains: cases proved, and the time taken, with it and without.

    python benchmarks/alignment.py [SECONDS]

The cases are tests/pairs/loop-*.c. Without alignment, loops meet in the order in which they stand
and take one iteration each; invariants are guessed in the same way.
"""

from __future__ import annotations

import sys
from contextlib import suppress
from pathlib import Path
from time import process_time

from comparison import compare

from gitverify.effort import Effort
from gitverify.engines.lockstep import Lockstep, Tactic
from gitverify.engines.prover import Prover
from gitverify.errors import OutOfEffort
from gitverify.kernel.product import Product, Unproved
from gitverify.semantics.symbolic.flow import prepare
from gitverify.semantics.symbolic.inline import Policy

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from pair_files import PAIRS, versions_of


def measure(name: str, aligns: bool, seconds: float) -> tuple[bool, float]:
    with versions_of(PAIRS[name]["old"], PAIRS[name]["new"]) as versions:
        problem = versions.problem(*versions.functions("f", "f"), lambda key: key == "f")
        start, effort = process_time(), Effort(seconds)
        if aligns:
            proved = Prover(problem, versions.effects).thoroughly(effort) is not None
            return proved, process_time() - start
        with suppress(Unproved, OutOfEffort):
            policy = Policy(lambda key: key != "f", loop_tail_calls=False)
            product = Product(problem, prepare(problem, [policy] * 2, versions.effects), effort)
            product.execute(Lockstep(Tactic(alignment=None, patient=False)))
            product.conclude()
            return True, process_time() - start
        return False, process_time() - start


if __name__ == "__main__":
    cases = [name for name in PAIRS if name.startswith("loop-") and "new" in PAIRS[name]]
    compare("alignment", measure, cases)
