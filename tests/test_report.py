import io
import json
import os
import pty
import re

import pytest

from gitverify.report import FORMATS
from gitverify.report.terminal import Terminal
from gitverify.verdict import CommitReport, FunctionVerdict, Observation, Place, Verdict, Witness


def function(verdict="changed", name="f", **fields):
    return FunctionVerdict(file="a.c", name=name, line=3, verdict=Verdict(verdict), **fields)


def commit(*functions, subject="Tidy", **fields):
    return CommitReport("a" * 40, "b" * 40, subject, functions, **fields)


def written(*reports, format="text"):
    stream = io.StringIO()
    FORMATS[format](reports, stream)
    return stream.getvalue()


def with_witness(inputs, old="0", new="1", **fields):
    rows = [Observation(what="returns", old=old, new=new)]
    return function(witness=Witness(inputs=inputs, replayed="native", observations=rows, **fields))


def test_nothing_is_said_when_nothing_changed():
    assert written(commit(), commit()) == ""


def test_a_difference_shows_input_outcomes_and_the_parting_line():
    place = Place(file="a.c", line=5, text="return n;")
    inputs = {"p->a[0]": "1", "p->a[1]": "2", "p->a[7]": "3", "n": "-1"}
    text = written(commit(with_witness(inputs, parts_at=place)))
    assert re.search(r"changed +f +a\.c:3", text)
    assert re.search(r"p->a\[2\] = \{1, 2\};\n +p->a\[7\] = 3;\n +n = -1;", text)
    assert re.search(r"old +new\n +returns +0 +1\n", text)
    assert "a.c:5  return n;" in text
    assert text.endswith("Passed: 1 changed.\n")


def test_the_summary_says_why_the_gate_failed_and_how_to_accept():
    assert written(commit(function(), claim="NFC")).splitlines()[-1] == (
        'Failed: f changed though "NFC" claims equivalence (1 changed). '
        'To accept, add "Verify: accept f" to the commit message.'
    )
    assert "Undecided: f could not be proved" in written(commit(function("unknown"), claim="NFC"))
    uncommitted = written(commit(function("regression"), committed=False))
    assert uncommitted.endswith("Failed: f regressed (1 regression).\n")
    several = written(commit(function("regression")), commit(), commit(function()))
    assert several.endswith("3 changes: 1 failed.\n")


def test_long_inputs_are_abridged_with_the_difference_in_view():
    inputs = {f"x{n}": "7" * 5000 for n in range(500)}
    text = written(commit(with_witness(inputs, "a" * 900 + "OLD", "a" * 900 + "NEW")))
    assert "and 489 more" in text
    assert "OLD" in text and "NEW" in text
    assert len(text.splitlines()) < 60
    assert max(map(len, text.splitlines())) <= 100


def test_users_text_cannot_drive_the_terminal():
    odd = "\x1b[2J\r\n\x9b\u202e\udce9"
    finding = with_witness({odd: odd}, odd, odd, parts_at=Place(file=odd, line=1, text=odd))
    other = function("unknown", odd, reason=odd, remedy=odd, callers=[odd], old_file=odd)
    text = written(commit(finding, other, subject=f"é{odd}", claim=odd, remarks=[odd]))
    assert all(line.isprintable() for line in text.split("\n"))
    assert r"é\x1b[2J\r\n" in text


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_and_progress_on_a_terminal(monkeypatch, no_color, coloured):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_color)
    screen, device = pty.openpty()
    with open(device, "w") as stream:
        Terminal(stream).progress(1, 2, "f")
        FORMATS["text"]([commit(function())], stream)
        shown = b""
        while b"1 changed." not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert b"verifying 1/2 f" in shown
    assert bool(re.search(rb"\x1b\[[\d;]+m", shown)) is coloured


def test_json_has_the_fixed_fields():
    report = json.loads(written(commit(with_witness({"x": "-1"}), claim="NFC"), format="json"))
    [entry] = report["commits"]
    assert (report["schema"], entry["old"], entry["properties"]) == (1, "a" * 40, [])
    assert entry["gate"] == "failed"
    [found] = entry["functions"]
    assert (found["verdict"], found["method"], found["reason"]) == ("changed", None, None)
    assert (found["witness"]["inputs"], found["witness"]["replayed"]) == ({"x": "-1"}, "native")
