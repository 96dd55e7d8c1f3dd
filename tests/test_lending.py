"""The versions share the graph of a function only if each would have made the very same."""

import pytest
from projects import versions_of

SOURCE = """{top}
int helper(number n) {{ static int calls; calls++; return 100 / n + abs(n); }}
int f(int n) {{ return helper(n) + {added}; }}
"""
TOP = "typedef int number; int abs(int);"


def helpers(tmp_path, top=TOP, more=None):
    old = {"a.c": SOURCE.format(top=TOP, added=0)}
    new = {"a.c": SOURCE.format(top=top, added=1), **(more or {})}
    versions = versions_of(old, new, tmp_path)
    return versions, *(program.function("helper") for program in (versions.old, versions.new))


def test_an_untouched_function_is_lowered_once_and_keeps_its_statics(tmp_path):
    versions, old, new = helpers(tmp_path)
    assert old is new
    assert versions.new.variable("helper.calls").image.data == bytes(4)


def test_a_function_that_moved_has_its_own_lines(tmp_path):
    _, old, new = helpers(tmp_path, f"\n{TOP}")
    assert (old.line, new.line) == (2, 3)


def test_a_function_whose_type_changed_has_its_own_graph(tmp_path):
    _, old, new = helpers(tmp_path, TOP.replace("int number", "char number"))
    assert [each.parameters[0].type.size for each in (old, new)] == [4, 1]


def test_a_function_whose_callee_gains_a_body_has_its_own_graph(tmp_path):
    _, old, new = helpers(tmp_path, more={"b.c": "int abs(int n) { return n; }"})
    assert ("abs" in old.named(), "abs" in new.named()) == (False, True)


@pytest.mark.parametrize(
    "definition",
    ["  int\n  g(int n) { return n; }", "  int g(int n)\n  { return n; }", "API(int) g(int n) {}"],
)
def test_an_indented_definition_is_not_taken_for_a_call(tmp_path, definition):
    calling = "int h(int n) {\n  if (g(n)) n = g(n);\n  g(n);\n}"
    files = {"a.c": "int g(int);", "b.c": definition, "c.c": calling}
    assert versions_of(files, files, tmp_path).codebases[1].index.defining("g") == ["b.c"]
