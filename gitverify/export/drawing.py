"""Graphs as nodes, edges and marks, and as Graphviz DOT."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple, assert_never

from gitverify.analysis.condition import Condition
from gitverify.analysis.reachability import closure
from gitverify.analysis.walk import Position, callee_of, is_temporary, label
from gitverify.ir.graph import (
    ENTRY,
    EXIT,
    HALT,
    MAY_BE_ENDLESS,
    Action,
    Allocate,
    Assign,
    Assume,
    Call,
    Check,
    Copy,
    Declare,
    Edge,
    Expire,
    Fault,
    Fill,
    Free,
    Load,
    Store,
    operands,
)
from gitverify.ir.spelling import c_expression, source_name
from gitverify.ir.terms import TRUE, Term

if TYPE_CHECKING:
    from gitverify.analysis.pair import GraphPair

Mark = Literal["edited", "modified", "unmodified"]
"""An edge that the other version lacks; one on a path through such an edge; any other."""
_STYLES: dict[Mark, str] = {
    "edited": 'color="#cf222e", fontcolor="#cf222e", penwidth=2.5',
    "modified": 'color="#1f2328", fontcolor="#1f2328"',
    "unmodified": 'color="#8c959f", fontcolor="#8c959f", style=dashed',
}
_ENDS = {ENTRY: "entry", EXIT: "return", HALT: "halt"}
_LONGEST_LABEL = 60


class Arrow(NamedTuple):
    source: str
    target: str
    text: str
    file: str
    line: int
    mark: Mark


class Drawing(NamedTuple):
    title: str
    nodes: dict[str, str]
    """Each node's caption, which most lack, by its name."""
    arrows: list[Arrow]


def _spelt(term: Term) -> str:
    def temporary(part: Term) -> str | None:
        return f"t{source_name(part)[1:]}" if is_temporary(part) else None

    return c_expression(term, temporary)


def _at(address: Term) -> str:
    text = _spelt(address)
    return text[1:] if address.op == "object" else f"*({text})" if address.args else f"*{text}"


def _called(name: str, *arguments: Term) -> str:
    return f"{name}({', '.join(map(_spelt, arguments))})"


def action_text(action: Action) -> str:
    """As C would have it, for a reader."""
    match action:
        case Assume(condition):
            return "" if condition is TRUE else f"[{_spelt(condition)}]"
        case Assign(target, value):
            return f"{_spelt(target)} = {_spelt(value)}"
        case Check() if action == MAY_BE_ENDLESS:
            return ""
        case Check(condition, fault):
            verbs = {Fault.ASSERT: "assert", Fault.ASSUMPTION: "assume"}
            return _called(verbs.get(fault, "check"), condition)
        case Load(target, address):
            return f"{_spelt(target)} = {_at(address)}"
        case Store(address, value):
            return f"{_at(address)} = {_spelt(value)}"
        case Copy():
            return _called("memmove", *operands(action))
        case Fill():
            return _called("memset", *action)
        case Free():
            return _called("free", *action)
        case Declare(local):
            return f"declare {_at(local)}"
        case Expire(local):
            return f"end of {_at(local)}"
        case Allocate(target, size, old):
            call = _called("realloc", old, size) if old else _called("malloc", size)
            return f"{_spelt(target)} = {call}"
        case Call(targets, callee, arguments):
            call = _called(_at(callee) if callee_of(action) else f"({_at(callee)})", *arguments)
            return f"{', '.join(map(_spelt, targets))} = {call}" if targets else call
    assert_never(action)


def _arrow(source: str, target: str, edge: Edge, mark: Mark) -> Arrow:
    return Arrow(source, target, action_text(edge.action), edge.file, edge.line, mark)


def pair_drawings(pair: GraphPair) -> tuple[Drawing, Drawing]:
    """The old graph and the new, with the modified paths marked."""
    return _version(pair, 0), _version(pair, 1)


def _edited(pair: GraphPair, side: int) -> Iterator[tuple[int, Edge]]:
    for anchor in pair.modified:
        own, other = (
            [
                (node, edge)
                for node in pair.stretch(s, anchor[s], {a[s] for a in pair.anchors})[0]
                for edge in pair.functions[s].edges[node]
            ]
            for s in (side, 1 - side)
        )
        labels = {label(edge.action) for _, edge in other}
        # Where the text is the same, a callee, a variable or the way onward changed.
        yield from [each for each in own if label(each[1].action) not in labels] or own


def _version(pair: GraphPair, side: int) -> Drawing:
    function, name = pair.functions[side], ("old", "new")[side]
    edges = function.edges
    edited = {(node, id(edge)): edge.target for node, edge in _edited(pair, side)}
    sources: list[list[int]] = [[] for _ in edges]
    for node, leaving in enumerate(edges):
        for edge in leaving:
            sources[edge.target].append(node)
    before = set(closure([node for node, _ in edited], sources.__getitem__))
    after = set(closure(edited.values(), lambda node: [edge.target for edge in edges[node]]))

    def mark(node: int, edge: Edge) -> Mark:
        if (node, id(edge)) in edited:
            return "edited"
        return "modified" if node in after or edge.target in before else "unmodified"

    return Drawing(
        f"{name} {function.name}",
        {f"{name}{n}": _ENDS.get(n, "") for n in range(len(edges)) if edges[n] or sources[n]},
        [
            _arrow(f"{name}{node}", f"{name}{edge.target}", edge, mark(node, edge))
            for node, leaving in enumerate(edges)
            for edge in leaving
        ],
    )


def condition_drawings(condition: Condition) -> Iterator[Drawing]:
    """The automaton, one function at a time. It accepts at `covered`."""
    for number, key in enumerate(condition.moves):
        yield _automaton(condition, key, f"f{number}_")


def _automaton(condition: Condition, key: str, prefix: str) -> Drawing:
    function = condition.function(key)
    drawing = Drawing(function.name, {}, [])

    def state(position: Position | None, is_covered: bool = False) -> str:
        name = caption = "covered" if position else "modified"
        if position and not is_covered:
            name, caption = "rejoined", "covered, unless a deviation came before"
        if position and ((key, position) in condition.open or position[1] == ENTRY):
            name, caption = f"{position[0]}_{position[1]}", _ENDS.get(position[1], "")
        drawing.nodes[prefix + name] = caption
        return prefix + name

    for source, branch, target in condition.moves[key]:
        if (key, source) in condition.open or source[1] == ENTRY:
            is_covered = (key, source[1], branch) in condition.covered
            mark: Mark = "unmodified" if is_covered else "modified" if target else "edited"
            edge = function.edges[source[1]][branch]
            drawing.arrows.append(_arrow(state(source), state(target, is_covered), edge, mark))
    return drawing


def _quoted(text: str) -> str:
    text = text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 3] + "..."
    text = "".join(character if character.isprintable() else "?" for character in text)
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


def as_dot(drawings: Iterable[Drawing]) -> str:
    lines = ["digraph {", "  node [shape=point];", "  edge [fontname=monospace, fontsize=10];"]
    for number, (title, nodes, arrows) in enumerate(drawings):
        lines += [f"  subgraph cluster_{number} {{", f"    label={_quoted(title)};"]
        lines += [
            f"    {n} [shape=oval, label={_quoted(text)}];" for n, text in nodes.items() if text
        ]
        for arrow in arrows:
            text = _quoted(arrow.text and f" {arrow.line}: {arrow.text}")
            lines.append(
                f"    {arrow.source} -> {arrow.target} [label={text}, {_STYLES[arrow.mark]}];"
            )
        lines.append("  }")
    return "\n".join([*lines, "}", ""])


def pair_as_dot(pair: GraphPair) -> str:
    return as_dot(pair_drawings(pair))
