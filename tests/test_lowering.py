"""What lowering makes explicit: faults, orders, keys, inputs, and what it refuses."""

import pytest
from programs import program, run

from gitverify.c.libc import registry
from gitverify.c.lowering.models import TYPED_BY_HEADERS
from gitverify.errors import Unsupported, UsageError
from gitverify.ir.graph import (
    HALT,
    ORDER_PREFIX,
    Assume,
    Call,
    Check,
    Edge,
    Fault,
    Load,
    Store,
    operands,
)
from gitverify.ir.sorts import I32, INTEGER
from gitverify.ir.terms import address_of, var, variables
from gitverify.ir.validate import dump, problems

INT_MAX, INT_MIN = 2**31 - 1, -(2**31)
HEADERS = "".join(f"#include <{name}.h>\n" for name in ("assert", "stdlib", "string"))


def lowered(source, name="f", **settings):
    function = program(source, **settings).function(name)
    assert problems(function) == []
    return function


def actions(function, kind):
    return [action for action in function.actions() if isinstance(action, kind)]


def orders(function):
    read = variables(*[term for action in function.actions() for term in operands(action)])
    return {term.value for term in read if term.value.startswith(ORDER_PREFIX)}


@pytest.mark.parametrize(
    ("body", "clean", "faulty", "fault"),
    [
        ("return x + 1;", INT_MAX - 1, INT_MAX, Fault.OVERFLOW),
        ("return -x;", INT_MAX, INT_MIN, Fault.OVERFLOW),
        ("x--; return 0;", 0, INT_MIN, Fault.OVERFLOW),
        ("return abs(x);", -INT_MAX, INT_MIN, Fault.OVERFLOW),
        ("return x % -1;", 5, INT_MIN, Fault.OVERFLOW),
        ("unsigned short s = x; return s * s;", 46340, 46341, Fault.OVERFLOW),
        ("return 1u / x;", 1, 0, Fault.DIVISION),
        ("return 3 << x;", 31, 32, Fault.SHIFT),
        ("return 3L >> x;", 63, -1, Fault.SHIFT),
        ("return (float)x;", INT_MIN, INT_MAX, Fault.CONVERSION),
        ("return (unsigned char)(x / 2.0);", -1, -2, Fault.CONVERSION),
        ("return x / (double)x;", 1, 0, Fault.CONVERSION),
        ("struct { int a[2], b; } s = {0}; return s.a[x];", 1, 2, Fault.BOUNDS),
        ("int m[2][2] = {0}; return m[0][x];", 1, 2, Fault.BOUNDS),
        ("return __builtin_clz(x);", 1, 0, Fault.UNREACHABLE),
        ("assert(x > 1); return 0;", 2, 1, Fault.ASSERT),
        ("if (x) abort(); return 0;", 0, 1, Fault.ASSERT),
        ("__VERIFIER_assume(x); return 0;", 1, 0, Fault.ASSUMPTION),
        ("int y; if (x) y = 1; return y * 0;", 1, 0, Fault.UNINITIALISED),
        ("int y; (void)y; return x && y;", 0, 1, Fault.UNINITIALISED),
        ("int y; return x ? 1 : y;", 1, 0, Fault.UNINITIALISED),
        ("if (x) goto on; int y = 1; on: return y;", 0, 1, Fault.UNINITIALISED),
        ("for (;;) { int y; if (x < 2) y = 1; if (!(x += y)) return 0; }",
         -1, 1, Fault.UNINITIALISED),
    ],
)  # fmt: skip
def test_faults_begin_exactly_where_c_says(body, clean, faulty, fault):
    subject = program(f"{HEADERS}int f(int x) {{ {body} }}")
    assert problems(subject.function("f")) == []
    assert isinstance(run(subject, "f", clean), int)
    assert run(subject, "f", faulty) is fault


@pytest.mark.parametrize(
    "body",
    [
        "char c = x; c++; return c;",
        "return (x << 31) + 1u;",
        "return x / 0.0 > 1;",
        "int a[2]; return &a[x] == a + x;",
        "int y; if (x) y = 1; else y = 2; return y;",
        "return ((struct { int n; char rest[1]; } *)(long)x)->rest[5];",
    ],
)
def test_what_is_no_fault_has_no_check(body):
    assert actions(lowered(f"int f(int x) {{ {body} }}"), Check) == []


def test_other_integers():
    source = "int g; int f(int x) { g = x; return g * 4 / -1; }"
    assert run(program(source, integers="wrap"), "f", 2**29) == INT_MIN
    assert run(program(source, integers="unbounded"), "f", 2**40) == -(2**42)
    assert lowered(source, integers="unbounded").parameters[0].register.sort is INTEGER


def test_pure_conditions_are_one_term():
    assert len(lowered("int f(int a, int b) { return a && (b || a > 3) ? a : b; }").edges) == 3


@pytest.mark.parametrize(
    "expansion",
    [
        "assert(x >  (0))",
        '(void)((x > 0) || (__assert_fail("a", "b", 1, __func__), 0))',
        'x > 0 ? (void)0 : __assert_rtn(__func__, "b", 1, "a")',
    ],
)
def test_an_assert_keeps_only_its_condition(expansion):
    function = lowered(f"{HEADERS}void f(int x) {{ {expansion}; }}")
    assert [check.text for check in actions(function, Check)] == ["x > 0"]
    assert '"' not in dump(function)


@pytest.mark.parametrize(
    ("statement", "is_open"),
    [
        ("return g() + h();", True),
        ("return two(g(), *p);", True),
        ("p[*p] = g();", True),
        ("return *v - *v;", True),
        ("*p = g();", False),
        ("*p += g();", False),
        ("return g() && h();", False),
        ("return two(g(), table[1]);", False),
        ("return strlen((char *)p) + *p;", False),
    ],
)
def test_unsequenced_operands_take_both_orders(statement, is_open):
    declarations = "int g(void), h(void), two(int, int); const int table[2] = {1, 2};"
    function = lowered(f"{HEADERS}{declarations} int f(int *p, volatile int *v) {{ {statement} }}")
    assert bool(orders(function)) == is_open


def test_swapped_operands_do_not_share_an_order():
    first, second = (
        lowered(f"int g(); int f(int *p) {{ return {e}; }}") for e in ("g() + *p", "*p + g()")
    )
    assert orders(first).isdisjoint(orders(second))


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("x = x++;", "sequence point"),
        ("return x++ + x;", "sequence point"),
        ("_Complex double z = x;", "_Complex"),
        ("int v __attribute__((vector_size(16))); return v[0];", "vector"),
        ("return vfork();", "returns twice"),
        ("return missing;", "not declared"),
        ("return x +;", "cannot be parsed"),
        ("return __builtin_apply_args() != 0;", "builtin"),
        ('asm goto("" :::: out); out:;', "asm goto"),
    ],
)
def test_what_is_not_modelled_costs_only_its_function(body, reason):
    subject = program(f"int good(void) {{ return 1; }}\nint f(int x) {{\n{body}\n}}")
    with pytest.raises(Unsupported, match=reason) as raised:
        subject.function("f")
    assert (raised.value.file, raised.value.line) == ("a.c", 3)
    assert run(subject, "good") == 1


def test_an_unmodelled_member_does_not_spoil_its_struct():
    function = lowered(
        "struct s { _Complex double z; int n; }; int f(struct s *p) { return p->n; }"
    )
    assert [load.access.within for load in actions(function, Load)] == [(16, 24)]


def test_a_long_else_if_chain():
    chain = " else ".join(f"if (x == {n}) return {2 * n};" for n in range(1500))
    assert run(program(f"int f(int x) {{ {chain} return -1; }}"), "f", 1499) == 2998


def test_parameters_and_results():
    function = lowered(
        "struct p { int x, y; struct p *next; };"
        "struct p f(const char key[static restrict 32], struct p at, ...) { if (at.x) return at; }"
    )
    key, *fields = function.parameters
    assert (key.length, key.read_only, key.restrict) == (32, True, True)
    assert [p.path for p in fields] == [r.path for r in function.results] == [".x", ".y", ".next"]
    assert fields[2].type.target is function.signature.result
    assert function.returned and function.rest
    assert lowered("int main(void) { }", "main").returned is None


def test_volatile_accesses_are_kept():
    function = lowered("void f(volatile int *p, int *q) { (void)*p; (void)*q; *p = 1; }")
    assert [action.access.volatile for action in actions(function, Load | Store)] == [True, True]


def test_a_body_less_noreturn_call_halts():
    function = lowered("_Noreturn void die(void); int f(void) { die(); return 1; }")
    assert [edge.target for edges in function.edges for edge in edges] == [HALT]


def test_asm_is_known_by_all_that_it_says():
    statements = ['asm("nop" : "=r"(x))', 'asm volatile("nop" : "=r"(x))', 'asm("nop" : "=a"(x))']
    statements.append('asm("nop" : "=r"(x) :: "memory")')
    calls = [actions(lowered(f"int f(int x) {{ {s}; return x; }}"), Call)[0] for s in statements]
    assert len({call.callee for call in calls}) == len(statements)
    assert calls[0].targets == (var("x", I32),)


def test_names_are_linked_across_files():
    subject = program(
        {
            "a.c": f"{HEADERS}extern const int table[]; int g(void);"
            'int f(void) { return table[1] + g() + strlen("abc"); }',
            "b.c": "const int table[] = {1, 20};\nint g(void) { return 300; }\n"
            "unsigned long strlen(const char *s) { return 4000; }\n",
        }
    )
    assert run(subject, "f") == 4320
    assert subject.variable("table").type.length == 2
    assert subject.variable("g") is None


def test_a_namesake_of_a_libc_function_is_not_modelled():
    function = lowered('void log(const char *); void f(void) { log("x"); }')
    assert actions(function, Call)[0].callee is address_of("log")


def test_renames_carry_static_locals():
    source = "static int new(void) { static int n = 7; return n; } int f(void) { return new(); }"
    subject = program(source, {"a.c:new": "a.c:old"})
    assert subject.variable("a.c:old.n").image.data == b"\7\0\0\0"
    assert actions(subject.function("f"), Call)[0].callee is address_of("a.c:old")
    assert "a.c:old" in subject.excerpt(["f", "a.c:old"], [], "new_").names


def test_any_version_can_answer_for_a_string():
    key = actions(lowered(r'void g(); void f(void) { g("a\"\\\xe9:.\n"); }'), Call)[0].arguments[0]
    assert program("").variable(key.value).image.data == b'a"\\\xe9:.\n\0'


def test_every_model_can_be_called_through_a_pointer():
    subject = program("")
    for name in registry.names().difference(TYPED_BY_HEADERS):
        assert problems(subject.function(f"libc:{name}")) == [], name


def test_a_condition_sees_parameters_and_macros():
    subject = program("#define LIMIT 4\ntypedef unsigned u; void f(int n) { }")
    condition = subject.condition("f", "(u)n < LIMIT")
    assert [run(subject, condition, n) for n in (3, 4, -1)] == [1, 0, 0]
    for mistake in ("", "m > 0", "n >", "n); int y = (1", "n // why"):
        with pytest.raises(UsageError, match="requires"):
            subject.condition("f", mistake)


def test_the_validator_finds_broken_graphs():
    function = lowered("int f(int x) { return x; }")
    action, target, *place = function.edges[0][0]
    for broken, complaint in [
        (action._replace(value=var("y", I32)), "may not have been assigned"),
        (action._replace(value=address_of("g")), "wrong sorts"),
        (Assume(var("x", I32)), "without an alternative"),
    ]:
        function.edges[0] = [Edge(broken, target, *place)]
        assert complaint in problems(function)[0]
