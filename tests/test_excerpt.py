"""Excerpts are compiled and run, two copies to a file, as a replay would."""

import shutil
import subprocess

import pytest
from projects import codebase_of

from gitverify.program.excerpt import excerpt

FILES = {
    "shared.h": """#include <stddef.h>
#include <stdio.h>
#include <string.h>
#pragma pack(push, 1)
typedef struct item { char size; int count; } item;
#pragma pack(pop)
enum { BASE = 100 };
typedef unsigned bits;
struct padded { bits : 2; int : sizeof(bits); };
extern int total, limit;
int weigh(const item *it);
int heft(const item *it);
""",
    "a.c": """#include "shared.h"
struct later;
int count = 3;
static int helper(int x) { return x + BASE; }
static int skipped(a, b) int a; char *b; { return a; }
inline __attribute__((always_inline)) int twice(int x) { return 2 * x; }
__attribute__((constructor)) static void start(void) { count = 99; }
int f(void) {
    static int calls = 5;
    extern int hidden;
    item it = { .count = count };
    { static const int calls[] = { 7 }; total += calls[0]; }
    unlink("precious");
    (void)start;
    (void)sizeof(struct padded);
    return helper(calls++) + weigh(&it) + heft(&it) + twice(strlen("ab")) + skipped(0, 0)
        + offsetof(item, count) + total + limit + hidden;
}
""",
    "b.c": """#include "shared.h"
int total = 1000;
static int helper(int x) { return x * 10; }
int weigh(const item *it) { return helper(it->count) + sizeof *it + total++; }
int heft(const item *it) __attribute__((weak, alias("weigh")));
""",
}


@pytest.mark.parametrize("compiler", [name for name in ("gcc", "clang") if shutil.which(name)])
def test_two_versions_share_a_program_that_calls_nothing_real(tmp_path, compiler):
    codebase = codebase_of(FILES, tmp_path / "scratch", compiler)
    codebase.focus_on(codebase.unit("a.c"))
    functions = ["f", "a.c:helper", "a.c:start", "twice", "weigh", "b.c:helper"]
    program = "#include <stdio.h>\n#include <string.h>\n#include <unistd.h>\n"
    main = ""
    for prefix, calls in (("old_", 5), ("new_", 6)):
        piece = excerpt(codebase, functions, [], prefix, {"strlen"})
        stubs = piece.undefined
        assert set(stubs) == {"unlink", "a.c:skipped", "limit", "hidden"}
        assert {"f.calls", "f.calls#2", "total", "count"} <= set(piece.names)
        program += piece.text + f"int {stubs['limit']} = 20000, {stubs['hidden']} = 300000;\n"
        program += f"int {stubs['unlink']}() {{ return 0; }}\n"
        program += f"int {stubs['a.c:skipped']}() {{ return 0; }}\n"
        main += f'{piece.names["f.calls"]} = {calls}; printf("%d ", {piece.names["f"]}());'
    (tmp_path / "x.c").write_text(f"{program}int main(void) {{ {main} }}")
    (tmp_path / "precious").touch()
    subprocess.run([compiler, "-w", "x.c"], cwd=tmp_path, check=True)
    printed = subprocess.check_output(["./a.out"], cwd=tmp_path, text=True)
    expected = 105 + (35 + 1007) + (35 + 1008) + 4 + 1 + 1009 + 320000
    assert printed == f"{expected} {expected + 1} "
    assert (tmp_path / "precious").exists()


def test_an_excerpt_reads_like_the_source(tmp_path):
    source = "#include <stddef.h>\nint other;\nstatic int f(int *p)\n{\n    return p == NULL;\n}"
    codebase = codebase_of({"a.c": source}, tmp_path)
    text = excerpt(codebase, ["a.c:f"], [], "old_", ()).text
    assert text.strip() == "int old_f(int *p)\n{\n    return p == ((void *)0);\n}"
