"""Nonlinear guards get linear forms, and only forms that branch exactly alike."""

from random import Random

import pytest
from programs import program, run

from gitverify.effort import Effort
from gitverify.engines.linearize import has_nonlinear_guard, linearize, linearize_function
from gitverify.engines.linearize.guards import find_guards
from gitverify.ir.graph import Assign, Fault, operands
from gitverify.ir.integers import add, eq, le, lt, mul
from gitverify.ir.polynomials import expand
from gitverify.ir.sorts import I32, INTEGER, U32
from gitverify.ir.terms import const, var
from gitverify.kernel.algebra import Equations
from gitverify.kernel.rewrites import Validator, divides, is_nonlinear, is_power
from gitverify.kernel.segments import Segments
from gitverify.semantics.symbolic.scalars import scalar_graph


def rewritten(source, integers="unbounded"):
    subject = program(source, integers=integers)
    return subject, *linearize_function(subject.function("f"), Effort(60))


def same_runs(subject, function, inputs):
    for numbers in inputs:
        assert run(subject, function, *numbers) == run(subject, "f", *numbers), numbers


def pairs(limit=14):
    return [(a, b) for a in range(-limit, limit) for b in range(-limit, limit, 3)]


ODD_SUMS = """
TYPE f(TYPE limit, TYPE start) {
    TYPE side = 0, area = start, steps = 0;
    while (side * side + start - area + steps < limit) { area += 2 * side + 1; side++; steps += 3; }
    return steps;
}"""

CUBES = """
int f(int top, int unused) {
    int i = 0, cube = 0, gap = 1, bend = 6;
    while (cube < top * top * top) { cube += gap; gap += bend; bend += 6; i++; }
    return i;
}"""

HALVING = """
int f(int width, int room) {
    int scale = 1, size = width, turns = 0;
    while (scale < room) { scale *= 3; size *= 3; }
    while (size - scale * width + scale > 1) { size /= 3; scale /= 3; turns++; }
    return turns;
}"""

DOUBLED = """
int f(int whole, int part) {
    if (part < 1) return 0;
    int times = 0, rest = whole, step = part;
    while (step <= rest) step *= 2;
    while (times * step + rest - whole + step != part) {
        times *= 2; step /= 2;
        if (step <= rest) { times++; rest -= step; }
    }
    return times;
}"""

NESTED = """
int f(int rows, int columns) {
    int cells = 0, seen = 0;
    if (columns < 0) return 0;
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < columns; c++) { if (r * columns + c > 20) seen++; cells++; }
    return seen;
}"""


@pytest.mark.parametrize("integers", ["unbounded", "c"])
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (ODD_SUMS.replace("TYPE", "int"), "steps < limit"),
        (CUBES, "i < top"),
        (HALVING, "scale > 1"),
        (DOUBLED, "step != part"),
        (NESTED, "cells > 20"),
    ],
    ids=["equality", "monotone", "exact division", "scaled power", "nested"],
)
def test_invariants_give_a_linear_form(source, expected, integers):
    subject, function, (rewrite,) = rewritten(source, integers)
    mirrored = " ".join(expected.translate(str.maketrans("<>", "><")).split()[::-1])
    assert rewrite.linear_text in (expected, mirrored)
    assert rewrite.invariants
    assert not has_nonlinear_guard(function)
    same_runs(subject, function, pairs())


@pytest.mark.parametrize(
    "guard",
    [
        "x * x == 144",
        "x * x - 5 * x > 24",
        "x * x * x - 49 * x >= 0",
        "x * x < 98765432",
        "x * y > 0",
        "x * x <= y * y",
        "(x - 3 * y) * (x + 2) == 0",
        "x * x + y * y < 0",
    ],
)
def test_the_dual_loop_finds_unions(guard):
    subject, function, (rewrite,) = rewritten(f"int f(int x, int y) {{ return {guard}; }}")
    assert rewrite.linear and not is_nonlinear(rewrite.linear)
    far = [(x, 1) for root in (-9938, 9938) for x in range(root - 2, root + 3)]
    same_runs(subject, function, pairs() + far)


@pytest.mark.parametrize(
    "source",
    [
        "int f(int x, int y) { return x * x > y; }",
        # The equality holds on every short run.
        """int f(int n, int m) { int i = 0, square = 0;
           while (i < n) { square += 2 * i + 1; i++; if (i == 70001) square += m; }
           return i * i - square + n > 5; }""",
        # The halving is exact only for a while.
        """int f(int n, int m) { int a = 1 << 20, b = m * a;
           while (n-- > 0) { a /= 2; b /= 2; } return a * m - b > 0; }""",
        # The call may change what was loaded.
        "void g(void); int v; int f(int x, int y) { int a = v; g(); return a * v < 0 + x; }",
    ],
    ids=["parabola", "late break", "late rounding", "call"],
)
def test_a_guard_without_a_linear_form_stays(source):
    _, function, (rewrite,) = rewritten(source)
    assert rewrite.linear is None and rewrite.linear_text is None
    assert has_nonlinear_guard(function)


def test_a_loop_that_random_inputs_miss_is_still_studied():
    narrow = "if (7 * limit + 3 * start != 123457) return 0; int side"
    (rewrite,) = rewritten(ODD_SUMS.replace("TYPE", "int").replace("int side", narrow))[2]
    assert rewrite.linear


def test_overflow_still_faults():
    subject, function, (rewrite,) = rewritten("int f(int x) { return x * x > 49; }", "c")
    assert rewrite.linear
    assert [run(subject, function, x) for x in (7, -8, 50_000)] == [0, 1, Fault.OVERFLOW]


@pytest.mark.parametrize(("type", "integers"), [("unsigned", "c"), ("int", "wrap")])
def test_wrap_around_is_respected(type, integers):
    source = f"int f({type} x) {{ return x * x == 25; }}"
    subject, function, (rewrite,) = rewritten(source, integers)
    sort = rewrite.original.args[0].sort
    assert rewrite.linear
    assert run(subject, function, sort.wrap(2**31 + 5)) == 1
    same_runs(subject, function, [(sort.wrap(b + x),) for b in (0, 2**31) for x in range(-7, 8)])
    assert rewritten(source.replace("==", ">"), integers)[2][0].linear is None
    assert rewritten(ODD_SUMS.replace("TYPE", type), integers)[2][0].linear


def test_an_even_multiple_proves_nothing_where_numbers_wrap():
    x, y = var("x", U32), var("y", U32)
    area = mul(x, y)
    for bits, follows in ((32, False), (0, True)):
        known = Equations(bits, Effort(60))
        known.assume(dict.fromkeys(expand(area, 32), 2))
        assert known.implies(expand(area, 32)) is follows


def test_random_loops_keep_their_runs():
    proved = 0
    for seed in range(24):
        random = Random(seed)
        a, b, step, slip = (random.randint(1, 4) for _ in range(4))
        extra = random.choice(["", "", f"if (i == {slip + 60}) t++;", "if (m > 2) c += 2;"])
        test = random.choice(["<", "<=", ">", "==", "!="])
        source = f"""int f(int n, int m) {{ int i = 0, t = {b} * m, c = 0, hits = 0;
            while (i < n) {{
                if ({a} * i * i + {b} * m - t + c {test} m) hits++;
                t += {a} * (2 * i * {step} + {step * step}); i += {step}; c++; {extra} }}
            return hits; }}"""
        subject, function, (rewrite,) = rewritten(source, random.choice(["c", "unbounded", "wrap"]))
        proved += rewrite.linear is not None
        same_runs(subject, function, [(300, m) for m in range(-2, 90, 3)])
    assert proved >= 16


def validator_of(source, integers):
    function = program(source, integers=integers).function("f")
    (guard,) = find_guards(function)
    segments = Segments(function, [guard.node], Effort(60))
    return Validator(segments, Effort(60)), segments.cuts[-1], guard


def test_the_validator_keeps_only_what_is_inductive():
    validator, head, guard = validator_of(HALVING, "unbounded")
    scale, size, width = (var(name, INTEGER) for name in ("scale", "size", "width"))
    true = [is_power(scale, 3), eq(size, mul(scale, width))]
    false = [
        is_power(scale, 9),
        is_power(size, 3),
        is_power(width, 3, size),
        divides(size, scale),
        le(width, size),
    ]
    validator.establish(dict.fromkeys(validator.invariants, true + false))
    assert validator.invariants[head] == true
    assert validator.agree(guard.node, guard.term, lt(const(1, INTEGER), scale), [])
    assert not validator.agree(guard.node, guard.term, lt(const(3, INTEGER), scale), [])


def test_the_validator_refuses_a_form_that_could_overflow():
    validator, _, guard = validator_of("int f(int x, int y) { return x * (y - y + x) < 0; }", "c")
    x, y = var("x", I32), var("y", I32)
    never = lt(add(x, y), add(x, y))
    risky = lt(add(x, y), const(5, I32))
    assert validator.reach(guard.node, never, guard.term)[0].status == "unsat"
    assert validator.reach(guard.node, risky, guard.term)[0].status == "unknown"


def test_what_feeds_nothing_is_sliced_away():
    source = """int done, power = 1; int input(void);
    int main(void) { int base = input(), n = input(), sum = 0, i = 0;
        while (sum * (base - 1) + 1 - power + i < n) { sum += power; power *= base; i++; }
        done = 1; return 0; }"""
    subject = program(source, integers="unbounded")
    graph = scalar_graph(subject, subject.function("main"))
    done, power = graph.globals["done"], graph.globals["power"]

    def actions(keep):
        return list(linearize(graph, Effort(60), keep)[0].function.actions())

    assert not any(is_nonlinear(term) for action in actions([done]) for term in operands(action))
    assert Assign(done, const(1, INTEGER)) in actions([done])
    assert any(is_nonlinear(term) for action in actions([power]) for term in operands(action))
    assert has_nonlinear_guard(graph.function)


def test_no_time_means_no_rewrite():
    function = program(CUBES).function("f")
    assert [rewrite.linear for rewrite in linearize_function(function, Effort(0))[1]] == [None]
