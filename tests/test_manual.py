import shutil
from pathlib import Path

import pytest

from gitverify.cli.dispatch import NAMES, function_of
from gitverify.cli.parsing import command_of

MANUAL = (Path(__file__).parents[1] / "man" / "git-verify.1").read_text().replace("\\-", "-")


@pytest.mark.parametrize("name", ["", *NAMES])
def test_the_man_page_has_every_command_and_option(name):
    assert f"git verify {name}" in MANUAL
    flags = [
        flag
        for each in command_of(function_of(name)).params
        for flag in each.opts
        if flag.startswith("--")
    ]
    assert [flag for flag in flags if flag not in MANUAL] == []


CASES = {
    "ho": "hook",
    "hook un": "uninstall",
    "--format sa": "sarif",
    "check --prop": "--property",
    "log mai": "main",
}


def test_bash_completion(repo):
    repo.commit({})
    repo.git("branch", "x$(true)")
    repo.write({"script": repo.verify("completion", "bash").stdout})
    ask = '. ./script; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _git_verify; echo "$COMPREPLY"'
    for typed, word in {**CASES, "HEAD~1..ma": r"HEAD~1..main", "x": r"x\$\(true\)"}.items():
        done = repo._run("bash", "-c", ask, "bash", "git", "verify", *typed.split())
        assert done.stdout.strip().replace("\\~", "~") == word


@pytest.mark.skipif(not shutil.which("fish"), reason="needs fish")
def test_fish_completion(repo):
    repo.commit({})
    repo.write({"script": repo.verify("completion", "fish").stdout})
    for typed, word in CASES.items():
        done = repo._run("fish", "-N", "-c", f"source script; complete -C 'git-verify {typed}'")
        assert word in done.stdout.split()
