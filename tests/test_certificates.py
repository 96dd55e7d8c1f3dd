"""The checker accepts a sound invariant, rank, rewrite or witness, and refuses a corrupt one."""

from contextlib import suppress

import pytest
from findings import PATIENT, problem, search
from pair_files import versions_of
from programs import program

from gitverify.effort import Effort
from gitverify.engines.guess import equalities
from gitverify.engines.linearize.guards import find_guards
from gitverify.ir.integers import add, bit_not, eq, lt, mul, sub
from gitverify.ir.sorts import U32
from gitverify.ir.terms import FALSE, const, or_, var
from gitverify.kernel.confirmation import confirm
from gitverify.kernel.induction import Claim, Induction
from gitverify.kernel.product import Product, Unproved
from gitverify.kernel.rewrites import Validator
from gitverify.kernel.segments import Segments
from gitverify.semantics.symbolic.flow import prepare
from gitverify.semantics.symbolic.inline import Policy

ZERO, ONE, TWO = (const(value, U32) for value in range(3))
N = var("input:0", U32)


def is_proved(old, new, summarise):
    """`summarise` is given the product and the waiting loops, and makes the only moves."""

    def strategy(product, ready):
        cursors = [cursors[0] for cursors in ready]
        if not any(map(product.drop_if_unreachable, cursors)):
            summarise(product, cursors)

    with versions_of(old, new) as versions, suppress(Unproved):
        question = versions.problem(*versions.functions("f", "f"), lambda key: True)
        flows = prepare(question, [Policy(lambda key: False)] * 2, versions.effects)
        product = Product(question, flows, Effort(PATIENT))
        product.execute(strategy)
        product.conclude()
        return True
    return False


def symbols(induction, member=0):
    return {c.register.value: c.symbol for c in induction.components if c.member == member}


def function(body):
    return f"unsigned f(unsigned n) {{ unsigned i = 0, x = 0; {body} }}"


@pytest.mark.parametrize(
    ("result", "claim", "expected"),
    [
        ("2 * n", lambda i, x: Claim(mul(i, TWO), x), True),
        ("2 * n", lambda i, x: Claim(eq(x, mul(i, TWO))), True),
        ("n", lambda i, x: Claim(i, x), False),  # It holds on entry, and is not preserved.
        ("2 * n + 1", lambda i, x: Claim(add(mul(i, TWO), ONE), x), False),  # The reverse.
        ("2 * n + 1", lambda i, x: Claim(FALSE), False),
        ("0", lambda i, x: Claim(x, x), False),
    ],
)
def test_an_invariant(result, claim, expected):
    def summarise(product, cursors):
        induction = Induction(product, cursors, [1])
        induction.prove([claim(**symbols(induction))])

    old = function("for (; i != n; i++) x += 2; return x;")
    assert is_proved(old, function(f"return {result};"), summarise) is expected


@pytest.mark.parametrize(
    ("loop", "rank", "expected"),
    [
        ("while (i < n) i++;", lambda i: [sub(N, i)], True),
        ("while (i < n) i++;", lambda i: [ONE, bit_not(i)], True),
        ("while (i < n) i++;", lambda i: [i], False),
        ("while (i < n) i++;", lambda i: [i, bit_not(i)], False),
        ("while (i < n) i++;", lambda i: [], False),
        ("while (i <= n) i++;", lambda i: [sub(N, i)], False),
        ("while (i != n) i += 2;", lambda i: [sub(N, i)], False),
        ("while (i < n) i |= 1;", lambda i: [bit_not(i)], False),
    ],
)
def test_a_rank(loop, rank, expected):
    def summarise(product, cursors):
        induction = Induction(product, cursors, [1])
        induction.prove([], lambda last: [[rank(symbols(induction)["i"])]])

    assert is_proved(function("return 0;"), function(f"{loop} return 0;"), summarise) is expected


def test_a_rank_cannot_name_an_inner_loops_variable():
    """`x - i` falls to zero in each iteration, but `x` is another number in the next."""

    def summarise(product, cursors):
        induction = Induction(product, cursors, [1])
        own, inner = symbols(induction), var("x~2.0", U32)
        rank = sub(inner, own["i"]) if "i" in own else sub(ONE, own["x"])
        induction.prove([], lambda last: [[[rank]]])

    new = function("while (n) { for (x = i + 1; x < 1; x++); if (x == i) break; i = x; } return 0;")
    assert not is_proved(function("return 0;"), new, summarise)


def test_an_invariant_cannot_name_an_inner_loops_variable():
    """`x == 0 || x == i` seems preserved, if `i` is taken for the same in every iteration."""

    def summarise(product, cursors):
        induction = Induction(product, cursors, [1])
        own, inner = symbols(induction), var("i~2.0", U32)
        is_outer = "x" in own
        induction.prove([Claim(or_(eq(own["x"], ZERO), eq(own["x"], inner)))] if is_outer else [])

    loop = "for (unsigned k = 1;; k++) { for (i = 0; i != k; i++); if (x && x != i) return 1;"
    old = function(f"{loop} if (k == n) return 0; x = i; }}")
    assert not is_proved(old, function("return 0;"), summarise)


@pytest.mark.parametrize(
    ("step", "strides", "expected"), [("i++", [1, 1], True), ("i |= 1", [0, 1], False)]
)
def test_a_loop_that_stands_still_lends_no_termination(step, strides, expected):
    def summarise(product, cursors):
        induction = Induction(product, cursors, strides[: len(cursors)] if cursors[1:] else [1])
        induction.prove(equalities(induction))

    old, new = (function(f"while (i < n) {each}; return 0;") for each in ("i++", step))
    assert is_proved(old, new, summarise) is expected


def test_a_rewrite():
    loop = "for (; x - i * i + i < n; i++) x += 2 * i + 1; return i;"
    graph = program(function(loop)).function("f")
    (guard,) = find_guards(graph)
    i, x, n = (var(name, U32) for name in "ixn")

    def agrees(claim, rewritten):
        validator = Validator(Segments(graph, [guard.node], Effort(PATIENT)), Effort(PATIENT))
        validator.establish({cut: [claim] for cut in validator.invariants})
        lemma = eq(add(sub(x, mul(i, i)), i), rewritten.args[0])
        return validator.agree(guard.node, guard.term, rewritten, [lemma])

    assert agrees(eq(x, mul(i, i)), lt(i, n))
    assert not agrees(eq(x, mul(i, i)), lt(add(i, ONE), n))
    assert not agrees(eq(x, add(mul(i, i), ONE)), lt(add(i, ONE), n))
    assert not agrees(eq(x, add(mul(i, i), i)), lt(mul(i, TWO), n))


@pytest.mark.parametrize(("value", "verdict"), [(40, "changed"), (41, None), (0, "fixed")])
def test_a_witness(value, verdict):
    """At 0 the versions differ too, but the old one is not clean."""
    old, new = "int f(int x) { return 40 / x && x > 40; }", "int f(int x) { return !x || x == 40; }"
    question = problem(old, new)
    case = search(question).case.changing({("argument", 0): value})
    finding = confirm(question, case, Effort(PATIENT))
    assert (finding and finding.verdict) == verdict
