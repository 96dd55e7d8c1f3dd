"""Properties in `check`, in the gate, in notes and in `bisect`."""

import pytest
from declarations import table

SETTINGS = ".gitverify.toml"
MONOTONE = table("rising", function="fee", preset="monotone")
GOOD = '#include "cap.h"\nint fee(int x) { return x > CAP ? CAP : x; }\n'
BAD = GOOD.replace("? CAP", "? 0")
START = {SETTINGS: MONOTONE, "a.c": GOOD, "cap.h": "#define CAP 9\n", "b.c": "int g;\n"}


def truths(repo, *arguments):
    properties = repo.report(*arguments)[-1]["properties"]
    return [(each["old"], each["new"], each["edit"]) for each in properties]


def test_check_reads_the_work_tree_or_a_commit(repo):
    repo.commit(START)
    repo.write({"a.c": BAD})
    assert truths(repo, "check", "HEAD") == [(None, "holds", None)]
    done = repo.verify("check")
    assert (done.returncode, "fee(x_2) == 0" in done.stdout) == (1, True)


def test_check_at_the_edge_of_a_shallow_clone(repo):
    repo.commit(START)
    repo.commit({"b.c": ""})
    assert repo.clone("shallow", "--depth=1").verify("check", "HEAD").returncode == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("", "no property is declared"),
        (table(function="f", preset="sorted"), "property `p`: unknown preset `sorted`"),
        (table(forall="int x"), "property `p`: give exactly one of"),
        (table(ensures="1", ensure="1"), "property `p`: unknown key `property.ensure`"),
        (table(ensures="1") * 2, "the name `p` is used twice"),
        (table(file="../a.c", ensures="1"), "inside the project"),
        (table(file="c.c", ensures="1"), "property `p`: `file`: there is no c.c"),
    ],
)
def test_a_bad_declaration_exits_with_2(repo, settings, message):
    repo.commit(START | {SETTINGS: settings})
    done = repo.verify("check")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_only_the_commit_that_breaks_a_property_fails(repo):
    repo.commit(START)
    repo.commit({"a.c": BAD})
    assert repo.verify("HEAD").returncode == 1
    assert "held before" in repo.verify("show").stdout
    repo.commit({"cap.h": "#define CAP 8\n"})
    assert truths(repo, "HEAD") == [("fails", "fails", None)]
    assert repo.verify("HEAD").returncode == 0


def test_only_properties_within_reach_are_checked(repo):
    caller = "int fee(int); int total(int x) { return fee(x); }\n"
    bound = table("bound", "b.c", forall="int x", ensures="total(x) <= MOST")
    repo.commit(START | {SETTINGS: MONOTONE + bound, "b.c": f"#define MOST 9\n{caller}"})

    def checked(files):
        repo.commit(files)
        return {each["name"]: each["new"] for each in repo.report("HEAD")[0]["properties"]}

    assert checked({"a.c": GOOD + "int unrelated(void) { return 1; }\n"}) == {}
    assert checked({"cap.h": "#define CAP 5\n"}) == {"rising": "holds", "bound": "holds"}
    assert checked({"b.c": f"#define MOST 4\n{caller}"}) == {"bound": "fails"}


def test_dropping_or_weakening_a_property_does_not_hide_a_break(repo):
    start = repo.commit(START)
    repo.commit({"a.c": BAD, SETTINGS: None})
    assert truths(repo, "HEAD") == [("holds", "fails", "removed")]
    repo.git("reset", "--hard", start)
    repo.commit({"a.c": BAD, SETTINGS: MONOTONE + 'requires = "x < 5"\n'})
    assert truths(repo, "HEAD") == [("holds", "holds", "edited"), ("holds", "fails", "replaced")]
    assert repo.verify("HEAD").returncode == 1
    repo.git("commit", "--amend", "-m", "Waive large fees\n\nVerify: accept rising")
    assert repo.verify("HEAD").returncode == 0


def test_a_property_that_leaves_with_its_function_is_undecided(repo):
    repo.commit(START)
    repo.commit({"a.c": "", SETTINGS: ""})
    assert truths(repo, "HEAD") == [("holds", "unknown", "removed")]


def test_a_new_property_must_hold(repo):
    repo.commit(START | {"a.c": BAD, SETTINGS: None})
    repo.commit({SETTINGS: MONOTONE})
    assert truths(repo, "HEAD") == [(None, "fails", "added")]


def test_a_changed_define_is_a_change(repo):
    source = GOOD.replace("? CAP", "? TOP")
    repo.commit(START | {"a.c": source, SETTINGS: f'define = ["TOP=9"]\n{MONOTONE}'})
    repo.commit({SETTINGS: f'define = ["TOP=1"]\n{MONOTONE}'})
    assert truths(repo, "HEAD") == [("holds", "fails", None)]


def test_bisect_finds_the_first_commit_even_if_a_later_one_undoes_it(repo):
    start = repo.commit({"b.c": "int g;\n"})
    repo.commit(START | {SETTINGS: None})
    repo.commit({"b.c": "int g(void) { return 0; }\n"})
    capped = repo.commit({"cap.h": "#define CAP 7\n"})
    broken = repo.commit({"a.c": BAD})
    mended = repo.commit({"a.c": GOOD})
    repo.commit({"a.c": GOOD.replace("x > CAP", "CAP < x")})
    repo.write({SETTINGS: MONOTONE})
    done = repo.verify("bisect", f"{start}..HEAD", "--property", "rising")
    assert done.returncode == 1
    assert f"{broken[:7]} is the first commit that broke rising (3 of the 4 commits" in done.stdout
    assert [c["new"] for c in repo.report("bisect", f"{start}..HEAD", "--function=fee")] == [capped]
    done = repo.verify("bisect", f"{mended}..HEAD", "--function=fee")
    assert (done.returncode, "No commit changed fee" in done.stdout) == (0, True)
    assert repo.verify("bisect", f"{mended}..HEAD", "--function=fees").returncode == 2
