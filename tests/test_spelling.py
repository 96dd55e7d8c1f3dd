"""Terms read well as C, and the exact spelling computes their values under real compilers."""

import shutil
import subprocess

import pytest
from test_terms import SORTS, Generator

from gitverify.ir import floats
from gitverify.ir.integers import add, bitwise, cast, combine, div, eq, le, lt, mul, sub
from gitverify.ir.ranges import at_most
from gitverify.ir.sorts import F64, I32, I64, U8, U32, U64, integer
from gitverify.ir.spelling import c_expression, c_type
from gitverify.ir.terms import and_, const, not_, or_, var

i, j, k = (var(f"spelt_{name}#2@callee:1", I32) for name in "ijk")


def number(value):
    return const(value, I32)


@pytest.mark.parametrize(
    ("term", "text"),
    [
        (le(i, k), "i <= k"),
        (or_(not_(eq(i, number(0))), lt(number(3), j)), "i != 0 || j > 3"),
        (combine(I32, 0, [(i, -1), (j, 2)]), "2*j - i"),
        (le(sub(i, j), sub(number(0), k)), "i + k <= j"),
        (lt(add(i, number(5)), j), "i + 5 < j"),
        (lt(i, number(1)), "i <= 0"),
        (le(number(0), i), "i >= 0"),
        (lt(i, number(10)), "i < 10"),
        (at_most(i, cast(j, I64), 4), "i < j + 5"),
        (mul(i, add(j, number(1))), "i*(j + 1)"),
        (div(i, mul(j, k)), "i / (j*k)"),
        (eq(bitwise("band", i, number(4)), number(0)), "(i & 4) == 0"),
        (cast(i, U8), "(unsigned char)i"),
        (and_(lt(i, j), or_(le(j, number(15)), lt(k, j))), "i < j && (j < 16 || k < j)"),
        (floats.sub(var("spelt_x", F64), floats.number(-0.5, F64)), "x + 0.5"),
    ],
)
def test_plain_spelling(term, text):
    assert c_expression(term).replace("spelt_", "") == text


def test_a_name_may_stand_for_any_subterm():
    area = mul(i, j)
    assert c_expression(lt(area, number(7)), {area: "area"}.get) == "area < 7"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_exact_spelling_computes_the_value(compiler, tmp_path):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    blocks = []
    for seed in range(500):
        generator = Generator(seed)
        term, value = generator.term(generator.random.choice(SORTS), 3)
        test, holds = generator.condition(2)
        (a, x), (b, y) = generator.term(I64, 1), generator.term(U32, 1)
        odd = integer(1 + seed % 40, bool(seed % 3))
        cases = [(term, value), (test, holds), (at_most(a, b, 2), x <= y + 2)]
        cases += [(cast(term, odd), odd.wrap(value))]
        lines = [
            f"volatile {c_type(name.sort)} {name.value} = {c_expression(held, exact=True)};"
            for name, held in generator.constants().items()
        ]
        lines += [
            f"if ((unsigned long long)({c_expression(t, exact=True)}) != {U64.wrap(v)}ull)"
            f' printf("{seed} ");'
            for t, v in cases
        ]
        lines.append(f"sink = {c_expression(div(term, term), exact=True)};")
        blocks.append("{" + "\n".join(lines) + "}")
    head = "int printf(const char *, ...); volatile int sink;"
    (tmp_path / "terms.c").write_text(f"{head} int main(void) {{ {''.join(blocks)} }}")
    traps = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error", "-w"]
    subprocess.run([compiler, *traps, "terms.c", "-o", "terms"], cwd=tmp_path, check=True)
    ran = subprocess.run([tmp_path / "terms"], capture_output=True, text=True, check=True)
    assert ran.stdout == ""
