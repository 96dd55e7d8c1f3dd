"""Cost follows the edit: which files are opened, and what induction may conclude without them."""

import re
import shutil

import pytest

BYSTANDERS = {
    f"src/other{n}.c": f'#include "lib.h"\nint other{n}(int x) {{ return x; }}\n' for n in range(9)
}
HEADER = "#define SCALE 2\nint left(int);\nint right(int);\nint deep(int);\n"
LIBRARY = BYSTANDERS | {
    "src/lib.h": HEADER,
    "src/left.c": '#include "lib.h"\nint left(int x) { return deep(x) & 3; }\n',
    "src/right.c": '#include "lib.h"\nint right(int x) { return x / SCALE; }\n',
    "src/deep.c": '#include "lib.h"\nint deep(int x) { return x ^ 1; }\n',
}


def top(body):
    return {"src/top.c": f'#include "lib.h"\nint top(int x) {{ {body} }}\n'}


@pytest.fixture
def opened(repo, tmp_path):
    """Gives the units that the compiler has been asked to preprocess."""
    log, compiler = tmp_path / "log", tmp_path / "logging-cc"
    copy = f'for a; do case "$a" in *src/*.c) cat "$a" >>{log};; esac; done'
    compiler.write_text(f'#!/bin/sh\n{copy}\nexec {shutil.which("cc")} "$@"\n')
    compiler.chmod(0o755)
    repo.git("config", "verify.cc", str(compiler))
    return lambda: {f"{name}.c" for name in re.findall(r"int (\w+)\(int x\)", log.read_text())}


def entries(repo, *options):
    return {each["name"]: each for each in repo.report("HEAD", *options)[0]["functions"]}


def test_a_proof_opens_no_callee(repo, opened):
    repo.commit(LIBRARY | top("return left(x) & right(x) & 6;"))
    repo.commit(top("return left(x) & right(x) & 14 & 7;"))
    assert repo.verdicts("HEAD") == {"top": "equivalent"}
    assert opened() == {"top.c"}


def test_a_witness_opens_the_callees_on_its_path_alone(repo, opened):
    repo.commit(LIBRARY | top("return x > 9 ? right(x) : left(x) + 1;"))
    repo.commit(top("return x > 9 ? right(x) : left(x) + 2;"))
    found = entries(repo, "--verifier=auto")["top"]
    assert (found["verdict"], found["witness"]["replayed"]) == ("changed", "native")
    assert {"top.c", "left.c", "deep.c"} <= opened()
    assert not any(name.startswith("other") for name in opened())


def test_a_result_that_the_callee_cannot_give_is_no_witness(repo):
    repo.commit(LIBRARY | top("return left(x) > 3 ? -1 : 0;"))
    repo.commit(top("left(x); return 0;"))
    assert repo.verdicts("HEAD") == {"top": "equivalent"}


def test_a_header_edit_reads_the_units_that_use_it(repo, opened):
    repo.commit(LIBRARY)
    repo.commit({"src/lib.h": HEADER.replace("SCALE 2", "SCALE 0")})
    assert repo.verdicts("HEAD") == {"right": "regression"}
    assert opened() == {"right.c"}


def test_a_header_edit_reaches_a_use_that_is_pasted_together(repo):
    pasting = '#include "lib.h"\n#define GET(n) SC##n\nint pasted(int x) { return x / GET(ALE); }\n'
    repo.commit(LIBRARY | {"src/pasted.c": pasting})
    repo.commit({"src/lib.h": HEADER.replace("SCALE 2", "SCALE 0")})
    assert repo.verdicts("HEAD") == {"right": "regression", "pasted": "regression"}


@pytest.mark.parametrize(("body", "verdict"), [("1 ^ x", "equivalent"), ("x ^ 2", "changed")])
def test_a_proof_stands_only_if_the_edits_below_it_do(repo, body, verdict):
    repo.commit(LIBRARY | top("return left(x) & 3;"))
    deep = {"src/deep.c": LIBRARY["src/deep.c"].replace("x ^ 1", body)}
    repo.commit(deep | top("int r = left(x); return r & 7 & 11;"))
    assert repo.verdicts("HEAD") == {"deep": verdict, "top": verdict}
    assert repo.verdicts("HEAD", "--function=top") == {"top": verdict}


def test_an_edit_that_is_out_of_reach_takes_no_proof_back(repo):
    repo.commit(LIBRARY | top("return right(x) & 3;"))
    deep = {"src/deep.c": LIBRARY["src/deep.c"].replace("x ^ 1", "x ^ 2")}
    repo.commit(deep | top("int r = right(x); return r & 7 & 11;"))
    assert repo.verdicts("HEAD") == {"deep": "changed", "top": "equivalent"}


def test_a_callee_that_cannot_be_read_is_not_taken_for_bodiless(repo):
    broken = {"src/left.c": "#error unported\nint left(int x) { return 0; }\n"}
    repo.commit(LIBRARY | broken | top("return left(x) ? 1 : 0;"))
    repo.commit(top("return left(x) ? 2 : 0;"))
    found = entries(repo, "--budget=10")["top"]
    assert (found["verdict"], found["cause"]) == ("unknown", "setup")


def functions(count, name="fold", length="len"):
    body = "int s = {0}; for (int i = 0; i < {2}; i++) s ^= p[i]; return s;"
    text = "int {1}{0}(int {2}, int *p) {{ " + body + " }}\n"
    return {"a.c": "".join(text.format(n, name, length) for n in range(count))}


@pytest.mark.parametrize("renamed", [{"length": "count"}, {"name": "reduce"}])
def test_a_wide_renaming_is_settled_by_its_tokens(repo, renamed):
    repo.commit(functions(1500))
    repo.commit(functions(1500, **renamed))
    found = entries(repo, "--budget=5")
    assert [each["method"] for each in found.values()] == ["identical"] * 1500
    assert len(repo.verify("HEAD", "--budget=5").stdout.splitlines()) < 9


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("int f(int a, int b) { return a - b; }", "int f(int b, int a) { return a - b; }"),
        ("int g; int f(int a) { return a + g; }", "int g; int f(int g) { return g + g; }"),
        ("int g, h; int f(void) { return g; }", "int g, h; int f(void) { return h; }"),
        ("int f(void) { extern int a; return a; }", "int f(void) { extern int b; return b; }"),
        (
            "struct s { int a, b; }; int f(struct s *p, int a) { return p->a; }",
            "struct s { int a, b; }; int f(struct s *p, int b) { return p->b; }",
        ),
        (
            "typedef char t; int f(t a) { return sizeof a; }",
            "typedef long t; int f(t b) { return sizeof b; }",
        ),
    ],
)
def test_what_only_looks_like_a_renaming(repo, old, new):
    repo.commit({"a.c": old})
    repo.commit({"a.c": new})
    assert repo.verdicts("HEAD")["f"] == "changed"


def test_many_unknowns_with_one_cause_share_a_row(repo):
    source = "".join(f"int f{n}(_Complex double z) {{{{ return z * {{0}}; }}}}\n" for n in range(9))
    repo.commit({"a.c": source.format(2)})
    repo.commit({"a.c": source.format(3)})
    rows = [
        line for line in repo.verify("HEAD").stdout.splitlines() if line.startswith("  unknown")
    ]
    assert len(rows) == 1
    assert "9 functions" in rows[0]
