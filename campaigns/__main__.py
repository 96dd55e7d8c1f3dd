"""Run the campaigns, and print their counts. It exits with 1 if gitverify was contradicted."""

from __future__ import annotations

import argparse
import multiprocessing
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import count, cycle
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from campaigns import mutants, semantics, verdicts
from campaigns.judging import Score
from campaigns.native import Oracle

_BATCH = 50
_SECONDS_A_BATCH = 900
_PLANS = ("lockstep", "bounded", "ladder", "lockstep", "horn")
_LOADED_LATE = (
    "z3",
    "gitverify.kernel.regions",
    "gitverify.engines.horn",
    "gitverify.engines.linearize",
)

Batch = Callable[[], Score]


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m campaigns", description=__doc__)
    add = parser.add_argument
    add("repositories", nargs="?", type=Path, help="a folder of git repositories to mutate")
    add("--pairs", type=int, default=10_000, help="generated pairs")
    add("--mutants", type=int, default=2000, help="mutants of real functions, at least")
    add("--programs", type=int, default=500, help="generated programs, for the semantics")
    add("--operators", type=int, help="a sample of the operators and types, not all")
    add("--csmith", type=int, default=50, help="csmith's programs, if it is installed")
    add("--seconds", type=float, default=0.2, help="for each rung of the ladder")
    add("--seed", type=int, default=0, help="of the first batch")
    return parser.parse_args()


def _sizes(total: int, seed: int) -> Iterator[tuple[int, int]]:
    return zip(count(seed), (min(_BATCH, total - done) for done in range(0, total, _BATCH)))


def _batches(options: argparse.Namespace, oracle: Oracle, score: Score) -> Iterator[Batch]:
    seconds, first = options.seconds, options.seed
    operators = semantics.operator_functions()
    Random(first).shuffle(operators)
    operators = operators[: options.operators]
    for start in range(0, len(operators), 4 * _BATCH):
        yield partial(semantics.examine, oracle, operators[start : start + 4 * _BATCH], seconds)
    for seed, size in _sizes(options.programs, first):
        yield partial(semantics.examine, oracle, semantics.random_functions(seed, size), seconds)
    for seed in range(first, first + options.csmith) if shutil.which("csmith") else ():
        yield partial(semantics.csmith, oracle, seed)
    for seed, size in _sizes(options.pairs, first):
        yield partial(verdicts.batch, oracle, seed, size, _PLANS[seed % len(_PLANS)], seconds)
    if options.repositories and options.mutants:
        sources = list(mutants.sources(options.repositories, oracle.scratch))
        if not sources:
            sys.exit(f"{options.repositories} holds no git repository with a C file that compiles")
        Random(first).shuffle(sources)
        rows = {source.repository for source in sources}
        for seed, source in zip(count(first), cycle(sources)):
            if sum(score.counts[row, "pairs"] for row in rows) >= options.mutants:
                return
            size = min(2 * _BATCH, 2 * len(source.functions))
            yield partial(mutants.batch, oracle, source, seed, size, seconds)


def main() -> int:
    options, score = _options(), Score()
    for name in _LOADED_LATE:
        import_module(name)
    # Terms are never freed, so each batch gets a process of its own.
    workers = multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1)
    with TemporaryDirectory() as scratch, workers, suppress(KeyboardInterrupt):
        for batch in _batches(options, Oracle(Path(scratch)), score):
            found = workers.apply_async(batch).get(_SECONDS_A_BATCH)
            score.add(found)
            for contradiction in found.contradictions:
                print(contradiction, end="\n\n", flush=True)
    for row in dict.fromkeys(row for row, _ in score.counts):
        cells = sorted((column, n) for (own, column), n in score.counts.items() if own == row)
        print(f"{row}: {', '.join(f'{n} {column}' for column, n in cells)}")
    print(f"{len(score.contradictions)} contradictions")
    return bool(score.contradictions)


if __name__ == "__main__":
    sys.exit(main())
