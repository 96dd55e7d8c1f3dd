import json

from gitverify.app.records import store, stored
from gitverify.deadline import Deadline
from gitverify.git.notes import read_note, update_note
from gitverify.git.repository import Repository
from gitverify.schedule.request import Request
from gitverify.schedule.workers import Finished, Workers
from gitverify.verdict import CommitReport, FunctionVerdict, Verdict, Witness


def record(repo, verdict, **narrowing):
    repository = Repository(repo.path)
    commit = repository.commit(repo.git("rev-parse", "HEAD"))
    witness = Witness(inputs={"x": "-1"}, replayed="native")
    function = FunctionVerdict(
        file="caf\udce9\n.c", name="f", verdict=Verdict(verdict), witness=witness, accepted=True
    )
    report = CommitReport(commit.parent, commit.id, commit.subject, [function], "NFC", remarks=[])
    store(repository, report, Request(**narrowing))
    return report


def on_head(repo):
    repository = Repository(repo.path)
    return list(stored(repository, repository.commit(repo.git("rev-parse", "HEAD"))))


def test_a_record_is_one_line_that_git_can_read(repo):
    id = repo.commit({})
    report = record(repo, "changed")
    assert on_head(repo) == [report]
    line = json.loads(repo.git("notes", "--ref=verify", "show"))
    assert (line["note"], line["new"], line["summary"]) == (1, id, "1 changed")
    tip = repo.git("rev-parse", "refs/notes/verify")
    record(repo, "changed")
    assert repo.git("rev-parse", "refs/notes/verify") == tip
    repo.git("fsck", "--strict")


def test_a_narrowed_run_does_not_displace_a_full_one(repo):
    repo.commit({})
    record(repo, "unknown")
    record(repo, "fixed", function="f")
    record(repo, "changed", function="f")
    found = [(report.functions[0].verdict, report.remarks) for report in on_head(repo)]
    assert found == [("unknown", []), ("changed", ["only --function f"])]
    latest = record(repo, "regression")
    assert on_head(repo) == [latest]


def test_foreign_lines_are_kept_and_a_copied_record_is_stale(repo):
    first = repo.commit({})
    record(repo, "changed")
    repo.git("notes", "--ref=verify", "append", "-m", 'a remark\n{"note": 2}')
    repo.git("-c", "notes.rewriteRef=refs/notes/*", "commit", "--amend", "--allow-empty", "-mNew")
    [report] = on_head(repo)
    assert (report.stale, report.functions) == (True, ())
    assert f"stale: copied from {first[:7]}" in repo.verify("show").stdout
    fresh = record(repo, "fixed")
    assert on_head(repo) == [fresh]
    lines = repo.git("notes", "--ref=verify", "show").splitlines()
    assert len(lines) == 3
    assert {"a remark", '{"note": 2}'} < set(lines)


def test_writers_at_once_lose_nothing(repo):
    commits = [repo.commit({}, str(n)) for n in range(2)]
    repository = Repository(repo.path)

    def write(n):
        yield update_note(repository, commits[n % 2], lambda lines: [*lines, f"{n:02}"])

    with Workers(24, Deadline(120)) as pool:
        for n in range(24):
            pool.submit(lambda n=n: write(n))
        assert {item for _, item in pool.results()} == {None, Finished(None)}
    for parity, commit in enumerate(commits):
        assert read_note(repository, commit) == [f"{n:02}" for n in range(parity, 24, 2)]


def test_a_locked_ref_warns_and_the_report_still_comes(repo):
    id = repo.commit({"README.md": "x"})
    repo.write({".git/refs/notes/verify.lock": ""})
    done = repo.verify("HEAD", "--format=json")
    assert done.returncode == 0
    assert done.stderr.startswith("warning: the verdicts were not stored")
    assert json.loads(done.stdout)["commits"][0]["new"] == id


def test_show_and_log(repo):
    first = repo.commit({}, "First")
    assert repo.verify("HEAD").returncode == 0
    repo.commit({}, "Second")
    assert repo.verify("HEAD", "--no-notes").returncode == 0
    assert "no verdicts are stored" in repo.verify("show").stderr
    third = repo.commit({}, "Third")
    record(repo, "changed")
    assert repo.verify("log").stdout.splitlines() == [
        f"{third[:7]} Third  [1 changed]",
        f"{first[:7]} First  [no function changed]",
    ]
    assert "x = -1;" in repo.verify("show").stdout
    assert repo.verdicts("show") == {"f": "changed"}
