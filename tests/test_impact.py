"""Which functions a change reaches, and which edits stay out of sight."""

import pytest
from projects import impact_of


def names(edits):
    return [edit.name for edit in edits]


def edit_in(source, before, after, scratch, **others):
    assert before in source
    return impact_of({"a.c": source}, {"a.c": source.replace(before, after)}, scratch, **others)


PROGRAM = """#include <assert.h>
#define LIMIT 8
typedef int count;
struct box { count n; };
enum { RED, GREEN };
static const int table[] = { 1, 2 };
int outside(int value);
static int leaf(int x) { return x + 1; }
static int (*const pointers[])(int) = { leaf };
int by_macro(void) { return LIMIT; }
int by_type(struct box *b) { return b->n; }
int by_enum(void) { return GREEN; }
int by_table(int i) { return table[i]; }
int by_prototype(void) { return outside(1); }
int by_call(int x) { return leaf(x); }
int by_pointer(int x) { return pointers[0](x); }
int checked(int x) { assert(x>0); return __LINE__; }
"""


@pytest.mark.parametrize(
    ("before", "after", "edited"),
    [
        ("LIMIT 8", "LIMIT 9", ["by_macro"]),
        ("int count", "long count", ["by_type"]),
        ("RED,", "RED, BLUE,", ["by_enum"]),
        ("1, 2", "1, 3", ["by_table"]),
        ("int value", "long value", ["by_prototype"]),
        ("int value", "const int renamed", []),
        ("x + 1", "x + 2", ["leaf"]),
        ("leaf(int x) { return x", "leaf(int y) { return y", ["leaf"]),
        ("leaf(int x)", "leaf(char x)", ["leaf", "by_call", "by_pointer"]),
        ("struct box {", "#pragma pack(1)\nstruct box {", ["by_type"]),
        ("typedef", "\n\nint unrelated(void);\ntypedef", []),
        ("x>0", "x > 0", []),
        ("x>0", "x>1", ["checked"]),
    ],
)
def test_own_meaning(tmp_path, before, after, edited):
    impact = edit_in(PROGRAM, before, after, tmp_path)
    assert (names(impact.edits), impact.gaps) == (edited, [])


def test_callers_are_affected_but_not_edited(tmp_path):
    impact = edit_in(PROGRAM, "x + 1", "x + 2", tmp_path)
    keys = ["a.c:leaf", "by_call", "by_pointer", "by_table", "by_prototype", "outside"]
    assert list(filter(impact.is_affected, keys)) == keys[:3]
    assert list(filter(impact.is_edited, keys)) == keys[:1]
    assert names(impact.callers("a.c:leaf")) == ["by_call"]
    assert impact.has_other_callers("a.c:leaf")
    assert not impact.has_other_callers("by_call")


def test_ansi_conversion_of_a_callee_lists_only_the_callee(tmp_path):
    source = "int g(int);\nint f(void) { return g(1); }\nint g(x) int x; { return x; }"
    assert names(edit_in(source, "g(x) int x;", "g(int x)", tmp_path).edits) == ["g"]


CHAIN = {
    "top.c": "int middle(void), calm(void);\nint top(void) { return middle(); }\n"
    "int quiet(void) { return calm(); }",
    "middle.c": "int middle(void) { return bottom(); }\nint calm(void) { return 0; }",
    "deep/bottom.c": "static int inner(void) { return 1; }\nint bottom(void) { return inner(); }",
}


@pytest.mark.parametrize(
    "content",
    [
        CHAIN["deep/bottom.c"].replace("1", "2"),
        None,
        "#include <absent/lib.h>\nint bottom(void) {}",
    ],
)
def test_reach_crosses_files_whatever_is_excluded(tmp_path, content):
    changes = {"deep/bottom.c": content}
    impact = impact_of(CHAIN, changes, tmp_path, paths=["top.c"], exclude=["deep"])
    assert impact.edits == impact.gaps == []
    assert [edit.new_key for edit in impact.find("top")] == ["top"]
    assert impact.is_affected("top")
    assert not impact.is_affected("quiet")


def test_callers_in_other_files(tmp_path):
    impact = impact_of(CHAIN, {"deep/bottom.c": "int bottom(void) { return 1; }"}, tmp_path)
    (caller,) = impact.callers("bottom")
    assert (caller.file, caller.old_key, caller.new_key) == ("middle.c", "middle", "middle")


def test_a_retargeted_alias_affects_its_callers(tmp_path):
    source = (
        'int a(void) {return 1;}\nint b(void) {return 2;}\nint c(void) __attribute__((alias("a")));'
    )
    before = {"a.c": source, "b.c": "int c(void);\nint f(void) { return c(); }"}
    impact = impact_of(before, {"a.c": source.replace('"a"', '"b"')}, tmp_path)
    assert impact.is_affected("f")
    assert impact.has_other_callers("b")


def test_a_table_in_another_file_reaches_users_through_a_macro(tmp_path):
    before = {
        "t.h": "extern const int table[2];\n#define AT(i) table[i]",
        "t.c": "const int table[2] = {1, 2};",
        "u.c": '#include "t.h"\nint f(int i) { return AT(i); }\nint g(void) { return 0; }',
    }
    impact = impact_of(before, {"t.c": "const int table[2] = {1, 3};"}, tmp_path)
    assert [(edit.name, edit.text_changed) for edit in impact.edits] == [("f", False)]
    assert impact.gaps == []


def test_assembly_at_file_scope_is_a_gap(tmp_path):
    assert names(edit_in('__asm__(".byte 1");', "1", "2", tmp_path).gaps) == ["a.c"]


def test_a_headers_function_appears_once_for_each_expansion(tmp_path):
    header = "static inline int h(void) { return K + 1; }"
    before = {f"{n}.c": f'#define K {k}\n#include "h.h"' for n, k in zip("abc", "112", strict=True)}
    impact = impact_of({**before, "h.h": header}, {"h.h": header.replace("1", "2")}, tmp_path)
    assert [edit.new_key for edit in impact.edits] == ["a.c:h", "c.c:h"]


def test_including_a_header_adds_no_functions(tmp_path):
    before = {"h.h": "static int h(void) { return 1; }", "a.c": "int x;"}
    assert impact_of(before, {"a.c": '#include "h.h"\nint x;'}, tmp_path).edits == []


def test_a_changed_prototype_reaches_its_users_among_many_includers(tmp_path):
    before = {f"{n}.c": f'#include "h.h"\nint f{n}(void) {{ return 0; }}' for n in range(6)}
    before |= {"h.h": "int g(int);\n", "u.c": '#include "h.h"\nint user(void) { return g(300); }'}
    assert names(impact_of(before, {"h.h": "int g(char);\n"}, tmp_path).edits) == ["user"]


@pytest.mark.parametrize(
    ("path", "content", "others"),
    [
        ("lib.h", "#ifdef LIB_IMPLEMENTATION\nint f(void) { return 1; }\n#endif", {}),
        ("part.c", "int NAME(void) { return 1; }", {"a.c": '#define NAME f\n#include "part.c"'}),
        ("data/n.txt", "1", {"a.c": 'int f(void) { return\n#include "data/n.txt"\n; }'}),
        ("config.h.in", "#define N 1", {"a.c": '#include "config.h"\nint f(void) { return N; }'}),
    ],
)
def test_files_that_are_not_compiled_alone(tmp_path, path, content, others):
    impact = impact_of({path: content, **others}, {path: content.replace("1", "2")}, tmp_path)
    assert (names(impact.edits), impact.gaps) == (["f"], [])


CONDITIONAL = """int f(int x)
{
#ifdef OTHER_SYSTEM
    x += 1; /* note */
#endif
#if 0
    x += 2;
#endif
    return x;
}
#ifdef OTHER_SYSTEM
#define STEP \\
    3
#endif
"""


@pytest.mark.parametrize(
    ("before", "after", "gaps"),
    [
        ("+= 1", "+= 5", [("f", 4)]),
        ("    x += 1; /* note */\n", "", [("f", 4)]),
        ("    3", "    4", [("a.c", 13)]),
        ("note", "remark", []),
        ("x += 1", "x+=1", []),
        ("+= 2", "+= 5", []),
        ("return x", "return -x", []),
    ],
)
def test_inactive_edits(tmp_path, before, after, gaps):
    found = edit_in(CONDITIONAL, before, after, tmp_path).gaps
    assert [(gap.name, gap.line) for gap in found] == gaps


def test_defining_the_macro_turns_a_gap_into_an_edit(tmp_path):
    impact = edit_in(CONDITIONAL, "+= 1", "+= 5", tmp_path, define=["OTHER_SYSTEM"])
    assert (names(impact.edits), impact.gaps) == (["f"], [])


def test_units_that_cannot_be_read_are_gaps(tmp_path):
    (gap,) = edit_in("#error no way\nint x = 1;", "1", "2", tmp_path).gaps
    assert "no way" in gap.reason
    before = {"h.h": "#define N 1", "a.c": '#include "h.h"\nint f(void) { return N; }'}
    late = impact_of(before, {"h.h": "#define N 2"}, tmp_path, seconds=0)
    assert late.gaps[0].cause == "effort"
    assert late.is_affected("f")


SUM = "int sum(int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }\n"


def test_renamed_and_moved_functions_are_paired(tmp_path):
    before = {"a.c": f"static {SUM}int one(void) {{ return 1; }}", "b.c": ""}
    changes = {"a.c": "int two(void) { return 2; }", "b.c": SUM.replace("sum", "total")}
    impact = impact_of(before, changes, tmp_path)
    pairs = {(edit.old_key, edit.new_key) for edit in impact.edits}
    assert pairs == {("a.c:sum", "total"), ("one", None), (None, "two")}
    assert impact.renames == {"total": "a.c:sum"}


def test_a_renamed_file_and_variable(tmp_path):
    source = f"static int calls;\nstatic {SUM}int f(void) {{ return calls++; }}"
    changes = {"a.c": None, "b.c": source.replace("calls", "count")}
    impact = impact_of({"a.c": source}, changes, tmp_path, renamed={"a.c": "b.c"})
    assert names(impact.edits) == ["f"]
    assert impact.renames == {"b.c:count": "a.c:calls", "b.c:sum": "a.c:sum"}
    assert not impact.is_affected("b.c:sum")


def test_two_programs_keep_their_mains_apart(tmp_path):
    before = {f"{name}.c": "int main(void) { return 0; }" for name in "ab"}
    changes = {path: text.replace("0", "1") for path, text in before.items()}
    assert [edit.new_key for edit in impact_of(before, changes, tmp_path).edits] == [
        "main",
        "b.c:main",
    ]


@pytest.mark.parametrize(
    "caller",
    [
        "typedef int action(void); action middle; int top(void) { return middle(); }",
        "int calm(void); __typeof__(calm) middle; int top(void) { return middle(); }",
        "int top(void) { extern int (*const entry)(void); return (*entry)(); }",
    ],
)
def test_reach_through_unusual_declarations(tmp_path, caller):
    entry = "int middle(void); int (*const entry)(void) = middle;"
    before = {**CHAIN, "top.c": caller, "entry.c": entry}
    impact = impact_of(before, {"deep/bottom.c": "int bottom(void) { return 2; }"}, tmp_path)
    assert impact.is_affected("top")
