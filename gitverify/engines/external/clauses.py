"""A graph over registers as Horn clauses, which are satisfiable only if no assert can fail.

Each node at which paths join is a relation over its live registers.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from gitverify.analysis.liveness import live_registers
from gitverify.ir.graph import ENTRY, Assign, Assume, Call, Check, Fault, Function
from gitverify.ir.rewrite import substitute
from gitverify.ir.terms import FALSE, TRUE, Term, and_, by_age, not_, var
from gitverify.smt import horn


def horn_clauses(graph: Function) -> str:
    """A failed check other than an assert drops the execution, and a call returns anything."""
    arrivals = Counter(edge.target for edges in graph.edges for edge in edges)
    live = live_registers(graph)
    joins = {
        node: horn.Application(f"at{node}", sorted(live[node], key=by_age))
        for node, count in arrivals.items()
        if count > 1 and graph.edges[node]
    }
    return horn.script([rule for node in (ENTRY, *joins) for rule in _rules(graph, node, joins)])


def _rules(graph: Function, start: int, joins: dict[int, horn.Application]) -> Iterator[horn.Rule]:
    body = [joins[start]] if start in joins else []
    pending: list[tuple[int, Term, dict[Term, Term]]] = [(start, TRUE, {})]
    while pending:
        node, before, known = pending.pop()
        for action, target, *_ in graph.edges[node]:
            guard, values = before, known
            match action:
                case Assign(register, value):
                    values = known | {register: substitute(value, known)}
                case Call(targets):
                    values = known | {t: var(f"{t.value} from {node}", t.sort) for t in targets}
                case Check(condition, Fault.ASSERT):
                    holds = substitute(condition, known)
                    yield horn.Rule(horn.goal(()), body, and_(before, not_(holds)))
                    guard = and_(before, holds)
                case _:
                    assert isinstance(action, Assume | Check)
                    guard = and_(before, substitute(action.condition, known))
            if guard is not FALSE and target in joins:
                arguments = [values.get(register, register) for register in joins[target].arguments]
                yield horn.Rule(joins[target]._replace(arguments=arguments), body, guard)
            elif guard is not FALSE:
                pending.append((target, guard, values))
