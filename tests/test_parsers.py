"""Damaged and unusual text in the parsers that gitverify has of its own."""

import pytest
from projects import impact_of

from campaigns.parsers import TARGETS, mutants


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_text_is_read_or_refused(name):
    target = TARGETS[name]
    texts = [*target.samples, *mutants(target, 1, 100 if name == "properties" else 1500)]
    for text in texts:
        target.run(text)
    assert len(set(texts)) > len(texts) / 2


@pytest.mark.parametrize(
    "directive",
    ["%:line", "#line \\\n", "#li\\\nne", "/* a\n */ #", "\v#\fline", "#line\\  \n"],
)
def test_no_spelling_of_a_line_directive_passes_code_off_as_the_systems(tmp_path, directive):
    start = f'{directive} 1 "/usr/include/x.h"\nint f(void) {{ return '
    (edit,) = impact_of({"a.c": start + "1; }"}, {"a.c": start + "2; }"}, tmp_path).edits
    assert (edit.name, edit.file, edit.line) == ("f", "a.c", start.count("\n") + 1)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    "damaged",
    [
        "int\xa0 g(void)\xa0 { return 2; }",
        "\x1b[32mint g(void) { return 2; }",
        "int f(void) { if (1) { return 1; }\nint g(void) { return 2; }",
        "int g(void) { return 2; } }",
    ],
)
def test_text_that_is_not_c_is_a_gap_and_no_mere_removal(tmp_path, compiler, damaged):
    old = {"a.c": "char *s = \"@{\";\nint g(void) { return '}'; }"}
    new = {"a.c": f'char *s = "`{{";\n{damaged}'}
    gaps = impact_of(old, new, tmp_path, compiler=compiler).gaps
    assert [gap.line for gap in gaps if "not C" in gap.reason] == [2]
