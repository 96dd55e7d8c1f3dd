"""From a tree's blobs to indexed declarations, and from names to definitions."""

import json
import re
import shutil

import pytest
from projects import codebase_of

from gitverify.build.directives import source_file
from gitverify.build.toolchain import Toolchain
from gitverify.c.split import split
from gitverify.c.tokens import tokenize
from gitverify.errors import Unsupported, UsageError

COMPILERS = [name for name in ("gcc", "clang") if shutil.which(name)]


def body(unit, name="f"):
    words = unit.functions[name].words
    return " ".join(words[words.index("{") + 1 : -1])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("int a, *b = &a, c[2] = {1, 2}, (*d)(int x), e(int y);", "a,b,c,d,e"),
        ("typedef struct s { struct t { int m; } n; enum { A = 1, B } k; } s_t;",
         "A,B,s_t,struct s,struct t"),
        ("struct __attribute__((packed)) p { char c; } __attribute__((aligned(2))) v;",
         "struct p,v"),
        ("struct forward;", ""),
        ("word (*handler(int n, word (*h)(int)))(int) { return h; }", "handler"),
        ("word (shielded)(int c);", "shielded"),
        ("int old(a, b, f) int a; struct s *b; int (*f)(); { return ({ a; }); }", "old"),
        ("struct s *make(void) { static struct local { int m; } x; return 0; }", "make"),
        ("struct s *p = &(struct s){ ';', \"}\" };", "p"),
        ('extern __typeof(f) g __attribute__((weak, alias("f")));', "g"),
        ('extern int scan (const char *, ...) __asm__ ("" "scan99");', "scan"),
        ("extern int one (int), two (int);", "one,two"),
        ('_Static_assert(sizeof(word) == 4, "no; {");', ""),
        ("_Atomic(word) counter;", "counter"),
        ("int (*rows(void))[3] { return 0; }", "rows"),
    ],
)  # fmt: skip
def test_splitting_finds_one_declaration_and_its_names(text, names):
    _, found, after = split(f"int before;\n{text}\nint after;")
    assert (found.text, ",".join(sorted(found.names))) == (text, names)
    assert (after.names, after.line) == ({"after"}, 3)


def test_uses_have_tags_and_no_members():
    (found,) = split("int f(struct s *p) { return p->a + g(p[0].b, 1e+5f, L'x'); }")
    assert found.uses == {"f", "struct s", "p", "g"}


@pytest.mark.parametrize("compiler", COMPILERS)
def test_lines_are_those_of_the_file_however_it_is_saved(tmp_path, compiler):
    source = (
        "#include <stddef.h>\n#if 0 /* café\n*/\n#if 1\n#endif\n#else\n#line 900\n#endif\n"
        "int f(void)\n{\n#ifdef NO\n#endif\n  return NULL ==\n    marker;\n}"
    )
    content = b"\xef\xbb\xbf" + source.replace("\n", "\r\n").encode("latin-1")
    unit = codebase_of({"-dé jà/a.c": content}, tmp_path, compiler).unit("-dé jà/a.c")
    places = {token.text: token[1:] for token in tokenize(unit.functions["f"])}
    assert (places["f"], places["marker"]) == (("-dé jà/a.c", 9), ("-dé jà/a.c", 14))


@pytest.mark.parametrize("compiler", COMPILERS)
def test_packing_follows_pragmas(tmp_path, compiler):
    source = (
        '_Pragma("pack(push, 2)") struct a { int x; };\n#pragma pack(pop)\nstruct b { int x; };'
    )
    unit = codebase_of({"a.c": source}, tmp_path, compiler).unit("a.c")
    assert [unit.packing(unit.declarations(f"struct {tag}")[0]) for tag in "ab"] == [2, None]


def test_a_digest_covers_what_a_type_depends_on_and_nothing_else(tmp_path):
    def digest(source):
        files = {"a.c": source + " struct s { n_t n; struct s *next; };"}
        return codebase_of(files, tmp_path).unit("a.c").digest("struct s")

    plain = digest("typedef int n_t;")
    assert plain == digest("\nint other;\ntypedef  int n_t;")
    assert plain != digest("typedef long n_t;")
    assert plain != digest("typedef int n_t;\n#pragma pack(1)\n")


def test_line_numbers_stay_distinct_where_they_are_labels(tmp_path):
    source = "#define YIELD case __LINE__:\nvoid f(int s) { switch (s) {\nYIELD\nYIELD ; } }"
    assert re.search(
        r"case (\d+) : case (?!\1)\d+ :", body(codebase_of({"a.c": source}, tmp_path).unit("a.c"))
    )


def test_include_paths_are_guessed_but_standard_headers_stay_the_systems(tmp_path):
    files = {
        "src/a.c": "#include <lib/api.h>\n#include <stdio.h>\n#define NEXT <next.h>\n"
        "#include NEXT\nint f(void) { return API + MORE + EOF; }",
        "include/lib/api.h": "#define API 1",
        "tests/include/lib/api.h": "#define API 2",
        "more/next.h": "#define MORE 3",
        "compat/stdio.h": "#error not this one",
    }
    assert body(codebase_of(files, tmp_path).unit("src/a.c")) == "return 1 + 3 + ( - 1 ) ;"
    chosen = codebase_of(files, tmp_path, include=["tests/include"])
    assert body(chosen.unit("src/a.c")).startswith("return 2")


@pytest.mark.parametrize(
    ("extra", "generated", "value", "remark"),
    [
        ({}, None, "SIZE", "empty stub"),
        ({"configure.ac": "AC_CONFIG_HEADERS(my_config.h)\nAC_DEFINE([SIZE], 8, [x])"},
         None, "8", "made as configure.ac would"),
        ({"my_config.h.cmake": "#cmakedefine01 SIZE"}, None, "0", "made from"),
        ({"my_config.h.in": "#undef SIZE"}, {"my_config.h": "#define SIZE 5"}, "5", "work tree"),
    ],
)  # fmt: skip
def test_generated_headers(tmp_path, extra, generated, value, remark):
    files = {"a.c": "#include <my_config.h>\nint f(void) { return SIZE; }", **extra}
    unit = codebase_of(files, tmp_path, generated=generated).unit("a.c")
    assert body(unit) == f"return {value} ;"
    assert remark in unit.remarks[0]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_macro_that_an_error_demands_is_assumed(tmp_path, compiler):
    source = "#ifndef LEVEL_X\n#error define LEVEL_X\n#endif\nint f(void) { return LEVEL_X; }"
    unit = codebase_of({"a.c": source}, tmp_path, compiler).unit("a.c")
    assert (body(unit), unit.remarks) == (
        "return 1 ;",
        ("LEVEL_X=1 was assumed, to get past an #error",),
    )


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_missing_library_header_leaves_the_rest_of_the_file(tmp_path, compiler):
    source = "#include <absent/lib.h>\nint f(void) { return 1; }"
    unit = codebase_of({"a.c": source}, tmp_path, compiler).unit("a.c")
    assert (body(unit), unit.stubs) == ("return 1 ;", ["absent/lib.h"])


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("route", ["absolute", "relative", "computed", "database"])
def test_files_outside_the_project_stay_out(tmp_path, compiler, route):
    private = tmp_path / "private.h"
    private.write_text("#error hunter2\n")
    command = f"cc -I{tmp_path} -include {private} -c a.c"
    database = json.dumps([{"directory": "/project", "file": "a.c", "command": command}])
    files = {
        "absolute": {"a.c": f'#include "{private}"'},
        "relative": {"a.c": '#include "../../private.h"'},
        "computed": {"a.c": f'#define NAME "{private}"\n#include NAME'},
        "database": {"a.c": "", "compile_commands.json": database},
    }[route]
    with pytest.raises(Unsupported, match="outside the project") as caught:
        codebase_of(files, tmp_path / "scratch", compiler).unit("a.c")
    assert "hunter2" not in repr(vars(caught.value))


def test_a_path_that_leaves_the_tree_is_never_written(tmp_path):
    files = {"a.c": '#include "../../x.h"', "../../x.h": "int x;"}
    with pytest.raises(Unsupported):
        codebase_of(files, tmp_path / "scratch").unit("a.c")
    assert not list(tmp_path.rglob("x.h"))


def test_compile_commands_supply_data_only(tmp_path):
    arguments = ["/no/such/cc", "-I", "../two", "-DN=4", "-DNDEBUG"]
    entry = {
        "directory": "/p/build",
        "file": "../a.c",
        "arguments": [*arguments, "-funsigned-char"],
    }
    files = {
        "a.c": '#include "v.h"\n#include <assert.h>\nint f(void) { assert(N); return V; }',
        "one/v.h": "#define V 1",
        "two/v.h": "#define V 2",
    }
    generated = {"build/compile_commands.json": json.dumps([entry])}
    codebase = codebase_of(files, tmp_path, generated=generated)
    text = body(codebase.unit("a.c"))
    assert "__assert" in text and "4" in text and text.endswith("return 2 ;")
    assert "__CHAR_UNSIGNED__" in codebase.toolchain.macros


def test_bad_set_up_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="compilation database"):
        codebase_of({"compile_commands.json": "[{]"}, tmp_path)
    with pytest.raises(UsageError, match=r"verify\.cc"):
        Toolchain(("no-such-compiler",)).macros["__STDC__"]


def test_a_c_library_uses_its_own_headers_and_this_targets_files(tmp_path):
    target = Toolchain(("cc",)).architecture
    files = {
        **{f"include/{name}.h": "" for name in ("stdio", "stdlib")},
        "Makefile": "CFLAGS = -nostdinc -Iinclude\nobj/bits/alltypes.h: "
        "arch/$(ARCH)/bits/alltypes.h.in include/alltypes.h.in\n\tsed -f types.sed $^ > $@\n",
        "types.sed": "/^TYPEDEF/s/TYPEDEF \\(.*\\) \\([^ ]*\\);$/#ifdef NEED_\\2\\\n"
        "typedef \\1 \\2;\\\n#endif/\n",
        "include/stddef.h": "#define NEED_uintptr_t\n#include <bits/alltypes.h>",
        "include/alltypes.h.in": "TYPEDEF unsigned _Addr uintptr_t;\nTYPEDEF int unasked_t;\n",
        f"arch/{target}/bits/alltypes.h.in": "#define _Addr long\n",
        "arch/or1k/bits/alltypes.h.in": "#define _Addr short\n",
        "src/a.c": "#include <stddef.h>\nuintptr_t g(void);",
        **{f"src/{folder}g.c": "long g(void) {}" for folder in ("", "or1k/", f"{target}/")},
    }
    codebase = codebase_of(files, tmp_path)
    unit = codebase.unit("src/a.c")
    assert unit.declarations("uintptr_t")[0].text == "typedef unsigned long uintptr_t;"
    assert not unit.is_typedef("unasked_t")
    assert codebase.definition("g", unit)[0].path == f"src/{target}/g.c"


def test_names_bind_as_a_linker_would_bind_them(tmp_path):
    files = {
        "a.c": "int g(void), h(void), mock(void), broken(void); extern int v;\n"
        '#include "made.h"\nstatic int s(void) { return 0; }\n'
        'int hook(void) __attribute__((weak, alias("s")));',
        "b.c": "static int g(void) { return 1; }\nint v = 3;\nint hook(void) { return 1; }",
        "lib/c.c": 'int g(void) { return 2; }\nint h(void) __attribute__((alias("g")));',
        "lib/d.c": "#error no way\nint broken(void) { return 0; }",
        "made.h": "int get_x(void);",
        "made.c": "#define GET(n) int get_##n(void) { return 0; }\nGET(x)",
        "tests/t.c": "int g(void) { return 3; }\nint mock(void) { return 0; }",
    }
    codebase = codebase_of(files, tmp_path)
    near = codebase.unit("a.c")

    def bound(name):
        found = codebase.definition(name, near)
        return found and (found[0].path, *found[1].names)

    assert bound("g") == bound("h") == ("lib/c.c", "g")
    assert (bound("v"), bound("hook")) == (("b.c", "v"), ("b.c", "hook"))
    assert bound("get_x") == ("made.c", "get_x")
    assert bound("mock")[0].startswith("test")
    with pytest.raises(Unsupported, match=r"broken may be defined in lib/d\.c"):
        bound("broken")
    assert codebase.locate(near.key("s")) == (near, near.functions["s"])


def test_an_unclosed_quote_opens_no_comment():
    source = "#if 0\nDon't build src/*.c\n#endif\nint n = {};\n/* */"
    assert not source_file(source.format(1).encode()).reads_like(
        source_file(source.format(2).encode())
    )


@pytest.mark.parametrize(
    "header",
    [
        "#ifndef API_H\n#error include api.h first\n#endif\n#ifndef API_H\n#define API_H\n#endif",
        "#ifndef LOCK\n#error define LOCK\n#endif\nvoid f(void) { LOCK(); }",
    ],
)
def test_a_guard_or_a_called_macro_is_never_assumed(tmp_path, header):
    with pytest.raises(Unsupported, match="#error") as caught:
        codebase_of({"a.c": header}, tmp_path).unit("a.c")
    assert caught.value.cause == "setup"


def test_twin_headers_are_tried_in_turn(tmp_path):
    files = {"a.c": '#include "port.h"\nint f(void) { return PORT; }'}
    files |= {"a/port.h": "#error not this chip", "b/port.h": "#define PORT 2"}
    assert body(codebase_of(files, tmp_path).unit("a.c")) == "return 2 ;"


def test_a_unit_reads_alike_whatever_was_read_before(tmp_path):
    files = {
        "Makefile": "CFLAGS = -Iuapi\nall: a.o b.o\n",
        "uapi/linux/errno.h": "#define EDOM 99\n",
        "a.c": "#include <errno.h>\nint f(void) { return EDOM; }",
        "b.c": "#include <linux/errno.h>\n",
    }
    warm = codebase_of(files, tmp_path / "warm")
    warm.unit("b.c")
    assert body(warm.unit("a.c")) == body(codebase_of(files, tmp_path / "cold").unit("a.c"))
