"""Decides whether a permutation of the inputs is a symmetry, and breaks those that are.

After Pick, Fedyukovich and Gupta, "Exploiting Synchrony and Symmetry in Relational Verification".
If swapping `a` and `b` turns each run into one of the runs and leaves `requires` and `ensures` as
they were, then a witness stays one when they are swapped, and a proof may assume an order on them.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from gitverify.analysis.effects import Effect, Effects
from gitverify.effort import Effort
from gitverify.ir import memory
from gitverify.ir.ctype import leaves
from gitverify.ir.integers import cast
from gitverify.ir.problem import Problem, Run, result
from gitverify.ir.rewrite import Substitution, substitute
from gitverify.ir.sorts import BOOL
from gitverify.ir.terms import TRUE, Term, address_of, and_, implies, ite, not_, or_, subterms
from gitverify.semantics.symbolic.objects import Objects
from gitverify.semantics.symbolic.sketch import Path, sketch
from gitverify.smt.solver import solve

Permutation = Mapping[Term, Term]
Outline = frozenset[tuple[Term, ...]]
"""For each path of a run: when it is taken cleanly, the state that it leaves, and its results."""

_TOTAL = frozenset({"const", "object", "offset", "load", "cast", "eq", "lt", "not", "and", "ite"})
"""Operations that have a value on every input."""


class Symmetries:
    """Raises `Unsupported` unless every run is a small function without loops of its own."""

    def __init__(self, problem: Problem, objects: Collection[str], effects: Effects) -> None:
        """`objects` are the keys of variables that only the runs' own functions name."""
        self._problem = problem
        self._effects = effects
        self._program = problem.runs[0].program
        self.kinds: dict[Term, object] = {
            each.register: (each.register.sort, each.restrict) for each in problem.inputs
        }
        """The symbols that can be permuted, each only with those of its kind."""
        for key in objects:
            if (variable := self._program.variable(key)) and not variable.read_only:
                layout = tuple([(leaf.offset, leaf.type.sort) for leaf in leaves(variable.type)])
                self.kinds[address_of(key)] = variable.type.size, variable.type.align, layout
        self.outlines: list[Outline] = [
            frozenset(
                (path.taken_cleanly, path.state, *(path.results or ())) for path in self._paths(run)
            )
            for run in problem.runs
        ]
        self._required = and_(*map(self._admits, problem.requires), problem.assumes)

    def _paths(self, run: Run) -> list[Path]:
        function = run.function
        formals = [p.register for p in function.parameters] + [function.rest] * bool(function.rest)
        start = {f: value for f, value in zip(formals, run.arguments, strict=True) if f}
        differs, effect_of = self._problem.differs, self._effects.of
        return list(
            sketch(function, start, lambda k: not differs(k) and effect_of(k) <= Effect.READS)
        )

    def _admits(self, run: Run) -> Term:
        ends = [(path.taken_cleanly, path.results) for path in self._paths(run)]
        return or_(*[and_(taken, cast(results[0], BOOL)) for taken, results in ends if results])

    def holds(self, permutation: Permutation, effort: Effort) -> bool:
        problem = self._problem
        if set(permutation) != set(permutation.values()) or any(
            one not in self.kinds or self.kinds[one] != self.kinds.get(other)
            for one, other in permutation.items()
        ):
            return False
        order = self._order_of_runs(permutation)
        if order is None:
            return False
        renumbered = {
            result(run, index, output.register.sort): result(other, index, output.register.sort)
            for run, other in enumerate(order)
            for index, output in enumerate(problem.runs[run].function.results)
        }
        differences = []
        for formula in (self._required, problem.ensures):
            image = substitute(formula, {**permutation, **renumbered})
            differences += [] if image is formula else [ite(formula, not_(image), image)]
        return solve(or_(*differences), effort).status == "unsat"

    def _order_of_runs(self, permutation: Permutation) -> list[int] | None:
        """The run that each run turns into. Old and new have different roles, and cannot swap."""
        permuted, runs = Substitution(permutation), self._problem.runs
        order: list[int] = []
        for index, outline in enumerate(self.outlines):
            image = frozenset(tuple(map(permuted, path)) for path in outline)
            partners = [
                other
                for other in ([index] if self._problem.refinement else range(len(runs)))
                if other not in order and self.outlines[other] == image
                if runs[other].program is runs[index].program
            ]
            if not partners:
                return None
            order.append(partners[0])
        return order

    def is_about_inputs(self, condition: Term) -> bool:
        """Whether it has a value on every input, and depends on nothing else."""
        return all(
            term.op in _TOTAL or term in self.kinds or term is memory.INITIAL
            for term in subterms((condition,))
        )

    def breaking(
        self, permutations: Sequence[Permutation], conditions: Sequence[Term], effort: Effort
    ) -> Term:
        """The lex-leader predicate: no symmetry takes the conditions to an earlier outcome.

        Of the inputs that the symmetries turn into one another, the one whose outcome comes first
        satisfies it. Permutations and conditions are only suggestions, and unfit ones are ignored.
        """
        conditions = list(filter(self.is_about_inputs, conditions))
        objects = Objects(self._program, 0, lambda key: False)

        def placed(symbol: Term) -> Term:
            return objects.resolve(symbol.value) if symbol.op == "object" else symbol

        predicates = []
        for permutation in (each for each in permutations if self.holds(each, effort)):
            pairs = {placed(one): placed(other) for one, other in permutation.items()}
            permuted, tied = Substitution(pairs), TRUE
            for condition in conditions:
                if (image := permuted(condition)) is not condition:
                    predicates.append(implies(and_(tied, condition), image))
                    tied = and_(tied, ite(condition, image, not_(image)))
        return and_(*predicates)
