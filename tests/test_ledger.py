"""Every edit is shown to mean nothing, has a verdict, or is a gap."""

import json

import pytest
from projects import impact_of, versions_of

USER = "int f(int x) { return x / K; }\n"


def account(tmp_path, before, changes, **settings):
    """The functions that each configuration compares, and the gaps that are left."""
    versions = versions_of(before, changes, tmp_path, **settings)
    compared = {"": versions, **dict(versions.variants())}
    edits = {label: [e.name for e in each.impact.edits] for label, each in compared.items()}
    gaps = [(gap.name, gap.cause) for gap in versions.impact.gaps]
    return {label: names for label, names in edits.items() if names}, gaps


def edited(tmp_path, source, before, after, **others):
    assert before in source
    return account(tmp_path, {"a.c": source, **others}, {"a.c": source.replace(before, after)})


@pytest.mark.parametrize(
    ("header", "others", "settings"),
    [
        ("k.h", {"a.c": f"#include CFG\n{USER}"}, {"define": ['CFG="k.h"']}),
        ("k.h", {"a.c": f"#define S(x) #x\n#include S(k.h)\n{USER}"}, {}),
        ("k.h", {"a.c": USER, "Makefile": "CFLAGS = -include k.h\nall: a.o\n"}, {}),
        ("k.h", {"a.c": f'#include "t.hpp"\n{USER}', "t.hpp": '#include "k.h"\n'}, {}),
        ("k.h", {"a.c": f'#include "c.h"\n{USER}', "c.h.cmake": '#include "k.h"\n'}, {}),
        ("opcodes", {"a.c": f'#include "opcodes"\n{USER}'}, {}),
        ("gen/t.c", {"src/a.c": f'#include "../gen/t.c"\n{USER}'}, {}),
        ("c.h.cmake", {"a.c": f'#include "c.h"\n{USER}'}, {}),
    ],
)
def test_a_header_is_followed_however_it_is_included(tmp_path, header, others, settings):
    old, new = ({header: f"#define K {k}\nint z;\n"} for k in (2, 0))
    assert account(tmp_path, old | others, new, **settings) == ({"": ["f"]}, [])


def test_space_in_a_macros_string_counts_among_many_includers(tmp_path):
    before = {f"{n}.c": '#include "h.h"\n' for n in range(6)}
    before |= {"h.h": '#define S "a b"\n', "u.c": '#include "h.h"\nchar *f(void) { return S; }'}
    assert account(tmp_path, before, {"h.h": '#define S "a  b"\n'}) == ({"": ["f"]}, [])


@pytest.mark.parametrize(("use", "gaps"), [("K", [("a.c", "setup")]), ("1", [])])
def test_an_includer_that_fails_matters_if_it_uses_the_edit(tmp_path, use, gaps):
    sample = f'#include "../k.h"\n#error no way\nint g(void) {{ return {use}; }}'
    before = {"k.h": "#define K 2\n", "samples/a.c": sample, "b.c": f'#include "k.h"\n{USER}'}
    assert account(tmp_path, before, {"k.h": "#define K 3\n"}) == ({"": ["f"]}, gaps)


CHECKED = (
    "int f(int n) {\n#ifndef FAST\n    if (!n) return 0;\n#endif\n    n++;\n    return n;\n}\n"
)


@pytest.mark.parametrize(
    ("before", "after", "edits", "gaps"),
    [
        ("#ifndef FAST", "#if !defined(FAST)", {}, []),
        ("#ifndef FAST", "#if !defined FAST && !defined TINY", {"-DTINY": ["f"]}, []),
        ("#endif\n    n++;", "    n++;\n#endif", {"-DFAST": ["f"]}, []),
        ("    n++;", "#ifndef _WIN32\n    n++;\n#endif", {}, [("f", "platform")]),
        ("    n++;", "#ifndef NDEBUG\n    n++;\n#endif", {}, [("f", "inactive")]),
        ("    n++;", "#ifndef TINY\n    ++n;\n#endif", {"": ["f"], "-DTINY": ["f"]}, []),
        ("n++", "++n", {"": ["f"]}, []),
    ],
)
def test_code_whose_condition_changes(tmp_path, before, after, edits, gaps):
    assert edited(tmp_path, CHECKED, before, after) == (edits, gaps)


def test_a_renamed_include_guard_means_nothing(tmp_path):
    header = "#ifndef {0}\n#define {0}\nstatic int g(void) {{ return 1; }}\n#endif\n"
    before = {"a.c": '#include "h.h"\n', "h.h": header.format("H")}
    assert account(tmp_path, before, {"h.h": header.format("LIB_H")}) == ({}, [])


TRACED = "void put(int);\n{}\nint f(int n) {{ {}; return n; }}\n"
SWITCHED = "#ifdef {}\n#define T(x) put(x)\n#else\n#define T(x) {}\n#endif"


@pytest.mark.parametrize(
    ("macros", "use", "edits", "gaps"),
    [
        (SWITCHED.format("TRACE", ""), "T(7)", {"-DTRACE": ["f"]}, []),
        (SWITCHED.format("TRACE", "") + "\n#define U(y) T(y)", "U(7)", {"-DTRACE": ["f"]}, []),
        (SWITCHED.format("ON", "if (0) put(x)"), "T(7)", {"": ["f"], "-DON": ["f"]}, []),
        (SWITCHED.format("_WIN32", ""), "T(7)", {}, [("f", "platform")]),
        (SWITCHED.format("TRACE", ""), "T(n); n += 7", {"": ["f"]}, []),
        ("#ifndef T\n#define T(x)\n#endif", "T(7)", {}, [("f", "inactive")]),
        ("#define T(x)", "T(7)", {}, []),
        (SWITCHED.format("ON", "") + "\n#define U(y) T(y); n = y", "U(7)", {"": ["f"]}, []),
        (
            "#if ON\n#include <assert.h>\n#else\n#define assert(x)\n#endif",
            "assert(n < 7)",
            {"-DON": ["f"]},
            [],
        ),
        (SWITCHED.format("ON", "") + "\n#define K 7", "T(K)", {"-DON": ["f"]}, []),
        (SWITCHED.format("ON", "") + "\n#define U(y) T(y + 7)", "U(n)", {"-DON": ["f"]}, []),
        ("#ifndef V\n#define V 0\n#endif", "if (V) put(7)", {"": ["f"], "-DV=1": ["f"]}, []),
        ("#ifndef V\n#define V 0\n#endif", "if (V) put(1); put(7)", {"": ["f"]}, []),
    ],
)
def test_an_edit_that_a_macro_leaves_out(tmp_path, macros, use, edits, gaps):
    assert edited(tmp_path, TRACED.format(macros, use), "7", "8") == (edits, gaps)


@pytest.mark.parametrize(
    ("top", "test", "edits", "gaps"),
    [
        ("#define K 7", "FAST", {"-DFAST": ["f"]}, []),
        ("#define J 7\n#define K (J + 1)", "FAST", {"-DFAST": ["f"]}, []),
        ("static const int K = 7;", "FAST", {"-DFAST": ["f"]}, []),
        ("enum { K = 7 };", "FAST", {"-DFAST": ["f"]}, []),
        ("#define K 7", "_WIN32", {}, [("K", "platform")]),
        ("#define K 1\n#define IDLE 7", "FAST", {}, []),
    ],
)
def test_an_edit_that_only_skipped_code_uses(tmp_path, top, test, edits, gaps):
    source = f"{top}\nint z;\n#ifdef {test}\n{USER}#endif\n"
    assert edited(tmp_path, source, "7", "8") == (edits, gaps)


@pytest.mark.parametrize("is_added", [True, False])
def test_a_file_for_another_platform_comes_or_goes(tmp_path, is_added):
    text = "#ifdef _WIN32\nint w(int n) { return n; }\n#endif\n"
    sides = ({}, {"w.c": text}) if is_added else ({"w.c": text}, {"w.c": None})
    assert [(g.name, g.cause) for g in impact_of(*sides, tmp_path).gaps] == [("w", "platform")]


@pytest.mark.parametrize(
    ("source", "before", "after", "name"),
    [
        ("int t;\nISR(A) { t = 1; }\nISR(B) { t = 2; }", "t = 1", "t = 3", "a.c"),
        ("int a(void), b(void);\nmodule_init(a);", "(a)", "(b)", "a.c"),
        ("int a() {} int b() {}\n#pragma weak c = a\n", "= a", "= b", "a.c"),
        ('int a() {} int b() {}\nint c() __attribute__((alias("a")));', '"a"', '"b"', "c"),
        ("__attribute__((weak)) int v;", "__attribute__((weak))", "", "v"),
    ],
)
def test_edits_that_belong_to_no_function(tmp_path, source, before, after, name):
    assert {gap for gap, _ in edited(tmp_path, source, before, after)[1]} == {name}


@pytest.mark.parametrize(("other", "gaps"), [("__attribute__((weak))", 1), ("static", 0)])
def test_an_override_of_a_weak_function_is_lost(tmp_path, other, gaps):
    files = {"b.c": f"{other} int rate(void) {{ return 8; }}"}
    found = edited(
        tmp_path, "int rate(void) { return 72; }", "int rate", "static int rate", **files
    )
    assert len(found[1]) == gaps


@pytest.mark.parametrize(
    ("flags", "edits", "gaps"),
    [
        ("-DK=4", {"": ["f"]}, []),
        ("-DK=2 -Wall -DIDLE -Iinclude", {}, []),
        ("-DK=2 -funsigned-char", {}, [("Makefile", "unsupported")]),
    ],
)
def test_build_flags(tmp_path, flags, edits, gaps):
    old, new = ({"Makefile": f"CFLAGS = {each}\nall: a.o b.o\n"} for each in ("-DK=2", flags))
    sources = {"a.c": USER, "b.c": "#error never read\n"}
    assert account(tmp_path, old | sources, new) == (edits, gaps)


@pytest.mark.parametrize("path", ["p.y", "scan.l", "a.c.in", "MAIN.C"])
def test_c_for_a_generator(repo, path):
    repo.commit({path: "int f(void) { return 1; }\n"})
    repo.commit({path: "/* One. */\nint f(void) { return 1; }\n"})
    assert repo.verdicts("HEAD") == {}
    repo.commit({path: "int f(void) { return 2; }\n"})
    assert repo.verdicts("HEAD") == {path: "unknown"}


def test_a_template_whose_header_was_made_before(repo):
    repo.commit({"a.c": f'#include "c.h"\n{USER}', "c.h.in": "#define K 2\n"})
    repo.commit({"c.h.in": "#define K 3\n"})
    repo.write({"c.h": "#define K 3\n"})
    assert repo.verdicts("HEAD") == {"c.h.in": "unknown"}


def test_utf_16_is_refused(tmp_path):
    source = "int f(void) { return 1; }\n"
    found = account(tmp_path, {"a.c": source}, {"a.c": source.encode("utf-16")})
    assert found == ({}, [("a.c", "unsupported")])


def test_a_submodule_moves(repo):
    repo.commit({"a.c": "int z;\n"})
    for digit in "12":
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},deps/log.c")
        assert repo.verdicts("--staged") == {"log.c": "unknown"}
        repo.git("commit", "--quiet", "--message=Bump")
    assert repo.verdicts("HEAD") == {"log.c": "unknown"}


STRUCT = "struct s { int a; char *b; };\n"
OPS = "static int a(void) { return 1; }\nstatic int b(void) { return 2; }\n"


@pytest.mark.parametrize(
    ("source", "before", "after", "reason"),
    [
        ("const int v = 1;", "1", "-2", "v was 1 and is now -2"),
        ("static int v = 1; int f(void) { return v++; }", "1", "2", "v was 1 and is now 2"),
        ("enum { START = 1 }; int v = START;", "1", "2", "v was 1 and is now 2"),
        ("char v[100];", "100", "1", "the length of v was 100 and is now 1"),
        ("double v = 0.0;", "0.0", "-0.0", "v was 0.0 and is now -0.0"),
        ("int v = 300;", "int", "char", "v was 300 and is now 44"),
        ("struct { int a, b; } v = {1, 2};", "a, b", "b, a", "v.b was 2 and is now 1"),
        ("struct { int a : 3, b : 4; } v = {1, 2};", "2}", "-3}", "v.b was 2 and is now -3"),
        (
            'static int a __attribute__((section("s")));',
            ";",
            ', v __attribute__((section("s"))) = 1;',
            "in section s, v was no entry and is now an entry",
        ),
        (
            'static int v __attribute__((section("s")));',
            '__attribute__((section("s")))',
            "",
            "in section s, v was an entry and is now no entry",
        ),
        ("int v;", "int", "char", "the size of v was 4 and is now 1"),
        ("int v = 1;", "int", "static int", "it is no longer exported"),
        (
            OPS + "static int (*const v[])(void) __attribute__((used)) = {a, b};",
            "{a, b}",
            "{b, a}",
            "v[0] was &a and is now &b",
        ),
        (
            STRUCT + "static const struct s inner = {1, 0};\nconst struct s *const v = &inner;",
            "{1",
            "{2",
            "(*v).a was 1 and is now 2",
        ),
        (
            "struct { int n, k[]; } v = {1, {2}};",
            "2",
            "2, 3",
            "the length of v.k was 1 and is now 2",
        ),
        ("int *v = (int[]){1, 2};", "2", "3", "(*v)[1] was 2 and is now 3"),
        ("static const int v = 1;", "1", "2", None),
        ("enum { A, COUNT }; long v[COUNT];", "A,", "A, B,", None),
        ("int v = 16;", "16", "1 << 4", None),
        ("enum e { A, B }; enum e v = B;", "A, B", "B, A", None),
        (STRUCT + 'struct s v = {1, "x"};', '1, "x"', '.b = "x", .a = 1', None),
        (STRUCT + 'struct s v = {.b = "x"};', "int a;", "long c; int a;", None),
    ],
)
def test_data(tmp_path, source, before, after, reason):
    impact = impact_of({"a.c": source}, {"a.c": source.replace(before, after)}, tmp_path)
    assert ([each.reason for each in impact.data], impact.gaps) == ([reason] * bool(reason), [])


@pytest.mark.parametrize(
    ("header", "before", "after", "plain", "claimed"),
    [
        ("#define SYNC 0x2u\n", "0x2u", "1", {"SYNC": "changed"}, {"SYNC": "changed"}),
        ("#define SYNC 0x2u\n", "0x2u", "(1 << 1)", {}, {}),
        ("enum { OK, BUSY };\n", "OK,", "OK, AGAIN,", {"BUSY": "changed"}, {"BUSY": "changed"}),
        ("enum { OK, BUSY };\n", "BUSY", "BUSY, AGAIN", {}, {}),
        ("#define MAX(a, b) (a > b ? a : b)\n", ">", "<", {}, {"MAX": "unknown"}),
        ("#define TWICE(a) (a * 2)\n", "a) (a", "n) ((n)", {}, {}),
    ],
)
def test_what_only_a_headers_users_can_see(repo, header, before, after, plain, claimed):
    repo.commit({"a.c": '#include "api.h"\nint z;\n', "api.h": header})
    repo.commit({"api.h": header.replace(before, after)})
    assert repo.verdicts("HEAD") == plain
    assert repo.verdicts("HEAD", "--expect", "equivalent") == claimed


@pytest.mark.parametrize("form", ["text", "json", "sarif", "github", "markdown", "html"])
def test_changed_data_is_shown_and_fails_a_claim(repo, form):
    repo.commit({"a.c": "int limit = 41;\n"})
    repo.commit({"a.c": "int limit = 42;\n"})
    result = repo.verify("HEAD", "--expect", "equivalent", "--format", form)
    assert result.returncode == 1 and "limit was 41 and is now 42" in result.stdout
    assert form != "json" or json.loads(result.stdout)["schema"] == 1


HELPER = "static int clamp(int n) {{ return {}; }}\nint low(void) {{ return clamp(2); }}\n"


@pytest.mark.parametrize(
    ("old_tail", "new_tail", "others", "verdict"),
    [
        ("", "", {}, "equivalent"),
        ("", "long any(int n, int m) { return clamp(n) + m; }", {}, "changed"),
        (*["#ifdef TRACE\nint any(int n) { return clamp(n); }\n#endif"] * 2, {}, "changed"),
        (*[TRACED.format(SWITCHED.format("ON", ""), "T(clamp(n))")] * 2, {}, "changed"),
        (
            "",
            "",
            {"bench/b.c": '#include "../a.c"\nint any(int n) { return clamp(n); }'},
            "changed",
        ),
    ],
)
def test_a_static_function_answers_to_all_its_callers(repo, old_tail, new_tail, others, verdict):
    repo.commit({"a.c": HELPER.format("n > 3 ? 3 : n") + old_tail, **others})
    repo.commit({"a.c": HELPER.format("n") + new_tail})
    assert repo.verdicts("HEAD")["clamp"] == verdict


@pytest.mark.parametrize(
    ("before", "after", "read"),
    [
        ("int g(void);", "int g(void), more(void);", {"0.c"}),
        ("return 1", "return 2", {"0.c"}),
        ("return STEP", "return -STEP", {"0.c", "tuned.c"}),
    ],
)
def test_a_header_is_read_in_as_few_units_as_will_do(tmp_path, before, after, read):
    header = (
        "int g(void);\nstatic int one(void) { return 1; }\nstatic int by(void) { return STEP; }"
    )
    files = {f"{n}.c": f'#include "h.h"\nint f{n}(void) {{ return one(); }}' for n in range(6)}
    files |= {"h.h": header, "tuned.c": '#define STEP 2\n#include "h.h"\n'}
    new = versions_of(files, {"h.h": header.replace(before, after)}, tmp_path).codebases[1]
    assert set(filter(new.has_opened, files)) == read


def test_a_source_that_is_both_built_and_included(tmp_path):
    source = "#ifndef TYPES_ONLY\nint f(void) { return 1; }\n#endif\n"
    others = {"b.c": '#define TYPES_ONLY\n#include "a.c"\n', "Makefile": "all: a.o b.o\n"}
    assert edited(tmp_path, source, "1", "2", **others) == ({"": ["f"]}, [])


LOCKS = """void lock(void), put(int);
#ifdef SMP
#define LOCK() lock()
#define SLOTS 64
#else
#define LOCK()
#define SLOTS 8
#endif
int f(int n) {
    int spare = n + 1;
    LOCK();
    put(n);
#ifdef TRACE
    put(spare);
#endif
    put(0);
    return SLOTS;
}
"""


@pytest.mark.parametrize(
    ("before", "after", "label"),
    [
        ("    LOCK();\n", "", "-DSMP"),
        ("LOCK();\n    put(n);", "put(n);\n    LOCK();", "-DSMP"),
        ("return SLOTS", "return 8", "-DSMP"),
        (
            "#ifdef TRACE\n    put(spare);\n#endif\n    put(0);",
            "put(0);\n#ifdef TRACE\n    put(spare);\n#endif",
            "-DTRACE",
        ),
        ("n + 1", "n / 2", "-DTRACE"),
    ],
)
def test_a_claim_that_holds_in_this_configuration_only(repo, before, after, label):
    repo.commit({"a.c": LOCKS})
    repo.commit({"a.c": LOCKS.replace(before, after)}, "Refactor f")
    (found,) = repo.report("HEAD")[0]["functions"]
    assert found["verdict"] == "changed" and f"in the configuration {label}" in found["remarks"]


@pytest.mark.parametrize(
    "changes",
    [
        {"a.c": f'#include "y.h"\n#ifdef FAST\n{USER}#endif\nint z;\n'},
        {"Makefile": "CFLAGS = -DJ=2\nall: a.o\n"},
    ],
)
def test_a_header_or_flag_that_only_skipped_code_feels(tmp_path, changes):
    before = {
        "a.c": f'#include "x.h"\n#ifdef FAST\n{USER}#endif\nint z;\n',
        "x.h": "#define K J\n",
        "y.h": "#define K 3\n",
        "Makefile": "CFLAGS = -DJ=1\nall: a.o\n",
    }
    assert account(tmp_path, before, changes) == ({"-DFAST": ["f"]}, [])


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("", "__attribute__((constructor)) static void start(void) {}", "start"),
        ("", "int rand(void) { return 4; }", "rand"),
        ("int rand(void) { return 4; }", "", "rand"),
    ],
)
def test_a_function_that_comes_or_goes_is_run_by_unedited_code(tmp_path, old, new, name):
    before = {"a.c": f"int z;\n{old}", "b.c": "int rand(void);\nint f(void) { return rand(); }"}
    gaps = account(tmp_path, before, {"a.c": f"int z;\n{new}"})[1]
    assert gaps == [(f"{name}@link", "unsupported")]


def test_a_claim_about_which_sources_are_linked(repo):
    sources = {f"{name}.c": f"int rate(void) {{ return '{name}'; }}" for name in "ab"}
    repo.commit({**sources, "Makefile": "p: a.o\n\t$(CC) -o p a.o\n"})
    repo.commit({"Makefile": "p: b.o\n\t$(CC) -o p b.o\n"}, "Refactor the build")
    assert repo.verdicts("HEAD") == {"Makefile": "unknown"}


def test_skipped_code_moves_past_a_redefinition(tmp_path):
    skipped, again = f"#ifdef FAST\n{USER}#endif\n", "#undef K\n#define K 2\n"
    source = f"#define K 1\n{skipped}{again}int z;\n"
    assert edited(tmp_path, source, skipped + again, again + skipped) == ({"-DFAST": ["f"]}, [])


def test_a_variable_that_another_file_shares_becomes_static(tmp_path):
    others = {"b.c": "int v;\nint f(void) { return v; }"}
    assert edited(tmp_path, "int v = 1;", "int", "static int", **others)[1] == [
        ("v@link", "unsupported")
    ]


@pytest.mark.parametrize(
    ("line", "edits", "count"),
    [
        ('#include "quiet.h"', {}, 1),
        ('#include "wrap.h"', {"": ["f"]}, 1),
        ("#include <limits.h>", {}, 7),
    ],
)
def test_a_header_gains_an_include(tmp_path, line, edits, count):
    files = {f"{n}.c": '#include "h.h"\n' for n in range(6)}
    files |= {
        "h.h": "#include <stddef.h>\nint get(int);\n",
        "quiet.h": "#include <stddef.h>\nint other(void);\n",
        "wrap.h": "#define get(n) get(n + 1)\n",
        "user.c": '#include "h.h"\nint f(void) { return get(1); }',
    }
    changes = {"h.h": f"{files['h.h']}{line}\n"}
    assert account(tmp_path, files, changes) == (edits, [])
    assert sum(map(versions_of(files, changes, tmp_path).codebases[1].has_opened, files)) == count
