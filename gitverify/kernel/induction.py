"""Summarise loops that run in step, by an invariant that is proved here.

The loops' changing state is split into components, each with a fresh symbol. An engine offers
claims about the symbols; those that hold on entry and are preserved together (Houdini) describe
every joint iteration, and so also the last. That one is executed, and each run goes on from it.
A run that could have iterated again is left waiting at its loop.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from gitverify.ir import memory
from gitverify.ir.integers import eq, linear, offset, split
from gitverify.ir.ranges import is_defined
from gitverify.ir.rewrite import Substitution
from gitverify.ir.sorts import MEMORY, POINTER, U64, Sort
from gitverify.ir.terms import FALSE, TRUE, Term, and_, not_, or_, subterms, var
from gitverify.kernel.frames import differs_only_at, distance, roots
from gitverify.kernel.product import Cursor, Product, Summary, Unproved
from gitverify.kernel.ranks import Rank, falls
from gitverify.semantics.symbolic.steps import EVENTS
from gitverify.semantics.symbolic.walker import Log, Outcome, State, Walker

_MOST_CELLS = 16


class Component(NamedTuple):
    """A register; or its distance from a fixed `root`; or, of a memory, the value in one `cell`."""

    member: int
    register: Term
    symbol: Term
    root: Term | None = None
    cell: Term | None = None

    def value(self, state: State) -> Term:
        whole = state.values.get(self.register, self.register)
        if self.cell:
            return memory.load(whole, self.cell, self.symbol.sort)
        return split(whole)[1] if self.root else whole


class Claim(NamedTuple):
    """That `term` holds; or, with a `subject`, that this symbol equals `term`.

    An equation is used by substitution, so it may mention earlier components only.
    """

    term: Term
    subject: Term | None = None
    fallback_for: tuple[Term, ...] = ()
    """Stronger claims. While one of them stands, this one is not worth stating."""

    @property
    def statement(self) -> Term:
        return eq(self.subject, self.term) if self.subject else self.term


class Pass(NamedTuple):
    """One joint iteration from an arbitrary state."""

    heads: list[State]
    outcomes: list[Outcome]
    continues: Term
    following: dict[Term, Term]
    """Each symbol's value at the next iteration."""
    learnt: list[Term]
    """What the checks of runs that are assumed clean established."""


Ranks = Callable[[Pass], Iterable[Sequence[Rank]]]
"""Offers ranking functions for an iteration, a batch at a time."""


class Induction:
    def __init__(self, product: Product, cursors: Sequence[Cursor], strides: Sequence[int]) -> None:
        if min(strides) < 1:
            raise Unproved("a loop that stands still is no part of a summary")
        self.product = product
        self.cursors = cursors
        self._strides = strides
        self.entries = [cursor.state for cursor in cursors]
        self.guard = and_(*[entry.guard for entry in self.entries])
        held = [value for entry in self.entries for value in entry.values.values()]
        self._real = {*held, *[atom for value in held for atom in linear(value)[1]]}
        self.number = product.symbols = product.symbols + 1
        self._start = product.mark()
        self.components = [
            self._component(member, register, register.sort)
            for member, cursor in enumerate(cursors)
            for register in cursor.flow.modified(cursor.loop)
        ]

    def _component(self, member: int, register: Term, sort: Sort, part: str = "") -> Component:
        symbol = var(f"{register.value}{part}~{self.number}.{member}", sort)
        return Component(member, register, symbol)

    def entry_values(self) -> dict[Term, Term]:
        return {c.symbol: c.value(self.entries[c.member]) for c in self.components}

    def sketch(self) -> Pass:
        """An iteration under no invariant, for engines to study. It leaves no trace.

        It also narrows the components: a pointer that stays in its object is an offset, and a
        memory that is written at fixed places is those cells.
        """
        strategy, self.product.strategy = self.product.strategy, _forget
        try:
            sketch = self._iterate({})
            narrowed = [n for c in self.components for n in self._narrowed(c, sketch)]
            if narrowed != self.components:
                self.components = narrowed
                sketch = self._iterate({})
            return sketch
        finally:
            self.product.strategy = strategy
            self.product.restore(self._start)

    def _narrowed(self, component: Component, sketch: Pass) -> Iterator[Component]:
        member, register, symbol = component[:3]
        following = sketch.following.get(symbol, symbol)
        if symbol.sort is POINTER and not component.cell and roots(following) == {symbol}:
            root = split(component.value(self.entries[member]))[0]
            yield self._component(member, register, U64, "+")._replace(root=root)
            return
        cells = memory.written_cells(following, symbol) if symbol.sort is MEMORY else None
        if cells is None or len(cells) > _MOST_CELLS or any(self._varies(a) for a, _ in cells):
            yield component
            return
        for index, (address, sort) in enumerate(cells):
            yield self._component(member, register, sort, f"[{index}]")._replace(cell=address)

    def _varies(self, term: Term) -> bool:
        return any(loop_number(part) >= self.number for part in subterms((term,)))

    def _heads(self, definitions: dict[Term, Term]) -> list[State]:
        values = [dict(entry.values) for entry in self.entries]
        for member, register, symbol, root, cell in self.components:
            value = definitions.get(symbol, symbol)
            if cell:
                value = memory.store(values[member].get(register, register), cell, value)
            values[member][register] = offset(root, value) if root else value
        return [State(self.guard, own) for own in values]

    def _iterate(self, definitions: dict[Term, Term], invariant: Term = TRUE) -> Pass:
        product = self.product
        product.restore(self._start)
        product.facts.add(self.guard, invariant)
        known = len(product.facts.entries)
        heads = self._heads(definitions)
        outcomes = [Outcome(head, []) for head in heads]
        for turn in range(max(self._strides)):
            moving = {
                index: (cursor.flow, cursor.loop, again)
                for index, cursor in enumerate(self.cursors)
                if turn < self._strides[index] and (again := outcomes[index].again)
            }
            for index, outcome in zip(moving, product.iterate([*moving.values()]), strict=True):
                outcomes[index] = Outcome(outcome.again, outcomes[index].exits + outcome.exits)
        again_states = [
            outcome.again or State(FALSE, heads[i].values) for i, outcome in enumerate(outcomes)
        ]
        following = {c.symbol: self._following(c, again_states[c.member]) for c in self.components}
        continues = and_(*[state.guard for state in again_states])
        learnt = [condition for _, condition in product.facts.entries[known:]]
        return Pass(heads, outcomes, continues, following, learnt)

    def _following(self, component: Component, state: State) -> Term:
        if component.root:
            return distance(state.values[component.register], component.root) or component.symbol
        return component.value(state)

    def _keeps_shape(self, last: Pass) -> bool:
        """Whether the narrowed components really cover all that an iteration changes."""
        for member, (cursor, outcome) in enumerate(zip(self.cursors, last.outcomes, strict=True)):
            for register in cursor.flow.modified(cursor.loop) if outcome.again else ():
                assert outcome.again
                parts = [c for c in self.components if c[:2] == (member, register)]
                after = outcome.again.values.get(register, register)
                if parts and parts[0].root and not distance(after, parts[0].root):
                    return False
                if register.sort is MEMORY and all(part.cell for part in parts):
                    before = self.entries[member].values.get(register, register)
                    cells = {(part.cell, part.symbol.sort.size) for part in parts}
                    if not differs_only_at(after, before, cells):
                        return False
        return True

    def prove(
        self,
        claims: Sequence[Claim],
        ranks: Ranks = lambda last: (),
        not_worth_asking: Callable[[dict[Claim, Term]], Collection[Claim]] = lambda goals: (),
    ) -> None:
        """Summarise the loops.

        If only the new version iterates, one of `ranks` must show that it stops. Claims that are
        `not_worth_asking`, given what each would take to prove, are dropped without a query.
        """
        product, facts = self.product, self.product.facts
        if any(product.is_obliged(cursor.flow) for cursor in self.cursors):
            product.settle()
        self._start = product.mark()
        self._share_guard()
        claims = [claim for claim in claims if self._is_about_heads(claim.term)]

        def surviving(
            claims: Sequence[Claim], given: Term, goals: dict[Claim, Term]
        ) -> list[Claim]:
            skipped = not_worth_asking(goals)
            return facts.provable(given, {c: goals[c] for c in claims if c not in skipped})

        entry = self.entry_values()
        kept = surviving(claims, self.guard, self._goals(claims, entry))
        while True:
            definitions, invariant = self._assumed(kept)
            last = self._iterate(definitions, invariant)
            passing = [c.passes for c in product.obligations[len(self._start.obligations) :]]
            given = and_(last.continues, *passing)
            preserved = surviving(kept, given, self._goals(kept, last.following))
            if len(preserved) == len(kept):
                break
            kept = preserved
        if not self._keeps_shape(last) or len(product.abandoned) > self._start.abandoned:
            raise Unproved("could not summarise a loop", *self._place())
        self._discharge(last, definitions, ranks)
        self._leave(last)
        meanings = {c.symbol: (c.member, c.register, c.root or c.cell) for c in self.components}
        statements = [claim.statement for claim in kept]
        product.summaries.append(Summary(self.cursors, self._strides, statements, meanings))

    def _is_about_heads(self, term: Term) -> bool:
        """An inner loop's symbols stand for other values in each iteration."""
        return all(loop_number(part) <= self.number for part in subterms((term,)))

    def _place(self) -> tuple[str, int]:
        return self.cursors[-1].flow.place(self.cursors[-1].loop)

    def _share_guard(self) -> None:
        """Guards that are provably equal become one term, so that what follows cancels again."""
        first = self.entries[0].guard
        some = or_(*[entry.guard for entry in self.entries])
        if self.product.facts.excludes(and_(some, not_(self.guard))):
            self.guard = first
            self.entries = [State(first, entry.values) for entry in self.entries]

    def _goals(self, claims: Sequence[Claim], values: dict[Term, Term]) -> dict[Claim, Term]:
        at = Substitution(values)
        goals = {}
        for claim in claims:
            if claim.subject and at(claim.term) is values[claim.subject]:
                goals[claim] = TRUE
            else:
                goals[claim] = at(and_(claim.statement, self._defined(claim.term)))
        return goals

    def _assumed(self, claims: Sequence[Claim]) -> tuple[dict[Term, Term], Term]:
        definitions: dict[Term, Term] = {}
        later = {component.symbol for component in self.components}
        for component in self.components:
            equations = (claim.term for claim in claims if claim.subject is component.symbol)
            usable = next((t for t in equations if later.isdisjoint(subterms((t,)))), None)
            if usable:
                definitions[component.symbol] = Substitution(definitions)(usable)
            later.remove(component.symbol)
        standing = {claim.term for claim in claims}
        claims = [claim for claim in claims if standing.isdisjoint(claim.fallback_for)]
        stated = [claim.statement for claim in claims]
        # An equation may have been kept as evident, which vouches for its outermost sum only.
        defined = [self._defined(claim.term) for claim in claims if not claim.subject]
        defined += [is_defined(claim.term) for claim in claims if claim.term.op == "sum"]
        return definitions, Substitution(definitions)(and_(*stated, *defined))

    def _defined(self, term: Term) -> Term:
        """That no operator in a claim overflows: no check of the program's vouches for these."""
        return and_(*[is_defined(part) for part in subterms((term,), self._real)])

    def _discharge(self, last: Pass, definitions: dict[Term, Term], ranks: Ranks) -> None:
        """The new version is clean in every iteration but the last, and there is a last.

        There need be none if the versions go on together, with the same events.
        """
        product = self.product
        assumed = [
            (cursor, outcome.again or State(FALSE, {}))
            for cursor, outcome in zip(self.cursors, last.outcomes, strict=True)
            if not product.is_obliged(cursor.flow)
        ]
        if len(assumed) < len(self.cursors):
            ahead = [Walker(c.flow, c.loop, again, Log([], [])) for c, again in assumed]
            product.settle(and_(*[again.guard for _, again in assumed]), ahead)
        is_endless = any(
            product.is_old(c.flow) and c.flow.may_be_endless(c.loop) for c, _ in assumed
        )
        if assumed and not is_endless:
            return
        if len(self.cursors) > 1 and self._events_agree(last):
            product.goes_on = True
            return
        now, then = Substitution(definitions), Substitution(last.following)

        def goal(rank: Rank) -> Term:
            if not all(map(self._is_about_heads, rank)):
                return FALSE
            defined = and_(*map(self._defined, rank))
            return and_(falls([*map(now, rank)], [*map(then, rank)]), now(defined), then(defined))

        facts = product.facts
        for batch in ranks(last):
            if facts.provable(last.continues, dict(enumerate(map(goal, batch)))):
                return
        if not facts.excludes(last.continues):
            if len(self.cursors) > 1:
                raise Unproved(
                    "could not prove that each turn makes the same calls", *self._place()
                )
            whose = "old" if assumed else "new"
            raise Unproved(f"could not prove that the {whose} version's loop ends", *self._place())

    def _events_agree(self, last: Pass) -> bool:
        old, new = (head.values[EVENTS] for head in last.heads)
        return self.product.facts.excludes(and_(last.continues, not_(eq(old, new))))

    def _leave(self, last: Pass) -> None:
        self.product.facts.add(self.guard, not_(last.continues))
        for member, (cursor, outcome) in enumerate(zip(self.cursors, last.outcomes, strict=True)):
            cursor.walker.take(cursor.loop.head)
            if self._strides[member] > 1:
                # Its last few iterations are still to come: they may match the other's tail loop.
                cursor.resume(Outcome(last.heads[member], []))
            else:
                again = outcome.again and outcome.again.under(not_(last.continues))
                cursor.resume(Outcome(again, outcome.exits))
            cursor.walker.deliver(cursor.loop.head, self.entries[member].under(not_(self.guard)))


def _forget(product: Product, ready: list[list[Cursor]]) -> None:
    """For sketches: an inner loop leaves anything in what it changes."""
    cursor = ready[0][0]
    sketch = (inner := Induction(product, [cursor], [1])).sketch()
    product.symbols = inner.number + len(list(cursor.loop.nested()))
    cursor.walker.take(cursor.loop.head)
    cursor.resume(Outcome(None, sketch.outcomes[0].exits))


def loop_number(term: Term) -> int:
    """Which summarised loop a symbol belongs to, counting from 1; otherwise 0."""
    if term.op != "var" or "~" not in term.value:
        return 0
    return int(term.value.rpartition("~")[2].partition(".")[0])
