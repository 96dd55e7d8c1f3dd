import json
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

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
from conftest import Folder

ACTION = yaml.safe_load((Path(__file__).parents[1] / "action.yml").read_text())
NULL = "0" * 40
REPOSITORY = {"id": 1, "default_branch": "main", "full_name": "owner/project"}


@pytest.fixture
def run(repo, tmp_path):
    """Pushes every branch, checks one commit out as a runner does, and runs the Action's step."""
    repo.commit(ORIGINAL)
    remote = add_remote(repo)
    [step] = [step for step in ACTION["runs"]["steps"] if step.get("id") == "verify"]

    def run(event, **inputs):
        repo.git("push", "--force", "--all", "origin")
        temp = Folder(tmp_path / f"runner {len(list(tmp_path.iterdir()))}")
        work = Folder(temp.path / "work")
        work.git("init")
        work.git("remote", "add", "origin", remote.path.as_uri())
        work.git("fetch", "--depth=1", "origin", repo.git("rev-parse", "HEAD"))
        work.git("checkout", "FETCH_HEAD")
        payload = json.dumps({"repository": REPOSITORY, **event})
        temp.write({"event": payload, "gitverify": Path(os.environ["PATH"].split(":")[0]).parent})
        values = {
            f"inputs.{name}": inputs.get(name.replace("-", "_"), about["default"])
            for name, about in ACTION["inputs"].items()
        }
        environment = {"RUNNER_TEMP": str(temp.path)}
        for name, text in step["env"].items():
            for expression, value in values.items():
                text = text.replace(f"${{{{ {expression} }}}}", value)
            environment[name] = text
        files = {"EVENT_PATH": "event", "OUTPUT": "output", "STEP_SUMMARY": "summary"}
        environment |= {f"GITHUB_{name}": str(temp.path / file) for name, file in files.items()}
        done = work._run("bash", "-e", "-c", step["run"], **environment)
        result = SimpleNamespace(status=done.returncode, log=done.stdout, remote=remote)
        print(done.stdout, done.stderr)
        if done.returncode != 2:
            lines = (temp.path / "output").read_text().splitlines()
            result.outputs = dict(line.split("=", 1) for line in lines)
            assert result.outputs.keys() == ACTION["outputs"].keys()
            result.summary = (temp.path / "summary").read_text()
            commits = json.loads(Path(result.outputs["json-file"]).read_text())["commits"]
            result.changes = [(commit["old"], commit["new"]) for commit in commits]
        return result

    return run


def tip(repo, name="HEAD"):
    return repo.git("rev-parse", name)


def pull_request(repo, source=REPOSITORY):
    base = {"ref": "main", "sha": tip(repo, "main"), "repo": REPOSITORY}
    head = {"ref": "topic", "sha": tip(repo, "topic"), "repo": source}
    return {
        "action": "synchronize",
        "after": head["sha"],
        "pull_request": {"base": base, "head": head},
    }


def push(repo, before, forced=False):
    ref = repo.git("symbolic-ref", "HEAD")
    return {"ref": ref, "before": before, "after": tip(repo), "forced": forced}


def test_a_pull_request_far_from_its_base(repo, run):
    fork_point = tip(repo)
    repo.git("branch", "topic")
    commits = "commit refs/heads/main\ncommitter T <t@example.com> 2000000000 +0000\ndata 0\n"
    stream = f"{commits}from {fork_point}\n{commits * 60}"
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=repo.path, input=stream.encode(), check=True
    )
    repo.git("switch", "topic")
    head = repo.commit(REGRESSED)
    repo.git("switch", "--create", "merge", "main")
    repo.git("merge", "--no-edit", "topic")
    done = run(pull_request(repo), push_notes="true")
    assert (done.status, done.outputs["gate"]) == (1, "failed")
    assert done.changes == [(fork_point, head)]
    assert "\n::error file=a.c,line=2," in done.log
    assert "**regression**" in done.summary
    [sarif] = json.loads(Path(done.outputs["sarif-file"]).read_text())["runs"]
    assert len(sarif["results"]) == 1
    assert "f: regression" in done.remote.git("notes", "--ref=verify", "show", head)


def test_a_fork_pushes_no_notes_and_its_subjects_are_no_commands(repo, run):
    repo.git("switch", "--create", "topic")
    repo.commit(EQUIVALENT, "Tidy ##[error]x")
    done = run(pull_request(repo, {"id": 2}), push_notes="true", each_commit="true")
    assert done.status == 0
    opening, rest = done.log.split("\n", 1)
    quoted, after = rest.split(f"::{opening.removeprefix('::stop-commands::')}::\n")
    assert "##[error]" in quoted
    assert "##[" not in after
    assert "from a fork" in after
    assert done.remote.git("for-each-ref", "refs/notes") == ""


def test_pushes(repo, run):
    first = tip(repo)
    base = repo.commit({"README.md": ""})
    done = run(push(repo, first))
    assert (done.changes, done.remote.git("for-each-ref", "refs/notes")) == ([(first, base)], "")
    assert run(push(repo, NULL)).changes == [(first, base)]
    repo.git("switch", "--create", "topic")
    one, two = repo.commit({}, "One"), repo.commit({}, "Two")
    assert run(push(repo, NULL)).changes == [(base, one), (one, two)]
    repo.git("reset", "--hard", one)
    other = repo.commit({}, "Other")
    assert run(push(repo, two, forced=True)).changes == [(one, other)]
    assert run(push(repo, "1" * 40, forced=True)).changes == [(base, one), (one, other)]
    assert run(push(repo, other) | {"after": NULL, "deleted": True}).changes == []
    assert run({"inputs": {}}, range="HEAD~2").changes == [(first, base)]


def test_a_merge_group_and_strictness(repo, run):
    base = tip(repo)
    event = {"merge_group": {"base_sha": base, "head_sha": repo.commit(UNKNOWN, "Refactor")}}
    done = run(event)
    assert (done.status, done.outputs["gate"]) == (0, "undecided")
    assert "::warning::a claim" in done.log
    assert run(event, strict="true").status == 1
    event["merge_group"]["head_sha"] = repo.commit(STRICT, "Refactor")
    assert run(event).status == 1


def test_inputs_are_checked_and_a_refused_push_only_warns(repo, run):
    repo.commit(CHANGED)
    done = run({}, strict="yes")
    assert (done.status, "::error::" in done.log, "`strict`" in done.log) == (2, True, True)
    assert run({}, expect="equivalent").status == 1
    done.remote.git("config", "receive.hideRefs", "refs/notes")
    done = run({}, push_notes="true")
    assert (done.status, "::warning::the notes were not pushed" in done.log) == (0, True)


def test_no_script_has_an_expression_in_it():
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])


def test_a_change_that_nothing_examined_fails_the_step(repo, run, tmp_path):
    before = tip(repo)
    repo.commit(EQUIVALENT)
    done = run(push(repo, before), cc=fatal_compiler(tmp_path))
    assert done.status == 2
    assert "::error::gitverify could not run: nothing of a change could be examined" in done.log
