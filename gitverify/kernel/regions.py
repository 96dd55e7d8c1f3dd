"""Cut the modified regions out of a pair of graphs, as small problems of their own.

Between anchors where the walk found no deviation, equal states stay equal. So the functions are
equivalent if each modified region, entered in any one state, leaves both versions at the same
anchor with equal live registers and memory. An edit then costs what the edit costs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from gitverify.analysis.hidden import hidden_difference
from gitverify.analysis.pair import Anchor, GraphPair
from gitverify.analysis.reachability import distances
from gitverify.errors import Unsupported
from gitverify.ir.ctype import BYTE, Array
from gitverify.ir.graph import (
    ENTRY,
    EXIT,
    HALT,
    Action,
    Assign,
    Assume,
    Copy,
    Declare,
    Edge,
    Function,
    Parameter,
    operands,
)
from gitverify.ir.integers import eq
from gitverify.ir.problem import Problem, Run, has_plain_results, result
from gitverify.ir.program import Program, Variable
from gitverify.ir.rewrite import Substitution, map_action
from gitverify.ir.rewritten import Rewritten
from gitverify.ir.sorts import U32
from gitverify.ir.terms import TRUE, Term, address_of, and_, by_age, const, implies, subterms, var
from gitverify.kernel.assumptions import of_shared_code
from gitverify.kernel.minting import mint
from gitverify.kernel.theorem import Theorem
from gitverify.verdict import Assumption

_OUTER_LOCAL = "outer "
_GARBAGE = "outer garbage"
_WAY_OUT = var("way out", U32)


def by_regions(
    problem: Problem, contexts: Iterable[int], prove: Callable[[Problem], Theorem | None]
) -> Theorem | None:
    """Cuts with each of the `contexts` in turn, until `prove` has a theorem for every region."""
    if not (problem.refinement and _can_be_cut(problem)):
        return None
    taken_as_alike: set[str] = set()

    def differs(key: str) -> bool:
        if not (answer := problem.differs(key)):
            taken_as_alike.add(key)
        return answer

    pair = GraphPair(problem.runs[0].function, problem.runs[1].function, differs)
    for context in (each for each in contexts if each < len(pair.anchors)):
        lemmas = []
        for part in _regions(problem, pair, context):
            if not (lemma := prove(part)) or lemma.statement is not part:
                break
            lemmas.append(lemma)
        else:
            return mint("regions", problem, partial(_survey, problem, taken_as_alike, lemmas))
    return None


def _survey(problem: Problem, alike: set[str], lemmas: Sequence[Theorem]) -> Iterator[Assumption]:
    function = problem.runs[1].function
    yield from of_shared_code(function, alike.intersection(function.named()))
    for lemma in lemmas:
        yield from lemma.assumptions


def _can_be_cut(problem: Problem) -> bool:
    """Whether the two functions start and end with the same registers, meaning the same."""
    old, new = problem.runs
    registers = [
        (
            [p.register for p in (*f.parameters, *f.results)],
            f.returned,
            f.rest,
        )
        for f in (old.function, new.function)
    ]
    is_alike = old.arguments == new.arguments and registers[0] == registers[1]
    is_alike = is_alike and has_plain_results(old.function, new.function)
    return is_alike and not hidden_difference(old.function, new.function)


def _regions(problem: Problem, pair: GraphPair, context: int) -> Iterator[Problem]:
    """The problems that together prove `problem`, each with `context` anchors before its edit.

    Raises `Unsupported` for a region that cannot stand alone.
    """
    if not pair.modified:
        return
    before = distances(pair.modified, pair.before.__getitem__)
    after = distances(pair.modified, pair.after.__getitem__)
    dropped = {anchor for anchor, hops in before.items() if hops < context}
    dropped |= {anchor for anchor, hops in after.items() if 0 < hops <= context // 2}
    kept = [a for a in pair.anchors if a not in dropped or a[0] in (ENTRY, EXIT)]
    inner = dropped.difference(kept)
    starts = distances(pair.modified, lambda end: pair.before[end] if end in inner else ())
    for anchor in kept:
        if anchor in starts:
            yield _region(problem, pair, anchor, kept)


def _region(problem: Problem, pair: GraphPair, start: Anchor, stops: Sequence[Anchor]) -> Problem:
    stretches = [pair.stretch(side, start[side], {stop[side] for stop in stops}) for side in (0, 1)]
    ways_out = [stop for stop in stops if any(stop[s] in stretches[s][1] for s in (0, 1))]
    compared = [sorted(pair.live[0][old] & pair.live[1][new], key=by_age) for old, new in ways_out]
    outputs = [_WAY_OUT, *sorted(frozenset().union(*compared), key=by_age)]
    runs, inputs = [], {}
    for side, run in enumerate(problem.runs):
        ends = {stop[side]: number for number, stop in enumerate(ways_out)}
        function = _cut_out(run.function, stretches[side][0], ends)
        live = sorted(pair.live[side][start[side]], key=by_age)
        function.parameters, function.results = _described(live), _described(outputs)
        shared = pair.live[1 - side][start[1 - side]]
        symbols = [var(f"state:{'' if r in shared else side}:{r.value}", r.sort) for r in live]
        inputs.update(dict.fromkeys(symbols))
        runs.append(Run(_Surroundings(run.program, run.function), function, tuple(symbols)))

    def same(register: Term) -> Term:
        return eq(*[result(side, outputs.index(register), register.sort) for side in (0, 1)])

    taken = [eq(result(0, 0, U32), const(number, U32)) for number in range(len(ways_out))]
    agree = [
        implies(way, and_(*map(same, live))) for way, live in zip(taken, compared, strict=True)
    ]
    ensures = and_(same(_WAY_OUT), *agree)
    described = tuple(_described(list(inputs)))
    return Problem(described, tuple(runs), ensures, differs=problem.differs, is_part=True)


def _described(registers: Sequence[Term]) -> list[Parameter]:
    return [Parameter(r.value, "", position, r, BYTE) for position, r in enumerate(registers)]


def _cut_out(whole: Function, nodes: Sequence[int], ends: dict[int, int]) -> Function:
    part = Function(f"part of {whole.key}", whole.name, whole.file, whole.line, whole.signature)
    inside = [edge.action for node in nodes for edge in whole.edges[node]]
    passed = set(nodes)
    outside = [e.action for n, edges in enumerate(whole.edges) if n not in passed for e in edges]
    declared = {action.local for action in inside if isinstance(action, Declare)}
    own = declared - _mentioned(outside) if not ends.keys() - {EXIT} else set()
    part.locals = {term: local for term, local in whole.locals.items() if term in own}
    outer = {
        term: address_of(_OUTER_LOCAL + term.value) for term in whole.locals if term not in own
    }
    rename = Substitution(outer)
    numbers = {HALT: HALT} | {node: part.new_node() for node in nodes}
    part.edges[ENTRY].append(Edge(Assume(TRUE), numbers[nodes[0]], whole.file, whole.line))
    for node in nodes:
        for edge in whole.edges[node]:
            target = part.new_node() if edge.target in ends else numbers[edge.target]
            if edge.target in ends:
                leave = Assign(_WAY_OUT, const(ends[edge.target], U32))
                part.edges[target].append(edge._replace(action=leave, target=EXIT))
            action = map_action(edge.action, rename)
            if isinstance(action, Declare) and action.local not in own:
                action = _renewed(action, edge)
            part.edges[numbers[node]].append(edge._replace(action=action, target=target))
    return part


def _renewed(declare: Declare, edge: Edge) -> Action:
    """For a local that outlives the region, its declaration is a write of garbage."""
    if declare.size.op != "const":
        raise Unsupported("a variable-length array spans a region", edge.file, edge.line)
    return Copy(declare.local, address_of(_GARBAGE), declare.size)


def _mentioned(actions: Sequence[Action]) -> set[Term]:
    return set(subterms([term for action in actions for term in operands(action)]))


class _Surroundings(Rewritten):
    """A program in which the locals around a region are variables."""

    def __init__(self, program: Program, function: Function) -> None:
        super().__init__(program)
        self._types = {
            _OUTER_LOCAL + term.value: local.type for term, local in function.locals.items()
        }
        self._types[_GARBAGE] = Array(BYTE, 1 << 40)

    def variable(self, key: str) -> Variable | None:
        if key in self._types:
            return Variable(key, self._types[key], None, key == _GARBAGE, True)
        return super().variable(key)
