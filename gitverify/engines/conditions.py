"""When two versions differ, as a short condition on the inputs that is proved.

Candidates are the comparisons that a witness satisfies. Runs near the witness rank them, and the
prover has the last word.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations
from random import Random
from typing import NamedTuple, cast

from gitverify.analysis.effects import Effects
from gitverify.effort import Effort
from gitverify.engines.fuzz.mutation import Mutator, Seed
from gitverify.engines.fuzz.values import Constants, Improviser
from gitverify.engines.prover import Prover
from gitverify.errors import OutOfEffort, Unsupported
from gitverify.ir import floats, memory
from gitverify.ir.ctype import Pointer
from gitverify.ir.graph import HALT, Check, Fault
from gitverify.ir.integers import eq, offset
from gitverify.ir.problem import Problem, result, same_value
from gitverify.ir.rewrite import Substitution
from gitverify.ir.sorts import BOOL, POINTER
from gitverify.ir.spelling import c_expression
from gitverify.ir.terms import NULL, Term, and_, not_, or_, subterms, var, variables
from gitverify.kernel.product import Product
from gitverify.replay.naming import member
from gitverify.semantics.concrete.case import Case, Key, Ref, Value
from gitverify.semantics.concrete.layout import leaf_at
from gitverify.semantics.concrete.tracing import Tracer, literal, symbol
from gitverify.semantics.concrete.translate import evaluator
from gitverify.semantics.concrete.trial import Interpreter, Trial

EFFORT = 0.3
_FEW_NODES = 24
"""A larger function seldom has a short condition, so it gets half the time."""
_LONGEST_TEXT = 60
_LONGEST_RUN = 3000
_LONGEST_ROUTE = 3
_MOST_NODES = 800
_SAMPLES = 80
_MOST_ATOMS = 40
_MOST_PROOFS = 3
_TELLING = 0.5
"""The share of agreeing runs that a condition must rule out, to be worth reading."""
_COMPARISONS = ("eq", "lt", "flt", "fle", "feq")


class _Input(NamedTuple):
    """A parameter, or a scalar in the initial memory that one leads to."""

    name: str
    term: Term
    route: tuple[int, ...]
    """The parameter's index, then an offset from each pointer on the way."""

    def value(self, case: Case) -> Value | None:
        """None if the runs did not read it."""
        answer = case.answers.get(("argument", self.route[0]))
        for step in self.route[1:]:
            if answer is None or not isinstance(answer.value, Ref):
                return None
            answer = case.answers.get(("memory", answer.value.target, answer.value.offset + step))
        return answer.value if answer and answer.type.sort is self.term.sort else None


def when_it_differs(problem: Problem, effects: Effects, case: Case, effort: Effort) -> str | None:
    """Words such as "differs exactly when `n == 0`", or None if nothing short is proved.

    `case` is a witness. Only inputs on which the old version is clean are spoken of.
    """
    if not problem.differs(problem.runs[0].function.key):
        return None  # Recursive calls would be taken to agree, even where the condition holds.
    is_small = len(problem.runs[0].function.edges) <= _FEW_NODES
    effort = effort.within(EFFORT if is_small else EFFORT / 2)
    trial = Interpreter(problem).attempt(case)
    if not trial.verdict or not trial.clean or len(trial.machines[0].path) > _LONGEST_RUN:
        return None
    if sum(len(function.edges) for function in trial.machines[0].functions()) > _MOST_NODES:
        return None
    inputs = _inputs(problem, trial.case)
    with suppress(OutOfEffort, Unsupported):
        ranked = _ranked(problem, trial, inputs, effort.share(0.4)) if inputs else []
        meaning = Substitution({v: _as_symbol(v, each.term) for v, each in inputs.items()})
        for text, condition in ranked[:_MOST_PROOFS]:
            if _agree(problem, effects, not_(meaning(condition)), effort.share(0.7)):
                exact = _disagree(problem, effects, meaning(condition), effort)
                return f"differs {'exactly' if exact else 'only'} when `{text}`"
    return None


def _as_symbol(variable: Term, term: Term) -> Term:
    """What a trace's variable says about the input `term`."""
    return not_(eq(term, NULL)) if variable.sort is BOOL else term


def _inputs(problem: Problem, case: Case) -> dict[Term, _Input]:
    """By their variables in a trace."""
    found: dict[Term, _Input] = {}
    holders: dict[object, tuple[_Input, Pointer]] = {}
    for key, answer in case.answers.items():
        if key[0] == "argument" and (parameter := problem.inputs[key[1]]).position >= 0:
            each = _Input(parameter.name + parameter.path, parameter.register, (key[1],))
        elif key[0] == "memory" and len(key) == 3 and key[1] in holders:
            holder, pointer = holders[key[1]]
            leaf = leaf_at(pointer.target, key[2])
            if not leaf or leaf.bits or (leaf.offset, leaf.type.sort) != (key[2], answer.type.sort):
                continue
            term = memory.load(memory.INITIAL, offset(holder.term, key[2]), answer.type.sort)
            name = member(holder.name, pointer.target, key[2], answer.type)
            each = _Input(name, term, (*holder.route, key[2]))
        else:
            continue
        found[symbol(key, answer)] = each
        ctype, value, _ = answer
        is_short = len(each.route) < _LONGEST_ROUTE
        if isinstance(value, Ref) and isinstance(ctype, Pointer) and is_short and not value.offset:
            holders.setdefault(value.target, (each, ctype))
    return found


def _is_plain(term: Term) -> bool:
    """Whether an operator has a value on every input, and means to a reader what it does here."""
    if term.op == "sum":
        # A widening is not spelt, so a sum of widened operands would hide where it wraps.
        widens = any(a.op == "cast" and a.args[0].sort.bits < a.sort.bits for a in term.args)
        return not term.sort.signed and term.sort.bits in (32, 64) and not widens
    if term.op in ("div", "rem", "shr"):
        return term.args[1].op == "const" and term.args[1].value > 0
    if term.op == "eq":
        return term.args[0].sort.kind == "int"
    return term.op in ("var", "const", "cast", "band", "not", *_COMPARISONS)


def _atoms(problem: Problem, case: Case, inputs: dict[Term, _Input]) -> list[Term]:
    runs = cast("list[Tracer]", Interpreter(problem, Tracer).attempt(case).machines)
    roots = [d.holds for run in runs for d in run.decisions if d.kind != "pin"]
    roots += [term for run in runs for term in run.outputs]
    found = [t for t in subterms(roots) if t.op in _COMPARISONS or (t.op, t.sort) == ("var", BOOL)]
    for variable, each in inputs.items():
        if variable.sort.kind == "int":
            found.append(eq(variable, literal(each.value(case) or 0, variable.sort)))
        elif variable.sort.kind == "float":
            found.append(floats.compare("feq", variable, variable))
    return [
        atom
        for atom in dict.fromkeys(found)
        if all(_is_plain(t) and (t.op != "var" or t in inputs) for t in subterms((atom,)))
    ]


def _truth(atom: Term, inputs: dict[Term, _Input], cases: Sequence[Case]) -> list[bool | None]:
    unknowns = tuple(variables(atom))
    holds = evaluator((atom,), unknowns, False)
    rows = [[inputs[unknown].value(case) for unknown in unknowns] for case in cases]
    return [None if None in row else bool(holds(None, *row)[0]) for row in rows]


def _neighbours(problem: Problem, witness: Trial, effort: Effort) -> Iterator[Trial]:
    interpreter, random, constants = Interpreter(problem), Random(0), Constants()
    for run in problem.runs:
        constants.read(run.function)
    improviser = Improviser(random, constants)
    mutator = Mutator(random, improviser)
    seed = Seed(witness.case, {}, witness.inputs.shareable, frozenset(), True)
    nudges: list[dict[Key, Value]] = [
        {key: answer.value + step}
        for key, answer in witness.case.answers.items()
        if answer.type.sort.kind == "int" and isinstance(answer.value, int)
        for step in (1, -1)
    ]
    cases = [*map(witness.case.changing, nudges[: _SAMPLES // 2])]
    cases += [mutator.mutant(seed) for _ in range(_SAMPLES - len(cases))]
    for case in cases:
        improviser.change_mood()
        if not effort.is_spent and (trial := interpreter.attempt(case, improviser)).clean:
            yield trial


def _ranked(
    problem: Problem, witness: Trial, inputs: dict[Term, _Input], effort: Effort
) -> list[tuple[str, Term]]:
    """Conditions that every difference seen satisfies, those first that fewest other runs do."""
    atoms = _atoms(problem, witness.case, inputs)
    trials = [witness, *_neighbours(problem, witness, effort)]
    cases = [trial.case for trial in trials]
    excluded: dict[Term, frozenset[int]] = {}
    for atom in atoms[:_MOST_ATOMS]:
        truth = _truth(atom, inputs, cases)
        broken = [n for n, value in enumerate(truth) if value not in (None, truth[0])]
        if broken and truth[0] is not None and not any(trials[n].verdict for n in broken):
            excluded[atom if truth[0] else not_(atom)] = frozenset(broken)
    for (a, mine), (b, theirs) in list(combinations(excluded.items(), 2)):
        if not mine <= theirs and not theirs <= mine:
            excluded[and_(a, b)] = mine | theirs
    shown = {v: var(each.name, each.term.sort) for v, each in inputs.items()}
    spell = Substitution({v: _as_symbol(v, term) for v, term in shown.items()})
    texts = {condition: c_expression(spell(condition), _nan_test) for condition in excluded}
    order = sorted(excluded, key=lambda c: (-len(excluded[c]), len(texts[c])))
    least = _TELLING * sum(not trial.verdict for trial in trials)
    return [
        (texts[c], c) for c in order if len(texts[c]) <= _LONGEST_TEXT and len(excluded[c]) >= least
    ]


def _nan_test(term: Term) -> str | None:
    test = term.args[0] if term.op == "not" else term
    if test.op != "feq" or test.args[0] is not test.args[1]:
        return None
    return f"{'!' * (test is term)}isnan({c_expression(test.args[0])})"


def _prove(problem: Problem, effects: Effects, given: Term, effort: Effort) -> Product | None:
    problem = problem._replace(assumes=and_(problem.assumes, given))
    with suppress(OutOfEffort):
        return Prover(problem, effects).quickly(effort)
    return None


def _agree(problem: Problem, effects: Effects, given: Term, effort: Effort) -> bool:
    return _prove(problem, effects, given, effort) is not None


def _disagree(problem: Problem, effects: Effects, given: Term, effort: Effort) -> bool:
    """Whether new always faults or returns something else. Other differences are not proved."""
    old, new = (
        {r.path: result(side, n, r.register.sort) for n, r in enumerate(run.function.results)}
        for side, run in enumerate(problem.runs)
    )
    pairs = [[_visible(side[path]) for side in (old, new)] for path in old if path in new]
    unequal = or_(
        *[not_(same_value(a, b)) for a, b in pairs if (a.sort is BOOL) == (b.sort is BOOL)]
    )
    product = _prove(problem._replace(ensures=unequal, refinement=False), effects, given, effort)
    # That proof says nothing of runs that end the program, or that new assumes not to happen.
    return product is not None and not any(
        step.target == HALT or any(map(_is_assumption, step.checks))
        for flow in product.flows
        for steps in flow.steps
        for step in steps
    )


def _visible(returned: Term) -> Term:
    """Two pointers may be unequal and yet alike to a caller, but not if just one is NULL."""
    return eq(returned, NULL) if returned.sort is POINTER else returned


def _is_assumption(check: object) -> bool:
    return isinstance(check, Check) and check.fault is Fault.ASSUMPTION
