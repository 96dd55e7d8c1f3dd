"""A control-flow graph as SVG, laid out in layers: straight runs of edges become boxes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import escape
from itertools import pairwise
from statistics import mean

import networkx as nx

from gitverify.export.drawing import Arrow, Drawing
from gitverify.report.terminal import abridged, inert

_MOST_ARROWS = 600
_LONGEST_LABEL = 44
_CHARACTER, _LINE, _PADDING, _GAP = 6.7, 15, 6, 16
_DOT = 5
_LEAST_SCALE = 0.75


class _Shape:
    """A box of statements, a captioned end, a junction, or a bend in a long line."""

    def __init__(self, lines: Sequence[tuple[str, str]], style: str) -> None:
        self.lines, self.style = lines, style
        longest = max((len(text) for text, _ in lines), default=0)
        self.width = longest * _CHARACTER + 2 * _PADDING if lines else _DOT
        self.height = len(lines) * _LINE + _PADDING if lines else _DOT
        self.x = self.y = 0.0
        """Of the middle of its top."""
        self.room = 0
        """The height of its layer."""


def svg(drawing: Drawing) -> str | None:
    """None for a graph too large to be read."""
    if not 0 < len(drawing.arrows) <= _MOST_ARROWS:
        return None
    graph = _shapes(drawing)
    routes, layers = _layers(graph)
    width, height = _place(layers, routes)
    lines = [_line(route, is_back) for route, is_back in routes]
    return (
        f'<svg role="img" aria-label="{escape(inert(drawing.title))}" width="{width:.0f}" '
        f'style="min-width: {_LEAST_SCALE * width:.0f}px" '
        f'viewBox="0 0 {width:.0f} {height:.0f}">{"".join([*lines, *map(_figure, graph)])}</svg>'
    )


def _shapes(drawing: Drawing) -> nx.DiGraph:
    leaving: dict[str, list[Arrow]] = defaultdict(list)
    entering: dict[str, int] = defaultdict(int)
    for arrow in drawing.arrows:
        leaving[arrow.source].append(arrow)
        entering[arrow.target] += 1
    junctions = {
        name: _Shape([(caption, "")] if caption else [], "end" if caption else "dot")
        for name, caption in drawing.nodes.items()
        if caption or (entering[name], len(leaving[name])) != (1, 1)
    }
    graph = nx.DiGraph()
    graph.add_nodes_from(junctions.values())
    for name, junction in junctions.items():
        for arrow in leaving[name]:
            run = [arrow]
            while run[-1].target not in junctions:
                run += leaving[run[-1].target]
            lines = [(_label(each), each.mark) for each in run if each.text]
            is_edited = any(each.mark == "edited" for each in run)
            box = _Shape(lines, ("edited" if is_edited else arrow.mark) if lines else "bend")
            nx.add_path(graph, [junction, box, junctions[run[-1].target]])
    return graph


def _label(arrow: Arrow) -> str:
    return abridged(inert(f"{arrow.line}  {arrow.text}"), _LONGEST_LABEL)


Route = tuple[list[_Shape], bool]
"""The shapes that a line passes, downwards, and whether it leads back up."""


def _layers(graph: nx.DiGraph) -> tuple[list[Route], list[list[_Shape]]]:
    order = [*nx.dfs_postorder_nodes(graph)][::-1]
    position = {shape: index for index, shape in enumerate(order)}
    depth: dict[_Shape, int] = {}
    for shape in order:
        above = [depth[each] + 1 for each in graph.predecessors(shape) if each in depth]
        depth[shape] = max(above, default=0)
    layers: list[list[_Shape]] = [[] for _ in range(max(depth.values()) + 1)]
    for shape in nx.dfs_preorder_nodes(graph):
        layers[depth[shape]].append(shape)
    routes = []
    for source, target in graph.edges:
        is_back = position[target] < position[source]
        top, bottom = (target, source) if is_back else (source, target)
        # A line that leads back leaves from below its box, so it passes the box's own layer too.
        levels = range(depth[top] + 1, depth[bottom] + is_back)
        bends = [_Shape([], "bend") for _ in levels]
        for level, bend in zip(levels, bends, strict=True):
            layers[level].append(bend)
        routes.append(([top, *bends, bottom], is_back))
    return routes, layers


def _place(layers: list[list[_Shape]], routes: list[Route]) -> tuple[float, float]:
    parents: dict[_Shape, list[_Shape]] = defaultdict(list)
    for route, is_back in routes:
        for upper, lower in pairwise(route[:-1] if is_back else route):
            parents[lower].append(upper)
    y = 2.0
    for layer in layers:
        wish = {shape: mean([each.x for each in parents[shape]] or [0.0]) for shape in layer}
        layer.sort(key=wish.__getitem__)
        edge = -float("inf")
        tallest = max(shape.height for shape in layer)
        for shape in layer:
            shape.x, shape.y = max(wish[shape], edge + shape.width / 2), y
            edge = shape.x + shape.width / 2 + _GAP
            shape.room = tallest
        drift = mean(shape.x - wish[shape] for shape in layer)
        for shape in layer:
            shape.x -= drift
        y += tallest + _GAP
    shapes = [shape for layer in layers for shape in layer]
    left = min(shape.x - shape.width / 2 for shape in shapes) - _GAP
    for shape in shapes:
        shape.x -= left
    return max(shape.x + shape.width / 2 for shape in shapes) + _GAP, y


def _points(route: list[_Shape], is_back: bool) -> Iterator[str]:
    top = route[0]
    yield f"M{top.x:.0f} {top.y + (top.height if top.style != 'bend' else 0):.0f}"
    for upper, lower in pairwise(route):
        floor = upper.y + upper.room
        middle, end = floor + _GAP * 0.6, lower.y
        if is_back and lower is route[-1]:
            middle, end = floor + _GAP, lower.y + (lower.height if lower.lines else 0)
        yield f"V{floor:.0f}C{upper.x:.0f} {middle:.0f} {lower.x:.0f} {middle:.0f} "
        yield f"{lower.x:.0f} {end:.0f}"


def _line(route: list[_Shape], is_back: bool) -> str:
    return f'<path class="{"back" if is_back else ""}" d="{"".join(_points(route, is_back))}"/>'


def _figure(shape: _Shape) -> str:
    if shape.style == "dot":
        return f'<circle cx="{shape.x:.0f}" cy="{shape.y + _DOT / 2:.0f}" r="3"/>'
    if not shape.lines:
        return ""
    left = shape.x - shape.width / 2
    texts = "".join(
        f'<text class="{mark}" x="{left + _PADDING:.0f}" y="{shape.y + row * _LINE - 1:.0f}">'
        f"{escape(text)}</text>"
        for row, (text, mark) in enumerate(shape.lines, 1)
    )
    return (
        f'<rect class="{shape.style}" x="{left:.0f}" y="{shape.y:.0f}" width="{shape.width:.0f}" '
        f'height="{shape.height}" rx="{10 if shape.style == "end" else 4}"/>{texts}'
    )
