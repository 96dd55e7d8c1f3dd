"""One run of one function: its calls, its events and how it ends."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from types import FrameType, TracebackType
from typing import Any, NamedTuple, NoReturn

from gitverify.effort import METER, enforce_ceiling
from gitverify.errors import Unsupported
from gitverify.ir.ctype import BYTE, VOID, Array, Leaf, Pointer, Scalar, Signature
from gitverify.ir.graph import Edge, Fault, Function, Local
from gitverify.ir.problem import Run
from gitverify.ir.program import ERRNO, NONDET, PRINTERS, SETJMPS, Image
from gitverify.ir.sorts import POINTER, Sort
from gitverify.ir.terms import Term, address_of
from gitverify.semantics.concrete.blocks import (
    DEFINED,
    SLOT_BITS,
    UNDEFINED,
    Block,
    Codec,
    Source,
    codec,
)
from gitverify.semantics.concrete.case import (
    FLAG,
    GLOBALS,
    WITHOUT_ASSERTS,
    Abandoned,
    Key,
    Output,
    Target,
    TooLong,
)
from gitverify.semantics.concrete.inputs import Inputs
from gitverify.semantics.concrete.layout import element, is_bytes
from gitverify.semantics.concrete.linking import Callee, Links
from gitverify.semantics.concrete.memory import Faulted, Memory
from gitverify.semantics.concrete.oracle import Question
from gitverify.semantics.concrete.translate import EDGES, STRETCHES, Site, evaluator, translate
from gitverify.semantics.contracts import ALWAYS_WRITTEN, Transfer, transfer

VOLATILE_READ, VOLATILE_WRITE = "volatile read", "volatile write"
VARIADIC_AREA = "%..."
_COST_OF_A_RUN, _COST_OF_A_STEP, _COST_OF_AN_OBJECT = 7e-5, 1e-6, 2e-5
_COST_OF_A_SNAPSHOT = 6e-6
_DEEPEST_CALL = 20_000
_WATCHED_STEPS = 300
_WIDEST_INTEGER = 4096
_SLOT_SIZE = 8
_FIRST_DEVICE_ADDRESS = 4096


class Event(NamedTuple):
    """A call of a body-less function, or a volatile access with its address and value."""

    callee: Target
    ordinal: int
    arguments: tuple[Any, ...]
    types: tuple[Scalar | Pointer, ...]
    edge: Edge
    signature: Signature | None = None
    visible: dict[int, Block] | None = None
    """The memory that the callee can reach, as it then was."""
    rewritten: tuple[Target, int, int] | None = None
    """The last call before this one that wrote the globals."""
    results: tuple[Any, ...] = ()
    home: Block | None = None
    """The object of a volatile access."""


class Failure(NamedTuple):
    fault: Fault
    edge: Edge | None
    """In the user's code, even if the fault was inside libc."""
    text: str = ""
    block: Block | None = None


class _Halted(Exception):
    pass


class Machine(Memory):
    def __init__(self, links: Links, inputs: Inputs, limit: int) -> None:
        super().__init__(inputs, limit)
        self.links = links
        self.events: list[Event] = []
        self.compared: dict[int, tuple[Any, Any]] = {}
        """The latest operands of each comparison."""
        self.pointers_compared: dict[int, tuple[int, int]] = {}
        self.nulls_seen = 0
        self.arguments: Sequence[Any] = ()
        self.results: tuple[Any, ...] | None = None
        self.failure: Failure | None = None
        self.halted = False
        self.stop: Failure | None = None
        """The failed assert, or the endless loop, that turned out to be behaviour."""
        self.world = 0
        """Runs in one world get the same results from body-less calls."""
        self.met_its_end = False
        """Whether its last call is taken not to return, since it would fault afterwards."""
        self.is_cut = False
        """Whether it was left while it still ran."""
        self.cycle: list[Edge] | None = None
        """One turn of the loop that it is stuck in, without its callees."""
        self.used_device = False
        self.rewritten: tuple[Target, int, int] | None = None
        self._addresses: dict[str, int] = {}
        self._exported: list[Block] = []
        self._ordinals: dict[Target, int] = {}
        self._calls = 0
        self._watched: dict[object, tuple[FrameType, object, int]] = {}
        self._overruns = 0

    def start(self, run: Run, symbols: tuple[Term, ...], values: Sequence[Any]) -> None:
        """Run a call whose arguments are terms over `symbols`, which have these values."""
        self.run(run.function, evaluator(run.arguments, symbols)(self, *values))

    def run(self, function: Function, arguments: Sequence[Any]) -> None:
        self.arguments = arguments
        for parameter, value in zip(function.parameters, arguments, strict=False):
            if isinstance(parameter.type, Pointer):
                self.view(value, parameter.type)
        depth = sys.getrecursionlimit()
        sys.setrecursionlimit(max(depth, _DEEPEST_CALL))
        try:
            self.results = translate(function, self.links.traced)(self, *arguments)
        except _Halted:
            self.halted = True
        except Faulted as stop:
            edge = self._faulting_edge(stop.__traceback__)
            self.failure = Failure(stop.fault, edge, stop.text, stop.block)
        except (RecursionError, OverflowError):
            raise Abandoned("the run outgrew the interpreter") from None
        finally:
            sys.setrecursionlimit(depth)
            self._watched.clear()
            METER.running += _COST_OF_A_RUN + _COST_OF_A_STEP * len(self.path)
            METER.running += _COST_OF_AN_OBJECT * (len(self.blocks) + len(self.events))
        enforce_ceiling()

    def _faulting_edge(self, traceback: TracebackType | None) -> Edge | None:
        edge = None
        while traceback:
            if edges := traceback.tb_frame.f_globals.get(EDGES):
                edge = edges[traceback.tb_lineno] or edge
            traceback = traceback.tb_next
        return edge

    def functions(self) -> set[Function]:
        """Those that ran."""
        return {STRETCHES[number].function for number in set(self.path)}

    def halt(self) -> NoReturn:
        raise _Halted

    def refuse(self, reason: str, file: str, line: int) -> NoReturn:
        raise Unsupported(reason, file, line)

    def no_result(self) -> NoReturn:
        raise Faulted(Fault.UNINITIALISED)

    def asserts_are_off(self) -> bool:
        return bool(self.inputs.ask(Question(WITHOUT_ASSERTS, FLAG, 0)))

    def saw_null(self) -> bool:
        self.nulls_seen += 1
        return True

    def moderate(self, product: int) -> int:
        if product.bit_length() > _WIDEST_INTEGER:
            raise Abandoned("an unbounded integer is too large")
        return product

    def overrun(self, loop: int | None) -> None:
        """Past the step limit, at a loop's head or on entry: look for a repeated state."""
        self._overruns += 1
        if self._overruns > _WATCHED_STEPS:
            raise TooLong
        frame = sys._getframe(1)
        registers = repr([value for name, value in frame.f_locals.items() if name[0] == "r"])
        key = frame.f_code if loop is None else frame, loop, registers
        if key not in self._watched:
            self._watched[key] = frame, None, 0
            return
        earlier, remembered, since = self._watched[key]
        METER.running += _COST_OF_A_SNAPSHOT / 4 * len(self.blocks)
        contents = [
            (bytes(block.data), bytes(block.state), block.freed, dict(block.unbounded))
            for block in self.blocks.values()
        ]
        state = len(self.events), self.allocations, contents
        if state == remembered and _is_active(earlier, frame):
            turn = [STRETCHES[number] for number in self.path[since:]]
            cycle = [e for own, edges in turn if own is turn[-1].function for e in edges]
            self.cycle = None if loop is None else cycle
            raise Faulted(Fault.ENDLESS)
        self._watched[key] = frame, state, len(self.path)

    def address(self, key: str) -> int:
        if key not in self._addresses:
            self._addresses[key] = self.inputs.address(key)
        return self._addresses[key]

    def named_block(self, target: Target) -> Block:
        if isinstance(target, int):
            return super().named_block(target)
        block = self.untouched_global(target, self.rewritten)
        if self.is_exported(block):
            self._exported.append(block)
        return block

    def is_exported(self, block: Block) -> bool:
        """Whether it is a variable that a body-less function can name."""
        variable = block.kind == "global" and self.links.program.variable(str(block.name))
        return bool(variable and not variable.internal)

    def untouched_global(self, key: str, rewritten: tuple[Target, int, int] | None) -> Block:
        base = self.address(key)
        variable = self.links.program.variable(key)
        if variable is None:
            return Block("function", key, VOID, base)
        ctype = variable.type
        block = Block("constant" if variable.read_only else "global", key, ctype, base)
        if variable.image:
            self._paint(block, variable.image)
        else:
            block.reset(ctype.size, 0, DEFINED)
        if self.links.sharing(key, variable)[1]:
            image = block.snapshot() if variable.image else None
            block.cells = {}
            block.refill(base, len(block.data), Source(key, base, ctype, image=image))
            if not variable.internal and not variable.read_only:
                self.inputs.shareable.setdefault(key, ctype)
        block.writable = not variable.read_only
        if rewritten and self.is_exported(block):
            self._rewrite(block, rewritten)
        return block

    def _paint(self, block: Block, image: Image) -> None:
        block.data, block.state = bytearray(image.data), bytearray(len(image.data))
        for offset, term in image.pointers:
            plain = term.op == "object"
            value = self.address(term.value) if plain else evaluator((term,), ())(self)[0]
            block.data[offset : offset + POINTER.size] = codec(Pointer(VOID)).pack(value)
            block.cells[block.base + offset] = Pointer(VOID)

    def _rewrite(self, block: Block, by: tuple[Target, int, int]) -> None:
        callee, ordinal, call = by
        source = Source(Output(callee, ordinal, str(block.name)), block.base, block.type, call)
        self.overwrite(block, block.base, len(block.data), source)

    def indirect(self, address: int, site: Site) -> Callee:
        block = self.find(address)
        if block is None or address != block.base or block.kind not in ("function", "input"):
            raise Faulted(Fault.INVALID if address else Fault.NULL)
        if block.kind == "input":
            raise Abandoned("a data pointer is called")
        return self.links.indirect(site, block.name)

    def slots(self, values: Sequence[Any], sorts: Sequence[Sort]) -> int:
        """The further arguments of a variadic function."""
        area = self.enter(
            (address_of(VARIADIC_AREA), Local("...", Array(BYTE, _SLOT_SIZE * len(values))))
        )
        for index, (value, sort) in enumerate(zip(values, sorts, strict=True)):
            ctype = Pointer(VOID) if sort is POINTER else Scalar("", sort, _SLOT_SIZE, _SLOT_SIZE)
            self.store(area + _SLOT_SIZE * index, value, codec(ctype))
        return area

    def call_outside(
        self, callee: Target, site: Site, arguments: tuple[Any, ...]
    ) -> tuple[Any, ...]:
        self._calls += 1
        self._spend(8)
        self._ordinals[callee] = ordinal = self._ordinals.get(callee, 0) + 1
        pointers = [
            (position, value, ctype)
            for position, (value, ctype) in enumerate(zip(arguments, site.types, strict=True))
            if isinstance(ctype, Pointer)
        ]
        for _, value, _ in pointers:
            self.undangling(value)
        is_aloof = callee in PRINTERS or str(callee).startswith(NONDET)
        exported = [b for b in self._exported if not is_aloof or b.name == ERRNO]
        roots = [value for _, value, _ in pointers] + [block.base for block in exported]
        visible = self.reachable(roots)
        for slot, block in visible.items():
            block.escaped = True
            visible[slot] = block.snapshot()
        METER.running += _COST_OF_A_SNAPSHOT * len(visible)
        before = self.rewritten
        contract = transfer(callee, len(arguments), len(site.results))
        for position, value, ctype in pointers:
            if position not in site.call.read_only and not (contract and position == contract.into):
                self._write_through(value, ctype, Output(callee, ordinal, position), site)
        if not is_aloof and self.inputs.ask(
            Question(("writes", callee, ordinal, GLOBALS), FLAG, 0)
        ):
            self.rewritten = callee, ordinal, self._calls
            for block in self._exported:
                self._rewrite(block, self.rewritten)
        results = tuple(
            [self._result(callee, ordinal, index, leaf) for index, leaf in enumerate(site.results)]
        )
        if contract and isinstance(results[0], int):
            results = (self._transferred(callee, ordinal, contract, arguments, results[0]),)
        signature = site.call.signature
        self.events.append(
            Event(
                callee,
                ordinal,
                arguments,
                site.types,
                site.edge,
                signature,
                visible,
                before,
                results,
            )
        )
        return results

    def _transferred(
        self, callee: Target, ordinal: int, contract: Transfer, arguments: Sequence[Any], count: int
    ) -> int:
        """Hold the count to what was asked for, and fill that much of the buffer."""
        count = max(-1, min(count, arguments[contract.most]))
        key = self._result_key(callee, ordinal, 0)
        self.inputs.answers[key] = self.inputs.answers[key]._replace(value=count)
        if contract.into is not None and count > 0:
            address, output = arguments[contract.into], Output(callee, ordinal, contract.into)
            block = self.reach(address, count, True)
            ctype = block.type if address == block.base and block.kind != "input" else BYTE
            self.overwrite(block, address, count, Source(output, address, ctype, self._calls))
        return count

    def _result_key(self, callee: Target, ordinal: int, index: int) -> Key:
        return "result", callee, ordinal, index, *[self.world] * bool(self.world)

    def _result(self, callee: Target, ordinal: int, index: int, leaf: Leaf) -> Any:
        if callee in SETJMPS:
            return 0  # Only a jump back, which no run makes, gives anything else.
        key = self._result_key(callee, ordinal, index)
        value = self.inputs.ask(Question(key, leaf.type, call=self._calls))
        if isinstance(leaf.type, Pointer):
            self.view(value, leaf.type)
        return value

    def _write_through(self, address: int, pointer: Pointer, output: Output, site: Site) -> None:
        block = self.find(address)
        if not block or not block.writable or block.kind == "function":
            return
        ctype = pointer.target
        if block.kind == "input":
            if is_bytes(ctype) or not ctype.size:
                return
            size = ctype.size
        elif not block.start <= address < block.end:
            return
        else:
            row = is_bytes(ctype) or not ctype.size or block.kind == "heap"
            row = row or (isinstance(block.type, Array) and element(block.type) == ctype)
            size = block.end - address if row else min(ctype.size, block.end - address)
            ctype = block.type if is_bytes(ctype) and address == block.base else ctype
        blank = block.kind != "input" and block.state[address - block.start] == UNDEFINED
        is_certain = ALWAYS_WRITTEN.get(str(output.callee)) == output.through
        # In a struct there is no telling where the buffer ends.
        is_certain &= block.kind != "heap" and isinstance(element(block.type), Scalar)
        if not (blank or is_certain) and is_bytes(pointer.target) and site.call.signature.variadic:
            return
        if is_certain or self.inputs.ask(Question(("writes", *output), FLAG, int(blank))):
            self.reach(address, size, True)
            self.overwrite(block, address, size, Source(output, address, ctype, self._calls))

    def _is_device(self, address: int) -> bool:
        device = address >= _FIRST_DEVICE_ADDRESS and not address >> SLOT_BITS
        self.used_device |= device
        return device

    def load_volatile(self, address: int, access: Codec, edge: Edge) -> Any:
        if self._is_device(address):
            value = self.inputs.ask(Question(("device", len(self.events)), access.type))
        else:
            value = self.load(address, access)
        self._note_volatile(VOLATILE_READ, address, value, access, edge)
        return value

    def store_volatile(self, address: int, value: Any, access: Codec, edge: Edge) -> None:
        if not self._is_device(address):
            self.store(address, value, access)
        self._note_volatile(VOLATILE_WRITE, address, value, access, edge)

    def _note_volatile(
        self, verb: str, address: int, value: Any, access: Codec, edge: Edge
    ) -> None:
        types = Pointer(access.type), access.type
        home = self.blocks.get(address >> SLOT_BITS)
        self.events.append(Event(verb, 0, (address, value), types, edge, home=home))


def _is_active(earlier: FrameType, frame: FrameType | None) -> bool:
    while frame and frame is not earlier:
        frame = frame.f_back
    return frame is not None
