"""A condition as one of CPAchecker's assumption automata.

The graphs' edges are not the source's statements, so they cannot be matched by text. The automaton
accepts on entering a line of which no part is left in the residual program.
"""

from __future__ import annotations

from gitverify.analysis.condition import Condition
from gitverify.export.residual import reachable_nodes, without


def assumption_automaton(condition: Condition) -> str:
    remaining = without(condition.program, condition.covered)
    kept: set[tuple[str, int]] = set()
    known: set[tuple[str, int]] = set()
    for key in condition.moves:
        whole, rest = condition.function(key), remaining.function(key)
        assert rest
        # CPAchecker's edge from a function's entry has the line of its heading.
        kept.add((whole.name, whole.line))
        kept.update((whole.name, e.line) for n in reachable_nodes(rest) for e in rest.edges[n])
        known.update((whole.name, edge.line) for edges in whole.edges for edge in edges)
    accepting = [
        f'    CHECK(location, "functionName=={name}") && CHECK(location, "line=={line}")'
        " -> GOTO __TRUE;"
        for name, line in sorted(known - kept)
    ]
    return "\n".join(
        [
            "OBSERVER AUTOMATON AssumptionAutomaton\n",
            "INITIAL STATE Open;\n",
            "STATE __TRUE :\n    TRUE -> GOTO __TRUE;\n",
            "STATE USEFIRST Open :",
            *accepting,
            "    TRUE -> GOTO Open;\n",
            "END AUTOMATON\n",
        ]
    )
