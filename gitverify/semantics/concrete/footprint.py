"""How much of each input object the old version needed, and whether the new one needs more."""

from __future__ import annotations

from collections.abc import Sequence

from gitverify.ir.ctype import Pointer, Record, Scalar
from gitverify.ir.graph import Function
from gitverify.semantics.concrete.blocks import Block
from gitverify.semantics.concrete.case import Target
from gitverify.semantics.concrete.compare import Difference
from gitverify.semantics.concrete.layout import element, is_bytes, pairing
from gitverify.semantics.concrete.machine import Machine

Extents = dict[Target, tuple[int, int]]
_EVERYTHING = -(1 << 62), 1 << 62


def _touched(block: Block) -> tuple[int, int]:
    return block.start - block.base, block.end - block.base


def extents(machines: Sequence[Machine], function: Function) -> Extents:
    """The offsets that a caller must have provided for these runs, the first being `function`'s."""
    needed: Extents = {}

    def need(target: Target, low: int, high: int) -> None:
        known = needed.get(target, (low, high))
        needed[target] = min(low, known[0]), max(high, known[1])

    for parameter, value in zip(function.parameters, machines[0].arguments, strict=False):
        ctype, length = parameter.type, parameter.length
        if length and isinstance(ctype, Pointer) and (ref := machines[0].inputs.locate(value)):
            need(ref.target, ref.offset, ref.offset + length * ctype.target.size)
    for machine in machines:
        for block in machine.blocks.values():
            if block.kind != "input":
                continue
            if block.freed or block.escaped:
                need(block.name, *_EVERYTHING)  # It is not known how much the callee needed.
            elif block.data:
                low, high = _touched(block)
                if isinstance(element(block.type), Record) and (size := block.type.size):
                    low, high = low // size * size, -(-high // size) * size
                need(block.name, min(low, 0), max(high, block.extent - block.base))
    return needed


def _stays_in_string(block: Block, high: int, old: Machine) -> bool:
    """Whether old stopped inside a string, and new went no further than its terminator."""
    if not isinstance(block.type, Scalar) or not is_bytes(block.type) or high <= 0:
        return False
    characters = {
        cell.offset + index: byte
        for cell in old.supplied
        if cell.origin == block.name
        for index, byte in enumerate(cell.data)
    }
    at = block.base + high - block.start
    return bool(characters.get(high - 1)) and 0 not in block.data[max(at, 0) : -1]


def excess(needed: Extents, old: Machine, new: Machine) -> list[Difference]:
    for block in new.blocks.values():
        if block.kind != "input" or not block.data:
            continue
        low, high = needed.get(block.name, (0, 0))
        first, last = _touched(block)
        if paired := pairing(old.views.get(block.name, block.type), block.type):
            before, after = paired.sizes
            low, high = low // before * after, -(-high // before) * after
        if first < low:
            return [Difference("footprint", target=block.name, amounts=(low, first))]
        if last > high and not _stays_in_string(block, high, old):
            return [Difference("footprint", target=block.name, amounts=(high, last))]
    return []
