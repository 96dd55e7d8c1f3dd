"""Putting gitverify's hooks into a repository beside those it has, and taking them out again.

Earlier hooks move to a folder next to git's, with links to everything that stays behind. There
they keep their name, depth and neighbours, all of which hook managers depend on.
"""

from __future__ import annotations

import os
import shlex
from contextlib import suppress
from pathlib import Path

from gitverify.errors import UsageError
from gitverify.git.repository import Repository

STAGES = ("pre-commit", "commit-msg", "post-commit", "pre-push")

_MARK = b"# gitverify's hook."
_LAST_LINE = b"# End of gitverify's hook."
_PACKAGE = Path(__file__).parents[1]


class Hooks:
    def __init__(self, repository: Repository) -> None:
        self.folder = repository.git_path("hooks").resolve()
        self.earlier = Path(f"{self.folder}.before-gitverify")

    def has(self, stage: str) -> bool:
        """Whether git will run gitverify at this stage."""
        place = self._place(stage)
        return _is_ours(place) and os.access(place, os.X_OK)

    def install(self, program: str) -> list[str]:
        """Give the stages whose earlier hooks were moved."""
        if self.folder.exists() and not self.folder.is_dir():
            raise UsageError(f"{self.folder} is not a folder; check `git config core.hooksPath`")
        script = _script(program)
        self._refuse_to_lose_anything()
        foreign = [stage for stage in STAGES if _is_foreign(self._place(stage))]
        self.folder.mkdir(parents=True, exist_ok=True)
        if foreign:
            self.earlier.mkdir(exist_ok=True)
            for neighbour in self.folder.iterdir():
                link = self.earlier / neighbour.name
                if not (_is_stage(neighbour) or os.path.lexists(link)):
                    link.symlink_to(self._target(link))
        for stage in STAGES:
            place = self._place(stage)
            if stage in foreign:
                place.rename(self.earlier / stage)
            place.write_bytes(script)
            place.chmod(0o755)
        return foreign

    def uninstall(self) -> bool:
        """Give whether there was anything to remove."""
        places = {stage: self._place(stage) for stage in STAGES}
        self._refuse_to_lose_anything()
        found = any(map(_is_ours, places.values()))
        for stage, place in places.items():
            if os.path.lexists(self.earlier / stage):
                (self.earlier / stage).replace(place)
            elif _is_ours(place):
                place.unlink()
        if self.earlier.is_dir():
            for link in self.earlier.iterdir():
                if link.is_symlink() and link.readlink() == self._target(link):
                    link.unlink()
            with suppress(OSError):  # Someone has put files of their own there.
                self.earlier.rmdir()
        return found

    def _place(self, stage: str) -> Path:
        """A later `pre-commit install` renames our hook, and goes on running it."""
        renamed = self.folder / f"{stage}.legacy"
        return renamed if _is_ours(renamed) else self.folder / stage

    def _target(self, link: Path) -> Path:
        return Path(os.pardir, self.folder.name, link.name)

    def _refuse_to_lose_anything(self) -> None:
        for stage in STAGES:
            place, earlier = self._place(stage), self.earlier / stage
            if _is_foreign(place) and os.path.lexists(earlier):
                raise UsageError(
                    f"{place} has replaced gitverify's hook, and the one from before is "
                    f"still in {self.earlier}; remove one of the two"
                )
            if _is_ours(place) and _LAST_LINE not in place.read_bytes().strip().splitlines()[-1]:
                raise UsageError(f"lines were added to the end of {place}; move them to {earlier}")


def _script(program: str) -> bytes:
    # A wheel has the folder inside the package, and a checkout has it at the top.
    home = _PACKAGE if (_PACKAGE / "hooks").is_dir() else _PACKAGE.parent
    # Editors and other clients run hooks with a PATH of their own.
    assignment = os.fsencode(f"program={shlex.quote(program)}")
    return (home / "hooks" / "git-hook").read_bytes().replace(b"program=git-verify", assignment, 1)


def _is_ours(file: Path) -> bool:
    return file.is_file() and not file.is_symlink() and _MARK in file.read_bytes()


def _is_foreign(file: Path) -> bool:
    return os.path.lexists(file) and not _is_ours(file)


def _is_stage(file: Path) -> bool:
    return file.name in STAGES or file.suffix == ".sample"
