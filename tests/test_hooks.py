import json
import os
from pathlib import Path

import pytest
import yaml
from changes import (
    CHANGED,
    EQUIVALENT,
    ORIGINAL,
    REGRESSED,
    STRICT,
    UNKNOWN,
    add_remote,
    fatal_compiler,
)
from conftest import IDENTITY, Folder

MANIFEST = Path(__file__).parents[1] / ".pre-commit-hooks.yaml"


@pytest.fixture
def hooked(repo):
    repo.commit(ORIGINAL)
    assert repo.verify("hook", "install").returncode == 0
    return repo


def attempt(repo, *arguments, **environment):
    return repo._run("git", *IDENTITY, *arguments, **environment)


def commit(repo, files, message, *options):
    repo.write(files)
    return attempt(repo, "commit", "--message", message, *(options or ["--all"]))


def unhooked(repo, files, message="Update"):
    repo.write(files)
    repo.git("add", "--all")
    repo.git("commit", "--no-verify", "--allow-empty", "--message", message)


def note(repo):
    return json.loads(repo.git("notes", "--ref=verify", "show"))


def script(repo, name, body):
    repo.write({name: f"#!/bin/sh\n{body}\n"})
    (repo.path / name).chmod(0o755)


def snapshot(folder):
    return {
        path: (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


def test_a_regression_is_stopped_until_the_message_accepts_it(hooked):
    stopped = commit(hooked, REGRESSED, "Widen")
    assert stopped.returncode == 1
    assert stopped.stderr.count("x = 0;") == 1
    assert 'add "Verify: accept f"' in stopped.stderr
    assert commit(hooked, {}, "Widen\n\nVerify: accept f").returncode == 0
    record = note(hooked)
    assert record["findings"] == "f: regression (accepted)"
    assert [record["new"], record["old"]] == hooked.git("rev-list", "HEAD").split()


def test_a_claim_is_held_to_the_named_path_and_an_amendment_to_its_parent(hooked):
    assert commit(hooked, CHANGED, "Refactor f", "a.c").returncode == 1
    assert commit(hooked, CHANGED, "Round up --amend", "a.c").returncode == 0
    assert commit(hooked, EQUIVALENT, "Refactor f", "--all", "--amend").returncode == 0
    assert (note(hooked)["summary"], note(hooked)["claim"]) == ("1 equivalent", "Refactor")


def test_comments_and_the_diff_in_an_editor_claim_nothing(hooked):
    hooked.write({**CHANGED, "notes.txt": "Verify: equivalent\nno functional change\n"})
    hooked.git("add", "--all")
    editor = "sed -i -e '1s/^/Round up\\n# no functional change/'"
    assert attempt(hooked, "commit", "--verbose", GIT_EDITOR=editor).returncode == 0
    assert note(hooked)["claim"] is None


def test_an_unproved_claim_passes_unless_strict(hooked):
    passed = commit(hooked, UNKNOWN, "Refactor")
    assert (passed.returncode, "passes unproved" in passed.stderr) == (0, True)
    unhooked(hooked, {**ORIGINAL, **STRICT})
    assert attempt(hooked, "notes", "--ref=verify", "show").returncode == 1
    assert commit(hooked, UNKNOWN, "Refactor").returncode == 1


def test_a_failure_of_the_tool_warns_and_passes(hooked):
    hooked.git("config", "verify.budget", "soon")
    done = commit(hooked, REGRESSED, "Widen")
    assert (done.returncode, "not `soon`" in done.stderr) == (0, True)
    script(hooked, ".git/broken/git-verify", "exit 1")
    for stage in ("pre-commit", "commit-msg"):
        (hooked.path / ".git/hooks" / stage).write_bytes(
            (MANIFEST.parent / "hooks/git-hook").read_bytes()
        )
    path = f"{hooked.path}/.git/broken:{os.environ['PATH']}"
    done = attempt(hooked, "commit", "--allow-empty", "-mNext", PATH=path)
    assert (done.returncode, "could not run (status 1)" in done.stderr) == (0, True)


def test_pre_commit_decides_when_no_hook_will_read_the_message(hooked):
    (hooked.path / ".git/hooks/commit-msg").unlink()
    assert commit(hooked, REGRESSED, "Widen").returncode == 1


def test_a_merge_does_not_repeat_what_its_commits_accepted(hooked):
    remote = add_remote(hooked)
    hooked.git("switch", "--create", "topic")
    unhooked(hooked, REGRESSED, "Widen\n\nVerify: accept f")
    hooked.git("switch", "main")
    hooked.git("merge", "--no-ff", "--no-edit", "topic")
    hooked.git("commit", "--amend", "--message", "Take topic")
    hooked.git("push", "origin", "main")
    assert remote.git("log", "-1", "--format=%s") == "Take topic"


def test_pre_push_reads_every_ref_and_shares_them_with_an_earlier_hook(repo):
    repo.commit(ORIGINAL)
    remote = add_remote(repo)
    repo.commit({".gitverify.toml": "broken ="})
    repo.commit({".gitverify.toml": None})
    repo.git("switch", "--create", "topic")
    repo.commit(REGRESSED)
    script(repo, ".git/hooks/pre-push", 'cat >".git/pushed to $1"')
    repo.verify("hook", "install")
    stopped = attempt(repo, "push", "origin", "main", "topic")
    assert stopped.returncode == 1
    assert "regression" in stopped.stdout
    assert "was not verified: .gitverify.toml" in stopped.stderr
    assert len((repo.path / ".git/pushed to origin").read_text().splitlines()) == 2
    assert remote.git("rev-list", "--count", "--all") == "1"
    repo.git("push", "--no-verify", "origin", "topic")
    repo.git("push", "origin", "main", ":topic")


@pytest.mark.parametrize("place", [".git/hooks", "my hooks"])
def test_earlier_hooks_run_as_before_and_come_back(repo, place):
    repo.git("config", "core.hooksPath", place)
    script(repo, f"{place}/helper", 'echo "$1" >>.git/ran; test "$1" != commit-msg')
    script(repo, "tools/dispatch", 'exec "$(dirname "$0")/helper" "$(basename "$0")"')
    target = Path(os.path.relpath("tools/dispatch", place))
    repo.write({f"{place}/pre-commit": target, f"{place}/commit-msg": target})
    before = snapshot(repo.path)
    for _ in range(2):
        assert repo.verify("hook", "install").returncode == 0
    assert repo.verify("hook", "uninstall").returncode == 0
    assert snapshot(repo.path) == before
    repo.verify("hook", "install")
    assert commit(repo, {}, "First", "--allow-empty").returncode == 1
    assert (repo.path / ".git/ran").read_text().split() == ["pre-commit", "commit-msg"]


def test_no_hook_is_ever_overwritten(repo):
    script(repo, ".git/hooks/pre-push", ": first")
    repo.verify("hook", "install")
    script(repo, ".git/hooks/pre-push", ": second")
    before = snapshot(repo.path)
    for action in ("install", "uninstall"):
        assert "remove one of the two" in repo.verify("hook", action).stderr
    assert snapshot(repo.path) == before


def test_lines_added_to_our_hook_are_not_thrown_away(hooked):
    with (hooked.path / ".git/hooks/pre-commit").open("a") as hook:
        hook.write("make lint\n")
    assert "lines were added" in hooked.verify("hook", "uninstall").stderr


def test_a_later_pre_commit_install_keeps_our_hook(hooked, framework):
    hooked._run("pre-commit", "install")
    assert hooked.verify("hook", "uninstall").returncode == 0
    left = [file.name for file in hooked.path.glob(".git/hooks/*") if file.suffix != ".sample"]
    assert left == ["pre-commit"]


def test_a_linked_work_tree_and_a_first_commit(hooked):
    linked = Folder(hooked.path.parent / "linked")
    hooked.git("worktree", "add", "--detach", linked.path)
    linked.git("switch", "--orphan", "fresh")
    linked.commit(ORIGINAL)
    assert (note(linked)["old"], note(linked)["summary"]) == (None, "1 added")


@pytest.fixture
def framework(repo, tmp_path, monkeypatch):
    """Configures hooks of the manifest to run the gitverify under test, with no installing."""
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))

    def configure(*ids):
        manifest = yaml.safe_load(MANIFEST.read_text())
        hooks = [hook | {"language": "system"} for hook in manifest if hook["id"] in ids]
        config = json.dumps({"repos": [{"repo": "local", "hooks": hooks}]})
        return repo.commit({**ORIGINAL, ".pre-commit-config.yaml": config})

    return configure


def test_the_framework_in_ci_does_not_pass_on_an_empty_index(repo, framework):
    base = framework("gitverify")
    repo.commit(REGRESSED)
    done = repo._run("pre-commit", "run", "--all-files")
    assert (done.returncode, "HEAD is verified" in done.stdout) == (1, True)
    repo.commit({"README.md": ""})
    done = repo._run("pre-commit", "run", "--from-ref", base, "--to-ref", "HEAD")
    assert (done.returncode, "f regressed" in done.stdout) == (1, True)
    assert repo._run("pre-commit", "validate-manifest", MANIFEST).returncode == 0


def test_the_framework_stops_a_commit_and_a_first_push(repo, framework):
    framework("gitverify")
    repo._run("pre-commit", "install", "-tpre-commit", "-tpre-push")
    assert "f regressed" in commit(repo, REGRESSED, "Widen").stderr
    unhooked(repo, {})
    repo.git("init", "--bare", "../empty.git")
    pushed = attempt(repo, "push", "../empty.git", "main")
    assert (pushed.returncode, "f regressed" in pushed.stdout) == (1, True)


def test_the_framework_with_the_message_shows_warnings_and_stores_a_note(repo, framework):
    framework("gitverify-message", "gitverify-note")
    repo._run("pre-commit", "install", "-tcommit-msg", "-tpost-commit")
    done = commit(repo, UNKNOWN, "Refactor")
    assert (done.returncode, "passes unproved" in done.stderr) == (0, True)
    assert note(repo)["findings"] == "f: unknown"


def test_a_change_that_nothing_examined_is_not_noted_and_strict_stops_it(hooked, tmp_path):
    hooked.git("config", "verify.cc", fatal_compiler(tmp_path))
    done = commit(hooked, REGRESSED, "Update")
    assert (done.returncode, hooked.git("for-each-ref", "refs/notes")) == (0, "")
    assert "nothing could be examined" in done.stdout + done.stderr
    unhooked(hooked, STRICT)
    assert commit(hooked, CHANGED, "Update").returncode == 1
