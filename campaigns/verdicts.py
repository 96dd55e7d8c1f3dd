"""Generated pairs: no engine may contradict the compiled code, or accuse a safe edit."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from random import Random

from campaigns.generator import Pair, random_pair
from campaigns.grammar import PRELUDE
from campaigns.judging import PROVED, REFUTED, Score, judge, versions_of
from campaigns.native import CLEAN, Oracle, Subject, Trial

_INPUTS = 150
_NOTIFY = "long event(long); int notify(int x) { int answer = event(x); g ^= 5; return answer; }\n"


def named(functions: Iterable[str], stem: str = "f") -> str:
    return "".join(text.replace("NAME", f"{stem}{n}") for n, text in enumerate(functions))


def run_natively(
    oracle: Oracle, pairs: Sequence[Pair], inputs: int
) -> list[list[tuple[Trial, ...]]]:
    """For each pair and input, what gcc's code and clang's did."""
    entry = (
        "static long run_{0}(const long *v) {{"
        " g = v[5]; return {0}(v[0], v[1], v[2], (struct s *)v[3], (int *)v[4]); }}\n"
    )
    numbers = range(len(pairs))
    source = PRELUDE + _NOTIFY + named((p.old for p in pairs), "old")
    source += named((p.new for p in pairs), "new")
    source += "".join(entry.format(f"{side}{n}") for n in numbers for side in ("old", "new"))
    subjects = [Subject(f"run_old{n}", f"run_new{n}", "nnnpp") for n in numbers]
    gcc, clang = (oracle.trials(source, subjects, [cc], inputs) for cc in ("gcc", "clang"))
    return [list(zip(*both, strict=False)) for both in zip(gcc, clang, strict=True)]


def _difference(trials: Iterable[tuple[Trial, ...]]) -> Trial | None:
    """gcc folds some faults away, so an input counts only if neither compiler's old code faults."""
    counted = (both for both in trials if all(trial.old.status == CLEAN for trial in both))
    return next((trial for both in counted for trial in both if trial.differs), None)


def examine(oracle: Oracle, pairs: Sequence[Pair], plan: str, seconds: float) -> Score:
    score = Score()
    differences = map(_difference, run_natively(oracle, pairs, _INPUTS))
    old, new = PRELUDE + named(p.old for p in pairs), PRELUDE + named(p.new for p in pairs)
    with versions_of("a.c", old, new) as versions:
        for number, (pair, difference) in enumerate(zip(pairs, differences, strict=True)):
            verdict = judge(versions, f"f{number}", plan, seconds)
            score.count(plan, verdict)
            score.counts[plan, "differ natively"] += bool(difference)
            shown = f"{plan} says {verdict.verdict} by {verdict.method}\n{pair.old}{pair.new}"
            if difference and (verdict.verdict in PROVED or pair.is_safe):
                score.contradictions.append(f"{shown}but {difference}")
            elif pair.is_safe and verdict.verdict in REFUTED:
                score.contradictions.append(f"{shown}of a safe edit: {verdict.witness}")
    return score


def batch(oracle: Oracle, seed: int, size: int, plan: str, seconds: float) -> Score:
    chance = Random(seed)
    return examine(oracle, [random_pair(chance) for _ in range(size)], plan, seconds)
