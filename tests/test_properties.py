"""The language of relational properties, and the presets."""

import subprocess

import pytest
from declarations import outcome

from gitverify.errors import UsageError
from gitverify.schedule.request import Request

SOURCE = """
#include <string.h>
#define LIMIT 100
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
struct point { int x, y; };
struct other { int z; };
typedef const struct point fixed_point;
static const int steps[3] = {1, 5, 9};
int level, counter;
unsigned key;
int elsewhere(int);
int clamp(int x) { return x < 0 ? 0 : x > LIMIT ? LIMIT : x; }
int half(int x) { return x / 2; }
int ratio(int a, int b) { return a / b; }
int step(int i) { return steps[i]; }
int next(int x) { return x + counter++; }
int take(struct point *p) { int x = p->x; p->x = 0; return x; }
int first(const int *a) { return a[0]; }
int *at(int *a, int i) { return a + i; }
struct point flip(struct point p) { struct point q = {p.y, p.x}; return q; }
int is_small(int x) { return 0 <= x && x < 3; }
int rounds(int n) { int s = 0; for (int i = 0; i < n; i++) s += 2; return s; }
int broken(int x) { int zero = 0; return x / zero; }
int larger(int a, int b) { return LARGER(a, b); }
double halved(double x) { return x / 2; }
double sum(double a, double b) { return a + b; }
int by_x(const void *l, const void *r) {
    const struct point *a = l, *b = r;
    return (a->x > b->x) - (a->x < b->x);
}
int by_difference(const struct point *a, const struct point *b) { return a->x - b->x; }
int never_equal(int a, int b) { return a < b ? -1 : 1; }
int roughly(const short *a, const short *b) { return *a < *b - 1 ? -1 : *b < *a - 1; }
unsigned masked(unsigned shown, unsigned hidden) { return (shown ^ hidden) ^ hidden; }
unsigned leaky(unsigned shown, unsigned hidden) { return shown + (hidden == 77); }
void report(struct point *out, int hidden) { out->y = hidden > 0; }
void wipe(struct point *out, int hidden) { out->y = hidden; out->y = 0; }
unsigned keyed(unsigned x) { return x ^ (key & 4); }
"""


@pytest.mark.parametrize(
    ("forall", "requires", "ensures", "truth"),
    [
        ("int a, int b", "a <= b", "clamp(a) <= clamp(b)", "holds"),
        ("int a, int b", "a < b", "clamp(a) < clamp(b)", "fails"),
        ("int x", None, "LARGER(clamp(x), 0) <= LIMIT", "holds"),
        ("int x", None, "clamp(clamp(x)) == clamp(x)", "holds"),
        ("int x", None, "half(half(x)) == half(x)", "fails"),
        ("int x", None, "sign(half(x)) == sign(x)", "fails"),
        ("int i", "is_small(i)", "step(i) % 4 == 1", "holds"),
        ("int n", "n >= 0", "rounds(n) == 2 * n", "holds"),
        (None, None, "step(1) == steps[1]", "holds"),
        ("int x", None, "clamp(x) != level", "fails"),
        # A call that C does not make cannot take an input out of account.
        ("int a, int b", None, "b == 0 ? a != 7 : ratio(0, b) == 0", "fails"),
        ("int b", None, "b != 0 && ratio(0, b) == 0", "fails"),
        ("int b", None, "ratio(0, b) == 0 && b != 0", "holds"),
        # No run sees what another did.
        (
            "struct point p",
            None,
            "take(&p) == p.x && take(&p) == take(at(&p.x, 0) ? &p : 0)",
            "holds",
        ),
        ("int x", None, "next(next(x)) == x + 2 * counter", "holds"),
        ("int x", None, "next(next(x)) == x", "fails"),
        ("struct point p", "take(&p) == 3", "p.x == 3", "holds"),
        ("struct point p", None, "flip(p).x == p.y && flip(flip(p)).x == p.x", "holds"),
        ("const int a[4], const int b[4]", None, "first(a) == first(b)", "fails"),
        ("int a[4]", None, "at(a, 3) - at(a, 1) == 2 && *at(a, 2) == a[2]", "holds"),
        ("struct point *p", None, "take(p) == p->x", "holds"),
        ("struct point *p", None, "take(p) == p->y", "fails"),
        ("char s[4]", "s[3] == 0", "strlen(s) < sizeof(s)", "holds"),
        ("double x", None, "halved(x) == halved(x)", "fails"),
    ],
)
def test_the_language(tmp_path, forall, requires, ensures, truth):
    found = outcome(tmp_path, SOURCE, forall=forall, requires=requires, ensures=ensures)
    assert found.truth == truth, found.reason
    assert (found.witness is not None) == (truth == "fails")


@pytest.mark.parametrize(
    ("preset", "function", "keys", "failure"),
    [
        ("comparator", "by_x", {"element": "struct point"}, None),
        ("comparator", "by_difference", {}, "never faults"),
        ("comparator", "by_difference", {"requires": "a->x >= 0 && b->x >= 0"}, None),
        ("comparator", "never_equal", {}, "antisymmetric"),
        ("comparator", "roughly", {}, "compare alike"),
        ("monotone", "clamp", {}, None),
        ("monotone", "ratio", {}, "never decreases"),
        ("injective", "clamp", {"requires": "0 <= x && x <= LIMIT"}, None),
        ("injective", "half", {}, "different results"),
        ("commutative", "larger", {}, None),
        ("commutative", "sum", {}, None),
        ("commutative", "ratio", {}, "order of the arguments"),
        ("idempotent", "clamp", {}, None),
        ("idempotent", "half", {}, "second application"),
        ("deterministic", "take", {}, None),
        ("deterministic", "next", {}, "earlier call"),
        ("noninterference", "masked", {"secret": ["hidden"]}, None),
        ("noninterference", "leaky", {"secret": ["hidden"]}, "no secret"),
        ("noninterference", "report", {"secret": ["hidden"]}, "no secret reaches `out`"),
        ("noninterference", "wipe", {"secret": ["hidden"]}, None),
        ("noninterference", "keyed", {"secret": ["level"]}, None),
        ("noninterference", "keyed", {"secret": ["key"]}, "no secret"),
    ],
)
def test_presets(tmp_path, preset, function, keys, failure):
    found = outcome(tmp_path, SOURCE, preset=preset, function=function, **keys)
    assert found.truth == ("fails" if failure else "holds"), found.reason
    assert not failure or failure in found.reason


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"ensures": "clam(x) > 0"}, "`ensures`: `clam` is not a function that a.c declares"),
        ({"ensures": "clamp(y) > 0"}, "`ensures`: `y` is not in `forall`"),
        ({"ensures": "elsewhere(x)"}, "`ensures`: `elsewhere` has no body"),
        ({"ensures": "clamp(x, x)"}, "`ensures`: `clamp` takes 1 argument, not 2"),
        ({"ensures": "take(x)"}, "`ensures`: `x` has the wrong type for `take`"),
        ({"forall": "struct other o", "ensures": "take(&o)"}, "`&o` has the wrong type"),
        ({"ensures": "clamp(x) >"}, "`ensures`: "),
        ({"ensures": ""}, "`ensures`: "),
        ({"ensures": "1); int y = (2"}, "`ensures`: its brackets"),
        ({"requires": "x > 0 &&"}, "`requires`: "),
        ({"requires": "x > 3 && is_small(x)"}, "`requires`: no input satisfies it"),
        ({"requires": "next(x) != x + counter"}, "`requires`: no input satisfies it"),
        ({"verifier": "best"}, "`verifier`: a relational property takes auto, "),
        ({"forall": "number x"}, "`forall`: `number` is not a type of a.c"),
        ({"forall": "int x, int x"}, "`forall`: `int x` needs a type and a name of its own"),
        ({"forall": "int x, int a[]"}, "`forall`: `int a[]` has no known size"),
        ({"forall": "int x, fixed_point p"}, "`forall`: `fixed_point p` is const"),
    ],
)
def test_a_mistake_names_the_property_and_the_key(tmp_path, keys, message):
    with pytest.raises(UsageError, match=r"\.gitverify\.toml: property `p`") as raised:
        outcome(tmp_path, SOURCE, **{"forall": "int x", "ensures": "clamp(x) >= 0", **keys})
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"preset": "monotone", "function": "clam"}, "a.c has no function `clam`"),
        ({"preset": "comparator", "function": "by_x"}, "`element`: say what `by_x` compares"),
        ({"preset": "comparator", "function": "clamp"}, "two like parameters"),
        ({"preset": "monotone", "function": "flip"}, "returns a number or a pointer"),
        ({"preset": "noninterference", "function": "keyed", "secret": ["y"]}, "`secret`: `y`"),
    ],
)
def test_a_preset_that_does_not_fit(tmp_path, keys, message):
    with pytest.raises(UsageError, match=message):
        outcome(tmp_path, SOURCE, **keys)


def test_faults_that_were_left_out_are_reported(tmp_path):
    found = outcome(tmp_path, SOURCE, forall="int b", ensures="ratio(0, b) == 0")
    assert found.truth == "holds"
    assert "divides by zero at a.c:14" in found.remarks[0]


def test_a_function_that_always_faults_proves_nothing(tmp_path):
    found = outcome(tmp_path, SOURCE, forall="int x", ensures="broken(x) == 3")
    assert (found.truth, "no input counts" in found.reason) == ("unknown", True)


def test_old_calls_the_parent(tmp_path):
    before, after = (
        f"static int g(int x) {{ return x / {n}; }} int f(int x) {{ return g(x); }}" for n in (4, 2)
    )
    keys = {"forall": "int x", "ensures": "f(x) >= old(f)(x)"}
    assert outcome(tmp_path, after, before, requires="x >= 0", **keys).truth == "holds"
    assert outcome(tmp_path, after, before, **keys).truth == "fails"
    assert outcome(tmp_path, after, **keys).truth == "unknown"
    mixed = {"forall": "int x", "ensures": "f(old(f)(x)) == x / 8"}
    assert outcome(tmp_path, after, before, **mixed).truth == "holds"
    assert outcome(tmp_path, after, after, **mixed).truth == "fails"


def test_a_witness_is_compiled_and_kept(tmp_path):
    keys = {"forall": "struct point p, int n", "requires": "n == 2 && p.x == 9"}
    ensures = "half(n) + clamp(n) != ratio(take(&p), 3)"
    found = outcome(tmp_path, SOURCE, None, Request(repro=tmp_path), ensures=ensures, **keys)
    assert (found.witness.inputs, found.witness.replayed) == ({"n": "2", "p.x": "9"}, "native")
    assert found.evidence[:2] == ["half(n) == 1", "clamp(n) == 2"]
    subprocess.run(["cc", "-w", found.witness.reproducer, "-o", tmp_path / "a", "-lm"], check=True)
    ran = subprocess.run([tmp_path / "a"], capture_output=True, text=True)
    assert (ran.returncode, "run2: result = 2" in ran.stdout) == (1, True)
