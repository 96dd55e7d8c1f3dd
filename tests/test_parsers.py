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
