"""Real repositories, and the installed command to run in them.

def test_a_change(repo):
    repo.commit({"a.c": "int f(int x) { return x; }"})
    repo.commit({"a.c": "int f(int x) { return x + 0; }"})
    assert repo.verdicts("HEAD") == {"f": "equivalent"}
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from gitverify.smt import backend, solver

IDENTITY = ("-c", "user.name=Test", "-c", "user.email=test@example.com")


class Folder:
    """A place to write files and to run git and `git verify`."""

    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)

    def write(self, files):
        """Each value is text, bytes, a Path for a symbolic link to it, or None to delete."""
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink(missing_ok=True)
            if isinstance(content, Path):
                file.symlink_to(content)
            elif content is not None:
                file.write_bytes(content.encode() if isinstance(content, str) else content)

    def git(self, *arguments):
        done = self._run("git", *IDENTITY, *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files, message="Update"):
        """Write the files, commit everything, and give the commit's id."""
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def clone(self, name, *options):
        target = self.path.parent / name
        self.git("clone", "--quiet", *options, self.path.as_uri(), target)
        return Folder(target)

    def verify(self, *arguments, **environment):
        """Run `git verify`, whatever its exit status."""
        return self._run("git", "verify", *arguments, **environment)

    def report(self, *arguments):
        """The commits of the JSON report."""
        done = self.verify(*arguments[:1], "--format=json", *arguments[1:])
        assert done.returncode in (0, 1, 3), done.stderr
        return json.loads(done.stdout)["commits"]

    def verdicts(self, *arguments):
        """Each function's verdict in the last commit of the report."""
        return {f["name"]: f["verdict"] for f in self.report(*arguments)[-1]["functions"]}

    def _run(self, *command, **environment):
        return subprocess.run(
            command,
            cwd=self.path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            errors="surrogateescape",
        )


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty folder outside any repository, with none of the user's git configuration."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return Folder(tmp_path / "my projéct")


@pytest.fixture
def repo(folder):
    """A new repository on the branch `main`, with no commit and no identity."""
    folder.git("init", "--quiet", "--initial-branch=main")
    return folder


@pytest.fixture(autouse=True)
def fresh_solver():
    """As in a worker, which is a fresh fork: earlier queries steer later ones."""
    solver._wasted[:] = 0.0, 0.0
    backend._context.cache_clear()
