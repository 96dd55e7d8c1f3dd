"""Constrained Horn clauses as SMT-LIB text, solved by Spacer, with its model read back as terms.

The text is linear integer arithmetic in the form that CHC solvers share. What that cannot say, such
as a load or a product, becomes a variable that is equal wherever its operands are. That only adds
derivations, and nothing that comes back is trusted anyway.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import combinations, islice
from math import inf
from typing import NamedTuple, TypeAlias

from gitverify.ir.integers import add, cast, div, eq, le, lt, mul, neg, rem, sub
from gitverify.ir.sorts import BOOL, INTEGER, Sort
from gitverify.ir.terms import FALSE, TRUE, Term, and_, const, implies, ite, not_, or_
from gitverify.smt import backend
from gitverify.smt.integers import Integers
from gitverify.smt.printer import Reading, Topic

_MOST_CONGRUENCES = 28
_GOAL = "goal"
# Without these z3 answers for a transformed system, in which our relations may be gone.
_OPTIONS = "".join(
    f"(set-option :fp.xform.{name} false)" for name in ("slice", "inline_linear", "inline_eager")
)
Expression: TypeAlias = "str | list[Expression]"


class Application(NamedTuple):
    relation: str
    arguments: Sequence[Term]


class Rule(NamedTuple):
    head: Application
    body: Sequence[Application]
    constraint: Term


class Outcome(NamedTuple):
    """Neither is set if the solver gave up."""

    model: dict[str, Term] | None = None
    """Each relation's formula, over the arguments of a head that has it."""
    derived: list[int] | None = None
    """Arguments with which the goal can be derived."""


def goal(arguments: Sequence[Term]) -> Application:
    """The head that must not be derivable."""
    return Application(_GOAL, arguments)


def _sort_name(sort: Sort) -> str:
    return "Bool" if sort is BOOL else "Int"


class _RulePrinter(Integers):
    def __init__(self) -> None:
        super().__init__(Reading(True, 0, 1, 0))
        self._variables: dict[object, str] = {}
        self._uses: dict[object, list[tuple[str, Sequence[str]]]] = defaultdict(list)

    def symbol(self, key: object, sort: Sort, *parameters: Sort) -> str:
        if key not in self._variables:
            self._variables[key] = f"v{len(self._variables)}"
            self.declarations.append(f"({self._variables[key]} {_sort_name(sort)})")
        return self._variables[key]

    def uninterpreted(self, term: Term, args: Sequence[str], topic: Topic | None = None) -> str:
        name = self.symbol(term, term.sort)
        if args:
            self._uses[term.op, term.value, term.sort, *[a.sort for a in term.args]].append(
                (name, args)
            )
        self.constrain(term, name)
        return name

    def rule(self, rule: Rule) -> str:
        parts, atoms = [self.name(rule.constraint)], []
        for place, (relation, arguments) in enumerate((rule.head, *rule.body)):
            names = [self.symbol((place, n), term.sort) for n, term in enumerate(arguments)]
            parts += [f"(= {n} {self.name(t)})" for n, t in zip(names, arguments, strict=True)]
            atoms.append(_applied(relation, names))
        for uses in self._uses.values():
            for (a, left), (b, right) in islice(combinations(uses, 2), _MOST_CONGRUENCES):
                alike = " ".join(f"(= {x} {y})" for x, y in zip(left, right, strict=True))
                parts.append(f"(=> (and true {alike}) (= {a} {b}))")
        body = f"(and {' '.join(atoms[1:])} {self.formula(*parts)})"
        return _assertion(self.declarations, body, atoms[0])


def _applied(relation: str, names: Sequence[str]) -> str:
    return f"({relation} {' '.join(names)})" if names else relation


def _assertion(variables: Sequence[str], body: str, head: str) -> str:
    return f"(assert (forall ({' '.join(variables) or '(unused Bool)'}) (=> {body} {head})))"


def _signatures(rules: Sequence[Rule]) -> dict[str, Sequence[Term]]:
    return dict([*[atom for rule in rules for atom in rule.body], *[rule.head for rule in rules]])


def script(rules: Sequence[Rule]) -> str:
    signatures = {_GOAL: (), **_signatures(rules)}
    sorts = {name: [_sort_name(t.sort) for t in terms] for name, terms in signatures.items()}
    lines = ["(set-logic HORN)"]
    lines += [f"(declare-fun {name} ({' '.join(own)}) Bool)" for name, own in sorts.items()]
    lines += [_RulePrinter().rule(rule) for rule in rules]
    names = [f"v{index}" for index in range(len(sorts[_GOAL]))]
    variables = [f"({name} {sort})" for name, sort in zip(names, sorts[_GOAL], strict=True)]
    return "\n".join(
        [*lines, _assertion(variables, _applied(_GOAL, names), "false"), "(check-sat)"]
    )


def solve(rules: Sequence[Rule], effort: float) -> Outcome:
    import z3

    # A logic and the keeping of derivations are set once for a context, so this needs its own.
    context = z3.Context(proof=True)

    def run(commands: str, most: float = inf) -> str:
        return backend.run(commands, most, context).strip()

    status = run(f"(set-option :produce-proofs true){_OPTIONS}{script(rules)}", effort)
    if status == "unsat":
        found = re.search(rf"\({_GOAL}((?:\s+(?:\d+|\(- \d+\)))+)\)", run("(get-proof)"))
        numbers = re.findall(r"-?\d+", found[1].replace("- ", "-")) if found else []
        return Outcome(derived=[int(number) for number in numbers])
    if status != "sat":
        return Outcome()
    signatures, model = _signatures(rules), {}
    try:
        for definition in _parse(run("(get-model)")):
            name, parameters, formula = definition[1], definition[2], definition[4]
            if isinstance(name, str) and name in signatures:
                bound = zip(parameters, map(_as_integer, signatures[name]), strict=True)
                model[name] = _term(formula, {str(p[0]): term for p, term in bound if term})
    except (LookupError, ValueError):
        return Outcome()  # A quantifier, or an operator that terms lack.
    return Outcome(model)


def _as_integer(term: Term) -> Term | None:
    if term.sort.kind in ("int", "pointer"):
        return cast(term, INTEGER)
    return term if term.sort is BOOL else None


def _parse(text: str) -> list[Expression]:
    """The first list in a text."""
    stack: list[list[Expression]] = []
    for token in re.findall(r"[()]|[^\s()]+", text):
        if token == "(":
            stack.append([])
        elif token == ")" and len(stack) == 1:
            return stack[0]
        else:
            item = stack.pop() if token == ")" else token
            stack[-1].append(item)
    raise ValueError(text)


def _modulo(a: Term, b: Term) -> Term:
    return rem(add(rem(a, b), b), b)


_OPERATORS: dict[str, Callable[..., Term]] = {
    "and": and_,
    "or": or_,
    "not": not_,
    "=>": implies,
    "ite": ite,
    "=": eq,
    "<": lt,
    "<=": le,
    ">": lambda a, b: lt(b, a),
    ">=": lambda a, b: le(b, a),
    "+": lambda *terms: reduce(add, terms),
    "*": lambda *terms: reduce(mul, terms),
    "-": lambda *terms: reduce(sub, terms) if terms[1:] else neg(*terms),
    "mod": _modulo,
    "div": lambda a, b: div(sub(a, _modulo(a, b)), b),
}


def _term(expression: Expression, names: Mapping[str, Term]) -> Term:
    match expression:
        case "true" | "false":
            return TRUE if expression == "true" else FALSE
        case str():
            return const(int(expression), INTEGER) if expression.isdigit() else names[expression]
        case ["let", bindings, body]:
            return _term(body, {**names, **{str(b[0]): _term(b[1], names) for b in bindings}})
    return _OPERATORS[str(expression[0])](*[_term(part, names) for part in expression[1:]])
