"""CTL properties: their meaning, their proofs, their evidence and their errors."""

from random import Random

import pytest
from declarations import table
from kripke import Sample
from programs import program

from gitverify.effort import Effort
from gitverify.engines.temporal.search import Search
from gitverify.errors import Unsupported, UsageError
from gitverify.ir import ctl
from gitverify.ir.terms import const
from gitverify.kernel.temporal import Move, Reason, certifies, claim_for
from gitverify.program.marked import MarkedProgram
from gitverify.schedule.properties.task import Task
from gitverify.schedule.properties.temporal import check
from gitverify.schedule.request import Request
from gitverify.semantics.symbolic.scalars import scalar_graph
from gitverify.semantics.symbolic.system import System
from gitverify.settings import PropertySettings

HEAD = "int pick(void); void __VERIFIER_assume(int);\nint x, y;\n"
LOCK = "while (pick()) { x = 1; int n = pick(); while (n > 0) n--; x = 0; }"


def outcome(body, formula, integers="unbounded", head=HEAD, seconds=30):
    codebase = program(f"{head}void run(int a) {{\n{body}\n}}\n", integers=integers).codebase
    keys = {"preset": formula} if formula == "terminates" else {"ctl": formula}
    declared = PropertySettings(name="p", file="a.c", function="run", **keys)
    [found] = check(Task(declared, codebase, None, Request()), Effort(seconds))
    return found


def search_for(source, text):
    marked = MarkedProgram(program(source, integers="unbounded").codebase)
    formula = ctl.parse(text)
    texts = [part.text for part in ctl.subformulas(formula) if part.text]
    atoms = {a.name: scalar_graph(marked, a).function for a in marked.atoms("main", texts)}
    graph = scalar_graph(marked, marked.function("main"))
    return Search(System(graph.function, atoms, formula), formula)


@pytest.mark.parametrize("seed", range(40))
def test_it_agrees_with_explicit_model_checking(seed):
    sample = Sample(Random(seed))
    text, points = sample.formula(3)
    search = search_for(sample.source, text)
    walked = search.by_walks(Effort(30))
    assert search.by_abstraction(Effort(30)).holds == (sample.start in points)
    assert walked is None or walked.holds == (sample.start in points)


@pytest.mark.parametrize(
    ("body", "formula", "truth"),
    [
        (LOCK, "AG(x != 1 || AF(x == 0))", "holds"),
        (LOCK.replace("n--", "n -= pick() > 0"), "AG(x != 1 || AF(x == 0))", "fails"),
        (LOCK.replace("n--", "n -= pick() > 0"), "AG(x != 1 || EF(x == 0))", "holds"),
        # A step is a statement, however it is laid out.
        ("x = y = 1;", "AG(x == y)", "holds"),
        ("x = 1, y = 1;", "AX(x == 1 && y == 1)", "holds"),
        ("x = 1; y = 1;", "AG(x == y)", "fails"),
        ("if (a) x = 1;", "AX(x == 0) && EX(EX(x == 1)) && EX(AG(x == 0))", "holds"),
        # The moment of a choice matters, even where nothing visible happens.
        ("int c = pick(); y = 1; x = c > 0;", "EF(y == 0 && AF(x == 1))", "holds"),
        ("y = 1; x = pick() > 0;", "EF(x == 0 && AF(x == 1))", "fails"),
        # A cut path is neither a witness nor a counterexample.
        ("x = pick(); y = 1; __VERIFIER_assume(x > 0);", "AG(x >= 0)", "holds"),
        ("x = pick(); y = 1; __VERIFIER_assume(x > 0);", "EF(x < 0 || y > 1)", "fails"),
        ("x = 3; while (a > 0) a--; __VERIFIER_assume(a > 0);", "EF(x == 3)", "fails"),
        ("x = 1;", "AF(AG(x == 1)) && EF(EG(x == 1))", "holds"),
        # No walk is long or lucky enough for these.
        ("while (pick()) x++;", "EF(x == 123456) && EG(x < 5) && !AF(x > 0)", "holds"),
        ("for (;;) { x += y; y = pick(); }", "AG(EF(x >= 0))", "holds"),
        ("x = a; for (;;) { y = pick(); if (y == 3 * x + 77) x++; }", "AG(EF(x > 9))", "holds"),
        ("x = a; y = pick(); while (x > 0) x += y;", "EF(y > 0 && AG(x > 0))", "holds"),
        ("x = a; y = pick(); while (x > 0) x += y;", "AG(y >= 0 || AF(x <= 0))", "holds"),
        ("while (x < 1000) { x++; y += x; }", "EF(y == 500500)", "holds"),
        ("y = 900; while (y > 0) { y--; if (pick()) x++; }", "AG(x <= 900)", "holds"),
        ("y = pick(); while (a > 0) { a += y; y--; }", "terminates", "holds"),
        ("while (a > 0) if (y > 0) y--; else { a--; y = pick(); }", "terminates", "holds"),
        ("while (a != 0) a -= 2;", "terminates", "fails"),
        ("while (a > 1) a /= 2;", "terminates", "holds"),
    ],
)
def test_verdicts(body, formula, truth):
    assert outcome(body, formula).truth == truth


@pytest.mark.parametrize(
    ("body", "formula", "integers", "truth"),
    [
        ("for (unsigned u = a; u; u++) {}", "terminates", "c", "holds"),
        ("for (unsigned char u = 0; u <= 255; u++) {}", "terminates", "c", "fails"),
        ("for (int i = 0; i < a; i++) x = i;", "AG(x >= 0)", "c", "holds"),
        ("x = a; if (x > 0) y = x + 1;", "AG(y >= 0)", "wrap", "fails"),
        ("x = a; if (x > 0) y = x + 1;", "AG(y >= 0)", "unbounded", "holds"),
        ("x = a; if (x > 0) y = x + 1;", "AG(y >= 0)", "c", "unknown"),
        ("x = a;", "AG(x + 1 > x)", "c", "unknown"),
    ],
)
def test_machine_integers(body, formula, integers, truth):
    assert outcome(body, formula, integers).truth == truth


def test_a_fault_is_reported_whether_or_not_the_result_needs_it():
    blocked = outcome("x = 6 / a;", "AG(x <= 6)", "c")
    assert (blocked.truth, blocked.reason) == ("unknown", "a run divides by zero at a.c:4")
    assert blocked.evidence == ["- line 3: a is 0"]
    beside = outcome("x = 6 / a;", "EF(x == 6)", "c")
    assert beside.truth == "holds"
    assert "divides by zero at a.c:4" in beside.remarks[0]
    assert outcome("if (a > 0) x = 6 / a;", "EF(x == 6)", "c").remarks == []


def test_the_order_of_evaluation_is_not_a_choice():
    head = HEAD + "int set(void) { y = 1; return 0; }\n"
    assert outcome("x = y + set();", "EF(x == 1)", head=head).truth == "unknown"
    assert outcome("x = y + set();", "AG(x <= 1)", head=head).truth == "holds"


def test_structs_arrays_macros_and_fixed_pointers():
    head = """#define FULL 2
        enum { IDLE, BUSY }; struct { int state, slots[3]; } q = {.slots = {4, 5, 6}};
        static void enter(int *state) { *state = BUSY; }\n"""
    body = "enter(&q.state); for (int i = 0; i <= FULL; i++) q.slots[i] = 0; q.state = IDLE;"
    formula = "q.slots[FULL] == 6 && AG(q.state != BUSY || AF(q.state == IDLE && !q.slots[FULL]))"
    assert outcome(body, formula, "c", head).truth == "holds"


@pytest.mark.parametrize(
    ("head", "body", "cause"),
    [
        ("", "if (a) { run(a - 1); x++; }", "recursion"),
        ("", "*(a ? &x : &y) = 1;", "pointer whose target varies"),
        ("void fill(int *);", "fill(&x);", "an address is passed"),
        ("void fill(long);", "fill((long)&x);", "an address is passed"),
        ("volatile int port;", "x = port;", "volatile"),
        ("extern int far;", "x = far;", "no definition"),
    ],
)
def test_what_cannot_be_modelled(head, body, cause):
    with pytest.raises(Unsupported, match=cause):
        outcome(body, "AG(x == 0)", head=HEAD + head)


def test_a_bool_is_drawn_as_0_or_1():
    head = "_Bool toss(void); _Bool coin;\n"
    found = outcome("coin = toss();", "EF(coin)", "c", head)
    assert found.evidence[1] == "- line 3: toss() is 1"


def test_output_to_a_stream_is_no_obstacle():
    body = 'for (x = 0; x < a; x++) fprintf(stderr, "%d", x);'
    assert outcome(body, "terminates", "c", "#include <stdio.h>\n" + HEAD).truth == "holds"


def test_evidence():
    held = outcome(LOCK, "AG(x != 1 || AF(x == 0))")
    assert "- line 4: ranking function n" in held.evidence
    lasso = outcome("x = 1;\nwhile (pick() == 2) {}\nx = 0;", "AG(AF(x == 0))")
    assert lasso.reason == "its negation is proved: EF(EG(!(x == 0)))"
    assert lasso.evidence[-2:] == [
        "- reaches line 5 with x == 1, and returns there forever by:",
        "- line 5: pick() is 2",
    ]


def test_a_program_without_paths_is_remarked_on():
    assert "no paths" in outcome("__VERIFIER_assume(a != a);", "AG(x == 7)").remarks[0]


def test_a_nonlinear_guard_is_rewritten():
    body = "int n = 0, s = 0; while (n * n - s + n < a) { s += 2 * n + 1; n++; } x = 1;"
    found = outcome(body, "AF(x == 1)")
    assert found.truth == "holds"
    assert "is proved to be `n < a`" in found.remarks[0]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("AG(x == 1", "column 3 .* never closed"),
        ("AG(x))", "column 6 .* closes nothing"),
        ("AG(x) &&", "column 9 .* missing"),
        ("AU(x)", "AU takes two operands"),
        ("AF(x) == 1", "column 1 .* can only be combined"),
        ("x ? AF(y) : 1", "column 3"),
        ("AG(a > 0)", "a is not a file-scope variable"),
        ("AG(x = 1)", "assigns or calls"),
        ("AG(y) || AG(x +)", "`x \\+` is not a C expression"),
    ],
)
def test_mistakes(formula, message):
    with pytest.raises(UsageError, match=message):
        outcome("x = a;", formula)


def _forgeries(certificate):
    for formula, reasons in certificate.items():
        for region, (move, rank) in reasons.items():
            changes = [{r: reason for r, reason in reasons.items() if r != region}]
            if move and region in move.successors and formula.kind == "U":
                changes.append({**reasons, region: Reason(move, rank[:1])})
            if move and move.choices and region in move.successors:
                zeros = tuple(const(0, choice.sort) for choice in move.choices)
                changes.append({**reasons, region: Reason(Move(zeros, move.successors), rank)})
            if move:
                changes.append({**reasons, region: Reason(move._replace(successors=()), rank)})
            yield from ({**certificate, formula: change} for change in changes)


def test_the_checker_refuses_each_damaged_certificate():
    text = "AG(EF(x <= 0))"
    search = search_for(HEAD + "int main() { x = pick(); while (x > 0) if (pick()) x--; }", text)
    system, certificate = search.system, search.by_abstraction(Effort(30)).certificate
    claim = claim_for(system, ctl.parse(text))
    assert certifies(system, claim, certificate, Effort(30))
    verdicts = [certifies(system, claim, each, Effort(30)) for each in _forgeries(certificate)]
    assert len(verdicts) > 10
    assert not any(verdicts)


def test_a_commit_that_breaks_a_formula_fails_the_gate(repo):
    source = f"{HEAD}int main(void) {{ {LOCK} }}\n"
    settings = table(function="main", ctl="AG(x != 1 || AF(x == 0))")
    repo.commit({".gitverify.toml": settings, "a.c": source})
    repo.commit({"a.c": source.replace("x = 0;", "if (n == 0) x = 0;")})
    [entry] = repo.report("HEAD")[-1]["properties"]
    assert (entry["old"], entry["new"]) == ("holds", "fails")
