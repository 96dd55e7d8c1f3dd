"""Random functions from the grammar, and random edits of them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import count
from random import Random
from typing import NamedTuple

from campaigns import grammar
from campaigns.grammar import Form

_HOLE = re.compile(r"\$[a-z]\d")


class Node:
    def __init__(self, form: Form, parts: dict[str, Node]) -> None:
        self.form = form
        self.text = form.text
        self.parts = parts

    def nodes(self) -> Iterator[Node]:
        yield self
        for part in self.parts.values():
            yield from part.nodes()

    def render(self, numbers: Iterator[int]) -> str:
        text = self.text.replace("#", str(next(numbers))) if "#" in self.text else self.text
        return _HOLE.sub(lambda hole: self.parts[hole[0]].render(numbers), text)

    def function(self) -> str:
        """A definition of `NAME`."""
        return f"{grammar.SIGNATURE} {self.render(count())}\n"


class Generator:
    def __init__(self, chance: Random, body: Form) -> None:
        self._chance = chance
        self._places = grammar.LOCALS if body is grammar.SCALAR_BODY else grammar.PLACES
        effects = {grammar.MEMORY_BODY: grammar.EFFECTS, grammar.CLOSED_BODY: grammar.EFFECTS[1:]}
        self._simple = grammar.SIMPLE * 2 + effects.get(body, [])
        self.root = self._node(body, 3)

    def _node(self, form: Form, depth: int) -> Node:
        holes = dict.fromkeys(_HOLE.findall(form.text))
        return Node(form, {hole: self._part(hole[1], depth - 1) for hole in holes})

    def _part(self, kind: str, depth: int) -> Node:
        nests = self._chance.random() < 0.3 * depth
        if kind == "s":
            forms, depth = (grammar.COMPOUND, depth) if nests else (self._simple, 3)
        elif kind == "e":
            forms = grammar.EXPRESSIONS if nests else grammar.LEAVES
        else:
            simple = {"t": grammar.TYPES, "k": grammar.CONSTANTS, "v": grammar.LOCALS}
            forms = simple.get(kind, self._places)
        return self._node(self._chance.choice(forms), depth)

    def edit(self, is_safe: bool) -> None:
        options = [
            (node, texts)
            for node in self.root.nodes()
            if (texts := node.form.same if is_safe else node.form.other)
        ]
        # Rewrites of structure are what provers find hard, so they outweigh those of a leaf.
        weights = [1 + 3 * len(node.parts) for node, _ in options]
        for node, texts in self._chance.choices(options, weights) if options else ():
            node.text = self._chance.choice(texts)


class Pair(NamedTuple):
    old: str
    new: str
    is_safe: bool
    """Whether every edit is known to keep the behaviour."""


def random_pair(chance: Random) -> Pair:
    """One in twenty is a function and itself. Of the rest, half have one doubtful edit."""
    generator = Generator(chance, chance.choice([grammar.SCALAR_BODY, grammar.MEMORY_BODY]))
    old = generator.root.function()
    if chance.random() < 0.05:
        return Pair(old, old, is_safe=True)
    is_safe = chance.random() < 0.5
    for _ in range(chance.randrange(3)):
        generator.edit(is_safe=True)
    generator.edit(is_safe)
    return Pair(old, generator.root.function(), is_safe)
