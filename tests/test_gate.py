import pytest

from gitverify.app.gate import Status, commit_status, find_claim, mark_accepted, worst
from gitverify.settings import DEFAULT_CLAIMS
from gitverify.verdict import CommitReport, FunctionVerdict, Verdict


@pytest.mark.parametrize(
    ("message", "claims"),
    [
        ("refactor: split the parser", True),
        ("refactor(io)!: split", True),
        ("Refactor the parser", True),
        ("lexer: refactor numbers", True),
        ("[NFC] Tidy", True),
        ("Tidy\n\nNFC.\n", True),
        ("Tidy\n\nThere is no functional\nchange here.", True),
        ("Tidy\r\n\r\nVerify: equivalent\r\n", True),
        ("Fix a bug left by the refactor", False),
        ("Fix a bug\n\nRefactoring can wait.", False),
        ('Revert "refactor: split"', False),
        ("Normalise names\n\nWe now convert them to NFC first.", False),
        ("Document\n\nWrite Verify: equivalent to claim it.", False),
    ],
)
def test_which_messages_claim_equivalence(message, claims):
    assert bool(find_claim([message], DEFAULT_CLAIMS)) is claims


def test_the_trailer_needs_no_pattern_and_several_commits_must_all_claim():
    assert find_claim(["Refactor"], []) is None
    assert find_claim(["x\n\nVerify: equivalent"], []) == "Verify: equivalent"
    assert find_claim(["Refactor a", "Refactor b"], DEFAULT_CLAIMS) == "Refactor"
    assert find_claim(["Refactor a", "Add b"], DEFAULT_CLAIMS) is None
    assert find_claim([], DEFAULT_CLAIMS) is None


@pytest.mark.parametrize(
    ("verdicts", "unclaimed", "claimed"),
    [
        ("equivalent fixed added removed", 0, 0),
        ("changed", 0, 1),
        ("unknown", 0, 3),
        ("regression", 1, 1),
        ("unknown changed", 0, 1),
    ],
)
def test_exit_status(verdicts, unclaimed, claimed):
    functions = [
        FunctionVerdict(file="a.c", name="f", verdict=Verdict(v)) for v in verdicts.split()
    ]
    assert commit_status(CommitReport("a", "b", "", functions)) == unclaimed
    assert commit_status(CommitReport("a", "b", "", functions, "NFC")) == claimed
    mark_accepted(functions, ["x\n\nVerify: accept f"])
    assert commit_status(CommitReport("a", "b", "", functions, "NFC")) == 0


def test_acceptance_covers_only_the_named_functions():
    names = ["f", "ff", "g", "h", "i", "since"]
    functions = [FunctionVerdict(file="a.c", name=n, verdict=Verdict.REGRESSION) for n in names]
    mark_accepted(functions, ["Verify: accept f, g since ff\r\nverify: accept a.c:h\r\n"])
    mark = [function.name for function in functions if function.accepted]
    assert mark == ["f", "g", "h"]


def test_a_failure_outranks_an_unproved_claim():
    assert worst([Status.UNDECIDED, Status.FAILED, Status.PASSED]) is Status.FAILED
