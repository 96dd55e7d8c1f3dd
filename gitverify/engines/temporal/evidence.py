"""A certificate in the source's terms: paths and lassos, or choices, invariants and ranks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from gitverify.analysis.liveness import registers_in
from gitverify.effort import Effort
from gitverify.ir.ctl import Formula, spelt, subformulas
from gitverify.ir.graph import EXIT
from gitverify.ir.integers import eq
from gitverify.ir.spelling import c_expression, source_name
from gitverify.ir.terms import Term, and_, by_age, conjuncts, not_
from gitverify.kernel.temporal import Certificate, Move, Reason, Region, claim_for, fixed
from gitverify.semantics.symbolic.system import System
from gitverify.smt.models import models

_MOST_LINES = 10
_TIDYING_EFFORT = 0.2

Run = Sequence[tuple[Region, tuple[Term, ...]]]
"""Each state, with the inputs that are chosen in it."""


def _abridged(lines: Iterable[str]) -> list[str]:
    listed = [f"- {line}" for line in lines]
    if len(listed) > _MOST_LINES:
        half = _MOST_LINES // 2
        listed[half:-half] = [f"- ... {len(listed) - 2 * half} more ..."]
    return listed


def _is_named(term: Term) -> bool:
    """Whether all its registers are variables of the source."""
    names = map(source_name, registers_in(term))
    return not any(name.startswith((".", "return", "order:")) or "?" in name for name in names)


class Narrator:
    def __init__(self, system: System) -> None:
        self._system = system
        self._tidying = Effort(_TIDYING_EFFORT)

    def proof(self, formula: Formula, certificate: Certificate) -> Iterator[str]:
        parts = list(dict.fromkeys(subformulas(formula)))
        nested = {inner for part in parts if part.kind for inner in subformulas(part)}
        for part in parts:
            reasons = certificate.get(claim_for(self._system, part))
            if reasons and part.kind:
                path = None if part.is_universal else self._path(part, reasons)
                lines = _abridged(path or self._summary(reasons))
                yield spelt(part) + (":" if lines else ", by following the branches")
                yield from lines
            elif reasons and part.text and part not in nested:
                yield f"{spelt(part)} at the start"

    def run(self, run: Run) -> list[str]:
        return _abridged(line for step in run for line in self._step(*step))

    def _place(self, file: str, line: int) -> str:
        return f"line {line}" if file == self._system.function.file else f"{file}:{line}"

    def _at(self, node: int) -> str:
        return "the end" if node == EXIT else self._place(*self._system.place(node))

    def _path(self, formula: Formula, reasons: Mapping[Region, Reason]) -> list[str] | None:
        """None unless all the reasons lie along one path, or one lasso."""
        if formula.kind == "X":
            return None
        run: dict[Region, tuple[Term, ...]] = {}
        region = next(iter(reasons))
        while region not in run and (move := reasons[region].move):
            if len(move.successors) != 1:
                return None
            run[region] = move.choices
            region = move.successors[0]
        if len(run) + (region not in run) < len(reasons):
            return None
        steps = list(run.items())
        turn = list(run).index(region) if region in run else len(steps)
        lines = [line for step in steps[:turn] for line in self._step(*step)]
        facts = self._facts([region])
        lines.append(f"reaches {self._at(region.location)}{facts and f' with {facts}'}")
        if region in run and region.location != EXIT:
            cycle = [line for step in steps[turn:] for line in self._step(*step)]
            lines[-1] += ", and returns there forever" + " by:" * bool(cycle)
            lines += cycle
        return lines

    def _step(self, region: Region, choices: Sequence[Term]) -> Iterator[str]:
        for drawn, choice in zip(self._system.inputs[region.location], choices, strict=False):
            edge = self._system.sources[drawn]
            name = drawn.value.partition("#")[0]
            yield f"{self._place(edge.file, edge.line)}: {name} is {c_expression(choice)}"

    def _summary(self, reasons: Mapping[Region, Reason]) -> list[str]:
        places: dict[int, dict[Region, Move]] = {}
        for region, (move, _) in reasons.items():
            if move and region.location != EXIT:
                places.setdefault(region.location, {})[region] = move
        lines: list[str] = []
        for node in sorted(places, key=self._system.place):
            lines += self._choices(places[node])
            if node in self._system.heads:
                lines += self._loop(node, {region: reasons[region].rank for region in places[node]})
        return lines

    def _choices(self, moves: Mapping[Region, Move]) -> Iterator[str]:
        for choices in dict.fromkeys(move.choices for move in moves.values()):
            own = [region for region, move in moves.items() if move.choices == choices]
            facts = self._facts(own) if len(own) < len(moves) else ""
            for line in self._step(own[0], choices):
                yield f"{line}, when {facts}" if facts else line

    def _loop(self, node: int, ranks: Mapping[Region, tuple[Term, ...]]) -> Iterator[str]:
        if facts := self._facts(list(ranks)):
            cases = f", in each of {len(ranks)} cases" if len(ranks) > 1 else ""
            yield f"{self._at(node)}: invariant {facts}{cases}"
        varying = ([c_expression(t) for t in rank if t.op != "const"] for rank in ranks.values())
        if texts := dict.fromkeys(", then ".join(rank) for rank in varying if rank):
            yield f"{self._at(node)}: ranking function {'; or '.join(texts)}"

    def _facts(self, regions: Sequence[Region]) -> str:
        """What the regions have in common, without what follows from the rest."""
        each = [
            {*conjuncts(r.condition), *(eq(*pair) for pair in fixed(self._system, r).items())}
            for r in regions
        ]
        facts = sorted(filter(_is_named, set.intersection(*each) if each else ()), key=by_age)
        for fact in reversed(facts.copy()) if any(None in r.values for r in regions) else ():
            others = [other for other in facts if other is not fact]
            if (
                not self._tidying.is_spent
                and models(and_(*others, not_(fact)), self._tidying) == []
            ):
                facts = others
        return " && ".join(map(c_expression, facts))
