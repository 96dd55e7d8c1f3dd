"""Ask the solver for an input on which a product goes wrong, and turn its model into a case."""

from __future__ import annotations

from gitverify.effort import Effort
from gitverify.ir import memory
from gitverify.ir.graph import Parameter
from gitverify.ir.problem import Problem
from gitverify.ir.sorts import U64, Sort, unsigned
from gitverify.ir.terms import Term, const, subterms
from gitverify.kernel.product import Product
from gitverify.semantics.concrete.case import Case
from gitverify.semantics.concrete.counterexample import case_from_model
from gitverify.semantics.symbolic.steps import (
    ALLOCATION_SUCCEEDS,
    HEAP,
    INITIAL_STATE,
    allocations,
    call_result,
    memory_after,
)
from gitverify.smt.solver import Care, solve

Values = dict[Term, int | float]


def find_case(problem: Problem, product: Product, effort: Effort) -> tuple[str, Case | None]:
    """The solver's last word, and a case if one of its models really shows a disagreement.

    Coarse readings come first: their models often replay, and the exact ones can take long.
    """
    formula = product.violation()
    terms = list(subterms((formula,)))
    outcomes = [t for t in terms if t.op == "apply" and t.sort.kind not in ("memory", "world")]
    numbers = [term.args[0] for term in outcomes if term.value == ALLOCATION_SUCCEEDS]
    wanted = [
        *[parameter.register for parameter in problem.inputs],
        *[guard for guard, _ in product.events],
        *[term for term in terms if term.op == "object"],
        *outcomes,
        *numbers,
        *[allocations(INITIAL_STATE[HEAP])] * bool(numbers),
    ]
    status = "unknown"
    has_floats = any(term.sort.kind == "float" for term in terms)
    for care, share in ((Care.VALUES, 0.5 if has_floats else 0.9), (Care.EXACT, 1.0)):
        answer = solve(formula, effort.share(share), care, wanted, with_reads=True)
        status = answer.status
        if status == "sat" and (case := case_from_model(problem, _Model(product, answer.values))):
            return status, case
        if status == "unsat" or (status == "sat" and answer.exact):
            return status, None
    return "unknown", None


class _Model:
    def __init__(self, product: Product, values: Values) -> None:
        self._values = values
        taken = [world for guard, world in product.events if values.get(guard)]
        self._calls = [world for world in dict.fromkeys(taken) if world.value == "call"]
        epochs = {memory_after(call): n for n, call in enumerate(self._calls, 1)}
        epochs[memory.INITIAL] = 0
        self._bytes: dict[tuple[int, int], int] = {}
        reads = [term for term in values if term.op == "load" and term.args[0] in epochs]
        for read in sorted(reads, key=lambda read: read.sort.size):
            below, address = read.args
            content = int(values[read]).to_bytes(read.sort.size, "little")
            for index, byte in enumerate(content):
                self._bytes[epochs[below], U64.wrap(int(values[address]) + index)] = byte

    def argument(self, input: Parameter) -> int | float:
        return self._values.get(input.register, 0)

    def memory(self, address: int, sort: Sort, epoch: int) -> int | float:
        content = bytes(self._bytes.get((epoch, address + index), 0) for index in range(sort.size))
        bits = const(int.from_bytes(content, "little"), unsigned(sort))
        value: int | float = memory.from_bits(bits, sort).value
        return value

    def address(self, key: str) -> int | None:
        found = (v for term, v in self._values.items() if term.op == "object" and term.value == key)
        return next(map(int, found), None)

    def result(self, call: int, index: int, sort: Sort) -> int | float:
        if call > len(self._calls):
            return 0
        return self._values.get(call_result(self._calls[call - 1], index, sort), 0)

    def allocation_succeeds(self, ordinal: int) -> bool:
        number = U64.wrap(int(self._values.get(allocations(INITIAL_STATE[HEAP]), 0)) + ordinal)
        return all(
            value
            for term, value in self._values.items()
            if term.value == ALLOCATION_SUCCEEDS and self._values[term.args[0]] == number
        )
