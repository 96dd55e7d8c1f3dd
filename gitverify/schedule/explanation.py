"""A proof in the source's own names: which loops ran in step, and what held in them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from gitverify.effort import Effort
from gitverify.errors import OutOfEffort
from gitverify.ir.memory import RESTRICTED
from gitverify.ir.spelling import c_expression, source_name
from gitverify.ir.terms import TRUE, Term, and_, conjuncts, not_, subterms
from gitverify.kernel.facts import Facts
from gitverify.kernel.product import Product, Summary
from gitverify.schedule.proofs import Proof
from gitverify.semantics.symbolic.steps import EVENTS, HEAP, SHARED

_STATE_NAMES = {SHARED: "memory", HEAP: "heap", EVENTS: "calls"}
_LONGEST_CLAIM = 110
_EFFORT = 1.0


def explanation(proof: Proof, effort: Effort) -> Iterator[str]:
    if proof.method == "regions":
        yield (
            "outside these regions the two graphs are the same:"
            if proof.products
            else ("the two graphs are the same")
        )
    for product in proof.products:
        if proof.method == "regions":
            lines = [s.line for steps in product.flows[-1].steps[3:] for s in steps] or [0]
            yield f"lines {min(lines)} to {max(lines)} take equal states to equal states"
        for summary in product.summaries:
            yield _alignment(product, summary)
            claims = _essential(summary.invariant, TRUE, effort)
            yield from _listed(map(_Names(product, summary).spell, claims))
    for calls, invariant in proof.lemmas:
        premise, conclusion = _as_implication(invariant)
        given = _essential(conjuncts(premise), TRUE, effort)
        where = f", where {c_expression(and_(*given), _as_written)}" if given else ""
        yield f"of {calls}{where if len(where) <= _LONGEST_CLAIM else ', on the calls that occur'}:"
        claims = _essential(conjuncts(conclusion), premise, effort)
        yield from _listed(c_expression(claim, _as_written) for claim in claims)
    if proof.method in ("symbolic", "bounded"):
        yield "every path was followed to its end; no loop needed an invariant"


def _as_written(term: Term) -> str | None:
    return str(term.value) if term.op == "var" else None


def _side(product: Product, summary: Summary, member: int) -> str:
    flow = summary.cursors[member].flow
    return "new" if product.is_obliged(flow) else "old"


def _alignment(product: Product, summary: Summary) -> str:
    loops = [
        f"the {_side(product, summary, member)} loop at line {cursor.flow.place(cursor.loop)[1]}"
        + (f" ({stride} iterations at a time)" if stride > 1 else "")
        for member, (cursor, stride) in enumerate(
            zip(summary.cursors, summary.strides, strict=True)
        )
    ]
    return f"{' and '.join(loops)} {'run in step' if len(loops) > 1 else 'runs alone'}, keeping"


def _listed(claims: Iterable[str]) -> Iterator[str]:
    spelt = list(claims)
    short = [f"  {text}" for text in spelt if len(text) <= _LONGEST_CLAIM]
    yield from short
    if len(short) < len(spelt):
        yield f"  and {len(spelt) - len(short)} more, too long to show"


def _as_implication(term: Term) -> tuple[Term, Term]:
    parts = conjuncts(not_(term)) if term.op == "not" else ()
    denied = max(parts, key=lambda part: len(conjuncts(not_(part))), default=None)
    if denied is None or len(conjuncts(not_(denied))) < 2:
        return TRUE, term
    return and_(*[part for part in parts if part is not denied]), not_(denied)


def _essential(claims: Sequence[Term], given: Term, effort: Effort) -> list[Term]:
    """Without those that the others imply. Equations and short claims are the last to go."""
    kept, facts = list(dict.fromkeys(claims)), Facts(effort.within(_EFFORT))
    with suppress(OutOfEffort):
        for claim in sorted(kept, key=lambda c: (c.op == "eq", -len(list(subterms((c,)))))):
            others = [other for other in kept if other is not claim]
            kept = others if facts.excludes(and_(given, *others, not_(claim))) else kept
    return kept


class _Names:
    def __init__(self, product: Product, summary: Summary) -> None:
        self._product = product
        self._summary = summary
        self._inputs = {p.register: p.name + p.path for p in product.problem.inputs}

    def spell(self, term: Term) -> str:
        return c_expression(term, self._name)

    def _name(self, term: Term) -> str | None:
        if term.op == "apply" and term.value == RESTRICTED:
            return self.spell(term.args[0])
        for summary in self._product.summaries:
            if term in summary.meanings:
                member, register, place = summary.meanings[term]
                side = _side(self._product, summary, member)
                name = f"{side}.{_STATE_NAMES.get(register) or source_name(register).lstrip('%')}"
                if summary is not self._summary:
                    name += (
                        f"@{summary.cursors[member].flow.place(summary.cursors[member].loop)[1]}"
                    )
                if place is None:
                    return name
                if register.sort.kind == "memory":
                    return f"{name}[{self.spell(place)}]"
                return f"bytes({name} - {self.spell(place)})"
        return self._inputs.get(term)
