"""The provers prove each pair, with no fuzzer before them, and none proves its broken twin."""

from contextlib import nullcontext

import pytest
from pair_files import HEADERS, PAIRS, climb, versions_of

from gitverify.effort import Effort
from gitverify.engines.guess import equalities
from gitverify.engines.prover import Prover
from gitverify.ir.terms import FALSE
from gitverify.kernel.induction import Claim, Induction
from gitverify.kernel.product import Product, Unproved
from gitverify.schedule.ladder import Ladder
from gitverify.semantics.symbolic.flow import prepare
from gitverify.semantics.symbolic.inline import Policy

PROVED = ("equivalent", "fixed")
PATIENT = 30


def having(*versions):
    return [(name, version) for name in PAIRS for version in versions if version in PAIRS[name]]


@pytest.mark.parametrize(("name", "version"), having("new"))
def test_lockstep_proves(name, version):
    verdict = climb(PAIRS[name]["old"], PAIRS[name][version], Ladder.prove, PATIENT, "lockstep")
    assert verdict.verdict in PROVED, verdict.reason


@pytest.mark.parametrize(("name", "version"), having("broken", "unprovable"))
def test_no_prover_proves_the_twin(name, version):
    verdict = climb(PAIRS[name]["old"], PAIRS[name][version], Ladder.prove, 1)
    assert verdict.verdict not in PROVED


@pytest.mark.parametrize(("name", "version"), having("broken"))
def test_the_twin_is_refuted(name, version):
    verdict = climb(PAIRS[name]["old"], PAIRS[name][version], Ladder.refute, PATIENT)
    assert verdict.verdict in ("changed", "regression")
    assert verdict.witness.replayed


def test_the_solver_alone_finds_a_magic_value():
    old = "int f(unsigned long x) { return x * 0x2545F4914F6CDD1Dul == 77; }"
    new = "int f(unsigned long x) { return 0; }"
    verdict = climb(old, new, Ladder.refute, PATIENT, "bounded")
    assert int(verdict.witness.inputs["x"], 0) * 0x2545F4914F6CDD1D % 2**64 == 77


def test_a_bound_is_a_proof_only_when_it_covers_every_run():
    loop = "int f(unsigned n) {{ int c = 0; for (n {}; n; n--) c++; return c {}; }}"
    covered = climb(
        loop.format("&= 7", ""), loop.format("&= 7", "& 7"), Ladder.refute, PATIENT, "bounded"
    )
    assert (covered.verdict, covered.method) == ("equivalent", "bounded")
    beyond = climb(
        loop.format("&= 1023", ""), loop.format("&= 1023", "& 511"), Ladder.refute, 2, "bounded"
    )
    assert beyond.verdict == "unknown"


def test_an_overflow_that_cannot_be_ruled_out_is_named():
    old, new = "int f(int a, int b) { return a; }", "int f(int a, int b) { return a + b - b; }"
    verdict = climb(old, new, Ladder.prove, PATIENT, "lockstep")
    assert verdict.reason.startswith("the values agree") and verdict.reason.endswith("overflows")


@pytest.mark.parametrize("verifier", ["lockstep", "horn"])
@pytest.mark.parametrize("integers", ["wrap", "unbounded"])
def test_other_integers_have_no_overflow(integers, verifier):
    old = "int f(int n, int c) { int x = 0; for (int i = 0; i < n; i++) x += c; return x; }"
    new = "int f(int n, int c) { int x = 0; for (int i = 0; i < n; i++) x -= -c; return x; }"
    assert climb(old, new, Ladder.prove, PATIENT, verifier, integers=integers).verdict in PROVED
    assert climb(old, new, Ladder.refute, PATIENT).verdict == "changed"


def test_a_counter_that_wraps_is_still_a_counter():
    old = "int f(int n, int c) { int x = 0; for (int i = 0; i < n; i++) x += 3 * i + c; return x; }"
    new = "int f(int n, int c) { int x = 0; for (int i = 0; i < n; i++) x += c, c += 3; return x; }"
    assert climb(old, new, Ladder.prove, PATIENT, "lockstep", integers="wrap").verdict in PROVED


def test_wrapping_is_not_mathematics():
    old, new = "int f(int x) { return x + 1 > x; }", "int f(int x) { return 1; }"
    assert climb(old, new, Ladder.prove, PATIENT, integers="unbounded").verdict in PROVED
    assert climb(old, new, Ladder.refute, PATIENT, integers="wrap").verdict == "changed"


def test_an_old_version_that_is_never_clean_proves_nothing():
    old, new = "int f(int x) { return x / (x - x); }", "int f(int x) { return 1; }"
    verdict = climb(old, new, Ladder.prove, PATIENT)
    assert verdict.verdict == "unknown" and "no input counts" in verdict.reason


def test_a_strategy_cannot_smuggle_in_a_false_invariant():
    def insisting(product, ready):
        induction = Induction(product, [cursors[0] for cursors in ready], [1] * len(ready))
        induction.prove([*equalities(induction), Claim(FALSE)])

    source = (
        "unsigned f(int n) {{ unsigned x = 0; for (int i = 0; i < n; i++) x += {}; return x; }}"
    )
    for step, is_proved in ((2, True), (3, False)):
        with versions_of(source.format("1 + 1"), source.format(step)) as versions:
            problem = versions.problem(*versions.functions("f", "f"), lambda key: True)
            flows = prepare(problem, [Policy(lambda key: False)] * 2, versions.effects)
            product = Product(problem, flows, Effort(PATIENT))
            product.execute(insisting)
            with nullcontext() if is_proved else pytest.raises(Unproved):
                product.conclude()


def machine(edit):
    arms = "".join(
        f"case {n}: if (s->n > {n}) step(s, {n}); state = next(s); s->n ^= {n}; break;\n"
        for n in range(120)
    )
    return f"""{HEADERS}struct s {{ unsigned n; }};
    void step(struct s *, int); int next(struct s *);
    int f(struct s *s, int state) {{
        char line[8] = "";
        for (;;) switch (state) {{
            {arms}case 200: {edit}; state = next(s); break;
            default: return line[state & 7];
        }}
    }}"""


def test_one_edit_in_a_large_function_is_proved_by_its_region():
    old = machine("line[s->n % 8] = 1")
    verdict = climb(old, machine("unsigned at = s->n & 7; line[at] = 1"), Ladder.prove, PATIENT)
    assert (verdict.verdict, verdict.method) == ("equivalent", "regions")
    for edit in ("line[s->n % 4] = 1", "line[s->n % 8] = 1; s->n = 0", "return 0"):
        assert climb(old, machine(edit), Ladder.prove, 1.5).verdict not in PROVED


def test_a_nonlinear_guard_is_rewritten_and_named():
    loop = """unsigned f(unsigned n) {{
        unsigned i = 0, sum = 0, hash = 7;
        while ({}) {{ i++; sum += i * i * i * i; hash = hash * 31 ^ i; }}
        return hash;
    }}"""
    old = loop.format("30*sum - 6*i*i*i*i*i - 15*i*i*i*i - 10*i*i*i + 2*i < n")
    new = loop.format("i < n")
    verdict = climb(old, new, Ladder.prove, PATIENT)
    assert verdict.verdict in PROVED
    assert any("was read as `i < n`" in remark for remark in verdict.remarks)
    with versions_of(old, new) as versions:
        problem = versions.problem(*versions.functions("f", "f"), lambda key: True)
        assert Prover(problem, versions.effects).thoroughly(Effort(1)) is None


@pytest.mark.parametrize(("name", "version"), having("new"))
def test_no_witness_contradicts_a_proof(name, version):
    verdict = climb(PAIRS[name]["old"], PAIRS[name][version], Ladder.refute, 0.05)
    assert verdict.verdict == "unknown", verdict.reason


def test_a_side_effect_in_a_parameter_is_not_ignored():
    old, new = "int f(int n, int a[n++]) { return n; }", "int f(int n, int a[n]) { return n; }"
    assert "side effect" in climb(old, new, Ladder.prove, PATIENT).reason
