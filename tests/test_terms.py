"""Normal forms and both solver readings agree with plain arithmetic, on random terms."""

import math
import operator
from fractions import Fraction
from random import Random

import pytest

from gitverify.effort import Effort
from gitverify.ir import floats, integers, memory
from gitverify.ir.rewrite import substitute
from gitverify.ir.sorts import BOOL, F32, F64, I8, I32, I64, POINTER, U8, U32, U64, integer
from gitverify.ir.terms import FALSE, TRUE, and_, const, ite, not_, var
from gitverify.smt.bitvectors import BitVectors
from gitverify.smt.integers import Integers
from gitverify.smt.printer import Reading
from gitverify.smt.solver import ask, solve

SORTS = (U8, I8, U32, I32, U64, I64)
RING = {
    "+": (integers.add, operator.add),
    "-": (integers.sub, operator.sub),
    "*": (integers.mul, operator.mul),
}
BITWISE = {"band": operator.and_, "bor": operator.or_, "bxor": operator.xor}


class Generator:
    """Builds a term and its value together. It never builds an operation that would fault."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.inputs = {}

    def number(self, sort):
        edges = (0, 1, -1, 2, 3, 7, 8, 255, 256, sort.low, sort.high, sort.high - 1)
        return sort.wrap(self.random.choice((*edges, self.random.getrandbits(64))))

    def leaf(self, sort):
        if self.random.random() < 0.35:
            return const(value := self.number(sort), sort), value
        name = var(f"{sort}{self.random.randrange(2)}", sort)
        return name, self.inputs.setdefault(name, self.number(sort))

    def condition(self, depth):
        sort = self.random.choice(SORTS)
        (a, x), (b, y) = self.term(sort, depth), self.term(sort, depth)
        sign = self.random.choice("+-*")
        return self.random.choice(
            [
                (integers.lt(a, b), x < y),
                (integers.le(a, b), x <= y),
                (integers.eq(a, b), x == y),
                (integers.fits(sign, a, b), sort.low <= RING[sign][1](x, y) <= sort.high),
            ]
        )

    def term(self, sort, depth):
        if not depth:
            return self.leaf(sort)
        choice = self.random.choice([*"++--*/%<>?cc", *BITWISE])
        if choice == "c":
            a, x = self.term(self.random.choice(SORTS), depth - 1)
            return integers.cast(a, sort), sort.wrap(x)
        (a, x), (b, y) = self.term(sort, depth - 1), self.term(sort, self.random.randrange(depth))
        if choice in RING:
            build, compute = RING[choice]
            if not sort.signed or sort.low <= compute(x, y) <= sort.high:
                return build(a, b), sort.wrap(compute(x, y))
        elif choice in BITWISE:
            return integers.bitwise(choice, a, b), BITWISE[choice](x, y)
        elif choice == "?":
            test, holds = self.condition(depth - 1)
            return ite(test, a, b), x if holds else y
        elif choice in "<>" and 0 <= y < sort.bits:
            return (
                (integers.shl(a, b), sort.wrap(x << y))
                if choice == "<"
                else (integers.shr(a, b), x >> y)
            )
        elif choice in "/%" and y and (quotient := int(Fraction(x, y))) <= sort.high:
            return (
                (integers.div(a, b), quotient)
                if choice == "/"
                else (integers.rem(a, b), x - quotient * y)
            )
        return a, x

    def constants(self):
        return {name: const(value, name.sort) for name, value in self.inputs.items()}


def test_normal_forms_keep_the_value_and_bound_it():
    for seed in range(6000):
        generator = Generator(seed)
        term, value = generator.term(generator.random.choice(SORTS), 3)
        test, holds = generator.condition(2)
        assert term.low <= value <= term.high, seed
        assert substitute(term, generator.constants()).value == value, seed
        assert substitute(test, generator.constants()).value == holds, seed


@pytest.mark.parametrize("printer", [BitVectors, Integers])
def test_each_reading_gives_the_value(printer):
    exact = 0
    for seed in range(250):
        generator = Generator(seed)
        term, value = generator.term(generator.random.choice(SORTS), 3)
        pinned = and_(*[integers.eq(*pair) for pair in generator.constants().items()])
        answer = ask(printer(Reading(printer is Integers, 1, 2, 2)), [pinned], [term], 5)
        assert answer.status == "sat", seed
        assert not answer.exact or answer.values[term] == value, seed
        exact += answer.exact
    assert exact > 100


def test_loads_see_the_bytes_that_were_written():
    widths = (U8, integer(16, False), U32, U64)
    for seed in range(60):
        random = Random(seed)
        base, model = var("p", POINTER), bytearray(48)
        state = memory.fill(memory.INITIAL, base, const(48, U64), const(0, U8))
        pinned = []

        def somewhere(random=random, base=base, pinned=pinned):
            place = random.randrange(12)
            if random.random() < 0.5:
                return place, integers.offset(base, place)
            index = var(f"i{len(pinned)}", U64)
            pinned.append(integers.eq(index, const(place, U64)))
            return place, integers.offset(base, index)

        for _ in range(4):
            (at, address), sort = somewhere(), random.choice(widths)
            data = random.randbytes(sort.size)
            if random.random() < 0.3:
                start, source = somewhere()
                data = model[start : start + 5]
                state = memory.copy(state, address, const(5, U64), state, source)
            else:
                state = memory.store(state, address, const(int.from_bytes(data, "little"), sort))
            model[at : at + len(data)] = data
        (at, address), sort = somewhere(), random.choice(widths)
        expected = const(int.from_bytes(model[at : at + sort.size], "little"), sort)
        right = integers.eq(memory.load(state, address, sort), expected)
        assert solve(and_(*pinned, not_(right)), Effort(20)).status == "unsat", seed


def test_stores_that_may_alias_keep_their_order():
    p, q = var("input:p", POINTER), var("input:q", POINTER)
    one, two = const(1, U32), const(2, U32)

    def both(first, second):
        return memory.store(memory.store(memory.INITIAL, *first), *second)

    field = integers.offset(p, 4)
    assert both((p, one), (field, two)) is both((field, two), (p, one))
    differ = not_(integers.eq(both((p, one), (q, two)), both((q, two), (p, one))))
    assert solve(differ, Effort(20)).status == "sat"
    far = integers.eq(q, integers.offset(p, 4))
    assert solve(and_(differ, far), Effort(20)).status == "unsat"


@pytest.mark.parametrize("sort", [F32, F64])
def test_float_identities_are_exact(sort):
    values = (0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 0.1, -3.0, math.inf, math.nan, 5e-324, 1e-45, 3e38)
    x, y = var("x", sort), var("y", sort)
    operations = [floats.add, floats.sub, floats.mul, floats.div]
    operations += [lambda a, b, op=op: floats.compare(op, a, b) for op in ("flt", "fle", "feq")]
    shapes = (lambda t: t, floats.neg, lambda t: floats.math("fabs" + "f" * (sort is F32), sort, t))
    for a in (floats.number(value, sort) for value in values):
        for b in (floats.number(value, sort) for value in values):
            for build in operations:
                for shape in shapes:
                    for left, right in ((x, b), (a, y), (x, y)):
                        rewritten = substitute(build(shape(left), shape(right)), {x: a, y: b})
                        assert rewritten is build(shape(a), shape(b))


def test_adding_zero_is_no_identity():
    x = var("x", F64)
    differs = not_(integers.eq(floats.add(x, floats.number(0.0, F64)), x))
    assert repr(solve(differs, Effort(20), wanted=[x]).values[x]) == "-0.0"


def test_contradictions_fold():
    a, b = var("a", BOOL), var("b", BOOL)
    assert and_(a, b, not_(and_(a, b))) is FALSE
    assert not_(and_(a, not_(a))) is TRUE
