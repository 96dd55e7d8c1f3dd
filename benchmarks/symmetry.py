"""What synchrony and symmetry save on `pick`, the example of Pick, Fedyukovich and Gupta.

    python benchmarks/symmetry.py

The prover merges paths, so it never lists sub-problems. What is counted here is the cases that its
last query covers: the feasible combinations of outcomes of the branches that decide the runs'
results. A loop that runs in lockstep counts as one arbitrary iteration, an unrolled loop as all of
its iterations. Seconds are the CPU time of the proof, with the search for symmetries and without
the counting.

P14 says that the order of the arguments is no matter. Stated by two swaps it has no symmetry,
though each conjunct has one. Stated for all six orders it has all five. The exit status is 1 unless
symmetry at least halves the sub-problems of that form.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Sequence
from itertools import permutations
from multiprocessing import get_context
from pathlib import Path
from time import process_time
from typing import NamedTuple

from gitverify.build.build import Build
from gitverify.build.toolchain import Toolchain
from gitverify.effort import Effort
from gitverify.engines.bounded import Unroll
from gitverify.engines.lockstep import Lockstep, Tactic
from gitverify.engines.symmetry import pruned
from gitverify.git.trees import FolderTree
from gitverify.ir.problem import result
from gitverify.ir.rewrite import substitute
from gitverify.ir.sorts import BOOL
from gitverify.ir.terms import FALSE, TRUE, Term, and_, apply, not_, subterms
from gitverify.kernel.product import Product
from gitverify.program.codebase import Codebase
from gitverify.program.properties.clauses import claims
from gitverify.semantics.symbolic.flow import prepare
from gitverify.semantics.symbolic.inline import Policy
from gitverify.settings import PropertySettings, Settings
from gitverify.smt.solver import Care, solve

ROUNDS = 3
SOURCE = f"""
struct player {{ int league, id; unsigned char points[{ROUNDS}]; }};
int rounds;

static int beats(const struct player *a, unsigned mine, const struct player *b, unsigned theirs)
{{
    if (a->league != b->league)
        return a->league > b->league;
    if (mine != theirs)
        return mine > theirs;
    return a->id < b->id;
}}

int pick(const struct player *x, const struct player *y, const struct player *z)
{{
    unsigned of_x = 0, of_y = 0, of_z = 0;
    for (int i = 0; i < rounds; i++) {{
        of_x += x->points[i];
        of_y += y->points[i];
        of_z += z->points[i];
    }}
    if (beats(x, of_x, y, of_y))
        return beats(x, of_x, z, of_z) ? x->id : z->id;
    return beats(y, of_y, z, of_z) ? y->id : z->id;
}}
"""
_FIRST, *_OTHERS = (f"pick(&{a}, &{b}, &{c})" for a, b, c in permutations("xyz"))
PROPERTIES = {
    "P13": f"{_FIRST} == pick(&y, &x, &z)",
    "P14, two swaps": f"{_FIRST} == pick(&y, &x, &z) && {_FIRST} == pick(&z, &y, &x)",
    "P14, six orders": " & ".join(f"({_FIRST} == {other})" for other in _OTHERS),
}
_RESULTS = "results"


class Way(NamedTuple):
    name: str
    synchrony: bool = True
    splits: bool = False
    """Whether each conjunct is proved with its own runs alone, which makes P14 symmetric."""
    breaks: bool = False


WAYS = (
    Way("neither", synchrony=False),
    Way("synchrony"),
    Way("synchrony, conjuncts apart", splits=True),
    Way("both", splits=True, breaks=True),
)


def prove(ensures: str, way: Way, folder: Path) -> list[Product]:
    declared = PropertySettings(
        name="pick",
        file="pick.c",
        forall=", ".join(f"struct player {name}" for name in "xyz"),
        requires=f"0 <= rounds && rounds <= {ROUNDS}",
        ensures=ensures,
    )
    codebase = Codebase(Build(FolderTree(folder), Toolchain(("cc",)), Settings(), None, folder))
    [claim] = claims(declared, codebase, None)
    # Without the split, one product of all the runs proves all the conjuncts.
    whole = claim.clauses[-1].problem._replace(
        ensures=and_(*[clause.problem.ensures for clause in claim.clauses])
    )
    parts = [clause.problem for clause in claim.separately] if way.splits else []
    products = []
    for problem in parts or [whole]:
        effort = Effort(20)
        if way.breaks:
            problem = pruned(problem, claim.objects, claim.effects, effort)
        policies = [Policy(lambda key: False)] * (len(problem.requires) + len(problem.runs))
        product = Product(problem, prepare(problem, policies, claim.effects), effort)
        product.execute(Lockstep(Tactic()) if way.synchrony else Unroll(ROUNDS))
        product.conclude()
        products.append(product)
    return products


def sub_problems(product: Product) -> int:
    runs = product.problem.runs
    outputs = [result(n, 0, run.function.results[0].register.sort) for n, run in enumerate(runs)]
    product.problem = product.problem._replace(ensures=apply(_RESULTS, BOOL, *outputs))
    formula = product.violation()
    [results] = [term for term in subterms([formula]) if term.value == _RESULTS]
    return cases(results.args, substitute(formula, {results: FALSE}))


def cases(results: Sequence[Term], known: Term) -> int:
    branch = next(filter(None, map(first_branch, results)), None)
    if branch is None:
        return 1
    count = 0
    for outcome, taken in ((TRUE, branch), (FALSE, not_(branch))):
        status = solve(and_(known, taken), Effort(20), Care.VALUES).status
        if status == "unknown":
            sys.exit("the solver could not count the sub-problems")
        if status == "sat":
            count += cases([substitute(r, {branch: outcome}) for r in results], and_(known, taken))
    return count


def first_branch(term: Term, is_condition: bool = False) -> Term | None:
    """The comparison that evaluating the term branches on first."""
    if term.op == "ite":
        return first_branch(term.args[0], True)
    is_connective = is_condition and term.op in ("and", "not")
    inner = next(filter(None, (first_branch(arg, is_connective) for arg in term.args)), None)
    return inner or (term if is_condition else None)


def measure(ensures: str, way: Way) -> tuple[int, float]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pick.c").write_text(SOURCE)
        start = process_time()
        products = prove(ensures, way, Path(folder))
        seconds = process_time() - start
        return sum(map(sub_problems, products)), seconds


def main() -> int:
    counts = {}
    print(f"{'':44}{'sub-problems':>14}{'seconds':>10}")
    for name, ensures in PROPERTIES.items():
        for way in (way for way in WAYS if "&&" in ensures or way.splits == way.breaks):
            # A process each, so that no proof gains from the solver's answers to another.
            with get_context("fork").Pool(1) as pool:
                counts[name, way.name], seconds = pool.apply(measure, (ensures, way))
            print(f"{name:17}{way.name:27}{counts[name, way.name]:14}{seconds:10.2f}", flush=True)
    return int(2 * counts["P14, six orders", "both"] > counts["P14, six orders", "synchrony"])


if __name__ == "__main__":
    sys.exit(main())
